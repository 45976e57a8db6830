"""The work of the two jobs: reading files into chunks, and embedding texts."""

import hashlib
import logging
import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.embedders import Pin
from dropdex.embedders.tokens import TokenCounter
from dropdex.errors import DropdexError, Problem, Unavailable, Unreadable
from dropdex.folder.scan import path_of
from dropdex.model.content.blocks import Block, Chunk
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.text.redaction import describe_error
from dropdex_workers.messaging.messages import OUT_OF_MEMORY, EmbedJob, FileToRead, Job, Part, ReadJob

PART_CHARACTERS = 400_000  # Keeps a message to about a megabyte.
BATCH_SECONDS = 1  # After this a job starts no further file. The scheduler sends the rest again.
SLICE_SECONDS = 3  # After this a paged file pauses, so that a long one does not delay other files.


@dataclass(frozen=True)
class _Key:
    """A cache key. Neither a pin nor the settings can be hashed directly."""

    pin: Pin
    settings: Settings

    def __hash__(self) -> int:
        return hash(self.pin.fingerprint)


@lru_cache(maxsize=2)
def _embedder(key: _Key) -> embedders.Embedder:
    return embedders.load(key.pin, key.settings)


@lru_cache(maxsize=2)
def _token_counter(key: _Key) -> TokenCounter:
    return embedders.token_counter(key.pin, key.settings)


def _key(job: Job, settings: Settings) -> _Key:
    if job.pin.fingerprint != job.fingerprint:
        raise Unavailable(
            AlertKind.EMBEDDER_MISMATCH,
            f"This worker would not compute the index's vectors for {job.pin.label}.",
            "Install the watcher's release of dropdex on it.",
        )
    return _Key(job.pin, settings)


def embed(
    job: EmbedJob, settings: Settings, progress: Callable[[], None]
) -> tuple[bytes, dict[int, Problem]]:
    """The vectors end to end, and the problems of the texts that the embedder refuses, by position."""
    vectors, refused = _embedder(_key(job, settings)).embed_or_refuse(job.texts, progress)
    return vectors.astype("<f4").tobytes(), refused


def read(job: ReadJob, settings: Settings, progress: Callable[[], None]) -> Iterator[Part]:
    counter, began = _token_counter(_key(job, settings)), time.monotonic()
    for file in job.files:
        progress()
        try:
            data = _bytes(settings, file)
        except OSError as error:
            yield Part(
                version=file.version, start=file.first_chunk, ends=True, missed=error.strerror or str(error)
            )
        else:
            yield from _parts(job, file, data, counter, progress)
            del data
        if time.monotonic() - began > BATCH_SECONDS:
            return


def _bytes(settings: Settings, file: FileToRead) -> bytes:
    """The bytes that the watcher hashed. They are parsed from memory, so a later change has no effect."""
    path = os.path.join(os.fsencode(settings.knowledge), file.name)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as handle:
        # A log may have grown meanwhile, and still begin with those bytes.
        data = handle.read(file.size) if stat.S_ISREG(os.fstat(handle.fileno()).st_mode) else b""
    if hashlib.sha256(data).hexdigest() != file.digest:
        raise OSError("Its content there differs from what the watcher sees")
    return data


def _parts(
    job: ReadJob, file: FileToRead, data: bytes, counter: TokenCounter, progress: Callable[[], None]
) -> Iterator[Part]:
    began, start, size = time.monotonic(), file.first_chunk, 0
    chunks: list[Chunk] = []
    document, problem = readers.ParsedFile(), None

    def pause() -> bool:
        progress()
        return time.monotonic() - began > SLICE_SECONDS

    def with_progress(blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            progress()
            yield block

    try:
        document = readers.read(data, path_of(file.name), job.reading, file.first_page)
        document.pause, document.progress, document.last_page = pause, progress, file.last_page
        for piece in chunk(with_progress(document.blocks), counter):
            progress()
            chunks.append(piece)
            if (size := size + piece.weight) > PART_CHARACTERS:
                yield Part(version=file.version, start=start, chunks=chunks)
                start, chunks, size = start + len(chunks), [], 0
    except Unreadable as error:
        problem = error.problem
    except MemoryError:
        problem = OUT_OF_MEMORY
    except DropdexError:
        raise
    except Exception as error:
        from dropdex.text.secrets import mask  # The error may quote the file.

        log("reader_error", f"A reader failed on {path_of(file.name)}.", logging.ERROR, trace=True)
        problem = Problem(
            "crashed",
            f"made its reader fail: {mask(describe_error(error))}.",
            "Save a fresh copy, or run `dropdex retry`.",
        )
    yield Part(
        version=file.version,
        start=start,
        chunks=[] if problem else chunks,
        ends=True,
        format=document.format or None,
        next_page=document.next_page,
        notices=document.notices,
        details=document.details,
        left_out=document.counts,
        properties=document.properties,
        problem=problem,
    )
