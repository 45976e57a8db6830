"""Distinguishes a folder whose files were deleted from one that was replaced or unmounted."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dropdex.config.settings import Settings
from dropdex.folder import scan
from dropdex.folder.identity import identity_of


@dataclass(frozen=True)
class FolderIdentity:
    """The folder's device, inode and mount points at the last complete scan."""

    identity: str
    mounts: list[str]


def identity(settings: Settings) -> str | None:
    try:
        found = identity_of(settings.knowledge)
    except OSError:
        return None
    return f"{found.device} {found.lasting}"


def snapshot(settings: Settings, other_devices: Iterable[bytes]) -> FolderIdentity | None:
    now = identity(settings)
    return (
        FolderIdentity(now, sorted(map(os.fsdecode, {*other_devices, *_mounted(settings)}))) if now else None
    )


def unmounted(settings: Settings, last: FolderIdentity | None, gone: Collection[bytes]) -> dict[bytes, str]:
    """The folders that held some of the missing files and are no longer mounted, with the reason."""
    found = _missing_mounts(settings, last) if gone else {}
    return {part: why for part, why in found.items() if any(scan.is_under(name, part) for name in gone)}


def was_made_anew(settings: Settings, last: FolderIdentity | None) -> bool:
    """Whether the knowledge folder is a new one on the same disk. An unmounted share leaves another device."""
    now = identity(settings)
    return bool(last and now and now != last.identity and now.split()[0] == last.identity.split()[0])


def _missing_mounts(settings: Settings, last: FolderIdentity | None) -> dict[bytes, str]:
    """The folders that were replaced or unmounted since the `last` snapshot and are empty."""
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
    from dropdex.config import state_dir  # It needs POSIX, and a client on Windows imports this module.

    root = os.path.join(os.path.realpath(settings.knowledge), "")
    return {os.fsencode(point[len(root) :]) for point in state_dir.mounts() if point.startswith(root)}
