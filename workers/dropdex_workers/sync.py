"""`sync`: have a watcher, ours or one that runs already, catch up with the folder, and wait for it."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack

from dropdex import embedders, state
from dropdex.alerts import outbox
from dropdex.alerts.wording import FILE_KINDS
from dropdex.audit import audit
from dropdex.changes import MASS_DELETE_SECONDS, compare
from dropdex.errors import Problem
from dropdex.facts import expiry
from dropdex.ledger import (
    Ledger,
    LedgerDamaged,
    alerts,
    files,
    history,
    indexes,
    notes,
    standing,
    versions,
)
from dropdex.reports import Progress, SyncReport
from dropdex.settings import Settings
from dropdex.settings_file import LiveSettings
from dropdex.status import mismatch, survey_or_give_up
from dropdex.store import Store, StoreError
from dropdex_workers import courier
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.opening import open_ledger, prepare_embedder, restart
from dropdex_workers.supervisor import start_worker
from dropdex_workers.waiting import Goal, awaits_ocr, store_waits, wait


class NothingToDo(SyncReport):
    """The report of a run that has just found the folder as the ledger has it."""


class _WatcherLeft(Exception):
    pass


def sync(
    settings: Settings, goal: Goal, show: Callable[[Progress | None], None] = lambda _: None
) -> SyncReport:
    began = time.time()
    deadline = began + goal.timeout if goal.timeout else float("inf")
    ledger, idle = Ledger(settings.state), False
    while True:
        try:
            with state.hold_lock(settings.state, "sync"):
                ledger = open_ledger(settings, check=not ledger.is_sealed())
                before = ledger.read(history.totals)
                expiry.sweep(settings, ledger, time.time())
                if idle := goal.requests == Goal.requests and _nothing_to_do(settings, ledger):
                    with ledger.transaction() as db:
                        versions.sweep(db, time.time() - MASS_DELETE_SECONDS)
                problem = None if idle else _run_own_watcher(settings, ledger, goal, deadline, show)
                courier.flush(ledger, settings)
                ledger.seal()
                break
        except LedgerDamaged as damage:
            restart(damage)
        except state.AlreadyWatched:
            try:
                before = ledger.read(history.totals)
                problem = wait(settings, ledger, goal, deadline, show, lambda: _expect_watcher(settings))
                _await_delivery(settings, ledger)
                break
            except (_WatcherLeft, LedgerDamaged):  # Take its place, or see what it makes of the ledger.
                time.sleep(0.2)
    totals = ledger.read(history.totals)
    done = {name: round(max(0, totals.get(name, 0) - before.get(name, 0))) for name in totals}
    parsed, embedded, published, removed, failed = (
        done.get(name, 0) for name in ("parsed", "embedded", "published", "removed", "failed")
    )
    return (NothingToDo if idle else SyncReport)(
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

        return wait(settings, ledger, goal, deadline, show, look_after)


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
            or store_waits(db, index.id)
            or files.anything_due(db, float("inf"))
        ):
            return False
        if any(row.kind not in FILE_KINDS for row in alerts.select(db)) or awaits_ocr(db):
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


def _expect_watcher(settings: Settings) -> None:
    if not state.holder(settings.state):
        raise _WatcherLeft


def _await_delivery(settings: Settings, ledger: Ledger) -> None:
    """The watcher delivers. Give it the moment that it needs, unless a channel is failing."""
    if not outbox.owes(ledger, settings):
        return
    deadline = time.time() + 8
    with ledger.transaction() as db:
        notes.FLUSH_UNTIL.set(db, deadline)
    while time.time() < deadline and outbox.owes(ledger, settings):
        time.sleep(0.1)
    with ledger.transaction() as db:
        notes.FLUSH_UNTIL.set(db, None)
