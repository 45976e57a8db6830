"""The files in the state folder that hold the questions: one JSON object on each line.

Nothing takes a lock, so no search waits for another process. A line is added by one write to the end of a file, and
deleted by writing spaces over it, which moves no other line and needs no free space.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from dropdex.config.settings import Settings
from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes

MAX_BYTES = 20_000_000  # About 20,000 questions with the default embedder. The oldest go first.
_FILES = 50  # A file holds this share of the days and of the bytes at most, so old ones are deleted whole.
_FILE_BYTES = MAX_BYTES // _FILES


class Returned(NamedTuple):
    path: str
    version: str
    score: float
    weak: bool


class Line(msgspec.Struct, tag=True, omit_defaults=True, gc=False):
    at: float


class Asked(Line):
    id: str  # Those of one call differ only in the last digit.
    text: str
    scopes: Scopes
    files: list[Returned]
    filter: Filter = NO_FILTER
    task: str = ""  # The searches that agree up to the slash belong to one kickoff.
    names: int = 0  # A checksum of the names that no file had.
    by_keywords: bool = False  # The embedder was down, so the answer may have been there.
    vector: bytes = b""  # One signed byte for each dimension.
    embedder: str = ""
    baseline: float = 0.0  # That embedder's cosine for unrelated texts.

    @property
    def asker(self) -> str:
        return self.task.partition("/")[0] or self.id[:-1]


class Outcome(Line):
    task: str
    cited: bool


class Dismissal(Line):
    ids: list[str]


_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Line] = msgspec.json.Decoder(Asked | Outcome | Dismissal)


class Journal:
    """A file's name has the time by which all its lines were written, and then the time of its first line."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._folder = settings.state / "questions"
        self._keep = settings.questions.keep_days * 86_400
        self._current: tuple[str, str] | None = None  # That time, and the path of the file that has room.

    def append(self, *lines: Line) -> None:
        now, span = time.time(), self._keep / _FILES
        if not span:
            return self.sweep(now)
        end, descriptor = f"{(now // span + 1) * span:015.3f}", None
        if (current := self._current) and current[0] == end:
            with suppress(FileNotFoundError):
                descriptor = os.open(current[1], os.O_WRONLY | os.O_APPEND)
        descriptor = self._open(end, now) if descriptor is None else descriptor
        try:
            # The first line break ends what a full disk may have cut short.
            os.write(descriptor, b"\n" + _encoder.encode_lines(lines))
            if os.fstat(descriptor).st_size >= _FILE_BYTES:
                self._current = None
        finally:
            os.close(descriptor)

    def _open(self, end: str, now: float) -> int:
        self.sweep(now)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        newest = [file for file in self._files() if file.name.startswith(end)][-1:]
        has_room = newest and newest[0].stat().st_size < _FILE_BYTES
        path = newest[0].path if has_room else f"{self._folder}/{end}-{now:.6f}.jsonl"
        if not os.geteuid():  # What root made would be closed to the project's own account.
            owner = self.settings.state.stat()
            os.close(os.open(path, os.O_CREAT | os.O_NOFOLLOW, 0o600))
            with suppress(OSError):
                for made in (self._folder, path):
                    os.lchown(made, owner.st_uid, owner.st_gid)
        self._current = end, path
        return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def sweep(self, now: float) -> None:
        """Delete the files that are too old, or that leave no room for one more."""
        room = MAX_BYTES - _FILE_BYTES
        for file in reversed(self._files()):
            with suppress(OSError, ValueError):
                room -= file.stat().st_size
                if room < 0 or not self._keep or float(file.name[:15]) <= now - self._keep:
                    os.unlink(file)

    def expire(self, now: float) -> None:
        """`sweep`, and delete the expired lines of the remaining files too."""
        self.sweep(now)
        for file in self._files():
            with suppress(OSError, ValueError):
                if float(Path(file).stem[16:]) <= now - self._keep:
                    self._read(file, now, [], None)

    def read(self, delete: Callable[[Line], bool] | None = None) -> list[Line]:
        """The lines that are kept, the oldest first. Expired ones are deleted, and those that `delete` picks."""
        self.sweep(now := time.time())
        kept: list[Line] = []
        ignored = FileNotFoundError if delete else OSError  # A report needs no right to write. A purge does.
        for file in self._files(ignored):
            with suppress(ignored):
                self._read(file, now, kept, delete)
        return sorted(kept, key=lambda line: line.at)

    def _read(
        self, file: os.DirEntry[str], now: float, kept: list[Line], delete: Callable[[Line], bool] | None
    ) -> None:
        data, start, unwanted = Path(file).read_bytes(), 0, []
        for text in data.split(b"\n"):
            line = _parsed(text)
            if line and line.at > now - self._keep and not (delete and delete(line)):
                kept.append(line)
            # A last line may still be being written.
            elif text.strip() and (delete or start + len(text) < len(data)):
                unwanted.append((start, len(text)))
            start += len(text) + 1
        if unwanted:
            with open(file, "r+b") as opened:
                for start, size in unwanted:
                    os.pwrite(opened.fileno(), b" " * size, start)

    def _files(self, ignored: type[OSError] = OSError) -> list[os.DirEntry[str]]:
        with suppress(ignored), os.scandir(self._folder) as found:
            return sorted(found, key=lambda file: file.name)
        return []


def _parsed(text: bytes) -> Line | None:
    try:
        return _decoder.decode(text) if text.strip() else None
    except (msgspec.DecodeError, UnicodeError):
        return None
