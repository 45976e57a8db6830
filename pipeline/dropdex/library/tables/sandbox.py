"""Runs one SELECT and its trials, as a program of its own, since SQLite's memory limit holds for a whole process.

Each request and each answer is a line of JSON. It imports only the standard library, to start quickly.
"""

import json
import math
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

MEMORY_MB, RESULT_CHARACTERS = 400, 5_000_000
_ALL_SECONDS = 60  # For copying the rows and for all trials.
_MAX_VALUES, _MAX_VARIED_ROWS = 1_000, 200_000
_EXTREMES: list[tuple[float, str]] = [(-1e15, "0001-01-01"), (1e15, "9999-12-31")]
_TOKEN = re.compile(r"""--.*|/\*(?s:.*?)(?:\*/|\Z)|'(?:[^']|'')*'?|"((?:[^"]|"")*)"|`[^`]*`?|\[[^\]]*\]?""")
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FORBIDDEN = re.compile(r"(?:sqlite_|pragma_|fts\d|dbstat$|load_extension$|_readings$)", re.I)


class _Sandbox:
    def __init__(self, limit: int, seconds: int, needs_unicode: bool) -> None:
        self._limit, self._seconds, self._deadline = limit, seconds, time.monotonic() + _ALL_SECONDS
        # The tables are in a file without a name. What the query sorts is in memory, and so is limited.
        self._db = db = sqlite3.connect("", uri=True, isolation_level=None)
        db.executescript(f"""PRAGMA hard_heap_limit = {MEMORY_MB << 20}; PRAGMA temp_store = memory;
                             PRAGMA cache_size = -{MEMORY_MB << 8}; PRAGMA journal_mode = memory""")
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * RESULT_CHARACTERS)
        db.execute("SELECT * FROM json_each('[]')")  # Its first use writes to the schema.
        db.create_collation("_order", _compare)
        if needs_unicode:  # SQLite knows the case of A to Z only.
            db.create_collation("NOCASE", _compare_folded)
            db.create_function("like", -1, _like(sqlite3.connect(":memory:")), deterministic=True)
            for name, change in (("lower", str.lower), ("upper", str.upper)):
                db.create_function(name, 1, partial(_in_case, change), deterministic=True)

    def prepare(self, steps: list[tuple[str, list[object]]]) -> None:
        signal.alarm(_ALL_SECONDS)  # It ends the process, even if its parent is gone.
        self._db.set_authorizer(None)
        for step in steps:
            self._db.execute(*step)

    def check(self, sql: str) -> list[str]:
        """The names of the result's columns. The tables are empty."""
        self._restrict()
        # SQLite takes an unknown name in double quotes for a string, whose sum is 0. In backticks it is an error.
        self._db.execute("EXPLAIN " + _TOKEN.sub(_in_backticks, sql))
        return [column[0] for column in self._db.execute(sql).description]

    def run(self, sql: str, has_guards: bool) -> dict[str, Any]:
        if not has_guards:
            return self._rows(sql)
        from dropdex.library.tables.guards import Guards

        def attempt(guards: Guards) -> dict[str, Any]:
            self._db.create_function("_number", 2, guards.number)
            self._db.create_function("_day", 1, guards.day)
            self._db.create_collation("_order", guards.compare)
            return self._rows(sql)

        found = attempt(guards := Guards())
        literals = [(float(number), "2000-01-01") for number in re.findall(r"\b\d+(?:\.\d+)?", sql)[:5]]
        is_days = "_day(" in sql  # No two values show what a date could be, so any that is not known matters.
        if guards.unread and (
            is_days or any(attempt(Guards(each)) != found for each in _EXTREMES + literals)
        ):
            found["unread"] = [*guards.unread]
        mixed = next(([*cells.values()] for cells in guards.units.values() if len(cells) > 1), [])
        return found | {"mixed": mixed, "disordered": [*guards.disordered]}

    def trial(self, trial: dict[str, Any], sql: str, has_guards: bool) -> dict[str, Any]:
        self.prepare([("BEGIN", []), *trial["steps"]])
        for name in trial["unknown"][0] if trial["unknown"] else ():
            self._vary(name, *trial["unknown"][1:])
        if trial["is_case_sensitive"]:
            self._db.create_collation("NOCASE", _compare)
            self._db.execute("REINDEX")
        found = self.run(trial["sql"] or sql, has_guards)
        self.prepare([("ROLLBACK", [])])
        if trial["is_case_sensitive"]:
            self._db.create_collation("NOCASE", _compare_folded)
        return found

    def _vary(self, name: str, literals: list[str], columns: list[tuple[str, str]]) -> None:
        """Repeat each row that has unknown cells, with all that they might be. If the row can count, that shows."""
        db, table, unknown = self._db, _quoted(name), dict[int, dict[str, list[Any]]]()
        for column, kind in columns:
            query = f"SELECT DISTINCT {_quoted(column)} FROM {table} LIMIT {_MAX_VALUES}"
            likely = [each[kind != "number"] for each in _EXTREMES] + literals
            if kind == "date":  # A year, a month of it, or a month of any year.
                years = [text[:4] for text in literals if text[:4].isdecimal() and len(text) > 3] or ["2000"]
                likely += [f"{year}-{month:02}-01" for year in dict.fromkeys(years) for month in range(1, 13)]
            likely += [value for (value,) in db.execute(query)]
            query = "SELECT row, value FROM _readings WHERE name = ? AND col = ? AND reading = 'null'"
            for number, options in db.execute(query, (name, column)):
                unknown.setdefault(number, {})[column] = json.loads(options) if options else likely
        most = max(_MAX_VARIED_ROWS // (len(unknown) or 1), 20)
        for number, cells in unknown.items():
            cursor = db.execute(f"SELECT * FROM {table} WHERE _rowid_ = ?", (number,))
            names, row = [column[0] for column in cursor.description], cursor.fetchone()
            choices = [cells.get(column, [value]) for column, value in zip(names, row or (), strict=False)]
            # The steps differ, so that several unknown cells of a row meet in many combinations.
            count = min(math.prod(map(len, choices)), most, 5 * _MAX_VALUES) if row else 0
            rows = (
                [each[(n + at * (n // len(each))) % len(each)] for at, each in enumerate(choices)]
                for n in range(count)
            )
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(names))})", rows)

    def _restrict(self) -> None:
        def authorize(action: int, table: str | None, name: str | None, *_: object) -> int:
            is_forbidden = _FORBIDDEN.match((table if action == sqlite3.SQLITE_READ else name) or "")
            return sqlite3.SQLITE_DENY if action not in _ALLOWED or is_forbidden else sqlite3.SQLITE_OK

        if time.monotonic() > self._deadline:
            raise sqlite3.Error(f"checking its doubts took more than {_ALL_SECONDS} s")
        signal.alarm(self._seconds)
        self._db.set_authorizer(authorize)

    def _rows(self, sql: str) -> dict[str, Any]:
        self._restrict()
        rows, room = list[object](), RESULT_CHARACTERS
        with closing(self._db.execute(sql)) as cursor:
            for row in cursor:
                room -= sum(len(value) if isinstance(value, str | bytes) else 8 for value in row)
                if len(rows) == self._limit or room < 0:
                    return {"rows": rows, "truncated": True}
                rows.append([*map(_plain, row)])
        return {"rows": rows, "truncated": False}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Without `trials`, the SQL is only checked."""
    sandbox, sql = (
        _Sandbox(request.get("limit", 0), request["seconds"], request.get("unicode", False)),
        request["sql"],
    )
    try:
        sandbox.prepare(request["steps"])
    except sqlite3.Error as error:
        return {"fault" if "trials" in request else "error": str(error)}
    if "trials" not in request:
        return {"columns": sandbox.check(sql)}
    has_guards = (
        "_number(" in sql or "_day(" in sql or any("COLLATE _order" in step for step, _ in request["steps"])
    )
    return sandbox.run(sql, has_guards) | {
        "trials": [sandbox.trial(each, sql, has_guards) for each in request["trials"]]
    }


def _compare(first: str, second: str) -> int:
    return (first > second) - (first < second)


def _compare_folded(first: str, second: str) -> int:
    return _compare(first.lower(), second.lower())


def _like(plain: sqlite3.Connection) -> Callable[..., Any]:
    def like(*arguments: object) -> Any:
        lowered = [_in_case(str.lower, each) for each in arguments]
        return plain.execute(f"SELECT like({','.join('?' * len(lowered))})", lowered).fetchone()[0]

    return like


def _in_case(change: Callable[[str], str], value: Any) -> Any:
    return change(value) if isinstance(value, str) else value


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _in_backticks(token: re.Match[str]) -> str:
    return token[0] if token[1] is None else _quoted(token[1].replace('""', '"'))


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.hex() if isinstance(value, bytes) else value


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except MemoryError:
            reply = {"error": f"it needs more than {MEMORY_MB} MB of memory"}
        except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
            reply = {"error": str(error)}
        signal.alarm(_ALL_SECONDS)
        print(json.dumps(reply), flush=True)
