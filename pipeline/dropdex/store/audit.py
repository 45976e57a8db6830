"""Compares one collection in Chroma with the ledger. It changes neither."""

import math
import random
import time
from dataclasses import dataclass, field
from typing import cast

from dropdex.ledger import Ledger
from dropdex.ledger.pipeline import records
from dropdex.ledger.pipeline.records import Record
from dropdex.ledger.states import RecordState
from dropdex.store.client import ChromaClient
from dropdex.store.errors import ChromaServerError, CollectionMissing
from dropdex.text.phrases import counted

_SAMPLE = 4  # Each from the oldest records, the newest, and a place between.
_SAME_VECTOR = 0.01


@dataclass(frozen=True)
class AuditResult:
    stored: int  # How many records Chroma should have.
    broken: str | None = None  # Why the collection must be recreated.
    missing: list[int] = field(default_factory=list)  # Absent, or with a different text, source or vector.
    extra: list[str] = field(default_factory=list)

    @property
    def damage(self) -> str | None:
        return self.broken or (f"it lacks {counted(len(self.missing), 'chunk')}" if self.missing else None)


def audit(store: ChromaClient, ledger: Ledger, index_id: int, *, deep: bool) -> AuditResult:
    """Compare the counts and a sample, or with `deep` every record. Raises StoreError if Chroma is down."""
    for tries_left in (1, 0):  # A read during a write may fail once. A corrupt collection always fails.
        try:
            return _audit(store, ledger, index_id, deep)
        except CollectionMissing:
            broken = "its collection is gone"
            break
        except ChromaServerError as error:
            if not error.is_corrupt:
                raise
            broken = f"it cannot be read ({error.reason})"
            time.sleep(0.2 * tries_left)
    with ledger.snapshot() as db:
        return AuditResult(records.count_stored(db, index_id), broken)


def _audit(store: ChromaClient, ledger: Ledger, index_id: int, deep: bool) -> AuditResult:
    with ledger.snapshot() as db:
        stored, last = records.count_stored(db, index_id), records.last_id(db)
        in_flight = sum(
            records.waiting(db, index_id, state) for state in (RecordState.READY, RecordState.RETIRED)
        )
        places = (0, random.randint(0, last), last - _SAMPLE)
        sample = list({record for after in places for record in records.stored(db, index_id, after, _SAMPLE)})
    count = store.count()
    deep = deep or bool(sample and _differing(store, sample))
    result = AuditResult(stored)
    if deep or not stored <= count <= stored + in_flight:
        result = _reconcile(store, ledger, index_id, deep)
    # `count` and `get` may still work on a corrupt vector index. Only a real query shows the damage.
    if sample and not result.missing and min(store.distances([r.vector for r in sample])) > _SAME_VECTOR:
        with ledger.snapshot() as db:
            if sample[0] in records.stored(db, index_id, sample[0].id - 1, 1):  # Or it was deleted meanwhile.
                return AuditResult(stored, "a query does not find the vectors that it was given")
    return result


def _reconcile(store: ChromaClient, ledger: Ledger, index_id: int, deep: bool) -> AuditResult:
    # Read before and after, so that a watcher's concurrent writes are not taken for damage.
    with ledger.snapshot() as db:
        before, newest = records.states(db, index_id), records.last_id(db)
    present = store.present(list(before))
    # Listing is slow in a large collection, so it is done only if the count shows unknown records.
    unknown = set(store.ids()) - present if store.count() > len(present) else set()
    missing = {id for id, state in before.items() if state == RecordState.STORED and str(id) not in present}
    after = 0
    while deep and after < newest:
        with ledger.snapshot() as db:
            page = records.stored(db, index_id, after, 1_200)
        missing.update(_differing(store, page) if page else ())
        after = page[-1].id if page else newest
    with ledger.snapshot() as db:
        now = records.states(db, index_id)
    extra = unknown - {str(id) for id in before.keys() | now.keys()}
    stored = sum(state == RecordState.STORED for state in now.values())
    return AuditResult(
        stored, None, sorted(id for id in missing if now.get(id) == RecordState.STORED), sorted(extra)
    )


def _differing(store: ChromaClient, wanted: list[Record]) -> list[int]:
    kept, vectors = store.kept(wanted), store.vectors([record.id for record in wanted])
    return [
        record.id
        for record in wanted
        if record.id not in kept or not _same(record.vector, vectors.get(record.id))
    ]


def _same(vector: bytes, found: list[float | None] | None) -> bool:
    """Chroma normalises a vector again, which may change its last digits."""
    ours = memoryview(vector).cast("f")
    if found is None or len(found) != len(ours) or None in found:
        return False
    return math.dist(ours, cast(list[float], found)) < _SAME_VECTOR
