"""Opens the file behind a document, for a caller who may download originals."""

import os
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex.folder import timeouts
from dropdex.folder.scan import Entry, scan_folder
from dropdex.ledger.answers.answering import AnsweringFile
from dropdex.ledger.answers.document_cards import Card
from dropdex.library.pages.job import unreachable

_PIECE_BYTES = 1 << 18


def pieces(settings: Settings, card: Card, file: AnsweringFile) -> Generator[bytes, None, None]:
    """The file's bytes. The first piece is empty, and comes once the file is open."""
    if card.state == "pending" and card.version_id is None:  # Its new metadata may hide it from the view.
        raise _changed(card.path)
    if card.problem and card.problem.code == "key_file":
        raise UsageError(
            "key_file", f"{card.path} holds keys, and is not sent.", "Open it on the watcher's host."
        )
    jobs = {timeouts.top_folder(file.name): lambda _: _open(settings, card, file)}
    if not (opened := [*timeouts.run_each(settings, jobs, timeouts.SCAN_SECONDS).values()]):
        raise unreachable(card.path)
    with opened[0] as handle:
        stamp = _size_and_time(handle)
        yield b""
        yield from iter(partial(handle.read, _PIECE_BYTES), b"")
        if _size_and_time(handle) != stamp:
            raise _changed(card.path)


def _open(settings: Settings, card: Card, file: AnsweringFile) -> BinaryIO:
    """The scan follows only the links that the settings allow, and must have seen the very file that is opened."""
    entry = scan_folder(settings, file.name).files.get(file.name)
    if entry and entry.problem:
        problem = entry.problem.about(card.path)
        raise UsageError(problem.code, problem.message, problem.remedy)
    with suppress(OSError):
        if entry:
            path = os.path.join(os.fsencode(settings.knowledge), file.name)
            handle = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")  # noqa: SIM115
            # Freshness has compared a file that answers. Any other must be as the watcher last saw it.
            known = entry.stamp if card.version_id else file.stamp
            if Entry.of(os.fstat(handle.fileno())).stamp == entry.stamp == known:
                return handle
            handle.close()
            raise _changed(card.path)
    raise unreachable(card.path)


def _size_and_time(handle: BinaryIO) -> tuple[int, int]:
    status = os.fstat(handle.fileno())
    return status.st_size, status.st_mtime_ns


def _changed(source: str) -> Unavailable:
    remedy = "Wait for the watcher, or run `dropdex sync`."
    return Unavailable("not_indexed", f"{source} has not been read in its current version.", remedy)
