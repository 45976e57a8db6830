"""Versions and their chunks. A version is the result of reading some bytes, and belongs to no path."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass

import msgspec

from dropdex.errors import Problem
from dropdex.ledger.answers import table_cards
from dropdex.ledger.database import Db
from dropdex.ledger.keyvalue import dump
from dropdex.ledger.pipeline.heading_vectors import text_digest
from dropdex.model.content.blocks import Chunk, ChunkKind, Properties
from dropdex.model.content.left_out import Counts
from dropdex.readers import Notice

Recipe = Callable[[str | None, bool], str]
"""Gives a path's current recipe from the format that was found, and whether reading it had problems."""

_KEPT_PER_FILE = 3  # Enough that an undone edit is not embedded again.
# For a row `f` of files: the version that it answers with has other bytes than it was last seen to have.
REPLACED = """(f.answering IS NOT NULL AND f.answering IS NOT f.wanted AND
    (SELECT digest FROM versions WHERE id = f.answering) IS NOT (SELECT digest FROM versions WHERE id = f.wanted))"""
HAD_PROBLEMS = "(v.problem IS NOT NULL OR v.warnings != '[]')"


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
    awaits_scan: bool  # The file's stamp was cleared, and no scan has found the file since.
    pages: int | None = None  # Known once its first pages have been read.


def find_or_add(db: Db, digest: str, size: int, recipe: Recipe) -> int:
    rows = db.execute(
        f"SELECT id, recipe, format, {HAD_PROBLEMS} FROM versions v WHERE digest = ?", (digest,)
    )
    for id, made_by, format, had_problems in rows.fetchall():
        if made_by == recipe(format, bool(had_problems)):
            return int(id)
    insert = "INSERT INTO versions (digest, hashed_bytes, recipe) VALUES (?, ?, ?) RETURNING id"
    return int(db.execute(insert, (digest, size, recipe(None, False))).fetchall()[0][0])


def unread(db: Db, limit: int) -> Generator[Unread, None, None]:
    """The most urgent first. A version comes once for each file that wants it."""
    rows = db.execute(
        """SELECT v.id, v.digest, f.index_id, f.name, f.path, f.size, f.rank, v.next_page, v.chunks,
                  v.attempts, f.stamp = '', CAST(json_extract(v.details, '$.pages') AS INTEGER)
           FROM files f INDEXED BY files_by_stage CROSS JOIN versions v ON v.id = f.wanted
           WHERE f.stage = 'read' AND v.state = 'unread' ORDER BY f.rank DESC LIMIT ?""",
        (limit,),
    )
    try:
        yield from (Unread(*row) for row in rows)
    finally:
        rows.close()


def progress(db: Db, version_id: int) -> tuple[int, int] | None:
    """The next page and the number of chunks so far, if the version is unread and a file still wants it."""
    query = """SELECT next_page, chunks FROM versions WHERE id = ?1 AND state = 'unread'
               AND EXISTS (SELECT 1 FROM files WHERE wanted = ?1)"""
    row = db.execute(query, (version_id,)).fetchone()
    return (row[0], row[1]) if row else None


def is_unread(db: Db, version_id: int) -> bool:
    return bool(
        db.execute("SELECT 1 FROM versions WHERE id = ? AND state = 'unread'", (version_id,)).fetchone()
    )


def put_chunks(db: Db, version_id: int, start: int, chunks: Sequence[Chunk]) -> None:
    """Store the chunks from position `start` on, in place of any that a job which died left there."""
    delete_chunks(db, version_id, start)
    db.executemany(
        "INSERT INTO cells VALUES (?, ?, ?)",
        ((version_id, at, dump(chunk.tables)) for at, chunk in enumerate(chunks, start) if chunk.tables),
    )
    digests = [text_digest(chunk.text) for chunk in chunks]
    db.executemany(
        "INSERT OR IGNORE INTO texts (digest, text) VALUES (?, ?)",
        zip(digests, (chunk.text for chunk in chunks), strict=True),
    )
    db.executemany(
        """INSERT INTO chunks
           SELECT ?1, ?2, t.id, ?3,
                  (SELECT coalesce(max(occurrence) + 1, 0) FROM chunks
                   WHERE text_id = t.id AND version_id = ?1 AND heading = ?3), ?4, ?5, ?6, ?7, ?9, ?10, ?11, ?12,
                  ?13, ?14, ?15, ?16, ?17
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
                dump(chunk.links) if chunk.links else None,
                chunk.part,
                chunk.gap,
                chunk.repeated,
                dump(chunk.opens) if chunk.opens else None,
                chunk.shown or None,
                chunk.own,
                int(chunk.kind),
                chunk.unwrapped or None,
            )
            for position, (chunk, key) in enumerate(zip(chunks, digests, strict=True), start)
        ),
    )


def count_figures(db: Db, version_id: int | None) -> int:
    query = "SELECT count(*) FROM chunks WHERE version_id = ? AND kind = ?"
    return int(db.execute(query, (version_id, ChunkKind.FIGURES)).fetchone()[0])


def put_properties(db: Db, version_id: int, properties: Properties) -> None:
    if properties != Properties():  # A later part of a paged file may have none.
        db.execute("UPDATE versions SET properties = ? WHERE id = ?", (dump(properties), version_id))


def delete_chunks(db: Db, version_id: int, start: int) -> None:
    """Delete the chunks from `start` on, and the texts and vectors that nothing else uses."""
    db.execute("DELETE FROM cells WHERE version_id = ? AND position >= ?", (version_id, start))
    db.execute("DELETE FROM table_cards WHERE version_id = ?", (version_id,))
    delete = "DELETE FROM chunks WHERE version_id = ? AND position >= ? RETURNING text_id"
    texts = set(db.execute(delete, (version_id, start)).fetchall())
    texts.update(db.execute("DELETE FROM headings WHERE version_id = ? RETURNING text_id", (version_id,)))
    unused = """NOT EXISTS (SELECT 1 FROM chunks WHERE text_id = ?1)
                AND NOT EXISTS (SELECT 1 FROM headings WHERE text_id = ?1)"""
    for table in ("vectors", "unembedded_headings"):
        db.executemany(f"DELETE FROM {table} WHERE text_id = ?1 AND {unused}", texts)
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


def add_left_out(db: Db, version_id: int, counts: Counts) -> Counts:
    """Add the counts of a complete part, and return those of all parts so far."""
    (earlier,) = db.execute("SELECT left_out FROM versions WHERE id = ?", (version_id,)).fetchone()
    total = Counter(msgspec.json.decode(earlier, type=dict[str, int])) + Counter(counts)
    if counts:
        db.execute("UPDATE versions SET left_out = ? WHERE id = ?", (dump(dict(total)), version_id))
    return total


def has_only(db: Db, version_id: int, mark: str) -> bool:
    """Whether the chunks hold nothing but this mark and white space."""
    query = """SELECT 1 FROM chunks CROSS JOIN texts t ON t.id = text_id
               WHERE version_id = ? AND trim(replace(text, ?, ''), char(10, 32)) != '' LIMIT 1"""
    return db.execute(query, (version_id, mark)).fetchone() is None


def finish(
    db: Db,
    version_id: int,
    recipe: Recipe,
    format: str | None,
    problem: Problem | None,
    warnings: Sequence[Problem] = (),
) -> None:
    if problem:
        delete_chunks(db, version_id, 0)
    table_cards.add(db, version_id)
    db.execute(
        """UPDATE versions SET state = iif(?1 IS NULL, 'read', 'failed'), problem = ?1, warnings = ?2, format = ?3,
           recipe = ?4, chunks = iif(?1 IS NULL, chunks, 0), notices = '[]',
           characters = (SELECT total(length(coalesce(shown, text)) - repeated)
                         FROM chunks CROSS JOIN texts t ON t.id = text_id WHERE version_id = ?5)
           WHERE id = ?5""",
        (
            problem and dump(problem),
            dump(warnings),
            format,
            recipe(format, bool(problem or warnings)),
            version_id,
        ),
    )


def add_attempts(db: Db, version_id: int, weight: int) -> int:
    """Count a job that started on the version and died, and return the count."""
    update = "UPDATE versions SET attempts = attempts + ? WHERE id = ? RETURNING attempts"
    return int(sum(row[0] for row in db.execute(update, (weight, version_id)).fetchall()))


def renew(db: Db, version_id: int, recipe: Recipe) -> int:
    """A new, unread version of the same bytes. The old one is never reused, but is searched while it is live."""
    db.execute("UPDATE versions SET recipe = '' WHERE id = ?", (version_id,))
    digest, size = db.execute(
        "SELECT digest, hashed_bytes FROM versions WHERE id = ?", (version_id,)
    ).fetchone()
    return find_or_add(db, digest, size, recipe)


def release(db: Db, version_ids: Iterable[int | None], now: float, file_id: int | None = None) -> None:
    """Mark versions that a file no longer uses. `sweep` checks whether another file does."""
    update = "UPDATE versions SET unused_since = ?, released_by = ? WHERE id = ?"
    db.executemany(update, ((now, file_id, id) for id in version_ids if id))


def prune(db: Db, file_id: int) -> None:
    """Delete all but the newest of a file's unused versions, so that a file which keeps changing piles up none."""
    expired = db.execute(
        """UPDATE versions SET unused_since = 0 WHERE id IN (SELECT id FROM versions
           WHERE released_by = ? AND unused_since IS NOT NULL ORDER BY unused_since DESC LIMIT -1 OFFSET ?)""",
        (file_id, _KEPT_PER_FILE),
    )
    if expired.rowcount:
        sweep(db, before=1)


def sweep(db: Db, before: float, limit: int = 200) -> bool:
    """Delete versions that no file has used since `before`. True if there may be more."""
    db.execute("DELETE FROM removals WHERE at < ?", (before,))
    # Until a file's next version is read, the file still has records of the one that it released.
    rows = db.execute(
        """SELECT id, EXISTS (SELECT 1 FROM files WHERE wanted = v.id OR live = v.id OR provisional = v.id)
           FROM versions v WHERE unused_since < ?
           AND NOT EXISTS (SELECT 1 FROM files WHERE id = released_by AND stage = 'read') LIMIT ?""",
        (before, limit),
    ).fetchall()
    for id, used in rows:
        if used:
            db.execute("UPDATE versions SET unused_since = NULL WHERE id = ?", (id,))
        else:
            delete_chunks(db, id, 0)
            db.execute("DELETE FROM versions WHERE id = ?", (id,))
    return len(rows) == limit
