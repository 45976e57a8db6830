"""The call in which CrewAI asks the agent's model for a query."""

import asyncio
import re

import pytest
from crewai import Crew, Process
from crewai.knowledge.knowledge_config import KnowledgeConfig

import dropdex
from dropdex.api import searches
from dropdex.api.local import LocalBackend
from dropdex.config.loader import load_settings
from dropdex.crewai import knowledge
from dropdex.web import server
from dropdex.web.tokens import TokenStore
from tests.integration.crewai.scripted import Scripted, agent, crew, task, use

TWO = "Here are the searches:\n1. parental leave\n2. taxi receipt"


def listed(request):
    return re.findall(r'<(untrusted-\w+) list="[^"]*">\n(.*?)\n</\1>', request, re.S)


def folders(request):
    return [line.split("/ ")[0] for _, text in listed(request) for line in text.splitlines()]


@pytest.mark.parametrize("run", [Crew.kickoff, lambda team: asyncio.run(team.akickoff())])
def test_one_call_gets_the_contents_and_each_of_its_searches_is_answered(kb, run):
    llm = Scripted(rewrite=lambda _: TWO)
    run(crew(agent(llm), "Baby, and a cab?", knowledge=knowledge(kb.scoped("handbook", "long"))))
    (request,), (prompt,) = llm.requests, llm.prompts
    assert folders(request) == ["handbook", "long"] and searches.HOW in request
    assert "sixteen weeks" in prompt and "Taxis need a receipt" in prompt
    assert not listed(prompt) and searches.HOW not in prompt


def test_a_knowledge_config_counts_the_passages_of_all_searches_together(kb):
    llm = Scripted(rewrite=lambda _: "zoo feeding\npump service")
    crew(
        agent(llm, knowledge_config=KnowledgeConfig(results_limit=3)), "Help.", knowledge=knowledge(kb)
    ).kickoff()
    assert re.findall(r' source="(\w+)/', llm.prompts[0]) == ["many", "long", "many"]


def test_concurrent_kickoffs_each_list_only_their_own_view(kb):
    llm = Scripted()
    ours = knowledge(lambda inputs: kb.scoped(f"customer/{inputs['name']}"))
    team = crew(agent(llm), "Renewal of {name}", knowledge=ours)
    asyncio.run(team.kickoff_for_each_async([{"name": "asha"}, {"name": "ben"}]))
    seen = {re.search(r"Renewal of (\w+)", request)[1]: folders(request) for request in llm.requests}
    assert seen == {"asha": ["customer/asha"], "ben": ["customer/ben"]}


def test_a_manager_sees_the_crews_view_and_its_coworker_both_of_its_own(kb):
    manager = Scripted(
        replies=[use("delegate_work_to_coworker", task="Renewal", context="-", coworker="Clerk")]
    )
    llm = Scripted()
    Crew(
        agents=[agent(llm, knowledge=knowledge(kb.scoped("customer/asha")))],
        tasks=[task("Help.")],
        process=Process.hierarchical,
        manager_llm=manager,
        knowledge=knowledge(kb.scoped("handbook")),
    ).kickoff()
    assert [*map(folders, manager.requests)] == [["handbook"]]
    assert [*map(folders, llm.requests)] == [["customer/asha", "handbook"]]


def test_a_url_gives_the_same_prompts_and_a_token_lists_only_its_scopes(synced, kb):
    project = LocalBackend.open(load_settings(synced.root, {"DROPDEX_LISTEN": "127.0.0.1:0"}))
    token, running = TokenStore(synced.state).create("queries", ["handbook"])[0], server.start(project)
    models = [Scripted(rewrite=lambda _: TWO) for _ in range(2)]
    try:
        views = kb.scoped("handbook"), dropdex.connect(running.address, token=token)
        for llm, view in zip(models, views, strict=True):
            crew(agent(llm), "Help.", knowledge=knowledge(view)).kickoff()
    finally:
        running.stop()
    assert (models[0].requests, models[0].prompts) == (models[1].requests, models[1].prompts)
    assert folders(models[1].requests[0]) == ["handbook"]


def test_a_view_that_cannot_be_listed_still_warns_the_agent(dead_url):
    llm = Scripted()
    crew(agent(llm), "Help.", knowledge=knowledge(dropdex.connect(dead_url), policy="warn")).kickoff()
    assert not listed(llm.requests[0]) and "did not answer" in llm.prompts[0]


def test_a_request_with_a_list_in_it_is_searched_whole(kb):
    llm = Scripted()
    agent(llm, knowledge=knowledge(kb)).kickoff("How long is parental leave at full pay:\n- be brief")
    assert "sixteen weeks" in llm.prompts[0]
