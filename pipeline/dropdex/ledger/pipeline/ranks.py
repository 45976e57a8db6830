"""The order of work. A rank is a time in seconds, and the highest goes first."""

import json
from collections.abc import Collection

from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import records

_BYTES_PER_SECOND = 50_000
_SEEN_AT = f"rank + size / {_BYTES_PER_SECOND}.0"
_DEFERRED = 100_000_000  # Three years, which is behind every file that waits to be read and every edit.
_FEW_FILES, _FEW_CHUNKS = 4, 100


def of_file(seen_at: float, size: int) -> float:
    """Newer files go first, and of those the smaller ones."""
    return seen_at - size / _BYTES_PER_SECOND


def of_embedding(db: Db, file_id: int) -> float:
    """A new file that will answer by keywords is embedded after all other work, so that reading runs ahead.

    A small file that arrives alone is not held back by an earlier import.
    """
    rank, deferrable, chunks, seen_at = db.execute(
        f"""SELECT rank, indexed_at IS NULL AND NOT is_fact AND i.state = 'live', v.chunks, {_SEEN_AT} FROM files f
           JOIN indexes i ON i.id = index_id JOIN versions v ON v.id = wanted WHERE f.id = ?""",
        (file_id,),
    ).fetchone()
    deferred = deferrable and (chunks > _FEW_CHUNKS or _many_since(db, seen_at - 1))
    return float(rank - _DEFERRED * bool(deferred))


def put_first(db: Db, file_ids: Collection[int], now: float) -> None:
    """Embed these provisional files before the other deferred ones."""
    query = """SELECT f.id, (SELECT rank FROM records INDEXED BY records_waiting_by_file
                             WHERE state IN ('unembedded', 'ready') AND file_id = f.id)
               FROM json_each(?) j CROSS JOIN files f ON f.id = j.value WHERE f.provisional IS NOT NULL"""
    for file_id, rank in db.execute(query, (json.dumps(list(file_ids)),)).fetchall():
        records.set_rank(db, file_id, max(rank or 0, now - _DEFERRED))


def _many_since(db: Db, start: float) -> bool:
    """Whether more than a few of the files that were seen since then are pending."""
    recent = f"""SELECT * FROM (SELECT 1 FROM files INDEXED BY files_by_stage
                WHERE stage = '{{}}' AND {_SEEN_AT} >= ?1 ORDER BY rank DESC LIMIT ?2 + 1)"""
    query = f"SELECT count(*) > ?2 FROM ({recent.format('read')} UNION ALL {recent.format('write')})"
    return bool(db.execute(query, (start, _FEW_FILES)).fetchone()[0])
