"""Holds each changed file back until it has stopped changing. All times are monotonic."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain, islice

from dropdex.errors import Problem
from dropdex.folder.scan import Entry

_MAX_WAIT_SECONDS = 8  # `sync` waits no longer than this for a file that keeps changing.
_GIVE_UP_SECONDS = 600
_NEVER_STABLE = Problem(
    "unreadable",
    "has been changing without a pause for ten minutes.",
    "Have the program close it between writes, or add it to `ignore`. It is read once it stops changing.",
)
_COARSEST_TICK_SECONDS = 2.5  # FAT stores times in steps of two seconds.
# Hashed in one step, so that newer files can go first in the next.
_BATCH_FILES, _BATCH_BYTES = 200, 16_000_000


@dataclass
class PendingFile:
    entry: Entry
    first_seen: float
    unchanged_since: float
    check_at: float
    waiting_since: float  # When it was first seen, or last had to wait for the file's previous version.


class Debouncer:
    """The changed files that are not in the ledger yet. No step iterates over the files that are ready."""

    def __init__(self) -> None:
        self._waiting: dict[bytes, PendingFile] = {}
        self._ready: dict[bytes, PendingFile] = {}  # The last entry is hashed first.

    def __len__(self) -> int:
        return len(self._waiting) + len(self._ready)

    def __contains__(self, name: bytes) -> bool:
        return name in self._waiting or name in self._ready

    def names(self) -> set[bytes]:
        return {*self._waiting, *self._ready}

    def get(self, name: bytes) -> PendingFile | None:
        return self._waiting.get(name) or self._ready.get(name)

    def add(self, name: bytes, entry: Entry, now: float, *, age: float, settle: float) -> None:
        """`age` is the seconds since the file last changed, by its own timestamp."""
        earlier = self.get(name)
        if earlier and earlier.entry.stamp == entry.stamp:
            earlier.entry = replace(earlier.entry, origin=entry.origin)
            return
        first_seen, waiting_since = (earlier.first_seen, earlier.waiting_since) if earlier else (now, now)
        longest = max(settle, _COARSEST_TICK_SECONDS)
        if now - waiting_since > _GIVE_UP_SECONDS:
            file = PendingFile(replace(entry, problem=_NEVER_STABLE), first_seen, now, now, waiting_since)
        elif earlier is None and age > longest:
            file = PendingFile(entry, now, now - age, now, now)
        else:
            # Where timestamps are whole seconds, a second write within one tick would not change the stamp.
            wait = longest if entry.changed_at.is_integer() else settle
            file = PendingFile(entry, first_seen, now, now + wait, waiting_since)
        self._waiting[name] = file
        self._ready.pop(name, None)

    def reschedule(self, name: bytes, at: float) -> None:
        if file := self.get(name):
            file.check_at, self._waiting[name] = at, file
            self._ready.pop(name, None)

    def defer(self, name: bytes, now: float) -> None:
        """The file is stable, but its previous version must be finished first."""
        self.reschedule(name, now + 0.5)
        self._waiting[name].waiting_since = now

    def drop(self, name: bytes) -> None:
        self._waiting.pop(name, None)
        self._ready.pop(name, None)

    def next_batch(self, now: float) -> list[tuple[bytes, PendingFile]]:
        """Some files that have been unchanged for long enough: the newest first, and of those the smallest."""
        ready = [(name, file) for name, file in self._waiting.items() if file.check_at <= now]
        self._ready.update(sorted(ready, key=lambda item: (item[1].first_seen, -item[1].entry.size)))
        if ready:
            self._waiting = {name: file for name, file in self._waiting.items() if file.check_at > now}
        batch: list[tuple[bytes, PendingFile]] = []
        room = _BATCH_BYTES
        for name, file in islice(reversed(self._ready.items()), _BATCH_FILES):
            room -= file.entry.size
            if batch and room < 0:
                break
            batch.append((name, file))
        return batch

    def due_at(self) -> float:
        if self._ready:
            return -math.inf
        return min((file.check_at for file in self._waiting.values()), default=math.inf)

    def expects_files(self, now: float, among: Collection[bytes] | None = None) -> bool:
        """Whether a file is about to reach the ledger. One that keeps changing does not count."""
        if among is None and self._ready:
            return True
        recent = (
            name
            for name, file in self._waiting.items()
            if file.check_at <= now
            or now - (file.first_seen if among is None else file.waiting_since) < _MAX_WAIT_SECONDS
        )
        return any(
            among is None or name in among for name in chain(reversed(self._ready) if among else (), recent)
        )

    def has_size(self, sizes: Collection[int]) -> bool:
        return any(file.entry.size in sizes for file in chain(self._waiting.values(), self._ready.values()))

    def still_changing(self, now: float) -> list[bytes]:
        return [name for name, file in self._waiting.items() if file.check_at > now > file.first_seen + 2]
