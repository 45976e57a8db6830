"""The chunks and vectors that search reads."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dropdex.ledger.database import Db, in_scopes
from dropdex.model.paths.scopes import Scopes

_MAX_COPIES = 2_000  # Of one chunk. Each is compared with the folder before it is named.
_MAX_REPEATS = 2  # Of a chunk in one section of a file, such as a footer.


class LiveChunk(NamedTuple):
    """A chunk that answers, of one file. `before` and `after` are the records next to it in the same run of prose."""

    id: int
    text: str
    path: str
    stale: int
    heading: str
    before: int | None
    after: int | None
    version_id: int
    position: int
    # These are ids of texts, under which vectors are stored.
    text_id: int
    text_before: int | None
    text_after: int | None
    heading_text: int | None
    opening_text: int  # Of the file's first chunk.
    shown: str | None  # What an agent reads of it, where that is not its text.


def live_texts(db: Db, ids: Sequence[int]) -> dict[int, int]:
    """The text id of each of the records that is live."""
    query = "SELECT id, text_id FROM live_chunks WHERE id IN (SELECT value FROM json_each(?))"
    return dict(db.execute(query, (json.dumps(ids),)))


_BESIDE = """LEFT JOIN chunks {0} ON {0}.version_id = l.version_id AND {0}.position = l.position {1}
             AND {0}.heading = l.heading AND {0}.first_row IS NULL AND l.first_row IS NULL"""
_RECORD = """(SELECT id FROM records r INDEXED BY records_by_file WHERE r.file_id = l.file_id
              AND r.text_id = {0}.text_id AND r.heading = l.heading AND r.occurrence = {0}.occurrence
              AND r.state != 'retired')"""
_LIVE_CHUNKS = f"""
    SELECT l.id, t.text, l.path, l.stale, l.heading, {_RECORD.format("b")}, {_RECORD.format("a")},
           l.version_id, l.position, l.text_id, b.text_id, a.text_id,
           (SELECT text_id FROM headings WHERE version_id = l.version_id AND heading = l.heading),
           (SELECT text_id FROM chunks WHERE version_id = l.version_id AND position = 0),
           (SELECT shown FROM chunks WHERE version_id = l.version_id AND position = l.position)
    FROM live_chunks l CROSS JOIN texts t ON t.id = l.text_id
    {_BESIDE.format("b", "- 1")} {_BESIDE.format("a", "+ 1")}
    WHERE l.id IN (SELECT value FROM json_each(?))"""


def live_chunks(db: Db, ids: Sequence[int]) -> list[LiveChunk]:
    return list(map(LiveChunk._make, db.execute(_LIVE_CHUNKS, (json.dumps(ids),))))


def copies(
    db: Db, index_id: int, scopes: Scopes, version_id: int, span: tuple[int, int, int]
) -> list[tuple[str, set[int]]]:
    """The documents that have a version's chunk, each with the positions around it where it has the same chunks.

    `span` has the first position to compare, that of the chunk, and the last.
    """
    condition, values = in_scopes("f.path", scopes)
    query = f"""SELECT f.path, (
                    SELECT json_group_array(own.position) FROM chunks own CROSS JOIN chunks other
                    ON other.version_id = c.version_id AND other.position = own.position + c.position - a.position
                    WHERE own.version_id = a.version_id AND own.position BETWEEN ? AND ?
                    AND other.text_id = own.text_id AND other.shown IS own.shown)
                FROM chunks a CROSS JOIN chunks c ON c.text_id = a.text_id AND c.occurrence < {_MAX_REPEATS}
                CROSS JOIN files f ON (f.live = c.version_id OR f.provisional = c.version_id)
                WHERE a.version_id = ? AND a.position = ? AND +f.index_id = ? AND NOT f.is_fact AND {condition}
                LIMIT {_MAX_COPIES}"""
    rows = db.execute(query, (span[0], span[2], version_id, span[1], index_id, *values))
    return sorted((path, set(json.loads(positions))) for path, positions in rows)


def vectors(db: Db, ids: Sequence[int], size: int) -> bytes:
    """The records' vectors end to end, each of `size` bytes. One that is not there is all zeros."""
    query = """SELECT v.vector FROM json_each(?) j LEFT JOIN records r ON r.id = j.value
               LEFT JOIN vectors v ON v.text_id = r.text_id AND v.index_id = r.index_id"""
    return _joined(db.execute(query, (json.dumps(ids),)), size)


def text_vectors(db: Db, index_id: int, ids: Sequence[int], size: int) -> bytes:
    """Like `vectors`, by text id."""
    query = "SELECT vector FROM json_each(?) j LEFT JOIN vectors ON text_id = j.value AND index_id = ?"
    return _joined(db.execute(query, (json.dumps(ids), index_id)), size)


def names(db: Db, index_id: int) -> str:
    """A line for each document: its path, a tab, and its own title if it has one."""
    query = """SELECT group_concat(path || char(9) || coalesce(json_extract(properties, '$.title'), ''), char(10))
               FROM files f CROSS JOIN versions v ON v.id = coalesce(f.answering, f.wanted)
               WHERE index_id = ? AND NOT is_fact AND v.state != 'failed'"""
    return db.execute(query, (index_id,)).fetchone()[0] or ""


def opening(db: Db, index_id: int, path: str, chunks: int) -> str:
    """The text of the file's first chunks."""
    query = """SELECT group_concat(text, ' ') FROM files f CROSS JOIN chunks c ON c.version_id = f.answering
               CROSS JOIN texts t ON t.id = c.text_id WHERE index_id = ? AND path = ? AND position < ?"""
    return db.execute(query, (index_id, path, chunks)).fetchone()[0] or ""


def _joined(rows: Iterable[tuple[bytes | None]], size: int) -> bytes:
    return b"".join([vector if vector and len(vector) == size else bytes(size) for (vector,) in rows])
