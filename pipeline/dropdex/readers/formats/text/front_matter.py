"""Reads the YAML or TOML front matter that a site generator's page begins with."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TextIO

from dropdex.model.content.left_out import LeftOut
from dropdex.readers import metadata
from dropdex.readers.items import TITLE_LEVEL, Item, Line, Section, Unseen
from dropdex.text.cleaning import clean

_MAX_LINES = 1_000
_MAX_LINE = 1 << 18  # In characters.
_MAX_FENCE = 80  # In characters, with the spaces after it.
_FENCES = {"---": ("---", "..."), "+++": ("+++",)}  # The opening line, and the lines that may close it.
_KEY = re.compile(r"""([\w-]++)\s*+[:=]\s*+["']?(\w*+)""")
_UNPUBLISHED = {"published": ("false", "no", "off"), "private": ("true", "yes", "on")}


class FrontMatter(NamedTuple):
    lines: Sequence[str] = ()
    pairs: Sequence[tuple[str, str]] = ()  # Empty if the lines are not valid.

    def around(self, body: Iterable[Item]) -> Iterator[Item]:
        """All the items of the page that has this body."""
        pairs = self.pairs or [(found[1], found[2]) for found in map(_KEY.match, self.lines) if found]
        if any(value.lower() in _UNPUBLISHED.get(key.lower(), ()) for key, value in pairs):
            return iter([Unseen(LeftOut.UNPUBLISHED, self._items(body))])
        return self._items(body) if self.lines else iter(body)

    def _items(self, body: Iterable[Item]) -> Iterator[Item]:
        typed = [Line(line) for line in self.lines]
        # The title is in no chunk. As the first heading, it is searched and cited.
        if title := metadata.properties(self.pairs).title:
            yield Section(TITLE_LEVEL, title)
        if not self.pairs:
            yield from typed
        is_empty = True
        for item in body:
            is_empty = is_empty and isinstance(item, Unseen)
            yield item
        if self.pairs and is_empty:  # Some pages hold all their content in the front matter.
            yield from typed


def read(stream: TextIO) -> FrontMatter:
    """Leaves the stream at the start of the body."""
    fence, header = stream.readline(_MAX_FENCE).rstrip(), list[str]()
    for raw in islice(iter(lambda: stream.readline(_MAX_LINE), ""), _MAX_LINES if fence in _FENCES else 0):
        if (line := clean(raw.expandtabs(4)).rstrip()) not in _FENCES[fence]:
            header.append(line)
            continue
        typed = list(filter(None, header))
        if typed and ((pairs := _parse(fence, header)) or _KEY.match(typed[0])):
            return FrontMatter(typed, pairs or ())
        break
    stream.seek(0)
    return FrontMatter()


def _parse(fence: str, lines: list[str]) -> list[tuple[str, str]] | None:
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
