"""Scans knowledge/: which files it holds, and which of its folders are unreachable.

A *name* is a path below the folder in the file system's bytes. A *path* is the same as text, in NFC.
"""

import errno
import os
import stat
import unicodedata
import zlib
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.model.paths.ignores import ignores, is_litter

DRAFT_PREFIX = b".dropdex-upload-"
_LEAVES = Problem(
    "unsupported",
    "is a link that leaves the knowledge folder.",
    "Copy its target in, or set follow_symlinks.",
)
_LOOPS = Problem("unsupported", "is a link that leads in a circle.", "Remove the link.")
_BROKEN = Problem("unsupported", "is a link to nothing.", "Restore its target, or remove the link.")
_SPECIAL = Problem("unsupported", "is a pipe, socket or device, not a file.", "Move it out of the folder.")


@dataclass(frozen=True, slots=True)
class Entry:
    stamp: str  # It changes whenever the content may have changed.
    size: int
    changed_at: float
    problem: Problem | None = None  # Why it is not a file to read.
    # "inode links folders". The last two are checksums of the link targets and the folders' ctimes on its path.
    # Two files of one size that were written in one clock tick have the same stamp, and only this differs.
    origin: str = "0 0 0"

    @classmethod
    def of(cls, found: os.stat_result, route: str = "0 0") -> "Entry":
        stamp = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
        return cls(stamp, found.st_size, found.st_ctime, None, f"{found.st_ino} {route}")


@dataclass
class ScanResult:
    files: dict[bytes, Entry] = field(default_factory=dict)
    unreachable: dict[bytes, str] = field(default_factory=dict)  # Names that cannot be scanned, and why.
    # Links to nothing, and whether they lead outside.
    broken: dict[bytes, bool] = field(default_factory=dict)
    mounts: set[bytes] = field(default_factory=set)  # Folders on another device than their parent.
    # The inode and ctime of each folder that was not reached through a link.
    folders: dict[bytes, tuple[int, int]] = field(default_factory=dict)
    drafts: list[bytes] = field(default_factory=list)  # Uploads that are not complete.


def path_of(name: bytes) -> str:
    text = name.decode(errors="backslashreplace")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def is_under(name: bytes, folder: bytes) -> bool:
    return not folder or name == folder or name.startswith(folder + b"/")


def is_unreachable(name: bytes, unreachable: Container[bytes]) -> bool:
    """Whether the name, or a folder above it, is unreachable."""
    while name not in unreachable:
        if not name:
            return False
        name = name.rpartition(b"/")[0]
    return True


def is_ignored(name: bytes, settings: Settings) -> bool:
    return ignores(settings.ignore, path_of(name))


def scan_folder(
    settings: Settings, under: bytes = b"", progress: Callable[[], None] = lambda: None
) -> ScanResult:
    """Scan at and below a name. `progress` is called for each entry, so that the caller can detect a hang."""
    walk = _Walk(settings, progress)
    try:
        top = os.stat(walk.root)
        if not stat.S_ISDIR(top.st_mode):
            raise NotADirectoryError(errno.ENOTDIR, "It is not a folder")
        walk.start(under, top)
    except OSError as error:
        walk.found.unreachable[b""] = error.strerror or str(error)
    return walk.found


class _Trail(NamedTuple):
    """The way down to a folder."""

    folders: tuple[tuple[int, int], ...] = ()  # The device and inode of each.
    links: int = 0
    ctimes: int = 0

    def into(self, folder: os.stat_result) -> "_Trail":
        ctimes = zlib.crc32(b"%d" % folder.st_ctime_ns, self.ctimes)
        return _Trail((*self.folders, (folder.st_dev, folder.st_ino)), self.links, ctimes)

    def through(self, link: bytes) -> "_Trail":
        return self._replace(links=zlib.crc32(os.path.realpath(link), self.links))


class _Walk:
    def __init__(self, settings: Settings, progress: Callable[[], None]) -> None:
        self.found = ScanResult()
        self.root = os.fsencode(settings.knowledge).rstrip(b"/") + b"/"
        self._settings, self._progress = settings, progress
        self._state = os.fsencode(os.path.relpath(settings.state, settings.knowledge))
        self._folders: list[tuple[bytes, _Trail]] = []

    def start(self, under: bytes, top: os.stat_result) -> None:
        self._folders.append((b"", _Trail().into(top)))
        # Step down to `under` as a whole walk would, so that the same links are followed.
        for segment in under.split(b"/") if under else ():
            if not self._folders:
                return
            folder, trail = self._folders.pop()
            self._visit(folder, segment, trail)
            self.found.files = {name: entry for name, entry in self.found.files.items() if name == under}
        while self._folders:
            folder, trail = self._folders.pop()
            try:
                segments = os.listdir(self.root + folder)
            except OSError as error:
                if not folder or error.errno not in (errno.ENOENT, errno.ENOTDIR):
                    self.found.unreachable[folder] = error.strerror or str(error)
                continue
            for segment in segments:
                self._visit(folder, segment, trail)

    def _visit(self, folder: bytes, segment: bytes, trail: _Trail) -> None:
        self._progress()
        name = folder + b"/" + segment if folder else segment
        if is_litter(segment.decode(errors="replace")) or name == self._state:
            if segment.startswith(DRAFT_PREFIX):
                self.found.drafts.append(name)
            return
        if self._settings.ignore and is_ignored(name, self._settings):
            return
        try:
            try:
                found = os.lstat(self.root + name)
            except PermissionError as error:  # Its folder can be listed, but not entered.
                self.found.unreachable[folder] = error.strerror or str(error)
                return
            target: os.stat_result | Problem = found
            if stat.S_ISLNK(found.st_mode):
                target, trail = self._follow(name), trail.through(self.root + name)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.found.unreachable[name] = error.strerror or str(error)
            return
        if isinstance(target, Problem):
            problem = target
        elif stat.S_ISREG(target.st_mode):
            self.found.files[name] = Entry.of(target, f"{trail.links:x} {trail.ctimes:x}")
            return
        elif not stat.S_ISDIR(target.st_mode):
            problem = _SPECIAL
        elif (target.st_dev, target.st_ino) in trail.folders:
            problem = _LOOPS
        else:
            if target.st_dev != trail.folders[-1][0]:
                self.found.mounts.add(name)
            if not trail.links:
                self.found.folders[name] = target.st_ino, target.st_ctime_ns
            self._folders.append((name, trail.into(target)))
            return
        self.found.files[name] = Entry("special", 1, found.st_ctime, problem)

    def _follow(self, name: bytes) -> os.stat_result | Problem:
        inside = os.path.join(os.path.realpath(self.root), b"")
        leaves = not (os.path.realpath(self.root + name) + b"/").startswith(inside)
        if leaves and not self._settings.follow_symlinks:
            return _LEAVES
        try:
            return os.stat(self.root + name)
        except (FileNotFoundError, NotADirectoryError):
            self.found.broken[name] = leaves
            return _BROKEN
        except OSError as error:
            if error.errno == errno.ELOOP:
                return _LOOPS
            raise
