"""Keeps a worker, and for `up` a watcher too, running until it is told to stop."""

import logging
import os
import tempfile
import threading
import uuid
from pathlib import Path

from dropdex.settings import Settings
from dropdex_workers.processes import Child

WRONG_USAGE = 2


def joined_marker() -> Path:
    """Touched by each worker of this user with each pulse, for a container's health check."""
    return Path(tempfile.gettempdir(), f"dropdex-worker-{os.getuid()}")


def start_worker(settings: Settings, level: int = logging.INFO) -> Child:
    return Child("dropdex_workers.worker", str(settings.root), uuid.uuid4().hex[:12], str(level))


def start_watcher(settings: Settings) -> Child:
    return Child("dropdex", "-C", str(settings.root), "watch", "--supervised")


def supervise(children: list[Child], stopping: threading.Event) -> int:
    """Returns the exit status. It gives up only on a child that was wrongly set up, which has said why.

    Later on, the same status means something that passes: a settings file in mid-edit, a full disk, or a
    `sync` that has taken the place of a killed watcher.
    """
    try:
        while not stopping.wait(0.5):
            for child in children:
                if child.exit_code == WRONG_USAGE and not child.restarts:
                    return WRONG_USAGE
                child.keep_alive()
        return 0
    finally:
        for child in children:
            child.stop()
