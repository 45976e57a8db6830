"""The keyword table of each index.

The table only says which records hold a term; ranking is done outside it. Its rows include records that are
not live, so every result must be checked against `live_chunks`.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import postings
from dropdex.model.paths.scopes import ancestors, is_fact
from dropdex.text.terms import terms

ROWS, FIGURES = (
    "@rows",
    "@figures",
)  # The terms that the records of these kinds hold. No text can contain them.
_KIND_TERMS = ("", f" {ROWS}", f" {ROWS} {FIGURES}")
_START_LETTERS = 3
_LOOKUPS_PER_RANGE = 100  # Reading the terms with one start costs about so many lookups.
_WRITER = os.urandom(8).hex()  # Identifies this process in the stamps that it writes.


def create(db: Db, index_id: int) -> None:
    # The table keeps each row's terms, so a Python with other Unicode tables can still remove the row.
    db.execute(
        f"""CREATE VIRTUAL TABLE IF NOT EXISTS {_table(index_id)} USING fts5
            (terms, tokenize = "ascii tokenchars '.-+#*@'", detail = none, columnsize = 0)"""
    )


def drop(db: Db, index_id: int) -> None:
    db.execute(f"DROP TABLE IF EXISTS {_table(index_id)}")
    db.execute("DELETE FROM notes WHERE key = ?", (_table(index_id),))
    postings.clear(db, index_id)


def add(db: Db, index_id: int, rows: Sequence[tuple[int, str, str, str, int]]) -> None:
    """Add (record id, path, heading, text, kind) rows. A record that is there already is replaced."""
    added = db.executemany(
        f"INSERT OR REPLACE INTO {_table(index_id)} (rowid, terms) VALUES (?, ?)",
        (
            (record, " ".join({**_place_terms(path, heading), **terms(text)}) + _KIND_TERMS[kind])
            # FTS5 flushes whenever a rowid goes backwards.
            for record, path, heading, text, kind in sorted(rows)
        ),
    )
    if added.rowcount > 0:
        postings.records_added(db, index_id, (row[0] for row in rows))
        _restamp(db, index_id)


def remove(db: Db, index_id: int, record_ids: Sequence[int]) -> None:
    removed = db.executemany(f"DELETE FROM {_table(index_id)} WHERE rowid = ?", zip(sorted(record_ids)))
    if removed.rowcount > 0:
        postings.records_removed(db, index_id, record_ids)
        _restamp(db, index_id)


def optimize(db: Db, index_id: int) -> None:
    """Rebuild the table's index from its rows. A merge alone may keep a removed term as a tombstone."""
    table = _table(index_id)
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    postings.clear(db, index_id)


def unpacked_range(db: Db, index_id: int) -> int | None:
    """The first id of a range whose postings can be packed."""
    query = f"SELECT rowid FROM {_table(index_id)} ORDER BY rowid {{}} LIMIT 1"
    first, last = (db.execute(query.format(order)).fetchone() for order in ("ASC", "DESC"))
    return postings.first_unpacked(db, index_id, first[0], last[0]) if first else None


def pack(db: Db, index_id: int, start: int) -> None:
    query = f"SELECT rowid, terms FROM {_table(index_id)} WHERE rowid >= ? AND rowid < ? ORDER BY rowid"
    postings.pack(db, index_id, start, db.execute(query, (start, start + postings.RANGE)))


def stamp(db: Db, index_id: int) -> str:
    """A random value that changes whenever the keyword table does."""
    row = db.execute("SELECT value FROM notes WHERE key = ?", (_table(index_id),)).fetchone()
    return str(row[0]) if row else ""


def last_writer(db: Db, index_id: int) -> str:
    """Identifies the process that last changed the keyword table.

    While it stays the same, a record id means the same chunk. After a restore, a new process gives ids out again.
    """
    return stamp(db, index_id).partition("-")[0]


def scope_term(scope: str | None, facts: bool) -> str:
    """The term that every fact, or every other record, in the scope holds. No text can contain it."""
    digest = hashlib.sha256(f"{facts:d}{scope or ''}".encode(errors="surrogatepass"))
    return "@" + digest.hexdigest()[:20]


def holders(db: Db, index_id: int, term: str, start: int = 0, end: int = 2**62) -> str:
    """The ids in a range that hold the term, joined by commas, which is far cheaper than a row each."""
    table = _table(index_id)
    query = f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ? AND rowid >= ? AND rowid < ?"
    return db.execute(query, ('"' + term.replace('"', '""') + '"', start, end)).fetchone()[0] or ""


def indexed(db: Db, index_id: int, terms: list[str]) -> list[str]:
    """Those of the terms that some record holds. They must consist of letters."""
    table = _table(index_id)
    # The slips of a word are a thousand terms, and most begin as it does. One range is cheaper than their lookups.
    db.execute(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms_of_{table} USING fts5vocab (main, {table}, row)"
    )
    in_range = f"SELECT term FROM terms_of_{table} WHERE term >= ?1 AND term <= ?1 || char(0x10ffff)"
    for start, count in Counter(term[:_START_LETTERS] for term in terms).items():
        if count >= _LOOKUPS_PER_RANGE:
            held = {term for (term,) in db.execute(in_range, (start,))}
            terms = [term for term in terms if term in held or not term.startswith(start)]
    query = f"""SELECT value FROM json_each(?) j
                WHERE EXISTS (SELECT 1 FROM {table} WHERE {table} MATCH '"' || j.value || '"')"""
    return [term for (term,) in db.execute(query, (json.dumps(terms),))]


def arriving(db: Db, index_id: int, chunks: int) -> list[str]:
    """The files of more than so many chunks that are being written, and do not answer yet."""
    rows = db.execute(
        """SELECT f.path FROM files f INDEXED BY files_by_stage CROSS JOIN versions v ON v.id = f.wanted
           WHERE f.stage = 'write' AND f.index_id = ?1 AND f.answering IS NULL AND v.chunks > ?2
           AND NOT EXISTS (SELECT 1 FROM files INDEXED BY files_by_path
                           WHERE index_id = ?1 AND path = f.path AND answering IS NOT NULL)""",
        (index_id, chunks),
    )
    return [path for (path,) in rows]


@lru_cache(maxsize=64)
def _place_terms(path: str, heading: str) -> dict[str, None]:
    """The scopes that hold the file, and the words of its path and heading, which count for every chunk."""
    fact = is_fact(path)
    scopes = dict.fromkeys(scope_term(scope, fact) for scope in (None, *ancestors(path)))
    return scopes if fact else scopes | terms(f"{os.path.splitext(path)[0]} {heading}")


def _restamp(db: Db, index_id: int) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?)", (_table(index_id), f'"{_WRITER}-{os.urandom(8).hex()}"'))


def _table(index_id: int) -> str:
    return f"keywords_{index_id:d}"
