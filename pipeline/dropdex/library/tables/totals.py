"""Finds the rows of a loaded table that look like totals or notes, and a condition that leaves them out."""

import math
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from dropdex.errors import Problem
from dropdex.library.tables import sums
from dropdex.library.tables.columns import TypedColumn, quoted, rowid_of
from dropdex.text.phrases import counted, listed
from dropdex.text.vocabulary import words

_WORD = rf"{words('totals')}|sum|gesamt\w+"  # Wider than for the readers, since it only gives a warning.
_LABEL = re.compile(rf"^(?:(?:{_WORD})\b.{{0,60}}|.{{0,40}} (?:sub)?total:?)$", re.I | re.M)
_NAME = re.compile(rf"(?:{_WORD}) (?!(?:for|of|due|amount)\b)[^\W\d]", re.I)
MAX_CHECKED_ROWS = 50_000  # A longer table is not read again only to refine a warning.
_MAX_LISTED = 10  # A condition names more labels than this by their words.


@dataclass(frozen=True)
class OddRows:
    warning: Problem
    others: str  # The SQL condition that all other rows meet.


def total_labels(cells: Iterable[str]) -> list[str]:
    return sorted(_LABEL.findall("\n".join(set(cells))))


def total_rows(
    copy: sqlite3.Connection, name: str, columns: list[TypedColumn], labels: dict[str, list[str]], count: int
) -> list[OddRows]:
    """`labels` has the results of `total_labels`, by column."""
    figures = [quoted(column.name) for column in columns if column.numbers]
    if not figures or count < 3:
        return []
    rowid, dates = rowid_of(columns), [quoted(each.name) for each in columns if each.column.type == "date"]
    found = {
        column: own
        for column in columns
        if column.name in labels and (own := _without_names(copy, name, column, labels[column.name], dates))
    }
    names = [repr(label) for some in found.values() for label in some]
    tests = [_without(column, some) for column, some in found.items()]
    kept = " AND ".join(tests) or "1"
    numbers, lowest = _sum_rows(copy, name, columns, kept) if count <= sums.MAX_ROWS else ([], None)
    if numbers and lowest is not None:
        names.insert(0, f"those with no {quoted(columns[lowest].name)}")
        tests.append(f"{quoted(columns[lowest].name)} IS NOT NULL")
    elif numbers in ([], [count]) and (numbers or _ends_with_sum(copy, name, rowid, figures, kept, count)):
        names.append("the last row")
        tests.append(f"{rowid} < {count}")
    elif numbers:
        names.insert(0, f"{counted(len(numbers), 'row')} with the sum of the rows beside it")
        tests.append(f"{rowid} NOT IN ({', '.join(map(str, numbers))})")
    if not tests:
        return []
    message = f"{name} has rows that look like totals: {listed(names, len(names))}."
    message += " If they are, a sum that includes them counts twice."
    others = " AND ".join(tests)
    return [OddRows(Problem("total_row", message, f"Leave them out with WHERE {others}."), others)]


def note_rows(copy: sqlite3.Connection, name: str, columns: list[TypedColumn], count: int) -> list[OddRows]:
    """A few rows with one filled cell, in a table whose other rows have several."""
    if not 2 < len(columns) <= 200 or count > MAX_CHECKED_ROWS:
        return []
    rowid = rowid_of(columns)
    filled = " + ".join(f"({quoted(column.name)} NOT NULL)" for column in columns)
    numbers = [number for (number,) in copy.execute(f"SELECT {rowid} FROM {name} WHERE {filled} < 2")]
    if not 0 < len(numbers) <= min(count / 3, 50):
        return []
    others = f"{rowid} NOT IN ({', '.join(map(str, numbers))})"
    message = (
        f"{name} has {counted(len(numbers), 'row')} with at most one value, which may be a note or a label."
    )
    return [OddRows(Problem("note_row", message, f"Leave them out of a count with WHERE {others}."), others)]


def _without_names(
    copy: sqlite3.Connection, name: str, column: TypedColumn, labels: list[str], dates: list[str]
) -> list[str]:
    """On a row with a date, a label such as "Total Gas & Power" is a name."""
    if dates and column.column.type == "text":
        query = f"SELECT {quoted(column.name)} FROM {name} WHERE {dates[0]} IS NULL"
        undated = {label for (label,) in copy.execute(query)}
        labels = [label for label in labels if label in undated or not _NAME.match(label)]
    return list(dict.fromkeys(labels))


def _sum_rows(
    copy: sqlite3.Connection, name: str, columns: list[TypedColumn], kept: str
) -> tuple[list[int], int | None]:
    """Those that `kept` does not leave out already, and a column that only the addends fill.

    A budget has such a column for its lowest level. It also marks the totals that rounding hides.
    """
    places = [at for at, column in enumerate(columns) if column.numbers][:20]
    rows = [
        sums.Row(number, [row[at] for at in places], [cell is not None for cell in row])
        for number, row in enumerate(copy.execute(f"SELECT * FROM {name}"), 1)
    ]
    remaining = {number for (number,) in copy.execute(f"SELECT {rowid_of(columns)} FROM {name} WHERE {kept}")}
    totals, addends = sums.sum_rows(rows)
    lowest = (
        at
        for at in range(len(rows[0].filled) if len(totals) > 2 else 0)
        if not any(row.filled[at] for row in totals) and all(row.filled[at] for row in addends)
    )
    return [row.number for row in totals if row.number in remaining], next(lowest, None)


def _without(column: TypedColumn, labels: list[str]) -> str:
    name = quoted(column.name)
    if column.column.type != "text":
        return f"{name} IS NOT NULL"
    if len(labels) <= _MAX_LISTED:
        return " AND ".join(f"{name} IS NOT {_literal(label)}" for label in labels)
    patterns = sorted(set(map(_pattern, labels)))
    return " AND ".join(f"coalesce({name}, '') NOT LIKE {_literal(pattern)}" for pattern in patterns)


def _pattern(label: str) -> str:
    """For LIKE. It has the label's word for a total, whole and in its place, so that "Sum" spares "Summer"."""
    if start := re.match(rf"(?:{_WORD})\b.?", label, re.I):
        return start[0] + "%" * (start[0] != label)
    return f"% {label.rpartition(' ')[2]}"


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _ends_with_sum(
    copy: sqlite3.Connection, name: str, rowid: str, figures: list[str], kept: str, count: int
) -> bool:
    """In a short table, a small total must also leave cells empty. `kept` leaves the other totals out."""
    last = copy.execute(f"SELECT * FROM {name} WHERE {rowid} = ? AND {kept}", (count,)).fetchone()
    if not last or (None not in last and count <= sums.MAX_ROWS):
        return False
    values = copy.execute(
        f"SELECT {', '.join(figures[:20])} FROM {name} WHERE {rowid} = ?", (count,)
    ).fetchone()
    totals = ", ".join(f"total({figure})" for figure in figures[:20])
    above = copy.execute(f"SELECT {totals} FROM {name} WHERE {rowid} < ? AND {kept}", (count,)).fetchone()
    return any(a and math.isclose(a, b, rel_tol=1e-6) for a, b in zip(values, above, strict=True))
