"""The limits on a pool's jobs, and the checks that find a process that has died, hangs or breaks them."""

import mmap
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from dropdex_workers.messaging.celery_internals import PoolProcess, own_slot
from dropdex_workers.messaging.messages import ExitCause, Job

CHECK_SECONDS = 0.5  # The longest time between two checks, unless the worker is idle.
_SUSPENDED_SECONDS = 10  # A child that alone is suspended for this long counts as crashed.
_STUCK_SECONDS = 15  # How long the pool may hold jobs while no child runs one.


class JobLimits:
    """Each pool process's progress and limits, in memory that it shares with the parent."""

    def __init__(self, slots: int) -> None:
        self._values = memoryview(mmap.mmap(-1, slots * 24)).cast("d")

    def of(self, slot: int) -> tuple[float, float, float]:
        """A mark that changes with any progress and is 0 while idle, the timeout, and the limit in MB."""
        return self._values[3 * slot], self._values[3 * slot + 1], self._values[3 * slot + 2]

    def any_running(self) -> bool:
        return any(self._values[::3])

    def extend(self, job: Job) -> None:
        start = 3 * own_slot()
        self._values[start + 1], self._values[start + 2] = job.seconds, job.memory_mb
        self._values[start] = time.monotonic()  # Last, so that the parent never sees it without the limits.

    def clear(self) -> None:
        self._values[3 * own_slot()] = 0


class FaultDetector:
    """It counts only time in which the worker ran. The monotonic clock goes on under SIGSTOP, or in a paused VM."""

    def __init__(self, children: Sequence[PoolProcess], limits: JobLimits, now: float) -> None:
        self._children, self._limits = children, limits
        self._checked_at, self._running_time = now, 0.0
        self._seen: dict[object, tuple[object, float]] = {}

    def check(self, now: float, held_jobs: list[str]) -> tuple[ExitCause, int | None] | None:
        """A reason to restart, with the child that caused it."""
        self._running_time += min(now - self._checked_at, CHECK_SECONDS)
        self._checked_at = now
        for child in self._children:
            if cause := self._check_child(child):
                return cause, child.pid
        # A child that was killed before the first check was replaced unnoticed, and may have left the lock held.
        unstarted = [] if self._limits.any_running() else held_jobs
        if self._unchanged_for("unstarted", unstarted) > _STUCK_SECONDS and unstarted:
            return ExitCause.STUCK, None
        return None

    def _check_child(self, child: PoolProcess) -> ExitCause | None:
        if child.exitcode is not None:
            return ExitCause.CRASHED
        progress, seconds, memory_mb = self._limits.of(child.index)
        if self._unchanged_for((child.pid, "progress"), progress) > seconds and progress:
            return ExitCause.TIMED_OUT
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            if progress and process.memory_info().rss > memory_mb * 1e6:
                return ExitCause.OUT_OF_MEMORY
            suspended = process.status() == psutil.STATUS_STOPPED
            if self._unchanged_for((child.pid, "suspended"), suspended) > _SUSPENDED_SECONDS and suspended:
                return ExitCause.CRASHED
        return None

    def _unchanged_for(self, key: object, value: object) -> float:
        """Note the value, and return for how many seconds it has been the same."""
        if key not in self._seen or self._seen[key][0] != value:
            self._seen[key] = value, self._running_time
        return self._running_time - self._seen[key][1]
