"""Turns file events and scans into rows of the ledger. Only the scanner's thread touches the folder."""

import os
import threading
from dataclasses import dataclass
from typing import TypeVar

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.facts import expiry
from dropdex.folder import drafts, mounts, scan
from dropdex.folder.changes import compare
from dropdex.folder.scan import path_of
from dropdex.ledger import keyvalue
from dropdex.ledger.pipeline import files, indexes, observations, requests
from dropdex.ledger.pipeline.observations import Observation
from dropdex.ledger.pipeline.requests import Scan
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scanner import hashing
from dropdex_workers.scanner.debounce import Debouncer
from dropdex_workers.scanner.deletions import DeletionGuard
from dropdex_workers.scanner.folders import FolderRecorder

T = TypeVar("T")

_MAX_DIRTY = 2_000  # With more dirty names than this, one full scan is cheaper.
_MAX_UNREACHABLE = 20  # The same, for unreachable folders.
_ROOT_SECONDS = 0.9
_MANY_FILES = 50  # While this many new files are being hashed, searches are warned.


@dataclass(frozen=True)
class ScannerStatus:
    scanned_at: float = 0  # When the last full scan began, in seconds since the epoch.
    pending: int = 0  # Changed files that are not in the ledger yet.
    caught_up: bool = False


class Scanner:
    def __init__(self, context: WatcherContext, *, follow_events: bool) -> None:
        self._context, self._clock = context, context.clock
        self.wake = threading.Event()
        self.status = ScannerStatus()
        self.progressed_at = self._clock.monotonic()  # It stops advancing while a share hangs.
        self._lock = threading.Lock()
        self._dirty: set[bytes] = set()  # Guarded by the lock.
        self._scanning: set[bytes] = set()  # The dirty names that this step has taken.
        self._requests: dict[int, tuple[Scan, set[bytes]]] = {}  # Each with the files that it waits for.
        self._debouncer, self._deletions = Debouncer(), DeletionGuard(context)
        self._folders = FolderRecorder(context.ledger)
        self._scan_at = self._root_checked_at = LONG_AGO
        self._scanned_at = 0.0
        self._unrecorded: set[bytes] = set()  # The files that `keyvalue.SCANNING` stands for.
        self._identity: str | None = None
        self._scanned_with: tuple[Settings, list[int]] | None = None
        self._events = None
        if follow_events:
            from dropdex_workers.scanner.events import EventHandler

            self._events = EventHandler(self.mark_dirty)

    def mark_dirty(self, name: bytes) -> None:
        """Have a file or folder scanned. The empty name is the whole folder. Any thread may call this."""
        with self._lock:
            self._dirty.add(b"" if len(self._dirty) >= _MAX_DIRTY else name)
        self.wake.set()

    def is_dirty(self, name: bytes) -> bool:
        """Whether the ledger may be out of date for this file. Any thread may call this."""
        waiting = (self._dirty, self._scanning, self._debouncer)
        return any(name in names for names in waiting) or self._deletions.is_unreachable(name)

    def step(self) -> float:
        self._progress()
        settings = self._context.settings
        with self._lock:
            self._scanning |= self._dirty
            self._dirty = set()
        if self._scanning or self.status.pending:
            self._context.note_activity()
        self._check_root(settings)
        if b"" in self._scanning or self._clock.monotonic() >= self._scan_at:
            self._scan_all(settings)
        else:
            for name in self._scanning:
                self._scan_path(settings, name)
        self._scanning = set()
        self._take_requests(settings)
        self._record_stable_files(settings)
        if self._deletions.has_news:
            self._deletions.decide(settings, self._debouncer)
        self._deletions.update_alert(settings, at_once=bool(self._requests))
        self._record_unfinished_work()
        self._answer_requests()
        now = self._clock.monotonic()
        behind = self._debouncer.expects_files(now) or b"" in self._deletions.unreachable
        self.status = ScannerStatus(self._scanned_at, len(self._debouncer), not behind)
        longest = 0.1 if self._deletions.undecided or self._requests else self._context.poll_seconds
        return min(self._debouncer.due_at() - now, self._scan_at - now, longest)

    def _progress(self) -> None:
        self.progressed_at = self._clock.monotonic()

    def _check_root(self, settings: Settings) -> None:
        """Schedule a full scan if the folder was replaced, or the settings or the indexes changed."""
        context, now = self._context, self._clock.monotonic()
        if now - self._root_checked_at < _ROOT_SECONDS:
            return
        self._root_checked_at = now
        identity = mounts.identity(settings)
        scanned_with = settings, [index.id for index in context.ledger.read(indexes.active)]
        if identity != self._identity and identity and self._events:
            self._events.follow(settings.knowledge)
        if identity != self._identity or scanned_with != self._scanned_with:
            self._scan_at = LONG_AGO
        self._identity, self._scanned_with = identity, scanned_with
        unreachable = self._deletions.unreachable  # Mounting sends no event, so these are polled.
        self._scanning |= unreachable.keys() if len(unreachable) < _MAX_UNREACHABLE else {b""}
        with context.alert_on_error("fact expiry"):
            if identity and expiry.sweep(settings, context.ledger, self._clock.now()):
                context.wake_scheduler.set()

    def _scan_all(self, settings: Settings) -> None:
        began = self._clock.monotonic()
        found = self._scan_path(settings, b"")
        drafts.remove_abandoned(settings, found.drafts)
        if not self._deletions.unreachable:
            snapshot = mounts.snapshot(settings, found.mounts)
            with self._context.ledger.transaction() as db:
                keyvalue.FOLDER_IDENTITY.set(db, snapshot)
        took = self._clock.monotonic() - began
        self._scan_at = began + took + max(settings.scan_seconds, took * 20)  # Less often on a slow share.
        self._scanned_at = self._clock.to_epoch(began)

    def _scan_path(self, settings: Settings, under: bytes) -> scan.ScanResult:
        if under and scan.is_ignored(under, settings):
            return scan.ScanResult()
        found = scan.scan_folder(settings, under, self._progress)
        self._folders.record(settings, found.folders, is_whole=not under)
        with self._context.ledger.snapshot() as db:
            known = [(index.pin, files.known(db, index.id, under)) for index in indexes.active(db)]
            made_up, scanning = bool(keyvalue.MADE_UP_INODES.get(db)), keyvalue.SCANNING.get(db)
        per_index = [
            compare(found, rows, pin, settings.reading, made_up_inodes=made_up) for pin, rows in known
        ]
        if per_index[0].made_up_inodes != made_up:
            self._store(keyvalue.MADE_UP_INODES, True)
        new = per_index[0].changed.keys() - known[0][1].keys()
        if len(new) >= _MANY_FILES or (new and scanning is not None and not self._scanned_at):
            self._unrecorded |= new
            self._store(keyvalue.SCANNING, path_of(os.path.commonpath(list(self._unrecorded))))
        gone = {
            name: rows[name].size
            for changes, (_, rows) in zip(per_index, known, strict=True)
            for name in changes.gone
        }
        one_file = bool(under) and all(name == under for _, rows in known for name in rows)
        self._deletions.update(settings, under, gone, per_index[0].unreachable, one_file=one_file)
        if under not in found.files:
            self._debouncer.drop(under)
        now, epoch = self._clock.monotonic(), self._clock.now()
        for changes in per_index:
            for name, entry in (changes.changed | changes.recheck).items():
                self._debouncer.add(
                    name, entry, now, age=epoch - entry.changed_at, settle=settings.settle_seconds
                )
        return found

    def _take_requests(self, settings: Settings) -> None:
        unanswered = self._context.ledger.read(requests.unanswered)
        self._requests = {id: taken for id, taken in self._requests.items() if id in unanswered}
        for id, request in unanswered.items():
            if id in self._requests or not isinstance(request, Scan):
                continue
            if request.paths is None:
                self._scan_all(settings)
                awaited = self._debouncer.names()
            else:
                awaited = set(map(os.fsencode, request.paths))
                for name in awaited:
                    self._scan_path(settings, name)
                    self._debouncer.reschedule(name, LONG_AGO)
            if request.confirm_deletes and state_dir.is_confirming(settings.state):
                self._deletions.confirm()
                self._scan_all(settings)
            self._requests[id] = request, awaited

    def _record_stable_files(self, settings: Settings) -> None:
        context, now = self._context, self._clock.monotonic()
        # `sync` does not wait to see whether an unreadable file is only half copied.
        grace = settings.grace_seconds if context.is_daemon else 0
        observed: list[Observation] = []
        if not (batch := self._debouncer.next_batch(now)):
            return
        with context.ledger.snapshot() as db:
            unfinished = observations.must_finish_first(db, (name for name, _ in batch))
        for name, file in batch:
            try:
                if name in unfinished:
                    self._debouncer.defer(name, now)
                elif seen := hashing.hash_if_stable(settings, name, file, self._clock, grace, self._progress):
                    observed.append(seen)
                else:
                    self._debouncer.reschedule(name, now + 0.25)
            except hashing.FileChanged:
                self._scan_path(settings, name)
                if self._debouncer.get(name) is file:  # It equals the ledger's row again.
                    self._debouncer.drop(name)
        if not observed:
            return
        missing, moved = self._deletions.missing(), {}
        with context.ledger.transaction() as db:
            active, epoch = indexes.active(db), self._clock.now()
            for seen in observed:
                sources = {
                    observations.observe(db, i, seen, settings.reading, epoch, missing) for i in active
                }
                if old_names := {name for name in sources if name}:
                    files.remove(db, old_names, epoch, confirmed=True, moved_to=path_of(seen.name))
                    moved.update(dict.fromkeys(old_names, seen.name))
            if moved:
                moves = ((path_of(old), path_of(new)) for old, new in moved.items())
                self._folders.record_moves(settings, db, moves)
        for seen in observed:
            self._debouncer.drop(seen.name)
            for _, awaited in self._requests.values():
                awaited.discard(seen.name)
        self._deletions.files_arrived(set(moved))
        context.wake_scheduler.set()

    def _record_unfinished_work(self) -> None:
        """Tell searches which files the ledger is behind on."""
        now = self._clock.monotonic()
        self._store(
            keyvalue.CHANGING, sorted(map(path_of, self._debouncer.still_changing(now)))[:100] or None
        )
        if not self._debouncer.expects_files(now, self._unrecorded):
            self._unrecorded = set()
            self._store(keyvalue.SCANNING, None)

    def _store(self, key: keyvalue.Key[T], value: T | None) -> None:
        if self._context.ledger.read(key.get) != value:
            with self._context.ledger.transaction() as db:
                key.set(db, value)

    def _answer_requests(self) -> None:
        for id, (request, awaited) in list(self._requests.items()):
            whole_folder = request.paths is None
            if whole_folder and self._deletions.undecided:
                continue
            if not self._debouncer.expects_files(self._clock.monotonic(), awaited):
                with self._context.ledger.transaction() as db:
                    if whole_folder:
                        files.make_all_due(db, self._clock.now())
                    files.end_grace(db, map(os.fsencode, request.paths or ()), self._clock.now())
                    requests.answer(db, id, self._clock.now())
                del self._requests[id]
                self._context.wake_scheduler.set()
