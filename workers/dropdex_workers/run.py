"""What the watcher's threads share: settings, ledger, and the ways to stop and to report a fault."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from dropdex.errors import DropdexError, Problem
from dropdex.ledger import Ledger, LedgerDamaged, alerts
from dropdex.logs import log
from dropdex.redaction import describe
from dropdex.settings_file import LiveSettings

_CONFIRM_SECONDS = 2


class Run:
    def __init__(self, settings: LiveSettings, ledger: Ledger, project_id: str, stays: bool) -> None:
        self.settings, self.ledger, self.project_id = settings, ledger, project_id
        self.stays = stays  # False for `sync`, which follows no events and waits for no half-copied file.
        self.stopping = threading.Event()
        self.work = threading.Event()  # Set when the scheduler may have something new to do.
        self.disk_low = False
        self.damage: LedgerDamaged | None = None
        self._said: dict[tuple[str, str], float] = {}  # When each fault was last recorded; 0 once resolved.
        self._wording: dict[tuple[str, str], Problem] = {}
        self._failing: set[str] = set()  # Steps whose failure has been logged.

    def fault(self, problem: Problem, cause: str = "", paths: Iterable[str] | None = None) -> None:
        """Open the fault's alert, or confirm it. Cheap to repeat."""
        now, key = time.time(), (problem.code, cause)
        if problem != self._wording.get(key) or abs(now - self._said.get(key, 0)) >= _CONFIRM_SECONDS:
            with self.ledger.transaction() as db:
                alerts.open_fault(db, problem, now, cause=cause, paths=paths)
            self._said[key], self._wording[key] = now, problem

    def no_fault(self, kind: str, cause: str = "") -> None:
        if self._said.get((kind, cause)) != 0:
            with self.ledger.transaction() as db:
                alerts.resolve(db, kind, time.time(), cause)
            self._said[kind, cause] = 0

    def loop(self, name: str, step: Callable[[], object]) -> threading.Thread:
        """Repeat a step in a thread until the run stops. The step does its own waiting."""

        def repeat() -> None:
            while not self.stopping.is_set():
                if not self.attempt(name, step):
                    self.stopping.wait(1)

        thread = threading.Thread(target=repeat, name=name, daemon=True)
        thread.start()
        return thread

    def attempt(self, name: str, step: Callable[[], object]) -> bool:
        """Run a step. What it raises becomes an alert, which its next success resolves."""
        try:
            try:
                step()
                self.no_fault("internal_error", name)
                self._failing.discard(name)
                return True
            except LedgerDamaged:
                raise
            except Exception as error:
                self._failed(name, error)
        except LedgerDamaged as error:
            self.damage = error
        except Exception:  # Not even the alert could be written. The step will fail again, and try again.
            pass
        return False

    def _failed(self, name: str, error: Exception) -> None:
        if self.stopping.is_set() or self.disk_low:  # A full disk has its own alert.
            return
        if self.ledger.inode() is None:  # It reads as an empty one, which no step expects.
            raise LedgerDamaged("it was deleted or replaced while in use")
        if name not in self._failing:
            self._failing.add(name)
            expected = isinstance(error, DropdexError)
            log("internal_error", f"The {name} failed: {describe(error)}.", logging.ERROR, trace=not expected)
        remedy = error.problem.remedy if isinstance(error, DropdexError) else "See the watcher's log."
        self.fault(
            Problem("internal_error", f"The watcher's {name} failed: {describe(error)}.", remedy), name
        )
