"""The keyword table of each index, and all that search reads."""

import sqlite3
from collections.abc import Iterable

from dropdex.search.terms import terms


def create_keywords(db: sqlite3.Connection, index_id: int) -> None:
    # The table keeps its own copy of the terms, so a row can be removed by a Python with other Unicode tables.
    db.execute(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS {_table(index_id)} USING fts5"
        "(body, title, tokenize = ascii, detail = none, columnsize = 0)"
    )


def drop_keywords(db: sqlite3.Connection, index_id: int) -> None:
    db.execute(f"DROP TABLE IF EXISTS {_table(index_id)}")


def add_keywords(db: sqlite3.Connection, index_id: int, rows: Iterable[tuple[int, str, str, str]]) -> None:
    """Add (record id, path, heading, text) rows. A record that is there already is replaced."""
    db.executemany(
        f"INSERT OR REPLACE INTO {_table(index_id)} (rowid, body, title) VALUES (?, ?, ?)",
        (
            (record, " ".join(terms(text)), " ".join(terms(f"{path} {heading}")))
            for record, path, heading, text in sorted(rows)  # FTS5 flushes whenever a rowid goes backwards.
        ),
    )


def remove_keywords(db: sqlite3.Connection, index_id: int, record_ids: Iterable[int]) -> None:
    db.executemany(f"DELETE FROM {_table(index_id)} WHERE rowid = ?", zip(sorted(record_ids)))


def optimize_keywords(db: sqlite3.Connection, index_id: int) -> None:
    """Build the table's index anew from its rows, which leaves no trace of removed ones."""
    table = _table(index_id)
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def _table(index_id: int) -> str:
    return f"keywords_{index_id:d}"
