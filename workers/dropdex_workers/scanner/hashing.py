"""Computes a file's digest, and makes sure that the file did not change meanwhile."""

import fcntl
import hashlib
import os
import signal
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dropdex import readers
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.folder.scan import Entry, path_of
from dropdex.ledger.pipeline.observations import Observation
from dropdex_workers.runtime.clock import Clock
from dropdex_workers.scanner.debounce import PendingFile

_OPEN_SECONDS = 120  # A file that a program keeps open for writing is read after this long without a change.
_local_devices: dict[int, bool] = {}


class FileChanged(Exception):
    """The file is no longer what the scan saw."""


def hash_if_stable(
    settings: Settings,
    name: bytes,
    file: PendingFile,
    clock: Clock,
    grace: float,
    progress: Callable[[], None],
) -> Observation | None:
    """The file with its digest or its problem, or None if it should be checked again later."""
    entry, unchanged_for = file.entry, clock.monotonic() - file.unchanged_since
    digest, problem = None, entry.problem or readers.refusal(path_of(name), entry.size, settings.reading)
    try:
        if not problem:
            path = os.path.join(os.fsencode(settings.knowledge), name)
            if not (hashed := _hash(path, entry, progress, skip_if_open=unchanged_for < _OPEN_SECONDS)):
                return None
            digest, entry = hashed
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise FileChanged from None
    except OSError as error:
        if unchanged_for < grace:  # A copy may hold a lock, or set the permissions last.
            return None
        remedy = "Close the program that locks it, or let the watcher's user read it. It is tried again."
        problem = Problem("unreadable", f"cannot be opened: {error.strerror or error}.", remedy)
    seen_at, grace_until = clock.to_epoch(file.first_seen), clock.to_epoch(file.unchanged_since + grace)
    return Observation(name, entry, digest, problem, seen_at, grace_until)


def digest_of(settings: Settings, name: bytes, stamp: str) -> str | None:
    """For `doctor`. None if the file cannot be read, or no longer has this stamp."""
    path = os.path.join(os.fsencode(settings.knowledge), name)
    with suppress(OSError, FileChanged):
        entry = Entry.of(os.stat(path))
        if entry.stamp == stamp and (hashed := _hash(path, entry, lambda: None, skip_if_open=False)):
            return hashed[0]
    return None


def _hash(
    path: bytes, entry: Entry, progress: Callable[[], None], *, skip_if_open: bool
) -> tuple[str, Entry] | None:
    """The digest, and the entry with the inode that was really read."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # It may have been replaced by a pipe.
    try:
        _check_unchanged(descriptor, entry)
        if skip_if_open and _has_writer(descriptor):
            return None
        digest, left = hashlib.sha256(), entry.size
        while left > 0 and (block := os.read(descriptor, min(left, 1 << 20))):
            digest.update(block)
            left -= len(block)
            progress()
        return digest.hexdigest(), _check_unchanged(descriptor, entry)
    finally:
        os.close(descriptor)


def _check_unchanged(descriptor: int, entry: Entry) -> Entry:
    found = os.fstat(descriptor)
    opened = Entry.of(found, route=entry.origin.partition(" ")[2])
    if not stat.S_ISREG(found.st_mode) or opened.stamp != entry.stamp:
        raise FileChanged
    return opened


def _has_writer(descriptor: int) -> bool:
    """Whether a program has the file open for writing, as a paused copy does.

    On a local disk, Linux refuses a read lease in exactly that case. On other systems, on shares and for
    other users' files this cannot be detected, and the answer is False.
    """
    if sys.platform != "linux":
        return False
    try:
        # The default signal for a broken lease, SIGIO, would kill this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return _is_local(descriptor)
    except OSError:
        return False
    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def _is_local(descriptor: int) -> bool:
    device = os.fstat(descriptor).st_dev
    if device not in _local_devices:
        kind = state_dir.file_system(Path(f"/proc/self/fd/{descriptor}"))
        _local_devices[device] = kind not in state_dir.NETWORK_FILE_SYSTEMS
    return _local_devices[device]
