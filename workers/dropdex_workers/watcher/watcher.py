"""Builds the watcher's parts and runs each in a thread, for `watch` and for `sync`.

Only a part's own thread changes its fields. Other threads call a method. Each thing that can block has its own threads:

- The folder: the scanner, which owns the changes that are not in the ledger yet, and the deletion guard.
- The broker: the receiver, and the scheduler, which owns the workers, their leases and the embedder's back-off.
- Chroma: the upsert worker and store maintenance, which share one `StoreConnection`.
- Other hosts: the embedder check, the heartbeat, and each alert channel. The notifier and housekeeping wait for none.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dropdex.alerts import outbox
from dropdex.errors import DropdexError
from dropdex.ledger import alerts, keyvalue, times
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.store.client import ChromaClient
from dropdex_workers.indexer.connection import ClientFactory, StoreConnection
from dropdex_workers.indexer.maintenance import StoreMaintenance
from dropdex_workers.indexer.writer import StoreWriter
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Task
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.runtime.loop import Loop
from dropdex_workers.scanner.scanner import Scanner
from dropdex_workers.scheduler.receiver import Receiver
from dropdex_workers.scheduler.scheduler import Scheduler
from dropdex_workers.scheduler.upserts import UpsertTrigger
from dropdex_workers.watcher.embedder_check import EmbedderCheck
from dropdex_workers.watcher.heartbeat import HeartbeatSender
from dropdex_workers.watcher.housekeeping import Housekeeping
from dropdex_workers.watcher.notifier import Notifier

# A change to one of these settings restarts the watcher. Any other takes effect at once.
_RESTART_KEYS = (
    "state_dir",
    "broker_url",
    "chroma_url",
    "chroma_headers",
    "chroma_tenant",
    "chroma_database",
    "chroma_timeout",
    "chroma_batch",
    "chroma_writes",
    "listen",
    "log_format",
)


class Watcher:
    """The caller must hold the project's lock, and have opened the ledger with `open_ledger`.

    `running` gives each of the `loops` a thread. A test calls `prepare` and steps the loops itself.
    """

    def __init__(
        self,
        context: WatcherContext,
        broker: Broker,
        make_client: ClientFactory = ChromaClient,
        *,
        has_own_worker: bool,
        follow_events: bool,
    ) -> None:
        self._context, self._broker, self._started_with = context, broker, context.settings
        self._threaded = False
        self.scanner = scanner = Scanner(context, follow_events=follow_events)
        self._connection = connection = StoreConnection(context, make_client)
        self._writer, maintenance = StoreWriter(context, connection), StoreMaintenance(context, connection)
        receiver, upserts = Receiver(context, broker), UpsertTrigger(context, connection, self._writer)
        self._scheduler = Scheduler(
            context, broker, receiver, scanner, upserts, has_own_worker=has_own_worker
        )
        self._housekeeping = Housekeeping(context, scanner, self._scheduler, maintenance, self._on_request)
        self._embedder_check = EmbedderCheck(context, self._scheduler)
        self._notifier = Notifier(context, self._add_loop)
        self.loops = [
            Loop("store maintenance", maintenance.step, connection.wake_maintenance, has_children=True),
            Loop("scheduler", self._scheduler.step, context.wake_scheduler),
            Loop("scanner", scanner.step, scanner.wake, gather_seconds=0.02),
            Loop("receiver", receiver.step),
            Loop("upsert worker", self._serve_upserts),
            Loop("notifier", self._notifier.step),
            Loop("embedder check", self._embedder_check.step),
            Loop("housekeeping", self._housekeeping.step),
        ]
        if context.is_daemon:
            self.loops.append(Loop("heartbeat", HeartbeatSender(context).step))

    @property
    def must_restart(self) -> bool:
        settings = self._context.settings
        changed = any(getattr(settings, key) != getattr(self._started_with, key) for key in _RESTART_KEYS)
        return changed or bool(self._context.damage)

    def prepare(self) -> None:
        """Clear what an earlier watcher left in the ledger, and make the checks that must precede any job."""
        context = self._context
        with context.alert_on_error("disk check"):
            self._housekeeping.check_disk()
        with context.ledger.transaction() as db:
            times.clamp_future(db, context.clock.now())
            for key in (keyvalue.WATCHER_STATUS, keyvalue.ADDRESS, keyvalue.CHROMA_PID, keyvalue.CHANGING):
                key.set(db, None)
            for row in alerts.select(db):
                if row.kind == AlertKind.INTERNAL_ERROR or row.cause == AlertCause.LISTEN:
                    alerts.resolve(db, AlertKind(row.kind), context.clock.now(), row.cause)
        outbox.register(context.ledger, context.settings, context.clock.now())
        self._embedder_check.step()
        self._broker.define(Task.UPSERT, object, lambda _: self._writer.step())

    @contextmanager
    def running(self) -> Iterator[None]:
        context = self._context
        self.prepare()
        self._threaded = True
        try:
            for loop in list(self.loops):
                loop.start(context)
            yield
        finally:
            context.stopping.set()
            with suppress(DropdexError):
                self._connection.close()
            with suppress(DropdexError):
                self._broker.withdraw(context.project_id)
            if not context.is_daemon and not context.damage:
                self._notifier.finish()

    def _add_loop(self, loop: Loop) -> None:
        self.loops.append(loop)
        if self._threaded:
            loop.start(self._context)

    def _on_request(self) -> None:
        """A command is waiting, so wake the parts that answer requests and end every back-off."""
        self._connection.retry_now()
        self._connection.wake_maintenance.set()
        self.scanner.wake.set()
        self._scheduler.retry_now()

    def _serve_upserts(self) -> float:
        """Run upsert jobs until the connection to the broker fails. The scheduler reports that failure."""
        self._broker.worker(self._writer.queue, pool_cls="solo", concurrency=1).start()
        return 1
