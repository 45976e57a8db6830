"""A file with no live version answers by keywords as soon as all its chunks are in the keyword table.

That is a new file, or one whose bytes have changed. Facts never do, because recall and the check for duplicates
compare their vectors.
"""

import json
from collections.abc import Collection

from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import files, records, versions

# SQLite uses a partial index only where the query repeats its condition.
_AWAITING = """files INDEXED BY files_awaiting_keywords WHERE index_id = ?
               AND stage = 'write' AND live IS NULL AND provisional IS NOT wanted AND NOT is_fact"""


def write_keywords(db: Db, index_id: int, limit: int, now: float) -> None:
    """Write the keywords of up to `limit` chunks, most urgent first. A file answers once it has them all."""
    query = f"SELECT id, wanted, provisional FROM {_AWAITING} ORDER BY rank DESC LIMIT ?"
    for file_id, wanted, older in db.execute(query, (index_id, limit)).fetchall():
        limit -= records.add_keywords_early(db, index_id, file_id, limit)
        if not limit:
            return
        db.execute("UPDATE files SET provisional = wanted WHERE id = ?", (file_id,))
        if older:
            records.retire_others(db, file_id, wanted, None)
            versions.release(db, [older], now, file_id)
            versions.prune(db, file_id)
            files.publish(db, [file_id], now)  # It may have waited only for the older version's records.


def awaiting_keywords(db: Db, index_id: int, at_most: int = -1) -> int:
    """How many files have been read, and wait for `write_keywords`."""
    query = f"SELECT count(*) FROM (SELECT 1 FROM {_AWAITING} LIMIT ?)"
    return int(db.execute(query, (index_id, at_most)).fetchone()[0])


def count(db: Db, index_id: int, at_most: int = -1) -> int:
    query = """SELECT count(*) FROM (SELECT 1 FROM files INDEXED BY files_provisional
               WHERE provisional IS NOT NULL AND index_id = ? LIMIT ?)"""
    return int(db.execute(query, (index_id, at_most)).fetchone()[0])


def ids(db: Db, paths: Collection[str]) -> list[int]:
    """Of the files at these paths, those that are provisional."""
    query = """SELECT f.id FROM json_each(?) j CROSS JOIN indexes i CROSS JOIN files f INDEXED BY files_by_path
               ON f.index_id = i.id AND f.path = j.value WHERE f.provisional IS NOT NULL"""
    return [id for (id,) in db.execute(query, (json.dumps(list(paths)),))]
