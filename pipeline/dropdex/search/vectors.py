"""The records nearest to a query's vector: from Chroma where that is quicker, else from the ledger."""

import os
import time
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from dropdex.errors import Unavailable
from dropdex.ledger import Db, Ledger, notes, passages
from dropdex.ledger.indexes import Index
from dropdex.scopes import Scopes
from dropdex.search.arrays import Floats, Ids, Recent, best, locate
from dropdex.settings import Settings
from dropdex.store import Store, open_store, store_url

# Chroma's answer is approximate, and can miss one odd chunk among many that are alike. Among this many an
# exact scan is as quick.
_FEW = 20_000
_MOST_ASKED = 2_000
_PATIENCE = 1.0  # Seconds. The ledger has every vector, so there is no reason to wait long for Chroma.
_REST = 30.0  # Seconds without Chroma after it failed.
_BATCH = 4_096


class Vectors:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        self._recent: Recent[tuple[Ids, Floats]] = Recent(400 << 20)
        self._opened: tuple[Hashable, Store | None] | None = None
        self._resting_until = 0.0

    def nearest(
        self,
        db: Db,
        index: Index,
        scopes: Scopes,
        members: Ids,
        total: Callable[[], int],
        vector: Floats,
        count: int,
    ) -> Iterator[Ids]:
        """Ever longer lists of the nearest members, for a caller who finds too few live and distinct ones.

        Chroma's own filter is slow, so it is asked for enough of all `total` records to hold `count` members.
        """
        if len(members) > _FEW:
            asked = 3 * count * total() // (2 * len(members))
            for size in (asked, asked * 8):
                if size > _MOST_ASKED or (ids := self._ask(index, vector, size)) is None:
                    break
                yield ids[locate(ids, members)[0]]
        similarities = self._scan(db, (index.collection, scopes), members, vector)
        yield members[best(similarities, 2 * count)]
        yield members[best(similarities, len(members))]

    def _ask(self, index: Index, vector: Floats, count: int) -> Ids | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            if store := self._store(index):
                return np.array(store.query(vector, count), np.int64)
        except Unavailable:
            self._resting_until = time.monotonic() + _REST
        return None

    def _store(self, index: Index) -> Store | None:
        """The store, with its connection kept for as long as nothing about it changes."""
        url, rebuilding = store_url(self._settings, self._ledger), notes.REBUILDING.get(self._ledger.db)
        key = url, rebuilding, index.collection, os.getpid()
        opened = self._opened
        if opened is None or opened[0] != key:
            timeout = min(_PATIENCE, self._settings.chroma_timeout)
            opened = self._opened = key, open_store(self._settings, self._ledger, index.collection, timeout)
        return opened[1]

    def _scan(self, db: Db, key: Hashable, members: Ids, vector: Floats) -> Floats:
        if len(members) * vector.nbytes >= self._recent.capacity:
            parts = np.array_split(members, len(members) // _BATCH + 1)
            return np.concatenate([similarities(db, part, vector) for part in parts])
        known, matrix = self._recent.get(key) or (members[:0], np.empty((0, len(vector)), np.float32))
        if not np.array_equal(known, members):
            # A record's vector never changes, so only those of new records are read.
            kept, places = locate(members, known)
            matrix = matrix[places] if len(known) else np.empty((len(members), len(vector)), np.float32)
            new = np.flatnonzero(~kept)
            for part in np.array_split(new, len(new) // _BATCH + 1):
                matrix[part] = _read(db, members[part], len(vector))
            self._recent.put(key, (members, matrix), matrix.nbytes)
        return matrix @ vector


def similarities(db: Db, ids: Ids, vector: Floats) -> Floats:
    return _read(db, ids, len(vector)) @ vector


def _read(db: Db, ids: Ids, dimension: int) -> Floats:
    return np.frombuffer(passages.vectors(db, ids.tolist(), 4 * dimension), "<f4").reshape(-1, dimension)
