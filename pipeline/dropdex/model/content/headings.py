"""Finds the section that a caller means by a heading."""

import re
from collections.abc import Sequence
from typing import Protocol, TypeVar

from dropdex.model.paths.filters import fold

SEPARATOR = " > "


class Place(Protocol):
    @property
    def part(self) -> str | None: ...
    @property
    def sheet(self) -> str | None: ...
    @property
    def heading(self) -> str: ...


P = TypeVar("P", bound=Place)


def name_of(place: Place) -> str:
    return place.heading or place.sheet or place.part or ""


def as_typed(heading: str) -> str:
    """Folded, and without what a prompt or Markdown adds."""
    return fold(heading.replace("\u203a", ">")).lstrip("# ")


def under(places: Sequence[P], heading: str) -> list[P]:
    """The sections, sheets or parts of this name, with their subsections. The most exact matches win."""
    wanted, words = as_typed(heading), as_words(heading)
    paths = [fold(SEPARATOR.join(filter(None, (each.part, each.sheet, each.heading)))) for each in places]
    for matches in (
        lambda place, path: (fold(place.heading) + SEPARATOR).startswith(wanted + SEPARATOR),
        lambda place, path: SEPARATOR + wanted + SEPARATOR in SEPARATOR + path + SEPARATOR,
        lambda place, path: re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", path),
        lambda place, path: words.search(path),
        lambda place, path: wanted in path,
    ):
        if found := [place for place, path in zip(places, paths, strict=True) if matches(place, path)]:
            return found
    return []


def as_words(heading: str) -> re.Pattern[str]:
    """Finds the heading in folded text, whatever its punctuation. A PDF may have a space inside a word."""
    letters = re.findall(r"\w", as_typed(heading)[:200])
    return re.compile(r"(?<!\w){}(?!\w)".format(r"\W{0,3}".join(letters)) if letters else "(?!)")
