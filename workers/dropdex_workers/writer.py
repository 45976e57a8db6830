"""The one writer to Chroma: the upsert job, and the upkeep that notices and mends a damaged store."""

import threading
import time
import uuid
from collections.abc import Callable

from dropdex.audit import audit
from dropdex.errors import Problem
from dropdex.ledger import (
    alerts,
    files,
    history,
    indexes,
    moves,
    notes,
    passages,
    records,
    requests,
    versions,
)
from dropdex.ledger.indexes import Index
from dropdex.ledger.requests import Audit, Compact
from dropdex.logs import log
from dropdex.redaction import counted
from dropdex.store import CollectionMissing, Store, StoreError, StoreFailed
from dropdex_workers.broker import queue_name
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.roster import backoff
from dropdex_workers.run import Run

BATCH = 256  # A larger call would stall Chroma's readers.
_GATHER_SECONDS = 0.5  # While more vectors are coming, a write waits this long to fill its batch.
_QUICK_TRIES, _QUICK_SECONDS = 4, 3
_IDLE_OUTAGE_SECONDS = 60  # With nothing to write, Chroma may be away this long without an alert.
_AUDIT_SECONDS = 10
_START_SECONDS = 120


class Writer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.queue = queue_name(run.project_id, "index", uuid.uuid4().hex[:12])
        self.requests: dict[int, Audit | Compact] = {}
        self.expected = False  # There is something to write, and no job for it yet.
        self.unanswered = 0  # Jobs sent since one last started.
        self.wake = threading.Event()
        self._server = None if run.settings().chroma_url else ChromaServer(run.settings().state)
        self._lock = threading.RLock()
        self._stores: dict[str, Store] = {}
        self._sound: set[int] = set()  # The indexes whose collections have passed an audit on this server.
        self._verified: set[int] = set()
        self._answered: set[int] = set()
        self._failures, self._failing_since = 0, 0.0
        self._retry_at = self._audit_at = self._sent_at = self._wrote_at = 0.0
        self._writing = False

    def wants_job(self, now: float, more_coming: bool) -> bool:
        """Whether to send an upsert job now. One that has not started within seconds was lost."""
        self.expected = False
        if (
            self._writing
            or now - self._sent_at < 3
            or now < self._retry_at
            or not (waiting := self._waiting())
        ):
            return False
        if waiting < BATCH and more_coming and now - self._wrote_at < _GATHER_SECONDS:
            self.expected = True
            return False
        self._sent_at = now
        self.unanswered += 1
        return True

    def hurry(self) -> None:
        self._retry_at = 0

    def verified(self, index: Index) -> bool:
        """Whether an index that is being built has passed a full audit since it was first complete."""
        return index.id in self._verified

    def upsert(self) -> None:
        """The job: write one batch and read it back, make live what that completes, and delete old chunks."""
        self._writing, self._sent_at, self.unanswered = True, 0, 0
        try:
            if not self._run.attempt("upsert", lambda: self._guarded(self._write)):
                self._retry_at = time.time() + 1
        finally:
            self._writing, self._wrote_at = False, time.time()
            self._run.work.set()

    def tend(self) -> None:
        """The step of the thread that looks after the store. A server of ours lives as long as this thread."""
        self.wake.clear()
        asked = {id: request for id, request in self.requests.items() if id not in self._answered}
        if not self._run.disk_low:
            if self._server and not (self._server.runs and self._server.url and not self._server.misfit()):
                self._guarded(self._start_server)
            if asked or time.time() >= self._audit_at or (not self._failures and self._to_verify()):
                self._guarded(lambda: self._upkeep(asked), asked=bool(asked))
        self.wake.wait(1)

    def close(self) -> None:
        """Stop our server between two writes, so that its files are whole."""
        between_writes = self._lock.acquire(timeout=2)
        if self._server:
            in_order = between_writes and self._server.runs and self._sound and not self._failures
            self._server.stop()
            if not self._run.damage:
                with self._run.ledger.transaction() as db:
                    notes.CHROMA.set(db, None)
                    notes.STORE_STAMP.set(db, self._server.stamp() if in_order else None)

    def _waiting(self) -> int:
        with self._run.ledger.snapshot() as db:
            states = ("ready", "retired")
            return sum(
                records.waiting(db, index.id, state, BATCH)
                for index in indexes.active(db)
                for state in states
            )

    def _guarded(self, step: Callable[[], None], asked: bool = False) -> None:
        began = time.time()
        with self._lock:
            try:
                step()
            except StoreError as error:
                self._failed(error, began, asked)

    def _failed(self, error: StoreError, began: float, asked: bool) -> None:
        if self._run.stopping.is_set():
            return
        now = time.time()
        self._failures, self._failing_since = self._failures + 1, self._failing_since or began
        self._retry_at = now + backoff(self._failures)
        self._audit_at = min(self._audit_at, self._retry_at) if self._audit_at > now else self._retry_at
        if isinstance(error, CollectionMissing | StoreFailed):
            self._sound.clear()
        if self._server and self._server.runs and not self._run.disk_low:
            if isinstance(error, StoreFailed) and self._failures >= 2:
                self._rebuild_all(error.problem.message.rpartition(": ")[2].rstrip("."))
            elif not isinstance(error, StoreFailed | CollectionMissing) and (
                self._failures >= 3 or now - began > 3
            ):
                self._server.stop()  # It hangs. `tend` starts another.
        lasted = now - self._failing_since
        with self._run.ledger.transaction() as db:
            history.tally(db, now, upsert_failures=1)
            needed = asked or bool(self._waiting())
            if lasted >= _IDLE_OUTAGE_SECONDS or (
                needed and (self._failures >= _QUICK_TRIES or lasted >= _QUICK_SECONDS)
            ):
                alerts.open_fault(db, error.problem, now)

    def _succeeded(self) -> None:
        self._failures, self._failing_since, self._retry_at = 0, 0, 0
        now = time.time()
        with self._run.ledger.transaction() as db:
            alerts.resolve(db, "upsert_failed", now)
            if notes.REBUILDING.get(db) and not any(records.rewriting(db, i.id) for i in indexes.active(db)):
                notes.REBUILDING.set(db, None)
                alerts.resolve(db, "index_damaged", now)

    def _write(self) -> None:
        if self._server and not (self._server.runs and self._server.url):
            self.wake.set()
            self._retry_at = time.time() + 0.1
            return
        ledger = self._run.ledger
        for index in self._active():
            began, store = time.time(), self._store(index)
            if index.id not in self._sound:
                self._audit(index, deep=False)
                return self._write()
            with ledger.snapshot() as db:
                batch = records.ready(db, index.id, BATCH)
            if batch:
                store.upsert(batch)
                with ledger.transaction() as db:
                    now = time.time()
                    published = files.publish(db, records.mark_stored(db, index.id, batch), now)
                    history.tally(db, now, stored=len(batch), upsert_seconds=now - began)
                if published and index.is_live:
                    what = published[0] if len(published) == 1 else counted(len(published), "file")
                    log("indexed", f"Indexed {what}.", files=len(published))
            with ledger.snapshot() as db:
                old = records.retired(db, index.id, 4 * BATCH)
            if old:
                store.delete(old)
                with ledger.transaction() as db:
                    records.purge(db, index.id, old)
        return self._succeeded()

    def _upkeep(self, asked: dict[int, Audit | Compact]) -> None:
        if self._server and not self._server.url:
            return
        if any(isinstance(request, Compact) for request in asked.values()):
            self._compact()
        deep = any(isinstance(request, Audit) and request.deep for request in asked.values())
        complete = self._to_verify()
        for index in self._active():
            self._audit(index, deep or index.id == complete)
        if complete and complete == self._to_verify():
            self._verified.add(complete)
        self._drop_strays()
        self._audit_at = time.time() + _AUDIT_SECONDS
        if not self._waiting():  # Otherwise only a write can show that writes work.
            self._succeeded()
        with self._run.ledger.transaction() as db:
            for id in asked:
                requests.answer(db, id, time.time())
        self._answered = (self._answered & self.requests.keys()) | asked.keys()

    def _to_verify(self) -> int | None:
        with self._run.ledger.snapshot() as db:
            index = indexes.building(db)
            return (
                index.id if index and not self.verified(index) and moves.is_complete(db, index.id) else None
            )

    def _audit(self, index: Index, deep: bool) -> None:
        store = self._store(index)
        found = audit(store, self._run.ledger, index.id, deep=deep)
        if found.broken and found.stored and self._server:
            self._rebuild_all(found.broken)
            raise StoreError("The embedded Chroma is starting anew.", "Wait a moment.")
        if found.broken:
            self._write_again(index, None, found.broken)
            store.drop(index.collection)
            store.create()
        elif found.missing:
            self._write_again(index, found.missing, found.damage)
        if found.extra:  # Left by a write that landed after it had been given up.
            store.delete(found.extra)
        self._sound.add(index.id)

    def _write_again(self, index: Index, ids: list[int] | None, damage: str | None) -> None:
        with self._run.ledger.transaction() as db:
            if not records.count_stored(db, index.id):
                return
            records.write_again(db, index.id, ids)
            notes.REBUILDING.set(db, True)
            if damage:
                problem = Problem(
                    "index_damaged",
                    f"The Chroma store is damaged: {damage}. It is being rebuilt from the ledger, with no embedding.",
                    "Nothing, unless it happens again: then check Chroma's disk. Search goes on meanwhile.",
                )
                alerts.open_fault(db, problem, time.time(), paths=())
        self._run.work.set()

    def _rebuild_all(self, damage: str | None) -> None:
        """The ledger comes first: a crash between the two steps must not leave it believing in an empty store."""
        for index in self._active():
            self._write_again(index, None, damage)
        self._sound.clear()
        if self._server:
            self._server.wipe()
            self.wake.set()
        else:
            for index in self._active():
                self._store(index).drop(index.collection)

    def _compact(self) -> None:
        ledger = self._run.ledger
        self._rebuild_all(None)
        self._drop_retired()
        with ledger.transaction() as db:
            while versions.sweep(db, time.time() + 1):
                pass
            history.trim(db, time.time(), keep_removed=0)
            for index in indexes.active(db):
                records.purge(db, index.id, records.retired(db, index.id, -1))
                passages.optimize_keywords(db, index.id)
        ledger.vacuum()
        ledger.remove_set_aside()
        if self._server:
            self._start_server()

    def _drop_retired(self) -> None:
        with self._run.ledger.transaction() as db:
            for index in indexes.every(db):
                if index.state == "retired":
                    indexes.purge(db, index.id, time.time())

    def _drop_strays(self) -> None:
        """Drop this project's collections that no index has: a retired one's, or a lost ledger's."""
        self._drop_retired()
        store = self._store(self._active()[0])
        found = store.collections()
        wanted = {index.collection for index in self._active()}
        for name in found:
            if name.startswith(indexes.collection_prefix(self._run.project_id)) and name not in wanted:
                store.drop(name)

    def _start_server(self) -> None:
        server = self._server
        assert server
        with self._run.ledger.transaction() as db:
            notes.CHROMA.set(db, None)
            notes.STORE_STAMP.set(db, None)
        self._sound.clear()
        self._audit_at = 0
        for deaths in range(3):
            if damage := server.misfit() or (deaths == 2 and "the server cannot open it"):
                self._rebuild_all(damage)
            url, began = server.start(), time.time()
            if server.answers(
                url, lambda: not self._run.stopping.is_set() and time.time() - began < _START_SECONDS
            ):
                with self._run.ledger.transaction() as db:
                    notes.CHROMA.set(db, url)
                self._retry_at = 0
                self._run.work.set()
                return
            if self._run.stopping.is_set():
                return
        raise StoreError("The embedded Chroma server does not start.", f"See {server.log}.")

    def _active(self) -> list[Index]:
        with self._run.ledger.snapshot() as db:
            return indexes.active(db)

    def _store(self, index: Index) -> Store:
        settings = self._run.settings()
        url = (self._server.url if self._server else settings.chroma_url) or ""
        if (store := self._stores.get(index.collection)) is None or store.url != url:
            store = self._stores[index.collection] = Store(
                url, index.collection, settings.chroma_timeout, settings.chroma_headers
            )
        return store
