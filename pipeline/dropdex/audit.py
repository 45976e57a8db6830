"""Compares one collection in Chroma with the ledger. It changes neither."""

import random
from dataclasses import dataclass, field

from dropdex.ledger import Ledger, records
from dropdex.ledger.records import Record
from dropdex.redaction import counted
from dropdex.store import CollectionMissing, Store, StoreFailed

_SAMPLE = 8
_SAME_VECTOR = 0.01


@dataclass(frozen=True)
class Findings:
    stored: int  # What the ledger says that Chroma has.
    broken: str | None = None  # Why the collection has to be made anew.
    missing: list[int] = field(default_factory=list)  # Or there with another text or source.
    extra: list[str] = field(default_factory=list)

    @property
    def damage(self) -> str | None:
        return self.broken or (f"it lacks {counted(len(self.missing), 'chunk')}" if self.missing else None)


def audit(store: Store, ledger: Ledger, index_id: int, *, deep: bool) -> Findings:
    """Counts and a sample, or with `deep` every record. Raises StoreError where Chroma is out of reach."""
    with ledger.snapshot() as db:
        stored = records.count_stored(db, index_id)
        maybe = sum(records.waiting(db, index_id, state) for state in ("ready", "retired"))
        sample = records.stored(db, index_id, random.randint(0, records.last_id(db)), _SAMPLE)
        sample = sample or records.stored(db, index_id, 0, _SAMPLE)
    try:
        count = store.count()
    except CollectionMissing:
        return Findings(stored, "its collection is gone")
    deep = deep or bool(sample and _differing(store, sample))
    if deep or not stored <= count <= stored + maybe:
        findings = _reconcile(store, ledger, index_id, deep)
        if findings.missing:
            return findings
    else:
        findings = Findings(stored)
    # A torn vector index still counts and gets well. Only a real query shows it.
    try:
        distances = store.distances([record.vector for record in sample]) if sample else []
    except StoreFailed as error:
        return Findings(stored, f"a query fails ({error.problem.message.rpartition(': ')[2].rstrip('.')})")
    if distances and min(distances) > _SAME_VECTOR:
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
    found = store.contents([record.id for record in wanted])
    return [record.id for record in wanted if found.get(record.id) != (record.path, record.text)]
