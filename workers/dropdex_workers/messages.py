"""All that crosses the broker, as JSON: jobs to a worker, and its reports back."""

import msgspec

from dropdex.blocks import Chunk
from dropdex.embedders import Pin
from dropdex.errors import Problem
from dropdex.readers import Notice
from dropdex.settings import Reading


class Announcement(msgspec.Struct, frozen=True):
    """A running watcher, as workers find it. Every release must be able to read this and `Pulse`."""

    project_id: str
    name: str
    results: str  # The queue for reports, which is new with each watcher.


class Job(msgspec.Struct, frozen=True, tag=True):
    id: str
    reply_to: str
    pin: Pin
    fingerprint: str
    seconds: float  # How long it may go without progress.
    memory_mb: float


class FileToRead(msgspec.Struct, frozen=True):
    version: int
    digest: str
    name: bytes
    first_page: int
    first_chunk: int


class ReadJob(Job, frozen=True):
    reading: Reading
    files: list[FileToRead]


class EmbedJob(Job, frozen=True):
    texts: list[str]


class Part(msgspec.Struct, frozen=True):
    """Some chunks of one version. The part that `ends` a job's work on it says how that went."""

    version: int
    start: int
    chunks: list[Chunk]
    ends: bool = False
    format: str | None = None
    next_page: int | None = None
    notices: list[Notice] = []
    details: dict[str, str] = {}
    problem: Problem | None = None
    missed: str | None = None  # Why this worker did not get the version's bytes from the folder.


class Report(msgspec.Struct, frozen=True, tag=True):
    worker: str


class Pulse(Report, frozen=True):
    """A worker is alive. This renews the lease of each job that it holds."""

    seat: str  # Stays the same when the worker restarts.
    label: str
    release: str
    slots: int
    reads: bool
    ocr: bool
    jobs: list[str]


class Farewell(Report, frozen=True):
    """A worker stops, or restarts because of one child."""

    child: int | None = None
    cause: str = "stopped"  # Or crashed, timed_out or out_of_memory; or, with no child, stuck or rewired.


class Started(Report, frozen=True):
    job: str
    child: int


class Parts(Report, frozen=True):
    job: str
    parts: list[Part]


class Done(Report, frozen=True):
    job: str
    seconds: float
    parts: list[Part] = []
    vectors: bytes = b""
    problem: Problem | None = None  # This worker cannot use the job's embedder.


class Echo(Report, frozen=True):
    """The watcher's note to itself. When it arrives, the broker works and all before it has been read."""

    at: float


AnyReport = Pulse | Farewell | Started | Parts | Done | Echo
