import itertools
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.errors import UsageError
from dropdex.ledger.database import in_scopes
from dropdex.model.paths.scopes import narrow, parse_scopes, within


@pytest.mark.parametrize(
    "scopes", ["", "/", " ", [], "a/", "a//b", "//a", ".", "a/../b", "a\0", [None], 7, "\udc80"]
)
def test_a_slip_is_an_error_and_never_everything(scopes):
    with pytest.raises(UsageError):
        parse_scopes(scopes)


def test_scopes_are_compared_in_nfc_with_case_by_whole_segments():
    scopes = parse_scopes(["/customer/asha", "customer/asha/mail", "re\u0301sume\u0301"])
    assert scopes == ("customer/asha", "résumé")
    assert within("customer/asha/a.txt", scopes) and within("résumé", scopes)
    assert not within("customer/ashagrace/a.txt", scopes) and not within("Customer/asha/a.txt", scopes)


def test_too_many_scopes_are_refused_before_all_are_read():
    with pytest.raises(UsageError, match="over 100,000 scopes"):
        parse_scopes(map(str, itertools.count()))


def test_a_scope_inside_another_is_dropped_whatever_sorts_between_them():
    assert parse_scopes(["a/b", "a b", "a.txt", "a", "a0", "a"]) == ("a", "a b", "a.txt", "a0")


@pytest.mark.parametrize("more", [0, 200])
@pytest.mark.parametrize(
    ("path", "inside"), [("é/a", True), ("é/a/é/a.md", True), ("é/ab", False), ("é", False)]
)
def test_the_ledger_matches_whole_segments_among_few_or_many_scopes(path, inside, more):
    condition, values = in_scopes("path", ("é/a", *map(str, range(more))))
    found = sqlite3.connect(":memory:").execute(
        f"SELECT {condition} FROM (SELECT ? AS path)", (*values, path)
    )
    assert found.fetchone()[0] == inside


def test_a_view_narrows_and_never_widens():
    assert narrow(("a",), "a/b") == ("a/b",) and narrow(("a",), None) == ("a",)
    with pytest.raises(UsageError):
        narrow(("a/b",), "a")


paths = st.lists(st.text("a0.%_é ", min_size=1, max_size=2), min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(paths, st.lists(paths, max_size=5).map(tuple), st.sampled_from([0, 200]))
def test_the_ledger_matches_scopes_as_the_code_does(path, scopes, more):
    scopes += tuple(f"other/{number}" for number in range(more))
    condition, values = in_scopes("path", scopes)
    found = sqlite3.connect(":memory:").execute(
        f"SELECT {condition} FROM (SELECT ? AS path)", (*values, path)
    )
    assert bool(found.fetchone()[0]) == within(path, scopes)
