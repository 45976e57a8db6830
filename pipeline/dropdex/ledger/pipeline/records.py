"""Records and their vectors. A record is one file's chunk in Chroma and in the keyword table.

Its row is added before it is written to Chroma, and kept until it has been deleted there. A record of
figures has no vector. It goes through the same states, and is never sent to Chroma.
"""

import heapq
import json
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import heading_vectors, keywords
from dropdex.ledger.states import RecordState
from dropdex.model.content.blocks import ChunkKind

# SQLite uses a partial index only where the query repeats its condition.
_WAITING = "records r INDEXED BY records_waiting"
_IN_STATE = "r.state != 'stored' AND r.index_id = ? AND r.state = ?"
_OF_FILE = "records INDEXED BY records_waiting_by_file"
_UNSTORED = "state IN ('unembedded', 'ready') AND file_id = ?"
_FIGURES = f"{ChunkKind.FIGURES:d}"
_IN_CHROMA = f"state = 'stored' AND kind != {_FIGURES}"


@dataclass(frozen=True, slots=True)
class Record:
    id: int
    path: str
    heading: str
    text: str
    vector: bytes  # Empty for figures.
    kind: int = ChunkKind.TEXT


@dataclass(frozen=True, slots=True)
class Unembedded:
    text_id: int
    text: str
    rank: float


def plan(db: Db, index_id: int, file_id: int, version_id: int, rank: float) -> None:
    """Give each chunk of the version a record. Those that the file has already are kept."""
    set_rank(db, file_id, rank)
    heading_vectors.plan(db, index_id, version_id, rank)
    # A record whose kind changes is written again. If Chroma may have it, it keeps its vector.
    kind = f"iif(state = 'unembedded' OR kind = {_FIGURES}, excluded.kind, min(excluded.kind, {ChunkKind.ROWS:d}))"
    db.execute(
        f"""INSERT INTO records (index_id, file_id, text_id, heading, occurrence, state, rank, kind)
           SELECT ?1, ?2, text_id, heading, occurrence,
                  iif(kind = {_FIGURES} OR EXISTS (SELECT 1 FROM vectors WHERE text_id = c.text_id AND index_id = ?1),
                      'ready', 'unembedded'), ?4, kind
           FROM chunks c WHERE version_id = ?3 ORDER BY position
           ON CONFLICT (file_id, text_id, heading, occurrence) WHERE state != 'retired' DO UPDATE
           SET kind = {kind}, state = excluded.state, rank = excluded.rank, has_keywords = 0
           WHERE kind != {kind}""",
        (index_id, file_id, version_id, rank),
    )


def set_rank(db: Db, file_id: int, rank: float) -> None:
    db.execute(f"UPDATE {_OF_FILE} SET rank = ? WHERE {_UNSTORED}", (rank, file_id))


def retire_others(db: Db, file_id: int, one: int | None, other: int | None) -> None:
    """Retire the file's records that belong to neither version."""
    unused = """file_id = ?1 AND state != 'retired' AND NOT EXISTS (
                    SELECT 1 FROM chunks c WHERE c.text_id = records.text_id AND c.version_id IN (?2, ?3)
                    AND c.heading = records.heading AND c.occurrence = records.occurrence)"""
    # One that was never embedded was never written, so it needs no delete in Chroma.
    delete = f"DELETE FROM records WHERE state = 'unembedded' AND {unused} RETURNING index_id, id"
    if deleted := db.execute(delete, (file_id, one, other)).fetchall():
        keywords.remove(db, deleted[0][0], [id for _, id in deleted])
    db.execute(f"UPDATE records SET state = 'retired' WHERE {unused}", (file_id, one, other))


def file_waits(db: Db, file_id: int) -> bool:
    return db.execute(f"SELECT 1 FROM {_OF_FILE} WHERE {_UNSTORED}", (file_id,)).fetchone() is not None


def unembedded(db: Db, index_id: int) -> Generator[Unembedded, None, None]:
    """The most urgent first. A text comes once for each record that waits for it, and headings come too."""
    query = f"""SELECT text_id, text, rank FROM {_WAITING} CROSS JOIN texts t ON t.id = text_id
                WHERE {_IN_STATE} ORDER BY rank DESC LIMIT 20000"""
    with closing(db.execute(query, (index_id, RecordState.UNEMBEDDED))) as rows:
        merged = heapq.merge(heading_vectors.unembedded(db, index_id), rows, key=lambda row: -row[2])
        yield from (Unembedded(*row) for row in merged)


def put_vectors(db: Db, index_id: int, vectors: Sequence[tuple[int, bytes]]) -> int:
    """Store the vectors by text id, and return how many were new and are those of chunks."""
    added = 0
    for text_id, vector in vectors:
        insert = "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM texts WHERE id = ?"
        is_new = db.execute(insert, (index_id, vector, text_id)).rowcount
        made_ready = db.execute(
            """UPDATE records INDEXED BY records_waiting_by_text SET state = 'ready'
               WHERE state = 'unembedded' AND text_id = ? AND index_id = ?""",
            (text_id, index_id),
        ).rowcount
        is_heading = heading_vectors.dequeue(db, index_id, [text_id])
        added += bool(is_new and (made_ready or not is_heading))
    return added


_RECORD = "SELECT r.id, f.path, r.heading, t.text, coalesce(v.vector, x''), r.kind"
_JOINS = f"""CROSS JOIN files f ON f.id = r.file_id CROSS JOIN texts t ON t.id = r.text_id
            LEFT JOIN vectors v ON r.kind != {_FIGURES} AND v.text_id = r.text_id AND v.index_id = r.index_id"""


def ready(db: Db, index_id: int, limit: int, without: Iterable[int] = ()) -> list[Record]:
    query = f"""{_RECORD} FROM {_WAITING} {_JOINS} WHERE {_IN_STATE}
                AND r.id NOT IN (SELECT value FROM json_each(?)) ORDER BY r.rank DESC LIMIT ?"""
    return [
        Record(*row) for row in db.execute(query, (index_id, RecordState.READY, str(list(without)), limit))
    ]


def stored(db: Db, index_id: int, after: int, limit: int) -> list[Record]:
    """The records that Chroma has, in order of id."""
    query = f"{_RECORD} FROM records r {_JOINS} WHERE r.id > ? AND +r.index_id = ? AND {_IN_CHROMA}"
    return [Record(*row) for row in db.execute(f"{query} ORDER BY r.id LIMIT ?", (after, index_id, limit))]


def mark_stored(db: Db, index_id: int, written: Sequence[Record]) -> set[int]:
    """Mark what was read back, unless it was retired meanwhile, and return the files concerned."""
    update = """UPDATE records SET state = 'stored' WHERE id = ? AND state = 'ready' AND kind = ?
                RETURNING file_id, has_keywords"""
    marked = [(r, row) for r in written for row in db.execute(update, (r.id, r.kind)).fetchall()]
    late = [record for record, (_, has_keywords) in marked if not has_keywords]
    keywords.add(db, index_id, [(r.id, r.path, r.heading, r.text, r.kind) for r in late])
    return {file_id for _, (file_id, _) in marked}


def add_keywords_early(db: Db, index_id: int, file_id: int, limit: int = -1) -> int:
    """Put a file's records in the keyword table before they are upserted, and return how many were put."""
    rows = db.execute(
        """SELECT r.id, f.path, r.heading, t.text, r.kind FROM records r INDEXED BY records_awaiting_keywords
           CROSS JOIN files f ON f.id = r.file_id CROSS JOIN texts t ON t.id = r.text_id
           WHERE r.state IN ('unembedded', 'ready') AND NOT r.has_keywords AND r.file_id = ? LIMIT ?""",
        (file_id, limit),
    ).fetchall()
    keywords.add(db, index_id, rows)
    db.executemany("UPDATE records SET has_keywords = 1 WHERE id = ?", (row[:1] for row in rows))
    return len(rows)


def retired(db: Db, index_id: int, limit: int) -> dict[int, bool]:
    """Their ids, each with whether Chroma may have it."""
    query = f"SELECT id, kind != {_FIGURES} FROM {_WAITING} WHERE {_IN_STATE} LIMIT ?"
    return dict(db.execute(query, (index_id, RecordState.RETIRED, limit)))


def purge(db: Db, index_id: int, ids: Sequence[int]) -> None:
    keywords.remove(db, index_id, ids)
    db.executemany("DELETE FROM records WHERE id = ?", ((id,) for id in ids))


def waiting(db: Db, index_id: int, state: RecordState, at_most: int = -1) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM {_WAITING} WHERE {_IN_STATE} LIMIT ?)"
    return int(db.execute(query, (index_id, state, at_most)).fetchone()[0])


def unembedded_ids(db: Db, index_id: int) -> str:
    """Unsorted, and joined by commas, which is far cheaper than a row each."""
    query = f"SELECT group_concat(id) FROM {_WAITING} WHERE {_IN_STATE}"
    return db.execute(query, (index_id, RecordState.UNEMBEDDED)).fetchone()[0] or ""


def of_paths(db: Db, index_id: int, paths: Iterable[str]) -> str:
    """The ids of these files' records, in the form of `unembedded_ids`."""
    query = """SELECT group_concat(r.id) FROM json_each(?) j
               CROSS JOIN files f INDEXED BY files_by_path ON f.index_id = ? AND f.path = j.value
               CROSS JOIN records r INDEXED BY records_by_file ON r.file_id = f.id AND r.state != 'retired'"""
    return db.execute(query, (json.dumps([*paths]), index_id)).fetchone()[0] or ""


def overtakes(db: Db, index_id: int) -> bool:
    """Whether a ready record ranks well above all that wait to be embedded, as those of a new edit do."""
    query = f"SELECT rank FROM {_WAITING} WHERE {_IN_STATE} ORDER BY rank DESC LIMIT 1"
    ready, behind = (
        db.execute(query, (index_id, state)).fetchone()
        for state in (RecordState.READY, RecordState.UNEMBEDDED)
    )
    return bool(ready and (not behind or ready[0] - behind[0] > 0.5))


def last_id(db: Db) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM records").fetchone()[0])


def count_stored(db: Db, index_id: int) -> int:
    query = f"SELECT count(*) FROM records WHERE index_id = ? AND {_IN_CHROMA}"
    return int(db.execute(query, (index_id,)).fetchone()[0])


def states(db: Db, index_id: int) -> dict[int, str]:
    return dict(
        db.execute(f"SELECT id, state FROM records WHERE +index_id = ? AND kind != {_FIGURES}", (index_id,))
    )


def write_again(db: Db, index_id: int, ids: Iterable[int] | None = None) -> None:
    """Queue records that Chroma has lost, or all. They get rank 0, so new edits go first."""
    update = (
        f"UPDATE records SET state = 'ready', rank = 0, has_keywords = 0 WHERE index_id = ? AND {_IN_CHROMA}"
    )
    if ids is None:
        db.execute(update, (index_id,))
    else:
        db.executemany(f"{update} AND id = ?", ((index_id, id) for id in ids))


def rewriting(db: Db, index_id: int) -> bool:
    query = f"SELECT 1 FROM {_WAITING} WHERE {_IN_STATE} AND rank = 0"
    return db.execute(query, (index_id, RecordState.READY)).fetchone() is not None
