import pytest

import dropdex
from dropdex.api import prompt


@pytest.fixture
def kb(watcher):
    watcher.configure("grace_seconds = 0")
    watcher.write("hr/leave.txt", "Parental leave lasts sixteen weeks.")
    for path in ("hr/expense-policy.pages", "hr/TravelInsurance_2026_final.numbers", "sales/expenses.key"):
        watcher.write(path, f"\x7fELF {path}")
    watcher.write("hr/expenses to come.txt", "")
    watcher.settle()
    return dropdex.connect(watcher.root)


def named(result):
    return [path for gap in result.warnings if gap.code == "unsupported" for path in gap.paths]


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ("How do I claim my expenses?", ["hr/expense-policy.pages"]),
        ("Am I insured when I travel?", ["hr/TravelInsurance_2026_final.numbers"]),
        ("What is the policy on parental leave in 2026?", []),
        ("How many pages has the final one?", []),
    ],
)
def test_a_skipped_file_in_the_scopes_is_named_if_its_name_matches(kb, query, paths):
    assert named(kb.search(query, scopes="hr")) == paths


def test_a_scope_with_only_skipped_files_names_them(kb):
    assert named(kb.search("expenses", scopes="sales")) == ["sales/expenses.key"]


def test_the_model_is_told(kb):
    result = kb.search("expenses", scopes="hr")
    assert "hr/expense-policy.pages" in prompt.passages(result).pieces[-1]


def test_a_file_that_was_deleted_is_no_longer_named(kb, watcher):
    assert named(kb.search("expenses", scopes="hr"))
    watcher.delete("hr/expense-policy.pages")
    watcher.settle()
    assert not named(kb.search("expenses", scopes="hr"))
