"""An agent that runs without a crew, and one that plans, get their knowledge too."""

import asyncio
import json
import threading
from importlib.util import find_spec
from typing import Any

import pytest
from crewai.agent.planning_config import PlanningConfig
from crewai.flow.flow import Flow, start
from crewai.knowledge.knowledge_config import KnowledgeConfig
from crewai.tools import BaseTool

import dropdex
from dropdex.crewai import knowledge, search_tool
from tests.integration.crewai.scripted import Scripted, agent, crew, use

LEAVE = "How long is parental leave?"


def in_a_flow(member, request):
    class Ask(Flow):
        @start()
        def ask(self):
            return member.kickoff(request)

    return Ask().kickoff()


async def inside_a_loop(member, request):
    return await member.kickoff(request)


RUNS = pytest.mark.parametrize(
    "run",
    [
        lambda member, request: member.kickoff(request),
        lambda member, request: asyncio.run(member.akickoff(messages=request)),
        lambda member, request: asyncio.run(inside_a_loop(member, request)),
        in_a_flow,
    ],
    ids=["kickoff", "akickoff", "kickoff in a loop", "flow"],
)


@RUNS
def test_the_passage_reaches_the_prompt_once_and_costs_no_model_call(kb, run):
    llm = Scripted()
    run(agent(llm, knowledge=knowledge(kb.scoped("handbook"))), LEAVE)
    assert [prompt.count("sixteen weeks") for prompt in llm.prompts] == [1]
    assert llm.rewrites == []


@RUNS
def test_the_policy_is_applied_before_the_model_is_called(kb, run):
    llm = Scripted()
    with pytest.raises(dropdex.KnowledgeUnavailable, match="customer/nobody"):
        run(agent(llm, knowledge=knowledge(kb.scoped("customer/nobody"))), LEAVE)
    assert llm.prompts == []


@RUNS
def test_a_tools_search_that_fails_later_stops_the_agent(kb, run, monkeypatch):
    def fail(*args, **options):
        raise OSError("The disk is gone.")

    monkeypatch.setattr(dropdex.KnowledgeBase, "search", fail)
    llm = Scripted(replies=[use("search_knowledge", query=LEAVE)])
    with pytest.raises(dropdex.KnowledgeUnavailable, match="disk is gone"):
        run(agent(llm, tools=[search_tool(kb.scoped("handbook"))]), LEAVE)
    assert len(llm.prompts) == 1


def test_an_async_kickoff_does_not_search_on_the_event_loop(kb, monkeypatch):
    threads, search = [], dropdex.KnowledgeBase.search
    monkeypatch.setattr(
        dropdex.KnowledgeBase,
        "search",
        lambda *args, **options: threads.append(threading.current_thread()) or search(*args, **options),
    )
    asyncio.run(agent(Scripted(), knowledge=knowledge(kb.scoped("handbook"))).kickoff_async(LEAVE))
    assert [thread is threading.current_thread() for thread in threads] == [False]


def test_a_follow_up_is_searched_with_the_question_before_it(kb):
    llm = Scripted()
    member = agent(llm, knowledge=knowledge(kb), knowledge_config=KnowledgeConfig(results_limit=1))
    member.kickoff(
        [
            {"role": "user", "content": [{"type": "text", "text": LEAVE}]},
            {"role": "assistant", "content": "Let me look."},
            {"role": "user", "content": "Well?"},
        ]
    )
    assert (llm.prompts[0].count(" source="), "sixteen weeks" in llm.prompts[0]) == (1, True)


def test_an_agent_that_another_agent_starts_gets_none_of_its_passages(kb):
    inner = Scripted()

    def review(output):
        return True, agent(inner).kickoff("Review it.").raw

    agent(Scripted(), knowledge=knowledge(kb.scoped("handbook")), guardrail=review).kickoff(LEAVE)
    assert "sixteen weeks" not in inner.prompts[0]


@pytest.mark.parametrize(
    ("run", "rewrite"),
    [
        (lambda member: member.kickoff(LEAVE), None),
        (lambda member: crew(member, LEAVE).kickoff(), None),
        (lambda member: crew(member, LEAVE).kickoff(), lambda query: ""),
    ],
    ids=["alone", "in a crew", "with no query"],
)
def test_the_steps_of_a_plan_get_the_passages(kb, run, rewrite):
    step = {"step_number": 1, "description": "State the length.", "tool_to_use": None, "depends_on": []}
    plan = json.dumps({"plan": "Look it up.", "steps": [step], "ready": True})
    llm = Planner(replies=[plan], rewrite=rewrite)
    config = PlanningConfig(reasoning_effort="low")
    run(agent(llm, knowledge=knowledge(kb.scoped("handbook")), planning_config=config))
    assert "State the length." in llm.prompts[1]
    assert "sixteen weeks" in llm.prompts[1]


class Planner(Scripted):
    def supports_function_calling(self):
        return True  # CrewAI takes a plan's steps only from such a model.


class SearchKnowledge(BaseTool):
    """Like the tool that CrewAI 1.15.56 adds to an agent that has knowledge."""

    name: str = "Search knowledge"
    description: str = "Search."
    knowledge: Any

    def _run(self, queries: list[str]):
        return self.knowledge.query(queries, results_limit=5, score_threshold=0.6)[0]["content"]


def test_crewais_own_knowledge_tool_never_repeats_a_deleted_files_text(copied):
    known, llm = knowledge(copied.kb.scoped("customer"), policy="warn"), Scripted()
    has_own = find_spec("crewai.tools.knowledge_tools")
    member = agent(
        llm, knowledge=known, tools=[] if has_own else [SearchKnowledge(knowledge=known)], cache=True
    )
    for _ in range(2):
        llm.replies.append(use("search_knowledge", queries=["BN-5512"]))
        member.kickoff("Look it up.")
        (copied.knowledge / "customer/ben/contract.txt").unlink(missing_ok=True)
    assert ["renews in July" in prompt.rpartition("Observation:")[2] for prompt in llm.prompts[1::2]] == [
        True,
        False,
    ]
