"""Gives a column its type from all of its cells, converts them, and records each cell that has another reading."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dropdex.library.tables import dates, guards, numbers
from dropdex.library.tables.numbers import Numbers
from dropdex.model.results.tables import Column, Value
from dropdex.text.cells import (
    MAX_VALUE,
    UNCALCULATED,
    Mark,
    Order,
    day_of,
    figure,
    is_error,
    is_placeholder,
    is_sign,
    shapes,
)

Reading = Literal["mdy", "comma", "past", "fill", "once", "null"]
"""Month first, a decimal comma, the last century, the label above, a merged figure once, or an unknown value."""

IN_LIST = "IN (SELECT value FROM json_each(?))"  # SQL for a list of any length, which is given as JSON.
_MAX_SHAPES = 5_000  # Beyond this, a column in which most shapes are no number is text.


@dataclass(frozen=True)
class Profile:
    """What a query needs to know of a column."""

    column: Column
    decimals: int
    negative: str
    is_scaled: bool
    filled: int  # The number of cells that are not NULL.
    placeholder: str  # An example of those that became NULL.
    has_times: bool
    stands_for_order: bool  # It is text of which much is amounts, times or months.
    is_plain: bool  # It has only ASCII, and no code with small letters, so NOCASE is all that it needs.
    readings: set[Reading]
    is_blank: bool  # It has at most placeholders.


def affinity(kind: str, decimals: int) -> str:
    return "TEXT" if kind != "number" else "REAL" if decimals else "INTEGER"


class TypedColumn:
    """Call `see` with every cell, then `decide`, then `convert` with every cell."""

    def __init__(self, name: str) -> None:
        self.name, self.filled, self.readings = name, 0, set[Reading]()
        self.numbers: Numbers | None = None
        self.orders: set[Order] | None = None  # Of a column of dates.
        self._shapes, self._days, self._is_text = Counter[str](), Counter[str](), False
        self._has_times, self._is_plain, self._placeholder = False, True, ""

    def see(self, cells: Sequence[str]) -> None:
        if self._is_text:
            return
        counts = Counter(shapes(cells))
        self._shapes.update(counts)
        if any(map(day_of, counts)):
            self._days.update(filter(None, map(day_of, cells)))
        if len(self._shapes) > _MAX_SHAPES and not self._days:
            self._is_text = sum(not figure(shape) for shape in counts) * 2 > len(counts)

    def decide(self, usual: Mark | None, hint: Mark | None = None) -> None:
        if not self._is_text:
            filled = Counter({shape: count for shape, count in self._shapes.items() if _is_filled(shape)})
            self.orders = dates.orders(self._days, filled.total())
            self.numbers = numbers.infer(filled, self.name, usual, hint) if self.orders is None else None

    @property
    def is_typed(self) -> bool:
        return self.numbers is not None or self.orders is not None

    def fits(self, cell: str) -> bool:
        if self.numbers:
            return numbers.amount(cell, self.numbers.mark) is not None or not _is_filled(cell)
        return self.orders is None or dates.convert(cell, "dmy") is not None or not _is_filled(cell)

    def convert(self, cells: Sequence[str]) -> tuple[list[Value], list[tuple[Reading, int, Value]]]:
        """The values, and the other readings by index. A cell that does not fit stays as it is typed."""
        values: list[Value]
        others: dict[Reading, dict[str, Value]] = {}
        if found := self.numbers:
            values = [*found.convert(cells)]
            if not found.certain:
                others["comma"] = dict(zip(cells, found._replace(mark=",").convert(cells), strict=True))
        elif self.orders is not None:
            days = {
                cell: dates.convert(cell, "mdy" if self.orders == {"mdy"} else "dmy") for cell in {*cells}
            }
            values = [days[cell] for cell in cells]
            self._has_times = self._has_times or any(" " in day for day in days.values() if day)
            others["past"] = {cell: dates.a_century_earlier(cell, day) for cell, day in days.items() if day}
            if len(self.orders) != 1:
                others["mdy"] = {cell: dates.convert(cell, "mdy") for cell in days}
        else:
            text = "".join(cells)
            self._is_plain &= text.isascii() and (text.isupper() or not re.search("[0-9]", text))
            values = [cell if cell != UNCALCULATED and cell else None for cell in cells]
        readings: list[tuple[Reading, int, Value]] = [
            (reading, at, value)
            for reading, other in others.items()
            if any(other.values())
            for at, value in enumerate(map(other.get, cells))
            if value not in (None, values[at])
        ]
        if values.count(None) > cells.count(""):
            for at, cell in enumerate(cells):
                if values[at] is None and (_is_filled(cell) or is_error(cell)):
                    values[at] = cell
                    readings.append(("null", at, None))
                elif values[at] is None:
                    self._placeholder = self._placeholder or cell
        return values, readings

    @property
    def column(self) -> Column:
        if self.numbers:
            return Column(self.name, "number", self.numbers.unit or None)
        return Column(self.name, "date" if self.is_typed else "text")

    @property
    def profile(self) -> Profile:
        found = self.numbers
        of_numbers = (found.decimals, found.negative, found.is_scaled) if found else (0, "", False)
        ordered = 0 if self.is_typed else sum(n for shape, n in self._shapes.items() if _is_ordered(shape))
        is_ordered = 3 * ordered > self._shapes.total() - self._shapes[""]
        return Profile(
            self.column,
            *of_numbers,
            self.filled,
            self._placeholder,
            self._has_times,
            is_ordered,
            self._is_plain,
            self.readings,
            not any(map(_is_filled, self._shapes)),
        )


def _is_filled(text: str) -> bool:
    return bool(text) and (bool(re.search("[1-9]", text)) or not (is_sign(text) or is_placeholder(text)))


def _is_ordered(shape: str) -> bool:
    return len(shape) <= MAX_VALUE and (guards.rank(shape) is not None or bool(day_of(shape)))
