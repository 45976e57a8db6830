"""Packed postings are a cache, so they must never change which records match or how they score."""

import random

import numpy as np
import pytest

from dropdex.ledger import Ledger
from dropdex.ledger.pipeline import keywords, postings
from dropdex.search.ranking.keywords import Keywords, Match, initial_scores
from dropdex.text.terms import words

WORDS = ["leave", "v2.1", "C++", "Müller", "年假", "e-mail", "rare"]


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "RANGE", 16)
    monkeypatch.setattr(postings, "_MIN_HOLDERS", 4)
    (ledger := Ledger(tmp_path)).create()
    keywords.create(ledger.db, 1)
    return ledger.db


def holding(db, word, scope):
    search = Keywords()
    members = search.members(db, 1, scope and (scope,), facts=False)
    matches = search.matches(db, 1, words(word), members)
    return members.tolist(), members[matches[0].places].tolist() if matches else []


@pytest.mark.parametrize("seed", range(5))
def test_matches_are_exact_whatever_is_added_removed_and_packed(db, seed):
    rng, records, unused, packed = random.Random(seed), {}, list(range(1, 120)), 0
    rng.shuffle(unused)
    while unused:
        added = {
            unused.pop(): (rng.choice("aab"), rng.choices(WORDS, [9, 6, 4, 3, 2, 2, 1], k=3))
            for _ in range(min(7, len(unused)))
        }
        records |= added
        keywords.add(db, 1, [(id, f"{f}/x.md", "", " ".join(text), 0) for id, (f, text) in added.items()])
        while rng.random() < 0.9 and (start := keywords.unpacked_range(db, 1)) is not None:
            keywords.pack(db, 1, start)
        keywords.remove(db, 1, [removed := rng.choice(list(records))])
        del records[removed]
        packed += bool(postings.get(db, 1, "leav"))
        for scope in (None, "a", "b"):
            members = sorted(id for id, (folder, _) in records.items() if scope in (None, folder))
            for word in WORDS:
                assert holding(db, word, scope) == (members, [i for i in members if word in records[i][1]])
    assert packed


def test_compaction_leaves_no_word_of_a_removed_record(db):
    keywords.add(db, 1, [(id, "a.md", "", "secret" if id < 10 else "other", 0) for id in range(1, 40)])
    keywords.pack(db, 1, 0)
    keywords.remove(db, 1, range(1, 10))
    assert postings.get(db, 1, "secret")
    keywords.optimize(db, 1)
    assert not postings.get(db, 1, "secret")


@pytest.mark.parametrize("terms", [1, 8, 256])
def test_initial_scores_are_in_proportion_to_a_plain_sum(terms):
    rng, members = np.random.default_rng(terms), 2_000
    sizes = rng.choice([3, 19, 21, 600, members], terms)
    matches = [Match("", rng.uniform(0.5, 1), np.sort(rng.choice(members, n, replace=False))) for n in sizes]
    expected = np.zeros(members + 2)
    for match in matches:
        credit = np.zeros(members + 2)
        for shift, share in [(0, 0.25), (2, 0.4), (1, 1)]:
            credit[match.places + shift] = share * match.weight
        expected += credit
    found = initial_scores(matches, members)
    np.testing.assert_allclose(found / found.max(), expected[1:-1] / expected.max(), atol=0.02)
