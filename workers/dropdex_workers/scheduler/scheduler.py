"""Handles the workers' reports, and sends each worker jobs from the ledger's backlog."""

import logging
import threading
import uuid
from collections import deque

from dropdex import readers
from dropdex.config.logs import log
from dropdex.errors import Unavailable
from dropdex.ledger import history, keyvalue
from dropdex.ledger.pipeline import files, indexes
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import WorkerReport
from dropdex_workers.messaging.broker import Broker, queue_name
from dropdex_workers.messaging.messages import (
    AnyReport,
    Done,
    ExitCause,
    Heartbeat,
    Parts,
    ReadJob,
    Shutdown,
    Started,
    Task,
)
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scanner.scanner import Scanner
from dropdex_workers.scheduler.batching import JobPlanner
from dropdex_workers.scheduler.broker_monitor import BrokerMonitor
from dropdex_workers.scheduler.health import HealthChecks
from dropdex_workers.scheduler.keywords_first import KeywordsFirst
from dropdex_workers.scheduler.receiver import Receiver
from dropdex_workers.scheduler.registry import WorkerRegistry, WorkerState
from dropdex_workers.scheduler.results import ResultRecorder
from dropdex_workers.scheduler.upserts import UpsertTrigger

_BLOCKED_SECONDS = 5  # A gap this long between two steps means that this thread was blocked.


class Scheduler:
    def __init__(
        self,
        context: WatcherContext,
        broker: Broker,
        receiver: Receiver,
        scanner: Scanner,
        upserts: UpsertTrigger,
        *,
        has_own_worker: bool,
    ) -> None:
        self._context, self._clock, self._broker, self._upserts = context, context.clock, broker, upserts
        self.workers: list[WorkerReport] = []  # As of the last step.
        self._registry, self._monitor = WorkerRegistry(), BrokerMonitor(context, broker, receiver)
        self._health = HealthChecks(context, self._monitor, self._registry, has_own_worker)
        self._results = ResultRecorder(self._registry, scanner, self._clock)
        self._keywords = KeywordsFirst(context)
        self._planner = JobPlanner(self._registry, self._results, receiver.queue)
        self._shut_down: deque[str] = deque(maxlen=100)  # A late heartbeat must not bring these back.
        self._stepped_at = self._clock.monotonic()
        self._paused, self._retry_now = threading.Event(), threading.Event()

    def pause(self) -> None:
        """Send no embed jobs until `resume`. Any thread may call this and the next two."""
        self._paused.set()

    def resume(self) -> None:
        self._paused.clear()

    def retry_now(self) -> None:
        """End the back-off of failing embedders, because a command is waiting."""
        self._retry_now.set()
        self._context.wake_scheduler.set()

    def step(self) -> float:
        context, monitor, now = self._context, self._monitor, self._clock.monotonic()
        if monitor.problem or context.disk.is_low or now - self._stepped_at > _BLOCKED_SECONDS:
            self._allow_for_outage(now)
        self._stepped_at = now
        for report in monitor.reports():
            self._handle(report)
        for worker_id in self._registry.silent(monitor.read_up_to):
            self._remove_worker(worker_id, None)
        with context.ledger.snapshot() as db:
            active, due = indexes.active(db), files.anything_due(db, self._clock.now())
        if due:
            with context.ledger.transaction() as db:
                files.run_due(db, context.settings.reading, self._clock.now())
        if not context.disk.is_low:
            self._keywords.follow_demand(active[0])
        try:
            monitor.ping([self._upserts.queue, *map(self._queue_of, self._registry.workers)])
            if not (context.disk.is_low or monitor.problem):
                self._send_jobs(active)
        except Unavailable as error:
            if error.problem.code != AlertKind.BROKER_UNREACHABLE:
                raise
            monitor.failed(error.problem)
        self._health.check(
            active, unanswered_upserts=self._upserts.unanswered, probe_crashes=self._results.probe_crashes
        )
        self.workers = [worker.report() for worker in self._registry.workers.values()]
        if not context.disk.is_low and self._keywords.write(active[0]):  # Last, so that no worker waits.
            return 0
        if monitor.problem:
            context.note_activity()
        return 0.1 if self._upserts.due_soon else context.poll_seconds / 2

    def _allow_for_outage(self, now: float) -> None:
        """During an outage, don't expire workers or count their lost jobs as failures."""
        self._health.expect_worker()
        for worker in self._registry.workers.values():
            worker.heard_at = max(worker.heard_at, now - _BLOCKED_SECONDS)
        for lease in self._registry.leases():
            lease.met_outage = True

    def _send_jobs(self, active: list[Index]) -> None:
        context, now, workers = self._context, self._clock.monotonic(), self._registry.compatible()
        if self._retry_now.is_set():
            self._retry_now.clear()
            for health in (health for worker in workers for health in worker.embedders.values()):
                health.retry(now)
        while workers := [worker for worker in workers if worker.capacity > 0]:
            worker = min(workers, key=lambda worker: len(worker.leases) / worker.heartbeat.slots)
            with context.ledger.snapshot() as db:
                planned = self._planner.next_job(
                    db, context.settings, worker, active, now, may_embed=not self._paused.is_set()
                )
            if planned is None:
                workers.remove(worker)
                continue
            lease, job = planned
            task = Task.READ if isinstance(job, ReadJob) else Task.EMBED
            self._broker.send_job(self._queue_of(worker.heartbeat.worker), task, lease.id, job)
            worker.leases[lease.id] = lease
        if self._upserts.take_job(more_coming=any(lease.texts for lease in self._registry.leases())):
            self._broker.send_job(self._upserts.queue, Task.UPSERT, uuid.uuid4().hex, None)

    def _handle(self, report: AnyReport) -> None:
        if isinstance(report, Heartbeat):
            self._handle_heartbeat(report)
        elif isinstance(report, Shutdown):
            self._remove_worker(report.worker, report)
        elif isinstance(report, Started | Parts | Done) and (
            worker := self._registry.workers.get(report.worker)
        ):
            worker.heard_at = self._clock.monotonic()
            if report.job in worker.leases:
                self._handle_progress(worker, report)

    def _handle_heartbeat(self, heartbeat: Heartbeat) -> None:
        if heartbeat.worker in self._shut_down:
            return
        for worker_id in self._registry.replaced_by(heartbeat):
            self._remove_worker(worker_id, None)
        known = self._registry.workers.get(heartbeat.worker)
        if known is None or known.heartbeat.ocr != heartbeat.ocr:
            self._update_ocr(heartbeat.ocr and heartbeat.reads)
        self._registry.record_heartbeat(heartbeat, self._clock.monotonic())
        if known is None:
            label, slots = heartbeat.label, heartbeat.slots
            log(
                "worker_joined",
                f"Worker {label} joined, with {slots} process{'es' * (slots != 1)}.",
                worker=label,
            )

    def _update_ocr(self, installed: bool) -> None:
        """When OCR becomes available, read the files that need it again."""
        with self._context.ledger.transaction() as db:
            if installed and not keyvalue.OCR_TRIED.get(db):
                files.retry_with_ocr(db, self._context.settings.reading, self._clock.now())
            elsewhere = readers.ocr_installed() or any(w.heartbeat.ocr for w in self._registry.compatible())
            if installed or not elsewhere:
                keyvalue.OCR_TRIED.set(db, installed)

    def _handle_progress(self, worker: WorkerState, report: Started | Parts | Done) -> None:
        lease = worker.leases[report.job]
        lease.missed_heartbeats = 0
        if isinstance(report, Started):
            lease.child = report.child
            return
        del worker.leases[lease.id]  # If the transaction fails, the job stays unleased and is sent again.
        with self._context.ledger.transaction() as db:
            self._results.record_parts(db, worker, lease, report.parts)
            if isinstance(report, Done):
                tally = "read_seconds" if lease.positions else "embed_seconds"
                history.tally(db, self._clock.now(), **{tally: report.seconds})
                if report.problem:
                    health = worker.embedder(lease.index.id)
                    health.failed(report.problem, self._clock.monotonic())
                    if lease.positions:
                        health.read_at = health.probe_at
                elif not lease.positions:
                    self._results.record_vectors(db, worker, lease, report)
        if isinstance(report, Done):
            worker.lost_jobs = 0
        else:
            worker.leases[lease.id] = lease

    def _remove_worker(self, worker_id: str, shutdown: Shutdown | None) -> None:
        """Free the worker's jobs. The job that killed it counts as an attempt, or if unknown, all that ran."""
        if shutdown:  # A worker that only fell silent may have lost its network, and may come back.
            self._shut_down.append(worker_id)
        if (worker := self._registry.workers.pop(worker_id, None)) is None:
            return
        self._monitor.purge_soon()
        if shutdown and shutdown.cause != ExitCause.STOPPED:
            self._health.expect_worker()
        message = f"Worker {worker.heartbeat.label} {'left' if shutdown else 'was lost'}."
        log("worker_left", message, logging.INFO if shutdown else logging.WARNING)
        with self._context.ledger.transaction() as db:
            for lease in worker.leases.values():
                if lease.child and (shutdown.child == lease.child if shutdown else not lease.met_outage):
                    self._results.record_death(db, lease, shutdown.cause if shutdown else ExitCause.CRASHED)

    def _queue_of(self, worker_id: str) -> str:
        return queue_name(self._context.project_id, "worker", worker_id)
