"""Records what the scanner finds: a new file, a changed one, or one that was moved."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

from dropdex.config.settings import ReaderSettings
from dropdex.errors import Problem
from dropdex.folder.changes import recipe
from dropdex.folder.scan import Entry, path_of
from dropdex.ledger import history
from dropdex.ledger.database import Db
from dropdex.ledger.keyvalue import dump
from dropdex.ledger.pipeline import files, ranks, records, versions
from dropdex.ledger.pipeline.indexes import Index


@dataclass(frozen=True)
class Observation:
    """A file that has stopped changing, with its digest or the reason why it has none."""

    name: bytes
    entry: Entry
    digest: str | None
    problem: Problem | None
    seen_at: float
    grace_until: float  # Until then, a failure to read it may only mean that it is half copied.


def observe(
    db: Db,
    index: Index,
    seen: Observation,
    reading: ReaderSettings,
    now: float,
    missing: Collection[bytes] = (),
) -> bytes | None:
    """If the file was moved here from one of the `missing` names, return that name. The caller removes it."""
    path, entry = path_of(seen.name), seen.entry
    wanted = (
        versions.find_or_add(db, seen.digest, entry.size, partial(recipe, index.pin, reading, path))
        if seen.digest
        else None
    )
    before = db.execute(
        """SELECT id, wanted, problem, (SELECT digest FROM versions WHERE id = wanted) FROM files
           WHERE index_id = ? AND name = ?""",
        (index.id, seen.name),
    ).fetchone()
    if before and before[1] == wanted and (wanted or before[2] == (seen.problem and dump(seen.problem))):
        update = "UPDATE files SET stamp = ?, size = ?, origin = ? WHERE id = ?"
        db.execute(update, (entry.stamp, entry.size, entry.origin, before[0]))
        return None
    source = _moved_from(db, index.id, wanted, missing) if wanted and missing and not before else None
    rank = ranks.of_file(seen.seen_at, entry.size)
    file_id = files.want(db, index.id, seen.name, entry, wanted, rank, seen.grace_until, now)
    if before:
        versions.release(db, [before[1]], now, file_id)
        _demote_if_replaced(db, file_id)
    else:
        db.execute("UPDATE files SET added_at = ? WHERE id = ?", (now, file_id))
    if source:
        _take_over(db, index.id, file_id, source, rank)
    # A removed file with this name has come back, and one with these bytes was moved. Neither is lost.
    db.execute("DELETE FROM removals WHERE index_id = ? AND name = ?", (index.id, seen.name))
    delete = "DELETE FROM removals WHERE version_id = ? AND +index_id = ? RETURNING name"
    removed = [name for (name,) in db.execute(delete, (wanted, index.id)).fetchall()]
    if index.is_live:
        if old_name := None if before else source or next(iter(removed), None):
            history.copy(db, path_of(old_name), path)
            if not source:  # Its removal has been recorded already.
                history.mark_moved(db, path_of(old_name), path)
        if before and seen.digest and before[3] == seen.digest:
            history.add(db, path, now, "reread", "the settings or the reader changed")
        else:
            event = "changed" if before else "moved" if old_name else "found"
            history.add(
                db, path, now, event, f"{entry.size:,} bytes", path_of(old_name) if old_name else None
            )
    if seen.problem:
        files.fail_or_skip(db, file_id, seen.problem, entry.stamp, now)
    else:
        files.advance(db, file_id, now)
    files.check_twins(db, index.id, path, now)
    return source


def must_finish_first(db: Db, names: Iterable[bytes]) -> set[bytes]:
    """The files whose version in progress may not be replaced by a newer one.

    An unfinished version is replaced once, since a second save often follows the first. After that it must come
    to answer, by keywords at least, or a log that grows more quickly than it is read would never be searchable.
    """
    query = """SELECT 1 FROM files f JOIN versions v ON v.id = wanted
               WHERE index_id = (SELECT id FROM indexes WHERE state = 'live') AND name = ? AND stamp != ''
               AND changed_at > pending_since AND provisional IS NOT wanted
               AND (stage = 'write' OR stage = 'read' AND v.state = 'unread')"""
    return {name for name in names if db.execute(query, (name,)).fetchone()}


def forget_stamps(db: Db, names: Iterable[bytes]) -> None:
    """Have the next scan hash these files, and accept whatever it finds."""
    update = "UPDATE files SET stamp = '' WHERE index_id IN (SELECT id FROM indexes) AND name = ?"
    db.executemany(update, zip(names))


def _moved_from(db: Db, index_id: int, version_id: int, missing: Collection[bytes]) -> bytes | None:
    rows = db.execute("SELECT name FROM files WHERE wanted = ? AND +index_id = ?", (version_id, index_id))
    return next((name for (name,) in rows.fetchall() if name in missing), None)


def _demote_if_replaced(db: Db, file_id: int) -> None:
    """A live version has the file's bytes. One with others is kept only until the next is read or has failed.

    Search and recall can still find it, and so know to wait for the next one. They do not return it.
    """
    update = "UPDATE files AS f SET provisional = live, live = NULL WHERE id = ? AND live IS NOT NULL"
    db.execute(f"{update} AND {versions.REPLACED}", (file_id,))


def _take_over(db: Db, index_id: int, file_id: int, source: bytes, rank: float) -> None:
    """Make a moved file answer at its new path at once, if the ledger has read the bytes that it has now."""
    ((answering,),) = db.execute(
        f"""UPDATE files SET (live, provisional, indexed_at, added_at) =
               (SELECT live, iif(files.is_fact OR {versions.REPLACED}, NULL, provisional), indexed_at, added_at
                FROM files f WHERE index_id = ? AND name = ?)
           WHERE id = ? RETURNING answering""",
        (index_id, source, file_id),
    ).fetchall()
    if answering:
        records.plan(db, index_id, file_id, answering, rank)
        records.add_keywords_early(db, index_id, file_id)
