import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.errors import UsageError
from dropdex.ledger.database import in_scopes
from dropdex.scopes import narrow, parse_scopes, within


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


def test_a_view_narrows_and_never_widens():
    assert narrow(("a",), "a/b") == ("a/b",) and narrow(("a",), None) == ("a",)
    with pytest.raises(UsageError):
        narrow(("a/b",), "a")


paths = st.lists(st.text("a0.%_é ", min_size=1, max_size=2), min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(paths, st.lists(paths, max_size=5).map(tuple))
def test_the_ledger_matches_scopes_as_the_code_does(path, scopes):
    condition, values = in_scopes("path", scopes)
    found = sqlite3.connect(":memory:").execute(
        f"SELECT {condition} FROM (SELECT ? AS path)", (*values, path)
    )
    assert bool(found.fetchone()[0]) == within(path, scopes)
