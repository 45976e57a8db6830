"""Tells a file or folder from a copy of it, and from a new one that was given its inode."""

import ctypes
import os
import struct
import sys
from typing import NamedTuple

_AT_FDCWD, _AT_EMPTY_PATH, _STATX_BTIME = -100, 0x1000, 0x800
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


class Identity(NamedTuple):
    device: int  # It may change with a reboot.
    inode: int
    created: float | tuple[int, int] | None  # Seconds, or seconds and nanoseconds.

    @property
    def lasting(self) -> str:
        """The same after a rename or a reboot."""
        return f"{self.inode} {self.created}"

    @property
    def created_at(self) -> float | None:
        """None where the file system does not record it."""
        seconds = self.created[0] + self.created[1] / 1e9 if isinstance(self.created, tuple) else self.created
        return seconds or None


def identity_of(path: int | bytes | os.PathLike[str]) -> Identity:
    """Of a path, or of an open descriptor."""
    found = os.stat(path)
    created = getattr(found, "st_birthtime", None)
    if _libc and hasattr(_libc, "statx"):  # On Linux, Python does not give the creation time.
        answer = ctypes.create_string_buffer(256)
        target = (path, b"", _AT_EMPTY_PATH) if isinstance(path, int) else (_AT_FDCWD, os.fsencode(path), 0)
        if _libc.statx(*target, _STATX_BTIME, answer) == 0:
            created = struct.unpack_from("qI", answer, 80)
    return Identity(found.st_dev, found.st_ino, created)
