from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.model.paths.globs import matches
from dropdex.model.paths.scopes import ancestors


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("**/drafts/**/*.md", "hr/drafts/x.md", True),
        ("**/drafts/**/*.md", "drafts/2024/x.md", True),
        ("**/drafts/**/*.md", "hr/olddrafts/x.md", False),
        ("hr/**/old", "HR/old/a.txt", True),
        ("hr/**/old", "hr/bold/a.txt", False),
        ("hr/*.md", "hr/a/b.md", True),
        ("a**/b", "ab", False),
        ("/drafts", "hr/drafts/a.txt", False),
        ("drafts/", "hr/drafts/a.txt", True),
        ("[*]", "*", True),
        ("[!]", "[!]", True),
    ],
)
def test_a_pattern_has_its_documented_meaning(pattern, path, expected):
    assert matches(pattern, path) == expected


def reference(pattern, path):
    """Try each `**/` both as no folder and as `*/`."""
    *folders, last = pattern.split("/")
    forms = [""]
    for folder in folders:
        options = ["", "*/"] if len(folder) > 1 and not folder.strip("*") else [f"{folder}/"]
        forms = [form + option for form in forms for option in options]
    names = ancestors(path) if folders else path.split("/")
    return any(fnmatchcase(name.lower(), form + last) for form in forms for name in names)


parts = st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]", "[]*]", "."])
segments = st.just("**") | st.lists(parts, min_size=1, max_size=3).map("".join)
patterns = st.lists(segments, min_size=1, max_size=5).map("/".join)
paths = st.lists(st.text("abA.", min_size=1, max_size=2), min_size=1, max_size=5).map("/".join)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(patterns, st.lists(paths, min_size=5, max_size=5))
def test_patterns_match_as_a_plain_reference_does(pattern, paths):
    assert [matches(pattern, path) for path in paths] == [reference(pattern, path) for path in paths]


def test_a_pattern_with_too_many_forms_to_try_is_still_matched():
    pattern = "**/a*/" * 40 + "b"
    assert matches(pattern, "a/" * 80 + "b") and not matches(pattern, "a/" * 80 + "c")
