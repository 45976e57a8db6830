"""Removes the files that are gone, unless so many are that it looks like an accident."""

from collections.abc import Collection

from dropdex import changes
from dropdex.changes import MASS_DELETE_FILES, MASS_DELETE_SECONDS
from dropdex.errors import Problem
from dropdex.folder import path_of
from dropdex.ledger import Db, alerts, files, notes
from dropdex.logs import log
from dropdex.redaction import counted


def judge(
    db: Db, index_id: int, gone: Collection[bytes], before: int, now: float
) -> tuple[set[bytes], int] | None:
    """The lost files and how many there had been, if this is a mass deletion.

    `before` counts the files before the newest arrivals, so that a folder swapped for another is caught.
    """
    removed = files.removed_since(db, index_id, now - MASS_DELETE_SECONDS)
    if len(gone) + len(removed) < MASS_DELETE_FILES:
        return None
    lost = changes.lost(gone, files.contents(db, index_id), removed)
    before = notes.HELD_AGAINST.get(db) or before + len(lost & removed.keys())
    return (lost, before) if changes.is_mass_delete(len(lost), before) else None


def hold(db: Db, lost: set[bytes], before: int, now: float) -> None:
    files.restore(db, lost, now)
    notes.HELD_AGAINST.set(db, before)
    problem = Problem(
        "mass_delete",
        f"{len(lost):,} of {before:,} files vanished within minutes. They still answer: nothing is removed.",
        "Put them back. If they were meant to go, run `dropdex sync --confirm-deletes`.",
    )
    alerts.open_fault(db, problem, now, paths=map(path_of, lost))


def let_through(db: Db, gone: Collection[bytes], now: float, *, confirmed: bool) -> None:
    files.remove(db, gone, now, confirmed=confirmed)
    if confirmed:
        files.forget_removals(db)
    notes.HELD_AGAINST.set(db, None)
    alerts.resolve(db, "mass_delete", now)
    if gone:
        log(
            "removed",
            f"Removed {path_of(min(gone)) if len(gone) == 1 else counted(len(gone), 'file')}.",
            files=len(gone),
        )
