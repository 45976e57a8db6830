"""Asks a watcher to catch up, and tells from the ledger when it has, or why it cannot."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dropdex import readers
from dropdex.alerts.wording import BLOCKING
from dropdex.errors import Problem
from dropdex.ledger import (
    Db,
    Ledger,
    LedgerDamaged,
    alerts,
    files,
    indexes,
    notes,
    records,
    requests,
    standing,
)
from dropdex.ledger.requests import Audit, Look, Request
from dropdex.reports import Progress
from dropdex.settings import Settings
from dropdex.status import STALLED_SECONDS
from dropdex_workers.settling import SLOW_SECONDS

_DOWN_SECONDS = 4  # How long a service's alert stays open before the run gives up.
_UNSEEN = ("folder_missing", "mass_delete")
_OCR_SECONDS = 30  # How long it waits for a worker to say that it has OCR, as this process has.


@dataclass(frozen=True)
class Goal:
    """What a run asks for, and what it waits for."""

    requests: Sequence[Request] = (Look(), Audit())
    move: bool = False  # Wait for the index that is being built to go live, too.
    timeout: float | None = None


def wait(
    settings: Settings,
    ledger: Ledger,
    goal: Goal,
    deadline: float,
    show: Callable[[Progress | None], None],
    look_after: Callable[[], None],
) -> Problem | None:
    """Wait for the changes that the watcher's next look finds, and return why not, if that cannot be."""
    while not ledger.read(indexes.live):  # The watcher is only just starting.
        look_after()
        time.sleep(0.05)
    began, inode = time.time(), ledger.inode()
    patience = began
    with ledger.transaction() as db:
        posted = [requests.post(db, request, began) for request in goal.requests]
    try:
        while True:
            look_after()
            if ledger.inode() != inode:  # The requests went with it.
                posted = []
                raise LedgerDamaged("it was deleted or replaced while in use")
            now = time.time()
            with ledger.snapshot() as db:
                answers = [requests.answered_at(db, id) for id in posted]
                faults = [row for row in alerts.select(db) if _bears_on(row, goal)]
                busy = None in answers or _busy(db, goal, max(at or 0 for at in answers))
                pulse = notes.PULSE.get(db)
            show(pulse.progress if pulse else None)
            patience = now + 3 if busy else patience
            for row in faults:
                if goal.move and busy and row.kind in _UNSEEN and None not in answers:
                    return row.problem  # The new index cannot be completed without those files.
                lasting = row.seen_at >= began and now - max(began, row.opened_at) >= _DOWN_SECONDS
                if lasting and (row.kind in BLOCKING or None in answers):
                    return row.problem if busy or row.kind not in ("embedder_mismatch", "disk_low") else None
            # A rebuilt ledger's alert ends within a moment, unless a file is out of sight or never still.
            if not busy and all(
                row.kind in _UNSEEN or (row.cause == "ledger" and now > patience) for row in faults
            ):
                return None
            if now - max(began, pulse.at if pulse else 0) > STALLED_SECONDS * 5:
                return Problem(
                    "watcher_stalled", "The watcher does not respond.", "See its log, and restart it."
                )
            if now > deadline:
                message = f"The index was not up to date after {goal.timeout:g} s."
                return Problem("timeout", message, "Run it again: it goes on from where it was.")
            time.sleep(min(0.2, 0.04 + (now - began) / 200))  # A long import needs the CPU more.
    finally:
        with ledger.transaction() as db:
            for id in posted:
                requests.withdraw(db, id)


def _bears_on(row: alerts.AlertRow, goal: Goal) -> bool:
    if row.kind.startswith("embedder_") and row.cause != "settings":
        return (row.cause == "building") == goal.move
    return row.kind in (*BLOCKING, "index_damaged", "folder_missing") or (goal.move and row.kind in _UNSEEN)


def _busy(db: Db, goal: Goal, looked_at: float) -> bool:
    live, *building = indexes.active(db)
    if goal.move and building:
        return True
    if standing.waits(db, live.id, looked_at, looked_at + SLOW_SECONDS) or notes.REBUILDING.get(db):
        return True
    if goal.move and len(indexes.every(db)) > 1:
        return True
    if time.time() - looked_at < _OCR_SECONDS and awaits_ocr(db):
        return True
    # Old chunks are waited for too, unless they are those of files that have changed since.
    return not standing.backlog(db, live.id).files and store_waits(db, live.id)


def store_waits(db: Db, index_id: int) -> bool:
    return any(records.waiting(db, index_id, name, 1) for name in ("ready", "retired"))


def awaits_ocr(db: Db) -> bool:
    return notes.OCR_TRIED.get(db) is not True and readers.ocr_installed() and bool(files.needing_ocr(db))
