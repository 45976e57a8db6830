"""A card for each table that a passage cannot stand for: one on a sheet or in a CSV file, or a long one."""

import json
from itertools import groupby
from typing import NamedTuple

from dropdex.ledger.answers import cells
from dropdex.ledger.database import Db, in_scopes
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.tables import LONG_TABLE


class StoredCard(NamedTuple):
    number: int  # The table is t1, t2 and so on.
    start: int  # The positions of the chunks in which its first and last rows begin.
    last: int
    rows: int
    columns: str  # JSON. It is empty if the names are a guess.
    shape: str | None  # The same for tables that SQL can stack.
    unsure: int
    sheet: str | None
    page: int | None
    kind: int  # Of the chunk that was asked about.


def add(db: Db, version_id: int) -> None:
    for number, parts in groupby(cells.table_rows(db, version_id), lambda part: part.table):
        positions, rows, unsure, names = [], 0, False, []
        for part in parts:
            positions.append(part.position)
            rows, unsure, names = rows + len(part.rows), unsure or part.head.unsure, [*part.head.columns]
        query = "SELECT first_row, shown IS NOT NULL FROM chunks WHERE version_id = ? AND position = ?"
        numbered, shown = db.execute(query, (version_id, positions[0])).fetchone()
        if numbered or rows > LONG_TABLE:
            names = [] if unsure or shown else [*filter(None, names)]
            shape = json.dumps(sorted(map(str.casefold, names))) if names else None
            card = version_id, number, positions[0], positions[-1], rows, json.dumps(names), shape, unsure
            db.execute("REPLACE INTO table_cards VALUES (?, ?, ?, ?, ?, ?, ?, ?)", card)


def at(db: Db, version_id: int, position: int) -> StoredCard | None:
    """The card of the table that has rows in this chunk. Of several tables, it is the longest."""
    query = """SELECT number, start, last, rows, columns, shape, unsure, sheet, page, kind FROM table_cards t
               CROSS JOIN chunks c ON c.version_id = t.version_id AND c.position = ?2
               WHERE t.version_id = ?1 AND ?2 BETWEEN start AND last ORDER BY rows DESC"""
    row = db.execute(query, (version_id, position)).fetchone()
    return row and StoredCard(*row)


def alike(db: Db, index_id: int, scopes: Scopes, shape: str) -> dict[str, str]:
    """The files with exactly one table of this shape. One with other tables too has a name, as "#t2"."""
    condition, values = in_scopes("f.path", scopes)
    query = f"""SELECT path, iif(number > 1 OR EXISTS (SELECT 1 FROM table_cards WHERE version_id = t.version_id
                                                       AND number > 1), '#t' || number, '')
                FROM table_cards t CROSS JOIN files f ON live = version_id OR provisional = version_id
                WHERE shape = ? AND +index_id = ? AND {condition} GROUP BY path HAVING count(*) = 1"""
    return dict(db.execute(query, (shape, index_id, *values)))


def paths_like(db: Db, index_id: int, scopes: Scopes, pattern: str) -> dict[str, str]:
    """The files that answer and that the pattern matches, in any case, each with the digest of its bytes."""
    condition, values = in_scopes("path", scopes)
    query = f"""SELECT path, digest FROM files CROSS JOIN versions v ON v.id = answering
                WHERE index_id = ? AND {condition} AND lower(path) GLOB lower(?)"""
    rows = db.execute(query, (index_id, *values, pattern))
    return {path: digest for path, digest in rows if path.count("/") == pattern.count("/")}
