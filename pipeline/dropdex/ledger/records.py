"""Records, each a chunk of one file in Chroma, and their vectors. The waiting ones are the backlog.

unembedded → ready → stored → retired → gone. A record is here before it is written, and until it is deleted.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from dropdex.ledger import passages
from dropdex.ledger.database import Db

# SQLite uses a partial index only where the query repeats its condition.
_WAITING = "records r INDEXED BY records_waiting"
_IN_STATE = "r.state != 'stored' AND r.index_id = ? AND r.state = ?"
_OF_FILE = "records INDEXED BY records_waiting_by_file"
_UNSTORED = "state IN ('unembedded', 'ready') AND file_id = ?"


@dataclass(frozen=True, slots=True)
class Record:
    id: int
    path: str
    heading: str
    text: str
    vector: bytes


@dataclass(frozen=True, slots=True)
class Unembedded:
    text_id: int
    text: str
    rank: float


def plan(db: Db, index_id: int, file_id: int, version_id: int, rank: float) -> None:
    """Give each chunk of the version a record. Those that the file has already are kept."""
    db.execute(f"UPDATE {_OF_FILE} SET rank = ? WHERE {_UNSTORED}", (rank, file_id))
    db.execute(
        """INSERT OR IGNORE INTO records (index_id, file_id, text_id, heading, occurrence, state, rank)
           SELECT ?1, ?2, text_id, heading, occurrence,
                  iif(EXISTS (SELECT 1 FROM vectors WHERE text_id = c.text_id AND index_id = ?1),
                      'ready', 'unembedded'), ?4
           FROM chunks c WHERE version_id = ?3 ORDER BY position""",
        (index_id, file_id, version_id, rank),
    )


def retire_others(db: Db, file_id: int, one: int | None, other: int | None) -> None:
    """Retire the file's records that belong to neither version."""
    unused = """file_id = ?1 AND state != 'retired' AND NOT EXISTS (
                    SELECT 1 FROM chunks c WHERE c.text_id = records.text_id AND c.version_id IN (?2, ?3)
                    AND c.heading = records.heading AND c.occurrence = records.occurrence)"""
    # One that was never embedded was never written, so Chroma need not hear of it.
    db.execute(f"DELETE FROM records WHERE state = 'unembedded' AND {unused}", (file_id, one, other))
    db.execute(f"UPDATE records SET state = 'retired' WHERE {unused}", (file_id, one, other))


def file_waits(db: Db, file_id: int) -> bool:
    return db.execute(f"SELECT 1 FROM {_OF_FILE} WHERE {_UNSTORED}", (file_id,)).fetchone() is not None


def unembedded(db: Db, index_id: int) -> Generator[Unembedded, None, None]:
    """The most urgent first. A text comes once for each record that waits for it."""
    query = f"""SELECT text_id, text, rank FROM {_WAITING} CROSS JOIN texts t ON t.id = text_id
                WHERE {_IN_STATE} ORDER BY rank DESC LIMIT 20000"""
    with closing(db.execute(query, (index_id, "unembedded"))) as rows:
        yield from (Unembedded(*row) for row in rows)


def put_vectors(db: Db, index_id: int, vectors: Sequence[tuple[int, bytes]]) -> int:
    """Store the vectors by text id, and return how many were new."""
    added = db.executemany(
        "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM texts WHERE id = ?",
        ((index_id, vector, text_id) for text_id, vector in vectors),
    ).rowcount
    db.executemany(
        """UPDATE records INDEXED BY records_waiting_by_text SET state = 'ready'
           WHERE state = 'unembedded' AND text_id = ? AND index_id = ?""",
        ((text_id, index_id) for text_id, _ in vectors),
    )
    return added


_RECORD = "SELECT r.id, f.path, r.heading, t.text, v.vector"
_JOINS = """CROSS JOIN files f ON f.id = r.file_id CROSS JOIN texts t ON t.id = r.text_id
            CROSS JOIN vectors v ON v.text_id = r.text_id AND v.index_id = r.index_id"""


def ready(db: Db, index_id: int, limit: int) -> list[Record]:
    query = f"{_RECORD} FROM {_WAITING} {_JOINS} WHERE {_IN_STATE} ORDER BY r.rank DESC LIMIT ?"
    return [Record(*row) for row in db.execute(query, (index_id, "ready", limit))]


def stored(db: Db, index_id: int, after: int, limit: int) -> list[Record]:
    """Stored records in order of id."""
    query = f"{_RECORD} FROM records r {_JOINS} WHERE r.id > ? AND +r.index_id = ? AND r.state = 'stored'"
    return [Record(*row) for row in db.execute(f"{query} ORDER BY r.id LIMIT ?", (after, index_id, limit))]


def mark_stored(db: Db, index_id: int, written: Sequence[Record]) -> set[int]:
    """Mark what was read back, unless it was retired meanwhile, and return the files concerned."""
    update = "UPDATE records SET state = 'stored' WHERE id = ? AND state = 'ready' RETURNING file_id"
    file_of = {record: row[0] for record in written for row in db.execute(update, (record.id,)).fetchall()}
    passages.remove_keywords(db, index_id, [record.id for record in file_of])  # A rebuild writes them again.
    passages.add_keywords(db, index_id, [(r.id, r.path, r.heading, r.text) for r in file_of])
    return set(file_of.values())


def retired(db: Db, index_id: int, limit: int) -> list[int]:
    query = f"SELECT id FROM {_WAITING} WHERE {_IN_STATE} LIMIT ?"
    return [id for (id,) in db.execute(query, (index_id, "retired", limit))]


def purge(db: Db, index_id: int, ids: Sequence[int]) -> None:
    passages.remove_keywords(db, index_id, ids)
    db.executemany("DELETE FROM records WHERE id = ?", ((id,) for id in ids))


def waiting(db: Db, index_id: int, state: str, at_most: int = -1) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM {_WAITING} WHERE {_IN_STATE} LIMIT ?)"
    return int(db.execute(query, (index_id, state, at_most)).fetchone()[0])


def overtakes(db: Db, index_id: int) -> bool:
    """Whether something is ready that is well ahead of all that waits to be embedded, as a fresh edit is."""
    query = f"SELECT rank FROM {_WAITING} WHERE {_IN_STATE} ORDER BY rank DESC LIMIT 1"
    ready, behind = (db.execute(query, (index_id, state)).fetchone() for state in ("ready", "unembedded"))
    return bool(ready and (not behind or ready[0] - behind[0] > 0.5))


def last_id(db: Db) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM records").fetchone()[0])


def count_stored(db: Db, index_id: int) -> int:
    query = "SELECT count(*) FROM records WHERE index_id = ? AND state = 'stored'"
    return int(db.execute(query, (index_id,)).fetchone()[0])


def states(db: Db, index_id: int) -> dict[int, str]:
    return dict(db.execute("SELECT id, state FROM records WHERE +index_id = ?", (index_id,)))


def write_again(db: Db, index_id: int, ids: Iterable[int] | None = None) -> None:
    """Chroma has lost these records, or all. They go behind every fresh edit, at rank 0."""
    update = "UPDATE records SET state = 'ready', rank = 0 WHERE index_id = ? AND state = 'stored'"
    if ids is None:
        db.execute(update, (index_id,))
    else:
        db.executemany(f"{update} AND id = ?", ((index_id, id) for id in ids))


def rewriting(db: Db, index_id: int) -> bool:
    query = f"SELECT 1 FROM {_WAITING} WHERE {_IN_STATE} AND rank = 0"
    return db.execute(query, (index_id, "ready")).fetchone() is not None
