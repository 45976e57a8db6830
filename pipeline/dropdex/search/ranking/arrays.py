"""Operations on sorted arrays of record ids, and on their scores."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]

CACHE_ENTRY_BYTES = 500  # The approximate overhead of caching one array.


def locate(ids: Ids, sorted_ids: Ids) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """For each id, whether it is in `sorted_ids`, and its position there if so."""
    if not len(sorted_ids):
        return np.zeros(len(ids), np.bool_), np.zeros(len(ids), np.intp)
    positions = np.minimum(sorted_ids.searchsorted(ids), len(sorted_ids) - 1)
    return sorted_ids[positions] == ids, positions


def common_positions(lists: Sequence[Ids], sorted_ids: Ids) -> list[NDArray[np.intp]]:
    """For each sorted list, the positions in `sorted_ids` of the ids that are in both."""
    # A lookup table over the id range is faster than binary search, unless the ids are sparse.
    if not len(sorted_ids) or sorted_ids[-1] - sorted_ids[0] > 20 * sum(map(len, lists)):
        return [positions[inside] for inside, positions in (locate(ids, sorted_ids) for ids in lists)]
    first, last = sorted_ids[0], sorted_ids[-1]
    table = _position_table(sorted_ids)[1]
    in_range = (ids[slice(*ids.searchsorted([first, last + 1]))] for ids in lists)
    return [found[found >= 0].astype(np.intp) for found in (table.take(ids - first) for ids in in_range)]


@cached(LRUCache(4), key=id, lock=threading.Lock())
def _position_table(sorted_ids: Ids) -> tuple[Ids, NDArray[np.int32]]:
    """The position of each id from the first to the last, or -1. The ids are kept so that their key stays theirs."""
    table = np.full(sorted_ids[-1] - sorted_ids[0] + 1, -1, np.int32)
    table[sorted_ids - sorted_ids[0]] = np.arange(len(sorted_ids), dtype=np.int32)
    return sorted_ids, table


def dots(rows: Floats, vectors: Floats) -> Floats:
    """The product of each row with one vector, or with its own.

    For `rows @ vector`, BLAS would use a thread on each core. Those threads then spin for the rest of the search,
    and the product waits for any of them whose core is busy.
    """
    return (rows[..., None, :] @ vectors[..., None])[..., 0, 0]


def top_positions(scores: Floats, count: int) -> NDArray[np.intp]:
    """The positions of the `count` highest scores, highest first. Ties keep their order."""
    # A threshold from a sample avoids a full sort, and at least `count` scores reach it.
    sample = scores[::16]
    threshold = np.sort(sample)[-count] if count < len(sample) else -np.inf
    positions = np.flatnonzero(scores >= threshold)
    return positions[np.argsort(-scores[positions], kind="stable")[:count]]
