import asyncio

import pytest

import dropdex
from dropdex.api import searches
from dropdex.crewai import search_tool
from dropdex.mcp import build_server
from tests.integration.crewai.scripted import Scripted, agent, crew, use


@pytest.mark.parametrize(
    "run",
    [
        lambda member: member.kickoff("Help."),
        lambda member: asyncio.run(member.kickoff_async("Help.")),
        lambda member: crew(member, "Help.").kickoff(),
        lambda member: asyncio.run(crew(member, "Help.").akickoff()),
    ],
    ids=["agent.kickoff", "agent.kickoff_async", "crew.kickoff", "crew.akickoff"],
)
def test_the_model_gets_cited_passages_and_cannot_widen_the_scope(kb, run):
    asked = use("search_knowledge", query="contract BN-5512", scope="customer")
    llm = Scripted(replies=[asked])
    run(agent(llm, tools=[search_tool(kb.scoped("customer/asha"))]))
    assert 'source="customer/asha/contract.txt"' in llm.prompts[1]
    assert "March" in llm.prompts[1]
    assert "July" not in llm.prompts[1]
    assert "October" not in llm.prompts[1]


def test_the_tool_takes_a_query_and_a_scope(kb):
    tool = search_tool(kb.scoped("many"), limit=2, name="search_zoo")
    assert list(tool.args_schema.model_fields) == ["query", "scope"]
    assert asyncio.run(tool.arun(query="feeding times at the zoo")).count(" source=") == 2
    assert "empty" in tool.run(query=" ")


@pytest.mark.parametrize(
    ("scope", "told"),
    [("handbook/travel.md", "Taxis"), ("handbook/nothing", "no_knowledge"), ("customer/ben", "scope_denied")],
)
def test_the_model_may_narrow_the_search_and_a_wrong_scope_does_not_stop_the_crew(kb, scope, told):
    llm = Scripted(replies=[use("search_knowledge", query="parental leave contract", scope=scope)])
    crew(agent(llm, tools=[search_tool(kb.scoped("handbook"), policy="strict")]), "Help.").kickoff()
    assert told in llm.prompts[1] and "sixteen" not in llm.prompts[1] and "July" not in llm.prompts[1]


@pytest.mark.parametrize("query", [["parental leave", "taxi receipt"], "parental leave\ntaxi receipt"])
def test_the_tool_answers_several_searches_and_takes_null_for_an_omitted_argument(kb, query):
    llm = Scripted(replies=[use("search_knowledge", query=query, scope=None)])
    agent(llm, tools=[search_tool(kb, limit=2)]).kickoff("Help.")
    assert "sixteen weeks" in llm.prompts[1] and "Taxis need" in llm.prompts[1]
    assert llm.prompts[1].count(" source=") == 2


def test_crewai_and_mcp_describe_the_tool_alike_and_no_argument_is_nullable(kb):
    ours = search_tool(kb).args_schema.model_json_schema()["properties"]
    theirs = next(tool for tool in asyncio.run(build_server(kb).list_tools()) if tool.name == "search")
    assert ours == {name: each for name, each in theirs.inputSchema["properties"].items() if name in ours}
    assert theirs.description in search_tool(kb).description
    assert ours["query"]["description"] == searches.HOW and "null" not in str(ours)


def test_a_lone_agent_does_not_run_on_an_empty_view(kb):
    llm = Scripted()
    with pytest.raises(dropdex.KnowledgeUnavailable, match="customer/nobody"):
        agent(llm, tools=[search_tool(kb.scoped("customer/nobody"))]).kickoff("Help.")
    assert llm.prompts == []


def test_the_tools_answer_names_the_files_that_it_could_not_search(kb):
    answer = search_tool(kb.scoped("mixed")).run(query="When does the garage close?")
    assert "nine in the evening" in answer
    assert "mixed/broken.pdf" in answer
