"""A file's way from the folder to the index: read, write, and then indexed, failed or skipped.

Every function runs inside the caller's transaction, with the alert and the history that go with its step.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import msgspec

from dropdex.changes import Known, recipe
from dropdex.errors import Problem
from dropdex.folder import path_of
from dropdex.ledger import alerts, history, indexes, records, versions
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.indexes import Index
from dropdex.ledger.notes import dump
from dropdex.redaction import counted
from dropdex.scopes import Scopes, is_fact
from dropdex.settings import Reading

PENDING = "stage IN ('read', 'write')"
SKIPS = ("unsupported", "empty")
_HALF_COPIED = ("corrupt", "empty", "unsupported")  # How a file may look before all of it has arrived.
_INCOMPLETE = ("needs_ocr", "corrupt", "too_large")  # Warnings that mean that some text is missing.
_RETRY_SECONDS = 30
# A file counts as if it had come a second earlier for each of these, so a small one overtakes a large one.
_BYTES_PER_SECOND_OF_RANK = 50_000


@dataclass(frozen=True)
class Sighting:
    """A file that has stopped changing, with its bytes' digest or the reason why there is none."""

    name: bytes
    stamp: str
    size: int
    digest: str | None
    problem: Problem | None
    seen_at: float
    believed_at: float  # Until then a failure may only mean that the copy has paused.


@dataclass(frozen=True)
class _Row:
    id: int
    index_id: int
    in_live_index: bool
    path: str
    wanted: int | None
    live: int | None
    rank: float
    due_at: float | None


def known(db: Db, index_id: int, under: bytes = b"") -> dict[bytes, Known]:
    """The files at or below a name, as the ledger last saw them."""
    select = f"""SELECT f.name, f.path, f.stamp, v.recipe, v.format, {versions.TROUBLED},
                        iif(f.wanted IS NULL, f.problem, NULL)
                 FROM files f LEFT JOIN versions v ON v.id = f.wanted WHERE f.index_id = ?1"""
    if under:
        query = f"{select} AND name = ?2 UNION ALL {select} AND name >= ?3 AND name < ?4"
        rows = db.execute(query, (index_id, under, under + b"/", under + b"0"))
    else:
        rows = db.execute(select, (index_id,))
    return {
        name: Known(path, stamp, made_by, format, bool(troubled), problem_from(problem))
        for name, path, stamp, made_by, format, troubled, problem in rows
    }


def observe(db: Db, index: Index, seen: Sighting, reading: Reading, now: float) -> None:
    path = path_of(seen.name)
    wanted = seen.digest and versions.find_or_add(db, seen.digest, partial(recipe, index.pin, reading, path))
    problem = seen.problem and dump(seen.problem)
    before = db.execute(
        "SELECT id, wanted, problem FROM files WHERE index_id = ? AND name = ?", (index.id, seen.name)
    ).fetchone()
    if before and before[1] == wanted and (wanted or before[2] == problem):
        db.execute("UPDATE files SET stamp = ?, size = ? WHERE id = ?", (seen.stamp, seen.size, before[0]))
        return
    rank = seen.seen_at - seen.size / _BYTES_PER_SECOND_OF_RANK
    file_id = _want(
        db, index.id, seen.name, seen.stamp, seen.size, wanted or None, rank, seen.believed_at, now
    )
    versions.release(db, [before and before[1]], now)
    # Whatever was removed under this name has come back, and under another with these bytes was moved.
    db.execute("DELETE FROM removals WHERE index_id = ? AND name = ?", (index.id, seen.name))
    db.execute("DELETE FROM removals WHERE version_id = ? AND +index_id = ?", (wanted, index.id))
    if index.is_live:
        history.add(db, path, now, "changed" if before else "found", f"{seen.size:,} bytes")
    if seen.problem:
        _conclude(db, _row(db, file_id), seen.problem, seen.stamp, now)
    else:
        advance(db, file_id, now)


def _want(
    db: Db,
    index_id: int,
    name: bytes,
    stamp: str,
    size: int,
    wanted: int | None,
    rank: float,
    due_at: float | None,
    now: float,
) -> int:
    path = path_of(name)
    rows = db.execute(
        """INSERT INTO files (index_id, name, path, is_fact, stamp, size, stage, wanted, rank, due_at,
                              pending_since, changed_at)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'read', ?7, ?8, ?9, ?10, ?10)
           ON CONFLICT (index_id, name) DO UPDATE SET
               stamp = ?5, size = ?6, stage = 'read', wanted = ?7, rank = ?8, due_at = ?9, problem = NULL,
               pending_since = coalesce(pending_since, ?10), changed_at = ?10
           RETURNING id""",
        (index_id, name, path, is_fact(path), stamp, size, wanted, rank, due_at, now),
    )
    return int(rows.fetchall()[0][0])


def advance(db: Db, file_id: int, now: float) -> None:
    """Take a file that waits for its version as far as that version allows."""
    file = _row(db, file_id)
    state, digest, stored = db.execute(
        "SELECT state, digest, problem FROM versions WHERE id = ?", (file.wanted,)
    ).fetchone()
    if problem := problem_from(stored):
        if problem.code not in _HALF_COPIED or (file.due_at or 0) <= now:
            _conclude(db, file, problem, digest, now)
    elif state == "read" and file.wanted:
        db.execute("UPDATE files SET stage = 'write', due_at = NULL WHERE id = ?", (file_id,))
        records.retire_others(db, file_id, file.wanted, file.live)
        records.plan(db, file.index_id, file_id, file.wanted, file.rank)
        publish(db, [file_id], now)


def advance_version(db: Db, version_id: int, now: float) -> None:
    waiting = db.execute("SELECT id FROM files WHERE wanted = ? AND +stage = 'read'", (version_id,))
    for (file_id,) in waiting.fetchall():
        advance(db, file_id, now)


def yield_turn(db: Db, version_id: int, seconds: float) -> None:
    """Let other files go before the next part of a long one."""
    db.execute("UPDATE files SET rank = rank - ? WHERE wanted = ?", (seconds, version_id))


def publish(db: Db, file_ids: Iterable[int], now: float) -> list[str]:
    """Make the wanted version live in each file whose records have all been read back, and return their paths."""
    paths = []
    for file_id in file_ids:
        found = db.execute(
            """SELECT v.digest, v.chunks, v.warnings FROM files f JOIN versions v ON v.id = f.wanted
               WHERE f.id = ? AND f.stage = 'write'""",
            (file_id,),
        ).fetchone()
        if not found or records.file_waits(db, file_id):
            continue
        digest, chunks, warnings = found
        file = _row(db, file_id)
        db.execute(
            "UPDATE files SET stage = 'indexed', live = wanted, pending_since = NULL, indexed_at = ? WHERE id = ?",
            (now, file_id),
        )
        if file.live:
            records.retire_others(db, file_id, file.wanted, None)
            versions.release(db, [file.live], now)
        if file.in_live_index:
            gaps = [
                gap for gap in msgspec.json.decode(warnings, type=list[Problem]) if gap.code in _INCOMPLETE
            ]
            alerts.set_file(db, file.path, now, ("file_incomplete", gaps[0], digest) if gaps else None)
            history.add(db, file.path, now, "indexed", f"version {digest[:12]}, {counted(chunks, 'chunk')}")
            history.tally(db, now, indexed=1, published=chunks)
        paths.append(file.path)
    return paths


def _conclude(db: Db, file: _Row, problem: Problem, version: str, now: float) -> None:
    """The file cannot be indexed. A failed one keeps its older version; a skipped one does not."""
    stage = "skipped" if problem.code in SKIPS else "failed"
    live = file.live if stage == "failed" else None
    again = now + _RETRY_SECONDS if problem.code == "unreadable" and file.wanted else None
    (size,) = db.execute(
        """UPDATE files SET stage = ?1, live = ?2, problem = ?3, pending_since = NULL, due_at = ?4,
           indexed_at = iif(?2 IS NULL, NULL, indexed_at) WHERE id = ?5 RETURNING size""",
        (stage, live, dump(problem), again, file.id),
    ).fetchall()[0]
    records.retire_others(db, file.id, live, None)
    versions.release(db, [file.live], now)
    if file.in_live_index:
        # A new file of no bytes holds nothing that an agent could miss, and is often filled later.
        alerts.set_file(
            db,
            file.path,
            now,
            (f"file_{stage}", problem, version) if size or file.live or stage == "failed" else None,
        )
        history.add(db, file.path, now, stage, problem.about(file.path).message)
        history.tally(db, now, **{stage: 1})


def fail_text(db: Db, index_id: int, text_id: int, problem: Problem, now: float) -> None:
    """Fail the files that wait for a text which no worker survives embedding."""
    rows = db.execute(
        """SELECT DISTINCT f.id, f.stamp FROM records r JOIN files f ON f.id = r.file_id
           WHERE r.state = 'unembedded' AND r.text_id = ? AND r.index_id = ?""",
        (text_id, index_id),
    )
    for file_id, stamp in rows.fetchall():
        _conclude(db, _row(db, file_id), problem, stamp, now)


def run_due(db: Db, reading: Reading, now: float) -> None:
    """Believe the failures whose files have stayed as they were, and retry those that can pass."""
    due = db.execute("SELECT id, stage FROM files WHERE due_at <= ?", (now,)).fetchall()
    db.execute("UPDATE files SET due_at = NULL WHERE due_at <= ?", (now,))
    _reread(db, [id for id, stage in due if stage == "failed"], reading, now)
    for file_id, stage in due:
        if stage == "read":
            advance(db, file_id, now)


def anything_due(db: Db, now: float) -> bool:
    return db.execute("SELECT 1 FROM files WHERE due_at <= ?", (now,)).fetchone() is not None


def hasten(db: Db, now: float) -> None:
    """Somebody waits for a verdict: make all that would be due later due now."""
    db.execute("UPDATE files SET due_at = ?1 WHERE due_at > ?1", (now,))


def retry(db: Db, scopes: Scopes, reading: Reading, now: float) -> list[str]:
    """Read the failed files again, and return their paths."""
    condition, values = in_scopes("path", scopes)
    rows = db.execute(f"SELECT id, path FROM files WHERE stage = 'failed' AND {condition}", values).fetchall()
    _reread(db, [id for id, _ in rows], reading, now)
    return sorted({path for _, path in rows})


def needing_ocr(db: Db) -> list[int]:
    rows = db.execute(
        """SELECT f.id FROM versions v CROSS JOIN files f ON f.wanted = v.id
           WHERE json_extract(v.problem, '$.code') = 'needs_ocr' OR v.warnings != '[]' AND EXISTS
               (SELECT 1 FROM json_each(v.warnings) WHERE json_extract(value, '$.code') = 'needs_ocr')"""
    )
    return [id for (id,) in rows]


def retry_with_ocr(db: Db, reading: Reading, now: float) -> None:
    _reread(db, needing_ocr(db), reading, now)


def _reread(db: Db, file_ids: Sequence[int], reading: Reading, now: float) -> None:
    pins = {index.id: index.pin for index in indexes.every(db)}
    for file in [_row(db, id) for id in file_ids]:
        if file.wanted is None:  # The next look at the folder tries to open it again.
            db.execute("UPDATE files SET stamp = '' WHERE id = ?", (file.id,))
            continue
        wanted = versions.renew(db, file.wanted, partial(recipe, pins[file.index_id], reading, file.path))
        db.execute(
            """UPDATE files SET stage = 'read', wanted = ?1, problem = NULL, due_at = NULL, changed_at = ?2,
               pending_since = coalesce(pending_since, ?2) WHERE id = ?3""",
            (wanted, now, file.id),
        )
        versions.release(db, [file.wanted], now)
        advance(db, file.id, now)


def remove(db: Db, names: Iterable[bytes], now: float, *, confirmed: bool) -> None:
    """The files stop answering with this transaction. Unless confirmed, `restore` can bring them back."""
    active, names = indexes.active(db), list(names)
    if not names:
        return
    for name in names:
        for index in active:
            delete = (
                "DELETE FROM files WHERE index_id = ? AND name = ? RETURNING id, path, size, wanted, live"
            )
            for id, path, size, wanted, live in db.execute(delete, (index.id, name)).fetchall():
                records.retire_others(db, id, None, None)
                versions.release(db, [wanted, live], now)
                if not confirmed:
                    db.execute(
                        "REPLACE INTO removals VALUES (?, ?, ?, ?, ?)",
                        (index.id, name, size, live or wanted, now),
                    )
                if index.is_live:
                    alerts.set_file(db, path, now, None)
                    history.add(db, path, now, "removed", "")
                    history.tally(db, now, removed=1)
    db.execute("DELETE FROM removals WHERE EXISTS (SELECT 1 FROM files WHERE wanted = version_id)")  # Moved.


def restore(db: Db, names: Iterable[bytes], now: float) -> None:
    """Take back removals that turn out to have been the start of a mass deletion."""
    query = (
        "SELECT size, v.id FROM removals JOIN versions v ON v.id = version_id WHERE index_id = ? AND name = ?"
    )
    for name, index in product(names, indexes.active(db)):
        for size, version_id in db.execute(query, (index.id, name)).fetchall():
            db.execute("DELETE FROM removals WHERE index_id = ? AND name = ?", (index.id, name))
            if index.is_live:
                history.add(db, path_of(name), now, "restored", "its removal was part of a mass deletion")
            advance(db, _want(db, index.id, name, "", size, version_id, now, None, now), now)


def forget_removals(db: Db) -> None:
    db.execute("DELETE FROM removals")


def contents(db: Db, index_id: int) -> dict[bytes, str]:
    """Each file with what a move would be matched by."""
    query = """SELECT name, coalesce(v.digest, size) FROM files LEFT JOIN versions v ON v.id = wanted
               WHERE index_id = ?"""
    return dict(db.execute(query, (index_id,)))


def removed_since(db: Db, index_id: int, since: float) -> dict[bytes, str]:
    query = """SELECT name, coalesce(v.digest, size) FROM removals LEFT JOIN versions v ON v.id = version_id
               WHERE index_id = ? AND at >= ?"""
    return dict(db.execute(query, (index_id, since)))


def count(db: Db, index_id: int) -> int:
    return int(db.execute("SELECT count(*) FROM files WHERE index_id = ?", (index_id,)).fetchone()[0])


def problem_from(stored: str | None) -> Problem | None:
    return msgspec.json.decode(stored, type=Problem) if stored else None


def _row(db: Db, file_id: int) -> _Row:
    query = """SELECT f.id, index_id, i.state = 'live', path, wanted, live, rank, due_at
               FROM files f JOIN indexes i ON i.id = index_id WHERE f.id = ?"""
    return _Row(*db.execute(query, (file_id,)).fetchone())
