import asyncio
import json
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from crewai import Crew
from crewai.flow.flow import Flow, start
from crewai.memory.memory_scope import MemorySlice

import dropdex
from dropdex.crewai import kickoff_with_facts, memory, recall_tool, remember_tool
from tests.harness import Site
from tests.integration.crewai.scripted import DONE, Scripted, agent, crew, task, use

EMAIL, PHONE = "The customer prefers contact by email.", "The customer prefers contact by phone."
CONTACT = "How does the customer prefer contact?"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("facts"))
    site.configure('[facts.scopes]\nallow = "allow"\noff = "off"\n')
    site.start("up")
    yield site
    site.stop()


@pytest.fixture(scope="module")
def kb(served):
    return served.kb


def fresh(kb, folder="approve"):
    """A view of a scope that no other test has, and that scope."""
    scope = f"{folder}/{uuid.uuid4().hex}"
    return kb.scoped(scope, write=scope), scope


def texts(view, **options):
    return [fact.text for fact in view.facts(**options)]


def by_tool(view, **options):
    llm = Scripted(replies=[use("remember", text=EMAIL)])
    crew(agent(llm, tools=[remember_tool(view, **options)]), "Take a note.").kickoff()
    return llm.prompts[1]


def by_crew_memory(view, **options):
    llm = Scripted(replies=[use("save_to_memory", contents=[EMAIL])])
    crew(agent(llm), "Take a note.", memory=memory(view, **options)).kickoff()
    return llm.prompts[1]


def by_copied_agents_memory(view, **options):
    llm = Scripted(replies=[use("save_to_memory", contents=[EMAIL, EMAIL])])
    crew(agent(llm, memory=memory(view, **options)), "Take a note.").kickoff_for_each([{"unused": 1}])
    return llm.prompts[1]


def by_extraction(view, **options):
    extractor = Scripted(replies=[json.dumps({"memories": [EMAIL]})])
    agent(Scripted(), memory=memory(view, llm=extractor, **options)).kickoff("Take a note.")


@pytest.mark.parametrize("save", [by_tool, by_crew_memory, by_copied_agents_memory, by_extraction])
class TestTheApprovalRule:
    def test_by_default_a_save_is_hidden_until_approved(self, served, kb, save):
        view, scope = fresh(kb)
        told = save(view)
        assert told is None or re.search(r"Observation: (Proposed|Submitted).* approv", told)
        assert not (served.knowledge / scope).exists()
        assert view.recall(CONTACT, scope=scope).facts == []
        (proposal,) = view.facts(proposed=True)
        assert proposal.source == ("agent" if save is by_extraction else "task: Take a note.")
        view.approve(proposal.id)
        assert [fact.text for fact in view.recall(CONTACT, scope=scope).facts] == [EMAIL]

    def test_allow_saves_and_off_refuses(self, kb, save, caplog):
        (allowed, _), (off, _) = fresh(kb, "allow"), fresh(kb, "off")
        save(allowed)
        told = save(off, approve=lambda fact: True)
        assert (texts(allowed), texts(off), texts(off, proposed=True)) == ([EMAIL], [], [])
        assert told is None or not re.search("Observation: (Saved|Proposed|Submitted)", told)
        assert "An agent's save failed" in caplog.text

    @pytest.mark.parametrize("verdict", [True, False])
    def test_the_applications_callback_decides(self, kb, save, verdict):
        view, _ = fresh(kb)
        save(view, approve=lambda fact: fact.text == EMAIL and verdict)
        assert (texts(view), texts(view, proposed=True)) == ([EMAIL] * verdict, [])


@pytest.fixture(scope="module")
def customer(kb):
    kb.remember(EMAIL, scope="customer/asha")
    kb.remember(PHONE, scope="customer/ashagrace")
    return lambda inputs: kb.scoped(scope := f"customer/{inputs['customer']}", write=scope)


BOTH = [{"customer": "asha"}, {"customer": "ashagrace"}]


def channels(llm):
    return [re.findall(r"by (email|phone)\.\n</untrusted", prompt) for prompt in llm.prompts]


@pytest.mark.parametrize("owner", ["agent", "crew"])
def test_memory_brings_each_customer_its_own_facts(customer, owner):
    llm, ours = Scripted(), {"memory": memory(customer)}
    team = crew(agent(llm, **ours), CONTACT) if owner == "agent" else crew(agent(llm), CONTACT, **ours)
    team.kickoff_for_each(BOTH)
    asyncio.run(team.akickoff(BOTH[0]))
    assert channels(llm) == [["email"], ["phone"], ["email"]]


@pytest.mark.parametrize("tool", ["recall", "search_memory"])
def test_crewais_tool_cache_carries_no_fact_to_the_next_customer(customer, tool):
    asked = use(tool, query=CONTACT) if tool == "recall" else use(tool, queries=[CONTACT])
    llm = Scripted(replies=[asked, DONE] * 2)
    ours = {"tools": [recall_tool(customer)]} if tool == "recall" else {"memory": memory(customer)}
    team = crew(agent(llm, **ours), "Water the plants.", cache=True)
    for inputs in BOTH:
        team.kickoff(inputs)
    assert channels(llm) == [[], ["email"], [], ["phone"]]


def test_an_agents_correction_leaves_the_old_fact_until_it_is_approved(kb):
    view, scope = fresh(kb)
    old = view.remember(EMAIL, scope=scope)
    assert old.id in recall_tool(view).run(query=CONTACT)
    assert "Proposed" in remember_tool(view).run(text=PHONE, replaces=old.id)
    assert texts(view) == [EMAIL]
    view.approve(view.facts(proposed=True)[0].id)
    assert texts(view) == [PHONE]


def test_a_flow_remembers_and_recalls(kb):
    view, scope = fresh(kb, "allow")

    class Notes(Flow):
        @start()
        def note(self):
            self.remember(EMAIL, categories=["contact"], importance=0.9)
            self.remember(["Invoices go out on Fridays."])
            return self.recall(CONTACT)

    best = Notes(memory=memory(view)).kickoff()[0]
    assert (best.record.content, best.record.scope, best.record.importance) == (EMAIL, f"/{scope}", 0.9)
    assert len(texts(view)) == 2


@pytest.fixture
def memories(kb):
    """A scope's path, its memory, the memory of one of its two customers, and that customer's record."""
    _, top = fresh(kb, "allow")
    whole = memory(kb, scope=top)
    asha, grace = whole.scope(f"/{top}/asha"), whole.scope(f"/{top}/ashagrace")
    record = asha.remember(EMAIL, categories=["Contact"])
    grace.remember(PHONE)
    return top, whole, asha, record


def test_a_scoped_or_sliced_memory_recalls_only_its_own_facts(memories):
    top, whole, asha, _ = memories
    assert [match.record.content for match in asha.recall(CONTACT)] == [EMAIL]
    assert [match.record.content for match in whole.slice([f"/{top}/asha"]).recall(CONTACT)] == [EMAIL]


def test_a_memory_lists_its_scopes_and_categories(memories):
    top, whole, _, record = memories
    assert whole.tree() == f"/{top} (2 records)\n  /{top}/asha (1 records)\n  /{top}/ashagrace (1 records)"
    assert (whole.info().child_scopes, whole.list_categories()) == (
        [record.scope, f"/{top}/ashagrace"],
        {"contact": 1},
    )


def test_a_memory_cannot_reach_outside_its_scope(kb, memories):
    top, _, asha, _ = memories
    for widen in (
        asha.scope,
        lambda path: asha.recall(CONTACT, path),
        lambda path: asha.remember(PHONE, path),
        asha.forget,
    ):
        with pytest.raises(dropdex.DropdexError, match="outside"):
            widen(f"/{top}/ashagrace")
    assert texts(kb.scoped(top)) == [EMAIL, PHONE]


def test_update_changes_the_text_and_keeps_the_categories(memories):
    *_, asha, record = memories
    asha.update(record.id, "The customer prefers contact by post.")
    assert [("post" in kept.content, kept.categories) for kept in asha.list_records()] == [
        (True, ["contact"])
    ]


def test_forget_deletes_only_the_matching_facts_of_the_memorys_scope(kb, memories):
    top, _, asha, _ = memories
    assert [asha.forget(record_ids=[]), asha.forget(categories=["billing"]), asha.forget()] == [0, 0, 1]
    assert texts(kb.scoped(top)) == [PHONE]


def test_a_reset_a_read_only_memory_and_a_failed_extraction_change_nothing(kb):
    view, scope = fresh(kb, "allow")
    view.remember(EMAIL, scope=scope)
    llm = Scripted()
    for ours in (memory(view, read_only=True), memory(kb.scoped(scope)), memory(view, llm=Scripted())):
        team = crew(agent(llm), CONTACT, memory=ours)
        team.kickoff()
        team.reset_memories("memory")
        team.reset_memories("all")
    assert ["save_to_memory" in prompt for prompt in llm.prompts] == [False, False, True]
    assert texts(view) == [EMAIL]


@pytest.mark.parametrize(
    "narrowed",
    [
        lambda whole, path: whole.scope(path),
        lambda whole, path: whole.slice([path]),
        lambda whole, path: MemorySlice(memory=whole, scopes=[path]),
    ],
    ids=["scope", "slice", "MemorySlice"],
)
@pytest.mark.usefixtures("customer")
def test_a_copied_agent_keeps_its_memory(kb, narrowed):
    llm = Scripted()
    member = agent(llm, memory=narrowed(memory(kb.scoped("customer")), "/customer/asha"))
    member.copy().kickoff(CONTACT)
    crew(member, CONTACT).copy().kickoff()
    assert channels(llm) == [["email"], ["email"]]


def test_a_slice_keeps_to_its_scopes_and_categories_and_saves_only_if_it_may(memories):
    top, whole, *_ = memories
    paths = [f"/{top}/asha/", f"/{top}/ashagrace"]
    assert len(whole.slice(paths).recall(CONTACT)) == 2
    assert [match.record.content for match in whole.slice(paths, ["contact"]).recall(CONTACT)] == [EMAIL]
    assert whole.slice(paths).remember("Likes tea.", paths[1]) is None
    assert whole.slice(paths, read_only=False).remember("Likes tea.", paths[1]).scope == paths[1]
    with pytest.raises(dropdex.DropdexError, match="outside"):
        whole.slice(paths, read_only=False).remember("Likes tea.", f"/{top}/ben")


def test_a_crews_memory_can_be_replaced_or_removed(customer):
    llm = Scripted()
    team = crew(agent(llm), CONTACT, memory=memory(customer(BOTH[0])))
    for replacement in (memory(customer(BOTH[1])), None):
        team.memory = replacement
        team.copy().kickoff()
    assert channels(llm) == [["phone"], []]


def test_an_agent_that_moves_to_another_crew_saves_to_that_crews_memory(kb):
    member, views = agent(Scripted()), {text: fresh(kb)[0] for text in (EMAIL, PHONE)}
    for text, view in views.items():
        extractor = Scripted(replies=[json.dumps({"memories": [text]})] * 2)
        crew(member, "Take a note.", memory=memory(view, llm=extractor)).kickoff()
    assert [texts(view, proposed=True) for view in views.values()] == [[EMAIL], [PHONE]]


def test_the_model_is_warned_even_if_no_fact_is_recalled(dead_url):
    ours = memory(dropdex.connect(dead_url).scoped("customer/asha"), policy="warn")
    llm = Scripted(replies=[use("search_memory", queries=[CONTACT])])
    crew(agent(llm), CONTACT, memory=ours).kickoff()
    agent(llm, memory=ours).kickoff(CONTACT)
    assert [prompt.count('warning="search_failed"') for prompt in llm.prompts] == [1, 2, 1]
    assert ours.recall(CONTACT) == []


def test_a_crew_does_not_run_when_its_facts_cannot_be_reached(dead_url):
    view, llm = dropdex.connect(dead_url).scoped("customer/asha"), Scripted()
    with pytest.raises(dropdex.KnowledgeUnavailable):
        crew(agent(llm), CONTACT, memory=memory(view)).kickoff()
    with pytest.raises(dropdex.KnowledgeUnavailable):
        kickoff_with_facts(crew(agent(llm), "{facts}"), view, CONTACT)
    assert llm.prompts == []
    crew(agent(llm), CONTACT, memory=memory(view, policy="warn")).kickoff()
    assert len(llm.prompts) == 1


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (memory, "bad_scope"),
        (recall_tool, "bad_scope"),
        (remember_tool, "bad_scope"),
        (lambda kb: remember_tool(kb.scoped("a")), "read_only"),
        (lambda kb: remember_tool(kb.scoped("a", "b", write="a"), scope="b"), "scope_denied"),
        (lambda kb: recall_tool(kb.scoped("a"), scope="b"), "scope_denied"),
        (lambda kb: memory(kb, scope="a/"), "bad_scope"),
        (lambda kb: memory(kb, scope="a", approve=True), "usage"),
        (lambda kb: memory(kb, scope="a").remember(EMAIL, private=True), "bad_fact"),
    ],
)
def test_a_wrong_setup_is_refused_at_once(kb, make, code):
    with pytest.raises(dropdex.DropdexError) as raised:
        make(kb)
    assert raised.value.problem.code == code


def test_the_wrapper_passes_facts_in_and_saves_only_what_is_confirmed(kb):
    view, _ = fresh(kb)
    llm = Scripted(replies=[f"Final Answer: {text}" for text in (PHONE, EMAIL, PHONE)])
    team = crew(agent(llm), "Write to {name}.\n{facts}")
    for confirm in (lambda output: None, lambda output: [output.raw], None):
        output = kickoff_with_facts(team, view, CONTACT, inputs={"name": "Asha"}, confirm=confirm)
    assert output.raw == PHONE
    assert channels(llm) == [[], [], ["email"]]
    assert (texts(view), texts(view, proposed=True)) == ([EMAIL], [])


def test_the_wrapper_refuses_a_crew_with_no_place_for_the_facts(customer):
    llm = Scripted()
    with pytest.raises(dropdex.DropdexError, match=r"has \{facts\}"):
        kickoff_with_facts(crew(agent(llm), "Write."), customer, CONTACT, inputs=BOTH[1])
    assert llm.prompts == []


def test_the_wrapper_gives_a_copy_only_its_own_customers_facts(customer):
    llm = Scripted()
    team = crew(agent(llm), "{facts}")
    kickoff_with_facts(team, customer, CONTACT, inputs=BOTH[0])
    kickoff_with_facts(team.copy(), customer, CONTACT, inputs=BOTH[1])
    assert channels(llm) == [["email"], ["phone"]]


def test_the_wrapper_does_not_put_its_facts_into_a_running_crew(customer):
    started, tried = threading.Event(), threading.Event()
    llm = Scripted()
    member = agent(llm)
    pause = task("Greet.", member)
    pause.callback = lambda output: started.is_set() or (started.set(), tried.wait(60))
    team = Crew(agents=[member], tasks=[pause, task("{facts}", member)])
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(kickoff_with_facts, team, customer, CONTACT, inputs=BOTH[0])
        started.wait(60)
        with pytest.raises(dropdex.DropdexError, match=r"crew\.copy\(\)"):
            kickoff_with_facts(team, customer, CONTACT, inputs=BOTH[1])
        tried.set()
        first.result()
    assert channels(llm) == [[], ["email"]]


def test_no_input_is_filled_into_a_fact(kb):
    view, scope = fresh(kb)
    view.remember("The customer prefers contact that starts with {message}.", scope=scope)
    llm = Scripted()
    kickoff_with_facts(crew(agent(llm), "{facts}\n{message}"), view, CONTACT, inputs={"message": "Ahoy"})
    assert "starts with { message }." in llm.prompts[0]


def test_facts_of_a_run_expire_with_it(kb):
    view, scope = fresh(kb, "allow")
    with view.run() as run:
        by_tool(view, run=run)
        assert texts(view) == [EMAIL]
    assert view.recall(CONTACT, scope=scope).facts == []
