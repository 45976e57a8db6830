import asyncio
import pickle
import shutil
import threading

import pytest
from crewai import Crew, Process

import dropdex
from dropdex.crewai import knowledge, search_tool
from tests.integration.crewai.scripted import Scripted, agent, crew, task, use

GARAGE = "When does the parking garage close?"


def prompt_of(view, question=GARAGE, **options):
    llm = Scripted()
    crew(agent(llm, knowledge=knowledge(view, **options)), question).kickoff()
    return llm.prompts[0]


def refusal(view, run=lambda team: team.kickoff(), **options):
    llm = Scripted()
    with pytest.raises(dropdex.KnowledgeUnavailable) as raised:
        run(crew(agent(llm, knowledge=knowledge(view, **options)), GARAGE))
    assert llm.prompts == llm.rewrites == []
    return raised.value.problem


@pytest.mark.parametrize("policy", ["require", "warn"])
def test_a_bad_file_is_a_warning_in_the_prompt(kb, policy):
    prompt = prompt_of(kb.scoped("mixed"), policy=policy)
    assert "nine in the evening" in prompt
    assert 'warning="corrupt">\nmixed/broken.pdf' in prompt


def test_the_warning_reaches_the_prompt_with_no_hit_to_carry_it(kb):
    (found,) = knowledge(kb.scoped("mixed")).query(["Who won the chess championship?"], score_threshold=0.99)
    assert "gave no passage" in found["content"]
    assert "mixed/broken.pdf" in found["content"]


def test_strict_stops_for_a_bad_file_of_its_own_view_only(kb):
    assert "mixed/broken.pdf" in refusal(kb.scoped("mixed"), policy="strict").message
    assert "broken" not in prompt_of(kb.scoped("handbook"), policy="strict")


@pytest.mark.parametrize(
    "run",
    [
        lambda team: team.kickoff(),
        lambda team: asyncio.run(team.akickoff()),
        lambda team: team.kickoff_for_each([{"unused": 1}]),
    ],
    ids=["kickoff", "akickoff", "kickoff_for_each"],
)
def test_an_empty_view_stops_the_crew_before_any_model_call(kb, run):
    problem = refusal(kb.scoped("customer/nobody"), run)
    assert (problem.code, "customer/nobody" in problem.message) == ("no_knowledge", True)


def test_an_empty_view_names_the_files_that_should_have_filled_it(kb, site):
    assert "mixed/broken.pdf is a PDF" in refusal(kb.scoped("mixed/broken.pdf")).message
    site.write("parking.txt", "Never synced.")
    problem = refusal(site.kb)
    assert "parking.txt" in problem.message
    assert "dropdex sync" in problem.remedy


def test_an_unreachable_watcher_stops_the_crew(dead_url):
    assert dead_url in refusal(dropdex.connect(dead_url)).message


def test_warn_tells_the_model_and_never_raises(kb, dead_url):
    assert "No file in customer/nobody is searchable" in prompt_of(
        kb.scoped("customer/nobody"), policy="warn"
    )
    assert "The search failed" in prompt_of(dropdex.connect(dead_url), policy="warn")


def test_a_refusal_survives_the_trip_to_another_process(kb):
    with pytest.raises(dropdex.KnowledgeUnavailable) as raised:
        knowledge(kb.scoped("customer/nobody")).query([GARAGE])
    assert pickle.loads(pickle.dumps(raised.value)).problem == raised.value.problem


def test_changes_that_no_watcher_has_noticed_are_warned_of(synced, kb):
    synced.write("drifting/new.txt", "The garage closes at six.")
    (synced.knowledge / "drifting/gone.txt").unlink()
    view = kb.scoped("drifting")
    for text in (prompt_of(view), prompt_of(view, wait=0.2), refusal(view, policy="strict").message):
        assert "current version: drifting/new.txt." in text
        assert "Deleted or moved, so left out: drifting/gone.txt." in text


@pytest.mark.slow
def test_a_mass_deletion_stops_the_crews_that_lost_files_until_it_is_confirmed(site):
    for number in range(24):
        site.write(f"depot/{number}.txt", f"Garage {number} closes at six.")
    site.write("office/hours.txt", "The office garage closes at nine.")
    site.sync()
    for number in range(22):
        (site.knowledge / f"depot/{number}.txt").unlink()
    site.run("sync")
    assert refusal(site.kb.scoped("depot")).code == "mass_delete"
    assert "Garage 0 " not in prompt_of(site.kb.scoped("depot"), "When does garage 0 close?", policy="warn")
    assert "closes at nine" in prompt_of(site.kb.scoped("office"))
    site.sync("--confirm-deletes")
    assert "Garage 23" in prompt_of(site.kb.scoped("depot"))


def test_an_exclude_that_names_nothing_stops_the_crew_or_gives_it_nothing(kb):
    assert refusal(kb.scoped(exclude="Handbook")).code == "unknown_exclude"
    assert "nine in the evening" not in prompt_of(kb.scoped(exclude="Mixed"), policy="warn")


def test_a_kickoff_that_waits_leaves_the_event_loop_free(synced):
    pending, llm = synced.write("handbook/new.txt", "Nothing will index this."), Scripted()
    team = crew(
        agent(llm, knowledge=knowledge(synced.kb.scoped("handbook"), policy="strict", wait=30)), GARAGE
    )

    async def end_the_wait():
        kickoff = asyncio.create_task(team.akickoff())
        await asyncio.sleep(0.2)
        pending.unlink()
        await kickoff

    asyncio.run(end_the_wait())
    assert len(llm.prompts) == 1


def test_a_missing_folder_still_answers_with_a_warning(copied):
    shutil.rmtree(copied.knowledge)
    prompt = prompt_of(copied.kb.scoped("mixed"))
    assert "nine in the evening" in prompt
    assert 'warning="folder_missing"' in prompt
    assert "cannot be seen" in refusal(copied.kb.scoped("handbook"), policy="strict").message


@pytest.mark.slow
def test_a_service_fault_stops_only_the_crews_that_it_leaves_without_a_file(copied):
    copied.configure('[embedder]\nprovider = "onnx"\n[embedder.config]\npooling = "cls"\n')
    copied.write("handbook/new.txt", "The garage closes at six.")
    copied.write("customer/asha/contract.txt", "The contract now renews in May.")
    assert copied.run("sync").returncode

    problem = refusal(copied.kb.scoped("handbook"))
    assert (problem.code, "handbook/new.txt" in problem.message) == ("embedder_mismatch", True)
    assert "handbook/new.txt" in prompt_of(copied.kb.scoped("handbook"), policy="warn")
    edited = prompt_of(copied.kb.scoped("customer/asha"), "When does the contract renew?")
    assert "May" in edited and "March" not in edited
    assert 'warning="embedder_mismatch"' in edited


@pytest.mark.slow
def test_with_a_watcher_a_kickoff_waits_for_pending_files(copied):
    copied.start("up")
    view, llm = copied.kb.scoped("handbook"), Scripted()
    team = crew(agent(llm, knowledge=knowledge(view, policy="strict", wait=90)), GARAGE)
    team.kickoff()
    copied.write("handbook/garage.txt", "The parking garage closes at six.")
    team.kickoff()
    assert ["closes at six" in prompt for prompt in llm.prompts] == [False, True]

    copied.write("handbook/garage.txt", "The parking garage closes at seven.")
    asyncio.run(team.akickoff())
    assert "closes at seven" in llm.prompts[2]


@pytest.mark.slow
def test_losing_a_remote_watcher_during_a_kickoff_stops_the_crew(copied):
    copied.write("handbook/garage.txt", "The parking garage closes at seven.")
    copied.start("up")
    token = copied.json("token", "create", "crew", "--scope", "handbook")["token"]
    remote = dropdex.connect(copied.settled().address, token=token)
    assert "closes at seven" in prompt_of(remote, policy="strict")

    # Delegation and tools swallow every error, so these fail only after the kickoff's own check has passed.
    both_checked = threading.Barrier(2, copied.stop, timeout=60)

    class Outage(Scripted):
        def call(self, messages, *arguments, **options):
            if self.replies:
                both_checked.wait()
            return super().call(messages)

    manager = Outage(replies=[use("delegate_work_to_coworker", task=GARAGE, context="-", coworker="Clerk")])
    searcher = Outage(replies=[use("search_knowledge", query=GARAGE)])
    clerk = agent(Scripted(), knowledge=knowledge(remote))
    teams = [
        Crew(agents=[clerk], tasks=[task(GARAGE)], process=Process.hierarchical, manager_llm=manager),
        crew(agent(searcher, tools=[search_tool(remote)]), GARAGE),
    ]

    async def both():
        return await asyncio.gather(*(team.kickoff_async() for team in teams), return_exceptions=True)

    assert all(isinstance(outcome, dropdex.KnowledgeUnavailable) for outcome in asyncio.run(both()))
    assert (len(manager.prompts), len(searcher.prompts), clerk.llm.prompts) == (1, 1, [])
