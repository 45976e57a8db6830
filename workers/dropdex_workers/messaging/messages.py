"""The JSON messages that cross the broker: jobs for a worker, and its reports to the watcher.

A watcher names a worker of another release by its `Heartbeat`, and that worker finds it by its `Announcement`.
So a field that is added to either needs a default.
"""

from enum import StrEnum

import msgspec

from dropdex import chunking
from dropdex.config.settings import ReaderSettings
from dropdex.embedders import Pin
from dropdex.errors import Problem
from dropdex.model.content.blocks import Chunk, Properties
from dropdex.readers import Notice, formats

# What turns bytes into chunks here. Two checkouts between releases have one version, and may differ in this.
READERS = f"{chunking.REVISION}/{formats.REVISION}"

OUT_OF_MEMORY = Problem(
    "too_large", "needs more memory than a job may use.", "Split it, or raise job_memory_mb under [limits]."
)


class Task(StrEnum):
    """The names of the Celery tasks."""

    READ = "dropdex.read"
    EMBED = "dropdex.embed"
    UPSERT = "dropdex.upsert"


class ExitCause(StrEnum):
    STOPPED = "stopped"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    STUCK = "stuck"  # The pool holds jobs, and no child starts one.
    SETTINGS_CHANGED = "settings_changed"


class Announcement(msgspec.Struct, frozen=True, kw_only=True):
    """Kept on the broker by a running watcher, so that workers can find it."""

    project_id: str
    name: str
    results: str  # The queue for reports. Each start of the watcher makes a new one.


class Job(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    id: str
    reply_to: str
    pin: Pin
    fingerprint: str
    seconds: float  # How long it may run without progress.
    memory_mb: float


class FileToRead(msgspec.Struct, frozen=True, kw_only=True):
    version: int
    digest: str
    name: bytes
    size: int
    first_page: int
    first_chunk: int
    last_page: int | None = None


class ReadJob(Job, frozen=True, kw_only=True):
    reading: ReaderSettings
    files: list[FileToRead]


class EmbedJob(Job, frozen=True, kw_only=True):
    texts: list[str]


class Part(msgspec.Struct, frozen=True, kw_only=True):
    """Some chunks of one version. The job's last part for that version has `ends` set, and the outcome."""

    version: int
    start: int
    chunks: list[Chunk] = []
    ends: bool = False
    format: str | None = None
    next_page: int | None = None
    notices: list[Notice] = []
    details: dict[str, str] = {}
    left_out: dict[str, int] = {}
    properties: Properties = Properties()
    problem: Problem | None = None
    missed: str | None = None  # Why this worker could not get the version's bytes from the folder.


class Report(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    worker: str


class Heartbeat(Report, frozen=True, kw_only=True):
    """Shows that a worker is alive, and renews the lease of each job that it lists."""

    supervisor: str  # An id that stays the same when the worker restarts.
    label: str
    release: str
    readers: str  # Its `READERS`.
    slots: int
    reads: bool  # Whether it has the knowledge folder.
    ocr: bool
    jobs: list[str]


class Shutdown(Report, frozen=True, kw_only=True):
    """A worker stops or restarts."""

    cause: ExitCause = ExitCause.STOPPED
    child: int | None = None  # The process that caused it, if one did.


class Started(Report, frozen=True, kw_only=True):
    job: str
    child: int


class Parts(Report, frozen=True, kw_only=True):
    job: str
    parts: list[Part]


class Done(Report, frozen=True, kw_only=True):
    job: str
    seconds: float
    parts: list[Part] = []
    vectors: bytes = b""
    refused: dict[int, Problem] = {}  # The texts that the embedder will never accept, by position.
    problem: Problem | None = None  # Why this worker cannot use the job's embedder.


class Ping(Report, frozen=True, kw_only=True):
    """Sent by the watcher to itself. When it arrives, the broker works and all earlier reports have been read."""

    at: float  # On the watcher's monotonic clock.


AnyReport = Heartbeat | Shutdown | Started | Parts | Done | Ping
