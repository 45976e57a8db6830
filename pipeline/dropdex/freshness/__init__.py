"""Keeps withdrawn text out of answers. Everything that returns a file's text does so through `Freshness`.

An answer is made from the ledger, and its files are then compared with the folder. If one was deleted, edited or
ignored, the answer is made again without it.
"""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.folder import timeouts
from dropdex.folder.scan import path_of, scan_folder
from dropdex.freshness.findings import Finding, Findings
from dropdex.freshness.inspection import Inspection, Sightings
from dropdex.ledger import Db, Ledger, alerts, keyvalue
from dropdex.ledger.answers import answering
from dropdex.ledger.answers.answering import AnsweringFile
from dropdex.ledger.pipeline import demand
from dropdex.ledger.pipeline.demand import Demand
from dropdex.model.paths.globs import matches
from dropdex.model.paths.scopes import Scopes, exactly
from dropdex.model.results.alert_kinds import AlertKind

T = TypeVar("T")
Attempt = Callable[[Db, Findings], tuple[T, Iterable[str]]]
"""Makes an answer without the files that are withheld so far, and gives the paths of the files that it used."""

WAIT_SECONDS = 5  # For a running watcher to read an edit. A small one takes about a third of a second.
# The share of that time for a file that keeps changing, or that answers without its newest lines.
_BRIEF = 0.2
_POLL_SECONDS = 0.02
_REMEMBER_SECONDS = 60
_STOP_READING = (AlertKind.BROKER_UNREACHABLE, AlertKind.DISK_LOW, AlertKind.NO_WORKERS)


class Freshness:
    """Thread-safe."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        # When each outdated version was first waited for, so that only the first answers wait for a slow file.
        self._first_waits: dict[tuple[int, int | None], float] = {}
        self._ignored: tuple[str, ...] | None = None

    def ignored(self) -> tuple[str, ...]:
        """The files that `ignore` matches and that the ledger still has. No answer may name them.

        The watcher adds no such file, so all paths are matched only once for these settings.
        """
        patterns = self._settings.ignore
        if not patterns or self._ignored == ():
            return ()
        with self._ledger.snapshot() as db:
            if self._ignored is None:
                paths = answering.paths(db)
                self._ignored = exactly(path for glob in patterns for path in paths if matches(glob, path))
            else:
                self._ignored = exactly(file.path for file in answering.at(db, self._ignored))
        return self._ignored

    @contextmanager
    def checked(
        self, scopes: Scopes, attempt: Attempt[T], *, counts_files: bool = False
    ) -> Iterator[tuple[Db, T, Findings]]:
        """An answer whose files have passed, with its snapshot. `counts_files` is for one that covers all files."""
        findings, rounds = Findings(), 0
        began = time.monotonic()
        first_ctimes: dict[bytes, int] = {}
        while True:
            with self._ledger.snapshot() as db:
                inspection = Inspection(self._settings, db)
                # Where much has changed, one scan is cheaper than finding the files a few at a time.
                if rounds in (2, 3) or (counts_files and not rounds and not self._is_watched(db)):
                    seen = inspection.of_many(answering.within(db, scopes), hashing=rounds == 3)
                    findings.update((file.path, each.finding) for file, each in seen.items())
                answer, paths = attempt(db, findings)
                seen = inspection.of_few(answering.at(db, {path for path in paths if path not in findings}))
                seen = _without_caught_up(seen, first_ctimes)
                found = {file.path: each.finding for file, each in seen.items()}
                if set(found.values()) <= {Finding.UNREACHABLE}:
                    yield db, answer, Findings(findings | found)
                    return
                awaited = self._awaited(db, seen)
            if awaited and self._wait(awaited, began):
                findings.clear()
                rounds = 0
            else:
                findings.update(found)
                rounds += 1

    @contextmanager
    def checked_files(
        self, scopes: Scopes, paths: Collection[str], *, counts_files: bool = False
    ) -> Iterator[tuple[Db, Findings]]:
        """For an answer whose files are known before it is made."""
        with self.checked(scopes, lambda *_: (None, paths), counts_files=counts_files) as (db, _, findings):
            yield db, findings

    def unrecorded(self, db: Db, folder: str) -> list[str]:
        """The files in this folder, and below it, that the ledger does not have yet."""
        name, settings = os.fsencode(folder), self._settings
        jobs = {timeouts.top_folder(name + b"/"): partial(scan_folder, settings, name)}
        scans = timeouts.run_each(settings, jobs, timeouts.FILE_SECONDS).values()
        paths = {path_of(each) for scan in scans for each in scan.files}
        return [*paths.difference(file.path for file in answering.at(db, paths))]

    def _is_watched(self, db: Db) -> bool:
        """Whether a watcher runs and can read files."""
        status = keyvalue.WATCHER_STATUS.get(db)
        is_recent = status is not None and abs(time.time() - status.at) < keyvalue.STALLED_SECONDS
        if not is_recent or any(alerts.is_open(db, kind) for kind in _STOP_READING):
            return False
        return state_dir.lock_owner(self._settings.state) is not None

    def _awaited(self, db: Db, seen: Sightings) -> dict[AnsweringFile, float]:
        """The files that a running watcher will soon have caught up with, and the seconds to wait for each."""
        changing, awaited = keyvalue.CHANGING.get(db) or (), {}
        for file, each in seen.items() if self._is_watched(db) else ():
            if each.finding in (Finding.CHANGED, Finding.DELETED):
                awaited[file] = WAIT_SECONDS * (_BRIEF if file.path in changing else 1)
            elif each.finding == Finding.GROWN and file.path not in changing:
                awaited[file] = WAIT_SECONDS * _BRIEF
        return awaited

    def _wait(self, files: dict[AnsweringFile, float], began: float) -> bool:
        """Wait until the watcher has recorded something new of these files, and return whether it has."""
        self._first_waits = {
            key: at for key, at in self._first_waits.copy().items() if began - at < _REMEMBER_SECONDS
        }
        since = {file: self._first_waits.setdefault((file.id, file.version_id), began) for file in files}
        deadline = max(min(since[file], began) + seconds for file, seconds in files.items())
        demand.ask(self._ledger, Demand.RESCAN, (file.id for file in files))  # A share may send no events.
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            with self._ledger.snapshot() as db:
                if not set(answering.at(db, (file.path for file in files))).issuperset(files):
                    return True
        return False


def _without_caught_up(seen: Sightings, first_ctimes: dict[bytes, int]) -> Sightings:
    """Leave out the files whose version is at least as new as the edit that this answer first found in the folder.

    Such a version was not withdrawn when the question came. Otherwise a file that keeps changing would never answer.
    """
    left = {}
    for file, each in seen.items():
        recorded, on_disk = _ctime(file.stamp), _ctime(each.stamp)
        if not on_disk or file.is_replaced or recorded < first_ctimes.get(file.name, math.inf):
            left[file] = each
        if on_disk > recorded or (on_disk and on_disk == recorded and file.is_replaced):
            first_ctimes.setdefault(file.name, on_disk)
    return left


def _ctime(stamp: str) -> int:
    return int(stamp.rpartition(":")[2]) if ":" in stamp else 0
