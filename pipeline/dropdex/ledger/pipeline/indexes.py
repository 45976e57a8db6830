"""An index is the folder's chunks with one embedder's vectors. One is live, and `reindex` builds a second."""

import uuid
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from dropdex.embedders import Pin
from dropdex.ledger.database import Db
from dropdex.ledger.keyvalue import dump
from dropdex.ledger.pipeline import keywords
from dropdex.ledger.states import IndexState


@dataclass(frozen=True)
class Index:
    id: int
    state: IndexState
    collection: str
    pin: Pin
    probes: bytes | None

    @property
    def is_live(self) -> bool:
        return self.state == IndexState.LIVE


def every(db: Db) -> list[Index]:
    rows = db.execute("SELECT id, state, collection, pin, probes FROM indexes ORDER BY id")
    return [
        Index(id, IndexState(state), collection, _pin(pin), probes)
        for id, state, collection, pin, probes in rows
    ]


def active(db: Db) -> list[Index]:
    """The live index, and then the one being built."""
    return [index for index in every(db) if index.state != IndexState.RETIRED]


def live(db: Db) -> Index | None:
    return next((index for index in every(db) if index.is_live), None)


def building(db: Db) -> Index | None:
    return next((index for index in every(db) if index.state == IndexState.BUILDING), None)


def collection_prefix(project_id: str) -> str:
    return f"dropdex-{project_id}-"


def add(db: Db, pin: Pin, project_id: str) -> Index:
    """The first index is live at once. A later one replaces any that was being built."""
    db.execute("UPDATE indexes SET state = 'retired' WHERE state = 'building'")
    db.execute(
        "INSERT INTO indexes (state, collection, pin) VALUES (?, ?, ?)",
        (
            IndexState.BUILDING if live(db) else IndexState.LIVE,
            _new_collection(project_id),
            dump(pin),
        ),
    )
    index = every(db)[-1]
    keywords.create(db, index.id)
    return index


def rename_collection(db: Db, index_id: int, project_id: str) -> None:
    db.execute("UPDATE indexes SET collection = ? WHERE id = ?", (_new_collection(project_id), index_id))


def set_probes(db: Db, index_id: int, probes: bytes) -> None:
    db.execute("UPDATE indexes SET probes = ? WHERE id = ? AND probes IS NULL", (probes, index_id))


def set_pin(db: Db, index_id: int, pin: Pin) -> None:
    """Update the parts of the pin that do not change the vectors, such as a server's address."""
    db.execute("UPDATE indexes SET pin = ? WHERE id = ?", (dump(pin), index_id))


def has_vectors(db: Db, index_id: int) -> bool:
    return db.execute("SELECT 1 FROM vectors WHERE index_id = ?", (index_id,)).fetchone() is not None


def switch(db: Db) -> None:
    db.execute("UPDATE indexes SET state = iif(state = 'building', 'live', 'retired')")


def retire(db: Db, index_id: int) -> None:
    db.execute("UPDATE indexes SET state = 'retired' WHERE id = ?", (index_id,))


def purge(db: Db, index_id: int, now: float) -> None:
    """Delete a retired index's rows."""
    db.execute(
        """UPDATE versions SET unused_since = ?1 WHERE id IN
           (SELECT wanted FROM files WHERE index_id = ?2 UNION SELECT answering FROM files WHERE index_id = ?2)""",
        (now, index_id),
    )
    for table in ("records", "vectors", "unembedded_headings", "files", "removals"):
        db.execute(f"DELETE FROM {table} WHERE index_id = ?", (index_id,))
    db.execute("DELETE FROM indexes WHERE id = ?", (index_id,))
    keywords.drop(db, index_id)


def _new_collection(project_id: str) -> str:
    return collection_prefix(project_id) + uuid.uuid4().hex[:8]


@lru_cache(maxsize=8)
def _pin(text: str) -> Pin:
    return msgspec.json.decode(text, type=Pin)
