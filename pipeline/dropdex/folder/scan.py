"""Looks at knowledge/: which files it holds, and which parts of it cannot be seen.

A *name* is a path below the folder as the file system spells it, in bytes. A *path* is the same for people.
"""

import errno
import fnmatch
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from dropdex.errors import Problem
from dropdex.globs import matches
from dropdex.settings import Settings

LITTER = (
    ".*",  # Hidden, and with that Vim's swap files, LibreOffice's locks, rsync's drafts and ._ forks.
    *("*~", "#*#", "~$*", "4913", "*.sw[ponx]", "*.kate-swp", "*___jb_*___", "*.lock", "*.lck", "*.laccdb"),
    *("*.tmp", "*.temp", "*.tmp.[0-9]*", "*.sb-????????-??????", "*.crswap", "*.~*", "__pycache__"),
    *("*.part", "*.partial", "*.filepart", "*.crdownload", "*.download", "*.opdownload", "*.aria2"),
    *("*.!qb", "*.!ut", "*.!sync", "__MACOSX", "Icon\r", "Network Trash Folder", "Temporary Items"),
    *("Thumbs.db", "ehthumbs*.db", "desktop.ini", "$RECYCLE.BIN", "System Volume Information"),
    *("*:Zone.Identifier", "*\uf03aZone.Identifier", "lost+found", "DfsrPrivate", "~snapshot"),
    *("@eaDir", "#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", "@__thumb", "@tmp"),
)
_is_litter = re.compile("|".join(map(fnmatch.translate, LITTER)), re.IGNORECASE).match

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
    stamp: str  # Differs whenever the bytes may.
    size: int
    changed_at: float
    problem: Problem | None = None  # Why it is not a file to read.

    @classmethod
    def of(cls, found: os.stat_result) -> "Entry":
        # No inode: some shares make up a new one for each look. A replaced file has a new ctime.
        return cls(f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}", found.st_size, found.st_ctime)


@dataclass
class Survey:
    files: dict[bytes, Entry] = field(default_factory=dict)
    blind: dict[bytes, str] = field(default_factory=dict)  # Names that hide what is below them, and why.
    # Links to nothing, and whether they lead outside.
    broken: dict[bytes, bool] = field(default_factory=dict)
    mounts: set[bytes] = field(default_factory=set)  # Folders on another device than their parent.


def path_of(name: bytes) -> str:
    text = name.decode(errors="backslashreplace")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def is_under(name: bytes, folder: bytes) -> bool:
    return not folder or name == folder or name.startswith(folder + b"/")


def is_hidden(name: bytes, blind: Container[bytes]) -> bool:
    """Whether the name, or a folder above it, is among those that cannot be seen."""
    while name not in blind:
        if not name:
            return False
        name = name.rpartition(b"/")[0]
    return True


def is_ignored(name: bytes, settings: Settings) -> bool:
    path = path_of(name)
    return any(map(_is_litter, path.split("/"))) or any(matches(glob, path) for glob in settings.ignore)


def survey(settings: Settings, under: bytes = b"", progress: Callable[[], None] = lambda: None) -> Survey:
    """All that is at or below a name. `progress` is called for each entry, so that a hang can be told."""
    walk = _Walk(settings, progress)
    try:
        top = os.stat(walk.root)
        if not stat.S_ISDIR(top.st_mode):
            raise NotADirectoryError(errno.ENOTDIR, "It is not a folder")
        walk.start(under, top)
    except OSError as error:
        walk.found.blind[b""] = error.strerror or str(error)
    return walk.found


_Trail = tuple[tuple[int, int], ...]  # The device and inode of each folder on the way down.


class _Walk:
    def __init__(self, settings: Settings, progress: Callable[[], None]) -> None:
        self.found = Survey()
        self.root = os.fsencode(settings.knowledge).rstrip(b"/") + b"/"
        self._settings, self._progress = settings, progress
        self._state = os.fsencode(os.path.relpath(settings.state, settings.knowledge))
        self._folders: list[tuple[bytes, _Trail]] = []

    def start(self, under: bytes, top: os.stat_result) -> None:
        self._folders.append((b"", ((top.st_dev, top.st_ino),)))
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
                    self.found.blind[folder] = error.strerror or str(error)
                continue
            for segment in segments:
                self._visit(folder, segment, trail)

    def _visit(self, folder: bytes, segment: bytes, trail: _Trail) -> None:
        self._progress()
        name = folder + b"/" + segment if folder else segment
        if _is_litter(segment.decode(errors="replace")) or name == self._state:
            return
        if self._settings.ignore and is_ignored(name, self._settings):
            return
        try:
            try:
                found = os.lstat(self.root + name)
            except PermissionError as error:  # Its folder may be listed, and not entered.
                self.found.blind[folder] = error.strerror or str(error)
                return
            target = self._follow(name) if stat.S_ISLNK(found.st_mode) else found
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.found.blind[name] = error.strerror or str(error)
            return
        if isinstance(target, Problem):
            problem = target
        elif stat.S_ISREG(target.st_mode):
            self.found.files[name] = Entry.of(target)
            return
        elif not stat.S_ISDIR(target.st_mode):
            problem = _SPECIAL
        elif (target.st_dev, target.st_ino) in trail:
            problem = _LOOPS
        else:
            if target.st_dev != trail[-1][0]:
                self.found.mounts.add(name)
            self._folders.append((name, (*trail, (target.st_dev, target.st_ino))))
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
