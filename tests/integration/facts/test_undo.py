"""Undoing an approval, which the status page offers."""

import pytest

from dropdex.api.local import LocalBackend
from dropdex.config.loader import load_settings
from dropdex.model.paths.filters import NO_FILTER
from tests.integration.facts.steps import files, recalled, refused


@pytest.fixture
def undo(site):
    project = LocalBackend.open(load_settings(site.root, {}))
    return lambda id, scopes=None: project.undo_approval(id, scopes, NO_FILTER)


def test_undo_brings_back_the_replaced_fact_and_every_proposal_to_correct_it(site, kb, scope, undo):
    old = kb.remember("Prefers email.", scope=scope, categories="contact")
    content = (site.knowledge / old.path).read_bytes()
    phone, _ = (kb.propose(f"Prefers {way}.", scope=scope, replaces=old.id) for way in ("phone", "post"))
    waiting = kb.facts(scope, proposed=True)
    kb.approve(phone.id)
    undo(phone.id)
    assert recalled(kb, "What does she prefer?", scope) == ["Prefers email."]
    assert (files(site, scope), (site.knowledge / old.path).read_bytes()) == ([f"{old.id}.md"], content)
    assert kb.facts(scope, proposed=True) == waiting


def test_undo_is_refused_outside_the_scopes_and_once_the_fact_has_changed(kb, scope, undo):
    old = kb.remember("Prefers email.", scope=scope)
    kb.approve(id := kb.propose("Prefers phone.", scope=scope, replaces=old.id).id)
    with refused("no_such_fact"):
        undo(id, ("elsewhere",))
    kb.forget(id)
    with refused("bad_request"):
        undo(id)
    assert kb.facts(scope) == kb.facts(scope, proposed=True) == []
