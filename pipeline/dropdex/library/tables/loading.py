"""Copies a version's tables from the ledger into an SQLite file of their own, with typed columns.

Table `tN` has the columns c0, c1 and so on. `readings` has the cells that may be read in another way.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, starmap, takewhile, zip_longest

from dropdex.ledger import Db
from dropdex.ledger.answers import cells
from dropdex.ledger.answers.cells import StoredRows
from dropdex.library.tables import reports, totals
from dropdex.library.tables.columns import Profile, Reading, TypedColumn, affinity
from dropdex.library.tables.totals import OddRow
from dropdex.model.content.blocks import DITTO, RANK, SUM, TOO_LONG
from dropdex.model.content.headings import SEPARATOR
from dropdex.model.results.tables import Table, Value
from dropdex.text.cells import Mark, kind
from dropdex.text.vocabulary import split_unit, words

MAX_COLUMNS = 2_000  # SQLite's limit.
_BATCH_CHUNKS = 1_000
_GROUP_COLUMNS = 3  # So many first columns may hold the labels of groups.
_MAX_LABELLED_SHARE = 0.8  # Of the rows. In a fuller column, an empty cell is a missing value.
_LABEL_CELLS = 2  # A label of a section may have a code or a unit beside it.
_MARK = re.compile(rf"{SUM}|{RANK}-?\d+")
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_READINGS = (
    "readings (name, col, reading, row, value, typed, PRIMARY KEY (name, col, reading, row)) WITHOUT ROWID"
)

Cells = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Loaded:
    table: Table
    sample: list[Value]
    profiles: list[Profile]
    odd_rows: list[OddRow]
    lost_rows: bool
    lost_columns: int
    header: frozenset[str]  # In lower case. An unsure table has one too, although it has no columns.
    mixture: reports.Mixture | None
    largest: str  # The label of a report's largest row, if no total confirms that its rows can be added up.


def load(db: Db, version_id: int, copy: sqlite3.Connection) -> list[Loaded]:
    """The cells are read twice, first for the types, so that a large table is never in memory."""
    copy.execute(f"CREATE TABLE {_READINGS}")
    passes = (groupby(cells.table_rows(db, version_id), lambda part: part.table) for _ in range(2))
    return [
        _Loader(db, version_id, f"t{number}", copy).load(first, second)
        for (number, first), (_, second) in zip(*passes, strict=True)
    ]


def column_names(given: Sequence[str]) -> list[str]:
    taken: dict[str, str] = {}  # SQL ignores case.
    for number, each in enumerate(given, 1):
        name, repeat = each or f"column{number}", 1
        while name.lower() in taken:
            name = f"{each or f'column{number}'}_{(repeat := repeat + 1)}"
        taken[name.lower()] = name
    return list(taken.values())


class _Loader:
    def __init__(self, db: Db, version_id: int, name: str, copy: sqlite3.Connection) -> None:
        self._db, self._version_id, self._name, self._copy = db, version_id, name, copy
        self._columns, self._count, self._width = [TypedColumn("column1")], 0, 0
        self._sums, self._looks = set[int](), reports.Looks()
        self._format, delimiter = cells.format_and_delimiter(db, version_id)
        self._delimiter = _DELIMITERS.get(delimiter, delimiter)

    def load(self, first: Iterator[StoredRows], second: Iterator[StoredRows]) -> Loaded:
        start, copy, name, columns = next(first), self._copy, self._name, self._columns
        place = cells.place(self._db, self._version_id, start.position)
        long = self._see(chain([start], first))
        self._decide(is_workbook=place.sheet is not None)
        if long:  # The other rows' types tell which cell of these is which.
            for column, *options in zip(columns, *starmap(self._choices, long), strict=False):
                column.see([each[0] for each in options])
            self._decide(is_workbook=False)
        kinds = (affinity(each.column.type, each.numbers.decimals if each.numbers else 0) for each in columns)
        copy.execute(f"CREATE TABLE {name} ({', '.join(f'c{at} {kind}' for at, kind in enumerate(kinds))})")
        labelled, end, lost_rows, unsure = set[int](), start.position, False, False
        while some := list(islice(second, _BATCH_CHUNKS)):
            end = some[-1].position
            lost_rows = lost_rows or any(part.head.lost_rows for part in some)
            unsure = unsure or any(part.head.unsure for part in some)
            labelled |= self._insert(*_rows(some))
        odd_rows = totals.odd_rows(copy, name, columns, labelled, self._sums, self._count)
        self._add_group_labels(odd_rows)
        odd_rows, mixture, largest = reports.examine(copy, name, columns, odd_rows, self._looks, self._count)
        is_in_full = any(each.numbers and each.numbers.is_scaled for each in columns) and place.sheet
        table = Table(
            name=name,
            sheet=place.sheet,
            page=place.page,
            caption=start.head.caption or _title(place, start),
            rows=self._count,
            columns=[] if unsure else [column.column for column in columns],
            unit=None if is_in_full else start.head.unit or _unit_in_corner(columns[0]),
            part=place.part,
            position=start.position,
            last_page=cells.place(self._db, self._version_id, end).page,
            unsure=unsure,
            guessed_header=start.head.guessed_header,
        )
        sample = list(copy.execute(f"SELECT * FROM {name}").fetchone() or ())
        profiles = [] if unsure else [column.profile for column in columns]
        header = frozenset(column.name.lower() for column in columns)
        lost_columns, is_report = max(self._width - MAX_COLUMNS, 0), bool(place.sheet and table.caption)
        return Loaded(
            table, sample, profiles, odd_rows, lost_rows, lost_columns, header, mixture, largest * is_report
        )

    def _see(self, parts: Iterator[StoredRows]) -> list[tuple[Cells, int]]:
        """Returns the rows that are too long, unless most are, with the width of their header."""
        unseen = []
        while some := list(islice(parts, _BATCH_CHUNKS)):
            rows, long, _ = _rows(some)
            if long and 2 * len(long) <= len(rows):
                unseen += [(rows[at], width) for at, width in long.items()]
                rows = [row for at, row in enumerate(rows) if at not in long]
            names = some[-1].head.columns
            self._width = max(self._width, len(names))
            unique = column_names(names[:MAX_COLUMNS])
            self._columns += map(TypedColumn, unique[len(self._columns) :])
            batch = chain(zip_longest(*rows, fillvalue=""), [()] * len(unique))
            for column, name, texts in zip(self._columns, unique, batch, strict=False):
                column.name = name
                column.see(_unmerged(texts)[0])
        return unseen

    def _decide(self, is_workbook: bool) -> None:
        """Where a column does not show its convention, the table's other columns may."""
        is_for_programs = self._delimiter == "," or self._format in ("json", "xml")
        hint: Mark | None = "." if is_for_programs else "," if self._delimiter == ";" else None
        for column in self._columns:
            column.decide("." if is_workbook else None, hint)  # Its readers write numbers with a point.
        marks = {each.numbers.mark for each in self._columns if each.numbers and each.numbers.shown_by_cells}
        orders = {order for each in self._columns for order in each.orders or ()}
        for column in self._columns:
            if len(marks) == 1 and column.numbers and not column.numbers.shown_by_cells and not is_workbook:
                column.decide(*marks)
            elif column.orders == set():
                column.orders = orders

    def _insert(self, rows: list[Cells], long: dict[int, int], marks: dict[int, str]) -> set[int]:
        """Returns the numbers of the rows that have a word for a total."""
        first, labelled = self._count + 1, set[int]()
        self._note_looks(rows, marks)
        choices = {at: self._choices(rows[at], width) for at, width in long.items()}
        for at, options in choices.items():
            rows[at] = (*(each[0] for each in options), *rows[at][len(options) :])
        batch = chain(zip_longest(*rows, fillvalue=""), [("",) * len(rows)] * len(self._columns))
        table = []
        for number, (column, (texts, merged)) in enumerate(
            zip(self._columns, map(_unmerged, batch), strict=False)
        ):
            values, others = column.convert(texts)
            others += [("once", at, None) for at in merged]
            for at, options in choices.items():
                if number < len(options) and len(options[number]) > 1:
                    values[at] = " or ".join(each or "nothing" for each in options[number])
                    others.append(("null", at, json.dumps(column.convert(options[number])[0])))
            self._add(number, [(reading, first + at, value, texts[at]) for reading, at, value in others])
            column.filled += len(values) - values.count(None)
            table.append(values)
            if number < totals.LABEL_COLUMNS:
                labelled.update(first + at for at in totals.labelled(texts))
        places = ",".join("?" * len(table))
        self._copy.executemany(f"INSERT INTO {self._name} VALUES ({places})", zip(*table, strict=True))
        self._count += len(rows)
        return labelled

    def _note_looks(self, rows: list[Cells], marks: dict[int, str]) -> None:
        first = self._count + 1
        self._sums.update(first + at for at, mark in marks.items() if mark == SUM)
        self._looks.ranks |= {first + at: int(mark[1:]) for at, mark in marks.items() if mark != SUM}
        figures = [at for at, column in enumerate(self._columns) if column.numbers and at]
        for number, row in enumerate(rows[: max(reports.MAX_ROWS - self._count, 0)], first):
            is_short = len(row) - row.count("") <= min(_LABEL_CELLS, len(row) / 2)
            if is_short and not any(row[at] and kind(row[at]) != "text" for at in figures if at < len(row)):
                self._looks.bare.add(number)

    def _choices(self, row: Cells, width: int) -> list[list[str]]:
        """What each cell of a row may be, if it is too long because one value has the delimiter and no quotes."""
        row, columns = row[:-1], self._columns[:width]
        extra = max(len(row) - width, 1)
        row += ("",) * (width + extra - len(row))
        joined = (
            (
                *row[:at],
                (self._delimiter or ",").join(filter(None, row[at : at + extra + 1])),
                *row[at + extra + 1 :],
            )
            for at in range(width)
        )
        possible = [each for each in (row[:width], *joined) if all(map(TypedColumn.fits, columns, each))]
        return [list(dict.fromkeys(each)) for each in zip(*possible or [row[:width]], strict=True)]

    def _add(self, column: int, readings: Sequence[tuple[Reading, int, Value, str]]) -> None:
        self._columns[column].readings.update(each[0] for each in readings)
        self._copy.executemany(
            f"REPLACE INTO readings VALUES ('{self._name}', {column}, ?, ?, ?, ?)", readings
        )

    def _add_group_labels(self, odd_rows: list[OddRow]) -> None:
        """A report often has a group's label on its first row only. Two labels in a row then never repeat."""
        odd = {row.number for row in odd_rows}
        for at, column in enumerate(self._columns[:-1][:_GROUP_COLUMNS]):
            if not 0 < column.filled < self._count:
                return
            above, empty = None, list[tuple[Reading, int, Value, str]]()
            for number, cell in self._copy.execute(f"SELECT rowid, c{at} FROM {self._name}"):
                if number in odd and cell is None:
                    continue
                if cell == above and (cell is None or not at):
                    return
                above = above if cell is None else cell
                empty += [("fill", number, above, "")] * (cell is None)
            if len(empty) < (1 - _MAX_LABELLED_SHARE) * (self._count - len(odd)) or (at and column.numbers):
                return
            self._add(at, empty)


def _rows(parts: list[StoredRows]) -> tuple[list[Cells], dict[int, int], dict[int, str]]:
    """The rows, without the header in another case.

    Then, by index, the width of the header for each that is too long, and the marks that were taken off.
    """
    rows, long, marks = list[Cells](), dict[int, int](), dict[int, str]()
    for part in parts:
        names, own = part.head.columns, list[Cells]()
        corner, header = names[0].lower() if len(names) > 1 else None, "".join(names).lower()
        for row in part.rows:
            mark = row[-1] if len(row) > len(names) and _MARK.fullmatch(row[-1]) else ""
            row = row[:-1] if mark else row
            if row[0].lower() != corner or "".join(row).lower() != header:
                if mark:
                    marks[len(rows) + len(own)] = mark
                own.append(row)
        if max(map(len, own), default=0) > len(names):
            width = min(max((at for at, name in enumerate(names, 1) if name), default=1), MAX_COLUMNS)
            long |= {at: width for at, row in enumerate(own, len(rows)) if row[len(names) :] == (TOO_LONG,)}
        rows += own
    return rows, long, marks


def _unmerged(texts: Sequence[str]) -> tuple[Sequence[str], list[int]]:
    """The cells without their marks, and the indexes of the figures that are merged with the cell above."""
    if DITTO not in "".join(texts):
        return texts, []
    bare = [text.removeprefix(DITTO) or text for text in texts]
    return bare, [at for at, text in enumerate(texts) if text != bare[at]]


def _unit_in_corner(first: TypedColumn) -> str | None:
    """A statement often has its scale above its labels, as in "Balance sheet, $ in millions"."""
    has_scale = not first.is_typed and re.search(rf"(?i)\b{words('scales')}\b", first.name)
    return split_unit(first.name)[1] or first.name if has_scale else None


def _title(place: cells.Place, start: StoredRows) -> str | None:
    """On a page, a title that is a heading is not repeated as the caption. The unit and a row's label follow it."""
    after = (start.head.unit, "".join(chain.from_iterable(start.rows[:1])).rstrip(": "))
    headings = list(takewhile(lambda heading: heading not in after, place.heading.split(SEPARATOR)))
    return headings[-1] if place.page and headings else None
