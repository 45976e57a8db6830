"""Compares some of the ledger's files with the folder and the settings. It changes nothing."""

import hashlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache, cached

from dropdex.config.settings import Settings
from dropdex.folder import mounts, timeouts
from dropdex.folder.changes import compare, recipe
from dropdex.folder.scan import Entry, ScanResult, is_ignored, is_unreachable, scan_folder
from dropdex.freshness.findings import GONE, Finding
from dropdex.ledger import Db, keyvalue
from dropdex.ledger.answers import answering
from dropdex.ledger.answers.answering import AnsweringFile
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.ignores import ignores_member
from dropdex.readers import formats, had_other_include

_HASH_SECONDS = 3  # A file that takes longer to hash counts as changed.
# In other formats, what is added at the end may replace what was there.
_APPENDED_TO = ("text", "markdown", "csv", "json", "mbox")


class Seen(NamedTuple):
    finding: Finding
    stamp: str = ""  # Of a file that has changed.


Sightings = dict[AnsweringFile, Seen]


class Inspection:
    """For one snapshot of the ledger. Each result has only the files that are not as the ledger has them."""

    def __init__(self, settings: Settings, db: Db) -> None:
        self._settings, self._db = settings, db
        self._last_scan = keyvalue.FOLDER_IDENTITY.get(db)
        self._made_up_inodes = bool(keyvalue.MADE_UP_INODES.get(db))

    def of_few(self, files: Sequence[AnsweringFile]) -> Sightings:
        by_folder = defaultdict(list)
        for file in files:
            by_folder[timeouts.top_folder(file.name)].append(file)
        jobs = {folder: partial(self._scan_each, some) for folder, some in by_folder.items()}
        results = timeouts.run_each(self._settings, jobs, timeouts.FILE_SECONDS)
        seen: Sightings = {}
        for folder, some in by_folder.items():
            seen |= results[folder] if folder in results else {file: _unseen(file) for file in some}
        return self._with_settings(seen, files)

    def of_many(self, files: Sequence[AnsweringFile], *, hashing: bool) -> Sightings:
        """One scan of the whole folder. Without `hashing`, a file that only a hash can judge is left out."""

        def scan_all(progress: Callable[[], None]) -> Sightings:
            found = scan_folder(self._settings, b"", progress)
            return dict(self._judge(files, found, progress, hashing))

        seen = timeouts.run_on_whole(self._settings, scan_all) or {}
        reachable = {file: each for file, each in seen.items() if each.finding != Finding.UNREACHABLE}
        return self._with_settings(reachable, files)

    def _scan_each(self, files: Sequence[AnsweringFile], progress: Callable[[], None]) -> Sightings:
        found = ScanResult()
        for file in files:
            one = scan_folder(self._settings, file.name, progress)
            found.files |= one.files
            found.unreachable |= one.unreachable
            found.broken |= one.broken
        return dict(self._judge(files, found, progress, hashing=True))

    def _judge(
        self, files: Sequence[AnsweringFile], found: ScanResult, progress: Callable[[], None], hashing: bool
    ) -> Iterator[tuple[AnsweringFile, Seen]]:
        """What is gone and what is unreachable is decided as the watcher decides it."""
        settings, known = self._settings, {file.name: file.known for file in files}
        changes = compare(found, known, None, settings.reading, made_up_inodes=self._made_up_inodes)
        unreachable = changes.unreachable
        if changes.gone and not mounts.was_made_anew(settings, self._last_scan):
            unreachable |= mounts.unmounted(settings, self._last_scan, changes.gone)
        for file in files:
            if unreachable and is_unreachable(file.name, unreachable):
                yield file, _unseen(file)
            elif file.name in changes.gone:
                yield file, Seen(Finding.HELD if file.is_held else Finding.DELETED)
            elif file.version_id and (file.name in changes.changed or file.is_replaced):
                entry = found.files[file.name]
                if not _may_have_bytes(file, entry):
                    yield file, Seen(Finding.CHANGED, entry.stamp)
                elif hashing and (finding := _by_content(settings, file, entry, progress)):
                    yield file, Seen(finding, entry.stamp)

    def _with_settings(self, seen: Sightings, files: Sequence[AnsweringFile]) -> Sightings:
        """Add the files of which the settings have withdrawn all or a part."""
        ignore, reading = self._settings.ignore, self._settings.reading
        for file in files:
            if ignore and is_ignored(file.name, self._settings):
                seen[file] = Seen(Finding.IGNORED)
            elif file in seen and seen[file].finding in GONE:
                continue
            elif had_other_include(file.recipe or "", file.path, file.format, reading) or (
                ignore and file.format in formats.CONTAINERS and self._has_ignored_member(file)
            ):
                seen[file] = Seen(Finding.CHANGED)
        return seen

    def _has_ignored_member(self, file: AnsweringFile) -> bool:
        pin, reading = indexes.active(self._db)[0].pin, self._settings.reading
        if file.recipe == recipe(pin, reading, file.path, file.format, bool(file.had_problems)):
            return False
        # A part joins the names of nested members with ", ", which a name may hold too.
        parts = (part.split(", ") for part in answering.parts(self._db, file.version_id or 0))
        return any(
            ignores_member(reading.ignore, "/".join([file.path, *names[:at]]), joint.join(names[at:]))
            for names in parts
            for at in range(len(names))
            for joint in ("/", ", ")
        )


def _unseen(file: AnsweringFile) -> Seen:
    """The folder says nothing of the file, so the watcher's last look at it counts."""
    if file.is_held:
        return Seen(Finding.HELD)
    return Seen(Finding.CHANGED if file.is_replaced else Finding.UNREACHABLE)


def _may_have_bytes(file: AnsweringFile, entry: Entry) -> bool:
    if entry.problem or file.size is None:
        return False
    return entry.size == file.size or (entry.size > file.size and file.format in _APPENDED_TO)


def _by_content(
    settings: Settings, file: AnsweringFile, entry: Entry, progress: Callable[[], None]
) -> Finding | None:
    path = os.path.join(os.fsencode(settings.knowledge), file.name)
    try:
        digest, ends_line = _hash(path, entry, file.size or 0, progress)
    except OSError:
        return Finding.CHANGED
    if digest == file.digest and entry.size == file.size:
        return None
    return Finding.GROWN if digest == file.digest and ends_line else Finding.CHANGED


@cached(LRUCache(20_000), key=lambda path, entry, size, _: (path, entry, size), lock=threading.Lock())
def _hash(path: bytes, entry: Entry, size: int, progress: Callable[[], None]) -> tuple[str, bool]:
    """The digest of the file's first `size` bytes, and whether they end with a whole line."""
    digest, block, deadline = hashlib.sha256(), b"", time.monotonic() + _HASH_SECONDS
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # It may be a pipe by now.
    with open(descriptor, "rb", buffering=0) as file:
        while size and time.monotonic() < deadline and (block := file.read(min(size, 1 << 18)) or b""):
            digest.update(block)
            size -= len(block)
            progress()
    return digest.hexdigest(), block.endswith(b"\n")
