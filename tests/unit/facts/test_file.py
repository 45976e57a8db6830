import json
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.errors import Unreadable, UsageError
from dropdex.model import validation
from dropdex.readers import fact
from dropdex.readers.fact import front_matter

PATH = "customer/asha/_facts/contact.md"
NOON = datetime(2031, 5, 17, 12, tzinfo=UTC)


def read(content, path=PATH):
    document = readers.read(content.encode() if isinstance(content, str) else content, path, ReaderSettings())
    return [block.text for block in document.blocks], document.details


def refusal(content, path=PATH):
    with pytest.raises(Unreadable) as caught:
        read(content, path)
    assert caught.value.problem.remedy
    return caught.value.problem


def test_the_file_is_what_the_manual_shows():
    fields = {"text": "Prefers email.", "time": NOON, "categories": ("contact",), "importance": 0.8}
    assert front_matter.render(fields | {"source": "ticket 4711", "expires": None, "runs": ()}) == (
        "---\ntime: 2031-05-17T12:00:00Z\ncategories: [contact]\nimportance: 0.8\nsource: ticket 4711\n---\n"
        "Prefers email.\n"
    )


def test_only_the_text_is_embedded():
    blocks, details = read("---\nsource: ticket\nimportance: 0\n---\n#42 is open.\n\nSo is #43.\n")
    assert blocks == ["#42 is open.", "So is #43."]
    assert (details["source"], details["importance"]) == ("ticket", "0.0")


tricky = st.sampled_from(["---", "no", "4.10", "a: b", "[x]", "a, b", "# c", "'", "*a", "...", "null", "~"])
strings = st.lists(tricky | st.text(max_size=8), min_size=1, max_size=3).map("\n".join)


@given(strings, st.lists(strings, max_size=3), st.floats(0, 1), strings)
@settings(derandomize=True, max_examples=150, deadline=None, database=None)
def test_any_fact_comes_back_from_its_file(text, categories, importance, source):
    try:
        new_fact = validation.new_fact(text, "a", categories, importance, source, None, None, None)
    except UsageError:
        assume(False)
    fields = {key: vars(new_fact)[key] for key in ("text", "categories", "importance", "source")}
    fields = {key: value for key, value in fields.items() if value not in (None, ())} | {"time": NOON}
    details = read(front_matter.render(fields))[1]
    assert fact.from_details(json.dumps(details)) == fields


@pytest.mark.parametrize(
    "content",
    [
        b"---\r\ncategories: [Contact, no]\r\nexpires: 2031-05-17T14:00+02:00\r\n---\r\nZo\xc3\xab likes tea.\r\n",
        "\n---\nCategories: contact, no\nexpires: 2031-05-17 12:00\n---\n\nZoë likes tea.".encode("utf-16"),
        "\ufeff---\ntitle: x\ntags: [y]\nsource:\ncategories:\n- contact\n- no\nexpires: '2031-05-17T12:00Z'\n...\n"
        "Zoe\u0308 likes tea.  \n",
    ],
)
def test_what_editors_do_to_a_file_changes_nothing(content):
    fields = fact.from_details(json.dumps(read(content)[1]))
    assert fields == {"text": "Zoë likes tea.", "categories": ("contact", "no"), "expires": NOON}


def test_what_a_template_leaves_blank_is_left_out():
    assert read('---\nexpires: ""\ncategories:\n  - \n---\nText.') == read("Text.")


def test_plain_markdown_is_a_fact():
    assert read("Note: prefers email.\n")[0] == ["Note: prefers email."]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("importance: high", "importance is 'high'"),
        ("importance: 7", "importance is 7"),
        ("importance: nan", "importance is nan"),
        ("expires: next week", "`expires` is 'next week'"),
        ("expire: 2031-01-01", "unknown key 'expire'"),
        ("expiry: 2031-01-01", "unknown key 'expiry'"),
        ("category: billing", "unknown key 'category'"),
        ("runs: nightly", "not the id of a run"),
        ("time: [2031-01-01]", "`time` is"),
        ("source: a\ncategories: [b", "not YAML (line 4)"),
        ("just words", "`key: value`"),
        ("a: &a [x, x]\ncategories: [*a, *a]", "nested value"),
        ("expires: 2031-01-01\nexpires: 2032-01-01", "'expires' twice"),
        ("source: " + "[" * 3000, "front matter"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_front_matter_fails_with_its_cause(header, cause):
    problem = refusal(f"---\n{header}\n---\nA secret.\n")
    assert problem.code == "bad_fact"
    assert cause in problem.message
    assert "secret" not in str(problem)


@pytest.mark.parametrize(
    ("content", "path", "code"),
    [
        ("---\nimportance: 1\nText.", PATH, "bad_fact"),
        ("+++\nexpires = 2031-05-17\n+++\nText.", PATH, "bad_fact"),
        ("---\nimportance: 1\n---\n", PATH, "empty"),
        ("", PATH, "empty"),
        ("\u200b", PATH, "empty"),
        ("word " * 3000, PATH, "too_large"),
        (bytes(range(256)) * 4, PATH, "corrupt"),
        ("Text.", "customer/_facts/notes.txt", "unsupported"),
        ("Text.", "_facts/no-scope.md", "unsupported"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_a_fact_is_named(content, path, code):
    assert refusal(content, path).code == code


def test_the_same_bytes_are_read_again_when_they_become_a_fact():
    recipes = {
        readers.recipe(path, None, False, ReaderSettings()) for path in (PATH, "a/b.md", "_facts/b.md")
    }
    assert len(recipes) == 3


def test_a_rewrite_keeps_comments_and_other_keys():
    earlier = "---\n# checked by phone\ntags:\n- vip\ncategories:\n- old\n---\nText.\n"
    assert front_matter.render({"text": "Text.", "categories": ("new",)}, earlier) == (
        "---\ncategories: [new]\n# checked by phone\ntags:\n- vip\n---\nText.\n"
    )


@pytest.mark.parametrize(
    "header",
    [
        "{importance: 1, tags: [vip]} # checked",
        '{\n  "importance": 1, # checked\n  "tags": ["vip"]\n}',
        "  importance: 1\n  # checked\n  tags:\n    - vip",
        "categories:\n# checked\n- old\ntags: [vip]",
        "categories: &all [vip] # checked\ntags: *all",
        "# checked\nnote: |+\n  # no comment\n\n",
        "# checked",
    ],
)
def test_a_rewrite_suits_any_style_of_yaml(header):
    fields = {"text": "Text.", "categories": ("new",)}
    content = front_matter.render(fields, f"---\n{header}\n---\nText.\n")
    others = (yaml.safe_load(f"{header}\n") or {}).items()
    kept = {key: value for key, value in others if key not in front_matter.KEYS}
    assert yaml.safe_load(content.split("---")[1]) == kept | {"categories": ["new"]}
    assert (front_matter.parse(content), content.count("\n# checked\n")) == (fields, 1)
    assert front_matter.render(fields, content) == content
