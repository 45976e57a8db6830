"""Parses a page's YAML or TOML front matter into keys and values."""

import tomllib
from collections.abc import Iterator

MAX_LINES = 1_000
FENCES = {"---": ("---", "..."), "+++": ("+++",)}  # The opening line, and the lines that may close it.


def parse(fence: str, lines: list[str]) -> list[tuple[str, str]] | None:
    """None if the lines are not a valid mapping. A nested key is joined to its parent's with a dot."""
    import yaml

    text = "\n".join(lines)
    try:
        # BaseLoader builds only strings, so "no" and 4.10 stay as typed.
        top = tomllib.loads(text, parse_float=str) if fence == "+++" else yaml.load(text, yaml.BaseLoader)
        return list(_pairs("", top, set())) if top and isinstance(top, dict) else None
    except (ValueError, yaml.YAMLError, RecursionError):
        return None


def _pairs(key: str, value: object, seen: set[int]) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        if value not in ("null", "~"):
            yield key, str(value).lower() if isinstance(value, bool) else str(value)
    elif id(value) not in seen:  # YAML aliases can repeat a value exponentially often.
        seen.add(id(value))
        for name, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _pairs(".".join(filter(None, (key, name))), item, seen)
