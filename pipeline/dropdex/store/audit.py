"""Compares one collection in Chroma with the ledger. It changes neither."""

import math
import random
import time
from dataclasses import dataclass, field
from typing import cast

from dropdex.ledger import Ledger, records
from dropdex.ledger.records import Record
from dropdex.redaction import counted
from dropdex.store import CollectionMissing, Store, StoreFailed

_SAMPLE = 4  # Each from the oldest records, the newest, and a place between.
_SAME_VECTOR = 0.01


@dataclass(frozen=True)
class Findings:
    stored: int  # What the ledger says that Chroma has.
    broken: str | None = None  # Why the collection has to be made anew.
    missing: list[int] = field(default_factory=list)  # Or there with another text, source or vector.
    extra: list[str] = field(default_factory=list)

    @property
    def damage(self) -> str | None:
        return self.broken or (f"it lacks {counted(len(self.missing), 'chunk')}" if self.missing else None)


def audit(store: Store, ledger: Ledger, index_id: int, *, deep: bool) -> Findings:
    """Counts and a sample, or with `deep` every record. Raises StoreError where Chroma is out of reach."""
    for tries_left in (1, 0):  # A read that meets a write may fail once, as a torn collection always does.
        try:
            return _audit(store, ledger, index_id, deep)
        except CollectionMissing:
            broken = "its collection is gone"
            break
        except StoreFailed as error:
            if not error.is_torn:
                raise
            broken = f"it cannot be read ({error.reason})"
            time.sleep(0.2 * tries_left)
    with ledger.snapshot() as db:
        return Findings(records.count_stored(db, index_id), broken)


def _audit(store: Store, ledger: Ledger, index_id: int, deep: bool) -> Findings:
    with ledger.snapshot() as db:
        stored, last = records.count_stored(db, index_id), records.last_id(db)
        maybe = sum(records.waiting(db, index_id, state) for state in ("ready", "retired"))
        places = (0, random.randint(0, last), last - _SAMPLE)
        sample = list({record for after in places for record in records.stored(db, index_id, after, _SAMPLE)})
    count = store.count()
    deep = deep or bool(sample and _differing(store, sample))
    findings = Findings(stored)
    if deep or not stored <= count <= stored + maybe:
        findings = _reconcile(store, ledger, index_id, deep)
    # A torn vector index may still count and get well. Only a real query shows it.
    if sample and not findings.missing and min(store.distances([r.vector for r in sample])) > _SAME_VECTOR:
        with ledger.snapshot() as db:
            if sample[0] in records.stored(db, index_id, sample[0].id - 1, 1):  # Or it was deleted meanwhile.
                return Findings(stored, "a query does not find the vectors that it was given")
    return findings


def _reconcile(store: Store, ledger: Ledger, index_id: int, deep: bool) -> Findings:
    # Read before and after, so that a watcher which writes meanwhile causes no finding.
    with ledger.snapshot() as db:
        before, newest = records.states(db, index_id), records.last_id(db)
    present = set(store.ids())
    missing = {id for id, state in before.items() if state == "stored" and str(id) not in present}
    after = 0
    while deep and after < newest:
        with ledger.snapshot() as db:
            page = records.stored(db, index_id, after, 1_000)
        missing.update(_differing(store, page) if page else ())
        after = page[-1].id if page else newest
    with ledger.snapshot() as db:
        now = records.states(db, index_id)
    extra = present - {str(id) for id in before.keys() | now.keys()}
    stored = sum(state == "stored" for state in now.values())
    return Findings(stored, None, sorted(id for id in missing if now.get(id) == "stored"), sorted(extra))


def _differing(store: Store, wanted: list[Record]) -> list[int]:
    ids = [record.id for record in wanted]
    found, vectors = store.contents(ids), store.vectors(ids)
    return [
        record.id
        for record in wanted
        if found.get(record.id) != (record.path, record.text)
        or not _same(record.vector, vectors.get(record.id))
    ]


def _same(vector: bytes, found: list[float | None] | None) -> bool:
    """Chroma normalises a vector again, which may change its last digits."""
    ours = memoryview(vector).cast("f")
    if found is None or len(found) != len(ours) or None in found:
        return False
    return math.dist(ours, cast(list[float], found)) < _SAME_VECTOR
