"""Waits for a file to stop changing, and then takes its digest."""

import fcntl
import hashlib
import os
import signal
import stat
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from dropdex import readers, state
from dropdex.errors import Problem
from dropdex.folder import Entry, path_of
from dropdex.ledger.files import Sighting
from dropdex.settings import Settings

OPEN_SECONDS = 120  # A file that a program keeps open for writing is read once it has been still this long.
SLOW_SECONDS = 8  # Nobody waits longer for a file that goes on changing. It is named as such.
_RESTLESS_SECONDS = 600
_RESTLESS = Problem(
    "unreadable",
    "has been written to for ten minutes, and has not come to rest.",
    "Have the program close it between writes, or add it to `ignore`. It is read once it is still.",
)
_OLD_SECONDS = 2.5  # Longer than the coarsest file system's clock tick.
_BATCH_FILES, _BATCH_BYTES = 200, 16_000_000  # Hashed before the ledger hears, and fresher files get a turn.
_devices: dict[int, bool] = {}  # Whether each is local.


@dataclass
class Unsettled:
    entry: Entry
    first_seen: float
    still_since: float
    look_at: float


class Arrivals:
    """The changed files that the ledger has yet to hear of. No step costs a pass over the whole backlog."""

    def __init__(self) -> None:
        self._waiting: dict[bytes, Unsettled] = {}
        self._ripe: dict[bytes, Unsettled] = {}  # The last goes first.

    def __len__(self) -> int:
        return len(self._waiting) + len(self._ripe)

    def __contains__(self, name: bytes) -> bool:
        return name in self._waiting or name in self._ripe

    def names(self) -> set[bytes]:
        return {*self._waiting, *self._ripe}

    def get(self, name: bytes) -> Unsettled | None:
        return self._waiting.get(name) or self._ripe.get(name)

    def notice(self, name: bytes, entry: Entry, now: float, settle: float) -> None:
        earlier = self.get(name)
        if earlier and earlier.entry.stamp == entry.stamp:
            return
        if earlier and now - earlier.first_seen > _RESTLESS_SECONDS:
            file = Unsettled(replace(entry, problem=_RESTLESS), earlier.first_seen, now, now)
        elif earlier is None and now - entry.changed_at > max(settle, _OLD_SECONDS):
            file = Unsettled(entry, now, entry.changed_at, now)
        else:
            # Where times have whole seconds, a second write within one would not show.
            wait = max(settle, _OLD_SECONDS) if entry.changed_at.is_integer() else settle
            file = Unsettled(entry, earlier.first_seen if earlier else now, now, now + wait)
        self._waiting[name] = file
        self._ripe.pop(name, None)

    def look_again(self, name: bytes, at: float) -> None:
        if file := self.get(name):
            file.look_at, self._waiting[name] = at, file
            self._ripe.pop(name, None)

    def drop(self, name: bytes) -> None:
        self._waiting.pop(name, None)
        self._ripe.pop(name, None)

    def next_batch(self, now: float) -> list[tuple[bytes, Unsettled]]:
        """Some files that have been still for long enough: the newest first, and of those the smallest."""
        ripe = [(name, file) for name, file in self._waiting.items() if file.look_at <= now]
        self._ripe.update(sorted(ripe, key=lambda item: (item[1].first_seen, -item[1].entry.size)))
        if ripe:
            self._waiting = {name: file for name, file in self._waiting.items() if file.look_at > now}
        batch: list[tuple[bytes, Unsettled]] = []
        room = _BATCH_BYTES
        for name, file in islice(reversed(self._ripe.items()), _BATCH_FILES):
            room -= file.entry.size
            if batch and room < 0:
                break
            batch.append((name, file))
        return batch

    def due_at(self, otherwise: float) -> float:
        return 0 if self._ripe else min((file.look_at for file in self._waiting.values()), default=otherwise)

    def imminent(self, now: float, among: Collection[bytes] | None = None) -> bool:
        """Whether any is about to reach the ledger, and is not just a file that goes on changing."""
        if among is None and self._ripe:
            return True
        young = (
            name
            for name, file in self._waiting.copy().items()
            if file.look_at <= now or now - file.first_seen < SLOW_SECONDS
        )
        return any(
            among is None or name in among for name in chain(reversed(self._ripe) if among else (), young)
        )

    def slow(self, now: float) -> list[bytes]:
        return [name for name, file in self._waiting.items() if file.look_at > now > file.first_seen + 2]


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
        # The default for a broken lease would kill us.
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
    if device not in _devices:
        _devices[device] = (
            state.file_system(Path(f"/proc/self/fd/{descriptor}")) not in state.NETWORK_FILE_SYSTEMS
        )
    return _devices[device]
