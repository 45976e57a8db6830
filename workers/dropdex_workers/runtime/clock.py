"""The watcher's one source of time. Tests pass in a clock that they advance themselves."""

import math
import threading
import time

LONG_AGO = -math.inf  # A monotonic time. Zero would not do, since that clock may have just started.
IDLE_SECONDS = 15  # After this long with no work and no fault, the daemons check less often.
_SUSPENDED_SECONDS = 5


class Clock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last, self._suspended = self._uptime(), 0.0

    def now(self) -> float:
        """Seconds since the epoch, for times that are stored or shown."""
        return time.time()

    def monotonic(self) -> float:
        """Seconds for timeouts and intervals. Setting the system's clock does not change them.

        They also stand still while this process is suspended, so that a sleeping laptop makes nothing time out.
        The watcher reads its clock several times a second, so a long gap between two readings is a suspension.
        """
        with self._lock:
            uptime = self._uptime()
            if uptime - self._last > _SUSPENDED_SECONDS:
                self._suspended += uptime - self._last
            self._last = uptime
            return uptime - self._suspended

    def to_epoch(self, monotonic: float) -> float:
        return self.now() - self.monotonic() + monotonic

    def _uptime(self) -> float:
        return time.monotonic()
