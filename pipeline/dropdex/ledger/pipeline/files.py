"""Moves a file through its stages: read, write, and then indexed, failed or skipped.

Every function runs inside the caller's transaction, and writes the alert and the history for its step.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from dropdex.config.settings import ReaderSettings
from dropdex.errors import Problem
from dropdex.folder.changes import KnownFile, recipe
from dropdex.folder.scan import Entry, path_of
from dropdex.ledger import alerts, history
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.keyvalue import dump
from dropdex.ledger.pipeline import heading_vectors, indexes, ranks, records, skipped_before, versions
from dropdex.ledger.states import Stage
from dropdex.model.paths.scopes import Scopes, is_fact
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.text.phrases import counted

PENDING = "stage IN ('read', 'write')"
ALERT_KINDS = {Stage.FAILED: AlertKind.FILE_FAILED, Stage.SKIPPED: AlertKind.FILE_SKIPPED}
SKIPS = ("unsupported", "empty", "not_shown", "key_file", skipped_before.WAITING.code)
_HALF_COPIED = ("corrupt", "empty", "unsupported")  # How a file may look before all of it has arrived.
# Warnings that mean that some text is missing.
INCOMPLETE = ("needs_ocr", "needs_password", "corrupt", "too_large")
_RETRY_SECONDS = 30
_NAME_CLASH = Problem(
    "name_clash",
    "is the name of two files with different content, which spell it in different Unicode forms.",
    "Rename or remove one of them.",
)


@dataclass(frozen=True)
class _Row:
    id: int
    index_id: int
    in_live_index: bool
    path: str
    wanted: int | None
    live: int | None
    answering: int | None
    due_at: float | None
    indexed_at: float | None


def known(db: Db, index_id: int, under: bytes = b"") -> dict[bytes, KnownFile]:
    """The files at or below a name, as the ledger last saw them."""
    select = f"""SELECT f.name, f.path, f.stamp, f.origin, f.size, f.wanted, v.recipe, v.format,
                        {versions.HAD_PROBLEMS}, iif(f.wanted IS NULL, f.problem, NULL)
                 FROM files f LEFT JOIN versions v ON v.id = f.wanted WHERE f.index_id = ?1"""
    if under:
        query = f"{select} AND name = ?2 UNION ALL {select} AND name >= ?3 AND name < ?4"
        rows = db.execute(query, (index_id, under, under + b"/", under + b"0"))
    else:
        rows = db.execute(select, (index_id,))
    return {
        name: KnownFile(
            path, stamp, origin, size, wanted, made_by, format, bool(had_problems), problem_from(problem)
        )
        for name, path, stamp, origin, size, wanted, made_by, format, had_problems, problem in rows
    }


def want(
    db: Db,
    index_id: int,
    name: bytes,
    entry: Entry,
    version: int | None,
    rank: float,
    due_at: float | None,
    now: float,
) -> int:
    """Add the file or update it, so that it waits for this version. Returns its id.

    Its wait starts anew if the previous version came to answer, so `sync` does not wait for ever on a growing log.
    """
    path = path_of(name)
    rows = db.execute(
        """INSERT INTO files (index_id, name, path, is_fact, stamp, size, stage, wanted, rank, due_at,
                              pending_since, changed_at, origin)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'read', ?7, ?8, ?9, ?10, ?10, ?11)
           ON CONFLICT (index_id, name) DO UPDATE SET
               stamp = ?5, size = ?6, stage = 'read', wanted = ?7, rank = ?8, due_at = ?9, problem = NULL,
               pending_since = iif(provisional = wanted, ?10, coalesce(pending_since, ?10)),
               changed_at = ?10, origin = ?11
           RETURNING id""",
        (
            index_id,
            name,
            path,
            is_fact(path),
            entry.stamp,
            entry.size,
            version,
            rank,
            due_at,
            now,
            entry.origin,
        ),
    )
    return int(rows.fetchall()[0][0])


def advance(db: Db, file_id: int, now: float) -> None:
    """Move a file in the read stage on, if its version has been read or has failed."""
    file = _row(db, file_id)
    state, digest, stored = db.execute(
        "SELECT state, digest, problem FROM versions WHERE id = ?", (file.wanted,)
    ).fetchone()
    if problem := problem_from(stored):
        if problem.code in SKIPS:
            skipped_before.still_skipped(db, file.path, digest)
        if problem.code not in _HALF_COPIED or (file.due_at or 0) <= now:
            fail_or_skip(db, file_id, problem, digest, now)
    elif state == "read" and skipped_before.holds(db, file.path, digest):
        fail_or_skip(db, file_id, skipped_before.WAITING, digest, now)
    elif state == "read" and file.wanted:
        db.execute("UPDATE files SET stage = 'write', due_at = NULL WHERE id = ?", (file_id,))
        records.retire_others(db, file_id, file.wanted, file.answering)
        records.plan(db, file.index_id, file_id, file.wanted, ranks.of_embedding(db, file_id))
        publish(db, [file_id], now)


def advance_version(db: Db, version_id: int, now: float) -> None:
    waiting = db.execute("SELECT id FROM files WHERE wanted = ? AND +stage = 'read'", (version_id,))
    for (file_id,) in waiting.fetchall():
        advance(db, file_id, now)


def lower_rank(db: Db, version_id: int, seconds: float) -> None:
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
            """UPDATE files SET stage = 'indexed', live = wanted, provisional = NULL, pending_since = NULL,
               indexed_at = ? WHERE id = ?""",
            (now, file_id),
        )
        if file.live or file.answering not in (None, file.wanted):
            records.retire_others(db, file_id, file.wanted, None)
            versions.release(db, [file.answering], now, file_id)
            versions.prune(db, file_id)
        if file.in_live_index:
            gaps = [
                gap for gap in msgspec.json.decode(warnings, type=list[Problem]) if gap.code in INCOMPLETE
            ]
            alerts.set_file(
                db, file.path, now, (AlertKind.FILE_INCOMPLETE, gaps[0], digest) if gaps else None
            )
            history.add(db, file.path, now, "indexed", f"version {digest[:12]}, {counted(chunks, 'chunk')}")
            history.tally(db, now, indexed=1, published=chunks - versions.count_figures(db, file.wanted))
        paths.append(file.path)
    return paths


def fail_or_skip(db: Db, file_id: int, problem: Problem, version: str, now: float) -> None:
    """The file cannot be indexed. A failed one keeps its live version, which has the same bytes."""
    file = _row(db, file_id)
    stage = Stage.SKIPPED if problem.code in SKIPS else Stage.FAILED
    live = file.live if stage == Stage.FAILED and problem != _NAME_CLASH else None
    again = now + _RETRY_SECONDS if problem.code == "unreadable" and file.wanted else None
    (size,) = db.execute(
        """UPDATE files SET stage = ?1, live = ?2, problem = ?3, pending_since = NULL, due_at = ?4,
           provisional = NULL, indexed_at = iif(?2 IS NULL, NULL, indexed_at) WHERE id = ?5 RETURNING size""",
        (stage, live, dump(problem), again, file.id),
    ).fetchall()[0]
    records.retire_others(db, file.id, live, None)
    versions.release(db, [file.answering], now)
    if file.in_live_index:
        # A new empty file opens no alert: an agent misses nothing, and it is often filled later.
        alerts.set_file(
            db,
            file.path,
            now,
            (ALERT_KINDS[stage], problem, version)
            if size or file.indexed_at or stage == Stage.FAILED
            else None,
        )
        history.add(db, file.path, now, stage, problem.about(file.path).message)
        history.tally(db, now, **{stage: 1})


def check_twins(db: Db, index_id: int, path: str, now: float) -> None:
    """Fail the files that have this path if there are several and they differ, and release them once that ends."""
    if path.isascii() and "\\" not in path:  # Only one name gives such a path.
        return
    rows = db.execute(
        """SELECT f.id, v.digest, json_extract(f.problem, '$.code') IS ? FROM files f
           LEFT JOIN versions v ON v.id = wanted WHERE index_id = ? AND path = ?""",
        (_NAME_CLASH.code, index_id, path),
    ).fetchall()
    clash = len({digest for _, digest, _ in rows}) > 1
    for file_id, digest, has_failed in rows:
        if clash and digest and not has_failed:
            fail_or_skip(db, file_id, _NAME_CLASH, "", now)
        elif has_failed and not clash:
            _resume(db, file_id, now)


def allow(db: Db, scopes: Scopes, now: float) -> list[str]:
    """Index the files in the scopes that an earlier release skipped, and return their paths."""
    waiting = skipped_before.waiting(db, scopes)
    for file_id, path in waiting:
        skipped_before.allow(db, path)
        _resume(db, file_id, now)
    return sorted({path for _, path in waiting})


def _resume(db: Db, file_id: int, now: float) -> None:
    """Go on with a file that was stopped by something other than its content."""
    update = (
        "UPDATE files SET stage = 'read', problem = NULL, changed_at = ?1, pending_since = ?1 WHERE id = ?2"
    )
    db.execute(update, (now, file_id))
    advance(db, file_id, now)


def fail_text(db: Db, index_id: int, text_id: int, problem: Problem, now: float) -> None:
    """Fail the files that wait for a text that cannot be embedded. A heading does without its vector."""
    heading_vectors.dequeue(db, index_id, [text_id])
    rows = db.execute(
        """SELECT DISTINCT f.id, f.stamp FROM records r JOIN files f ON f.id = r.file_id
           WHERE r.state = 'unembedded' AND r.text_id = ? AND r.index_id = ?""",
        (text_id, index_id),
    )
    for file_id, stamp in rows.fetchall():
        fail_or_skip(db, file_id, problem, stamp, now)


def run_due(db: Db, reading: ReaderSettings, now: float) -> None:
    """Fail the files whose grace period has ended, and retry those with a temporary failure."""
    due = db.execute("SELECT id, stage FROM files WHERE due_at <= ?", (now,)).fetchall()
    db.execute("UPDATE files SET due_at = NULL WHERE due_at <= ?", (now,))
    _reread(db, [id for id, stage in due if stage == Stage.FAILED], reading, now)
    for file_id, stage in due:
        if stage == Stage.READ:
            advance(db, file_id, now)


def anything_due(db: Db, now: float) -> bool:
    return db.execute("SELECT 1 FROM files WHERE due_at <= ?", (now,)).fetchone() is not None


def make_all_due(db: Db, now: float) -> None:
    """End every grace period and retry delay, because a command is waiting for the result."""
    db.execute("UPDATE files SET due_at = ?1 WHERE due_at > ?1", (now,))


def end_grace(db: Db, names: Iterable[bytes], now: float) -> None:
    """These files are known to be complete, so a failure to read them is believed at once."""
    update = "UPDATE files SET due_at = ?1 WHERE index_id IN (SELECT id FROM indexes) AND name = ?2 AND due_at > ?1"
    db.executemany(update, ((now, name) for name in names))


def retry(db: Db, scopes: Scopes, reading: ReaderSettings, now: float) -> list[str]:
    """Read the failed files again, and return their paths."""
    condition, values = in_scopes("path", scopes)
    rows = db.execute(f"SELECT id, path FROM files WHERE stage = 'failed' AND {condition}", values).fetchall()
    _reread(db, [id for id, _ in rows], reading, now)
    return sorted({path for _, path in rows})


def needing_ocr(db: Db) -> list[int]:
    rows = db.execute(
        """SELECT f.id FROM versions v CROSS JOIN files f ON f.wanted = v.id
           WHERE json_extract(v.problem, '$.code') = 'needs_ocr' OR instr(v.left_out, '_NEEDS_OCR"')
               OR v.warnings != '[]' AND EXISTS
               (SELECT 1 FROM json_each(v.warnings) WHERE json_extract(value, '$.code') = 'needs_ocr')"""
    )
    return [id for (id,) in rows]


def retry_with_ocr(db: Db, reading: ReaderSettings, now: float) -> None:
    _reread(db, needing_ocr(db), reading, now)


def _reread(db: Db, file_ids: Sequence[int], reading: ReaderSettings, now: float) -> None:
    pins = {index.id: index.pin for index in indexes.every(db)}
    for file in [_row(db, id) for id in file_ids]:
        if file.wanted is None:  # The next scan tries to open it again.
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
        check_twins(db, file.index_id, file.path, now)


def remove(db: Db, names: Iterable[bytes], now: float, *, confirmed: bool, moved_to: str = "") -> None:
    """The files leave search with this transaction. Unless `confirmed`, `removals.restore` can bring them back."""
    active, names = indexes.active(db), list(names)
    if not names:
        return
    for name in names:
        for index in active:
            delete = "DELETE FROM files WHERE index_id = ? AND name = ? RETURNING id, path, size, wanted, answering"
            for id, path, size, wanted, answering in db.execute(delete, (index.id, name)).fetchall():
                records.retire_others(db, id, None, None)
                versions.release(db, [wanted, answering], now)
                # A file that has a twin is not kept, since restoring it would bring back the clash.
                twin = "SELECT 1 FROM files WHERE index_id = ? AND path = ?"
                if not confirmed and not db.execute(twin, (index.id, path)).fetchone():
                    db.execute(
                        "REPLACE INTO removals VALUES (?, ?, ?, ?, ?)",
                        (index.id, name, size, wanted, now),
                    )
                if index.is_live:
                    alerts.set_file(db, path, now, None)
                    history.add(db, path, now, "removed", "")
                    if moved_to:
                        history.mark_moved(db, path, moved_to)
                    history.tally(db, now, removed=1)
                check_twins(db, index.id, path, now)
    if not confirmed:  # A file whose bytes are in another file was moved, not lost.
        db.execute("DELETE FROM removals WHERE EXISTS (SELECT 1 FROM files WHERE wanted = version_id)")


def contents(db: Db, index_id: int) -> dict[bytes, str]:
    """Each file with its digest or else its size, by which a moved file is recognised."""
    query = """SELECT name, coalesce(v.digest, size) FROM files LEFT JOIN versions v ON v.id = wanted
               WHERE index_id = ?"""
    return dict(db.execute(query, (index_id,)))


def added_since(db: Db, index_id: int, start: float) -> set[bytes]:
    query = "SELECT name FROM files WHERE index_id = ? AND added_at > ?"
    return {name for (name,) in db.execute(query, (index_id, start))}


def digests(db: Db, index_id: int) -> list[tuple[bytes, str, str]]:
    """The name, stamp and digest of each file that has been hashed."""
    query = "SELECT name, stamp, digest FROM files JOIN versions v ON v.id = wanted WHERE index_id = ?"
    return db.execute(query, (index_id,)).fetchall()


def count(db: Db, index_id: int) -> int:
    return int(db.execute("SELECT count(*) FROM files WHERE index_id = ?", (index_id,)).fetchone()[0])


def problem_from(stored: str | None) -> Problem | None:
    return msgspec.json.decode(stored, type=Problem) if stored else None


def _row(db: Db, file_id: int) -> _Row:
    query = """SELECT f.id, index_id, i.state = 'live', path, wanted, live, answering, due_at, indexed_at
               FROM files f JOIN indexes i ON i.id = index_id WHERE f.id = ?"""
    return _Row(*db.execute(query, (file_id,)).fetchone())
