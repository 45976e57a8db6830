"""Runs one SELECT, as a program of its own, since SQLite's memory limit holds for a whole process.

It reads a request as JSON and prints the answer as JSON. It imports only the standard library, to start quickly.
"""

import json
import math
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, ClassVar

MEMORY_MB, RESULT_CHARACTERS = 400, 5_000_000
TOKEN = re.compile(
    r"""--.*|/\*(?s:.*?)(?:\*/|\Z)|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|`[^`]*`?|\[[^\]]*\]?|[\w.]+|\S"""
)
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FORBIDDEN = re.compile(r"(?:sqlite_|pragma_|fts\d|dbstat$|load_extension$|_described$)", re.I)


class _Sum:
    """SQLite's own sum counts text as zero, or as the digits that it starts with. This one leaves text out."""

    skipped: ClassVar[list[str]] = []

    def __init__(self) -> None:
        self.total: float = 0
        self.count = 0

    def step(self, value: Any, sign: int = 1) -> None:
        if isinstance(value, int | float):
            self.total += sign * value
            self.count += sign
        elif value is not None and not self.skipped:
            self.skipped.append(str(value)[:40])

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        return self.total if self.count else None

    def finalize(self) -> float | None:
        return self.value()


class _Average(_Sum):
    def value(self) -> float | None:
        return self.total / self.count if self.count else None


def run(
    path: str, sql: str, limit: int, texts: list[list[str]], others: list[list[str]], seconds: int
) -> dict[str, Any]:
    """`texts` has the table and name of each text column.

    `others` has tables, each with a condition on its rows. The answer names those that would not change the result.
    """
    db, read = sqlite3.connect(f"{path}?immutable=1", uri=True), set()
    db.executescript(f"PRAGMA hard_heap_limit = {MEMORY_MB << 20}; PRAGMA temp_store = memory")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * RESULT_CHARACTERS)

    def authorize(action: int, table: str | None, name: str | None, *_: object) -> int:
        if action not in _ALLOWED or _FORBIDDEN.match(
            (table if action == sqlite3.SQLITE_READ else name) or ""
        ):
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_READ:
            read.add((table, name))
        return sqlite3.SQLITE_OK

    db.set_authorizer(authorize)
    words = [token for token in TOKEN.findall(sql) if not token.startswith(("--", "/*"))]
    if not words or words[0].upper() not in ("SELECT", "WITH", "VALUES"):
        raise sqlite3.Error("it is not a SELECT")
    # SQLite takes an unknown name in double quotes for a string, whose sum is 0. In backticks it is an error.
    db.execute("EXPLAIN " + TOKEN.sub(lambda found: _in_backticks(found[0]), sql))
    if not read.isdisjoint(map(tuple, texts)):
        for name, function in (("sum", _Sum), ("total", _Sum), ("avg", _Average)):
            db.create_window_function(name, 1, function)
    if any(word[0] == "'" and not word.isascii() for word in words):  # SQLite knows the case of A to Z only.
        db.create_function("like", 2, _like(sqlite3.connect(":memory:")), deterministic=True)
        for name, change in (("lower", str.lower), ("upper", str.upper)):
            db.create_function(name, 1, partial(_in_case, change), deterministic=True)
    # Further digits are the rounding errors of floating point, which grow in a long sum.
    digits = 13 if {"sum", "total", "avg"}.intersection(map(str.lower, words)) else 15
    started = time.monotonic()
    names, rows, truncated = _rows(db, sql, limit, digits)
    deadline = started + seconds * 0.9
    db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    drops_remainder, without_effect = False, []
    with suppress(sqlite3.Error, MemoryError):
        if "/" in words:
            exact = TOKEN.sub(lambda found: "* 1.0 /" if found[0] == "/" else found[0], sql)
            drops_remainder = _rows(db, exact, limit, digits)[1] != rows
        for table, condition in (each for each in others if each[0] in {table for table, _ in read}):
            db.set_authorizer(None)
            db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")  # It hides the original.
            db.execute(f"DELETE FROM temp.{table} WHERE NOT ({condition})")
            db.set_authorizer(authorize)
            if _rows(db, sql, limit, digits)[1] == rows:
                without_effect.append([table, condition])
            db.set_authorizer(None)
            db.execute(f"DROP TABLE temp.{table}")
    return {
        "columns": names,
        "rows": rows,
        "truncated": truncated,
        "read": [*read],
        "skipped": _Sum.skipped,
        "drops_remainder": drops_remainder,
        "without_effect": without_effect,
    }


def _rows(db: sqlite3.Connection, sql: str, limit: int, digits: int) -> tuple[list[str], list[object], bool]:
    """The names of the columns, the rows, and whether there are more."""
    rows, room = list[object](), RESULT_CHARACTERS
    with closing(db.execute(sql)) as cursor:
        names = [column[0] for column in cursor.description]
        for row in cursor:
            room -= sum(len(value) if isinstance(value, str | bytes) else 8 for value in row)
            if len(rows) == limit or room < 0:
                return names, rows, True
            rows.append([_plain(value, digits) for value in row])
    return names, rows, False


def _like(plain: sqlite3.Connection) -> Callable[[object, object], Any]:
    def like(pattern: object, value: object) -> Any:
        lowered = _in_case(str.lower, value), _in_case(str.lower, pattern)
        return plain.execute("SELECT ? LIKE ?", lowered).fetchone()[0]

    return like


def _in_case(change: Callable[[str], str], value: Any) -> Any:
    return change(value) if isinstance(value, str) else value


def _in_backticks(token: str) -> str:
    if len(token) < 2 or not token[0] == token[-1] == '"':
        return token
    return "`{}`".format(token[1:-1].replace('""', '"').replace("`", "``"))


def _plain(value: object, digits: int) -> object:
    if isinstance(value, float) and math.isfinite(value):
        return round(value, 2) if abs(value) >= 10 ** (digits - 2) else float(f"{value:.{digits}g}")
    if isinstance(value, float):
        return None
    return value.hex() if isinstance(value, bytes) else value


if __name__ == "__main__":
    request = json.load(sys.stdin)
    signal.alarm(request["seconds"])  # It ends the process, even if its parent is gone.
    try:
        print(json.dumps(run(**request)))
    except MemoryError:
        print(json.dumps({"error": f"it needs more than {MEMORY_MB} MB of memory"}))
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        print(json.dumps({"error": str(error)}))
