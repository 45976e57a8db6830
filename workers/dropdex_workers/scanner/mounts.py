"""Distinguishes a folder whose files were deleted from one that was replaced or unmounted."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.folder import scan
from dropdex.ledger.keyvalue import FolderIdentity

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_libc = ctypes.CDLL(None)


def identity(settings: Settings) -> str | None:
    """The folder's device, inode and creation time. A new folder often reuses the inode of a deleted one."""
    path = os.fsencode(settings.knowledge)
    try:
        found = os.stat(path)
    except OSError:
        return None
    created: object = getattr(found, "st_birthtime", None)
    if sys.platform == "linux" and hasattr(_libc, "statx"):
        answer = ctypes.create_string_buffer(256)
        if _libc.statx(_AT_FDCWD, path, 0, _STATX_BTIME, answer) == 0:
            created = struct.unpack_from("qI", answer, 80)
    return f"{found.st_dev} {found.st_ino} {created}"


def snapshot(settings: Settings, other_devices: Iterable[bytes]) -> FolderIdentity | None:
    now = identity(settings)
    return (
        FolderIdentity(now, sorted(map(os.fsdecode, {*other_devices, *_mounted(settings)}))) if now else None
    )


def missing_mounts(settings: Settings, last: FolderIdentity | None) -> dict[bytes, str]:
    """The folders that were replaced or unmounted since the `last` snapshot and are empty, with the reason."""
    if (now := identity(settings)) is None:
        return {b"": "No such folder"}
    if last is None:
        return {}
    if now != last.identity and not scan.scan_folder(settings).files:
        return {b"": "It was replaced by an empty folder, or is no longer mounted"}
    mounted = _mounted(settings) if last.mounts else set()
    return {
        name: "It is no longer mounted"
        for name in map(os.fsencode, last.mounts)
        if name not in mounted
        and not os.path.ismount(os.path.realpath(settings.knowledge / os.fsdecode(name)))
        and not scan.scan_folder(settings, name).files
    }


def _mounted(settings: Settings) -> set[bytes]:
    """Mount points below the folder, including bind mounts from the same device."""
    root = os.path.join(os.path.realpath(settings.knowledge), "")
    return {os.fsencode(point[len(root) :]) for point in state_dir.mounts() if point.startswith(root)}
