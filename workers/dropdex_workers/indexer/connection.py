"""The watcher's connection to Chroma: its back-off, its alert and its repairs.

The upsert thread and the maintenance thread both use it. Its fields change only inside `attempt`, which holds
the lock.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.ledger import alerts, history, keyvalue
from dropdex.ledger.pipeline import indexes, records
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.states import RecordState
from dropdex.model.backoff import backoff
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.store.audit import audit
from dropdex.store.client import ChromaClient
from dropdex.store.errors import ChromaServerError, CollectionMissing, StoreError, shared_id_remedy
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext

BATCH = 256  # Records in one upsert. 1,024 saves only 0.1 ms a chunk, and blocks Chroma's readers.
_ALERT_FAILURES, _ALERT_SECONDS = 4, 3  # With work waiting, either of these opens the alert.
_IDLE_ALERT_SECONDS = 60  # With nothing to write, Chroma may be down this long without an alert.
_MAX_BACKOFF = 5
_MAX_BACKOFF_BEFORE_ALERT = 2  # So that a change during an idle outage opens the alert promptly.
_REBUILD_FAILURES = 4
# How long the embedded server may be too busy to answer, as when it loads a large store.
_LOADING_SECONDS = 600

ClientFactory = Callable[[Settings, str, str], ChromaClient]


class StoreWiped(Exception):
    """The embedded store was damaged and has been deleted. This ends the current attempt."""


class StoreConnection:
    def __init__(self, context: WatcherContext, make_client: ClientFactory) -> None:
        self._context, self._clock, self._make_client = context, context.clock, make_client
        self.server = None if context.settings.chroma_url else ChromaServer(context.settings.state)
        self.wake_maintenance = threading.Event()
        self.failures = 0  # In a row.
        self._lock = threading.RLock()
        self._retry_now = threading.Event()
        self._retry_at = LONG_AGO
        self._failing_since: float | None = None
        self._audited: set[int] = set()  # The indexes whose collections have passed an audit on this server.
        self._wiped = False  # The store was wiped, and nothing has succeeded since.
        self._clients: dict[str, ChromaClient] = {}

    @property
    def is_up(self) -> bool:
        """False until the embedded server has started."""
        return self.server is None or bool(self.server.is_running and self.server.url)

    @property
    def needs_rebuild(self) -> bool:
        """The embedded server dies or hangs at each use, as it does with some corrupt files."""
        return self.failures >= _REBUILD_FAILURES and not self._wiped

    @property
    def retry_in(self) -> float:
        """Seconds until the back-off ends."""
        return 0 if self._retry_now.is_set() else max(0, self._retry_at - self._clock.monotonic())

    def retry_now(self) -> None:
        """End the back-off. Any thread may call this."""
        self._retry_now.set()

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._retry_at = self._clock.monotonic() + seconds
            self._retry_now.clear()

    def active_indexes(self) -> list[Index]:
        return self._context.ledger.read(indexes.active)

    def client(self, index: Index) -> ChromaClient:
        settings = self._context.settings
        url = (self.server.url if self.server else settings.chroma_url) or ""
        if (client := self._clients.get(index.collection)) is None or client.url != url:
            if client:
                client.close()
            client = self._clients[index.collection] = self._make_client(settings, url, index.collection)
        return client

    def backlog(self) -> int:
        """How many records wait to be upserted or deleted. Counting stops at a full batch."""
        with self._context.ledger.snapshot() as db:
            return sum(
                records.waiting(db, index.id, state, BATCH)
                for index in indexes.active(db)
                for state in (RecordState.READY, RecordState.RETIRED)
            )

    @contextmanager
    def attempt(self, *, requested: bool = False) -> Iterator[None]:
        """Use Chroma in the block. A failure starts the back-off. `requested` means that a command waits."""
        with self._lock:
            began = self._clock.monotonic()
            try:
                yield
            except StoreWiped:
                pass
            except StoreError as error:
                if not self._context.stopping.is_set():
                    self._failed(error, began, requested)

    def succeeded(self) -> None:
        self.failures, self._failing_since, self._retry_at, self._wiped = 0, None, LONG_AGO, False
        with self._context.ledger.transaction() as db:
            alerts.resolve(db, AlertKind.UPSERT_FAILED, self._clock.now())
            active = indexes.active(db)
            if keyvalue.REBUILDING.get(db) and not any(records.rewriting(db, index.id) for index in active):
                keyvalue.REBUILDING.set(db, None)
                alerts.resolve(db, AlertKind.INDEX_DAMAGED, self._clock.now())

    def forget_audits(self) -> None:
        self._audited.clear()

    def audit_once(self, index: Index) -> None:
        if index.id not in self._audited:
            self.repair(index, deep=False)

    def repair(self, index: Index, *, deep: bool) -> None:
        """Audit the index's collection, and queue the records that must be written again."""
        client = self.client(index)
        found = audit(client, self._context.ledger, index.id, deep=deep)
        if found.broken and found.stored and self.server:
            self.rebuild_all(found.broken)
            raise StoreWiped
        if found.broken:
            self._write_again(index, None, found.broken)
            client.drop(index.collection)
            client.create()
        elif found.missing:
            self._write_again(index, found.missing, found.damage)
        if found.extra:  # Left by a write that arrived after it had timed out.
            client.delete(found.extra)
        self._audited.add(index.id)

    def rebuild_all(self, damage: str | None) -> None:
        # The ledger goes first, so that a crash in between cannot leave records marked as stored in an empty store.
        for index in self.active_indexes():
            self._write_again(index, None, damage)
        with self._context.ledger.transaction() as db:
            keyvalue.STORE_DELETES.set(db, None)
        self.forget_audits()
        if self.server:
            self.server.wipe()
            self._wiped = True
            self.wake_maintenance.set()
        else:
            for index in self.active_indexes():
                self.client(index).drop(index.collection)

    def close(self) -> None:
        """Stop the embedded server between two writes, and record whether its files are known to be intact."""
        if not (server := self.server):
            return
        idle = self._lock.acquire(timeout=2)
        intact = idle and self.is_up and self._audited and not (self.failures or server.unusable())
        server.stop()
        if not self._context.damage:
            with self._context.ledger.transaction() as db:
                keyvalue.CHROMA_PID.set(db, None)
                keyvalue.STORE_STAMP.set(db, server.stamp() if intact else None)

    def _failed(self, error: StoreError, began: float, requested: bool) -> None:
        context, now = self._context, self._clock.monotonic()
        self.failures += 1
        if self._failing_since is None:
            self._failing_since = began
        self.pause(backoff(self.failures, limit=_MAX_BACKOFF))
        if isinstance(error, CollectionMissing | ChromaServerError):
            self.forget_audits()
        lasted = now - self._failing_since
        persistent = self.failures >= _ALERT_FAILURES or lasted >= _ALERT_SECONDS
        with context.ledger.transaction() as db:
            history.tally(db, self._clock.now(), upsert_failures=1)
            if lasted >= _IDLE_ALERT_SECONDS or (persistent and (requested or self.backlog())):
                alerts.open_fault(db, error.problem, self._clock.now())
            else:
                self.pause(backoff(self.failures, limit=_MAX_BACKOFF_BEFORE_ALERT))
        if self.server and self.server.is_running and not context.disk.is_low:
            self._recover_server(self.server, error, lasted, now - began)

    def _recover_server(self, server: ChromaServer, error: StoreError, lasted: float, took: float) -> None:
        if isinstance(error, ChromaServerError):
            if self.failures >= 2 and not self._wiped:  # If an empty store fails too, the cause is elsewhere.
                self.rebuild_all(error.reason)
        elif not isinstance(error, CollectionMissing):
            hangs = self.failures >= 3 or took > 3
            if hangs and (lasted > _LOADING_SECONDS or not server.is_busy()):
                server.stop()  # The maintenance thread starts a new one.
                self.wake_maintenance.set()

    def _write_again(self, index: Index, ids: list[int] | None, damage: str | None) -> None:
        with self._context.ledger.transaction() as db:
            if not records.count_stored(db, index.id):
                return
            records.write_again(db, index.id, ids)
            keyvalue.REBUILDING.set(db, True)
            if damage:
                next_step = "check Chroma's disk."
                if not self.server:
                    next_step += f" {shared_id_remedy(self._context.project_id)}"
                problem = Problem(
                    AlertKind.INDEX_DAMAGED,
                    f"The Chroma store is damaged: {damage}. It is being rebuilt from the ledger, with no embedding.",
                    f"No action is needed, and search still works. If it happens again, {next_step}",
                )
                alerts.open_fault(db, problem, self._clock.now(), paths=())
        self._context.wake_scheduler.set()
