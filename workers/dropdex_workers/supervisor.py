"""Keeps a worker, and for `up` a watcher too, running until it is told to stop."""

import logging
import sys
import threading
import uuid
from collections.abc import Callable

from dropdex.config.loader import FILE_NAME
from dropdex.config.settings import Settings
from dropdex_workers.runtime.processes import ChildProcess
from dropdex_workers.runtime.restart import Handover

WRONG_USAGE = 2


def start_worker(settings: Settings, level: int = logging.INFO) -> ChildProcess:
    return ChildProcess("dropdex_workers.worker", str(settings.root), uuid.uuid4().hex[:12], str(level))


def supervise_project(settings: Settings, stopping: threading.Event) -> int:
    """Run a worker and a watcher, for `up`."""
    had_file, worker = bool(settings.file_stamp), start_worker(settings)
    watcher = ChildProcess("dropdex", "-C", str(settings.root), "watch", "--supervised")

    def before_restarts() -> None:
        nonlocal had_file
        had_file = had_file or (settings.root / FILE_NAME).exists()
        Handover(had_settings_file=had_file).export()
        if watcher.exit_code is not None and not settings.root.is_dir():
            sys.exit(WRONG_USAGE)  # The watcher has reported that.

    return supervise([worker, watcher], stopping, before_restarts)


def supervise(
    children: list[ChildProcess],
    stopping: threading.Event,
    before_restarts: Callable[[], None] = lambda: None,
) -> int:
    """Restart the children until stopped, and return the exit status.

    It gives up only if a child's first run ends with a usage error, which that child has logged. After a
    restart the same error is temporary: a settings file being edited, a full disk, or a `sync` that holds the
    lock of a killed watcher.
    """
    try:
        while not stopping.wait(0.5):
            before_restarts()
            for child in children:
                if child.exit_code == WRONG_USAGE and not child.restarts:
                    return WRONG_USAGE
                child.keep_alive()
        return 0
    finally:
        for child in children:
            child.stop()
