"""The state folder: its identity, and the lock that makes one process the watcher."""

import fcntl
import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
class Holder:
    pid: int
    host: str
    command: str

    @property
    def stays(self) -> bool:
        """Whether it watches until stopped, or leaves when its job is done."""
        return self.command in ("up", "watch")


class AlreadyWatched(UsageError):
    def __init__(self, first: Holder) -> None:
        super().__init__(
            "already_watched",
            f"`dropdex {first.command}` already runs on this project, as process {first.pid} on {first.host}.",
            "Use that one, or stop it first." if first.stays else "Wait for it to end.",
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
            draft = folder / f"id.{os.getpid()}"
            draft.write_text(uuid.uuid4().hex[:12])
            with _first_come(folder):
                draft.unlink() if project_id(folder) else draft.replace(folder / "id")
    except OSError as error:
        raise UsageError(
            "state_unwritable",
            f"The state folder {folder} cannot be written: {error.strerror}.",
            "Make room or give this user access, or set state_dir to another folder.",
        ) from None


def project_id(folder: Path) -> str | None:
    """Names this project's queues and collections on shared servers, and outlives its ledger."""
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
def hold_lock(folder: Path, command: str, wait: Callable[[Holder], None] | None = None) -> Iterator[None]:
    """Be the project's one watcher. The kernel frees the lock however the process ends.

    With `wait`, a command that holds the lock only in passing is waited for, by calling that again and again.
    """
    make_state(folder)
    descriptor = os.open(folder / "watcher.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if (first := holder(folder)) is None:
                time.sleep(0.01)  # It was only somebody's look at the lock.
            elif wait and not first.stays:
                wait(first)
            else:
                raise AlreadyWatched(first)
        # Overwritten in place, which needs no free space.
        os.pwrite(
            descriptor, msgspec.json.encode(Holder(os.getpid(), socket.gethostname(), command)).ljust(400), 0
        )
        yield
    finally:
        os.close(descriptor)


def holder(folder: Path) -> Holder | None:
    try:
        with open(folder / "watcher.lock", "rb") as file:
            if _try_lock(file.fileno(), fcntl.LOCK_SH):
                return None
            return msgspec.json.decode(file.read(), type=Holder)
    except msgspec.DecodeError:  # It has the lock, and has yet to sign.
        return Holder(0, socket.gethostname(), "sync")
    except OSError:
        return None


@contextmanager
def _first_come(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
