"""Watches the state folder's disk, and keeps back a little of it for the alert that says that it is full."""

import os
import shutil
from contextlib import suppress

from dropdex.errors import Problem
from dropdex.settings import Settings

_RESERVE_BYTES = 2_000_000
_LEAST_BYTES = 1_000_000  # Whatever the settings say, a disk with less is full.


def low_disk(settings: Settings) -> Problem | None:
    usage = shutil.disk_usage(settings.state)
    wanted = settings.limits.free_disk_mb * 1e6
    wanted = max(_LEAST_BYTES, min(wanted, usage.total / 10) if _is_default(settings) else wanted)
    # The reserve counts as free, or letting go of it would end the fault that it was kept for.
    free = usage.free - (0 if (settings.state / "reserve").exists() else _RESERVE_BYTES)
    if free >= wanted:
        return None
    return Problem(
        "disk_low",
        f"The state folder's disk has {usage.free / 1e6:,.0f} MB free. Indexing is paused; search goes on.",
        f"Free at least {(wanted - free) / 1e6 + 1:,.0f} MB. Indexing then resumes by itself.",
    )


def keep_reserve(settings: Settings, keep: bool) -> None:
    path = settings.state / "reserve"
    with suppress(OSError):
        if not keep:
            path.unlink()
        elif not path.exists():
            path.write_bytes(os.urandom(_RESERVE_BYTES))  # Zeros might take no room.


def _is_default(settings: Settings) -> bool:
    return settings.limits.free_disk_mb == type(settings.limits).free_disk_mb
