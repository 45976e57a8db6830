"""Starts the embedded Chroma server, audits the store at intervals and on request, and compacts it."""

import math
import shutil

from dropdex.folder import trash
from dropdex.ledger import history, keyvalue
from dropdex.ledger.pipeline import folder_renames, indexes, keywords, records, reindex, requests, versions
from dropdex.ledger.pipeline.requests import Audit, Compact, Request, Scan
from dropdex.ledger.states import IndexState
from dropdex.library.tables import copies
from dropdex.store.errors import StoreError
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.indexer.connection import StoreConnection
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext

_AUDIT_SECONDS, _IDLE_AUDIT_SECONDS = 10, 60
# Chroma never reclaims the space of a deleted record, and each one slows later writes. The store is rebuilt
# once it has had more deletes than it holds records, so each delete costs at most one more upsert.
_MIN_DELETES_TO_REBUILD = 2_000
_START_SECONDS = 120
_START_ATTEMPTS = 3  # The store is wiped before the last.
_START_POLL_SECONDS = 0.02


class StoreMaintenance:
    def __init__(self, context: WatcherContext, connection: StoreConnection) -> None:
        self._context, self._clock, self._connection = context, context.clock, connection
        self.verified: frozenset[int] = frozenset()  # New indexes that are complete and passed a full audit.
        self._seen: set[int] = set()  # Requests.
        self._compacted: set[int] = set()  # Requests.
        self._has_unused_collections = True  # A lost ledger or a crash may have left some.
        self._audit_at = self._start_at = LONG_AGO
        self._start_attempts = 0  # Above zero while the server is starting.
        self._start_deadline = LONG_AGO

    def step(self) -> float:
        context, connection = self._context, self._connection
        pending = self._take_requests()
        if context.disk.is_low:
            return 1
        server = connection.server
        if (
            server
            and self._clock.monotonic() >= self._start_at
            and (not connection.is_up or server.unusable())
        ):
            with connection.attempt(requested=bool(pending)):
                self._advance_start(server)
            if self._start_attempts:
                return _START_POLL_SECONDS
            self._start_at = LONG_AGO if connection.is_up else self._clock.monotonic() + connection.retry_in
        if connection.is_up and (pending or self._audit_due()):
            with connection.attempt(requested=bool(pending)):
                self._maintain(pending)
        return 1 if connection.failures or not connection.is_up else context.poll_seconds

    def _take_requests(self) -> dict[int, Request]:
        unanswered = self._context.ledger.read(requests.unanswered)
        pending = {id: request for id, request in unanswered.items() if not isinstance(request, Scan)}
        for id in pending.keys() - self._seen:
            self._start_at = LONG_AGO
            if pending[id] == Audit(deep=True):
                self._context.ledger.check()
        self._seen = set(pending)
        self._compacted &= self._seen
        return dict(pending)

    def _advance_start(self, server: ChromaServer) -> None:
        """Start the server, see whether it listens yet, or start it again if it has died."""
        context, connection = self._context, self._connection
        if self._start_attempts and server.check_listening():
            with context.ledger.transaction() as db:
                keyvalue.CHROMA_PID.set(db, server.pid)
            self._start_attempts = 0
            connection.retry_now()
            context.wake_scheduler.set()
        elif self._start_attempts and server.is_running and self._clock.monotonic() < self._start_deadline:
            return
        elif self._start_attempts == _START_ATTEMPTS:
            self._start_attempts = 0
            raise StoreError("The embedded Chroma server does not start.", f"See {server.log}.")
        elif not context.stopping.is_set():
            with context.ledger.transaction() as db:
                keyvalue.CHROMA_PID.set(db, None)
                keyvalue.STORE_STAMP.set(db, None)
            connection.forget_audits()
            last_resort = self._start_attempts == _START_ATTEMPTS - 1 or connection.needs_rebuild
            if server.holds_text():  # An earlier release wrote it. That is no damage, so no alert opens.
                connection.rebuild_all(None)
            elif damage := server.unusable() or (last_resort and "the server cannot use it"):
                connection.rebuild_all(damage)
            server.start()
            self._start_attempts += 1
            self._audit_at, self._start_deadline = LONG_AGO, self._clock.monotonic() + _START_SECONDS

    def _audit_due(self) -> bool:
        connection = self._connection
        if connection.failures and not connection.backlog():  # No upsert will show whether Chroma is back.
            return not connection.retry_in
        if self._clock.monotonic() >= self._audit_at:
            return True
        retired = any(index.state == IndexState.RETIRED for index in self._context.ledger.read(indexes.every))
        return not connection.failures and (retired or self._to_verify() is not None)

    def _maintain(self, pending: dict[int, Request]) -> None:
        connection = self._connection
        self._audit_at = self._clock.monotonic() + _AUDIT_SECONDS
        compactions = {id for id, request in pending.items() if isinstance(request, Compact)}
        if connection.is_up and compactions - self._compacted:
            self._compact()
            self._compacted = compactions
        elif connection.is_up and not pending and self._is_wasteful():
            connection.rebuild_all(None)
        # It was just compacted, or a failed upsert stopped it. The next step goes on.
        if not connection.is_up:
            return
        deep, complete = Audit(deep=True) in pending.values(), self._to_verify()
        for index in connection.active_indexes():
            connection.repair(index, deep=deep or index.id == complete)
        if complete and complete == self._to_verify():
            self.verified |= {complete}
        self._drop_unused_collections()
        interval = _IDLE_AUDIT_SECONDS if self._context.is_idle else _AUDIT_SECONDS
        self._audit_at = self._clock.monotonic() + interval
        if not connection.backlog():  # With a backlog, only an upsert can show that upserts work.
            connection.succeeded()
        with self._context.ledger.transaction() as db:
            for id in pending:
                requests.answer(db, id, self._clock.now())

    def _is_wasteful(self) -> bool:
        with self._context.ledger.snapshot() as db:
            live, *building = indexes.active(db)
            deletes = keyvalue.STORE_DELETES.get(db) or 0
            if deletes < _MIN_DELETES_TO_REBUILD or building or keyvalue.REBUILDING.get(db):
                return False
            return not self._connection.failures and deletes > records.count_stored(db, live.id)

    def _to_verify(self) -> int | None:
        """The index that `reindex` is building, once it is complete and until it has passed a full audit."""
        with self._context.ledger.snapshot() as db:
            index = indexes.building(db)
            if index and index.id not in self.verified and reindex.is_complete(db, index.id):
                return index.id
        return None

    def _compact(self) -> None:
        ledger = self._context.ledger
        trash.sweep(self._context.settings, math.inf)
        self._connection.rebuild_all(None)
        self._purge_retired_indexes()
        with ledger.transaction() as db:
            while versions.sweep(db, self._clock.now() + 1):
                pass
            history.trim(db, self._clock.now(), keep_removed=0)
            folder_renames.trim(db)
            copies.prune(db, ledger.path.parent)
            for index in indexes.active(db):
                records.purge(db, index.id, [*records.retired(db, index.id, -1)])
                keywords.optimize(db, index.id)
        ledger.vacuum()
        ledger.remove_set_aside()
        if not self._connection.server:  # A store from before `chroma_url` was set may hold text.
            shutil.rmtree(ChromaServer(ledger.path.parent).folder, ignore_errors=True)

    def _purge_retired_indexes(self) -> None:
        with self._context.ledger.transaction() as db:
            for index in indexes.every(db):
                if index.state == IndexState.RETIRED:
                    indexes.purge(db, index.id, self._clock.now())
                    self._has_unused_collections = True

    def _drop_unused_collections(self) -> None:
        """Drop this project's collections that belong to a retired index or to a lost ledger."""
        self._purge_retired_indexes()
        if not self._has_unused_collections:
            return  # A shared database may have many collections, so they are not listed at each audit.
        client = self._connection.client(self._connection.active_indexes()[0])
        found = client.collections()
        in_use = {index.collection for index in self._connection.active_indexes()}
        # In the embedded store all are ours, even those with the id of the project that this is a copy of.
        prefix = "" if self._connection.server else indexes.collection_prefix(self._context.project_id)
        for name in found:
            if name.startswith(prefix) and name not in in_use:
                client.drop(name)
        self._has_unused_collections = False
