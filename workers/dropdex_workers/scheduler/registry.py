"""The known workers and the jobs that each holds. It is kept in memory only. All times are monotonic."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dropdex.config.settings import ReaderSettings
from dropdex.errors import Problem
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.pipeline.versions import Unread
from dropdex.model.backoff import backoff
from dropdex.model.results.reports import WorkerReport
from dropdex.version import __version__
from dropdex_workers.messaging.messages import READERS, Heartbeat, Part
from dropdex_workers.runtime.clock import LONG_AGO

_SILENT_SECONDS = 10  # A worker that sends nothing for this long is taken to be dead.
_MISSED_HEARTBEATS = 3  # A job that is missing from this many heartbeats in a row was lost by the broker.


@dataclass(kw_only=True)
class Lease:
    """A job that was sent and has not finished."""

    id: str
    index: Index
    reading: ReaderSettings  # The settings that were sent with it.
    versions: dict[int, Unread] = field(default_factory=dict)  # Those that have not been reported yet.
    positions: dict[int, int] = field(default_factory=dict)  # The position of each version's next chunk.
    texts: list[int] = field(default_factory=list)
    is_probe: bool = False  # It embeds the probe texts.
    is_long: bool = False
    ahead: list[Part] | None = None  # If it reads pages ahead of their turn, what it has reported so far.
    is_single: bool = False  # It has only one file or text.
    child: int | None = None  # The process that runs it, once it has started.
    missed_heartbeats: int = 0
    met_outage: bool = False  # If its worker is then lost, that does not count against its files.


@dataclass
class EmbedderHealth:
    """Whether one worker may embed for one index."""

    probe_at: float = LONG_AGO
    read_at: float = LONG_AGO  # Reading needs only the tokenizer, so only a failed read job delays it.
    embedded_at: float = LONG_AGO
    verified: bool = False  # It has reproduced the index's probe vectors, and not failed since.
    failures: int = 0
    problem: Problem | None = None

    def failed(self, problem: Problem, now: float) -> None:
        # Jobs that were running at the same time fail together, and count as one failure.
        self.failures += self.verified or now >= self.probe_at
        self.verified, self.problem, self.probe_at = False, problem, now + backoff(self.failures)

    def retry(self, now: float) -> None:
        if self.problem:
            self.probe_at, self.read_at = min(self.probe_at, now), LONG_AGO

    def recovered(self) -> None:
        self.failures, self.problem = 0, None


@dataclass
class WorkerState:
    heartbeat: Heartbeat
    heard_at: float
    leases: dict[str, Lease] = field(default_factory=dict)
    embedders: dict[int, EmbedderHealth] = field(default_factory=dict)
    lost_jobs: int = 0  # Since it last finished one.

    @property
    def is_compatible(self) -> bool:
        # What a worker makes is stored under the watcher's recipe, so it must read and chunk in the same way.
        return (self.heartbeat.release, self.heartbeat.readers) == (__version__, READERS)

    @property
    def capacity(self) -> int:
        """How many more jobs it may be sent: enough that no child idles, and few so that a new edit is quick."""
        slots = self.heartbeat.slots
        return slots + (slots + 1) // 2 - len(self.leases)

    def embedder(self, index_id: int) -> EmbedderHealth:
        return self.embedders.setdefault(index_id, EmbedderHealth())

    def report(self) -> WorkerReport:
        beat = self.heartbeat
        problem = next((health.problem for health in self.embedders.values() if health.problem), None)
        if not self.is_compatible:
            other = " with other readers" if beat.release == __version__ else ""
            message = (
                f"The worker {beat.label} runs dropdex {beat.release}{other}, and the watcher {__version__}."
            )
            problem = Problem("worker_refused", message, "Install the same release on both.")
        return WorkerReport(beat.label, beat.release, beat.slots, len(self.leases), beat.reads, problem)


class WorkerRegistry:
    def __init__(self) -> None:
        self.workers: dict[str, WorkerState] = {}

    def compatible(self) -> list[WorkerState]:
        return [worker for worker in self.workers.values() if worker.is_compatible]

    def with_folder(self) -> list[WorkerState]:
        return [worker for worker in self.compatible() if worker.heartbeat.reads]

    def leases(self) -> Iterator[Lease]:
        for worker in self.workers.values():
            yield from worker.leases.values()

    def record_heartbeat(self, heartbeat: Heartbeat, now: float) -> None:
        worker = self.workers.setdefault(heartbeat.worker, WorkerState(heartbeat, now))
        worker.heartbeat, worker.heard_at = heartbeat, now
        for lease in list(worker.leases.values()):
            lease.missed_heartbeats = 0 if lease.id in heartbeat.jobs else lease.missed_heartbeats + 1
            if lease.missed_heartbeats >= _MISSED_HEARTBEATS:
                del worker.leases[lease.id]
                worker.lost_jobs += 1

    def replaced_by(self, heartbeat: Heartbeat) -> list[str]:
        """Earlier workers of the same supervisor. They are dead, so there is no need to wait for a timeout."""
        return [
            id
            for id, worker in self.workers.items()
            if worker.heartbeat.supervisor == heartbeat.supervisor and id != heartbeat.worker
        ]

    def silent(self, read_up_to: float) -> list[str]:
        """Silence is measured up to the last report read, so a backlog or an outage expires no worker."""
        return [id for id, worker in self.workers.items() if read_up_to - worker.heard_at > _SILENT_SECONDS]
