"""Saving facts and documents, and correcting facts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import until
from tests.integration.facts.steps import files, recalled, refused


@pytest.fixture(scope="module")
def saved(kb):
    return kb.remember(
        "Prefers email.", scope="saved", categories=["Contact"], importance=0.8, source="call 7"
    )


def test_a_fact_is_saved_as_a_markdown_file(site, saved):
    assert (site.knowledge / "saved/_facts" / f"{saved.id}.md").read_text().endswith("---\nPrefers email.\n")


def test_recall_returns_a_fact_with_all_its_fields(kb, saved):
    [found] = kb.recall("contact", scope="saved").facts
    assert (found.id, found.scope, found.state, found.time) == (saved.id, "saved", "saved", saved.time)
    assert (found.categories, found.importance, found.source) == (("contact",), 0.8, "call 7")


def test_search_does_not_return_facts(kb, saved):
    assert kb.search(saved.text, scopes=saved.scope).hits == []


def test_recall_keeps_the_facts_with_any_of_the_given_categories(kb, saved):
    assert recalled(kb, "email", saved.scope, categories="billing") == []
    assert recalled(kb, "email", saved.scope, categories=["billing", "CONTACT"]) == ["Prefers email."]


def test_concurrent_repeats_make_one_fact(site, kb, scope):
    texts = ["Pays by invoice.", "pays by  invoice"] * 3
    with ThreadPoolExecutor(6) as pool:
        facts = list(pool.map(lambda text: kb.remember(text, scope=scope), texts))
    assert len({(fact.id, fact.text, fact.time) for fact in facts}) == 1
    assert sum(fact.new for fact in facts) == len(files(site, scope)) == 1


def test_a_near_duplicate_is_reported_and_never_merged(kb, scope):
    kb.remember("The warehouse is in Leeds.", scope=scope)
    old = kb.remember("Asha runs version 4.2.", scope=scope)
    new = kb.remember("Asha runs version 4.3.", scope=scope)
    assert (old.similar, [fact.id for fact in new.similar]) == ([], [old.id])
    assert len(kb.facts(scope)) == 3


def test_a_short_fact_that_may_contradict_another_is_reported(kb, scope):
    pairs = [("Lives in Berlin.", "Lives in Paris."), ("客户喜欢电子邮件。", "客户喜欢电话。")]
    for old, new in pairs:
        assert kb.remember(old, scope=scope).similar == []
        assert [fact.text for fact in kb.remember(new, scope=scope).similar] == [old]


def test_a_correction_replaces_the_old_fact_and_can_be_repeated(site, kb, scope):
    old = kb.remember("Lives in Berlin.", scope=scope)
    new, again = (kb.remember("Lives in Paris.", scope=scope, replaces=old.id) for _ in range(2))
    assert (new.new, again.new, new.similar) == (True, False, [])
    assert recalled(kb, "Where does she live?", scope) == ["Lives in Paris."]
    assert files(site, scope) == [f"{new.id}.md"]


def test_a_correction_with_the_same_text_overwrites_the_other_fields(kb, scope):
    fact = kb.remember("Lives in Paris.", scope=scope)
    assert kb.remember(fact.text, scope=scope, replaces=fact.id, importance=0).id == fact.id
    assert [fact.importance for fact in kb.facts(scope)] == [0]


def test_a_correction_stays_in_its_categories_unless_it_names_others(kb, scope):
    old = kb.remember("Prefers email.", scope=scope, categories="contact")
    slip = kb.propose("Prefers fone.", scope=scope, replaces=old.id)
    new = kb.approve(kb.propose("Prefers phone.", scope=scope, replaces=slip.id).id)
    assert recalled(kb, "preference", scope, categories="contact") == ["Prefers phone."]
    assert kb.remember("Prefers post.", scope=scope, replaces=new.id, categories="mail").categories == (
        "mail",
    )


def test_a_persons_edit_corrects_a_fact_and_no_replay_overwrites_it(site, kb, scope):
    fact = kb.remember("Likes tea.", scope=scope)
    file = site.knowledge / fact.path
    file.write_text(file.read_text().replace("tea", "coffee"))
    assert kb.remember("Likes coffee.", scope=scope).id == fact.id
    assert kb.remember("Likes tea.", scope=scope).id != fact.id
    assert sorted(fact.text for fact in kb.facts(scope)) == ["Likes coffee.", "Likes tea."]


def test_deleting_the_file_forgets_the_fact(site, kb, scope):
    fact = kb.remember("Likes coffee.", scope=scope)
    assert recalled(kb, "coffee", scope) == [fact.text]
    (site.knowledge / fact.path).unlink()
    until(lambda: recalled(kb, "coffee", scope) == [])


def test_a_broken_edit_is_alerted_and_recall_says_so(site, kb, scope):
    fact = kb.remember("Ships on Mondays.", scope=scope)
    site.write(fact.path, "---\nimportance: high\n---\nShips on Fridays.\n")
    assert fact.path in until(lambda: site.alert("file_failed")).paths
    result = kb.recall("When does it ship?", scope=scope)
    assert result.facts == []
    assert [(warning.code, warning.paths) for warning in result.warnings] == [("bad_fact", (fact.path,))]
    kb.forget(fact.id)
    assert (site.alert("file_failed"), files(site, scope)) == (None, [])


def test_a_string_becomes_a_document(site, kb, scope):
    text = "".join(f"Paragraph {number} is about nothing much at all.\n\n" for number in range(300))
    text += "The ferry leaves at nine."
    first, again = (kb.add(text, scope=scope) for _ in range(2))
    assert (first.state, first.path, len(files(site, scope))) == ("indexed", again.path, 1)
    assert "ferry" in kb.search("When does the ferry leave?", scopes=scope).hits[0].text
    assert recalled(kb, "ferry", scope) == []


def test_a_named_document_is_replaced_only_with_overwrite(kb, scope):
    kb.add("item,price\nrope,4", scope=scope, name="prices.csv")
    with refused("file_exists"):
        kb.add("item,price\nrope,5", scope=scope, name="prices.csv")
    kb.add("item,price\nrope,5", scope=scope, name="prices.csv", overwrite=True)
    assert "price: 5" in kb.search("rope", scopes=scope).hits[0].text
