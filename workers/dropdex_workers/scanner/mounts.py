"""Absence is not deletion: tells a folder that was emptied from one that was replaced or unmounted."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable

from dropdex import folder, state
from dropdex.ledger.notes import Ground
from dropdex.settings import Settings

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_libc = ctypes.CDLL(None)


def identity(settings: Settings) -> str | None:
    """Differs once the folder is another one. An inode alone would not: a new folder often gets the old one."""
    path = os.fsencode(settings.knowledge)
    try:
        found = os.stat(path)
    except OSError:
        return None
    born: object = getattr(found, "st_birthtime", None)
    if sys.platform == "linux" and hasattr(_libc, "statx"):
        answer = ctypes.create_string_buffer(256)
        if _libc.statx(_AT_FDCWD, path, 0, _STATX_BTIME, answer) == 0:
            born = struct.unpack_from("qI", answer, 80)
    return f"{found.st_dev} {found.st_ino} {born}"


def measure(settings: Settings, other_devices: Iterable[bytes]) -> Ground | None:
    now = identity(settings)
    return Ground(now, sorted(map(os.fsdecode, {*other_devices, *_mounted(settings)}))) if now else None


def lost(settings: Settings, ground: Ground | None) -> dict[bytes, str]:
    """The parts of the folder that are not what they were and hold nothing, with the reason."""
    if (now := identity(settings)) is None:
        return {b"": "No such folder"}
    if ground is None:
        return {}
    if now != ground.identity and not folder.survey(settings).files:
        return {b"": "It was replaced by an empty folder, or is no longer mounted"}
    mounted = _mounted(settings) if ground.mounts else set()
    return {
        name: "It is no longer mounted"
        for name in map(os.fsencode, ground.mounts)
        if name not in mounted
        and not os.path.ismount(os.path.realpath(settings.knowledge / os.fsdecode(name)))
        and not folder.survey(settings, name).files
    }


def _mounted(settings: Settings) -> set[bytes]:
    """Mount points below the folder, which include bind mounts from the same device."""
    root = os.path.join(os.path.realpath(settings.knowledge), "")
    return {os.fsencode(point[len(root) :]) for point in state.mounts() if point.startswith(root)}
