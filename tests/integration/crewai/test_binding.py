import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from crewai import Crew

import dropdex
from dropdex.crewai import knowledge, search_tool
from tests.integration.crewai.scripted import DONE, Scripted, agent, crew, task, use

ORDERS = {"asha": "AX-7731", "ashagrace": "GR-2209", "ben": "BN-5512"}
INPUTS = [{"customer": name} for name in ORDERS]
QUESTION = "When does the contract renew? (for {customer})"


@pytest.fixture
def customer(kb):
    return lambda inputs: kb.scoped("handbook", f"customer/{inputs['customer']}")


def orders_seen(llm):
    """For each customer, the order numbers in the prompts of that customer's kickoff."""
    seen = {}
    for prompt in llm.prompts:
        seen.setdefault(re.search(r"\(for (\w+)\)", prompt)[1], set()).update(
            re.findall(r"[A-Z]{2}-\d{4}", prompt)
        )
    return seen


EACH_ITS_OWN = {name: {order} for name, order in ORDERS.items()}


@pytest.mark.parametrize(
    "run",
    [
        lambda team: [team.kickoff(inputs) for inputs in INPUTS],
        lambda team: team.kickoff_for_each(INPUTS),
        lambda team: asyncio.run(team.akickoff_for_each(INPUTS)),
    ],
    ids=["in turn", "kickoff_for_each", "akickoff_for_each"],
)
def test_one_crew_serves_each_customer_from_its_own_scope(customer, run):
    llm = Scripted()
    run(crew(agent(llm, knowledge=knowledge(customer)), QUESTION))
    assert orders_seen(llm) == EACH_ITS_OWN


@pytest.mark.parametrize("how", ["threads", "kickoff_for_each_async"])
def test_kickoffs_that_overlap_keep_their_own_scopes(customer, how):
    all_bound = threading.Barrier(len(INPUTS), timeout=60)
    llm = Scripted(rewrite=lambda query: (all_bound.wait(), query)[1])
    team = crew(agent(llm), QUESTION, knowledge=knowledge(customer))
    if how == "threads":
        with ThreadPoolExecutor(len(INPUTS)) as pool:
            list(pool.map(lambda inputs: team.copy().kickoff(inputs), INPUTS))
    else:
        asyncio.run(team.kickoff_for_each_async(INPUTS))
    assert not all_bound.broken
    assert orders_seen(llm) == EACH_ITS_OWN


def test_a_second_kickoff_of_a_running_crew_is_refused_and_the_first_is_unharmed(customer):
    started, refused = threading.Event(), threading.Event()
    llm = Scripted(rewrite=lambda query: (started.set(), refused.wait(60), query)[2])
    team = crew(agent(llm, knowledge=knowledge(customer)), QUESTION)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(team.kickoff, {"customer": "asha"})
        started.wait(60)
        with pytest.raises(dropdex.DropdexError, match=r"crew\.copy\(\)"):
            team.kickoff({"customer": "ben"})
        refused.set()
        first.result()
        assert orders_seen(llm) == {"asha": {"AX-7731"}}
        team.kickoff({"customer": "ben"})
    assert orders_seen(llm)["ben"] == {"BN-5512"}


def test_a_tool_is_bound_too_in_crewais_threads_and_past_its_cache(customer):
    llm = Scripted(replies=[use("search_knowledge", query="contract renewal"), DONE] * 3)
    team = crew(agent(llm, tools=[search_tool(customer)], max_execution_time=60), QUESTION, cache=True)
    team.tasks[0].async_execution = True
    for inputs in INPUTS:
        team.kickoff(inputs)
    assert orders_seen(llm) == EACH_ITS_OWN


@pytest.mark.parametrize("inputs", [{}, {"customer": ""}, {"customer": ".."}, {"customer": "asha/../ben"}])
def test_a_missing_or_malformed_customer_stops_the_kickoff_under_any_policy(customer, inputs):
    llm = Scripted()
    with pytest.raises(dropdex.DropdexError):
        crew(agent(llm, knowledge=knowledge(customer, policy="warn")), "Renewal?").kickoff(inputs)
    assert llm.prompts == llm.rewrites == []


def test_a_function_that_returns_no_view_never_means_everything():
    with pytest.raises(dropdex.DropdexError, match="returned None"):
        crew(agent(Scripted(), knowledge=knowledge(lambda inputs: None)), "Renewal?").kickoff()


def test_a_binding_ends_with_its_kickoff(customer):
    member = agent(Scripted(), tools=[search_tool(customer)])
    crew(member, QUESTION).kickoff({"customer": "asha"})
    with pytest.raises(dropdex.DropdexError, match="no such kickoff"):
        member.kickoff("When does the contract renew?")


def test_a_crew_inside_a_crew_leaves_the_outer_binding_as_it_was(customer):
    llm, ours = Scripted(), knowledge(customer)
    inner = crew(agent(llm, knowledge=ours), QUESTION)
    outer = Scripted(rewrite=lambda query: (inner.kickoff({"customer": "ben"}), query)[1])
    crew(agent(outer, knowledge=ours), QUESTION).kickoff({"customer": "asha"})
    assert (orders_seen(outer), orders_seen(llm)) == ({"asha": {"AX-7731"}}, {"ben": {"BN-5512"}})


def test_crews_that_share_an_agent_do_not_overlap_with_their_own_knowledge(customer):
    """CrewAI finds a crew's knowledge through its agent, which points at the crew that started last."""
    started, tried = threading.Event(), threading.Event()
    llm = Scripted(rewrite=lambda query: (query == "Greet." and (started.set(), tried.wait(60)), query)[1])
    member = agent(llm)

    def run(name, *before):
        tasks = [task(text, member) for text in (*before, QUESTION.format(customer=name))]
        Crew(agents=[member], tasks=tasks, knowledge=knowledge(customer({"customer": name}))).kickoff()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(run, "asha", "Greet.")
        started.wait(60)
        with suppress(dropdex.DropdexError):
            run("ben")
        tried.set()
        first.result()
    assert re.findall(r"[A-Z]{2}-\d{4}", llm.prompts[-1]) == ["AX-7731"]
