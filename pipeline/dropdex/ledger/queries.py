"""Where the files stand, for reports. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from dropdex.blocks import Chunk
from dropdex.errors import Problem
from dropdex.ledger import notes
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.files import PENDING, problem_from
from dropdex.reports import FileReport, moment
from dropdex.scopes import Scopes

BYTES_PER_CHUNK = 450  # In prose. It serves to estimate what is not read yet.
_MOSTLY_NOT_TEXT = ("pdf", "pptx", "png", "jp%g", "tif%")


@dataclass(frozen=True)
class Backlog:
    files: int
    unread_bytes: int  # Of text, roughly, and at least a chunk's worth for each file.
    oldest: float | None  # When the file that has waited longest began to wait.


@dataclass(frozen=True)
class Unanswered:
    """Files that share a stage and a problem code, and are not searchable in their current version."""

    stage: str
    count: int
    absent: int
    paths: tuple[str, ...]
    problem: Problem | None  # Of the first path.


def reports(db: Db, index_id: int, scopes: Scopes) -> Iterator[tuple[bytes, FileReport]]:
    condition, values = in_scopes("path", scopes)
    rows = db.execute(
        f"""SELECT name, path, stage, live IS NOT NULL AND live IS NOT wanted, coalesce(v.chunks, 0), indexed_at,
                   f.problem, coalesce(v.warnings, '[]')
            FROM files f LEFT JOIN versions v ON v.id = live WHERE index_id = ? AND {condition}""",
        (index_id, *values),
    )
    for name, path, stage, stale, chunks, indexed_at, stored, noted in rows:
        problem = problem_from(stored)
        warnings = () if noted == "[]" else msgspec.json.decode(noted, type=list[Problem])
        yield (
            name,
            FileReport(
                path,
                "pending" if stage in ("read", "write") else stage,
                bool(stale),
                chunks,
                indexed_at and moment(indexed_at),
                problem and problem.about(path),
                tuple(warning.about(path) for warning in warnings),
            ),
        )


def details(db: Db, index_id: int, path: str) -> dict[str, str]:
    query = """SELECT format, substr(digest, 1, 12), details FROM files JOIN versions v ON v.id = wanted
               WHERE index_id = ? AND path = ?"""
    format, version, found = db.execute(query, (index_id, path)).fetchone() or (None, None, "{}")
    named = {key: value for key, value in (("format", format), ("version", version)) if value}
    return named | msgspec.json.decode(found, type=dict[str, str])


def chunks(db: Db, index_id: int, path: str, start: int, limit: int) -> list[Chunk]:
    """The live chunks of one file, from position `start` on."""
    rows = db.execute(
        """SELECT t.text, page, sheet, first_row, last_row, heading
           FROM files f JOIN chunks c ON c.version_id = f.live JOIN texts t ON t.id = c.text_id
           WHERE f.index_id = ? AND f.path = ? AND position >= ? ORDER BY position LIMIT ?""",
        (index_id, path, start, limit),
    )
    return [
        Chunk(text, page, sheet, first and (first, last), heading or None)
        for text, page, sheet, first, last, heading in rows
    ]


def unanswered(db: Db, index_id: int, scopes: Scopes, facts: bool) -> list[Unanswered]:
    condition, scope_values = in_scopes("path", scopes)
    where = f"""FROM files INDEXED BY files_by_stage WHERE stage = ? AND index_id = ? AND is_fact = ?
                AND {condition}"""
    found = []
    for stage in ("failed", "write", "read"):
        values = (stage, index_id, facts, *scope_values)
        groups = db.execute(
            f"SELECT json_extract(problem, '$.code'), count(*), count(*) - count(live) {where} GROUP BY 1",
            values,
        )
        for code, count, absent in groups.fetchall():
            first = f"SELECT path, problem {where} AND json_extract(problem, '$.code') IS ? ORDER BY rank DESC LIMIT 5"
            rows = db.execute(first, (*values, code)).fetchall()
            found.append(
                Unanswered(stage, count, absent, tuple(row[0] for row in rows), problem_from(rows[0][1]))
            )
    return found


def answers(db: Db, index_id: int, scopes: Scopes, facts: bool = False) -> bool:
    """Whether any file in the scopes has a live version."""
    condition, values = in_scopes("path", scopes)
    query = f"SELECT 1 FROM files WHERE index_id = ? AND is_fact = ? AND +live IS NOT NULL AND {condition}"
    return db.execute(query, (index_id, facts, *values)).fetchone() is not None


def backlog(db: Db, index_id: int) -> Backlog:
    bulky = " OR ".join(f"path LIKE '%.{suffix}'" for suffix in _MOSTLY_NOT_TEXT)
    query = f"""SELECT count(*), coalesce(sum(iif(stage = 'read', max(size / iif({bulky}, 15, 1), ?), 0)), 0),
                       min(pending_since)
                FROM files INDEXED BY files_by_stage WHERE {PENDING} AND index_id = ?"""
    return Backlog(*db.execute(query, (BYTES_PER_CHUNK, index_id)).fetchone())


def waits(db: Db, index_id: int, since: float, unchanged_after: float, scopes: Scopes = None) -> bool:
    """Whether a file that was pending at `since` still is. One that goes on changing, or is out of sight, is not."""
    condition, values = in_scopes("path", scopes)
    query = f"""SELECT 1 FROM files INDEXED BY files_by_stage
                WHERE {PENDING} AND index_id = ? AND pending_since <= ? AND changed_at <= ? AND {condition}
                AND (stage = 'write' OR path NOT IN (
                    SELECT j.value FROM notes, json_each(notes.value) j WHERE notes.key = ?
                    UNION SELECT path FROM alert_files WHERE alert_id IN
                        (SELECT id FROM alerts WHERE kind = 'folder_missing' AND resolved_at IS NULL)))"""
    found = db.execute(query, (index_id, since, unchanged_after, *values, notes.UNSETTLED.key))
    return found.fetchone() is not None


def counts(db: Db, index_id: int) -> dict[str, int]:
    query = f"SELECT iif({PENDING}, 'pending', stage), count(*) FROM files WHERE index_id = ? GROUP BY 1"
    return dict.fromkeys(("indexed", "pending", "failed", "skipped"), 0) | dict(
        db.execute(query, (index_id,))
    )
