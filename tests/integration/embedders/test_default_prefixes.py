"""An index of gemini-embedding-2 that was built without the model's prefixes."""

from contextlib import closing

import pytest

from dropdex.embedders import Pin, describe
from dropdex.ledger.database import Ledger
from dropdex.ledger.pipeline import indexes, reindex
from dropdex.reindex import plan_reindex
from dropdex.status import mismatch

BARE = Pin("google-generativeai", "gemini-embedding-2")


@pytest.fixture
def settings(make_settings):
    return make_settings("google-generativeai", model="gemini-embedding-2")


@pytest.fixture
def ledger(settings):
    settings.state.mkdir()
    with closing(Ledger(settings.state)) as ledger:
        ledger.create()
        with ledger.transaction() as db:
            indexes.add(db, BARE, "p")
        yield ledger


def test_the_index_keeps_its_pin_and_still_matches_its_settings(settings, ledger):
    with ledger.transaction() as db:
        live = reindex.follow_settings(db, describe(settings), "p", 0)
        assert mismatch(db, live, describe(settings)) is None
        assert [index.pin for index in indexes.active(db)] == [BARE]
    assert BARE.fingerprint == "a7d04e60d205ce21"


def test_a_reindex_adds_the_prefixes(settings, ledger):
    plan = plan_reindex(settings, ledger)
    assert plan.needed and plan.target.document_prefix == "title: none | text: "


def test_that_reindex_is_not_cancelled(settings, ledger):
    with ledger.transaction() as db:
        reindex.begin(db, describe(settings), "p", settings.reading, lambda version: True, 0)
        reindex.follow_settings(db, describe(settings), "p", 0)
        assert [index.pin for index in indexes.active(db)] == [BARE, describe(settings)]


def test_prefixes_from_the_settings_are_a_mismatch(make_settings, ledger):
    configured = describe(
        make_settings("google-generativeai", model="gemini-embedding-2", query_prefix="q: ")
    )
    with ledger.snapshot() as db:
        assert mismatch(db, indexes.live(db), configured).code == "embedder_mismatch"
