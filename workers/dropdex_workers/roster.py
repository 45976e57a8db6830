"""The workers that the watcher knows, and the jobs that each holds. In memory: the ledger has the work."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dropdex import __version__
from dropdex.errors import Problem
from dropdex.ledger.indexes import Index
from dropdex.ledger.versions import Unread
from dropdex.reports import WorkerReport
from dropdex.settings import Reading
from dropdex_workers.messages import Pulse

SILENT_SECONDS = 10  # A worker that has said nothing for this long is dead.
MISSED_PULSES = 3  # A job that this many pulses in a row do not name was lost by the broker.
PROBE_SECONDS = 300  # How often each worker's embedder is compared with the index's probe vectors.
MOST_BACKOFF = 15


def backoff(failures: int) -> float:
    return float(min(MOST_BACKOFF, 0.25 * 2 ** min(failures - 1, 10)))


@dataclass
class Lease:
    """A job that was sent. With neither versions nor texts, it embeds the probes."""

    id: str
    index: Index
    reading: Reading  # The settings that it went out with.
    versions: dict[int, Unread] = field(default_factory=dict)  # Those that have yet to be reported.
    positions: dict[int, int] = field(default_factory=dict)  # Where each one's next chunk belongs.
    texts: list[int] = field(default_factory=list)
    probes: bool = False
    long: bool = False
    alone: bool = False
    child: int | None = None  # Set once it has started.
    missed: int = 0
    excused: bool = False  # It ran into an outage, which explains the loss of its worker.


@dataclass
class Fitness:
    """Whether one worker may embed for one index."""

    probe_at: float = 0
    worked_at: float = 0  # When it last gave vectors.
    admitted: bool = False
    failures: int = 0
    problem: Problem | None = None

    def refuse(self, problem: Problem, now: float) -> None:
        # Jobs that were under way together fail together, and count once.
        self.failures += self.admitted or now >= self.probe_at
        self.admitted, self.problem, self.probe_at = False, problem, now + backoff(self.failures)


@dataclass
class Member:
    pulse: Pulse
    heard_at: float
    leases: dict[str, Lease] = field(default_factory=dict)
    fitness: dict[int, Fitness] = field(default_factory=dict)
    unfinished: int = 0  # Jobs lost since it last finished one.

    @property
    def compatible(self) -> bool:
        # Another release may read or cut differently, and its chunks would be filed under our recipe.
        return self.pulse.release == __version__

    @property
    def room(self) -> int:
        """Enough jobs that no child idles between two, and so few that a fresh edit waits for little."""
        return self.pulse.slots + (self.pulse.slots + 1) // 2 - len(self.leases) if self.compatible else 0

    def fit(self, index_id: int) -> Fitness:
        return self.fitness.setdefault(index_id, Fitness())

    def report(self) -> WorkerReport:
        pulse = self.pulse
        problem = next((fitness.problem for fitness in self.fitness.values() if fitness.problem), None)
        if not self.compatible:
            message = f"The worker {pulse.label} runs dropdex {pulse.release}, and the watcher {__version__}."
            problem = Problem("worker_refused", message, "Install the same release on both.")
        return WorkerReport(pulse.label, pulse.release, pulse.slots, len(self.leases), pulse.reads, problem)


class Roster:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}

    def able(self) -> list[Member]:
        return [member for member in self.members.values() if member.compatible]

    def leases(self) -> Iterator[Lease]:
        for member in self.members.values():
            yield from member.leases.values()

    def hear(self, pulse: Pulse, now: float) -> None:
        member = self.members.setdefault(pulse.worker, Member(pulse, now))
        member.pulse, member.heard_at = pulse, now
        for lease in list(member.leases.values()):
            lease.missed = 0 if lease.id in pulse.jobs else lease.missed + 1
            if lease.missed >= MISSED_PULSES:
                del member.leases[lease.id]
                member.unfinished += 1

    def predecessors(self, pulse: Pulse) -> list[str]:
        """Workers that this one has replaced, and which therefore need not be waited for."""
        return [
            id
            for id, member in self.members.items()
            if member.pulse.seat == pulse.seat and id != pulse.worker
        ]

    def silent(self, read_up_to: float) -> list[str]:
        """Judged by how far the reports have been read, so that a backlog or an outage kills no worker."""
        return [id for id, member in self.members.items() if read_up_to - member.heard_at > SILENT_SECONDS]
