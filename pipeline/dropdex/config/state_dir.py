"""The state folder: the project id, and the lock that allows only one watcher."""

import fcntl
import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dropdex.errors import UsageError

NETWORK_FILE_SYSTEMS = frozenset(
    {"9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "glusterfs", "gpfs", "lustre", "ncpfs", "nfs"}
    | {"nfs4", "smb3", "smbfs", "webdav", "blobfuse", "blobfuse2", "gcsfuse", "juicefs", "mountpoint-s3"}
    | {"rclone", "s3fs", "sshfs"}
)


@dataclass(frozen=True)
class LockOwner:
    pid: int
    host: str
    command: str

    @property
    def is_daemon(self) -> bool:
        """True if the command runs until it is stopped, False if it exits when its work is done."""
        return self.command in ("up", "watch")


class AlreadyWatched(UsageError):
    def __init__(self, owner: LockOwner) -> None:
        super().__init__(
            "already_watched",
            f"`dropdex {owner.command}` already runs on this project, as process {owner.pid} on {owner.host}.",
            "Use that one, or stop it first." if owner.is_daemon else "Wait for it to end.",
        )


def make_state(folder: Path) -> None:
    """Create the folder, private to its user and on a local disk."""
    if (kind := file_system(folder)) in NETWORK_FILE_SYSTEMS:
        raise UsageError(
            "state_on_network",
            f"The state folder {folder} is on a network file system ({kind}), where SQLite is not safe.",
            "Set state_dir to a folder on a local disk. knowledge/ may stay where it is.",
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid == os.geteuid():
            folder.chmod(0o700)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        if project_id(folder) is None:
            with lock_folder(folder):
                if project_id(folder) is None:
                    renew_project_id(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None


def renew_project_id(folder: Path) -> None:
    try:
        (temporary := folder / "id.new").write_text(uuid.uuid4().hex[:12])
        temporary.replace(folder / "id")
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> UsageError:
    return UsageError(
        "state_unwritable",
        f"The state folder {folder} cannot be written: {error.strerror}.",
        "Free some disk space, give this user write access, or set state_dir to another folder.",
    )


def project_id(folder: Path) -> str | None:
    """The id in this project's queue and collection names. It is kept when the ledger is rebuilt."""
    try:
        return (folder / "id").read_text().strip() or None
    except (OSError, ValueError):
        return None


def mounts() -> dict[str, str]:
    """Each mount point with its file system's type."""
    import psutil

    return {part.mountpoint: part.fstype.removeprefix("fuse.") for part in psutil.disk_partitions(all=True)}


def file_system(folder: Path) -> str:
    table, real = mounts(), Path(os.path.realpath(folder))
    return next((table[str(path)] for path in (real, *real.parents) if str(path) in table), "")


@contextmanager
def hold_lock(folder: Path, command: str, wait: Callable[[LockOwner], None] | None = None) -> Iterator[None]:
    """Hold the project's watcher lock. The kernel releases it when the process ends, even after a crash.

    If a short command such as `sync` holds the lock and `wait` is given, call `wait` until the lock is free.
    """
    make_state(folder)
    descriptor = os.open(folder / "watcher.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if (owner := lock_owner(folder)) is None:
                time.sleep(0.01)  # Another process held the lock briefly, in `lock_owner`.
            elif wait and not owner.is_daemon:
                wait(owner)
            else:
                raise AlreadyWatched(owner)
        # Overwritten in place, which needs no free space.
        os.pwrite(
            descriptor,
            msgspec.json.encode(LockOwner(os.getpid(), socket.gethostname(), command)).ljust(400),
            0,
        )
        yield
    finally:
        os.close(descriptor)


@contextmanager
def confirming(folder: Path) -> Iterator[None]:
    """Held by `sync --confirm-deletes`. A request that a killed command left behind then confirms nothing."""
    with open(folder / "confirm.lock", "ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_confirming(folder: Path) -> bool:
    with suppress(OSError), open(folder / "confirm.lock", "rb") as file:
        return not _try_lock(file.fileno(), fcntl.LOCK_EX)
    return False


def lock_owner(folder: Path) -> LockOwner | None:
    try:
        with open(folder / "watcher.lock", "rb") as file:
            if _try_lock(file.fileno(), fcntl.LOCK_SH):
                return None
            return msgspec.json.decode(file.read(), type=LockOwner)
    except msgspec.DecodeError:  # The owner has the lock but has not written its details yet.
        return LockOwner(0, socket.gethostname(), "sync")
    except OSError:
        return None


@contextmanager
def lock_folder(folder: Path) -> Iterator[int]:
    """Lock the folder for a short write, across threads and processes, and give its descriptor. Do not nest it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if a forked child has the descriptor.
        os.close(descriptor)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
