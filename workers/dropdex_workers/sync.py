"""`sync`: waits until a watcher has caught up with the folder. If none is running, it runs one itself."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from dropdex import embedders
from dropdex.alerts import outbox
from dropdex.alerts.views import CHECK_KINDS, FILE_KINDS
from dropdex.checks.due import is_due
from dropdex.config import state_dir
from dropdex.config.loader import LiveSettings
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import Problem, Unavailable
from dropdex.facts import expiry
from dropdex.folder.changes import MASS_DELETE_SECONDS, compare
from dropdex.folder.timeouts import scan_with_timeout
from dropdex.ledger import Ledger, LedgerDamaged, alerts, history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import files, heading_vectors, indexes, versions
from dropdex.model.results.reports import Progress, SyncReport
from dropdex.questions.journal import Journal
from dropdex.status import mismatch
from dropdex.store.audit import audit
from dropdex.store.client import ChromaClient
from dropdex.store.errors import StoreError
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.runtime.clock import Clock
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.runtime.restart import Handover, restart, take_handover
from dropdex_workers.supervisor import start_worker
from dropdex_workers.sync_wait import SyncRequest, awaits_ocr, has_store_backlog, wait
from dropdex_workers.watcher import notifier
from dropdex_workers.watcher.startup import open_ledger, prepare_embedder


class NothingToDo(SyncReport):
    """The report of a run whose scan found no difference between the folder and the ledger."""


class _WatcherLeft(Exception):
    pass


def sync(
    settings: Settings, request: SyncRequest, show: Callable[[Progress | None], None] = lambda _: None
) -> SyncReport:
    began = time.monotonic()
    deadline = began + request.timeout if request.timeout else float("inf")
    ledger, idle, handover = Ledger(settings.state), False, take_handover() or Handover()
    while True:
        try:
            with state_dir.hold_lock(settings.state, "sync"):
                ledger = open_ledger(settings, check=not ledger.is_sealed(), damage=handover.damage)
                before = ledger.read(history.totals)
                usual = SyncRequest.requests[: 1 if request.until_searchable else None]
                if idle := request.requests == usual and _nothing_to_do(settings, ledger):
                    with ledger.transaction() as db:
                        versions.sweep(db, time.time() - MASS_DELETE_SECONDS)
                    Journal(settings).expire(time.time())
                problem = None if idle else _run_own_watcher(settings, ledger, request, deadline, show)
                notifier.flush(ledger, settings)
                ledger.seal()
                break
        except LedgerDamaged as damage:
            restart(Handover(damage=damage.problem.message))
        except state_dir.AlreadyWatched:
            try:
                before = ledger.read(history.totals)
                problem = wait(settings, ledger, request, deadline, show, lambda: _expect_watcher(settings))
                problem = problem or _run_checks(settings, ledger, request, deadline, watched=True)
                _await_delivery(settings, ledger)
                break
            except (_WatcherLeft, LedgerDamaged):  # Take over, or wait for it to restart.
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
        round(time.monotonic() - began, 2),
        problem,
    )


def _run_own_watcher(
    settings: Settings,
    ledger: Ledger,
    request: SyncRequest,
    deadline: float,
    show: Callable[[Progress | None], None],
) -> Problem | None:
    with ExitStack() as stack:
        worker = start_worker(settings, logging.WARNING)  # First, so that it starts in parallel.
        stack.callback(worker.stop)
        prepare_embedder(settings)
        from dropdex_workers.messaging.broker import Broker
        from dropdex_workers.watcher.watcher import Watcher

        context = WatcherContext(LiveSettings(settings, skip_empty=True), ledger, Clock(), is_daemon=False)
        watcher = Watcher(context, Broker(settings), has_own_worker=True, follow_events=False)
        stack.enter_context(watcher.running())
        stack.callback(worker.stop)

        def check_watcher() -> None:
            worker.keep_alive()
            if context.damage:
                raise context.damage

        problem = wait(settings, ledger, request, deadline, show, check_watcher)
        return problem or _run_checks(settings, ledger, request, deadline, watched=False)


def _run_checks(
    settings: Settings, ledger: Ledger, request: SyncRequest, deadline: float, *, watched: bool
) -> Problem | None:
    """Return the problem if they cannot be run. A watcher may have an embedder's key that this process lacks."""
    if request.until_searchable or not ledger.read(lambda db: is_due(settings, db)):
        return None
    from dropdex.checks import running

    def check_deadline() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        running.run(settings, ledger, time.time, check_deadline)
    except TimeoutError:
        return Problem("timeout", f"The checks had not ended after {request.timeout:g} s.", "Run it again.")
    except LedgerDamaged:
        raise
    except Unavailable as error:
        problem = replace(error.problem, message=f"The checks could not run. {error.problem.message}")
        if not watched:
            return problem
        log(problem.code, f"{problem.message} They are left to the watcher.", logging.WARNING)
    return None


def _nothing_to_do(settings: Settings, ledger: Ledger) -> bool:
    """Whether folder, ledger and store agree, as far as that can be checked without starting a process."""
    try:
        expiry.sweep(settings, ledger, time.time())
    except Exception:  # The watcher's own sweep turns it into an alert.
        return False
    found = scan_with_timeout(settings)
    with ledger.transaction() as db:
        index, *others = indexes.every(db)
        made_up = bool(keyvalue.MADE_UP_INODES.get(db))
        changes = compare(
            found, files.known(db, index.id), index.pin, settings.reading, made_up_inodes=made_up
        )
        keyvalue.MADE_UP_INODES.set(db, changes.made_up_inodes or None)
        if keyvalue.SCANNING.get(db) is not None or keyvalue.REBUILDING.get(db):
            return False
        if others or changes.changed or changes.recheck or changes.gone or changes.unreachable:
            return False
        if (
            file_states.backlog(db, index.id).files
            or has_store_backlog(db, index.id)
            or heading_vectors.any_waiting(db, index.id)
            or files.anything_due(db, float("inf"))
        ):
            return False
        if any(row.kind not in (*FILE_KINDS, *CHECK_KINDS) for row in alerts.select(db)):
            return False
        if awaits_ocr(db) or is_due(settings, db):
            return False
        if settings.embedder and mismatch(db, index, embedders.describe(settings)):
            return False
        if not settings.chroma_url:
            return keyvalue.STORE_STAMP.get(db) == ChromaServer(settings.state).stamp()
    try:
        store = ChromaClient(settings, settings.chroma_url, index.collection, timeout=3)
        result = audit(store, ledger, index.id, deep=False)
    except StoreError:
        return False
    return not (result.damage or result.extra)


def _expect_watcher(settings: Settings) -> None:
    if not state_dir.lock_owner(settings.state):
        raise _WatcherLeft


def _await_delivery(settings: Settings, ledger: Ledger) -> None:
    """Wait briefly for the running watcher to send its notifications, unless a channel is failing."""
    if not outbox.has_undelivered(ledger, settings):
        return
    deadline = time.monotonic() + 8
    with ledger.transaction() as db:
        keyvalue.FLUSH_UNTIL.set(db, time.time() + 8)
    while time.monotonic() < deadline and outbox.has_undelivered(ledger, settings):
        time.sleep(0.1)
    with ledger.transaction() as db:
        keyvalue.FLUSH_UNTIL.set(db, None)
