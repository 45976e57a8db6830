"""Looks after the store: runs our own server, audits at intervals and on request, and compacts."""

import time

from dropdex.ledger import history, indexes, moves, notes, passages, records, requests, versions
from dropdex.ledger.indexes import Index
from dropdex.ledger.requests import Audit, Compact
from dropdex.store import StoreError
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.run import Run
from dropdex_workers.store_link import StoreLink

_AUDIT_SECONDS = 10
_START_SECONDS = 120


class Keeper:
    def __init__(self, run: Run, link: StoreLink) -> None:
        self._run, self._link = run, link
        self._requests: dict[int, Audit | Compact] = {}
        self._answered: set[int] = set()
        self._verified: set[int] = set()
        self._audit_at = self._start_at = 0.0

    def ask(self, asked: dict[int, Audit | Compact]) -> None:
        """The requests that are unanswered now."""
        fresh, self._requests = asked.keys() - self._requests.keys(), asked
        if fresh:
            self._start_at = 0
            self._link.wake.set()

    def verified(self, index: Index) -> bool:
        """Whether an index that is being built has passed a full audit since it was first complete."""
        return index.id in self._verified

    def step(self) -> None:
        """A server of ours lives as long as the thread that calls this."""
        link = self._link
        link.wake.clear()
        asked = {id: request for id, request in self._requests.items() if id not in self._answered}
        if not self._run.disk_low:
            server = link.server
            if server and time.time() >= self._start_at and (not link.is_up or server.misfit()):
                link.attempt(lambda: self._start(server), asked=bool(asked))
                self._start_at = 0 if link.is_up else link.retry_at
            if link.is_up and (asked or self._audit_due()):
                link.attempt(lambda: self._upkeep(asked), asked=bool(asked))
        link.wake.wait(1)

    def close(self) -> None:
        """Stop our server between two writes, so that its files are whole."""
        link = self._link
        if server := link.server:
            between_writes = link.lock.acquire(timeout=2)
            in_order = between_writes and link.is_up and link.sound and not (link.failures or server.misfit())
            server.stop()
            if not self._run.damage:
                with self._run.ledger.transaction() as db:
                    notes.CHROMA.set(db, None)
                    notes.STORE_STAMP.set(db, server.stamp() if in_order else None)

    def _audit_due(self) -> bool:
        link, now = self._link, time.time()
        if link.failures and not link.waiting():  # No write will show whether Chroma is back.
            return now >= link.retry_at
        retired = any(index.state == "retired" for index in self._run.ledger.read(indexes.every))
        return now >= self._audit_at or (not link.failures and (retired or self._to_verify() is not None))

    def _upkeep(self, asked: dict[int, Audit | Compact]) -> None:
        link = self._link
        if not link.is_up:  # The writer has stopped it meanwhile.
            return
        self._audit_at = time.time() + _AUDIT_SECONDS
        if any(isinstance(request, Compact) for request in asked.values()):
            self._compact()
        deep = any(isinstance(request, Audit) and request.deep for request in asked.values())
        complete = self._to_verify()
        for index in link.active():
            link.mend(index, deep or index.id == complete)
        if complete and complete == self._to_verify():
            self._verified.add(complete)
        self._drop_strays()
        self._audit_at = time.time() + _AUDIT_SECONDS
        if not link.waiting():  # Otherwise only a write can show that writes work.
            link.succeeded()
        with self._run.ledger.transaction() as db:
            for id in asked:
                requests.answer(db, id, time.time())
        self._answered = (self._answered & self._requests.keys()) | asked.keys()

    def _to_verify(self) -> int | None:
        with self._run.ledger.snapshot() as db:
            index = indexes.building(db)
            return (
                index.id if index and not self.verified(index) and moves.is_complete(db, index.id) else None
            )

    def _compact(self) -> None:
        ledger = self._run.ledger
        self._link.rebuild_all(None)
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
        if self._link.server:
            self._start(self._link.server)

    def _drop_retired(self) -> None:
        with self._run.ledger.transaction() as db:
            for index in indexes.every(db):
                if index.state == "retired":
                    indexes.purge(db, index.id, time.time())

    def _drop_strays(self) -> None:
        """Drop this project's collections that no index has: a retired one's, or a lost ledger's."""
        self._drop_retired()
        store = self._link.store(self._link.active()[0])
        found = store.collections()
        wanted = {index.collection for index in self._link.active()}
        for name in found:
            if name.startswith(indexes.collection_prefix(self._run.project_id)) and name not in wanted:
                store.drop(name)

    def _start(self, server: ChromaServer) -> None:
        run, link = self._run, self._link
        with run.ledger.transaction() as db:
            notes.CHROMA.set(db, None)
            notes.STORE_STAMP.set(db, None)
        link.sound.clear()
        self._audit_at = 0
        for deaths in range(3):
            if run.stopping.is_set():
                break
            if damage := server.misfit() or (
                (deaths == 2 or link.is_hopeless) and "the server cannot use it"
            ):
                link.rebuild_all(damage)
            url, deadline = server.start(), time.time() + _START_SECONDS
            if server.answers(url, deadline, run.stopping):
                with run.ledger.transaction() as db:
                    notes.CHROMA.set(db, url)
                link.retry_at = 0
                run.work.set()
                return
        raise StoreError("The embedded Chroma server does not start.", f"See {server.log}.")
