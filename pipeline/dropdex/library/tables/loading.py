"""Copies a version's tables from the ledger into an SQLite file of their own, with typed columns."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, takewhile, zip_longest

from dropdex.errors import Problem
from dropdex.ledger import Db, cells
from dropdex.ledger.cells import StoredRows
from dropdex.library.tables.columns import TypedColumn, quoted, rowid_of
from dropdex.library.tables.totals import MAX_CHECKED_ROWS, OddRows, note_rows, total_labels, total_rows
from dropdex.model.headings import SEPARATOR
from dropdex.model.tables import Table, Value
from dropdex.text.phrases import counted

_BATCH_CHUNKS = 1_000
_MAX_COLUMNS = 2_000  # SQLite's limit.


@dataclass(frozen=True, eq=False)
class Loaded:
    table: Table
    sample: list[Value]
    warnings: dict[str, list[Problem]]  # By column. Those under "" hold for the whole table.
    odd_rows: list[OddRows]
    with_gaps: list[str]  # The columns that have a NULL.
    unordered: list[str]  # The text columns of amounts, times or months.
    with_times: list[str]  # The date columns that have a time of day.


def load(db: Db, version_id: int, copy: sqlite3.Connection) -> list[Loaded]:
    """The cells are read twice, first for the types, so that a large table is never in memory."""
    passes = (groupby(cells.table_rows(db, version_id), lambda part: part.table) for _ in range(2))
    return [
        _load(db, version_id, f"t{number}", first, second, copy)
        for (number, first), (_, second) in zip(*passes, strict=True)
    ]


def _load(
    db: Db,
    version_id: int,
    name: str,
    first: Iterator[StoredRows],
    second: Iterator[StoredRows],
    copy: sqlite3.Connection,
) -> Loaded:
    start = next(first)
    place = cells.place(db, version_id, start.position)
    columns = _typed(chain([start], first), is_workbook=place.sheet is not None)
    definitions = ", ".join(f"{quoted(column.name)} {column.affinity}" for column in columns)
    copy.execute(f"CREATE TABLE {name} ({definitions})")
    count, totals = 0, dict[str, list[str]]()
    end, lost_rows, unsure = start.position, False, False
    for some, batch in _batches(second):
        rows, end = len(batch[0]), some[-1].position
        lost_rows = lost_rows or any(part.head.lost_rows for part in some)
        unsure = unsure or any(part.head.unsure for part in some)
        batch += [("",) * rows] * (len(columns) - len(batch))
        values = [column.convert(texts) for column, texts in zip(columns, batch, strict=False)]
        copy.executemany(
            f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", zip(*values, strict=True)
        )
        count += rows
        for column, texts in zip(columns[:4], batch, strict=False):
            if labels := total_labels(texts):
                totals.setdefault(column.name, []).extend(labels)
    warnings = {column.name: column.warnings(name) for column in columns}
    warnings[columns[0].name] += _group_labels(copy, name, columns, count)
    odd_rows = total_rows(copy, name, columns, totals, count) + note_rows(copy, name, columns, count)
    if place.sheet is None and place.page is None:
        warnings[""] = _long_rows(copy, name, columns, count)
    if lost_rows:
        warnings[""] = [_hidden_rows(name)]
    table = Table(
        name=name,
        sheet=place.sheet,
        page=place.page,
        caption=start.head.caption or _title(place, start),
        rows=count,
        columns=[] if unsure else [column.column for column in columns],
        unsure=unsure,
        unit=start.head.unit or None,
        part=place.part,
        position=start.position,
        last_page=cells.place(db, version_id, end).page,
    )
    sample = list(copy.execute(f"SELECT * FROM {name}").fetchone() or ())
    with_gaps = [column.name for column in columns if column.has_gaps]
    unordered = [column.name for column in columns if column.sorts_wrongly]
    with_times = [column.name for column in columns if column.has_times]
    return Loaded(table, sample, warnings, odd_rows, with_gaps, unordered, with_times)


def _title(place: cells.Place, start: StoredRows) -> str | None:
    """On a page, a title that is a heading is not repeated as the caption. The unit and a row's label follow it."""
    after = (start.head.unit, "".join(chain.from_iterable(start.rows[:1])).rstrip(": "))
    headings = list(takewhile(lambda heading: heading not in after, place.heading.split(SEPARATOR)))
    return headings[-1] if place.page and headings else None


def _typed(parts: Iterator[StoredRows], is_workbook: bool) -> list[TypedColumn]:
    columns = [TypedColumn("column1")]
    for some, batch in _batches(parts):
        names = some[-1].head.columns
        unique = _unique([*names, *[""] * (len(batch) - len(names))][:_MAX_COLUMNS])
        columns += map(TypedColumn, unique[len(columns) :])
        for column, name, texts in zip(columns, unique, chain(batch, [()] * len(unique)), strict=False):
            column.name = name
            column.see(texts)
    for column in columns:
        column.decide("." if is_workbook else None)  # Its readers write numbers with a point.
    marks = {column.numbers.mark for column in columns if column.numbers and column.numbers.shown_by_cells}
    for column in columns:
        if len(marks) == 1 and column.numbers and not column.numbers.certain:
            column.decide(*marks)
    return columns


def _batches(parts: Iterator[StoredRows]) -> Iterator[tuple[list[StoredRows], list[tuple[str, ...]]]]:
    """The rows of some chunks, and their cells by column."""
    while some := list(islice(parts, _BATCH_CHUNKS)):
        rows = (row for part in some for row in part.rows)
        yield some, list(zip_longest(*rows, fillvalue="")) or [()]


def _unique(names: Sequence[str]) -> list[str]:
    taken: dict[str, str] = {}  # SQL ignores case.
    for number, given in enumerate(names, 1):
        name, repeat = given or f"column{number}", 1
        while name.lower() in taken:
            name = f"{given or f'column{number}'}_{(repeat := repeat + 1)}"
        taken[name.lower()] = name
    return list(taken.values())


def _hidden_rows(name: str) -> Problem:
    message = f"{name} lacks rows that its file hides, so a sum or a count may differ from the file's own."
    remedy = 'To count them, unhide them, or set include = ["hidden"] for the file under [[files]] in dropdex.toml.'
    return Problem("hidden_rows", message, remedy)


def _long_rows(copy: sqlite3.Connection, name: str, columns: list[TypedColumn], count: int) -> list[Problem]:
    """In a CSV file, a separator inside a value that is not quoted moves the rest of its row to the right."""
    named = [column.name != f"column{number}" for number, column in enumerate(columns, 1)]
    width = sum(named)
    if not 0 < width < len(columns) or not all(named[:width]):
        return []
    extra = quoted(columns[width].name)
    (long,) = copy.execute(f"SELECT count({extra}) FROM {name}").fetchone()
    if not 0 < long * 2 <= count:
        return []
    message = (
        f"{name} has {counted(long, 'row')} longer than its header, so values may be in the wrong column."
    )
    return [Problem("ambiguous_column", message, f"See them with WHERE {extra} IS NOT NULL.")]


def _group_labels(
    copy: sqlite3.Connection, name: str, columns: list[TypedColumn], count: int
) -> list[Problem]:
    """A report often has a group's label, in its first column, on the group's first row only."""
    if (
        len(columns) < 3
        or columns[0].column.type != "text"
        or not columns[0].has_gaps
        or count > MAX_CHECKED_ROWS
    ):
        return []
    label, rowid = quoted(columns[0].name), rowid_of(columns)
    query = f"""SELECT count({label}), count(DISTINCT {label}), min(iif({label} IS NULL, NULL, {rowid})) FROM {name}"""
    filled, distinct, first = copy.execute(query).fetchone()
    if first != 1 or filled != distinct or not 1 < filled <= count * 2 / 3:
        return []
    message = f"The column {label} of {name} is NULL in {count - filled:,} rows, which may belong to the label above."
    above = f"SELECT a.{label} FROM {name} a WHERE a.{rowid} <= {name}.{rowid} AND a.{label} NOT NULL"
    return [Problem("empty_cells", message, f"That label is ({above} ORDER BY a.{rowid} DESC).")]
