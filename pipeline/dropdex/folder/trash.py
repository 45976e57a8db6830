"""Keeps what a removal or an overwrite takes, in the state folder and apart from the ledger.

An entry is two files: the bytes, named by its id, and then a note, ID.json. Without its note it does not count.
An id begins with the time in nanoseconds. Every change holds the write lock.
"""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import msgspec

from dropdex.config.settings import Settings
from dropdex.folder import space, writer
from dropdex.folder.scan import path_of
from dropdex.folder.writer import Place
from dropdex.model.results.reports import to_datetime
from dropdex.model.results.trash import Reason, TrashedFile

KEEP_SECONDS = 30 * 86_400
_FOLDER, _NOTE = "trash", ".json"


@dataclass(frozen=True)
class Note:
    file: TrashedFile
    mode: int


def notes(settings: Settings, now: float) -> list[Note]:
    """The entries that have not expired, the newest first."""
    names, folder, moment = _names(settings), os.fspath(settings.state / _FOLDER), to_datetime(now)
    found = (_note(folder, id) for id in sorted(names, reverse=True) if id + _NOTE in names)
    with writer.state_errors(settings):
        return [note for note in found if note and note.file.expires_at > moment]


@contextmanager
def keeping(settings: Settings, name: bytes, place: Place, reason: Reason) -> Iterator[TrashedFile]:
    """The file is safe on disk before the block runs, which removes or replaces it."""
    before, folder, path = place.stat(), settings.state / _FOLDER, path_of(name)
    now, newest = time.time(), max(map(_began, _names(settings)), default=0)
    # The ids stay in order even if the clock is set back.
    id = f"{max(time.time_ns(), newest + 1):020}-{secrets.token_hex(4)}"
    times = map(to_datetime, (min(max(before.st_mtime, 0), now), now, now + KEEP_SECONDS))
    note = Note(TrashedFile(id, path, reason, before.st_size, *times), before.st_mode & 0o777)
    try:
        with writer.state_errors(settings):
            folder.mkdir(mode=0o700, exist_ok=True)
        if not writer.link(place, folder / id):
            refusal = f"{path} was not changed, because its bytes could not be kept: the state folder's disk"
            space.check_room(settings.limits, folder, before.st_size, refusal)
            with (
                place.open() as source,
                writer.state_errors(settings),
                open(folder / id, "xb", opener=partial(os.open, mode=0o600)) as copy,
            ):
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
                os.utime(copy.fileno(), ns=(before.st_atime_ns, before.st_mtime_ns))
        with writer.state_errors(settings):
            writer.write_private(folder / (id + _NOTE), msgspec.json.encode(note))
        writer.check_unchanged(name, place, before)
    except BaseException:
        discard(settings, id)
        raise
    try:
        yield note.file
    except OSError:
        if os.path.samestat(place.stat(), before):  # A share can report an error for what it has done.
            discard(settings, id)
        raise
    with suppress(OSError):
        (folder / id).chmod(0o600)


@contextmanager
def opened(settings: Settings, id: str) -> Iterator[Place]:
    folder = os.open(settings.state / _FOLDER, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield Place(folder, id.encode())
    finally:
        os.close(folder)


def discard(settings: Settings, id: str) -> None:
    for name in (id + _NOTE, id):
        with suppress(OSError):
            (settings.state / _FOLDER / name).unlink()


def sweep(settings: Settings, now: float) -> None:
    """Delete what has expired, and what a crash left unfinished. At `math.inf`, that is everything."""

    def unwanted() -> set[str]:
        names = _names(settings)
        ids = {name.removesuffix(_NOTE) for name in names}
        return {id for id in ids if not {id, id + _NOTE} <= names or _began(id) / 1e9 + KEEP_SECONDS <= now}

    if unwanted():
        with writer.write_lock(settings):
            for id in unwanted():
                discard(settings, id)


def _began(name: str) -> int:
    return int(digits) if (digits := name.partition("-")[0]).isdecimal() else 0


def _names(settings: Settings) -> set[str]:
    with writer.state_errors(settings), suppress(FileNotFoundError):
        return set(os.listdir(settings.state / _FOLDER))
    return set()


@lru_cache(maxsize=20_000)  # A note never changes, and the status page lists them every two seconds.
def _note(folder: str, id: str) -> Note | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(Path(folder, id + _NOTE).read_bytes(), type=Note)
    return None
