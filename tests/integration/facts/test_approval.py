"""The approval rules for facts that agents save."""

import pytest

from tests.integration.facts.steps import files, recalled, refused


@pytest.fixture
def rules(site):
    yield lambda **by_scope: site.configure(
        "[facts.scopes]\n" + "".join(f'"{scope}" = "{rule}"\n' for scope, rule in by_scope.items())
    )
    site.configure("")


def test_a_proposal_is_unseen_until_it_is_approved(site, kb, scope):
    old = kb.remember("Prefers email.", scope=scope)
    first, again = (kb.propose("Prefers phone.", scope=scope, replaces=old.id) for _ in range(2))
    assert [(fact.state, fact.new) for fact in (first, again)] == [("proposed", True), ("proposed", False)]
    assert [fact.id for fact in kb.facts(scope, proposed=True)] == [first.id]
    assert "Prefers phone." not in recalled(kb, "Prefers phone.", scope)
    assert files(site, scope) == [f"{old.id}.md"]
    assert kb.approve(first.id).id == first.id
    assert recalled(kb, "What does she prefer?", scope) == ["Prefers phone."]


def test_repeating_an_approved_correction_changes_nothing(kb, scope):
    old = kb.remember("Prefers email.", scope=scope)
    kb.approve(kb.propose("Prefers phone.", scope=scope, replaces=old.id).id)
    replay = kb.propose("Prefers phone.", scope=scope, replaces=old.id, importance=1)
    assert (replay.state, replay.importance, kb.facts(scope, proposed=True)) == ("saved", 0.5, [])


def test_of_several_corrections_of_one_fact_only_the_last_approved_holds(kb, scope):
    old = kb.remember("Prefers email.", scope=scope, categories="contact")
    ways = ("phone", "post", "fax")
    phone, post, fax = (kb.propose(f"Prefers {way}.", scope=scope, replaces=old.id) for way in ways)
    kb.approve(post.id)
    assert {each.replaces for each in kb.facts(scope, proposed=True)} == {post.id}
    kb.approve(fax.id)
    assert kb.approve(phone.id).replaces == fax.id
    assert [(each.text, each.categories) for each in kb.facts(scope)] == [("Prefers phone.", ("contact",))]


def test_a_person_who_makes_a_proposed_correction_settles_the_proposal(kb, scope):
    old = kb.remember("Prefers email.", scope=scope)
    kb.propose("Prefers phone.", scope=scope, replaces=old.id)
    kb.remember("Prefers phone.", scope=scope, replaces=old.id)
    assert kb.facts(scope, proposed=True) == []


def test_a_proposal_never_comes_to_replace_a_fact_outside_its_scope(kb, scope):
    old = kb.remember("Prefers email.", scope=f"{scope}/asha")
    proposal = kb.propose("Prefers phone.", scope=old.scope, replaces=old.id)
    kb.remember("Everyone prefers post.", scope=scope, replaces=old.id)
    assert kb.approve(proposal.id).replaces == old.id
    assert len(kb.facts(scope)) == 2


def test_an_agent_needs_approval_to_delete_a_fact(kb, scope):
    fact = kb.remember("Is on leave.", scope=scope)
    with refused("needs_approval"):
        kb.retract(fact.id)
    assert [each.id for each in kb.facts(scope)] == [fact.id]


def test_an_agent_needs_approval_to_change_when_a_fact_expires(kb, scope):
    fact = kb.remember("Is on leave.", scope=scope, expires="1d")
    assert kb.propose(fact.text, scope=scope).state == "proposed"
    kb.retract(fact.id)
    assert kb.propose(fact.text, scope=scope, replaces=fact.id, expires="1s").state == "proposed"
    kb.reject(fact.id)
    assert [(each.id, each.expires) for each in kb.facts(scope)] == [(fact.id, fact.expires)]


def test_the_callback_saves_rejects_or_leaves_a_proposal(kb, scope):
    verdicts = {"Yes.": True, "No.": False, "Perhaps.": None}
    states = [kb.propose(text, scope=scope, approve=lambda f: verdicts[f.text]).state for text in verdicts]
    assert states == ["saved", "rejected", "proposed"]
    assert [[f.text for f in kb.facts(scope, proposed=p)] for p in (False, True)] == [["Yes."], ["Perhaps."]]


def test_a_callback_that_returns_a_string_approves_nothing(kb, scope):
    with refused("usage"):
        kb.propose("Perhaps.", scope=scope, approve=lambda _: "no")
    assert [[f.text for f in kb.facts(scope, proposed=p)] for p in (False, True)] == [[], ["Perhaps."]]


def test_under_allow_an_agent_saves_and_deletes_at_once(kb, scope, rules):
    rules(**{scope: "allow"})
    fact = kb.propose("Prefers email.", scope=scope)
    assert fact.state == "saved"
    kb.retract(fact.id)
    assert kb.facts(scope) == []


def test_a_correction_follows_the_rule_of_the_fact_that_it_replaces(kb, scope, rules):
    guarded = kb.remember("Has a discount.", scope=f"{scope}/terms")
    rules(**{scope: "allow", guarded.scope: "approve"})
    assert kb.propose("Has no discount.", scope=scope, replaces=guarded.id).state == "proposed"
    assert [fact.text for fact in kb.facts(scope)] == [guarded.text]


def test_a_rule_that_changes_during_the_callback_is_applied(kb, scope, rules):
    with refused("facts_off"):
        kb.propose("Has a dog.", scope=f"{scope}/terms", approve=lambda _: rules(**{scope: "off"}) or True)
    assert kb.facts(scope) == []


def test_a_misspelled_rule_saves_nothing(kb, scope, rules):
    rules(**{scope: "of"})
    with refused("bad_settings"):
        kb.propose("Prefers post.", scope=scope)
    assert kb.facts(scope) == []


def test_a_replay_does_not_bring_back_what_was_corrected(site, kb, scope, rules):
    rules(**{scope: "allow"})
    said = [kb.propose(text, scope=scope) for text in ("Lives in Berlin.", "Likes tea.")]
    moved = kb.remember("Lives in Paris.", scope=scope, replaces=said[0].id)
    site.write(said[1].path, "Likes coffee.")
    assert [kb.propose(fact.text, scope=scope).state for fact in said] == ["proposed"] * 2
    assert kb.propose("Lives in Berlin.", scope=scope, replaces=moved.id).state == "saved"


@pytest.mark.parametrize(
    "take_away",
    [
        lambda site, fact: site.kb.forget(fact.id),
        lambda site, fact: site.kb.purge(fact.scope),
        lambda site, fact: (site.knowledge / fact.path).unlink(),
    ],
    ids=["forget", "purge", "delete the file"],
)
def test_an_agent_needs_approval_to_bring_back_what_a_person_took_away(site, kb, scope, rules, take_away):
    rules(**{scope: "allow"})
    take_away(site, kb.propose("Has diabetes.", scope=scope))
    again = kb.propose("has diabetes", scope=scope)
    assert (again.state, files(site, scope)) == ("proposed", [])
    assert kb.approve(again.id).state == "saved"


def test_so_it_does_for_a_rejected_fact_and_for_one_corrected_long_ago(kb, scope, rules):
    kb.reject(kb.propose("Has a dog.", scope=scope).id)
    fact = kb.remember("Lives in Berlin.", scope=scope)
    for city in ("Paris", "Rome"):
        fact = kb.remember(f"Lives in {city}.", scope=scope, replaces=fact.id)
    rules(**{scope: "allow"})
    assert [kb.propose(text, scope=scope).state for text in ("Has a dog.", "Lives in Berlin.")] == [
        "proposed"
    ] * 2


def test_an_agent_may_save_again_what_it_deleted_and_what_has_expired(kb, scope, rules):
    rules(**{scope: "allow"})
    kb.retract(kb.propose("Likes tea.", scope=scope).id)
    with kb.run() as run:
        kb.propose("Is on leave.", scope=scope, run=run)
    assert [kb.propose(text, scope=scope).state for text in ("Likes tea.", "Is on leave.")] == ["saved"] * 2
