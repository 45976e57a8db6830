"""Waits for a file to stop changing, and then takes its digest."""

import fcntl
import hashlib
import os
import signal
import stat
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dropdex import readers, state
from dropdex.errors import Problem
from dropdex.folder import Entry, path_of
from dropdex.ledger.files import Sighting
from dropdex.settings import Settings

OPEN_SECONDS = 120  # A file that a program keeps open for writing is read once it has been still this long.
SLOW_SECONDS = 8  # Nobody waits longer for a file that goes on changing. It is named as such.
_OLD_SECONDS = 2.5  # Longer than the coarsest file system's clock tick.
_devices: dict[int, bool] = {}  # Whether each is local.


@dataclass
class Unsettled:
    entry: Entry
    first_seen: float
    still_since: float
    look_at: float


def notice(entry: Entry, earlier: Unsettled | None, now: float, settle: float) -> Unsettled:
    if earlier and earlier.entry.stamp == entry.stamp:
        return earlier
    if earlier is None and now - entry.changed_at > max(settle, _OLD_SECONDS):
        return Unsettled(entry, now, entry.changed_at, now)
    # Where times have whole seconds, a second write within one would not show.
    wait = max(settle, _OLD_SECONDS) if entry.changed_at.is_integer() else settle
    return Unsettled(entry, earlier.first_seen if earlier else now, now, now + wait)


def sight(
    settings: Settings, name: bytes, file: Unsettled, now: float, grace: float, progress: Callable[[], None]
) -> Sighting | None:
    """The file as it stands, or None if it is worth waiting for. Raises FileChanged if it is not as it was seen."""
    entry, believed_at = file.entry, file.still_since + grace
    digest, problem = None, entry.problem or readers.refusal(path_of(name), entry.size, settings.reading)
    try:
        if not problem:
            patient = now - file.still_since < OPEN_SECONDS
            if not (
                digest := _digest(
                    os.path.join(os.fsencode(settings.knowledge), name), entry, patient, progress
                )
            ):
                return None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise FileChanged from None
    except OSError as error:
        if now < believed_at:  # A lock, or permissions that a copy sets last.
            return None
        remedy = "Close the program that locks it, or let the watcher's user read it. It is tried again."
        problem = Problem("unreadable", f"cannot be opened: {error.strerror or error}.", remedy)
    return Sighting(name, entry.stamp, entry.size, digest, problem, file.first_seen, believed_at)


class FileChanged(Exception):
    pass


def _digest(path: bytes, entry: Entry, patient: bool, progress: Callable[[], None]) -> str | None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # It may have become a pipe.
    try:
        _expect(descriptor, entry)
        if patient and _has_writer(descriptor):
            return None
        digest, left = hashlib.sha256(), entry.size
        while left > 0 and (block := os.read(descriptor, min(left, 1 << 20))):
            digest.update(block)
            left -= len(block)
            progress()
        _expect(descriptor, entry)
        return digest.hexdigest()
    finally:
        os.close(descriptor)


def _expect(descriptor: int, entry: Entry) -> None:
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode) or Entry.of(found).stamp != entry.stamp:
        raise FileChanged


def _has_writer(descriptor: int) -> bool:
    """Whether a program has the file open for writing, as a copy that has paused does.

    On a local disk, Linux refuses a read lease just then. Elsewhere, and for other users' files, there
    is no telling.
    """
    if sys.platform != "linux":
        return False
    try:
        fcntl.fcntl(
            descriptor, fcntl.F_SETSIG, signal.SIGURG
        )  # The default for a broken lease would kill us.
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return _is_local(descriptor)
    except OSError:
        return False
    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def _is_local(descriptor: int) -> bool:
    device = os.fstat(descriptor).st_dev
    if device not in _devices:
        _devices[device] = (
            state.file_system(Path(f"/proc/self/fd/{descriptor}")) not in state.NETWORK_FILE_SYSTEMS
        )
    return _devices[device]
