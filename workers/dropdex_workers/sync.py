"""`sync`: have a watcher, ours or one that runs already, catch up with the folder, and wait for it."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from dropdex import embedders, readers, state
from dropdex.alerts.wording import BLOCKING, FILE_KINDS
from dropdex.audit import audit
from dropdex.changes import MASS_DELETE_SECONDS, compare
from dropdex.errors import Problem
from dropdex.facts import expiry
from dropdex.ledger import (
    Db,
    Ledger,
    LedgerDamaged,
    alerts,
    files,
    history,
    indexes,
    notes,
    records,
    requests,
    standing,
    versions,
)
from dropdex.ledger.requests import Audit, Look, Request
from dropdex.reports import Progress, SyncReport
from dropdex.settings import Settings
from dropdex.settings_file import LiveSettings
from dropdex.status import STALLED_SECONDS, mismatch, survey_or_give_up
from dropdex.store import Store, StoreError
from dropdex_workers import courier
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.opening import open_ledger, prepare_embedder, restart
from dropdex_workers.settling import SLOW_SECONDS
from dropdex_workers.supervisor import start_worker

_DOWN_SECONDS = 4  # How long a service's alert stays open before the run gives up.
_OCR_SECONDS = 30  # How long it waits for a worker to say that it has OCR, as this process has.


@dataclass(frozen=True)
class Goal:
    """What a run asks for, and what it waits for."""

    requests: Sequence[Request] = (Look(), Audit())
    move: bool = False  # Wait for the index that is being built to go live, too.
    timeout: float | None = None


class _WatcherLeft(Exception):
    pass


def sync(
    settings: Settings, goal: Goal, show: Callable[[Progress | None], None] = lambda _: None
) -> SyncReport:
    began = time.time()
    deadline = began + goal.timeout if goal.timeout else float("inf")
    ledger = Ledger(settings.state)
    while True:
        try:
            with state.hold_lock(settings.state, "sync"):
                ledger = open_ledger(settings, check=False)
                before = history.totals(ledger.db)
                problem = _run_own_watcher(settings, ledger, goal, deadline, show)
                courier.flush(ledger, settings)
                break
        except LedgerDamaged as damage:
            restart(damage)
        except state.AlreadyWatched:
            try:
                before = history.totals(ledger.db)
                problem = _wait(settings, ledger, goal, deadline, show, lambda: _expect_watcher(settings))
                _await_delivery(settings, ledger)
                break
            except (_WatcherLeft, LedgerDamaged):  # Take its place, or see what it makes of the ledger.
                time.sleep(0.2)
    totals = history.totals(ledger.db)
    done = {name: round(max(0, totals.get(name, 0) - before.get(name, 0))) for name in totals}
    parsed, embedded, published, removed, failed = (
        done.get(name, 0) for name in ("parsed", "embedded", "published", "removed", "failed")
    )
    return SyncReport(
        parsed,
        embedded,
        max(0, published - embedded),
        removed,
        failed,
        round(time.time() - began, 2),
        problem,
    )


def _run_own_watcher(
    settings: Settings, ledger: Ledger, goal: Goal, deadline: float, show: Callable[[Progress | None], None]
) -> Problem | None:
    expiry.sweep(settings, ledger, time.time())
    if goal.requests == Goal.requests and _nothing_to_do(settings, ledger):
        with ledger.transaction() as db:
            versions.sweep(db, time.time() - MASS_DELETE_SECONDS)
        return None
    with ExitStack() as stack:
        worker = start_worker(settings, logging.WARNING)  # First, so that it starts while we do.
        stack.callback(worker.stop)
        prepare_embedder(settings)
        from dropdex_workers.watcher import Watcher

        watcher = Watcher(LiveSettings(settings), ledger, stays=False, has_own_worker=True)
        stack.enter_context(watcher.running())
        stack.callback(worker.stop)

        def look_after() -> None:
            worker.keep_alive()
            if watcher.run.damage:
                raise watcher.run.damage

        return _wait(settings, ledger, goal, deadline, show, look_after)


def _nothing_to_do(settings: Settings, ledger: Ledger) -> bool:
    """Whether folder, ledger and store agree, as far as can be told without starting a child."""
    found = survey_or_give_up(settings)
    with ledger.snapshot() as db:
        index, *others = indexes.every(db)
        changes = compare(found, files.known(db, index.id), index.pin, settings.reading)
        if others or changes.changed or changes.unopened or changes.gone or changes.blind:
            return False
        if (
            standing.backlog(db, index.id).files
            or _store_waits(db, index.id)
            or files.anything_due(db, float("inf"))
        ):
            return False
        if any(row.kind not in FILE_KINDS for row in alerts.select(db)) or _awaits_ocr(db):
            return False
        if settings.embedder and mismatch(db, index, embedders.describe(settings)):
            return False
        if not settings.chroma_url:
            return notes.STORE_STAMP.get(db) == ChromaServer(settings.state).stamp()
    try:
        store = Store(
            settings.chroma_url, index.collection, min(settings.chroma_timeout, 3), settings.chroma_headers
        )
        findings = audit(store, ledger, index.id, deep=False)
    except StoreError:
        return False
    return not (findings.damage or findings.extra)


def _wait(
    settings: Settings,
    ledger: Ledger,
    goal: Goal,
    deadline: float,
    show: Callable[[Progress | None], None],
    look_after: Callable[[], None],
) -> Problem | None:
    """Wait for the changes that the watcher's next look finds, and return why not, if that cannot be."""
    while not indexes.live(ledger.db):  # The watcher is only just starting.
        look_after()
        time.sleep(0.05)
    began, inode = time.time(), ledger.inode()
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
            if not busy and not faults:
                return None
            for row in faults:
                lasting = row.seen_at >= began and now - max(began, row.opened_at) >= _DOWN_SECONDS
                if lasting and (row.kind in BLOCKING or None in answers):
                    return row.problem if busy or row.kind not in ("embedder_mismatch", "disk_low") else None
            if not busy and all(row.kind == "folder_missing" for row in faults):
                return None
            if now - max(began, pulse.at if pulse else 0) > STALLED_SECONDS * 5:
                return Problem(
                    "watcher_stalled", "The watcher does not respond.", "See its log, and restart it."
                )
            if now > deadline:
                message = f"The index was not up to date after {goal.timeout:g} s."
                return Problem("timeout", message, "Run it again: it goes on from where it was.")
            time.sleep(0.04)
    finally:
        with ledger.transaction() as db:
            for id in posted:
                requests.withdraw(db, id)


def _bears_on(row: alerts.AlertRow, goal: Goal) -> bool:
    if row.kind.startswith("embedder_") and row.cause != "settings":
        return (row.cause == "building") == goal.move
    return row.kind in (*BLOCKING, "index_damaged", "folder_missing")


def _busy(db: Db, goal: Goal, looked_at: float) -> bool:
    live, *building = indexes.active(db)
    if goal.move and building:
        return True
    if standing.waits(db, live.id, looked_at, looked_at + SLOW_SECONDS) or notes.REBUILDING.get(db):
        return True
    if goal.move and len(indexes.every(db)) > 1:
        return True
    if time.time() - looked_at < _OCR_SECONDS and _awaits_ocr(db):
        return True
    # Old chunks are waited for too, unless they are those of files that have changed since.
    return not standing.backlog(db, live.id).files and _store_waits(db, live.id)


def _store_waits(db: Db, index_id: int) -> bool:
    return any(records.waiting(db, index_id, name, 1) for name in ("ready", "retired"))


def _awaits_ocr(db: Db) -> bool:
    return notes.OCR_TRIED.get(db) is not True and readers.ocr_installed() and bool(files.needing_ocr(db))


def _expect_watcher(settings: Settings) -> None:
    if not state.holder(settings.state):
        raise _WatcherLeft


def _await_delivery(settings: Settings, ledger: Ledger) -> None:
    """The watcher delivers. Give it the moment that it needs, unless a channel is failing."""
    from dropdex.alerts import outbox

    deadline = time.time() + 8
    while time.time() < deadline and outbox.owes(ledger, settings):
        time.sleep(0.2)
