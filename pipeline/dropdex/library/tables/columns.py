"""Gives a column its type from all of its cells, converts them, and says what is doubtful."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dropdex.errors import Problem
from dropdex.library.tables import dates, numbers
from dropdex.library.tables.numbers import Numbers
from dropdex.model.tables import Column, Value
from dropdex.text.cells import Mark, Order, day_of, figure, is_placeholder, is_sign, shapes
from dropdex.text.phrases import counted, listed
from dropdex.text.vocabulary import month_number

_TIME_OR_MONTH = re.compile(r"1:[01]{2}(?::[01]{2})?|([^\W\d]+)[- ][01]+")
_MAX_SHAPES = 5_000  # Beyond this, a column in which most shapes are no number is text.
_EXAMPLES = 3
_LOOK = "Look at the cells with `read`, or correct the file."


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class TypedColumn:
    """Call `see` with every cell, then `decide`, then `convert` with every cell."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.numbers: Numbers | None = None
        self.has_gaps = self.has_times = False
        self._order: Order | None = None
        self._shapes, self._days, self._is_text = Counter[str](), Counter[str](), False
        self._doubt, self._example = "", ""
        self._misfits, self._misfit_examples = 0, dict[str, None]()

    def see(self, cells: Sequence[str]) -> None:
        if self._is_text:
            return
        counts = Counter(shapes(cells))
        self._shapes.update(counts)
        if any(map(day_of, counts)):
            self._days.update(filter(None, map(day_of, cells)))
        self._example = self._example or next((cell for cell in cells if re.search(r"\d[-.,/]\d", cell)), "")
        if len(self._shapes) > _MAX_SHAPES and not self._days:
            self._is_text = sum(not figure(shape) for shape in counts) * 2 > len(counts)

    def decide(self, usual: Mark | None) -> None:
        filled = Counter({s: n for s, n in self._shapes.items() if _is_filled(s)})
        self.numbers, self._order, self._doubt = None, None, ""
        if self._is_text:
            return
        if order := dates.infer(self._days, filled.total()):
            if order == "dmy" or order == "mdy":
                self._order = order
                if late := dates.far_ahead(self._days, order):
                    self._doubt = f"has years of two digits: {late[0]} was taken as {late[1]}"
            else:
                like = " and ".join(dates.doubtful(self._days, mixed=order == "mixed"))
                self._doubt = f"is text, since day and month cannot be told apart in dates like {like}"
        elif (found := numbers.infer(filled, usual, self.name)) == "mixed":
            self._doubt = "mixes units or decimal marks, so it is text"
        elif isinstance(found, Numbers):
            self.numbers = found
            if not found.certain:
                value = found.convert([self._example])[0]
                other = replace(found, mark="," if found.mark == "." else ".").convert([self._example])[0]
                self._doubt = f"can be read in two ways: {self._example} was taken as {value or 0:.15g}"
                self._doubt += f", not {other:.15g}" if other else ""
            elif found.unit == "%" and any(numbers.is_bare_fraction(shape) for shape in filled):
                self._doubt = "has percentages and plain fractions, and 0.2 is taken as 0.2%"

    def convert(self, cells: Sequence[str]) -> Sequence[Value]:
        values: Sequence[Value]
        if self.numbers:
            values = self.numbers.convert(cells)
        elif self._order:
            values = days = dates.convert(cells, self._order)
            self.has_times = self.has_times or any(" " in day for day in set(days) if day)
        else:
            self.has_gaps = self.has_gaps or "" in cells
            return [cell or None for cell in cells]
        missing = values.count(None)
        self.has_gaps |= missing > 0
        if missing > cells.count(""):
            misfits = [cell for cell, value in zip(cells, values, strict=True) if cell and value is None]
            self._misfits += len(misfits)
            if len(self._misfit_examples) <= _EXAMPLES:
                self._misfit_examples |= dict.fromkeys(repr(cell[:40]) for cell in misfits)
        return values

    @property
    def column(self) -> Column:
        if self.numbers:
            return Column(self.name, "number", self.numbers.unit or None)
        return Column(self.name, "date" if self._order else "text")

    @property
    def affinity(self) -> str:
        return "TEXT" if not self.numbers else "INTEGER" if self.numbers.whole else "REAL"

    @property
    def sorts_wrongly(self) -> bool:
        """Whether it is text of which much is amounts, times or months."""
        if self.column.type != "text":
            return False
        figures = sum(count for shape, count in self._shapes.items() if _is_ordered(shape))
        return 3 * figures > self._shapes.total() - self._shapes[""]

    def warnings(self, table: str) -> list[Problem]:
        start, found = f'The column "{self.name}" of {table}', []
        if self._doubt:
            found.append(Problem("ambiguous_column", f"{start} {self._doubt}.", _LOOK))
        if self._misfits:
            examples = listed([*self._misfit_examples], len(self._misfit_examples), _EXAMPLES)
            kind = " in ".join(filter(None, (self.column.type, self.column.unit)))
            message = f"{start} has {counted(self._misfits, 'cell')} with no plain {kind} ({examples})"
            found.append(Problem("unreadable_cells", f"{message}. Each is NULL, and is in no total.", _LOOK))
        return found


def rowid_of(columns: Sequence[TypedColumn]) -> str:
    """SQLite's name for a row's number. A column of the same name hides it."""
    taken = {column.name.lower() for column in columns}
    return next((name for name in ("rowid", "oid") if name not in taken), "_rowid_")


def _is_filled(shape: str) -> bool:
    return "1" in shape or not (is_sign(shape) or is_placeholder(shape))


def _is_ordered(shape: str) -> bool:
    if number := figure(shape):
        return bool(number.unit) or not shape[number.start : number.end].isdecimal()
    found = _TIME_OR_MONTH.fullmatch(shape)
    return bool(found and (not found[1] or month_number(found[1])))
