import asyncio
import shutil

import pytest
from crewai import Crew

import dropdex
from dropdex.api.local import LocalBackend
from dropdex.config.loader import load_settings
from dropdex.crewai import knowledge, search_tool
from dropdex.web import server
from tests.integration.crewai.scripted import Scripted, agent, crew, task, use

LEAVE, TAXIS = "How long is parental leave?", "Do taxis need a receipt?"
CITED, UNCITED = "Final Answer: Sixteen weeks (handbook/leave.md).", "Final Answer: I do not know."


@pytest.fixture(scope="module")
def url(synced):
    running = server.start(LocalBackend.open(load_settings(synced.root, {"DROPDEX_LISTEN": "127.0.0.1:0"})))
    yield dropdex.connect(running.address, token=running.sign_in.token)
    running.stop()


@pytest.fixture
def view(synced, kb):
    shutil.rmtree(synced.state / "questions", ignore_errors=True)
    return kb.scoped("handbook")


def outcomes(view):
    return {topic.question: (topic.count, topic.reason) for topic in view.questions().topics}


def test_each_task_is_judged_by_its_own_answer_over_a_url_too(view, url):
    member = agent(Scripted(replies=[CITED, UNCITED]), knowledge=knowledge(url.scoped("handbook")))
    Crew(agents=[member], tasks=[task(LEAVE, member), task(TAXIS, member)]).kickoff()
    assert outcomes(view) == outcomes(url) == {LEAVE: (1, None), TAXIS: (1, "not_cited")}


def test_a_tasks_knowledge_tool_and_retry_count_once(view):
    llm = Scripted(replies=[use("search_knowledge", query=LEAVE), UNCITED, CITED])
    member = agent(llm, knowledge=knowledge(view), tools=[search_tool(view)])
    retried = task(LEAVE, member, guardrail=lambda output: ("Sixteen" in output.raw, output.raw))
    asyncio.run(Crew(agents=[member], tasks=[retried]).akickoff())
    assert outcomes(view) == {LEAVE: (1, None)}


def test_each_kickoff_counts_with_or_without_a_crew(view):
    crew(agent(Scripted(), knowledge=knowledge(view)), LEAVE).kickoff()
    agent(Scripted(), knowledge=knowledge(view)).kickoff(LEAVE)
    assert [(gap.missed, gap.reason) for gap in view.questions().gaps] == [(2, "not_cited")]
