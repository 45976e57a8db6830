"""Checks a table's header and rows. What does not pass is shown as a grid, and SQL may have to refuse it."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain, pairwise, takewhile

from dropdex.readers.tables.grid import Row, is_apart
from dropdex.readers.tables.headers import column_names, header_score, looks_like, proved_names
from dropdex.readers.tables.kinds import are_figures, are_usual_names, column, could_be_names, is_usual, kind
from dropdex.readers.tables.leads import BANNER, HEAD, LABEL, NAMES
from dropdex.readers.tables.thresholds import (
    JUDGED_COLUMNS,
    LABEL_LOOKAHEAD,
    MAX_LATER_NAME,
    MAX_TITLE,
    MIN_PATTERN,
)
from dropdex.readers.tables.tops import Top
from dropdex.text.cells import is_placeholder

_has_digit = re.compile(r"\d").search
_MAX_NOTES = 12  # In rows under the names. A statistics office gives nine, from the unit to the series' code.
_MAX_FORM = 12  # In rows. Labels beside figures are a table if there are more.
_KEY_COLUMNS = 3  # A year that is typed once stands in one of so many first columns.
_TYPED_ONCE = 3  # It is missing from at least one in so many rows. A total alone lacks its label less often.
_CATEGORY = 4  # In rows for each value. A first cell that is none of a column's few values is its name.
_PROSE = 4  # Times the first cell's length. If all other cells are so much longer, the first is their name.


class Doubt(IntEnum):
    NONE = 0  # One row of names above a regular body.
    LABELS = 1  # The rows and columns are clear, but `Column: value` might not say all, or say it wrongly.
    HEADER = 2  # The one row of names may be a record.
    STRUCTURE = 3


class Shape:
    """What a table's first rows show of its columns."""

    def __init__(self, header: Sequence[Row], sample: Sequence[Row]) -> None:
        self.header, self.sample = header, sample
        self.edge = min((row.start for row in (*header, *sample)), default=0)
        self.width = max((len(row.cells) for row in (*header, *sample)), default=0)
        # Blank rows mean nothing in a file that has one after every row.
        self.step = 1 + (len(sample) >= MIN_PATTERN and all(is_apart(*pair) for pair in pairwise(sample)))
        self._met: dict[int, int] = {}  # The number of the last row of each level.
        self.is_list = self.width <= self.edge + 1
        self._repeats = [
            row.cells for row in header if row.filled > 1
        ]  # As on each page of a printed report.
        self.records = [
            row for row in sample if (row.filled > 1 or self.is_list) and row.cells not in self._repeats
        ]
        cells = [row.cells for row in self.records]
        self._columns = [column(cells, at) for at in range(min(self.width, JUDGED_COLUMNS))]
        self.figures = [at for at, values in enumerate(self._columns) if are_figures(values)]

    @cached_property
    def _counts(self) -> list[Counter[str]]:
        return list(map(Counter, self._columns))

    @cached_property
    def names(self) -> list[str] | None:
        return proved_names(self.header, self.width)

    @cached_property
    def is_whole(self) -> bool:
        """Whether each column has a name of its own. The first needs none."""
        names = column_names(self.header, self.width, merged=True)[self.edge :]
        return all(names[1:]) and len(set(names)) == len(names)

    @cached_property
    def typed_once(self) -> int | None:
        """The column whose value is typed only in the first row of each group."""
        rows = self.records[len(self.notes) :]
        for at in range(self.edge, min(self.edge + _KEY_COLUMNS, self.width - 1)):
            values = column((row.cells for row in rows), at)
            is_key = at == self.edge or all(kind(value) in ("year", "date") for value in values)
            if values and is_key and len(rows) - len(values) >= max(2, len(rows) / _TYPED_ONCE):
                return at
        return None

    @cached_property
    def cycle(self) -> set[str]:
        """The values beside that column, if each group runs through them from the same start, as months do.

        Only then is it certain that an empty cell stands for the value above it.
        """
        groups: list[list[str]] = []
        at = self.typed_once or 0
        for row in self.records[len(self.notes) :]:
            own, beside = [*row.cells[at : at + 2], "", ""][:2]
            groups += [[]] * bool(own or not groups)
            groups[-1].append(beside)
        starts = Counter(group[0] for group in groups)
        if max(starts.values(), default=0) < max(2, len(groups) - 1) or any(
            len(set(g)) < len(g) for g in groups
        ):
            return set()
        return {value for value, times in Counter(chain(*groups)).items() if value and times > 1}

    @cached_property
    def notes(self) -> list[Row]:
        """The rows between the names and the first figures, such as units."""
        first = self.records[: _MAX_NOTES + 1]
        notes = list(takewhile(self._is_note, first))
        above_labels = [row for row, same in zip(notes, self.sample, strict=False) if row is same]
        return above_labels if len(notes) < len(first) else []

    def _is_note(self, row: Row) -> bool:
        """Whether it has text where figures belong, only units, or more names below a row that has."""
        if row is self.records[0]:
            return bool(self._texts(row)) or (
                row.start > self.edge and could_be_names(row.cells, dashes=True)
            )
        has_figures = any(at < len(row.cells) and row.cells[at] for at in self.figures)
        return bool(self._texts(row) if has_figures else self._texts(self.records[0]))

    def _texts(self, row: Row) -> list[str]:
        cells = filter(None, (row.cells[at] for at in self.figures if at < len(row.cells)))
        return [cell for cell in cells if kind(cell) == "text" and not is_placeholder(cell)]

    def words(self, row: Row) -> list[str]:
        """The row's text in columns of figures. One letter, as in "[x]", is a mark for a missing value."""
        return [word for word in self._texts(row) if len(word.strip("[]()")) > 1]

    def _level_of_names(self, row: Row, below: Row, apart: bool, marked: bool) -> int | None:
        """Of a row of the body that may be the header of the rows below it."""
        bold, is_lower = (
            row.bold and not below.bold,
            self._met.get(NAMES) == row.number - 1 and self.words(row),
        )
        if (marked and not (apart or bold or is_lower)) or not could_be_names(row.cells, dashes=True):
            return None
        if is_lower or (apart and (NAMES in self._met or len(set(self.words(row))) > 1)):
            return NAMES
        filled = [(at, cell) for at, cell in enumerate(row.cells[: len(self._columns)]) if cell]
        new = [(at, cell) for at, cell in filled if self._counts[at][cell] < 2]
        if any(at in self.figures for at, _ in filled):
            words = set(self.words(row)).intersection(cell for _, cell in new)
            years = [int(cell) for at, cell in new if at in self.figures and cell.isdecimal()]
            stands_out = apart or bold or row.start > self.edge
            in_series = {abs(a - b) for a, b in pairwise(years)} == {1} and (stands_out or len(years) > 2)
            dates = sum(kind(cell) == "date" and self._is_numeric(at) for at, cell in new)
            # One word may be a remark in place of a figure.
            return NAMES if in_series or len(words) + dates + stands_out > 1 else LABEL if words else None
        # Among words alone, a row is known to be data if its cells come again, or have the others' pattern.
        is_data = new != filled or any(_is_alike(cell, self._columns[at]) for at, cell in filled)
        is_data |= any(not 1 < len(cell) <= MAX_LATER_NAME or cell in below.cells for _, cell in filled)
        stands_out = apart or bold or all(is_usual(cell) for _, cell in filled)
        return NAMES if stands_out and not is_data and not is_apart(row, below) else None

    def _is_numeric(self, at: int) -> bool:
        return at in self.figures and kind(self._columns[at][0]) == "number"

    def levels(self, top: Top) -> list[int | None]:
        """The `level` of each row of the sample."""
        # A first row of data may be the header after all, or a part of it.
        first = [row for row in self.sample[:1] if not top.marked and (row.filled > 1 or self.is_list)]
        is_lower = not self.is_whole and first and first[0].filled > 2 and could_be_names(first[0].cells)
        levels: list[int | None] = [HEAD] * len(self.notes or (first if not self.header or is_lower else []))
        apart = False
        for at, row in enumerate(self.sample[len(levels) :], len(levels)):
            is_titled = apart and levels[-1] == LABEL and self.sample[0].filled > 1
            apart = row.number > self.sample[max(at - 1, 0)].number + self.step or is_titled
            levels.append(self.level(row, self.sample[at + 1 : at + 1 + LABEL_LOOKAHEAD], apart, top))
            if (
                at
                and levels[-1] == NAMES
                and levels[-2] in (LABEL, BANNER)
                and self.sample[at - 1].filled == 1
            ):
                levels[-2] = NAMES  # It is the title of those names.
        return levels

    def level(self, row: Row, below: Sequence[Row], apart: bool, top: Top) -> int | None:
        """Of a row that may head those below it, other than as a record. `apart`: a blank row is above.

        Once a level has been met, less will do for the next row of it. Else the first would head that row's part too.
        """
        if self.is_list or not any(other.filled > 1 for other in below):
            return None
        if row.filled == 1:
            level = self._level_of_label(row, apart)
        else:
            level = None if top.form else self._level_of_names(row, below[0], apart, top.marked)
        if level is not None:
            self._met[level] = row.number
        return level

    def _level_of_label(self, row: Row, apart: bool) -> int | None:
        text = row.cells[-1]
        if len(text) > MAX_TITLE or kind(text) == "number" or any(m.top < row.number for m in row.merges):
            return None
        if row.start <= self.edge:
            return LABEL
        level = BANNER if row.start in self.figures else 2 * row.start
        stands_out = row.spans or row.bold or apart or level in self._met
        is_word = self.words(row) or kind(text) == "year"
        return (
            level
            if (stands_out or (self._is_numeric(row.start) and self.words(row)))
            and (is_word or level != BANNER)
            else None
        )

    def doubt(self, top: Top, levels: Sequence[int | None]) -> Doubt:
        levels = [
            each for row, each in zip(self.sample, levels, strict=False) if row.cells not in self._repeats
        ]
        if top.form:  # Without colons, a first row of words may be a header.
            named = self.records and kind(self.records[0].cells[-1]) == "text"
            colons = all(row.cells[row.start].endswith(":") for row in self.records)
            return Doubt.NONE if top.marked else Doubt.STRUCTURE if named and not colons else Doubt.LABELS
        is_divided = top.earlier or self.typed_once is not None or set(levels) - {None, HEAD}
        return max(
            self._of_header(top.marked) if self.header else self._of_first_row(top.marked),
            self._of_notes(top.marked),
            *map(self._of_title, top.titles),
            Doubt.STRUCTURE if NAMES in levels else Doubt.NONE,
            Doubt.LABELS
            if is_divided or any(self._is_irregular(row, top.marked) for row in self.records)
            else Doubt.NONE,
        )

    def _is_irregular(self, row: Row, marked: bool) -> bool:
        """A label such as "Subtotal" may stand in any column."""
        return bool((row.spans and not marked) or (row.start > self.edge and self.words(row)))

    def _of_title(self, row: Row) -> Doubt:
        """A row above the header may be a part of it, or a row of data."""
        touches = not is_apart(row, (self.header or self.sample or [row])[0])
        if row.cells[row.start].endswith(":") or row.cells[0][:1] == "#":
            return Doubt.NONE
        if row.filled == 1:
            return Doubt.LABELS if row.start > self.edge and touches else Doubt.NONE
        if row.start > self.edge or (touches and (not self.header or not could_be_names(row.cells))):
            return Doubt.STRUCTURE
        if len(self.header) == 1 and self.header[0].filled - len({*self.header[0].cells} - {""}) > 1:
            return Doubt.STRUCTURE  # The names repeat, so this row tells their groups apart.
        return Doubt.LABELS if touches or row.filled > 2 else Doubt.NONE

    def _of_notes(self, marked: bool) -> Doubt:
        for row in self.notes:
            is_unnamed = row.start > self.edge or is_placeholder(row.cells[row.start])
            if is_unnamed or row.bold or (not marked and len(self._texts(row)) > 1):
                return Doubt.STRUCTURE
        return Doubt.LABELS if self.notes and not marked else Doubt.NONE

    def _of_first_row(self, marked: bool) -> Doubt:
        """Of a table without a header."""
        if marked or len(self.records) < 2:
            return Doubt.LABELS
        first, second = self.records[:2]
        stands_out = first.start > second.start or (first.bold and not second.bold)
        return Doubt.STRUCTURE if stands_out or header_score(first, self.records[1:]) >= 0 else Doubt.LABELS

    def _of_header(self, marked: bool) -> Doubt:
        if marked:
            return Doubt.NONE if self.is_whole or not any(row.merges for row in self.header) else Doubt.LABELS
        if len(self.header) > 1:
            is_named = any(self._is_confirmed(row) for row in self.header)
            return Doubt.LABELS if is_named and self.names else Doubt.STRUCTURE
        if not self._is_confirmed(row := self.header[0]):
            return Doubt.HEADER
        if self._may_be_form(row):
            is_clear = row.filled == 2 and self.figures and not any(map(self.words, self.records))
            return Doubt.LABELS if is_clear else Doubt.STRUCTURE if self.figures else Doubt.HEADER
        return Doubt.NONE if self.is_whole and not row.merges else Doubt.LABELS

    def _is_confirmed(self, row: Row) -> bool:
        """Whether something other than its place shows that the row has names."""
        words = row._replace(cells=["" if is_placeholder(cell) else cell for cell in row.cells])
        if not self.records or header_score(words, self.records) > 0 or are_usual_names(row.cells):
            return True
        if row.start > self.edge or (row.bold and not self.records[0].bold):
            return True
        return any(_stands_out(name, values) for name, values in zip(row.cells, self._columns, strict=False))

    def _may_be_form(self, row: Row) -> bool:
        """Whether labels and values may alternate from the first row on, as in "Client, Acme" and "Staff, 40"."""
        labels, values = row.cells[self.edge :: 2], row.cells[self.edge + 1 :: 2]
        return (
            len(labels) == len(values)
            and 0 < len(self.records) <= _MAX_FORM
            and all(labels)
            and not (row.bold or any(map(is_usual, values)) or all(name[:1].islower() for name in row.cells))
            and all((at - self.edge) % 2 for at in self.figures)
        )


def _is_alike(cell: str, values: Sequence[str]) -> bool:
    is_code = (
        bool(_has_digit(cell)) and " " not in cell and len(list(filter(_has_digit, values))) * 2 > len(values)
    )
    return is_code or looks_like(cell, values)


def _stands_out(name: str, values: Sequence[str]) -> bool:
    """Whether the first cell of a column of words differs from all the others."""
    if not name or not values or name in values:
        return False
    if name.islower() and not any(map(str.islower, values)):
        return True
    coded = not _has_digit(name) and all(map(_has_digit, values))
    is_longer = (" " not in name and all(" " in v for v in values)) or min(map(len, values)) > _PROSE * len(
        name
    )
    return (
        coded
        or (is_longer and len(values) >= MIN_PATTERN)
        or len(values) >= _CATEGORY * max(2, len(set(values)))
    )
