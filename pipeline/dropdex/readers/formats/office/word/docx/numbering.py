"""Computes Word's automatic list numbers, such as "4.2". The file stores only the numbering rules."""

import re
from collections.abc import Iterable

from dropdex.readers.formats.office.markup import Element, attribute
from dropdex.readers.formats.office.numbering import format_number


class Numbering:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._schemes: dict[str | None, list[Element]] = {}
        self._lists: dict[str | None, Element] = {}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._started: set[str | None] = set()
        for root in roots:
            for scheme in root.iterfind("{*}abstractNum"):
                self._schemes[attribute(scheme, "abstractNumId")] = list(scheme.iterfind("{*}lvl"))
            self._lists |= {attribute(entry, "numId"): entry for entry in root.iterfind("{*}num")}

    def next(self, list_id: str | None, depth: str | None) -> str:
        """The number or bullet of the list's next paragraph, or "" for a paragraph that is not in a list."""
        if list_id not in self._lists:
            return ""
        scheme = attribute(self._lists[list_id].find("{*}abstractNumId"))
        levels, level = self._schemes.get(scheme, []), int(depth or 0)
        if not 0 <= level < len(levels) or _property(levels[level], "numFmt") == "bullet":
            return "-"
        # Lists with the same scheme share a counter, unless one sets its own start.
        counts = self._counts.setdefault(scheme, {})
        if list_id not in self._started:
            self._started.add(list_id)
            for override in self._lists[list_id].iterfind("{*}lvlOverride"):
                if start := _property(override, "startOverride"):
                    counts[int(attribute(override, "ilvl") or 0)] = int(start) - 1
        counts[level] = counts[level] + 1 if level in counts else _start(levels[level])
        for deeper in range(level + 1, len(levels)):
            counts.pop(deeper, None)

        def number(found: re.Match[str]) -> str:
            index = min(int(found[1]) - 1, level)
            count = counts.setdefault(index, _start(levels[index]))
            return format_number(count, _property(levels[index], "numFmt"))

        return re.sub(r"%([1-9])", number, _property(levels[level], "lvlText")[:100])


def _property(level: Element, name: str) -> str:
    return attribute(level.find(f"{{*}}{name}")) or ""


def _start(level: Element) -> int:
    return int(_property(level, "start") or 1)
