"""Runs a part of the watcher: a thread calls the part's `step()`, and sleeps for as long as that says."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from dropdex_workers.runtime.context import WatcherContext

_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Loop:
    name: str
    step: Callable[[], float]  # Does one round of work, and returns the seconds until the next.
    wake: threading.Event = field(default_factory=threading.Event)  # Ends the sleep early.
    gather_seconds: float = 0  # Slept after a wake-up, where those come in bursts.
    has_children: bool = False

    def run_once(self, context: WatcherContext) -> float | None:
        """The seconds until the next step, or None if this one failed."""
        self.wake.clear()
        with context.alert_on_error(self.name):
            return self.step()
        return None

    def start(self, context: WatcherContext) -> threading.Thread:
        thread = threading.Thread(target=self._run, args=(context,), name=self.name, daemon=True)
        thread.start()
        return thread

    def _run(self, context: WatcherContext) -> None:
        while not context.stopping.is_set():
            if (delay := self.run_once(context)) is None:
                context.stopping.wait(_RETRY_SECONDS)
            elif delay > 0 and self.wake.wait(delay) and self.gather_seconds:
                time.sleep(self.gather_seconds)
        # Linux would kill them when this thread ends, perhaps in the middle of a write.
        if self.has_children:
            threading.Event().wait()
