"""A version's tables, as cells."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from dropdex.ledger.database import Db
from dropdex.model.content.blocks import TableHead, TableRows

_tables = msgspec.json.Decoder(list[TableRows])


class StoredRows(NamedTuple):
    table: int  # From 1, in reading order.
    head: TableHead
    position: int  # Of the chunk in which these rows begin.
    rows: tuple[tuple[str, ...], ...]


def table_rows(db: Db, version_id: int, *, only_first: bool = False) -> Iterator[StoredRows]:
    """Every row of every table, a chunk at a time, so that a large table is never in memory as a whole.

    With `only_first`, chunks in which no table begins are skipped.
    """
    number, head = 0, TableHead(())
    query = "SELECT position, tables FROM cells WHERE version_id = ? AND instr(tables, ?) ORDER BY position"
    for position, stored in db.execute(query, (version_id, '"head":{' if only_first else "")):
        for part in _tables.decode(stored):
            if part.head:
                number, head = number + (not part.head.continues or not number), part.head
            yield StoredRows(number, head, position, part.rows)


def has_tables(db: Db, version_id: int) -> bool:
    return db.execute("SELECT 1 FROM cells WHERE version_id = ?", (version_id,)).fetchone() is not None


def format_and_delimiter(db: Db, version_id: int) -> tuple[str, str]:
    query = "SELECT format, ifnull(json_extract(details, '$.delimiter'), '') FROM versions WHERE id = ?"
    format, delimiter = db.execute(query, (version_id,)).fetchone()
    return format, delimiter


class Place(NamedTuple):
    sheet: str | None
    page: int | None
    heading: str
    part: str | None


def place(db: Db, version_id: int, position: int) -> Place:
    query = "SELECT sheet, page, heading, part FROM chunks WHERE version_id = ? AND position = ?"
    return Place(*db.execute(query, (version_id, position)).fetchone())


def rows_of_records(db: Db, version_id: int, ids: Sequence[int]) -> dict[int, list[tuple[str, ...]]]:
    """The rows that begin in these records' chunks, by position."""
    query = """SELECT c.position, tables FROM json_each(?) j CROSS JOIN records r ON r.id = j.value
               CROSS JOIN chunks c ON c.text_id = r.text_id AND c.version_id = ? AND c.heading = r.heading
                                  AND c.occurrence = r.occurrence
               CROSS JOIN cells ON cells.version_id = c.version_id AND cells.position = c.position"""
    found = db.execute(query, (json.dumps(ids), version_id))
    return {
        position: [row for part in _tables.decode(stored) for row in part.rows] for position, stored in found
    }
