"""Checks the free space on the state folder's disk.

A reserve file holds back 2 MB. It is deleted when the disk is full, so that the alert can still be written.
"""

import os
import shutil
from contextlib import suppress

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.folder import space
from dropdex.model.results.alert_kinds import AlertKind

RESERVE_FILE = "reserve"
_RESERVE_BYTES = 2_000_000


class DiskMonitor:
    def __init__(self) -> None:
        self.is_low = False

    def check(self, settings: Settings) -> Problem | None:
        problem = low_disk(settings)
        self.is_low = bool(problem)
        reserve = settings.state / RESERVE_FILE
        with suppress(OSError):
            if problem:
                reserve.unlink()
            elif not reserve.exists():
                reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # Zeros could be compressed to nothing.
        return problem


def low_disk(settings: Settings) -> Problem | None:
    usage = shutil.disk_usage(settings.state)
    wanted = space.floor(settings.limits, usage.total)
    # The reserve never counts as free space, or deleting it would resolve the alert.
    free = usage.free - (0 if (settings.state / RESERVE_FILE).exists() else _RESERVE_BYTES)
    if free >= wanted:
        return None
    return Problem(
        AlertKind.DISK_LOW,
        f"The state folder's disk has {usage.free / 1e6:,.0f} MB free. Indexing is paused; search still works.",
        f"Free at least {(wanted - free) / 1e6 + 1:,.0f} MB. Indexing then resumes automatically.",
    )
