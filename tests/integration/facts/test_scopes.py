"""A view reads and changes only the facts in its scopes."""

import os

import pytest

from tests.integration.facts.steps import files, refused

ASHA, GRACE = "customer/asha", "customer/ashagrace"


@pytest.fixture(scope="module")
def ids(kb):
    return {
        "asha": kb.remember("Prefers email.", scope=ASHA).id,
        "grace": kb.remember("Prefers email.", scope=GRACE).id,
        "proposal": kb.propose("Prefers post.", scope=GRACE).id,
    }


@pytest.fixture
def writes_asha(kb, ids):
    """A view that reads both customers, and writes only to one."""
    yield kb.scoped("customer", write=ASHA)
    assert [(node.saved, node.proposed) for node in kb.fact_tree("customer")] == [(2, 1), (1, 0), (1, 1)]


def test_recall_includes_sub_scopes(kb, ids):
    assert {fact.scope for fact in kb.recall("email", scope="customer").facts} == {ASHA, GRACE}


def test_a_view_returns_only_its_own_facts(kb, ids):
    view = kb.scoped(ASHA, write=ASHA)
    assert [fact.id for fact in view.recall("email", scope=ASHA).facts + view.facts()] == [ids["asha"]] * 2
    assert view.facts(proposed=True) == []


def test_a_view_cannot_read_outside_its_scopes(kb):
    view = kb.scoped(ASHA, write=ASHA)
    with refused("scope_denied"):
        view.recall("email", scope="customer")
    with refused("scope_denied"):
        view.facts(GRACE)


@pytest.mark.parametrize("method", ["remember", "add"])
def test_a_view_cannot_save_outside_its_write_scope(writes_asha, method):
    with refused("scope_denied"):
        getattr(writes_asha, method)("x", scope=GRACE)


def test_a_view_cannot_purge_more_than_its_write_scope(writes_asha):
    with refused("scope_denied"):
        writes_asha.purge("customer")


@pytest.mark.parametrize(
    ("method", "fact"),
    [("forget", "grace"), ("forget", "proposal"), ("approve", "proposal"), ("reject", "proposal")],
)
def test_an_id_outside_the_write_scope_is_not_found(writes_asha, ids, method, fact):
    with refused("no_such_fact"):
        getattr(writes_asha, method)(ids[fact])


@pytest.mark.parametrize("fact", ["grace", "proposal"])
def test_a_fact_outside_the_write_scope_cannot_be_replaced(writes_asha, ids, fact):
    with refused("no_such_fact"):
        writes_asha.remember("x", scope=ASHA, replaces=ids[fact])


def test_a_view_with_no_write_scope_is_read_only(writes_asha, ids):
    view = writes_asha.scoped(ASHA)
    with refused("read_only"):
        view.propose("x", scope=ASHA)
    with refused("read_only"):
        view.forget(ids["asha"])


def test_a_scope_keeps_the_spelling_of_its_folder(site, kb, scope):
    (site.knowledge / scope / "Zoe\u0308").mkdir(parents=True)
    fact = kb.remember("Likes tea.", scope=f"{scope}/Zoë")
    assert len(os.listdir(site.knowledge / scope)) == 1
    kb.forget(fact.id, scope=f"{scope}/Zoë")
    assert files(site, scope) == []
