"""Nothing of one customer's kickoff reaches the next one's prompt or answer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from crewai import Agent, Crew, Process, Task
from crewai.tasks.conditional_task import ConditionalTask
from crewai.tools import tool

import dropdex
from dropdex.crewai import knowledge, memory, recall_tool, search_tool
from tests.integration.crewai.scripted import DONE, Scripted, agent, crew, task, use

ASHA = {"customer": "asha", "message": "My card is lost."}
BEN = {"customer": "ben", "message": "Where is my parcel?"}


@pytest.fixture
def view(kb):
    return kb.scoped("handbook")


def support(llm, task_options=None, **options):
    member = Agent(
        role="Clerk of {customer}",
        goal="Please {customer}.",
        backstory="You know {customer}.",
        llm=llm,
        max_retry_limit=0,
        **options,
    )
    reply = Task(
        description="Answer: {message}",
        expected_output="A letter to {customer}.",
        agent=member,
        **task_options or {},
    )
    return Crew(agents=[member], tasks=[reply])


def assert_only_bens(prompt):
    assert "asha" not in prompt and ASHA["message"] not in prompt
    for text in ("Clerk of ben", "Please ben.", "You know ben.", "A letter to ben.", BEN["message"]):
        assert text in prompt


def from_copied_parts(team):
    members = [member.copy() for member in team.agents]
    Crew(agents=members, tasks=[each.copy(members, {}) for each in team.tasks]).kickoff(BEN)


@pytest.mark.parametrize(
    "run",
    [
        lambda team: team.copy().copy().kickoff(BEN),
        lambda team: team.kickoff_for_each([BEN]),
        lambda team: asyncio.run(team.kickoff_for_each_async([BEN])),
        lambda team: asyncio.run(team.akickoff_for_each([BEN])),
        from_copied_parts,
    ],
    ids=["copy", "kickoff_for_each", "kickoff_for_each_async", "akickoff_for_each", "parts"],
)
def test_a_copy_of_a_crew_that_has_run_takes_its_own_inputs(view, run):
    llm = Scripted()
    team = support(llm, knowledge=knowledge(view))
    team.kickoff(ASHA)
    run(team)
    assert_only_bens(llm.prompts[1])


@pytest.mark.parametrize(
    "ours",
    [
        lambda view: {"tools": [search_tool(view)]},
        lambda view: {"tools": [recall_tool(view)]},
        lambda view: {"memory": memory(view)},
        lambda view: {"memory": memory(view).slice(["/handbook"])},
    ],
    ids=["search", "recall", "memory", "slice"],
)
def test_so_does_a_crew_with_only_tools_or_memory(view, ours):
    llm = Scripted()
    team = support(llm, **ours(view))
    asyncio.run(team.akickoff(ASHA))
    team.copy().kickoff(BEN)
    assert_only_bens(llm.prompts[1])


def test_a_crew_that_does_not_use_dropdex_is_left_alone():
    team = support(Scripted())
    team.kickoff(ASHA)
    assert team.copy().tasks[0].description == "Answer: My card is lost."


def test_a_copy_made_during_a_kickoff_takes_its_own_inputs_and_leaves_that_kickoff_alone(view):
    copies = []
    llm = Scripted(rewrite=lambda query: (copies or copies.append(team.copy()), query)[1])
    team = support(llm, knowledge=knowledge(view))
    team.kickoff(ASHA)
    copies[0].kickoff(BEN)
    assert "You know asha." in llm.prompts[0]
    assert_only_bens(llm.prompts[1])


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
@pytest.mark.filterwarnings("ignore:.*cannot be saved in a checkpoint")
def test_a_copy_made_after_a_failed_kickoff_takes_its_own_inputs(view, error):
    def fail(output):
        if "asha" in output.agent:
            raise error

    llm = Scripted()
    team = support(llm, {"callback": fail}, knowledge=knowledge(view))
    with pytest.raises(error):
        team.kickoff(ASHA)
    team.copy().kickoff(BEN)
    assert_only_bens(llm.prompts[1])


def test_a_copy_made_after_a_replay_takes_its_own_inputs(view, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "XDG_DATA_HOME", str(tmp_path)
    )  # Every other kickoff empties the default replay store.
    llm = Scripted()
    team = support(llm, knowledge=knowledge(view))
    team.kickoff({"customer": "carl", "message": "Hello."})
    team.replay(str(team.tasks[0].id), ASHA)
    team.copy().kickoff(BEN)
    assert_only_bens(llm.prompts[2])


def test_each_customer_gets_its_own_file_and_the_finished_crew_keeps_its_results(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    llm = Scripted(replies=["Final Answer: for Asha", "Final Answer: for Ben"])
    team = support(llm, {"output_file": "{customer}.txt"}, knowledge=knowledge(view))
    team.kickoff(ASHA)
    team.copy().kickoff(BEN)
    assert [(tmp_path / name).read_text() for name in ("asha.txt", "ben.txt")] == ["for Asha", "for Ben"]
    (done,) = team.tasks
    assert (done.output.raw, done.output_file, done.agent.role) == ("for Asha", "asha.txt", "Clerk of asha")


def test_a_copy_of_a_managed_crew_delegates_with_its_own_inputs(view):
    manager, llm = Scripted(), Scripted()
    member = support(llm, knowledge=knowledge(view)).agents[0]
    team = Crew(
        agents=[member],
        tasks=[task("Answer: {message}", member)],
        process=Process.hierarchical,
        manager_agent=agent(manager, "Manager"),
    )
    team.kickoff(ASHA)
    manager.replies.append(
        use("delegate_work_to_coworker", task="Reply.", context="-", coworker="Clerk of ben")
    )
    team.copy().kickoff(BEN)
    assert BEN["message"] in manager.prompts[1]
    assert "You know ben." in llm.prompts[0]
    assert not any("asha" in prompt or ASHA["message"] in prompt for prompt in manager.prompts[1:])


@pytest.mark.parametrize(
    "run", [lambda team: team.kickoff(), lambda team: team.agents[0].kickoff("Help.")], ids=["crew", "agent"]
)
def test_a_kickoff_without_inputs_gets_none_of_the_last_ones(view, run):
    llm = Scripted()
    team = support(llm, knowledge=knowledge(view))
    team.kickoff(ASHA | {"crewai_trigger_payload": "asha's mail"})
    run(team)
    assert "asha's mail" in llm.prompts[0]
    assert "asha" not in llm.prompts[1] and ASHA["message"] not in llm.prompts[1]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda text: "Translate: {message}", "Translate: Where is my parcel?"),
        (lambda text: text + " Be brief.", "Answer: Where is my parcel? Be brief."),
        (lambda text: text + ". Be brief.", "Answer: Where is my parcel?. Be brief."),
        (lambda text: "Be brief. " + text, "Be brief. Answer: Where is my parcel?"),
        (lambda text: text.replace("Answer:", "Reply to"), "Reply to Where is my parcel?"),
    ],
)
def test_a_copy_keeps_an_edit_made_after_the_kickoff(view, edit, expected):
    llm = Scripted()
    team = support(llm, knowledge=knowledge(view))
    team.kickoff(ASHA)
    team.tasks[0].description = edit(team.tasks[0].description)
    team.copy().kickoff(BEN)
    assert expected in llm.prompts[1]


AGAIN = pytest.mark.parametrize("again", [lambda team: team, Crew.copy], ids=["same crew", "copy"])


@AGAIN
def test_a_skipped_task_gives_no_earlier_output_as_context(view, again):
    llm = Scripted(replies=[f"Final Answer: {text}" for text in ("urgent", "Asha's PIN", "sent", "calm")])
    member = agent(llm, knowledge=knowledge(view))
    escalate = ConditionalTask(
        description="Escalate.",
        expected_output="-",
        agent=member,
        condition=lambda last: last.raw == "urgent",
    )
    team = Crew(
        agents=[member], tasks=[task("Sort.", member), escalate, task("Reply.", member, context=[escalate])]
    )
    team.kickoff(ASHA)
    again(team).kickoff(BEN)
    assert ["Asha's PIN" in prompt for prompt in llm.prompts] == [False, False, True, False, False]


@AGAIN
def test_a_tools_result_is_not_the_next_customers_answer(view, again):
    @tool("balance", result_as_answer=True)
    def balance() -> str:
        """The customer's balance."""
        return "Asha owes 90."

    team = support(Scripted(replies=[use("balance")]), knowledge=knowledge(view), tools=[balance])
    assert [team.kickoff(ASHA).raw, again(team).kickoff(BEN).raw] == ["Asha owes 90.", "done"]


def test_a_tools_cached_result_is_not_given_to_the_next_customer(view):
    balances = ["Ben owes 5.", "Asha owes 90."]

    @tool("balance")
    def balance() -> str:
        """The customer's balance."""
        return balances.pop()

    llm = Scripted(replies=[use("balance"), DONE] * 2)
    team = crew(agent(llm, knowledge=knowledge(view), tools=[balance]), "{message}", cache=True)
    team.kickoff(ASHA)
    team.kickoff(BEN)
    assert "Ben owes 5." in llm.prompts[3]


def test_an_agent_that_moves_to_another_crew_searches_that_crews_knowledge(kb):
    llm = Scripted(rewrite=lambda query: "")
    member = agent(llm)
    for name in ("asha", "ben"):
        crew(
            member, "When does the contract renew?", knowledge=knowledge(kb.scoped(f"customer/{name}"))
        ).kickoff()
    assert "BN-5512" in llm.prompts[1] and "AX-7731" not in llm.prompts[1]


@pytest.mark.parametrize(
    "run",
    [lambda team: team.kickoff(BEN), lambda team: team.agents[0].kickoff("Help.")],
    ids=["crew", "agent"],
)
def test_a_crew_that_is_running_with_inputs_refuses_another_kickoff(view, run):
    started, refused = threading.Event(), threading.Event()
    llm = Scripted(rewrite=lambda query: (started.is_set() or (started.set(), refused.wait(60)), query)[1])
    team = support(llm, knowledge=knowledge(view))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(team.kickoff, ASHA)
        started.wait(60)
        try:
            with pytest.raises(dropdex.DropdexError, match=r"crew\.copy\(\)"):
                run(team)
        finally:
            refused.set()
        first.result()
    team.copy().kickoff(BEN)
    assert "You know asha." in llm.prompts[0]
    assert_only_bens(llm.prompts[1])
