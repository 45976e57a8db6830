import asyncio

import pytest

from dropdex.mcp import build_server
from tests.unit.search.indexed_project import IndexedProject


@pytest.fixture
def project(tmp_path):
    project = IndexedProject(tmp_path)
    for path in ("handbook/leave.md", "customer/asha/a.md"):
        project.put(path, "Parental leave lasts sixteen weeks.")
    return project


def test_a_url_suggests_what_a_folder_does(project, served):
    local, remote = (kb.search("leave", scopes="handbok") for kb in (project.view, served.kb))
    assert remote == local and remote.warnings[0].nearest == ("handbook",)


def test_a_view_of_a_url_gets_no_suggestion_from_outside_itself(project, served):
    (gap,) = served.kb.scoped("handbook", "customer/ash").search("leave").warnings
    assert gap.code == "no_knowledge" and "asha" not in repr(gap)


def test_a_token_gets_no_suggestion_from_outside_its_scopes(project, served):
    headers = served.bearer(scopes=["handbook", "customer/ash"])
    response = served.http.post("/v1/search", json={"query": "leave"}, headers=headers)
    assert "no_knowledge" in response.text and "asha" not in response.text


def test_mcp_gives_the_nearest_scope_to_programs_and_not_in_the_text_for_a_model(project):
    reply = asyncio.run(
        build_server(project.view).call_tool("search", {"query": "leave", "scope": "customer/ash"})
    )
    assert [gap["nearest"] for gap in reply.structuredContent["warnings"]] == [["customer/asha"]]
    assert "no_knowledge" in reply.content[0].text and "asha" not in reply.content[0].text
