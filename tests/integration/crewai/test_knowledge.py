import asyncio
import logging
import re

import pytest
from crewai import Crew, Process
from crewai.hooks.dispatch import clear_all
from crewai.knowledge.knowledge_config import KnowledgeConfig
from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from crewai.state.checkpoint_config import CheckpointConfig
from crewai.state.runtime import RuntimeState

import dropdex
from dropdex.crewai import knowledge, memory, search_tool
from dropdex.embedders import Embedder
from tests.integration.crewai.scripted import Scripted, agent, crew, task, use

LEAVE = "How long is parental leave?"
RENEWAL = "When does the contract renew?"

KICKOFFS = {
    "kickoff": lambda team: team.kickoff(),
    "akickoff": lambda team: asyncio.run(team.akickoff()),
    "kickoff_async": lambda team: asyncio.run(team.kickoff_async()),
    "kickoff_for_each": lambda team: team.kickoff_for_each([{"unused": 1}]),
}


def sources(prompt):
    """The sources of the passages that are not marked weak."""
    return re.findall(r'<untrusted-\w+ source="([^",]+)[^"]*"(?![^>]*weak match)', prompt)


@pytest.mark.parametrize("run", KICKOFFS.values(), ids=KICKOFFS)
@pytest.mark.parametrize("owner", ["agent", "crew"])
def test_the_passage_reaches_the_prompt_with_its_citation(kb, run, owner, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    llm, ours = Scripted(), {"knowledge": knowledge(kb.scoped("handbook"))}
    run(crew(agent(llm, **ours), LEAVE) if owner == "agent" else crew(agent(llm), LEAVE, **ours))
    (prompt,) = llm.prompts
    assert re.search(
        r'<(untrusted-\w+) source="handbook/leave.md, Leave"[^>]*>\n[^<]*sixteen weeks[^<]*\n</\1>', prompt
    )
    assert "Warning" not in prompt


def test_each_agent_sees_its_own_scope_beside_the_shared_one(kb):
    models = {name: Scripted() for name in ("asha", "ben")}
    members = [
        agent(llm, name, knowledge=knowledge(kb.scoped(f"customer/{name}"))) for name, llm in models.items()
    ]
    tasks = [task(f"{RENEWAL} {LEAVE}", member) for member in members]
    Crew(agents=members, tasks=tasks, knowledge=knowledge(kb.scoped("handbook"))).kickoff()
    for name, llm in models.items():
        assert sources(llm.prompts[0]) == [f"customer/{name}/contract.txt", "handbook/leave.md"]


def test_a_manager_and_the_agent_it_delegates_to_each_get_their_knowledge(kb):
    manager = Scripted(
        replies=[use("delegate_work_to_coworker", task=RENEWAL, context="-", coworker="Clerk")]
    )
    llm = Scripted()
    Crew(
        agents=[agent(llm, knowledge=knowledge(kb.scoped("customer/asha")))],
        tasks=[task(LEAVE)],
        process=Process.hierarchical,
        manager_llm=manager,
        knowledge=knowledge(kb.scoped("handbook")),
    ).kickoff()
    assert "sixteen weeks" in manager.prompts[0]
    assert "AX-7731" in llm.prompts[0]
    assert "AX-7731" not in manager.prompts[0]


@pytest.mark.parametrize(
    ("question", "config", "count"),
    [
        ("When does the zoo feed its animals?", None, 7),
        ("When does the zoo feed its animals?", KnowledgeConfig(), 5),
        ("When does the zoo feed its animals?", KnowledgeConfig(results_limit=3, score_threshold=0.35), 3),
        ("When does the zoo feed its animals?", KnowledgeConfig(results_limit=2), 2),
        ("When does the zoo feed its animals?", KnowledgeConfig(results_limit=10**6), 7),
        ("When does the zoo feed its animals?", KnowledgeConfig(score_threshold=0.99), 0),
        ("When does the zoo feed the otter?", KnowledgeConfig(results_limit=0), 0),
        ("Who won the chess championship?", KnowledgeConfig(score_threshold=0.75), 0),
    ],
)
@pytest.mark.parametrize("owner", ["agent", "crew"])
def test_knowledge_config_sets_the_count_and_the_threshold(kb, question, config, count, owner):
    llm, ours = Scripted(), {"agent": {}, "crew": {}, owner: {"knowledge": knowledge(kb.scoped("many"))}}
    crew(agent(llm, knowledge_config=config, **ours["agent"]), question, **ours["crew"]).kickoff()
    assert llm.prompts[0].count(" source=") == count


@pytest.mark.parametrize("run", KICKOFFS.values(), ids=KICKOFFS)
def test_one_agents_knowledge_config_does_not_limit_another(kb, run):
    models = [Scripted(rewrite=lambda _: "zoo feeding") for _ in range(2)]
    three = KnowledgeConfig(results_limit=3, score_threshold=0.35)
    members = [agent(models[0], "A"), agent(models[1], "B", knowledge_config=three)]
    tasks = [task("Feed them.", member) for member in members * 2]
    run(Crew(agents=members, tasks=tasks, knowledge=knowledge(kb.scoped("many"))))
    assert [[prompt.count(" source=") for prompt in llm.prompts][-1] for llm in models] == [7, 3]


@pytest.mark.parametrize("owner", ["agent", "crew"])
def test_by_default_a_prompt_gets_about_4000_characters_of_passages(kb, owner):
    llm, ours = Scripted(), {"agent": {}, "crew": {}, owner: {"knowledge": knowledge(kb.scoped("long"))}}
    crew(agent(llm, **ours["agent"]), "How is the pump serviced?", **ours["crew"]).kickoff()
    assert 3000 < sum(map(len, re.findall(r'">\n([^<]*)\n</', llm.prompts[0]))) <= 4000
    assert len(llm.prompts[0]) < 6500


def test_an_unrelated_question_gets_no_passage(kb):
    llm = Scripted()
    crew(agent(llm, knowledge=knowledge(kb.scoped("many"))), "Who won the chess championship?").kickoff()
    assert "gave no passage" in llm.prompts[0] and "source=" not in llm.prompts[0]


def test_a_wordy_query_still_brings_the_passage(kb):
    padding = "Find detailed, accurate information with all relevant context and key facts, concerning: "
    llm = Scripted(rewrite=lambda query: padding + query)
    crew(agent(llm), "cab expenses", knowledge=knowledge(kb)).kickoff()
    assert "Taxis need a receipt" in llm.prompts[0]


@pytest.mark.parametrize(
    "ours",
    [
        lambda view: {"knowledge": knowledge(view)},
        lambda view: {"tools": [search_tool(view)]},
        lambda view: {"memory": memory(view)},
        lambda view: {"memory": memory(view).slice(["/handbook"])},
    ],
    ids=["knowledge", "tools", "memory", "slice"],
)
def test_a_crew_from_a_checkpoint_does_not_run_without_its_view(kb, ours, tmp_path):
    member = agent(Scripted(), **ours(kb.scoped("handbook")))
    saved = RuntimeState(root=[crew(member, LEAVE)]).checkpoint(str(tmp_path))
    restored = RuntimeState.from_checkpoint(
        CheckpointConfig(restore_from=saved), context={"from_checkpoint": True}
    )
    with pytest.raises(dropdex.KnowledgeUnavailable, match="checkpoint"):
        restored.root[0].kickoff()


def test_a_budget_caps_the_passages(kb):
    found = knowledge(kb.scoped("many"), budget=90).query(["When does the zoo feed its animals?"])
    assert len(found) == 2
    assert sum(len(result["metadata"]["text"]) for result in found) <= 90


def test_a_kickoff_embeds_only_its_query(kb, monkeypatch):
    view, embedded, embed = kb.scoped("handbook"), [], Embedder.embed
    view.search("load the model")
    monkeypatch.setattr(
        Embedder, "embed", lambda self, texts, *kind: embedded.extend(texts) or embed(self, texts, *kind)
    )
    crew(agent(Scripted(), knowledge=knowledge(view)), "Which class of train?").kickoff()
    assert embedded == ["Which class of train?"]


def refuse(query):
    raise RuntimeError("The model refused.")


@pytest.mark.parametrize("rewrite", [refuse, lambda _: "", lambda _: " \n", lambda _: None, lambda _: '""'])
@pytest.mark.parametrize("run", ["kickoff", "akickoff"])
def test_the_task_is_the_query_when_crewai_skips_the_search(kb, rewrite, run):
    llm = Scripted(rewrite=rewrite, replies=[use("no_such_tool")])
    member = agent(llm, knowledge=knowledge(kb.scoped("customer/asha")))
    team = Crew(
        agents=[member],
        tasks=[task(f"{RENEWAL} {LEAVE}", member), task("Do taxis need a receipt?", member)],
        knowledge=knowledge(kb.scoped("handbook")),
    )
    KICKOFFS[run](team)
    first, again, second = map(sources, llm.prompts)
    assert first == again == ["customer/asha/contract.txt", "handbook/leave.md"]
    assert second == ["handbook/travel.md"]


def test_a_rewritten_query_of_any_length_is_searched(kb):
    llm = Scripted(rewrite=lambda query: query + " " * 200_000)
    crew(agent(llm, knowledge=knowledge(kb.scoped("handbook"))), LEAVE).kickoff()
    assert "sixteen weeks" in llm.prompts[0]


def test_the_hits_given_to_an_agent_are_logged(kb, caplog):
    with caplog.at_level(logging.INFO, "dropdex.crewai"):
        crew(agent(Scripted(), knowledge=knowledge(kb.scoped("handbook"))), LEAVE).kickoff()
    (record,) = [record for record in caplog.records if record.name == "dropdex.crewai"]
    assert "handbook/leave.md" in record.getMessage()
    assert (record.query, record.hits[0].source) == (LEAVE, "handbook/leave.md")


@pytest.mark.parametrize("what", ["knowledge", "agent_knowledge", "all"])
def test_resetting_crewais_memories_deletes_nothing(kb, what):
    before, llm = kb.status().files, Scripted()
    team = crew(agent(llm, knowledge=knowledge(kb)), LEAVE, knowledge=knowledge(kb))
    team.reset_memories(what)
    team.kickoff()
    assert kb.status().files == before
    assert "sixteen weeks" in llm.prompts[0]


@pytest.mark.parametrize(
    "run",
    [
        lambda both: crew(agent(Scripted(), **both), LEAVE).kickoff(),
        lambda both: agent(Scripted(), **both).kickoff(LEAVE),
        lambda both: crew(agent(Scripted()), LEAVE, **both),
    ],
    ids=["agent in a crew", "agent", "crew"],
)
def test_knowledge_sources_left_beside_ours_are_an_error_not_a_silent_swap(kb, run):
    left = [StringKnowledgeSource(content="Leave is one week.")]
    with pytest.raises(dropdex.DropdexError, match="remove knowledge_sources"):
        run({"knowledge": knowledge(kb), "knowledge_sources": left})


@pytest.mark.parametrize("run", ["kickoff", "akickoff"])
def test_clearing_crewais_hooks_does_not_turn_the_checks_off(kb, run):
    llm = Scripted(rewrite=refuse)
    team = crew(agent(llm), LEAVE, knowledge=knowledge(lambda inputs: kb.scoped("handbook")))
    clear_all()
    KICKOFFS[run](team)
    assert sources(llm.prompts[0]) == ["handbook/leave.md"]


@pytest.mark.parametrize(
    "options",
    [
        {"view": "knowledge"},
        {"policy": "Strict"},
        {"wait": -1},
        {"wait": float("nan")},
        {"wait": "5"},
        {"budget": 0},
    ],
)
def test_a_wrong_option_is_refused_at_once(kb, options):
    with pytest.raises(dropdex.DropdexError) as raised:
        knowledge(**{"view": kb, **options})
    assert raised.value.problem.code == "usage"
