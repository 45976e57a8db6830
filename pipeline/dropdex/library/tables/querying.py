"""Runs a query in the sandbox, and gives its result only if no doubt changes it."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dropdex.errors import Problem, Unavailable, UsageError
from dropdex.library import child
from dropdex.library.tables import sandbox
from dropdex.library.tables.kinds import Kind
from dropdex.library.tables.loading import MAX_COLUMNS
from dropdex.library.tables.rewriting import MAX_DECIMALS
from dropdex.library.tables.stacks import Stack
from dropdex.library.tables.statement import Statement, refuse, table_name
from dropdex.library.tables.trials import SCALE, Plan, Trial
from dropdex.model.results.tables import QueryResult, Value, quoted
from dropdex.text.cells import UNCALCULATED
from dropdex.text.phrases import counted, listed

SECONDS = 10
_TABLES_SHOWN, _COLUMNS_SHOWN = 5, 60
_DIGITS = 13  # Further digits are the rounding errors of floating point, which grow in a long sum.

Rows = list[list[Value]]


def parse(sql: str) -> tuple[Statement | str, list[str]]:
    """The statement, or what is wrong with it, and the names of its tables."""
    try:
        parsed = Statement(sql)
    except sqlite3.Error as error:
        return str(error), []
    return parsed, list(dict.fromkeys(map(table_name, parsed.tables)))


def query(parsed: Statement, named: Sequence[Stack], others: Sequence[Stack], limit: int) -> QueryResult:
    """`others` are the tables of the file, for the help that comes with a mistake."""
    stacks = {stack.name.lower(): stack for stack in named}
    if any(stacks[stack.name.lower()].parts[0].source != stack.parts[0].source for stack in named):
        raise mistake("two paths differ only in case, which SQLite ignores. Put ./ before one", (), [], [])
    try:
        with _sandbox() as ask:
            columns = ask(sql=parsed.sql, steps=[(_empty(stack), []) for stack in stacks.values()])["columns"]
            plan = Plan(parsed, stacks)
            keys = ("steps", "sql", "unknown", "is_case_sensitive")
            trials = [{key: getattr(trial, key) for key in keys} for trial in plan.trials]
            answer = ask(
                sql=plan.sql, steps=plan.steps, trials=trials, limit=limit, unicode=plan.needs_unicode
            )
    except (sqlite3.Error, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise mistake(cause, parsed.names, named, others) from None
    kinds = [kind for _, kind in plan.kinds.outputs(parsed.root)]
    if len(kinds) != len(columns):  # As for a table that is a function.
        kinds = [Kind()] * len(columns)
    _check_text(answer, plan)
    rows = _judged(answer, plan, kinds)
    hiding = [
        part.label if len(s.parts) > 1 else s.name for s in named for part in s.parts if part.loaded.lost_rows
    ]
    return QueryResult(
        columns,
        rows,
        answer["truncated"],
        [_hidden_rows(hiding)] if hiding else [],
        [stack.table(fields) for stack, fields in plan.read.items()],
        [*plan.notes],
        [kind.unit for kind in kinds],
        sorted({part.source for stack in named for part in stack.parts}),
    )


def _empty(stack: Stack) -> str:
    return f"CREATE TABLE {quoted(stack.name)} ({', '.join(quoted(each.name) for each in stack.fields.values())})"


def _check_text(answer: dict[str, Any], plan: Plan) -> None:
    """Refuse what the guards found."""
    fields = [field for fields in plan.read.values() for field in fields if field.is_mixed]
    files = [m.part.label for field in fields for m in field.filled if m.profile.column.type == "text"]
    where = f" {quoted(fields[0].name)} is text in {listed(files, len(files))}." if files else ""
    for key, cause, remedy in (
        (
            "unread",
            "Text is used as a number or a date, and these cells are none",
            "Leave their rows out with WHERE.",
        ),
        ("mixed", "The cells are in different units", "Keep to one unit, as with WHERE … LIKE '%€%'."),
        (
            "disordered",
            "These cells have no order",
            "Leave some out with WHERE, or order by letters with COLLATE NOCASE.",
        ),
    ):
        if cells := answer.get(key):
            if UNCALCULATED in cells:
                remedy = "Their formulas have no results. Compute them from the other columns, or save the file again."
            refuse(f"{cause}: {listed([*map(repr, cells)], len(cells))}.{where}", remedy)


def _judged(answer: dict[str, Any], plan: Plan, kinds: list[Kind]) -> Rows:
    """A cell that is only shown, and has two readings, is given as it is typed."""
    rows = _rounded(answer["rows"], kinds)
    shown, scaled = [[*row] for row in rows], dict[str, list[tuple[Trial, Rows]]]()
    for trial, found in zip(plan.trials, answer["trials"], strict=True):
        others = _rounded(found["rows"], kinds)
        if trial.allows == "scale":
            scaled.setdefault(trial.cause, []).append((trial, others))
            continue
        if len(others) != len(rows) or found["truncated"] != answer["truncated"]:
            refuse(trial.cause, trial.remedy)
        for row, other, result in zip(rows, others, shown, strict=True):
            for at, pair in enumerate(zip(row, other, strict=True)):
                if pair[0] != pair[1] and kinds[at].origins and pair in trial.typed:
                    result[at] = trial.typed[pair]
                    plan.notes[f"{trial.cause} Such cells are given as typed."] = None
                elif pair[0] != pair[1] and not (trial.allows == "nulls" and pair[0] is None):
                    refuse(trial.cause, trial.remedy)
    for trials in scaled.values():
        # The largest figure stays the largest if its unit grows, so both ways must leave the result as it is.
        pairs = [(up, down) for (_, up), (_, down) in zip(trials[::2], trials[1::2], strict=True)]
        if (rows, rows) not in pairs and not all(_is_scaled(rows, up) for up, _ in pairs):
            refuse(trials[0][0].cause, trials[0][0].remedy)
    return shown


def _is_scaled(rows: Rows, others: Rows) -> bool:
    """Whether each figure is the same or was scaled as a whole, so that it mixes no units. It may have been rounded."""

    def labels(row: list[Value]) -> str:
        return repr([value for value in row if isinstance(value, str)])

    def matches(first: Value, second: Value) -> bool:
        if first == second or not (isinstance(first, int | float) and isinstance(second, int | float)):
            return first == second
        return math.isclose(
            first, second / SCALE, rel_tol=1e-9, abs_tol=0.5 if first == int(first) else 0.005
        )

    pairs = zip(sorted(rows, key=labels), sorted(others, key=labels), strict=False)
    return len(rows) == len(others) and all(all(map(matches, *pair)) for pair in pairs)


def _rounded(rows: Rows, kinds: list[Kind]) -> Rows:
    def rounded(value: Value, kind: Kind) -> Value:
        if not isinstance(value, float) or kind.origins:
            return value
        if kind.decimals is not None and kind.decimals <= MAX_DECIMALS:
            return round(value, kind.decimals) + 0.0
        return round(value, 2) if abs(value) >= 10 ** (_DIGITS - 2) else float(f"{value:.{_DIGITS}g}")

    return [[*map(rounded, row, kinds)] for row in rows]


@contextmanager
def _sandbox() -> Iterator[Callable[..., dict[str, Any]]]:
    """A function that sends a request to a new process. It raises `sqlite3.Error` for a fault of the SQL."""

    def ask(**request: object) -> dict[str, Any]:
        answer = send(request | {"seconds": SECONDS})
        if fault := answer.get("fault"):
            raise Unavailable("crashed", f"The process that ran the SQL failed ({fault}).", "Try again.")
        if not answer or "error" in answer:
            raise sqlite3.Error(answer.get("error", f"it took more than {SECONDS} s"))
        return answer

    with child.started(sandbox.__file__) as send:
        yield ask


def _hidden_rows(names: list[str]) -> Problem:
    message = f"{listed(names, len(names))} lacks rows that its file hides, so a sum may differ from the file's own."
    remedy = 'To count them, unhide them, or set include = ["hidden"] for the file under [[files]] in dropdex.toml.'
    return Problem("hidden_rows", message, remedy)


def mistake(cause: str, words: Iterable[str], named: Sequence[Stack], others: Sequence[Stack]) -> UsageError:
    """With the tables that the SQL names, and those with its other columns, so that a model can correct itself."""
    missing = {*words}.difference(*(stack.fields for stack in named))
    having = sorted(
        (each for each in others if missing & each.fields.keys()),
        key=lambda each: -len(each.fields.keys() & words),
    )
    lines = ["Send one SQLite SELECT, with column names in double quotes and text in single quotes."]
    if others:
        lines.append("The only table is t1." if len(others) == 1 else f"The tables are t1 to t{len(others)}.")
    elif not named:
        lines.append('Name a table by its path in double quotes, as in FROM "sales/*.csv".')
    for stack in ([*named, *having] or others)[:_TABLES_SHOWN]:
        loaded = stack.parts[0].loaded
        place = (
            f"page {loaded.table.page}"
            if loaded.table.page
            else f"sheet {loaded.table.sheet}" * bool(loaded.table.sheet)
        )
        name = (stack.name if stack.name.isalnum() else quoted(stack.name)) + f" ({place})" * bool(
            place and len(stack.parts) == 1
        )
        columns = ", ".join(
            f"{quoted(each.name)} {each.type}" for each in [*stack.fields.values()][:_COLUMNS_SHOWN]
        )
        sample = [value[:60] if isinstance(value, str) else value for value in loaded.sample[:_COLUMNS_SHOWN]]
        if loaded.table.unsure:
            lines.append(f"{name} is not for SQL: read it instead.")
        else:
            lines.append(f"{name} has {columns}. Its first row is {json.dumps(sample, ensure_ascii=False)}.")
        if loaded.table.guessed_header:
            lines.append("Its column names may be a first row of data.")
        if loaded.lost_columns:
            lines.append(
                f"SQL has its first {MAX_COLUMNS:,} columns, and lacks {counted(loaded.lost_columns, 'more column')}."
            )
    return UsageError("bad_sql", f"The SQL failed: {cause.rstrip('.')}.", " ".join(lines))
