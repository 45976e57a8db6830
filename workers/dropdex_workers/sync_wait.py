"""Asks a watcher to catch up, and reads from the ledger when it has finished, or why it cannot."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dropdex import readers
from dropdex.alerts.views import BLOCKING
from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.ledger import Db, Ledger, LedgerDamaged, alerts, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import files, heading_vectors, indexes, provisional, records, requests
from dropdex.ledger.pipeline.requests import Audit, Request, Scan
from dropdex.ledger.states import RecordState
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.model.results.reports import Progress
from dropdex_workers.runtime.clock import Clock

_DOWN_SECONDS = 4  # How long a service's alert stays open before the run gives up.
_EMBEDDED_DOWN_SECONDS = 30  # For the embedded Chroma, which is rebuilt only after it has died several times.
_MISSING_FILES = (AlertKind.FOLDER_MISSING, AlertKind.MASS_DELETE)
_OCR_SECONDS = 30  # If this process has OCR, how long to wait for a worker that has it too.


@dataclass(frozen=True)
class SyncRequest:
    """What a run asks for, and what it waits for."""

    requests: Sequence[Request] = (Scan(), Audit())
    reindex: bool = False  # Wait for the index that is being built to go live, too.
    timeout: float | None = None
    until_searchable: bool = False  # Do not wait for the vectors of files that answer by keywords.


def wait(
    settings: Settings,
    ledger: Ledger,
    request: SyncRequest,
    deadline: float,
    show: Callable[[Progress | None], None],
    check_watcher: Callable[[], None],
) -> Problem | None:
    """Wait until the changes that the next scan finds are indexed. Return the problem if they cannot be."""
    while not ledger.read(indexes.live):  # The watcher is only just starting.
        check_watcher()
        time.sleep(0.05)
    began, inode = time.time(), ledger.inode()
    idle_deadline = began
    with ledger.transaction() as db:
        posted = [requests.post(db, each, began) for each in request.requests]
    clock = Clock()
    last_status, last_status_at = None, clock.monotonic()
    try:
        while True:
            check_watcher()
            if ledger.inode() != inode:  # The requests were lost with it.
                posted = []
                raise LedgerDamaged("it was deleted or replaced while in use")
            now = time.time()
            began, idle_deadline = min(began, now), min(idle_deadline, now + 3)  # The clock may be set back.
            with ledger.snapshot() as db:
                answers = [requests.answered_at(db, id) for id in posted]
                faults = [row for row in alerts.select(db) if _is_relevant(row, request)]
                busy = None in answers or _busy(db, request, max(at or 0 for at in answers))
                watcher = keyvalue.WATCHER_STATUS.get(db)
            show(watcher.progress if watcher else None)
            idle_deadline = now + 3 if busy else idle_deadline
            for row in faults:
                if request.reindex and busy and row.kind in _MISSING_FILES and None not in answers:
                    return row.problem  # The new index cannot be completed without those files.
                embedded = row.kind == AlertKind.UPSERT_FAILED and not settings.chroma_url
                allowed = _EMBEDDED_DOWN_SECONDS if embedded else _DOWN_SECONDS
                lasting = row.seen_at >= began and now - max(began, row.opened_at) >= allowed
                if lasting and (row.kind in BLOCKING or None in answers):
                    return (
                        row.problem
                        if busy or row.kind not in (AlertKind.EMBEDDER_MISMATCH, AlertKind.DISK_LOW)
                        else None
                    )
            # A rebuilt ledger's alert is resolved within seconds, unless a file is unreachable or keeps changing.
            if not busy and all(
                row.kind in _MISSING_FILES or (row.cause == AlertCause.LEDGER and now > idle_deadline)
                for row in faults
            ):
                return None
            if watcher != last_status:
                last_status, last_status_at = watcher, clock.monotonic()
            if clock.monotonic() - last_status_at > keyvalue.STALLED_SECONDS * 5:
                return Problem(
                    "watcher_stalled", "The watcher does not respond.", "See its log, and restart it."
                )
            if time.monotonic() > deadline:
                message = f"The index was not up to date after {request.timeout:g} s."
                return Problem("timeout", message, "Run it again: it continues where it stopped.")
            time.sleep(min(0.2, 0.04 + (now - began) / 200))  # A long import needs the CPU more.
    finally:
        with ledger.transaction() as db:
            for id in posted:
                requests.withdraw(db, id)


def _is_relevant(row: alerts.AlertRow, request: SyncRequest) -> bool:
    if row.kind.startswith("embedder_") and row.cause != AlertCause.SETTINGS:
        return (row.cause == AlertCause.BUILDING) == request.reindex
    return row.kind in (*BLOCKING, AlertKind.INDEX_DAMAGED, AlertKind.FOLDER_MISSING) or (
        request.reindex and row.kind in _MISSING_FILES
    )


def _busy(db: Db, request: SyncRequest, scanned_at: float) -> bool:
    live, *building = indexes.active(db)
    if request.reindex and building:
        return True
    if request.until_searchable and provisional.count(db, live.id, 1):
        return file_states.waits(db, live.id, scanned_at, provisional=False)
    if file_states.waits(db, live.id, scanned_at) or keyvalue.REBUILDING.get(db):
        return True
    if request.reindex and len(indexes.every(db)) > 1:
        return True
    if time.time() - scanned_at < _OCR_SECONDS and awaits_ocr(db):
        return True
    # Wait for old records to be deleted and for headings to be embedded too, unless newer changes keep adding to them.
    return not file_states.backlog(db, live.id).files and (
        has_store_backlog(db, live.id) or heading_vectors.any_waiting(db, live.id)
    )


def has_store_backlog(db: Db, index_id: int) -> bool:
    return any(records.waiting(db, index_id, name, 1) for name in (RecordState.READY, RecordState.RETIRED))


def awaits_ocr(db: Db) -> bool:
    return keyvalue.OCR_TRIED.get(db) is not True and readers.ocr_installed() and bool(files.needing_ocr(db))
