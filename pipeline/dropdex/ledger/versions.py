"""Versions and their chunks: what a run of bytes became. Nothing here knows of paths."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass

import msgspec

from dropdex.blocks import Chunk
from dropdex.errors import Problem
from dropdex.ledger.database import Db
from dropdex.ledger.notes import dump
from dropdex.readers import Notice

Recipe = Callable[[str | None, bool], str]
"""How one path would be read now, given the format found in it and whether that reading was troubled."""

TROUBLED = "(v.problem IS NOT NULL OR v.warnings != '[]')"


@dataclass(frozen=True)
class Unread:
    """A version that waits for a read job, with one of the files that have its bytes."""

    id: int
    digest: str
    index_id: int
    name: bytes
    path: str
    size: int
    rank: float
    next_page: int
    chunks: int
    attempts: int


def find_or_add(db: Db, digest: str, recipe: Recipe) -> int:
    rows = db.execute(f"SELECT id, recipe, format, {TROUBLED} FROM versions v WHERE digest = ?", (digest,))
    for id, made_by, format, troubled in rows.fetchall():
        if made_by == recipe(format, bool(troubled)):
            return int(id)
    insert = "INSERT INTO versions (digest, recipe) VALUES (?, ?) RETURNING id"
    return int(db.execute(insert, (digest, recipe(None, False))).fetchall()[0][0])


def unread(db: Db, limit: int) -> Generator[Unread, None, None]:
    """The most urgent first. A version comes once for each file that wants it."""
    rows = db.execute(
        """SELECT v.id, v.digest, f.index_id, f.name, f.path, f.size, f.rank, v.next_page, v.chunks, v.attempts
           FROM files f INDEXED BY files_by_stage CROSS JOIN versions v ON v.id = f.wanted
           WHERE f.stage = 'read' AND v.state = 'unread' ORDER BY f.rank DESC LIMIT ?""",
        (limit,),
    )
    try:
        yield from (Unread(*row) for row in rows)
    finally:
        rows.close()


def is_unread(db: Db, version_id: int) -> bool:
    return bool(
        db.execute("SELECT 1 FROM versions WHERE id = ? AND state = 'unread'", (version_id,)).fetchone()
    )


def put_chunks(db: Db, version_id: int, start: int, chunks: Sequence[Chunk]) -> None:
    """Store the chunks from position `start` on, in place of any that a job which died left there."""
    cut(db, version_id, start)
    digests = [hashlib.sha256(chunk.text.encode()).digest()[:16] for chunk in chunks]
    db.executemany(
        "INSERT OR IGNORE INTO texts (digest, text) VALUES (?, ?)",
        zip(digests, (chunk.text for chunk in chunks), strict=True),
    )
    db.executemany(
        """INSERT INTO chunks
           SELECT ?1, ?2, t.id, ?3,
                  (SELECT coalesce(max(occurrence) + 1, 0) FROM chunks
                   WHERE text_id = t.id AND version_id = ?1 AND heading = ?3), ?4, ?5, ?6, ?7
           FROM texts t WHERE t.digest = ?8""",
        (
            (
                version_id,
                position,
                chunk.heading or "",
                chunk.page,
                chunk.sheet,
                *(chunk.rows or (None, None)),
                key,
            )
            for position, (chunk, key) in enumerate(zip(chunks, digests, strict=True), start)
        ),
    )


def cut(db: Db, version_id: int, start: int) -> None:
    """Delete the chunks from `start` on, and the texts and vectors that nothing else uses."""
    delete = "DELETE FROM chunks WHERE version_id = ? AND position >= ? RETURNING text_id"
    texts = set(db.execute(delete, (version_id, start)).fetchall())
    unused = "NOT EXISTS (SELECT 1 FROM chunks WHERE text_id = ?1)"
    db.executemany(f"DELETE FROM vectors WHERE text_id = ?1 AND {unused}", texts)
    db.executemany(f"DELETE FROM texts WHERE id = ?1 AND {unused}", texts)


def end_part(
    db: Db, version_id: int, chunks: int, next_page: int, notices: Sequence[Notice], details: dict[str, str]
) -> list[Notice]:
    """Record a complete part, and return the notices of all parts so far."""
    earlier, known = db.execute(
        "SELECT notices, details FROM versions WHERE id = ?", (version_id,)
    ).fetchone()
    every = [*msgspec.json.decode(earlier, type=list[Notice]), *notices]
    merged = msgspec.json.decode(known, type=dict[str, str])
    for key, value in details.items():  # Such as the pages that OCR read, which each part adds to.
        merged[key] = value if merged.get(key, value) == value else f"{merged[key]}, {value}"
    db.execute(
        "UPDATE versions SET chunks = ?, next_page = ?, attempts = 0, notices = ?, details = ? WHERE id = ?",
        (chunks, next_page, dump(every), dump(merged), version_id),
    )
    return every


def finish(
    db: Db,
    version_id: int,
    recipe: Recipe,
    format: str | None,
    problem: Problem | None,
    warnings: Sequence[Problem] = (),
) -> None:
    if problem:
        cut(db, version_id, 0)
    db.execute(
        """UPDATE versions SET state = iif(?1 IS NULL, 'read', 'failed'), problem = ?1, warnings = ?2, format = ?3,
           recipe = ?4, chunks = iif(?1 IS NULL, chunks, 0), notices = '[]' WHERE id = ?5""",
        (
            problem and dump(problem),
            dump(warnings),
            format,
            recipe(format, bool(problem or warnings)),
            version_id,
        ),
    )


def strike(db: Db, version_id: int, weight: int) -> int:
    """Count a job that started on the version and died, and return the count."""
    update = "UPDATE versions SET attempts = attempts + ? WHERE id = ? RETURNING attempts"
    return int(sum(row[0] for row in db.execute(update, (weight, version_id)).fetchall()))


def renew(db: Db, version_id: int, recipe: Recipe) -> int:
    """The same bytes as an unread version. The old one is never chosen again, and answers while it is live."""
    db.execute("UPDATE versions SET recipe = '' WHERE id = ?", (version_id,))
    (digest,) = db.execute("SELECT digest FROM versions WHERE id = ?", (version_id,)).fetchone()
    return find_or_add(db, digest, recipe)


def release(db: Db, version_ids: Iterable[int | None], now: float) -> None:
    """Mark versions that a file let go of. `sweep` looks whether another still has them."""
    db.executemany(
        "UPDATE versions SET unused_since = ? WHERE id = ?", ((now, id) for id in version_ids if id)
    )


def sweep(db: Db, before: float, limit: int = 200) -> bool:
    """Delete versions that no file has used since `before`. True if there may be more."""
    db.execute("DELETE FROM removals WHERE at < ?", (before,))
    rows = db.execute(
        """SELECT id, EXISTS (SELECT 1 FROM files WHERE wanted = v.id OR live = v.id)
           FROM versions v WHERE unused_since < ? LIMIT ?""",
        (before, limit),
    ).fetchall()
    for id, used in rows:
        if used:
            db.execute("UPDATE versions SET unused_since = NULL WHERE id = ?", (id,))
        else:
            cut(db, id, 0)
            db.execute("DELETE FROM versions WHERE id = ?", (id,))
    return len(rows) == limit
