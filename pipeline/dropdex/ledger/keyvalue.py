"""Small typed values about the pipeline, stored as JSON. Renaming a key or a field takes a migration."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from dropdex.errors import Problem
from dropdex.folder.mounts import FolderIdentity
from dropdex.ledger.database import Db
from dropdex.model.results.reports import Progress, WorkerReport

T = TypeVar("T")

STALLED_SECONDS = 60  # A watcher whose status is older than this has stalled.


@dataclass(frozen=True)
class Key(Generic[T]):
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
class WatcherStatus:
    """The watcher's last report of its workers and progress."""

    at: float
    workers: list[WorkerReport]
    progress: Progress | None
    scanned_at: float = 0  # The start of the last scan whose results are all in the ledger.


@dataclass(frozen=True)
class Home:
    """The state folder that the project's id belongs to."""

    project_id: str
    machine: str
    host: str
    path: bytes
    inode: int


@dataclass(frozen=True)
class ChannelHealth:
    since: float  # When the channel was first configured. It is not told of alerts resolved before then.
    failures: int = 0
    problem: Problem | None = None


@dataclass
class CheckState:
    held_at: float | None = None  # The start of the last run in which the check held.
    held_with: str = ""  # The release and the embedder of that run.
    grouped: list[str] | None = None  # Its files, while it fails and has no alert of its own.


WATCHER_STATUS = Key("watcher_status", WatcherStatus)
ADDRESS = Key("address", str)  # Of the status page.
CHROMA_PID = Key("chroma_pid", int)  # Of the embedded Chroma, while it listens.
STORE_STAMP = Key("store_stamp", str)  # Of the embedded store's files, at its last clean stop.
REBUILDING = Key("rebuilding", bool)  # Chroma lacks live vectors, so search must not use it.
FOLDER_IDENTITY = Key("folder_identity", FolderIdentity)
FILES_BEFORE_DELETE = Key("files_before_delete", int)  # The count before a held mass deletion.
DELETE_BEGAN_AT = Key("delete_began_at", float)  # When the first file of a held mass deletion was missed.
MADE_UP_INODES = Key("made_up_inodes", bool)  # The folder's inodes have changed for no reason.
STORE_DELETES = Key("store_deletes", int)  # Records deleted from Chroma since it was last rebuilt.
CHANGING = Key("changing", list[str])  # Paths that are still being written.
SCANNING = Key("scanning", str)  # A folder ("" for all) that has files which are not in the ledger yet.
FLUSH_UNTIL = Key("flush_until", float)  # Until then a command waits, so digests are sent at once.
CHANNELS = Key("channels", dict[str, ChannelHealth])
READERS = Key("readers", str)  # The revision of the readers that last ran here.
CHECKS = Key("checks", dict[str, CheckState])  # By each check's digest.
CHECKS_STAMP = Key("checks_stamp", str)  # What the last run of the checks saw.
HOME = Key("home", Home)
OCR_TRIED = Key("ocr_tried", bool)  # Files that need OCR were read again after it was installed.
