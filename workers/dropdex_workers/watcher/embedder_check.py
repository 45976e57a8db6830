"""Pauses the scheduler while the settings name an embedder that no index has.

It has its own thread, because describing a model that is on the hub may wait for the network.
"""

from dropdex import embedders
from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, Problem, Unavailable
from dropdex.ledger.pipeline import reindex
from dropdex.model.backoff import backoff
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.status import mismatch
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scheduler.scheduler import Scheduler


class EmbedderCheck:
    def __init__(self, context: WatcherContext, scheduler: Scheduler) -> None:
        self._context, self._scheduler = context, scheduler
        self._settings: Settings | None = None
        self._configured: embedders.Pin | Problem | None = None  # What those settings name.
        self._failures, self._retry_at = 0, LONG_AGO

    def step(self) -> float:
        context, settings = self._context, self._context.settings
        if settings is not self._settings or (self._failures and context.clock.monotonic() >= self._retry_at):
            self._configured, self._settings = self._describe(settings), settings
        if isinstance(configured := self._configured, Problem):
            problem: Problem | None = configured
        else:
            with context.ledger.transaction() as db:
                if context.settings is not settings:  # `reindex` may just have begun, with newer settings.
                    return 0
                live = reindex.follow_settings(db, configured, context.project_id, context.clock.now())
                problem = mismatch(db, live, configured) if configured else None
        if problem:
            self._scheduler.pause()
            context.open_alert(problem, AlertCause.SETTINGS)
        else:
            self._scheduler.resume()
        for kind in (AlertKind.EMBEDDER_MISMATCH, AlertKind.EMBEDDER_UNAVAILABLE):
            if not (problem and problem.code == kind):
                context.resolve_alert(kind, AlertCause.SETTINGS)
        return context.poll_seconds

    def _describe(self, settings: Settings) -> embedders.Pin | Problem | None:
        """Every error is retried: the network may come back, or a missing file or package may be installed."""
        try:
            pin = embedders.describe(settings) if settings.embedder else None
        except DropdexError as error:
            self._failures += 1
            self._retry_at = self._context.clock.monotonic() + backoff(self._failures, first=1)
            kind = (
                AlertKind.EMBEDDER_UNAVAILABLE
                if isinstance(error, Unavailable)
                else AlertKind.EMBEDDER_MISMATCH
            )
            return Problem(kind, error.problem.message, error.problem.remedy)
        self._failures = 0
        return pin
