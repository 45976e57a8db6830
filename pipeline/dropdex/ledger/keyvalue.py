"""Small named facts about the pipeline, each with its type."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from dropdex.errors import Problem
from dropdex.ledger.database import Db
from dropdex.reports import Progress, WorkerReport

T = TypeVar("T")


@dataclass(frozen=True)
class Note(Generic[T]):
    key: str
    shape: type[T]

    def get(self, db: Db) -> T | None:
        row = db.execute("SELECT value FROM notes WHERE key = ?", (self.key,)).fetchone()
        return msgspec.json.decode(row[0], type=self.shape) if row else None

    def set(self, db: Db, value: T | None) -> None:
        if value is None:
            db.execute("DELETE FROM notes WHERE key = ?", (self.key,))
        elif value != self.get(db):
            db.execute("REPLACE INTO notes VALUES (?, ?)", (self.key, dump(value)))


def dump(value: object) -> str:
    return msgspec.json.encode(value).decode()


@dataclass(frozen=True)
class Pulse:
    """What the watcher last said of itself."""

    at: float
    workers: list[WorkerReport]
    progress: Progress | None
    scanned_at: float = 0  # When the last scan began of which the ledger has all.


@dataclass(frozen=True)
class Ground:
    """What the folder stood on when it was last whole."""

    identity: str
    mounts: list[str]


@dataclass(frozen=True)
class ChannelHealth:
    since: float  # When the channel was first configured. What was resolved before is no news to it.
    failures: int = 0
    problem: Problem | None = None


PULSE = Note("pulse", Pulse)
ADDRESS = Note("address", str)  # Of the status page.
CHROMA = Note("chroma", str)  # The address of the watcher's own Chroma.
STORE_STAMP = Note("store_stamp", str)  # Of the embedded store's files, when it was last closed in order.
REBUILDING = Note("rebuilding", bool)  # Chroma lacks live vectors, so search must not lean on it.
GROUND = Note("ground", Ground)
HELD_AGAINST = Note("held_against", int)  # How many files there were before the deletes now held back.
UNSETTLED = Note("unsettled", list[str])  # Paths that are still being written.
FLUSH_UNTIL = Note("flush_until", float)  # A command waits for its notices, so none is held to gather more.
CHANNELS = Note("channels", dict[str, ChannelHealth])
OCR_TRIED = Note("ocr_tried", bool)  # Files that need OCR were read again since it was last found missing.
