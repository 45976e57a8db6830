"""The free space that dropdex leaves on a disk."""

import shutil
from pathlib import Path

from dropdex.config.settings import Limits
from dropdex.errors import Unavailable

_MIN_FREE_BYTES = 1_000_000  # A disk with less counts as full, whatever the settings say.


def floor(limits: Limits, disk_bytes: int) -> float:
    """In bytes. Below it, indexing pauses."""
    wanted = limits.free_disk_mb * 1e6
    if limits.free_disk_mb == Limits.free_disk_mb:  # The default shrinks to fit a small disk.
        wanted = min(wanted, disk_bytes / 10)
    return max(wanted, _MIN_FREE_BYTES)


def check_room(limits: Limits, folder: Path, size: int, refusal: str) -> None:
    """`refusal` begins the message, and ends with the name of the disk."""
    disk = shutil.disk_usage(folder)
    # Some shares report no size.
    if disk.total and disk.free - size < (wanted := floor(limits, disk.total)):
        message = f"{refusal} has {disk.free / 1e6:,.0f} MB free, and {wanted / 1e6:,.0f} MB must stay free."
        raise Unavailable("write_failed", message, "Free some space on it.")
