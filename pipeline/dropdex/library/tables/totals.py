"""Finds the rows of a loaded table that look like totals, and a condition that leaves them all out."""

import math
import re
import sqlite3
from collections.abc import Iterable

from dropdex.errors import Problem
from dropdex.library.tables.columns import TypedColumn, quoted
from dropdex.model.tables import TOTAL_WORDS
from dropdex.text.phrases import listed

_WORD = rf"{TOTAL_WORDS}|sum|gesamt\w+"  # Wider than for the readers, since it only gives a warning.
_LABEL = re.compile(rf"^(?:(?:{_WORD})\b.{{0,60}}|.{{0,40}} (?:sub)?total:?)$", re.I | re.M)
_MAX_LISTED = 10  # A condition names more labels than this by their words.


def total_labels(cells: Iterable[str]) -> list[str]:
    return sorted(_LABEL.findall("\n".join(set(cells))))


def total_rows(
    copy: sqlite3.Connection, name: str, columns: list[TypedColumn], labels: dict[str, list[str]], count: int
) -> list[Problem]:
    """`labels` has the results of `total_labels`, by column."""
    figures = [quoted(column.name) for column in columns if column.numbers]
    if not figures or count < 3:
        return []
    found = {column: list(dict.fromkeys(labels[column.name])) for column in columns if column.name in labels}
    names = [repr(label) for some in found.values() for label in some]
    tests = [_without(column, some) for column, some in found.items()]
    if _ends_with_sum(copy, name, figures, " AND ".join(tests) or "1", count):
        names.append("the last row")
        tests.append(f"rowid < {count}")
    if not tests:
        return []
    message = f"{name} has rows that look like totals: {listed(names, len(names))}."
    remedy = f"Leave them out with WHERE {' AND '.join(tests)}."
    return [Problem("total_row", f"{message} If they are, a sum that includes them counts twice.", remedy)]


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


def _ends_with_sum(copy: sqlite3.Connection, name: str, figures: list[str], kept: str, count: int) -> bool:
    """A total without a label leaves cells empty. `kept` is the condition for the rows that are no totals."""
    last = copy.execute(f"SELECT * FROM {name} WHERE rowid = ? AND {kept}", (count,)).fetchone()
    for figure in figures[:20] if last and None in last else ():
        own = f"SELECT {figure} FROM {name} WHERE rowid = ?1"
        query = f"SELECT total({figure}), ({own}) FROM {name} WHERE rowid < ?1 AND {kept}"
        others, value = copy.execute(query, (count,)).fetchone()
        if value and math.isclose(value, others, rel_tol=1e-6):
            return True
    return False
