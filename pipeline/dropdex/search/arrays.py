"""Sets of record ids as sorted arrays, and a cache for what is costly to read again."""

import threading
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]
T = TypeVar("T")


def locate(ids: Ids, among: Ids) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Whether each id is among the sorted ones, and if so where."""
    if not len(among):
        return np.zeros(len(ids), np.bool_), np.zeros(len(ids), np.intp)
    places = np.minimum(among.searchsorted(ids), len(among) - 1)
    return among[places] == ids, places


def shared(lists: Sequence[Ids], among: Ids) -> list[NDArray[np.intp]]:
    """For each list, the places in `among` of the ids that both have. All are sorted."""
    # A table of every id in the range is quicker than searching, unless it would be mostly empty.
    if not len(among) or among[-1] - among[0] > 20 * sum(map(len, lists)):
        return [places[inside] for inside, places in (locate(ids, among) for ids in lists)]
    before = among[0] - 1
    table = np.full(among[-1] - before + 2, -1)  # Its two ends stand for the ids outside the range.
    table[among - before] = np.arange(len(among))
    return [places[places >= 0] for places in (table.take(ids - before, mode="clip") for ids in lists)]


def best(scores: Floats, count: int) -> NDArray[np.intp]:
    """The places of the highest scores, highest first, and of equal ones the earliest."""
    sample = scores[::16]  # At least `count` of the scores reach what that many of a sample do.
    floor = np.sort(sample)[-count] if count < len(sample) else -np.inf
    places = np.flatnonzero(scores >= floor)
    return places[np.argsort(-scores[places], kind="stable")[:count]]


class Recent(Generic[T]):
    """The values used last, up to a number of bytes."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._size = 0
        self._entries: dict[Hashable, tuple[T, int]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            entry = self._entries[key] = self._entries.pop(key)
            return entry[0]

    def put(self, key: Hashable, value: T, size: int) -> None:
        with self._lock:
            if key in self._entries:
                self._size -= self._entries.pop(key)[1]
            self._entries[key] = value, size + 500  # About what an entry costs by itself.
            self._size += size + 500
            while self._size > self.capacity:
                self._size -= self._entries.pop(next(iter(self._entries)))[1]
