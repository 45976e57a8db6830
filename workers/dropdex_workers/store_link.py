"""The watcher's link to Chroma, shared by the writer and the keeper: its back-off, alert and repairs."""

import threading
import time
from collections.abc import Callable

from dropdex.audit import audit
from dropdex.errors import Problem
from dropdex.ledger import alerts, history, indexes, notes, records
from dropdex.ledger.indexes import Index
from dropdex.store import CollectionMissing, Store, StoreError, StoreFailed
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.roster import backoff
from dropdex_workers.run import Run

BATCH = 256  # A larger call would stall Chroma's readers.
_QUICK_TRIES, _QUICK_SECONDS = 4, 3
_IDLE_OUTAGE_SECONDS = 60  # With nothing to write, Chroma may be away this long without an alert.
_MOST_BACKOFF = 5
_HOPELESS_TRIES = 4
_UNTOLD_BACKOFF = 2  # Until there is an alert: a change must not wait out a long pause to open one.
_LOADING_SECONDS = 600  # So long a server of ours may be too busy to answer, as when it loads a large store.


class StartingAnew(Exception):
    """Our server's store was thrown away, which ends the step that found it damaged."""


class StoreLink:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.server = None if run.settings().chroma_url else ChromaServer(run.settings().state)
        self.lock = threading.RLock()
        self.wake = threading.Event()  # Set when the keeper has something to do.
        self.sound: set[int] = set()  # The indexes whose collections have passed an audit on this server.
        self.failures = 0
        self.retry_at = 0.0
        self._failing_since = 0.0
        self._wiped = False  # And nothing has succeeded since.
        self._stores: dict[str, Store] = {}

    @property
    def is_up(self) -> bool:
        """False while a server of ours has yet to be started."""
        return self.server is None or bool(self.server.runs and self.server.url)

    @property
    def is_hopeless(self) -> bool:
        """Our server dies or hangs at each use, as it does on some kinds of torn file."""
        return self.failures >= _HOPELESS_TRIES and not self._wiped

    def active(self) -> list[Index]:
        with self._run.ledger.snapshot() as db:
            return indexes.active(db)

    def store(self, index: Index) -> Store:
        settings = self._run.settings()
        url = (self.server.url if self.server else settings.chroma_url) or ""
        if (store := self._stores.get(index.collection)) is None or store.url != url:
            if store:
                store.close()
            store = self._stores[index.collection] = Store(
                url, index.collection, settings.chroma_timeout, settings.chroma_headers
            )
        return store

    def waiting(self) -> int:
        """How many records are to be written or deleted, counted as far as it takes to fill a batch."""
        with self._run.ledger.snapshot() as db:
            return sum(
                records.waiting(db, index.id, state, BATCH)
                for index in indexes.active(db)
                for state in ("ready", "retired")
            )

    def attempt(self, step: Callable[[], None], asked: bool = False) -> None:
        """Run a step that talks to Chroma. `asked` says that a command waits for it."""
        with self.lock:
            began = time.time()
            try:
                step()
            except StartingAnew:
                return
            except StoreError as error:
                if not self._run.stopping.is_set():
                    self._failed(error, began, asked)

    def succeeded(self) -> None:
        self.failures, self._failing_since, self.retry_at, self._wiped = 0, 0, 0, False
        now = time.time()
        with self._run.ledger.transaction() as db:
            alerts.resolve(db, "upsert_failed", now)
            if notes.REBUILDING.get(db) and not any(records.rewriting(db, i.id) for i in indexes.active(db)):
                notes.REBUILDING.set(db, None)
                alerts.resolve(db, "index_damaged", now)

    def _failed(self, error: StoreError, began: float, asked: bool) -> None:
        now = time.time()
        self.failures, self._failing_since = self.failures + 1, self._failing_since or began
        self.retry_at = now + min(backoff(self.failures), _MOST_BACKOFF)
        if isinstance(error, CollectionMissing | StoreFailed):
            self.sound.clear()
        lasted = now - self._failing_since
        with self._run.ledger.transaction() as db:
            history.tally(db, now, upsert_failures=1)
            needed = asked or bool(self.waiting())
            if lasted >= _IDLE_OUTAGE_SECONDS or (
                needed and (self.failures >= _QUICK_TRIES or lasted >= _QUICK_SECONDS)
            ):
                alerts.open_fault(db, error.problem, now)
            else:
                self.retry_at = min(self.retry_at, now + _UNTOLD_BACKOFF)
        if self.server and self.server.runs and not self._run.disk_low:
            self._revive(self.server, error, lasted, now - began)

    def _revive(self, server: ChromaServer, error: StoreError, lasted: float, took: float) -> None:
        if isinstance(error, StoreFailed):
            # Where an empty store fails too, the cause is elsewhere.
            if self.failures >= 2 and not self._wiped:
                self.rebuild_all(error.reason)
        elif not isinstance(error, CollectionMissing):
            hangs = self.failures >= 3 or took > 3
            if hangs and (lasted > _LOADING_SECONDS or not server.computes()):
                server.stop()  # The keeper starts another.
                self.wake.set()

    def mend(self, index: Index, deep: bool) -> None:
        """Audit the index's collection, and queue whatever has to be written again."""
        store = self.store(index)
        found = audit(store, self._run.ledger, index.id, deep=deep)
        if found.broken and found.stored and self.server:
            self.rebuild_all(found.broken)
            raise StartingAnew
        if found.broken:
            self._write_again(index, None, found.broken)
            store.drop(index.collection)
            store.create()
        elif found.missing:
            self._write_again(index, found.missing, found.damage)
        if found.extra:  # Left by a write that landed after it had been given up.
            store.delete(found.extra)
        self.sound.add(index.id)

    def rebuild_all(self, damage: str | None) -> None:
        """The ledger comes first: a crash between the steps must not leave it believing in an empty store."""
        for index in self.active():
            self._write_again(index, None, damage)
        self.sound.clear()
        if self.server:
            self.server.wipe()
            self._wiped = True
            self.wake.set()
        else:
            for index in self.active():
                self.store(index).drop(index.collection)

    def _write_again(self, index: Index, ids: list[int] | None, damage: str | None) -> None:
        with self._run.ledger.transaction() as db:
            if not records.count_stored(db, index.id):
                return
            records.write_again(db, index.id, ids)
            notes.REBUILDING.set(db, True)
            if damage:
                problem = Problem(
                    "index_damaged",
                    f"The Chroma store is damaged: {damage}. "
                    "It is being rebuilt from the ledger, with no embedding.",
                    "Nothing, unless it happens again: then check Chroma's disk. Search goes on meanwhile.",
                )
                alerts.open_fault(db, problem, time.time(), paths=())
        self._run.work.set()
