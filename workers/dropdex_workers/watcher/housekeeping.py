"""The watcher's periodic tasks. They share one thread, and an error in one does not stop the others."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from dropdex.config import state_dir
from dropdex.config.logs import log
from dropdex.errors import Problem, Unavailable
from dropdex.folder import trash
from dropdex.folder.changes import MASS_DELETE_SECONDS
from dropdex.ledger import LedgerDamaged, alerts, history, times
from dropdex.ledger.answers import answering, file_states
from dropdex.ledger.pipeline import (
    demand,
    indexes,
    keywords,
    provisional,
    reindex,
    requests,
    skipped_before,
    versions,
)
from dropdex.library.tables import copies
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.questions.journal import Journal
from dropdex.status import folder_missing
from dropdex.web.tokens import CONFIRM, TokenStore
from dropdex_workers.indexer.maintenance import StoreMaintenance
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scanner.scanner import Scanner
from dropdex_workers.scheduler.scheduler import Scheduler
from dropdex_workers.watcher.check_trigger import CheckTrigger
from dropdex_workers.watcher.progress import StatusPublisher

_HUNG_SECONDS = 20
_CLEANUP_SECONDS = 120
_PACK_SECONDS = 1.5


@dataclass
class PeriodicTask:
    name: str
    run: Callable[[], float | None]  # It may return the seconds until its next run.
    ran_at: float = LONG_AGO
    delay: float | None = None


class Housekeeping:
    def __init__(
        self,
        context: WatcherContext,
        scanner: Scanner,
        scheduler: Scheduler,
        maintenance: StoreMaintenance,
        on_request: Callable[[], None],
    ) -> None:
        self._context, self._clock = context, context.clock
        self._scanner, self._maintenance, self._on_request = scanner, maintenance, on_request
        self._ledger_inode = context.ledger.inode()
        self._last_request = 0
        self._started_at = self._clock.monotonic()
        self._clock_offset = self._clock.to_epoch(0)
        self._tasks = [
            PeriodicTask("state folder check", self._check_state_folder),
            PeriodicTask("request poll", self._poll_requests),
            PeriodicTask("disk check", self.check_disk),
            PeriodicTask("scanner check", self._check_scanner),
            PeriodicTask("settings check", self._check_settings),
            PeriodicTask("token check", self._check_tokens),
            PeriodicTask("copy of the skipped files", self._save_skipped),
            PeriodicTask("clock check", self._check_clock),
            PeriodicTask("ledger rebuild check", self._finish_ledger_rebuild),
            PeriodicTask("reindex check", self._finish_reindex),
            PeriodicTask("status update", StatusPublisher(context, scanner, scheduler).run),
            PeriodicTask("keyword packing", self._pack_keywords),
            PeriodicTask("trash expiry", self._sweep_trash),
            PeriodicTask("clean-up", self._clean_up),
        ]
        if context.is_daemon:  # `sync` runs the checks itself, at its end.
            self._tasks.append(PeriodicTask("start of the checks", CheckTrigger(context, scanner).run))

    def step(self) -> float:
        now = self._clock.monotonic()
        for task in self._tasks:
            if self._context.damage:  # The watcher is about to restart.
                return 1
            if now >= self._due_at(task):
                task.ran_at, task.delay = now, None
                with self._context.alert_on_error(task.name):
                    task.delay = task.run()
        return min(map(self._due_at, self._tasks)) - self._clock.monotonic()

    def _due_at(self, task: PeriodicTask) -> float:
        return task.ran_at + (task.delay or self._context.poll_seconds)

    def check_disk(self) -> None:
        if problem := self._context.disk.check(self._context.settings):
            self._context.open_alert(problem)
        else:
            self._context.resolve_alert(AlertKind.DISK_LOW)

    def _check_state_folder(self) -> None:
        context = self._context
        same_project = state_dir.project_id(context.settings.state) == context.project_id
        if context.ledger.inode() != self._ledger_inode or not same_project:
            raise LedgerDamaged("it was deleted or replaced while in use")

    def _poll_requests(self) -> float:
        if (last := self._context.ledger.read(requests.last_id)) != self._last_request:
            self._last_request = last
            self._context.note_activity()
            self._on_request()
        if outdated := demand.take(self._context.ledger, demand.Demand.RESCAN):
            for name in self._context.ledger.read(lambda db: answering.names(db, outdated)):
                self._scanner.mark_dirty(name)
        # `sync` posts its requests just after its watcher starts.
        starting = not self._context.is_daemon and self._clock.monotonic() - self._started_at < 5
        return 0.03 if starting else self._context.poll_seconds / 5

    def _check_scanner(self) -> None:
        if self._clock.monotonic() - self._scanner.progressed_at > _HUNG_SECONDS:
            problem = folder_missing(
                self._context.settings, {b"": f"It has not answered for {_HUNG_SECONDS} s"}
            )
            self._context.open_alert(problem, paths=())

    def _check_settings(self) -> None:
        settings = self._context.live_settings
        settings.current()
        if problem := settings.problem:
            message = f"{problem.message} The last good settings stay in use."
            self._context.open_alert(Problem(AlertKind.BAD_SETTINGS, message, problem.remedy), paths=())
        else:
            self._context.resolve_alert(AlertKind.BAD_SETTINGS)

    def _check_tokens(self) -> None:
        grants = []
        with suppress(Unavailable):  # Each request reports a damaged file.
            tokens = TokenStore(self._context.settings.state)
            tokens.migrate()
            grants = tokens.grants()
        if any(grant.waiting for grant in grants):
            message = (
                "The state folder was restored or copied, so its tokens are refused until they are confirmed."
            )
            self._context.open_alert(Problem(AlertKind.TOKENS_WAITING, message, CONFIRM), paths=())
        else:
            self._context.resolve_alert(AlertKind.TOKENS_WAITING)

    def _save_skipped(self) -> None:
        with self._context.ledger.snapshot() as db:
            if indexes.live(db):  # A ledger that was just deleted reads as an empty one.
                skipped_before.save(db, self._context.ledger.path.parent)

    def _check_clock(self) -> None:
        if (offset := self._clock.to_epoch(0)) < self._clock_offset - 1:  # The system's clock was set back.
            with self._context.ledger.transaction() as db:
                times.clamp_future(db, self._clock.now())
        self._clock_offset = offset

    def _finish_ledger_rebuild(self) -> None:
        with self._context.ledger.snapshot() as db:
            if not (
                self._scanner.status.caught_up
                and alerts.is_open(db, AlertKind.INDEX_DAMAGED, AlertCause.LEDGER)
            ):
                return
            finished = not file_states.has_unsearchable_backlog(db, indexes.active(db)[0].id)
        if finished:
            self._context.resolve_alert(AlertKind.INDEX_DAMAGED, AlertCause.LEDGER)

    def _finish_reindex(self) -> None:
        building = self._context.ledger.read(indexes.building)
        if building and building.id in self._maintenance.verified and self._scanner.status.scanned_at:
            with self._context.ledger.transaction() as db:
                switched = reindex.switch_if_complete(db, building.id, self._clock.now())
            if switched:
                log("reindexed", f"The index now uses {building.pin.label}.", logging.WARNING)
                self._context.wake_scheduler.set()

    def _pack_keywords(self) -> float | None:
        """Pack one range, in about a quarter of a second. New keywords go first, as they would undo that."""
        with self._context.ledger.snapshot() as db:
            index_id = indexes.active(db)[0].id
            start = keywords.unpacked_range(db, index_id)
            if start is None or self._context.disk.is_low or provisional.awaiting_keywords(db, index_id, 1):
                return None
        with self._context.ledger.transaction() as db:
            keywords.pack(db, index_id, start)
        return _PACK_SECONDS

    def _sweep_trash(self) -> float:
        trash.sweep(self._context.settings, self._clock.now())
        return _CLEANUP_SECONDS

    def _clean_up(self) -> float | None:
        Journal(self._context.live_settings.current()).expire(self._clock.now())
        if self._context.disk.is_low:
            return None
        now = self._clock.now()
        with self._context.ledger.transaction() as db:
            more = versions.sweep(db, now - MASS_DELETE_SECONDS)
            history.trim(db, now)
            alerts.trim(db, now)
            copies.prune(db, self._context.ledger.path.parent)
        return None if more else _CLEANUP_SECONDS
