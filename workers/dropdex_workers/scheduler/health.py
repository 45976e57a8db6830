"""Opens and resolves the alerts about the broker, the workers and the embedder."""

from dropdex.errors import Problem
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scheduler.broker_monitor import BrokerMonitor
from dropdex_workers.scheduler.registry import WorkerRegistry

_BROKER_SECONDS = 3  # A shorter outage, such as a restart, opens no alert.
_NO_WORKER_SECONDS = 6
_STARTING_SECONDS = 25  # Allowed instead, when a worker is known to be starting.


class HealthChecks:
    def __init__(
        self, context: WatcherContext, broker: BrokerMonitor, registry: WorkerRegistry, has_own_worker: bool
    ) -> None:
        self._context, self._clock, self._broker, self._registry = context, context.clock, broker, registry
        allowed = _STARTING_SECONDS if has_own_worker else _NO_WORKER_SECONDS
        self._worker_deadline = self._clock.monotonic() + allowed

    def expect_worker(self) -> None:
        self._worker_deadline = self._clock.monotonic() + _STARTING_SECONDS

    def check(self, active: list[Index], *, unanswered_upserts: int, probe_crashes: int) -> None:
        context = self._context
        if context.disk.is_low:  # It has its own alert, and is the cause of any other fault.
            self.expect_worker()
            return
        if problem := self._broker.problem:  # Without the broker, nothing is known about the workers.
            if self._clock.monotonic() - self._broker.failing_since >= _BROKER_SECONDS:
                context.open_alert(problem)
            return
        if self._broker.confirmed:
            context.resolve_alert(AlertKind.BROKER_UNREACHABLE)
        if unanswered_upserts > 4:
            message = "Upsert jobs are sent, but do not start."
            problem = Problem(AlertKind.INTERNAL_ERROR, message, "Restart the watcher.")
            context.open_alert(problem, AlertCause.UPSERT_QUEUE)
        elif not unanswered_upserts:
            context.resolve_alert(AlertKind.INTERNAL_ERROR, AlertCause.UPSERT_QUEUE)
        self._check_workers(active)
        for index in active:
            self._check_embedder(index, probe_crashes)
        if len(active) == 1:
            self._resolve_embedder_alerts(AlertCause.BUILDING)

    def _check_workers(self, active: list[Index]) -> None:
        now = self._clock.monotonic()
        if reason := self._why_no_workers(active):
            if now > self._worker_deadline:
                self._context.open_alert(Problem(AlertKind.NO_WORKERS, *reason))
        else:
            heard_at = max(worker.heard_at for worker in self._registry.compatible())
            self._worker_deadline = max(heard_at + _NO_WORKER_SECONDS, min(self._worker_deadline, now))
            self._context.resolve_alert(AlertKind.NO_WORKERS)

    def _why_no_workers(self, active: list[Index]) -> tuple[str, str] | None:
        """A message and a remedy, if no worker can do the work."""
        registry = self._registry
        if not (workers := registry.compatible()):
            if refused := next((worker.report().problem for worker in registry.workers.values()), None):
                return f"No worker can take jobs. {refused.message}", refused.remedy
            return "No worker is running.", "Start `dropdex worker`, or see the log of the one that ran."
        if all(worker.lost_jobs > 3 * worker.heartbeat.slots + 6 for worker in workers):
            return "Workers are sent jobs, but finish none.", "See their logs, and restart them."
        if not registry.with_folder():
            with self._context.ledger.snapshot() as db:
                if any(file_states.backlog(db, index.id).unread_bytes for index in active):
                    message = "No worker has the knowledge folder, so no file can be read."
                    return message, "Mount it for a worker, and set its knowledge_dir."
        return None

    def _check_embedder(self, index: Index, probe_crashes: int) -> None:
        """The alert opens when no worker can embed. If only some cannot, the status report names them."""
        cause = AlertCause.NONE if index.is_live else AlertCause.BUILDING
        healths = [worker.embedder(index.id) for worker in self._registry.compatible()]
        if any(health.verified and not health.problem for health in healths):
            self._resolve_embedder_alerts(cause)
        elif probe_crashes >= 3:
            message = f"Workers die while they load {index.pin.label}."
            remedy = "Give them more memory, or raise job_memory_mb."
            self._context.open_alert(Problem(AlertKind.EMBEDDER_UNAVAILABLE, message, remedy), cause)
        elif healths and all(health.failures >= 2 for health in healths) and (problem := healths[0].problem):
            mismatch = problem.code == AlertKind.EMBEDDER_MISMATCH
            kind = AlertKind.EMBEDDER_MISMATCH if mismatch else AlertKind.EMBEDDER_UNAVAILABLE
            self._context.open_alert(Problem(kind, problem.message, problem.remedy), cause)

    def _resolve_embedder_alerts(self, cause: AlertCause) -> None:
        self._context.resolve_alert(AlertKind.EMBEDDER_UNAVAILABLE, cause)
        self._context.resolve_alert(AlertKind.EMBEDDER_MISMATCH, cause)
