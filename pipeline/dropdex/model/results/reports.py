"""What dropdex reports. Each class is also the JSON of a command and of a route, field for field."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from datetime import date as Day
from typing import Literal

from dropdex.errors import Problem, Severity
from dropdex.model.content.blocks import Link
from dropdex.model.paths.scopes import respelt
from dropdex.model.results.questions import Questions
from dropdex.model.results.tables import TableCard
from dropdex.text.phrases import listed

FileState = Literal["indexed", "pending", "failed", "skipped"]

UNKNOWN_NAME = "unknown_name"  # The code of a warning about a query, which is no fault of the files.
CHECK_SCOPE = (
    "Check the scope's spelling and letter case, or put files there and run `dropdex sync`; "
    "`dropdex status` lists what was skipped."
)


def to_datetime(seconds: float) -> datetime:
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
    links: tuple[Link, ...] = ()
    part: str | None = None  # The attachment or archive member that it comes from.
    title: str = ""  # The document's own title, or else its file's name.
    date: Day | None = None  # The date that the document gives itself. Never its file's modification time.
    position: int = 0  # Where the passage starts in its file.
    continues: bool = False  # Its section or table goes on after it.
    outdated: bool = False  # It is a draft, or has been replaced.
    provisional: bool = False  # Found by keywords alone, because its file is not embedded yet.
    # The file and the place in it, such as `hr/policy.pdf, page 4`. It is derived, and a field so that JSON has it.
    citation: str = field(default="", repr=False, compare=False)
    laid_out: bool = False  # Its lines form columns, so it needs a fixed-width font and no wrapping.
    also_in: tuple[str, ...] = ()  # The other files of the view that have the same passage.
    superseded_by: str | None = None  # The later version of its file, if the view has one.
    table: TableCard | None = None  # Set if it has only some rows of a table, or of several that are alike.
    # Names this passage of this version, for `page_image` and in `url`.
    mark: str = field(default="", repr=False, compare=False)
    # On the status page, while that is served.
    url: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        first, last = self.rows or (0, 0)
        parts = [
            self.source,
            self.part,
            self.page and f"page {self.page}",
            self.sheet and f"sheet {self.sheet}",
            first and (f"row {first}" if first == last else f"rows {first}-{last}"),
            self.heading,
        ]
        object.__setattr__(self, "citation", ", ".join(part for part in parts if part))


@dataclass(frozen=True)
class Gap(Problem):
    """Something that a search could not see, and the files concerned."""

    count: int = 0
    paths: tuple[str, ...] = ()  # Up to five, and all of them for `find`.
    absent: int = 0  # How many of the files have no indexed version. They may answer by keywords.
    nearest: tuple[str, ...] = ()  # For `no_knowledge`: similar scopes that exist.


def no_knowledge(scopes: Sequence[str] | None) -> Gap:
    """So that nobody takes a wrong scope for documents that have no answer."""
    scopes = scopes or ()
    where = listed(tuple(scopes), len(scopes), 20) or "the knowledge folder"
    remedy = next(filter(None, map(prefix_remedy, scopes[:20])), CHECK_SCOPE)
    return Gap("no_knowledge", f"No file in {where} is searchable.", remedy, len(scopes), tuple(scopes[:5]))


def prefix_remedy(scope: str) -> str | None:
    """What to type instead of a scope that includes the knowledge folder's own name."""
    if (meant := respelt(scope)) == scope:
        return None
    advice = f"write {meant!r}, not {scope!r}" if meant else "leave it out to cover every file"
    return f"A scope is a path inside knowledge/: {advice}."


@dataclass(frozen=True)
class MatchingRows:
    """A table of which more rows match the query than the hits show."""

    source: str
    shown: int
    total: int
    at_least: bool = False  # There are too many to count them all.


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    warnings: list[Gap]
    matching_rows: list[MatchingRows] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)  # The queries that found nothing.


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
class HistoryEvent:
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
    history: tuple[HistoryEvent, ...] = ()
    provisional: bool = False  # It is pending, and answers by keywords until it is embedded.
    # How much was left out or masked, by the kind that `include` would name.
    left_out: dict[str, int] = field(default_factory=dict, hash=False)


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
    files_to_read: int = 0  # Of `files_left`: those in the first stage, reading and keyword indexing.
    files_provisional: int = 0  # Of `files_left`: those that answer by keywords, and wait to be embedded.


@dataclass(frozen=True)
class PastAlert(Alert):
    seconds: float  # How long it was open, or has been so far, over all its openings.
    openings: int = 1


@dataclass(frozen=True)
class Changes:
    """The files to which each thing happened since a time. A moved file is listed by its new path."""

    since: datetime
    added: list[str]
    changed: list[str]
    moved: list[str]
    removed: list[str]
    failed: list[str]
    alerts: list[PastAlert]  # Those that were open at any time since then.
    moved_from: dict[str, str] = field(default_factory=dict)  # The old paths that are within the scopes.

    def by_kind(self) -> dict[str, list[str]]:
        return {kind: getattr(self, kind) for kind in ("added", "changed", "moved", "removed", "failed")}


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
    notices: list[Problem] = field(default_factory=list)  # Information that is not a fault.
    workers: list[WorkerReport] = field(default_factory=list)
    progress: Progress | None = None
    embedder: str | None = None
    address: str | None = None
    scopes: list[str] | None = None  # What the report covers. None is the whole folder.
    changes: Changes | None = None
    questions: Questions | None = None  # The gaps of the same time.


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

    empty: bool  # No file in them answers, even by keywords.
    gaps: list[Gap]
    watching: bool


def explain_empty(gaps: list[Gap], scopes: Sequence[str] | None) -> list[Gap]:
    """The gaps of a view that has no searchable file, with `no_knowledge` first unless a scan is under way."""
    if any(gap.code == "scanning" for gap in gaps):
        return gaps
    known = [gap for gap in gaps if gap.code == "no_knowledge"]
    return (known or [no_knowledge(scopes)]) + [gap for gap in gaps if gap not in known]
