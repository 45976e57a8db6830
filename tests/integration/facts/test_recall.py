"""Which facts a recall returns, and in which order."""

import pytest

from tests.harness import free_port
from tests.integration.facts.steps import recalled, write_facts


def test_exact_versions_and_ids_beat_newer_and_more_important_neighbours(site, kb, scope):
    answers = {
        "Which version first supports SSO?": "Version 4.2 is the first to support SSO.",
        "What came with 4.2?": "Version 4.2 is the first to support SSO.",
        "Has INV-2041 been paid?": "Invoice INV-2041 is overdue.",
    }
    others = [
        "Version 4.1 is the first to support dark mode.",
        "Version 4.3 is the first to support audit logs.",
        "Invoice INV-2042 has been paid.",
        "The office plant needs water.",
    ]
    write_facts(site, kb, scope, [(t, 400, 0.5) for t in {*answers.values()}] + [(t, 0, 0.9) for t in others])
    assert {query: recalled(kb, query, scope)[0] for query in answers} == answers
    assert recalled(kb, "What is the capital of Mongolia?", scope) == []
    assert others[-1] not in recalled(kb, "Which version first supports SSO?", scope, weights=(0, 1, 1))


def test_exact_names_beat_newer_and_more_important_namesakes(site, kb, scope):
    cases = {
        "What is Anna Berg's account?": ("Anna Berg's account is 88213.", "Anne Berg's account is 88231."),
        "Where is Daniel's desk?": ("Daniel's desk is on floor 3.", "Danielle's desk is on floor 5."),
        "When is room 7 booked?": ("Room 7 is booked for Monday.", "Room 8 is booked for Tuesday."),
        "What does plan A cost?": ("Plan A costs 20 dollars.", "Plan B costs 35 dollars."),
    }
    facts = [fact for right, wrong in cases.values() for fact in ((right, 400, 0.5), (wrong, 0, 0.7))]
    write_facts(site, kb, scope, [*facts, ("Prefers email.", 0, 0.5)])
    assert [recalled(kb, query, scope)[0] for query in cases] == [right for right, _ in cases.values()]
    assert "Prefers email." in recalled(kb, "How does Daniel prefer to be contacted?", scope)


def test_a_fact_about_another_ticket_or_person_is_not_recalled(site, kb, scope):
    facts = ["Ticket 4711 was refunded.", "Maria lives in Oslo.", "Prefers email.", "The discount is 12%."]
    write_facts(site, kb, scope, [(text, 0, 0.5) for text in facts])
    answers = {
        "Was ticket 4711 refunded?": [facts[0]],
        "Was ticket 9999 refunded?": [],
        "Where does Daniel live?": [],
        "Ticket 9999 came in. Was it refunded? Reply by email if they prefer that.": [facts[2]],
        "Is the discount 15%?": [facts[3]],
    }
    assert {query: recalled(kb, query, scope) for query in answers} == answers


def test_a_name_is_found_in_a_long_fact_about_other_things(kb, scope):
    fact = kb.remember(
        "The lorries leave the warehouse at dawn. " * 12 + "Kestrel insures them.", scope=scope
    )
    assert recalled(kb, "Kestrel password", scope) == [fact.text]


def test_a_pronoun_or_a_chance_word_makes_no_fact_related(site, kb, scope):
    facts = ["Her budget is 3,000 euros.", "Works as a dentist.", "Mr He signs the orders."]
    write_facts(site, kb, scope, [(text, 0, 1) for text in facts])
    assert recalled(kb, "What is her job?", scope) == ["Works as a dentist."]
    assert recalled(kb, "Who is He?", scope) == ["Mr He signs the orders."]
    for query in ("What is her shoe size?", "How does photosynthesis work?"):
        assert recalled(kb, query, scope) == []


@pytest.fixture(scope="module")
def deliveries(site, kb):
    """A scope with seven facts. Each is 30 days older, and more important, than the one before it."""
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
    write_facts(
        site, kb, "deliveries", [(f"Delivers on {day}.", 30 * i, i / 10) for i, day in enumerate(days)]
    )
    return "deliveries"


def test_recall_returns_five_facts_with_the_best_first(kb, deliveries):
    scores = [fact.score for fact in kb.recall("delivery day", scope=deliveries).facts]
    assert (len(scores), scores) == (5, sorted(scores, reverse=True))


def test_the_score_is_the_weighted_mean_of_its_parts(kb, deliveries):
    found = kb.recall("delivery day", scope=deliveries).facts
    assert found
    for fact in found:
        assert fact.recency == pytest.approx(0.5 ** int(fact.id), abs=1e-3)
        mean = 0.5 * fact.relevance + 0.3 * fact.recency + 0.2 * fact.importance
        assert fact.score == pytest.approx(mean, abs=1e-3)


def test_a_recall_can_set_its_own_weights(kb, deliveries):
    assert recalled(kb, "delivery day", deliveries, weights=(0, 0, 3), limit=1) == ["Delivers on Sunday."]


def test_a_recall_can_set_its_own_half_life(kb, deliveries):
    newest = kb.recall("delivery day", scope=deliveries, weights=(0, 1, 0), half_life_days=15).facts
    assert [fact.score for fact in newest[:2]] == pytest.approx([1, 0.25], abs=1e-3)


def test_a_long_task_recalls_a_fact_that_matches_one_of_its_steps(kb, scope):
    kb.remember("Is allergic to peanuts.", scope=scope)
    steps = "".join(f"Check the figures of region {number} against the forecast. " for number in range(20))
    assert recalled(kb, steps, scope) == []
    assert recalled(kb, f"{steps}Order lunch, minding any allergies. {steps}", scope) == [
        "Is allergic to peanuts."
    ]


def test_without_the_model_recall_uses_keywords_and_says_so(site, kb, scope, tmp_path):
    for text in ("Prefers email.", "Likes tea."):
        kb.remember(text, scope=scope)
    no_model = dict.fromkeys(("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
    no_model["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    result = site.json("recall", "email", "--scope", scope, code=0, HF_HUB_OFFLINE="1", **no_model)
    assert [fact["text"] for fact in result["facts"]] == ["Prefers email."]
    assert [warning["code"] for warning in result["warnings"]] == ["embedder_unavailable"]
