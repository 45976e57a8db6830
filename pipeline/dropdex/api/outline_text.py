"""A document's headings as an indented tree that fits in a prompt."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from dropdex.model.content.headings import SEPARATOR
from dropdex.model.results.documents import Section
from dropdex.text.redaction import printable

_CHARACTERS = 2_500


@dataclass(eq=False)
class _Heading:
    name: str
    level: int
    page: int | None
    parent: "_Heading | None"
    characters: int = 0  # With its subsections.

    @property
    def line(self) -> str:
        return "  " * self.level + printable(self.name[:200]) + f" (page {self.page})" * bool(self.page)


def outline_text(sections: Sequence[Section]) -> str:
    """If the tree is too long, the highest levels are kept, and of the next level the longest sections."""
    headings = _tree(sections)
    ranked = sorted(headings, key=lambda heading: (heading.level, -heading.characters))
    kept = set(ranked[: bisect([*accumulate(len(heading.line) + 1 for heading in ranked)], _CHARACTERS)])
    hidden = Counter(heading.parent for heading in headings if heading not in kept)
    lines = [each.line + f" +{hidden[each]}" * (each in hidden) for each in headings if each in kept]
    if None in hidden:
        lines.append(f"and {hidden[None]:,} shorter sections")
    if not kept.isdisjoint(hidden):
        lines.append("+N is the number of subheadings that are left out. Read that section to see them.")
    return "\n".join(lines)


def _tree(sections: Sequence[Section]) -> list[_Heading]:
    """In reading order."""
    headings: list[_Heading] = []
    above: list[_Heading] = []
    for section in sections:
        names = [section.part, section.sheet, *section.heading.split(SEPARATOR)]
        path = [name for name in dict.fromkeys(names) if name]
        for level, name in enumerate(path):
            if level >= len(above) or above[level].name != name:
                headings.append(_Heading(name, level, section.page, above[level - 1] if level else None))
                above[level:] = headings[-1:]
            above[level].characters += section.characters
        del above[len(path) :]
    return headings
