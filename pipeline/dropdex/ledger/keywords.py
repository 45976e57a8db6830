"""The keyword table of each index, and all that search reads.

The table only says which records hold a term; ranking is done outside it. Its rows include records that are
not live, so nothing is returned to a user that has not come through `live_chunks`.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dropdex.ledger.database import Db
from dropdex.scopes import is_fact, lineage
from dropdex.search.terms import terms


@dataclass(frozen=True, slots=True)
class Passage:
    """A live chunk of one file. `before` and `after` are the records next to it in the same run of prose."""

    id: int
    text: str
    path: str
    version: str
    stale: int
    heading: str
    page: int | None
    sheet: str | None
    first_row: int | None
    last_row: int | None
    before: int | None
    after: int | None


def create_keywords(db: Db, index_id: int) -> None:
    # The table keeps each row's terms, so a Python with other Unicode tables can still remove the row.
    db.execute(
        f"""CREATE VIRTUAL TABLE IF NOT EXISTS {_table(index_id)} USING fts5
            (terms, tokenize = "ascii tokenchars '.-+#*@'", detail = none, columnsize = 0)"""
    )


def drop_keywords(db: Db, index_id: int) -> None:
    db.execute(f"DROP TABLE IF EXISTS {_table(index_id)}")
    db.execute("DELETE FROM notes WHERE key = ?", (_table(index_id),))


def add_keywords(db: Db, index_id: int, rows: Iterable[tuple[int, str, str, str]]) -> None:
    """Add (record id, path, heading, text) rows. A record that is there already is replaced."""
    added = db.executemany(
        f"INSERT OR REPLACE INTO {_table(index_id)} (rowid, terms) VALUES (?, ?)",
        (
            (record, " ".join({**_place_terms(path, heading), **terms(text)}))
            for record, path, heading, text in sorted(rows)  # FTS5 flushes whenever a rowid goes backwards.
        ),
    )
    if added.rowcount > 0:
        _restamp(db, index_id)


def remove_keywords(db: Db, index_id: int, record_ids: Iterable[int]) -> None:
    removed = db.executemany(f"DELETE FROM {_table(index_id)} WHERE rowid = ?", zip(sorted(record_ids)))
    if removed.rowcount > 0:
        _restamp(db, index_id)


def optimize_keywords(db: Db, index_id: int) -> None:
    """Build the table's index anew from its rows. A merge alone may keep a removed term as a tombstone."""
    table = _table(index_id)
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def stamp(db: Db, index_id: int) -> str:
    """Changes whenever the keyword table does, and never comes back."""
    row = db.execute("SELECT value FROM notes WHERE key = ?", (_table(index_id),)).fetchone()
    return str(row[0]) if row else ""


def scope_term(scope: str | None, facts: bool) -> str:
    """The term that every fact, or every other record, in the scope holds. No text can spell it."""
    digest = hashlib.sha256(f"{facts:d}{scope or ''}".encode(errors="surrogatepass"))
    return "@" + digest.hexdigest()[:20]


def holders(db: Db, index_id: int, term: str) -> str:
    """The ids of the records that hold the term, between commas: far cheaper than a row for each."""
    table = _table(index_id)
    query = f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ?"
    return db.execute(query, ('"' + term.replace('"', '""') + '"',)).fetchone()[0] or ""


def arriving(db: Db, index_id: int, chunks: int) -> list[str]:
    """The files of more than so many chunks that are being written, and have no version that answers."""
    rows = db.execute(
        """SELECT f.path FROM files f INDEXED BY files_by_stage CROSS JOIN versions v ON v.id = f.wanted
           WHERE f.stage = 'write' AND f.index_id = ?1 AND f.live IS NULL AND v.chunks > ?2
           AND NOT EXISTS (SELECT 1 FROM files INDEXED BY files_by_path
                           WHERE index_id = ?1 AND path = f.path AND live IS NOT NULL)""",
        (index_id, chunks),
    )
    return [path for (path,) in rows]


def live_texts(db: Db, ids: Sequence[int]) -> dict[int, int]:
    """The text id of each of the records that is live."""
    query = "SELECT id, text_id FROM live_chunks WHERE id IN (SELECT value FROM json_each(?))"
    return dict(db.execute(query, (json.dumps(ids),)))


_BESIDE = """(SELECT r.id FROM chunks c CROSS JOIN records r INDEXED BY records_by_file
              WHERE c.version_id = l.version_id AND c.position = l.position + ?{}
              AND c.heading = l.heading AND c.first_row IS NULL AND l.first_row IS NULL
              AND r.file_id = l.file_id AND r.text_id = c.text_id AND r.heading = c.heading
              AND r.occurrence = c.occurrence AND r.state != 'retired')"""


def live_passages(db: Db, ids: Sequence[int]) -> list[Passage]:
    query = f"""SELECT l.id, t.text, l.path, v.digest, l.stale, l.heading, l.page, l.sheet,
                       l.first_row, l.last_row, {_BESIDE.format(2)}, {_BESIDE.format(3)}
                FROM live_chunks l CROSS JOIN texts t ON t.id = l.text_id
                CROSS JOIN versions v ON v.id = l.version_id
                WHERE l.id IN (SELECT value FROM json_each(?1))"""
    return [Passage(*row) for row in db.execute(query, (json.dumps(ids), -1, 1))]


def vectors(db: Db, ids: Sequence[int], size: int) -> bytes:
    """The records' vectors end to end, each of `size` bytes. One that is not there is all zeros."""
    rows = db.execute(
        """SELECT v.vector FROM json_each(?) j LEFT JOIN records r ON r.id = j.value
           LEFT JOIN vectors v ON v.text_id = r.text_id AND v.index_id = r.index_id""",
        (json.dumps(ids),),
    )
    return b"".join([vector if vector and len(vector) == size else bytes(size) for (vector,) in rows])


@lru_cache(maxsize=64)
def _place_terms(path: str, heading: str) -> dict[str, None]:
    """The scopes that hold the file, and the words of its path and heading, which count for every chunk."""
    fact = is_fact(path)
    scopes = dict.fromkeys(scope_term(scope, fact) for scope in (None, *lineage(path)))
    return scopes if fact else scopes | terms(f"{os.path.splitext(path)[0]} {heading}")


def _restamp(db: Db, index_id: int) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?)", (_table(index_id), f'"{os.urandom(8).hex()}"'))


def _table(index_id: int) -> str:
    return f"keywords_{index_id:d}"
