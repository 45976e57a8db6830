"""What a worker child does: read files into chunks, and embed texts. It knows neither ledger nor Chroma."""

import hashlib
import logging
import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from dropdex import embedders, readers
from dropdex.blocks import Block, Chunk
from dropdex.chunking import chunk
from dropdex.embedders import Pin
from dropdex.errors import DropdexError, Problem, Unavailable, Unreadable
from dropdex.folder import path_of
from dropdex.logs import log
from dropdex.redaction import describe
from dropdex.settings import Settings
from dropdex_workers.messages import EmbedJob, FileToRead, Job, Part, ReadJob

PART_CHARACTERS = 400_000  # Keeps a message to about a megabyte.
BATCH_SECONDS = 1  # After this a job starts on no further file, and the rest go back to the ledger.
SLICE_SECONDS = 3  # After this a paged file pauses, so that a long scan holds up no other.

OUT_OF_MEMORY = Problem(
    "too_large", "needs more memory than a job may use.", "Split it, or raise job_memory_mb under [limits]."
)


@dataclass(frozen=True)
class _Key:
    """Caches by pin and by the settings in force, neither of which can be hashed."""

    pin: Pin
    settings: Settings

    def __hash__(self) -> int:
        return hash(self.pin.fingerprint)


@lru_cache(maxsize=2)
def _embedder(key: _Key) -> embedders.Embedder:
    return embedders.load(key.pin, key.settings)


@lru_cache(maxsize=2)
def _ruler(key: _Key) -> embedders.Ruler:
    return embedders.ruler(key.pin, key.settings)


def _key(job: Job, settings: Settings) -> _Key:
    if job.pin.fingerprint != job.fingerprint:
        raise Unavailable(
            "embedder_mismatch",
            f"This worker would not compute the index's vectors for {job.pin.label}.",
            "Install the watcher's release of dropdex on it.",
        )
    return _Key(job.pin, settings)


def embed(job: EmbedJob, settings: Settings) -> bytes:
    return _embedder(_key(job, settings)).embed(job.texts).astype("<f4").tobytes()


def read(job: ReadJob, settings: Settings, progress: Callable[[], None]) -> Iterator[Part]:
    ruler, began = _ruler(_key(job, settings)), time.monotonic()
    for file in job.files:
        progress()
        try:
            data = _bytes(settings, file, job.reading.limits.file_mb)
        except OSError as error:
            yield Part(file.version, file.first_chunk, [], ends=True, missed=error.strerror or str(error))
        else:
            yield from _parts(job, file, data, ruler, progress)
            del data
        if time.monotonic() - began > BATCH_SECONDS:
            return


def _bytes(settings: Settings, file: FileToRead, limit_mb: float) -> bytes:
    """The very bytes that the watcher saw. Parsing them from memory, no later change can get in."""
    path = os.path.join(os.fsencode(settings.knowledge), file.name)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as handle:
        found = os.fstat(handle.fileno())
        data = (
            handle.read(found.st_size)
            if stat.S_ISREG(found.st_mode) and found.st_size <= limit_mb * 1e6
            else b""
        )
    if hashlib.sha256(data).hexdigest() != file.digest:
        raise OSError("Its content there is not what the watcher sees")
    return data


def _parts(
    job: ReadJob, file: FileToRead, data: bytes, ruler: embedders.Ruler, progress: Callable[[], None]
) -> Iterator[Part]:
    began, start, size = time.monotonic(), file.first_chunk, 0
    chunks: list[Chunk] = []
    document, problem = readers.Document(), None

    def pause() -> bool:
        progress()
        return time.monotonic() - began > SLICE_SECONDS

    def watched(blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            progress()
            yield block

    try:
        document = readers.read(data, path_of(file.name), job.reading, file.first_page)
        document.pause = pause
        for piece in chunk(watched(document.blocks), ruler):
            progress()
            chunks.append(piece)
            if (size := size + len(piece.text) + len(piece.heading or "") + 80) > PART_CHARACTERS:
                yield Part(file.version, start, chunks)
                start, chunks, size = start + len(chunks), [], 0
    except Unreadable as error:
        problem = error.problem
    except MemoryError:
        problem = OUT_OF_MEMORY
    except DropdexError:
        raise
    except Exception as error:
        log("reader_error", f"A reader failed on {path_of(file.name)}.", logging.ERROR, trace=True)
        problem = Problem(
            "crashed",
            f"made its reader fail: {describe(error)}.",
            "Save a fresh copy, or run `dropdex retry`.",
        )
    yield Part(
        file.version,
        start,
        [] if problem else chunks,
        ends=True,
        format=document.format or None,
        next_page=document.next_page,
        notices=document.notices,
        details=document.details,
        problem=problem,
    )
