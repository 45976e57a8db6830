"""Parses and writes a fact's file: optional YAML front matter, then the text. docs/facts.md lists the keys."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

from dropdex.errors import Unreadable, UsageError
from dropdex.model import validation
from dropdex.text.cleaning import clean

KEYS = ("time", "categories", "importance", "source", "expires", "runs", "replaces")
MAX_BYTES = 100_000

_FENCED = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_OPENED = re.compile(r"(?:---+|\+\+\+)[ \t]*\n")
_NOT_TYPOS = ("sources", "resource", "resources")  # Similar to one of our keys, but not typos.

Fields = dict[str, Any]
"""The fields of a `Fact` that are stored in its file. The id and the scope come from its path."""


def parse(content: str) -> Fields:
    """Raises `Unreadable`. Messages never quote the text, because they stay in the history after a deletion."""
    header, body = _split(content)
    if not clean(body).strip():
        raise Unreadable(
            "empty", "holds no text.", "Write the fact below the front matter, or remove the file."
        )
    if len(body.strip()) > validation.MAX_CHARACTERS:
        raise too_long()
    try:
        return {"text": validation.check_text(body)} | {
            key: _value(key, value) for key, value in _load(header)
        }
    except UsageError as error:
        message, remedy = error.problem.message, error.problem.remedy
        raise Unreadable("bad_fact", f"is not a valid fact. {message}", remedy) from None


def render(fields: Fields, earlier: str = "") -> str:
    """The file's content. Keeps the comments and other programs' keys from the `earlier` content."""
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
    return f"---\n{''.join(lines)}{_other_lines(_split(earlier)[0])}---\n{fields['text']}\n"


def too_long() -> Unreadable:
    return Unreadable(
        "too_large",
        f"has over {validation.MAX_CHARACTERS:,} characters, too many for a fact.",
        "Split it into facts, or move it out of _facts to make it a document.",
    )


def _split(content: str) -> tuple[str, str]:
    content = content.lstrip("\ufeff \t\n")
    if fenced := _FENCED.match(content):
        return fenced[1], content[fenced.end() :]
    if _OPENED.match(content):
        raise _invalid(
            "is not between two `---` lines", "Put a `---` line before and after it, and write it as YAML."
        )
    return "", content


def _other_lines(header: str) -> str:
    """The header's comments and unknown keys, as block-style YAML that can be appended to our keys."""
    import yaml

    tokens = pairwise(yaml.scan(header, yaml.SafeLoader))
    gaps = "\n".join(header[one.end_mark.index : other.start_mark.index] for one, other in tokens)
    kept = "".join(re.findall("#.*\n", gaps))
    top = yaml.compose(header, yaml.SafeLoader)
    if others := [pair for pair in (top.value if top else ()) if _key(pair[0].value) not in KEYS]:
        mapping = yaml.MappingNode("tag:yaml.org,2002:map", others, flow_style=False)
        kept += yaml.serialize(mapping, allow_unicode=True, width=MAX_BYTES, explicit_end=True)[:-4]
    return kept


def _key(written: object) -> str:
    return written.strip().lower() if isinstance(written, str) else ""


def _load(header: str) -> Iterator[tuple[str, str | list[str]]]:
    """Yield our keys that have a value. Uses YAML nodes, so that "no" and 4.10 stay strings."""
    import yaml

    try:
        top = yaml.compose(header, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"is not YAML (line {mark.line + 2})" if mark else "is not YAML"
        raise _invalid(
            reason, "Write `key: value` lines, with no tabs, and quote a value that holds a colon."
        ) from None
    if top is not None and not isinstance(top, yaml.MappingNode):
        raise _invalid("is not a list of `key: value` lines")
    seen = set()
    for written, node in top.value if top else ():
        key = _key(written.value)
        if key not in KEYS:
            # Unknown keys are allowed, but typos are not: a misspelt `expires` would keep a fact for ever.
            if key not in _NOT_TYPOS and (matches := difflib.get_close_matches(key, KEYS, 1, 0.76)):
                raise _invalid(f"has the unknown key {key!r}", f"Write {matches[0]!r}, or remove it.")
            continue
        if key in seen:
            raise _invalid(f"has {key!r} twice")
        seen.add(key)
        if isinstance(node, yaml.ScalarNode):
            if node.value and not node.tag.endswith(":null"):
                yield key, node.value
        elif all(isinstance(item, yaml.ScalarNode) for item in node.value):
            yield key, [item.value for item in node.value if item.value]
        else:
            raise _invalid(f"has a nested value for {key!r}")


def _value(key: str, value: str | list[str]) -> object:
    if key in ("categories", "runs"):
        listed = value if isinstance(value, list) else [*filter(None, map(str.strip, value.split(",")))]
        return (
            validation.check_categories(listed)
            if key == "categories"
            else (*map(validation.check_run, listed),)
        )
    if key == "importance":
        with suppress(ValueError):
            return validation.check_importance(float(str(value).replace(",", ".")))
        return validation.check_importance(value)
    return validation.check_time(value, key) if key in ("time", "expires") else validation.check_source(value)


def _invalid(
    reason: str, remedy: str = "Correct the lines between the two `---`, or remove them all."
) -> Unreadable:
    return Unreadable("bad_fact", f"has front matter that {reason}.", remedy)
