"""A fact's file: its text, after YAML front matter that may be left out. docs/facts.md lists the keys."""

import difflib
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from dropdex.errors import Unreadable, UsageError
from dropdex.facts import asking

KEYS = ("time", "categories", "importance", "source", "expires", "runs", "replaces")
MAX_BYTES = 100_000

_FENCED = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_OPENED = re.compile(r"---[ \t]*\n")
_ENTRY = re.compile(r"^(?=[^\s-])", re.MULTILINE)
_CORRECT = "Correct the lines between the two `---`, or remove them all."

Fields = dict[str, Any]
"""Those fields of a `Fact` that its file gives. The id and the scope are in its path."""


def parse(content: str) -> Fields:
    """Raises `Unreadable`. No message quotes the text, since a file's history outlives the file."""
    header, body = _split(content)
    if not body.strip():
        raise Unreadable(
            "empty", "holds no text.", "Write the fact below the front matter, or remove the file."
        )
    if len(body.strip()) > asking.MAX_CHARACTERS:
        raise too_long()
    try:
        return {"text": asking.check_text(body)} | {key: _value(key, value) for key, value in _load(header)}
    except UsageError as error:
        message, remedy = error.problem.message, error.problem.remedy
        raise Unreadable("bad_fact", f"is not a valid fact. {message}", remedy) from None


def render(fields: Fields, earlier: str = "") -> str:
    """The file. Comments and other programs' keys are kept from an earlier one."""
    import yaml

    lines = []
    for key in KEYS:
        if isinstance(value := fields.get(key), datetime):
            lines.append(f"{key}: {value.isoformat().replace('+00:00', 'Z')}\n")
        elif isinstance(value, tuple) and value:
            listed = yaml.safe_dump(list(value), default_flow_style=True, allow_unicode=True, width=MAX_BYTES)
            lines.append(f"{key}: {listed}")
        elif value not in (None, ()):
            lines.append(yaml.safe_dump({key: value}, allow_unicode=True, width=MAX_BYTES))
    others = [
        entry for entry in _ENTRY.split(_split(earlier)[0]) if _key(entry.partition(":")[0]) not in KEYS
    ]
    return f"---\n{''.join(lines + others)}---\n{fields['text']}\n"


def too_long() -> Unreadable:
    return Unreadable(
        "too_large",
        f"has over {asking.MAX_CHARACTERS:,} characters, too many for a fact.",
        "Split it into facts, or move it out of _facts to make it a document.",
    )


def _split(content: str) -> tuple[str, str]:
    content = content.lstrip("\ufeff \t\n")
    if fenced := _FENCED.match(content):
        return fenced[1], content[fenced.end() :]
    if _OPENED.match(content):
        raise Unreadable("bad_fact", "has front matter that is never closed.", "End it with a line `---`.")
    return "", content


def _key(written: str) -> str:
    return written.strip(" '\"").lower()


def _load(header: str) -> list[tuple[str, Any]]:
    import yaml

    try:
        # Every value stays a string: "no" is a category, and 4.10 is not 4.1.
        found = yaml.load(header, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 2})" if mark else ""
        raise Unreadable("bad_fact", f"has front matter that is not YAML{where}.", _CORRECT) from None
    if not isinstance(found, dict):
        raise Unreadable("bad_fact", "has front matter that is not a list of `key: value` lines.", _CORRECT)
    entries = {_key(key): value for key, value in found.items()}
    # Other keys are welcome, but a misspelt `expires` would keep a fact for ever.
    for key in sorted(entries.keys() - {*KEYS, "sources", "resource"}):
        for meant in difflib.get_close_matches(key, KEYS, 1, 0.76):
            raise Unreadable("bad_fact", f"has the unknown key {key!r}.", f"Write {meant!r}, or remove it.")
    return [(key, entries[key]) for key in KEYS if entries.get(key, "") not in ("", "~", "null")]


def _value(key: str, value: Any) -> object:
    # YAML's aliases can make a short line a huge nest, which must not reach a message.
    if isinstance(value, dict) or (isinstance(value, list) and not all(isinstance(v, str) for v in value)):
        raise Unreadable("bad_fact", f"has a nested value for {key!r}.", _CORRECT)
    if key in ("categories", "runs"):
        listed = (
            value if isinstance(value, list) else [part.strip() for part in value.split(",") if part.strip()]
        )
        return (
            asking.check_categories(listed) if key == "categories" else tuple(map(asking.check_run, listed))
        )
    if key == "importance":
        with suppress(ValueError, AttributeError):
            value = float(value.replace(",", "."))
        return asking.check_importance(value)
    return asking.check_time(value, key) if key in ("time", "expires") else asking.check_source(value)
