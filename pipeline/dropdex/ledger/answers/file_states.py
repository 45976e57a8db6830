"""Read-only queries about the files' states, for reports."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from dropdex.errors import Problem
from dropdex.ledger import keyvalue
from dropdex.ledger.answers import cells, version_properties
from dropdex.ledger.database import Db, in_scopes, seek_scopes
from dropdex.ledger.pipeline import versions
from dropdex.ledger.pipeline.files import PENDING, problem_from
from dropdex.ledger.states import Stage
from dropdex.model.content import left_out
from dropdex.model.content.blocks import Chunk
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.reports import FileReport, to_datetime

BYTES_PER_CHUNK = 450  # In prose. Used to estimate the chunks of files that are not read yet.
_MOSTLY_NOT_TEXT = ("pdf", "pptx", "png", "jp%g", "tif%")
# An edit that has been read lacks only the vectors of the text that changed, so it is not absent.
_ABSENT = "live IS NULL AND (indexed_at IS NULL OR provisional IS NOT wanted)"


@dataclass(frozen=True)
class Backlog:
    files: int
    unread_bytes: int  # Of text, roughly, and at least a chunk's worth for each file.
    oldest: float | None  # When the file that has waited longest began to wait.
    unread: int


@dataclass(frozen=True)
class UnindexedGroup:
    """Files that share a stage and a problem code, and are not searchable in their current version."""

    stage: Stage
    count: int
    absent: int
    paths: tuple[str, ...]
    problem: Problem | None  # Of the first path.


_counts = msgspec.json.Decoder(dict[str, int])


def reports(db: Db, index_id: int, scopes: Scopes) -> Iterator[tuple[bytes, FileReport]]:
    condition, values = seek_scopes("path", scopes)
    rows = db.execute(
        f"""SELECT name, path, stage, v.id IS NOT NULL AND v.id IS NOT wanted, iif(live, v.chunks, 0),
                   indexed_at, f.problem, coalesce(v.warnings, '[]'), v.id IS NOT NULL AND live IS NULL,
                   iif(stage = 'skipped', (SELECT left_out FROM versions WHERE id = wanted), v.left_out)
            FROM files f LEFT JOIN versions v ON v.id = answering AND NOT {versions.REPLACED}
            WHERE index_id = ? AND {condition}""",
        (index_id, *values),
    )
    for name, path, stage, stale, chunks, indexed_at, stored, noted, provisional, unseen in rows:
        problem = problem_from(stored)
        warnings = () if noted == "[]" else msgspec.json.decode(noted, type=list[Problem])
        yield (
            name,
            FileReport(
                path,
                "pending" if stage in (Stage.READ, Stage.WRITE) else stage,
                bool(stale),
                chunks,
                indexed_at and to_datetime(indexed_at),
                problem and problem.about(path),
                tuple(warning.about(path) for warning in warnings),
                provisional=bool(provisional),
                left_out={} if unseen in (None, "{}") else left_out.by_kind(_counts.decode(unseen)),
            ),
        )


def details(db: Db, index_id: int, path: str) -> dict[str, str]:
    query = """SELECT v.id, format, substr(digest, 1, 12), details, left_out
               FROM files JOIN versions v ON v.id = wanted
               WHERE index_id = ? AND path = ?"""
    if not (row := db.execute(query, (index_id, path)).fetchone()):
        return {}
    version_id, format, version, found, unseen = row
    properties = version_properties.properties(db, version_id)
    tables = max((rows.table for rows in cells.table_rows(db, version_id, only_first=True)), default=0)
    named = {
        "format": format,
        "version": version,
        "title": properties.title,
        "date": properties.date,
        "tables": tables,
    }
    stated = msgspec.json.decode(found, type=dict[str, str]) | left_out.as_details(_counts.decode(unseen))
    return {key: str(value) for key, value in named.items() if value} | stated


def chunks(db: Db, index_id: int, path: str, start: int, limit: int) -> list[Chunk]:
    """The chunks that answer for one file, from position `start` on."""
    rows = db.execute(
        """SELECT t.text, page, sheet, first_row, last_row, heading, part, coalesce(shown, '')
           FROM files f JOIN chunks c ON c.version_id = f.answering JOIN texts t ON t.id = c.text_id
           WHERE f.index_id = ? AND f.path = ? AND position >= ? ORDER BY position LIMIT ?""",
        (index_id, path, start, limit),
    )
    return [
        Chunk(text, page, sheet, first and (first, last), heading or None, part=part, shown=shown)
        for text, page, sheet, first, last, heading, part, shown in rows
    ]


def unindexed(db: Db, index_id: int, scopes: Scopes, facts: bool) -> list[UnindexedGroup]:
    condition, scope_values = in_scopes("path", scopes)
    where = f"""FROM files INDEXED BY files_by_stage WHERE stage = ? AND index_id = ? AND is_fact = ?
                AND {condition}"""
    found = []
    for stage in (Stage.FAILED, Stage.WRITE, Stage.READ):
        values = (stage, index_id, facts, *scope_values)
        groups = db.execute(
            f"SELECT json_extract(problem, '$.code'), count(*), sum({_ABSENT}) {where} GROUP BY 1",
            values,
        )
        for code, count, absent in groups.fetchall():
            first = f"SELECT path, problem {where} AND json_extract(problem, '$.code') IS ? ORDER BY rank DESC LIMIT 5"
            rows = db.execute(first, (*values, code)).fetchall()
            found.append(
                UnindexedGroup(stage, count, absent, tuple(row[0] for row in rows), problem_from(rows[0][1]))
            )
    return found


def answering_paths(db: Db, index_id: int, scopes: Scopes, limit: int) -> list[str]:
    """Some of the documents in the scopes that answer, by keywords at least."""
    condition, values = in_scopes("path", scopes)
    query = (
        f"SELECT path FROM files WHERE index_id = ? AND NOT is_fact AND answering IS NOT NULL AND {condition}"
    )
    return [path for (path,) in db.execute(f"{query} LIMIT ?", (index_id, *values, limit))]


def backlog(db: Db, index_id: int) -> Backlog:
    bulky = " OR ".join(f"path LIKE '%.{suffix}'" for suffix in _MOSTLY_NOT_TEXT)
    query = f"""SELECT count(*), coalesce(sum(iif(stage = 'read', max(size / iif({bulky}, 15, 1), ?), 0)), 0),
                       min(pending_since), coalesce(sum(stage = 'read'), 0)
                FROM files INDEXED BY files_by_stage WHERE {PENDING} AND index_id = ?"""
    return Backlog(*db.execute(query, (BYTES_PER_CHUNK, index_id)).fetchone())


def waits(db: Db, index_id: int, since: float, provisional: bool = True) -> bool:
    """Whether a file that was pending at `since` still is, and can be finished.

    A file cannot be read while it is unreachable, or while its bytes are gone and it keeps changing. Without
    `provisional`, a file whose current version answers by keywords does not count.
    """
    query = f"""SELECT 1 FROM files INDEXED BY files_by_stage
                WHERE {PENDING} AND index_id = ? AND pending_since <= ?
                AND (? OR provisional IS NULL OR provisional != wanted) AND (stage = 'write' OR NOT (
                    stamp = '' AND path IN (SELECT j.value FROM notes, json_each(notes.value) j WHERE notes.key = ?)
                    OR path IN (SELECT path FROM alert_files WHERE alert_id IN (SELECT id FROM alerts
                        WHERE kind IN ('folder_missing', 'mass_delete') AND resolved_at IS NULL))))"""
    return db.execute(query, (index_id, since, provisional, keyvalue.CHANGING.key)).fetchone() is not None


def has_unsearchable_backlog(db: Db, index_id: int) -> bool:
    query = f"SELECT 1 FROM files INDEXED BY files_by_stage WHERE {PENDING} AND index_id = ? AND indexed_at IS NULL"
    return db.execute(query, (index_id,)).fetchone() is not None


def counts(db: Db, index_id: int) -> dict[str, int]:
    query = f"SELECT iif({PENDING}, 'pending', stage), count(*) FROM files WHERE index_id = ? GROUP BY 1"
    return dict.fromkeys(("indexed", "pending", "failed", "skipped"), 0) | dict(
        db.execute(query, (index_id,))
    )
