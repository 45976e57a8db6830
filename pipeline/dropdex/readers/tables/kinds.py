"""Tells cells that may name a column from those that are its values."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from dropdex.readers.tables.thresholds import JUDGED_COLUMNS
from dropdex.text import cells as values
from dropdex.text.vocabulary import words

# An amount, such as "5 kg" or "65+", may be a name.
Kind = Literal["text", "number", "amount", "year", "date"]

_KINDS: dict[values.Kind, Kind] = {"figure": "number", "year": "year", "date": "date", "period": "date"}
_USUAL_SHARE = 3  # One in so many cells of a row, and at least two, must be usual names.
_MAX_ADDRESS = 100  # In characters.
# Like a number, a telephone number, a time or an address is never a name.
_NEVER_A_NAME = re.compile(r"[+(]?\d[\d\s.,:/()+-]*|\S+@\S+\.\w+|https?://\S+")
_USUAL_NAME = re.compile(rf"(?:\S+ ){{0,2}}{words('column_names')}", re.I)


def kind(cell: str) -> Kind:
    return _kind(cell) if len(cell) <= _MAX_ADDRESS else "text"


@lru_cache(maxsize=1 << 12)
def _kind(cell: str) -> Kind:
    found = values.kind(cell)
    if found in _KINDS or _NEVER_A_NAME.fullmatch(cell):
        return _KINDS.get(found, "number")
    return "text" if found in ("text", "placeholder") else "amount"


def could_be_names(cells: Iterable[str], *, dashes: bool = False) -> bool:
    """Whether there is no number, and no placeholder such as "n/a". A row of units may have `dashes`."""
    return not any(
        kind(cell) == "number"
        or values.is_placeholder(cell)
        or not (any(map(str.isalpha, cell)) or kind(cell) in ("year", "date"))
        for cell in cells
        if cell != "#" and not values.is_sign(cell) and not (dashes and cell in "-–—")
    )


def is_usual(name: str) -> bool:
    """Whether it is a usual name for a column, such as "City" or "Job title"."""
    return len(name) <= _MAX_ADDRESS and bool(_USUAL_NAME.fullmatch(name.replace("_", " ")))


def are_usual_names(cells: Sequence[str]) -> bool:
    names = [cell for cell in cells[:JUDGED_COLUMNS] if cell]
    return sum(map(is_usual, names)) >= max(min(2, len(names)), len(names) / _USUAL_SHARE)


def column(rows: Iterable[Sequence[str]], index: int) -> list[str]:
    """The filled cells of a column."""
    return [cells[index] for cells in rows if index < len(cells) and cells[index]]


def are_figures(cells: Sequence[str]) -> bool:
    """Whether most of the cells are not text. Dashes and lone signs do not count."""
    kinds = [kind(cell) for cell in cells if len(cell) > 1 or cell.isalnum()]
    return kinds.count("text") * 2 < len(kinds)
