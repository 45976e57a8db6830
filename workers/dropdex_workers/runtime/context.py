"""What the watcher's parts share: the settings, the ledger, the clock, and the way to open an alert."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from dropdex.config import state_dir
from dropdex.config.loader import LiveSettings
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, Problem, Unavailable
from dropdex.ledger import Ledger, LedgerDamaged, alerts
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.text.redaction import describe_error
from dropdex_workers.runtime.clock import IDLE_SECONDS, LONG_AGO, Clock
from dropdex_workers.runtime.disk import DiskMonitor

_REFRESH_SECONDS = 2  # How often an open alert is written again while its fault lasts.
_IDLE_POLL_SECONDS = 4
_UNRECORDED_GAP_SECONDS = 30  # Failures that are further apart are separate faults.


class Unrecorded(NamedTuple):
    """A fault whose alert the ledger does not take, as on a read-only disk. The times are monotonic."""

    problem: Problem
    first_at: float
    last_at: float


class WatcherContext:
    def __init__(self, settings: LiveSettings, ledger: Ledger, clock: Clock, *, is_daemon: bool) -> None:
        self.live_settings, self.ledger, self.clock = settings, ledger, clock
        self.project_id = state_dir.project_id(self.settings.state) or ""
        self.is_daemon = is_daemon  # False under `sync`.
        self.disk = DiskMonitor()
        self.stopping = threading.Event()
        self.wake_scheduler = threading.Event()
        self.damage: LedgerDamaged | None = None  # Once it is set, the watcher must restart.
        self.unrecorded: Unrecorded | None = None
        # What was last written for each (kind, cause), and when. The problem is None once it is resolved.
        self._written: dict[tuple[str, str], tuple[Problem | None, float]] = {}
        self._failing: set[str] = set()  # The steps whose error has been logged.
        self._active_at = clock.monotonic()

    @property
    def settings(self) -> Settings:
        return self.live_settings.current()

    @property
    def is_idle(self) -> bool:
        return self.clock.monotonic() - self._active_at > IDLE_SECONDS

    @property
    def poll_seconds(self) -> float:
        """The time between routine checks. It is longer while idle, when waking up is nearly all the CPU time."""
        return _IDLE_POLL_SECONDS if self.is_idle else 1

    def note_activity(self) -> None:
        """There is work or a fault. Any thread may call this."""
        self._active_at = self.clock.monotonic()

    def open_alert(
        self, problem: Problem, cause: str = AlertCause.NONE, paths: Iterable[str] | None = None
    ) -> None:
        """Open the alert whose kind is the problem's code. It is cheap to call this in every step."""
        self.note_activity()
        key, now = (problem.code, cause), self.clock.monotonic()
        written, at = self._written.get(key, (None, LONG_AGO))
        if problem != written or now - at >= _REFRESH_SECONDS:
            try:
                with self.ledger.transaction() as db:
                    alerts.open_fault(db, problem, self.clock.now(), cause=cause, paths=paths)
            except Unavailable:
                earlier = self.unrecorded
                goes_on = earlier and now - earlier.last_at < _UNRECORDED_GAP_SECONDS
                self.unrecorded = Unrecorded(problem, earlier.first_at if earlier and goes_on else now, now)
                raise
            self._written[key], self.unrecorded = (problem, now), None

    def resolve_alert(self, kind: AlertKind, cause: str = AlertCause.NONE) -> None:
        if self._written.get((kind, cause)) != (None, LONG_AGO):
            with self.ledger.transaction() as db:
                alerts.resolve(db, kind, self.clock.now(), cause)
            self._written[kind, cause] = None, LONG_AGO

    @contextmanager
    def alert_on_error(self, name: str) -> Iterator[None]:
        """Turn an exception in the block into an alert. The next success under this name resolves it."""
        # If the alert cannot be written either, the step will fail again and make another attempt.
        with suppress(Exception):
            try:
                try:
                    yield
                    self.resolve_alert(AlertKind.INTERNAL_ERROR, name)
                    self._failing.discard(name)
                except LedgerDamaged:
                    raise
                except Exception as error:
                    self._report(name, error)
            except LedgerDamaged as damage:
                self.damage = damage

    def _report(self, name: str, error: Exception) -> None:
        if self.stopping.is_set() or self.disk.is_low:  # A full disk has its own alert.
            return
        if self.ledger.inode() is None:  # A missing ledger reads as an empty one, which no step expects.
            raise LedgerDamaged("it was deleted or replaced while in use")
        message = f"The watcher's {name} failed: {describe_error(error)}."
        if name not in self._failing:
            self._failing.add(name)
            log(AlertKind.INTERNAL_ERROR, message, logging.ERROR, trace=not isinstance(error, DropdexError))
        remedy = error.problem.remedy if isinstance(error, DropdexError) else "See the watcher's log."
        self.open_alert(Problem(AlertKind.INTERNAL_ERROR, message, remedy), name)
