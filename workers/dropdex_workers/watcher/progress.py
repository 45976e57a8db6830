"""Writes the watcher's workers and progress to the ledger, where `status` and `sync` read them."""

from collections import deque

from dropdex.ledger import history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.keyvalue import WatcherStatus
from dropdex.ledger.pipeline import indexes, provisional, records
from dropdex.ledger.states import RecordState
from dropdex.model.results.reports import Progress
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scanner.scanner import Scanner
from dropdex_workers.scheduler.scheduler import Scheduler

_RATE_SECONDS = 20  # The rate is measured over this window.
_TIME_SHARE = 0.03  # Counting a large backlog takes long, so it is done less often.
_REFRESH_SECONDS = 5  # An unchanged status is written this often, to show that the watcher is alive.


class StatusPublisher:
    def __init__(self, context: WatcherContext, scanner: Scanner, scheduler: Scheduler) -> None:
        self._context, self._scanner, self._scheduler = context, scanner, scheduler
        self._samples: deque[tuple[float, float]] = deque()  # Times, each with the total of stored chunks.
        self._last = WatcherStatus(0, [], None)
        self._written_at = LONG_AGO

    def run(self) -> float | None:
        context, scanner, last = self._context, self._scanner.status, self._last
        now, progress = context.clock.monotonic(), self._progress(scanner.pending)
        scanned_at = last.scanned_at if scanner.pending else scanner.scanned_at
        status = WatcherStatus(context.clock.now(), self._scheduler.workers, progress, scanned_at)
        if now - self._written_at >= _REFRESH_SECONDS or (last.workers, last.progress) != (
            status.workers,
            progress,
        ):
            with context.ledger.transaction() as db:
                keyvalue.WATCHER_STATUS.set(db, status)
            self._last, self._written_at = status, now
        if not progress:
            return None
        context.note_activity()
        return max(1, min((context.clock.monotonic() - now) / _TIME_SHARE, _REFRESH_SECONDS))

    def _progress(self, unrecorded_files: int) -> Progress | None:
        with self._context.ledger.snapshot() as db:
            active = indexes.active(db)
            backlogs = [file_states.backlog(db, index.id) for index in active]
            unstored = RecordState.UNEMBEDDED, RecordState.READY  # Chroma may be the slower stage.
            chunks = sum(records.waiting(db, index.id, state) for index in active for state in unstored)
            to_read = max(backlog.unread for backlog in backlogs)
            to_read += provisional.awaiting_keywords(db, active[0].id) + unrecorded_files
            answering = provisional.count(db, active[0].id)
            rate = self._rate(history.totals(db).get("stored", 0))
        chunks += (
            sum(backlog.unread_bytes for backlog in backlogs) // file_states.BYTES_PER_CHUNK
            + unrecorded_files
        )
        files = max(backlog.files for backlog in backlogs) + unrecorded_files
        if not (files or chunks):
            return None
        seconds = round(chunks / rate) if rate else None
        return Progress(files, chunks, round(rate, 1), seconds, min(to_read, files), answering)

    def _rate(self, stored: float) -> float:
        """Chunks per second since the first upsert of the current work. Idle time and start-up do not count."""
        now, samples = self._context.clock.monotonic(), self._samples
        if not self._last.progress:
            samples.clear()
        while samples and (now - samples[0][0] > _RATE_SECONDS or samples[0][1] == stored):
            samples.popleft()
        samples.append((now, stored))
        then, before = samples[0]
        return (stored - before) / (now - then) if now > then else 0
