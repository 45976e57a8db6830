"""The watcher's round: requests, settings, disk, a move to another embedder, and what it says of itself."""

import logging
import time
from collections import deque

from dropdex import embedders, state
from dropdex.changes import MASS_DELETE_SECONDS
from dropdex.errors import DropdexError, Problem
from dropdex.ledger import (
    LedgerDamaged,
    alerts,
    history,
    indexes,
    moves,
    notes,
    records,
    requests,
    standing,
    versions,
)
from dropdex.ledger.requests import Audit, Look
from dropdex.logs import log
from dropdex.reports import Progress
from dropdex.settings import Settings
from dropdex.status import folder_missing, mismatch
from dropdex_workers import disk
from dropdex_workers.keeper import Keeper
from dropdex_workers.lookout import Lookout
from dropdex_workers.run import Run
from dropdex_workers.scheduler import Scheduler
from dropdex_workers.writer import Writer

_HUNG_SECONDS = 20
_RATE_SECONDS = 20


class Upkeep:
    def __init__(
        self, run: Run, lookout: Lookout, scheduler: Scheduler, writer: Writer, keeper: Keeper
    ) -> None:
        self._run, self._lookout, self._scheduler, self._writer = run, lookout, scheduler, writer
        self._keeper = keeper
        self._inode = run.ledger.inode()
        self._asked: set[int] = set()
        self._configured: tuple[Settings, embedders.Pin | Problem | None] | None = None
        self._embedded: deque[tuple[float, float]] = deque()
        self._pulse: notes.Pulse | None = None
        self._sweep_at = 0.0

    def pass_on_requests(self) -> None:
        with self._run.ledger.snapshot() as db:
            asked = requests.unanswered(db)
        fresh = asked.keys() - self._asked
        if Audit(deep=True) in (asked[id] for id in fresh):
            self._run.ledger.check()
        self._lookout.ask({id: request for id, request in asked.items() if isinstance(request, Look)})
        self._keeper.ask({id: request for id, request in asked.items() if not isinstance(request, Look)})
        if fresh:
            self._scheduler.hurry = True
            self._writer.hurry()
            self._run.work.set()
        self._asked = set(asked)

    def round(self) -> None:
        run, now = self._run, time.time()
        settings = run.settings()
        if run.ledger.inode() != self._inode or state.project_id(settings.state) != run.project_id:
            raise LedgerDamaged("it was deleted or replaced while in use")
        self.check_disk(settings)
        if now - self._lookout.moved_at > _HUNG_SECONDS:
            run.fault(folder_missing(settings, {b"": f"It has not answered for {_HUNG_SECONDS} s"}), paths=())
        if problem := run.settings.problem:
            run.fault(
                Problem("bad_settings", f"{problem.message} The last good settings hold.", problem.remedy),
                paths=(),
            )
        else:
            run.no_fault("bad_settings")
        self.check_embedder(settings)
        self._finish_rebuilds(now)
        self._beat(now)
        if now >= self._sweep_at and not run.disk_low:
            with run.ledger.transaction() as db:
                more = versions.sweep(db, now - MASS_DELETE_SECONDS)
                history.trim(db, now)
                alerts.trim(db, now)
            self._sweep_at = now if more else now + 120

    def check_disk(self, settings: Settings) -> None:
        problem = disk.low_disk(settings)
        self._run.disk_low = bool(problem)
        disk.keep_reserve(settings, not problem)
        self._run.fault(problem) if problem else self._run.no_fault("disk_low")

    def check_embedder(self, settings: Settings) -> None:
        """Refuse any embedder but the index's, unless the index is moving to it."""
        if self._configured is None or self._configured[0] is not settings:
            try:
                self._configured = settings, embedders.describe(settings) if settings.embedder else None
            except DropdexError as error:
                self._configured = (
                    settings,
                    Problem("embedder_mismatch", error.problem.message, error.problem.remedy),
                )
        configured = self._configured[1]
        if isinstance(configured, Problem):
            problem: Problem | None = configured
        else:
            with self._run.ledger.transaction() as db:
                if self._run.settings() is not settings:  # `reindex` may just have begun, on newer settings.
                    return
                live = moves.follow_settings(db, configured, self._run.project_id, time.time())
                problem = mismatch(db, live, configured) if configured else None
        self._scheduler.paused = bool(problem)
        self._run.fault(problem, "settings") if problem else self._run.no_fault(
            "embedder_mismatch", "settings"
        )

    def _finish_rebuilds(self, now: float) -> None:
        if not self._lookout.scanned_at:
            return
        with self._run.ledger.snapshot() as db:
            live, *building = indexes.active(db)
            rebuilding = alerts.is_open(db, "index_damaged", "ledger")
            if rebuilding and self._lookout.caught_up and not standing.backlog(db, live.id).files:
                rebuilding = False
        if not rebuilding:
            self._run.no_fault("index_damaged", "ledger")
        if building and self._keeper.verified(building[0]):
            with self._run.ledger.transaction() as db:
                switched = moves.switch_if_complete(db, building[0].id, now)
            if switched:
                log("reindexed", f"The index has moved to {building[0].pin.label}.", logging.WARNING)
                self._run.work.set()

    def _beat(self, now: float) -> None:
        with self._run.ledger.snapshot() as db:
            active = indexes.active(db)
            backlogs = [standing.backlog(db, index.id) for index in active]
            left = sum(records.waiting(db, index.id, "unembedded") for index in active)
            embedded = history.totals(db).get("embedded", 0)
        left += sum(backlog.unread_bytes for backlog in backlogs) // standing.BYTES_PER_CHUNK
        scanned_at, arriving = self._lookout.scanned_at, len(self._lookout.arrivals)
        files, left = max(backlog.files for backlog in backlogs) + arriving, left + arriving
        last = self._pulse
        # The rate runs from this spell of work's first vectors, so neither rest nor start-up counts.
        if not (last and last.progress):
            self._embedded.clear()
        while self._embedded and (
            now - self._embedded[0][0] > _RATE_SECONDS or self._embedded[0][1] == embedded
        ):
            self._embedded.popleft()
        self._embedded.append((now, embedded))
        then, before = self._embedded[0]
        rate = (embedded - before) / (now - then) if now > then else 0
        progress = (
            Progress(files, left, round(rate, 1), round(left / rate) if rate else None)
            if files or left
            else None
        )
        if arriving:
            scanned_at = last.scanned_at if last else 0
        pulse = notes.Pulse(now, self._scheduler.workers, progress, scanned_at)
        if last is None or now - last.at >= 5 or (last.workers, last.progress) != (pulse.workers, progress):
            with self._run.ledger.transaction() as db:
                notes.PULSE.set(db, pulse)
            self._pulse = pulse
