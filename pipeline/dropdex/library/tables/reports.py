"""Finds what speaks against adding up a table's rows, once the totals that a label or a sum shows are known.

A list has one kind of row. A report has wholes beside their parts, and sections in other units. Only a total that
adds rows up shows that they are of one kind.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from dropdex.library.tables import sums
from dropdex.library.tables.columns import IN_LIST, TypedColumn
from dropdex.library.tables.totals import LABEL_COLUMNS, MAX_FIGURES, OddRow, is_grand, label_of
from dropdex.model.content.blocks import INDENT
from dropdex.model.results.tables import Value
from dropdex.text.cells import YEAR
from dropdex.text.phrases import listed
from dropdex.text.vocabulary import is_unit_name, month_number, words

MAX_ROWS = 10_000  # A longer table is an export, and no report.
_MAX_GROUPED = 200_000  # In rows. A longer table is not read again for each of its columns.
_ROUNDED = 0.005  # As a share of a whole. Its parts may be rounded, or a few suppressed.
_EXCESS = 0.05  # As a share of a total: more than rounding explains.
_MAX_LEVELS = 4  # Of parts, each of which adds up to the whole: regions, counties and districts.
_LEAD = 1.5  # A whole is so many times its largest part, if it has several levels of them.
_MORE_ROWS = 1.2  # A category with so many times the usual rows may be large for that alone.
_MIN_PARTS = 3  # Two rows add up to a third by chance.
_MIN_COLUMNS = 3  # So many columns do not agree by chance, even if the others have rates.
_MIN_REGIONS = 5  # Fewer rows beside a nation are no list of its parts.
_MIN_ENDINGS = 0.02  # Of the labels. Fewer may end like a unit by chance, as "Lee, Ha" does.
_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,30})[)\]]\W*$|, ([^,]{1,30})$")
_PERIODS = {
    "years": rf"(?:FY ?)?{YEAR}(?:[-–/](?:\d\d|{YEAR}))?",
    "quarters": rf"(?:{YEAR}\W?)?Q[1-4](?:\W?{YEAR})?",
}


@dataclass
class Looks:
    """What the file shows of its rows, by their numbers, and their values do not."""

    ranks: dict[int, int] = field(default_factory=dict)  # Of those that are bold or indented.
    bare: set[int] = field(default_factory=set)  # Those with little text, and not even "n/a" for figures.


class Mixture(NamedTuple):
    """Rows can be added up within a group, and nothing shows that they can across groups."""

    cause: str
    groups: list[list[int]]
    rests_on_doubt: bool = False  # It holds only if a row in doubt is a total.


class Report(NamedTuple):
    odd_rows: list[OddRow]
    mixture: Mixture | None = None
    largest: str = ""  # The label of the largest row, unless one total confirms all rows.


def examine(
    copy: sqlite3.Connection,
    name: str,
    columns: list[TypedColumn],
    odd: list[OddRow],
    looks: Looks,
    count: int,
) -> Report:
    figures = [at for at, each in enumerate(columns) if each.numbers and at][-MAX_FIGURES:]
    texts = [at for at, each in enumerate(columns[:LABEL_COLUMNS]) if not each.is_typed]
    if not figures or not 1 < count <= _MAX_GROUPED:
        return Report(odd)
    found = {row.number: row for row in odd}
    doubts = dict(_whole_categories(copy, name, texts, figures, found))
    mixture, largest = None, ""
    if count <= MAX_ROWS:
        cells = ", ".join(f"c{at}" for at in [*range(len(columns[:LABEL_COLUMNS])), *figures])
        rows = _Rows(copy.execute(f"SELECT {cells} FROM {name}").fetchall(), len(figures), found)
        suspects = {*rows.standing_out(looks.ranks, texts), *rows.nations(texts), *rows.whole()}
        doubts |= {number: rows.label(number) for number in suspects}
        doubts = {number: label for number, label in doubts.items() if number not in rows.confirmed}
        if not rows.is_confirmed:
            mixture = (
                rows.by_unit(texts) or rows.by_section(looks) or rows.by_period() or rows.over_total(doubts)
            )
            largest = rows.label(max(rows.items, key=lambda n: rows.figures[n][-1])) if rows.items else ""
            largest = "" if re.search(YEAR, largest) else largest  # It is a series.
    found |= {number: OddRow(number, "doubt", label) for number, label in doubts.items()}
    return Report(sorted(found.values()), mixture, largest)


def _whole_categories(
    copy: sqlite3.Connection, name: str, texts: list[int], figures: list[int], odd: Collection[int]
) -> Iterator[tuple[int, str]]:
    """The rows of a value that is as large as its column's other values together, as "Persons" or "England" is."""
    added = ", ".join(f"total(iif(typeof(c{at}) = 'text', 0, c{at}))" for at in figures)
    items, without = f"FROM {name} WHERE rowid NOT {IN_LIST}", str([*odd])
    for at in texts:
        query = f"SELECT c{at}, count(*), {added} {items} AND c{at} NOT NULL GROUP BY 1 LIMIT {MAX_ROWS}"
        groups = copy.execute(query, (without,)).fetchall()
        if 2 < len(groups) < MAX_ROWS and (index := _whole([group[2:] for group in groups])) is not None:
            value, rows, *_ = groups[index]
            if 1 < rows <= _MORE_ROWS * median(group[1] for group in groups):
                numbers = copy.execute(f"SELECT rowid {items} AND c{at} = ?", (without, value))
                yield from ((number, label_of([value])) for (number,) in numbers)


def _whole(rows: Sequence[Sequence[float]]) -> int | None:
    """The index of the row that all the others add up to, once or at several levels."""
    votes, columns = Counter[int](), [column for column in zip(*rows, strict=True) if max(column) > 0]
    for column in columns:
        second, largest = sorted(column)[-2:]
        times = sum(column) / largest - 1
        levels = round(times)
        is_clear = levels == 1 or (1 < levels <= _MAX_LEVELS and largest > _LEAD * second)
        if is_clear and largest > second and abs(times - levels) <= _ROUNDED * levels:
            votes[column.index(largest)] += 1
    return next(
        (at for at, count in votes.most_common(1) if count >= min(len(columns) / 2, _MIN_COLUMNS)), None
    )


class _Rows:
    def __init__(self, rows: list[Sequence[Value]], width: int, odd: dict[int, OddRow]) -> None:
        """Each row has its first cells, and then `width` figures."""
        self._odd = odd
        self._cells = {number: row[:-width] for number, row in enumerate(rows, 1)}
        self.figures = {
            number: [cell if isinstance(cell, int | float) else 0 for cell in row[-width:]]
            for number, row in enumerate(rows, 1)
        }
        self.items = [number for number, row in self.figures.items() if any(row) and number not in odd]
        totals = {number for number, row in odd.items() if row.kind == "total"}
        sheet = sums.Sheet(self.figures.values(), len(rows), [*odd])
        added = [
            each for each in sheet.confirm(dict.fromkeys(totals, True), totals).values() if len(each) > 1
        ]
        self.confirmed = {number for each in added for number in each}
        self.is_confirmed = any(all(n in each for n in self.items[:1] + self.items[-1:]) for each in added)

    def label(self, number: int) -> str:
        """A name says more than the code before it."""
        names = [
            cell for cell in self._cells[number] if isinstance(cell, str) and re.search(r"[^\W\d]{3}", cell)
        ]
        return label_of(names or self._cells[number])

    def standing_out(self, ranks: dict[int, int], texts: list[int]) -> Iterator[int]:
        """The rows that are bolder than one beside them, or begin further left than the next."""
        steps = [
            at
            for at, then in pairwise(texts)
            if {(bool(self._cells[n][at]), bool(self._cells[n][then])) for n in self.items} - {(False, False)}
            == {(True, False), (False, True)}
        ]
        for above, below in pairwise(self.items):
            upper, lower = ranks.get(above, 0), ranks.get(below, 0)
            is_left = any(self._cells[above][at] and not self._cells[below][at] for at in steps)
            if (below == above + 1 and (upper < lower or is_left)) or -upper % INDENT > -lower % INDENT:
                yield above
            if -lower % INDENT > -upper % INDENT:
                yield below

    def nations(self, texts: list[int]) -> Iterator[int]:
        """A nation in a list that has no foreign country stands beside its own regions."""
        nation = re.compile(rf"(?i)\W*{words('nations')}(?:[\W\d¹²³⁴-⁹]*|\W+\w\W+|\W+{words('totals')})")
        abroad = re.compile(rf"(?i){words('abroad')}\b")
        if any(abroad.match(str(self._cells[number][at])) for at in texts for number in self.items):
            return
        for at in texts:
            names = {number: str(cell) for number in self.items if (cell := self._cells[number][at])}
            times = Counter(names.values())
            found = {name for name in times if nation.fullmatch(name)}
            if found and len(times) - len(found) >= _MIN_REGIONS:
                usual = _MORE_ROWS * median(times.values())
                yield from (n for n, name in names.items() if name in found and times[name] <= usual)

    def whole(self) -> list[int]:
        at = _whole([self.figures[n] for n in self.items]) if len(self.items) > _MIN_PARTS else None
        return [] if at is None else [self.items[at]]

    def by_unit(self, texts: list[int]) -> Mixture | None:
        """A column has each row's unit, or the labels end with one."""
        for at in texts:
            cells = {number: str(self._cells[number][at] or "") for number in self.items}
            units = {cell: _unit(cell) for cell in {*cells.values()}}
            alone = sum(units[cell] == cell != "" for cell in cells.values())
            # One label such as "Number" among others is no column of units.
            endings = sum(units[cell] not in ("", cell) for cell in cells.values())
            if 2 * alone >= len(cells) or endings >= _MIN_ENDINGS * len(cells):
                keys = {number: units[cell].lower() for number, cell in cells.items()}
                if mixture := _mixture("are in different units", keys):
                    return mixture
        return None

    def by_section(self, looks: Looks) -> Mixture | None:
        """A label above some rows may change what they measure, or divide the same whole in another way."""
        keys, section, items = dict[int, str](), "", {*self.items}
        # A label needs rows below it. If the table ends with a bare row, such rows are records without figures.
        last = max((n for n in self._cells if n not in self._odd or self._odd[n].kind != "note"), default=0)
        for number in self._cells:
            is_label = last not in looks.bare and (number in self._odd or 1 in looks.bare)
            if number in looks.bare and (is_label or looks.ranks.get(number)):
                section = f"{self.label(number)} (from rowid {number})"
            elif number in items:
                keys[number] = section
        return _mixture("stand under different labels, which may change what they count", keys)

    def by_period(self) -> Mixture | None:
        keys = {number: _period(self._cells[number][:2]) for number in self.items}
        return _mixture("are for periods of different lengths", {n: key for n, key in keys.items() if key})

    def over_total(self, doubts: dict[int, str]) -> Mixture | None:
        """The rows come to more than the table's own total, so some are counted in others."""
        wholes = {n: row.label for n, row in self._odd.items() if row.kind != "note"} | doubts
        items = [number for number in self.items if number not in wholes]
        if not (wholes and items):
            return None
        grand = [n for n, row in self._odd.items() if row.kind == "total" and is_grand(row.label)]
        largest = max(wholes, key=lambda number: sum(self.figures[number]))
        # Several subtotals may have no total of their own, and then it is their sum.
        totals = grand if len(grand) == 1 else [largest]
        shares = [self._share(items, totals)] + [self._share(items, wholes)] * (totals != grand)
        if shares[0] > 1 + _EXCESS and abs(shares[-1] - 1) > _EXCESS:
            cause = f"come to more than its row {wholes[totals[0]]!r}, so some may include others"
            return Mixture(cause, [[number] for number in self.items], totals != grand)
        return None

    def _share(self, items: Collection[int], totals: Collection[int]) -> float:
        """The items' sum over that of the totals, in a typical column. The total of rates is below the largest."""
        parts, sums = (zip(*(self.figures[n] for n in rows), strict=True) for rows in (items, totals))
        columns = zip(parts, map(sum, sums), strict=True)
        return median([sum(own) / total for own, total in columns if total > max(own) > 0 <= min(own)] or [0])


def _mixture(cause: str, keys: dict[int, str]) -> Mixture | None:
    groups = defaultdict[str, list[int]](list)
    for number, key in keys.items():
        groups[key].append(number)
    names = [repr(key) for key in groups if key]
    return Mixture(f"{cause}: {listed(names, len(names))}", [*groups.values()]) if len(groups) > 1 else None


def _unit(label: str) -> str:
    found = _BRACKETS.search(label)
    return next(
        (text for text in (label, found and (found[1] or found[2])) if text and is_unit_name(text)), ""
    )


def _period(cells: Sequence[Value]) -> str:
    """The shortest that a row's first cell names, or the label beside a year."""
    texts = [str(cell) for at, cell in enumerate(cells) if cell and (not at or isinstance(cell, str))]
    if len(texts) > 1 and not re.fullmatch(_PERIODS["years"], texts[0]):
        del texts[1]
    # Three letters alone may be a name, as Jan is.
    if any(map(re.compile(YEAR).search, texts)) and month_number(re.sub(YEAR, "", texts[-1]).strip(" -")):
        return "months"
    return next(
        (name for text in texts[::-1] for name, form in _PERIODS.items() if re.fullmatch(form, text)), ""
    )
