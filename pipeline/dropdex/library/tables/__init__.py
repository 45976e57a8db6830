"""Describes a version's tables, and runs SQL over them."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dropdex.errors import Unavailable, UsageError
from dropdex.ledger import Db, cells
from dropdex.library.tables import mistakes, sandbox
from dropdex.library.tables.columns import quoted
from dropdex.library.tables.copies import open_copy
from dropdex.library.tables.loading import Loaded
from dropdex.library.tables.totals import MAX_CHECKED_ROWS
from dropdex.model.tables import Column, QueryResult, Table

SECONDS = 10
_TABLES_SHOWN, _COLUMNS_SHOWN = 5, 60


def describe(db: Db, state: Path, version_id: int) -> list[Table]:
    if next(cells.table_rows(db, version_id), None) is None:
        return []
    return [loaded.table for loaded in open_copy(db, state, version_id)[1]]


def query(db: Db, state: Path, version_id: int, sql: str, limit: int) -> QueryResult:
    if next(cells.table_rows(db, version_id), None) is None:
        raise UsageError("bad_sql", "The document has no tables.", "Read the page, or search it instead.")
    path, tables = open_copy(db, state, version_id)
    texts = [(each.table.name, c.name) for each in tables for c in each.table.columns if c.type == "text"]
    tokens = mistakes.tokens_of(sql)
    for table in (each.table for each in tables if each.table.unsure and each.table.name in tokens):
        where = f"page {table.page}" if table.page else f"sheet {table.sheet}" if table.sheet else "the file"
        message = f"The rows and columns of {table.name} could not be told for sure, so SQL does not use it."
        raise UsageError("unclear_table", message, f"Read {where} instead.")
    odd_rows = [
        (each.table, odd)
        for each in tables
        for odd in each.odd_rows
        if odd.warning.code == "total_row" or "count" in tokens
    ]
    others = [(table.name, odd.others) for table, odd in odd_rows if table.rows <= MAX_CHECKED_ROWS]
    answer = _run(
        {
            "path": path.as_uri(),
            "sql": sql,
            "limit": limit,
            "texts": texts,
            "others": others,
            "seconds": SECONDS,
        }
    )
    if error := answer.get("error"):
        raise UsageError("bad_sql", f"The SQL failed: {error.rstrip('.')}.", _help(tables, tokens))
    read = {(table, column) for table, column in answer["read"]}
    read |= {(table, "") for table, _ in read}
    used = {
        each: [column for column in each.table.columns if (each.table.name, column.name) in read]
        for each in tables
        if (each.table.name, "") in read
    }
    warnings = [
        warning
        for each in used
        for column, found in each.warnings.items()
        if (each.table.name, column) in read
        for warning in found
    ]
    warnings += [
        odd.warning
        for table, odd in odd_rows
        if (table.name, "") in read and [table.name, odd.others] not in answer["without_effect"]
    ]
    warnings += map(mistakes.left_out, answer["skipped"])
    pairs = [(each, column) for each in used for column in used[each]]
    shows_null, is_empty = any(None in row for row in answer["rows"]), not any(map(any, answer["rows"]))
    warnings += mistakes.mistakes(tokens, pairs, shows_null, partial(_spellings, path, is_empty))
    warnings += mistakes.unquoted(sql, [each.table for each in used])
    warnings += [mistakes.DIVISION] * answer["drops_remainder"]
    sources = [replace(each.table, columns=columns) for each, columns in used.items()]
    return QueryResult(answer["columns"], answer["rows"], answer["truncated"], warnings, sources)


def _spellings(path: Path, is_empty: bool, loaded: Loaded, column: Column, value: str) -> list[str]:
    """The cells that differ from the value only in case or leading zeros, or that are a word for 1 or 0."""
    if not value or (loaded.table.rows > MAX_CHECKED_ROWS and not is_empty):
        return []
    name, word = quoted(column.name), {"1": "true", "0": "false"}.get(value, value)
    forms = json.dumps([word, word.lower(), word.upper(), word.title(), word.capitalize()])
    query = f"""SELECT DISTINCT {name} FROM {loaded.table.name} WHERE {name} <> ?1 AND (
                {name} COLLATE NOCASE IN (SELECT value FROM json_each(?2)) OR ltrim({name}, '0') = ?1) LIMIT 2"""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as copy:
        return [cell[:40] for (cell,) in copy.execute(query, (value, forms))]


def _run(request: dict[str, object]) -> dict[str, Any]:
    command = [sys.executable, "-I", "-S", sandbox.__file__]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    if done.returncode == -signal.SIGALRM:
        return {"error": f"it took more than {SECONDS} s"}
    if done.returncode:
        cause = (
            done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {done.returncode}"
        )
        raise Unavailable("crashed", f"The process that ran the SQL failed ({cause}).", "Try again.")
    return dict(json.loads(done.stdout))


def _help(tables: list[Loaded], tokens: list[str]) -> str:
    """The tables that the SQL names, and those with its other columns, so that a model can correct itself."""
    columns_of = {each: {column.name.lower() for column in each.table.columns} for each in tables}
    named = [each for each in tables if each.table.name in tokens]
    missing = set(tokens).difference(*map(columns_of.__getitem__, named))
    others = [each for each in tables if missing & columns_of[each]]
    others.sort(key=lambda each: -len(columns_of[each].intersection(tokens)))
    shown = (named + others or tables)[:_TABLES_SHOWN]
    names = "The only table is t1" if len(tables) == 1 else f"The tables are t1 to t{len(tables)}"
    lines = [
        f"Send one SQLite SELECT, with column names in double quotes and text in single quotes. {names}."
    ]
    for each in shown:
        columns = ", ".join(f"{quoted(c.name)} {c.type}" for c in each.table.columns[:_COLUMNS_SHOWN])
        sample = [value[:60] if isinstance(value, str) else value for value in each.sample[:_COLUMNS_SHOWN]]
        name = each.table.name + (f" (page {each.table.page})" if each.table.page else "")
        if each.table.unsure:
            lines.append(f"{name} is not for SQL: read it instead.")
            continue
        lines.append(f"{name} has {columns}. Its first row is {json.dumps(sample, ensure_ascii=False)}.")
    return " ".join(lines)
