"""A version's chunks in reading order, from which passages are made."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from dropdex.ledger.database import Db
from dropdex.model.content.blocks import ChunkKind

JOINT, BARRIER = "\x01", "\x02"  # No text has control characters.


@dataclass(frozen=True, slots=True)
class StoredChunk:
    position: int
    text: str  # As an agent reads it.
    heading: str
    page: int | None
    sheet: str | None
    first_row: int | None
    last_row: int | None
    part: str | None
    links: str | None  # JSON. Few chunks end up in a hit, so it is decoded only then.
    gap: str
    repeated: int
    has_rows: int = 0  # Rows of a table begin in it.
    laid_out: int = 0  # It has lines that are laid out as on their page, or rows of a grid.


def between(db: Db, version_id: int, start: int, stop: int) -> list[StoredChunk]:
    """The chunks from position `start` up to, but not including, `stop`."""
    rows = db.execute(
        """SELECT position, coalesce(shown, text), heading, page, sheet, first_row, last_row, part, links,
                  coalesce(gap, char(10)), repeated,
                  EXISTS (SELECT 1 FROM cells WHERE version_id = c.version_id AND position = c.position),
                  shown IS NOT NULL
           FROM chunks c CROSS JOIN texts t ON t.id = c.text_id
           WHERE version_id = ? AND position >= ? AND position < ? ORDER BY position""",
        (version_id, start, stop),
    )
    return [StoredChunk(*row) for row in rows]


def of_page(db: Db, version_id: int, page: int) -> tuple[int, int]:
    """The position of the page's first chunk, and the one after its last."""
    query = "SELECT min(position), max(position) + 1 FROM chunks WHERE version_id = ? AND page = ?"
    start, stop = db.execute(query, (version_id, page)).fetchone()
    return start or 0, stop or 0


def own_text(db: Db, version_id: int, start: int = 0, stop: int = 2**62, joint: str = JOINT) -> bytes:
    """The file's text, once, in UTF-8. The joint stands between chunks, and `BARRIER` before each part."""
    query = """SELECT CAST(group_concat(added, ?4) AS BLOB) FROM (
                   SELECT iif(part IS NULL OR part IS (SELECT part FROM chunks WHERE version_id = ?1
                                                       AND position = c.position - 1), coalesce(gap, char(10)), ?5)
                          || coalesce(own, substr(coalesce(shown, (SELECT text FROM texts WHERE id = text_id)),
                                                  repeated + 1)) AS added
                   FROM chunks c WHERE version_id = ?1 AND position >= ?2 AND position < ?3 ORDER BY position)"""
    return db.execute(query, (version_id, start, stop, joint, BARRIER)).fetchone()[0] or b""


def laid_out(db: Db, version_id: int) -> list[tuple[int, str, str]]:
    """The position of each chunk that is laid out on a page, its cells, and the same with labels. Both are guesses."""
    query = """SELECT position, unwrapped, text FROM chunks INDEXED BY chunks_laid_out
               CROSS JOIN texts t ON t.id = text_id WHERE version_id = ? AND unwrapped IS NOT NULL"""
    return db.execute(query, (version_id,)).fetchall()


def sample(db: Db, index_id: int, size: int) -> list[str]:
    """The texts of chunks at even steps through the documents. A file counts for at most 500, so no export prevails."""
    query = """SELECT DISTINCT v.id, v.chunks FROM files CROSS JOIN versions v ON v.id = answering
               WHERE index_id = ? AND NOT is_fact AND v.chunks ORDER BY v.id"""
    versions = db.execute(query, (index_id,)).fetchall()
    ends = list(accumulate((min(count, 500) for _, count in versions), initial=0))
    query = (
        "SELECT text FROM chunks CROSS JOIN texts t ON t.id = text_id WHERE version_id = ? AND position = ?"
    )
    query += f" AND kind != {ChunkKind.FIGURES:d}"
    found: list[str] = []
    for at in range(0, ends[-1], ends[-1] // size + 1):
        number = bisect_right(ends, at) - 1
        (id, count), share = versions[number], (at - ends[number]) / (ends[number + 1] - ends[number])
        found += db.execute(query, (id, min(round(count * share), count - 1))).fetchone() or ()
    return found
