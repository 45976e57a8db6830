"""Vector search: with Chroma for large scopes, and otherwise by an exact scan of the ledger's vectors."""

import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator

import numpy as np
from cachetools import LRUCache

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable
from dropdex.ledger import Db, Ledger, keyvalue
from dropdex.ledger.answers import live_records
from dropdex.ledger.pipeline import keywords, records
from dropdex.ledger.pipeline.indexes import Index
from dropdex.search.ranking.arrays import CACHE_ENTRY_BYTES, Floats, Ids, dots, locate, top_positions
from dropdex.search.ranking.matrix import Matrix
from dropdex.store.client import ChromaClient, open_store, store_url

# Chroma's search is approximate, and can miss an unusual chunk among many similar ones. Up to this many
# chunks, an exact scan is as fast.
_MAX_EXACT_SCAN = 20_000
_MAX_CHROMA_RESULTS = 2_000
_CHROMA_TIMEOUT = 1.0  # Seconds. Short, because search can fall back to the ledger's vectors.
_COOLDOWN_SECONDS = 30.0  # How long to skip Chroma after it fails.
_BATCH = 4_096


class Vectors:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        self._cache: LRUCache[Hashable, tuple[Ids, Matrix]] = LRUCache(
            400 << 20, getsizeof=lambda entry: entry[1].rows.nbytes + CACHE_ENTRY_BYTES
        )
        self._cache_lock = threading.Lock()
        self._opened: tuple[Hashable, ChromaClient | None] | None = None
        self._cooldown_until = 0.0

    def nearest(
        self,
        db: Db,
        index: Index,
        pool: Hashable,
        members: Ids,
        total: Callable[[], int],
        vector: Floats,
        count: int,
    ) -> Iterator[Ids]:
        """Yield longer and longer lists of the nearest members, until the caller has enough.

        Chroma's metadata filter is slow. Instead, we query all `total` records for enough results to include
        about `count` members, and filter them here. `pool` says which members these are, such as their scopes.
        """
        # The records of a provisional file may have no vector yet.
        unembedded = np.sort(np.fromstring(records.unembedded_ids(db, index.id), np.int64, sep=","))
        if len(unembedded) and not len(members := members[~locate(members, unembedded)[0]]):
            return
        if len(members) > _MAX_EXACT_SCAN:
            needed = 3 * count * max(len(members), total() - len(unembedded)) // (2 * len(members))
            for size in (needed, needed * 8):
                if size > _MAX_CHROMA_RESULTS or (ids := self._query_chroma(index, vector, size)) is None:
                    break
                yield ids[locate(ids, members)[0]]
                if len(ids) < size:  # The server returns no more than this.
                    break
        key = index.collection, self._ledger.inode(), keywords.last_writer(db, index.id), pool
        yield from (members[positions] for positions in self._scan(db, key, members, vector, 2 * count))

    def _query_chroma(self, index: Index, vector: Floats, count: int) -> Ids | None:
        if time.monotonic() < self._cooldown_until:
            return None
        try:
            if store := self._store(index):
                return np.array(store.query(vector, count), np.int64)
        except Unavailable:
            self._cooldown_until = time.monotonic() + _COOLDOWN_SECONDS
            self._opened = None  # The collection may have been made again, under the same name.
        return None

    def _store(self, index: Index) -> ChromaClient | None:
        """The Chroma client. It is reused until the address, rebuild state, collection or process changes."""
        url, rebuilding = store_url(self._settings, self._ledger), self._ledger.read(keyvalue.REBUILDING.get)
        key = url, rebuilding, index.collection, os.getpid()
        opened = self._opened
        if opened is None or opened[0] != key:
            timeout = min(_CHROMA_TIMEOUT, self._settings.chroma_timeout)
            opened = self._opened = key, open_store(self._settings, self._ledger, index.collection, timeout)
        return opened[1]

    def _scan(self, db: Db, key: Hashable, members: Ids, vector: Floats, count: int) -> Iterator[Ids]:
        """The positions of the nearest members, and then of all."""
        counts = count, len(members)
        if len(members) * vector.nbytes + CACHE_ENTRY_BYTES > self._cache.maxsize:
            parts = np.array_split(members, len(members) // _BATCH + 1)
            cosines = np.concatenate([dots(_read(db, part, len(vector)), vector) for part in parts])
            return (top_positions(cosines, each) for each in counts)
        with self._cache_lock:
            known, matrix = self._cache.get(key) or (members[:0], Matrix(np.empty(0, np.float32)))
        if not np.array_equal(known, members):
            # Under one key a record's vector never changes, so only those of new records are read.
            kept, positions = locate(members, known)
            rows = matrix.rows[positions] if len(known) else np.empty((len(members), len(vector)), np.float32)
            new = np.flatnonzero(~kept)
            for part in np.array_split(new, len(new) // _BATCH + 1):
                rows[part] = _read(db, members[part], len(vector))
            with self._cache_lock:
                self._cache[key] = members, (matrix := Matrix(rows))
        return (matrix.nearest(vector, each) for each in counts)


def _read(db: Db, ids: Ids, dimension: int) -> Floats:
    return np.frombuffer(live_records.vectors(db, ids.tolist(), 4 * dimension), "<f4").reshape(-1, dimension)
