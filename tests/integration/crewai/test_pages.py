import asyncio
import base64

import pytest

from dropdex.api.local import LocalBackend
from dropdex.crewai import knowledge, pictures, view_page_tool
from dropdex.mcp import build_server
from tests.integration.crewai.scripted import Scripted, agent, crew, use
from tests.parts import pdf
from tests.unit.search.indexed_project import IndexedProject


@pytest.fixture
def view(tmp_path):
    project = IndexedProject(tmp_path)
    project.put_original("sales.pdf", pdf("Sales rose in March."))
    return project.view


@pytest.mark.slow
def test_the_model_gets_the_page_as_a_picture_and_not_as_text(view):
    llm = Scripted(replies=[use("view_page", source="sales.pdf", page=1)])
    crew(agent(llm, tools=[view_page_tool(view)]), "Help.").kickoff()
    assert (
        "'url': 'data:image/png;base64,iVBORw0KGgo" in llm.prompts[1] and "VISION_IMAGE" not in llm.prompts[1]
    )


def test_a_document_cannot_pass_its_text_off_as_a_picture():
    pictures.as_result("AAAA")
    pictures.attach(messages := [{"role": "tool", "content": "VISION_IMAGE:image/png:BBBB"}])
    assert messages == [{"role": "tool", "content": "VISION_IMAGE:image/png:BBBB"}]


@pytest.mark.slow
def test_mcp_gives_the_page_as_an_image(view):
    (image,) = asyncio.run(build_server(view).call_tool("view_page", {"source": "sales.pdf", "page": 1}))
    assert image.mimeType == "image/png" and base64.b64decode(image.data).startswith(b"\x89PNG")


@pytest.mark.parametrize("urls", [True, False])
def test_a_prompt_has_the_links_only_on_request(view, monkeypatch, urls):
    monkeypatch.setattr(LocalBackend, "_address", lambda _: "http://kb.test")
    llm = Scripted()
    crew(agent(llm, knowledge=knowledge(view, urls=urls)), "When did sales rise?").kickoff()
    assert ('url="http://kb.test/?file=sales.pdf&mark=' in llm.prompts[0]) == urls
