"""Both kinds of project that `crewai create crew` makes, with the edits that the manual gives."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.harness import Site

pytestmark = pytest.mark.slow

LOAD = {
    "jsonc": "from crewai.project.crew_loader import load_crew; crew, _ = load_crew('../crew.jsonc')",
    "classic": "from shop.crew import Shop; crew = Shop().crew()",
}
RUN = """
from tests.integration.crewai.scripted import Scripted, use
llm = Scripted(replies=[use("list_documents")], rewrite=lambda query: "parental leave")
for agent in crew.agents:
    agent.llm = llm
crew.kickoff({"topic": "leave", "current_year": "2026"})
print("PROMPTS", *llm.prompts[:2])
"""


def edit(path, old, new):
    text, count = re.subn(old, new, path.read_text(), count=1, flags=re.M)
    assert count, f"{path.name} no longer has {old}"
    path.write_text(text)


@pytest.mark.parametrize("kind", LOAD)
def test_a_new_crew_gets_cited_knowledge_and_tools_from_a_subfolder(tmp_path, kind):
    site = Site(tmp_path)
    env = {**site.env, "CREWAI_DMN": "true", "OPENAI_API_KEY": "none", "PYTHONPATH": str(ROOT)}
    create = [Path(sys.executable).with_name("crewai"), "create", "crew", "shop", "--skip-provider"]
    subprocess.run(
        create + ["--classic"] * (kind == "classic"), cwd=tmp_path, env=env, check=True, capture_output=True
    )
    site = Site(root := tmp_path / "shop")
    site.write("leave.md", "Parental leave lasts sixteen weeks.")
    site.sync()
    if kind == "jsonc":
        (root / "kb.py").write_text("import dropdex.crewai; docs = dropdex.crewai.knowledge()\n")
        edit(root / "crew.jsonc", r'^  "memory": true', '  "knowledge": {"python": "kb.docs"}')
        edit(
            root / "agents/researcher.jsonc",
            r'^  "tools": \[\]',
            '  "tools": ["dropdex.crewai:ListDocumentsTool"]',
        )
    else:
        code = root / "src/shop/crew.py"
        edit(code, r"\A", "import dropdex\nfrom dropdex.crewai import document_tools, knowledge\n")
        edit(code, "verbose=True$", "tools=document_tools(dropdex.connect()),")
        edit(code, "process=Process.sequential,", "knowledge=knowledge(),")
    folder = root / ("tools" if kind == "jsonc" else "src")
    done = subprocess.run(
        [sys.executable, "-c", LOAD[kind] + RUN],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=240,
    )
    prompts = done.stdout.partition("PROMPTS")[2]
    assert 'source="leave.md"' in prompts and "sixteen weeks" in prompts, done.stderr
    assert "All 2 documents" in prompts
