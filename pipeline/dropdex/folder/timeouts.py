"""Looks at the folder from threads, which are abandoned if a share hangs."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import Generic, TypeVar

from dropdex.config.settings import Settings
from dropdex.folder.scan import ScanResult, scan_folder

T = TypeVar("T")
Job = Callable[[Callable[[], None]], T]
"""It is given a function to call whenever it makes progress."""

SCAN_SECONDS, FILE_SECONDS = 3, 1  # Without progress, in a scan and while an answer waits.
_AT_ONCE, _MAX_HUNG = 16, 32

# By the folder that each is stuck in, so that a hung share blocks one thread, and delays only the first call.
_hung: dict[bytes, threading.Thread] = {}


class _Call(threading.Thread, Generic[T]):
    def __init__(self, job: Job[T]) -> None:
        super().__init__(name="folder check", daemon=True)
        self._job, self._progressed_at = job, time.monotonic()
        self.outcome: Future[T] = Future()
        self.start()

    def run(self) -> None:
        try:
            self.outcome.set_result(self._job(self._progress))
        except Exception as error:
            self.outcome.set_exception(error)

    def _progress(self) -> None:
        self._progressed_at = time.monotonic()

    def hangs(self, seconds: float) -> bool:
        """Wait until it ends, or has made no progress for so long."""
        while self.is_alive():
            last = self._progressed_at
            # It always waits a little, because this whole process may have been paused.
            self.join(max(last + seconds - time.monotonic(), seconds / 20))
            if self._progressed_at == last and self.is_alive():
                return True
        return False


def run_each(settings: Settings, jobs: Mapping[bytes, Job[T]], seconds: float) -> dict[bytes, T]:
    """Run a job for each of some folders under knowledge/. One that hangs has no result."""
    root, results, waiting = os.fsencode(settings.knowledge), {}, iter(jobs.items())
    while batch := list(islice(waiting, _AT_ONCE)):
        hung = {
            folder for folder, thread in list(_hung.items()) if thread.is_alive() and folder.startswith(root)
        }
        if len(hung) >= _MAX_HUNG:
            break
        calls = {name: _Call(job) for name, job in batch if os.path.join(root, name) not in hung}
        for name, call in calls.items():
            if call.hangs(seconds):
                _hung[os.path.join(root, name)] = call
            else:
                results[name] = call.outcome.result()
    return results


def run_on_whole(settings: Settings, job: Job[T]) -> T | None:
    return run_each(settings, {b".": job}, SCAN_SECONDS).get(b".")


def scan_with_timeout(settings: Settings) -> ScanResult:
    found = run_on_whole(settings, lambda progress: scan_folder(settings, b"", progress))
    return found or ScanResult(unreachable={b"": f"It has not answered for {SCAN_SECONDS} s"})


def top_folder(name: bytes) -> bytes:
    """The key of the job that looks at this file. A share is most often mounted at the top."""
    return name.partition(b"/")[0] if b"/" in name else b""
