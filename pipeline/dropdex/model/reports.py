"""What dropdex reports. Each class is also the JSON of a command and of a route, field for field."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from dropdex.errors import Problem
from dropdex.settings import Severity

FileState = Literal["indexed", "pending", "failed", "skipped"]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)


@dataclass(frozen=True)
class Hit:
    id: str
    text: str
    source: str
    version: str
    stale: bool
    page: int | None
    sheet: str | None
    rows: tuple[int, int] | None
    heading: str | None
    score: float
    weak: bool

    @property
    def citation(self) -> str:
        """The file and the place in it, such as `hr/policy.pdf, page 4`."""
        first, last = self.rows or (0, 0)
        parts = [
            self.source,
            self.page and f"page {self.page}",
            self.sheet and f"sheet {self.sheet}",
            first and (f"row {first}" if first == last else f"rows {first}-{last}"),
            self.heading,
        ]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Gap(Problem):
    """Something that a search could not see, and the files concerned."""

    count: int = 0
    paths: tuple[str, ...] = ()  # Up to five.
    absent: int = 0  # How many of the files have no version that answers.


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    warnings: list[Gap]


@dataclass(frozen=True)
class Alert:
    id: str
    kind: str
    state: Literal["open", "acknowledged", "resolved"]
    severity: Severity
    project: str
    paths: list[str]  # Up to 100.
    path_count: int
    message: str
    remedy: str
    opened_at: datetime
    resolved_at: datetime | None


@dataclass(frozen=True)
class Event:
    at: datetime
    event: str
    detail: str


@dataclass(frozen=True, slots=True)
class FileReport:
    path: str
    state: FileState
    stale: bool = False
    chunks: int = 0
    indexed_at: datetime | None = None
    problem: Problem | None = None
    warnings: tuple[Problem, ...] = ()
    # Filled where the report is about this one file.
    details: dict[str, str] | None = None
    history: tuple[Event, ...] = ()


@dataclass(frozen=True)
class WorkerReport:
    name: str
    release: str
    slots: int
    jobs: int
    reads: bool  # Whether it has the folder.
    problem: Problem | None = None  # Why it is refused.


@dataclass(frozen=True)
class Progress:
    files_left: int
    chunks_left: int  # Estimated, for files that are not read yet.
    chunks_per_second: float
    seconds_left: float | None


@dataclass(frozen=True)
class Status:
    healthy: bool
    watching: bool
    chunks: int
    counts: dict[str, int]
    files: list[FileReport]
    next: str | None
    alerts: list[Alert]
    project: str = ""
    verdict: str = ""
    problems: list[Problem] = field(default_factory=list)  # Faults that no alert covers yet.
    notices: list[Problem] = field(default_factory=list)  # Worth knowing, and no fault.
    workers: list[WorkerReport] = field(default_factory=list)
    progress: Progress | None = None
    embedder: str | None = None
    address: str | None = None


@dataclass(frozen=True)
class SyncReport:
    parsed: int
    embedded: int
    reused: int
    removed: int
    failed: int
    seconds: float
    problem: Problem | None = None  # Why the run could not finish.


@dataclass(frozen=True)
class Readiness:
    """Whether some scopes can be searched, as far as the ledger alone can tell."""

    empty: bool  # No file in them has a live version.
    gaps: list[Gap]
    watching: bool
