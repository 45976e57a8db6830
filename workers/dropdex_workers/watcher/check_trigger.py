"""Starts a run of the checks once the folder has settled after a change."""

from dropdex.alerts import views
from dropdex.checks.due import is_due, stamp
from dropdex.errors import Problem
from dropdex.ledger import Db, alerts, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import heading_vectors, indexes
from dropdex.model.backoff import backoff
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.runtime.processes import ChildProcess
from dropdex_workers.scanner.scanner import Scanner

_QUIET_SECONDS = 2  # Longer than the two halves of an editor's save.
# A folder that never settles is checked after this long. A file that has waited as long is in an import or an outage.
_OVERDUE_SECONDS = 20
_FAILURES_TO_ALERT = 4
_FAILING = Problem(
    AlertKind.BAD_CHECKS, "The checks cannot be run, and are retried.", "The watcher's log has the cause."
)


class CheckTrigger:
    def __init__(self, context: WatcherContext, scanner: Scanner) -> None:
        self._context, self._scanner = context, scanner
        self._child: ChildProcess | None = None
        self._stamp: str | None = None
        self._due_since: float | None = None
        self._changed_at = self._started_at = self._rests_until = LONG_AGO
        self._failures = 0

    def run(self) -> float | None:
        context, now = self._context, self._context.clock.monotonic()
        if self._child and not self._has_ended(self._child, now):
            return 1
        with context.ledger.snapshot() as db:
            if not is_due(context.settings, db):
                self._due_since, self._failures = None, 0
                return None
            if self._due_since is None:
                self._due_since = self._changed_at = now
            if (current := stamp(context.settings, db)) != self._stamp:
                self._stamp, self._changed_at = current, now
            is_ready = now >= self._rests_until and self._is_ready(db, now, self._due_since)
        if is_ready:
            self._child = ChildProcess("dropdex_workers.checker", str(context.settings.root))
            self._started_at, self._due_since = now, None
            self._child.lower_priority()
        return 1

    def _has_ended(self, child: ChildProcess, now: float) -> bool:
        if (code := child.exit_code) is None:
            return False
        self._child, self._failures = None, self._failures + 1 if code else 0
        # Resting for as long as the run took leaves the checks at most half a core in a busy folder.
        rest = backoff(self._failures, first=4, limit=120) if code else now - self._started_at
        self._rests_until = now + rest
        if self._failures >= _FAILURES_TO_ALERT:
            with self._context.ledger.transaction() as db:
                if views.pipeline_works(db):  # An outage has its own alert.
                    alerts.open_fault(db, _FAILING, self._context.clock.now(), cause=AlertCause.RUN, paths=())
        return True

    def _is_ready(self, db: Db, now: float, due_since: float) -> bool:
        index, scanner, epoch = indexes.active(db)[0].id, self._scanner.status, self._context.clock.now()
        is_scanning = not scanner.scanned_at or keyvalue.SCANNING.get(db) is not None
        if is_scanning or self._context.live_settings.problem:
            return False
        if now - due_since >= _OVERDUE_SECONDS:
            return not file_states.waits(db, index, epoch - _OVERDUE_SECONDS)
        is_busy = file_states.waits(db, index, epoch) or heading_vectors.any_waiting(db, index)
        return now - self._changed_at >= _QUIET_SECONDS and scanner.caught_up and not is_busy
