"""The one thread that touches the folder. It turns hints and scans into rows of the ledger."""

import os
import threading
import time
from dataclasses import dataclass

from dropdex import folder
from dropdex.changes import compare
from dropdex.facts import expiry
from dropdex.folder import path_of
from dropdex.ledger import files, indexes, notes, requests
from dropdex.ledger.files import Sighting
from dropdex.ledger.requests import Look
from dropdex.settings import Settings
from dropdex_workers import ground, settling
from dropdex_workers.absences import Absences
from dropdex_workers.run import Run
from dropdex_workers.settling import Arrivals

_MOST_HINTS = 2_000  # Past this, one scan is cheaper.


@dataclass
class _Asked:
    request: Look
    awaited: set[bytes]
    answered: bool = False


class Lookout:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._hints: set[bytes] = set()
        self._taken: set[bytes] = set()
        self._requests: dict[int, Look] = {}
        self._asked: dict[int, _Asked] = {}
        self.arrivals = Arrivals()
        self._absences = Absences(run)
        self._scan_at = self._root_at = 0.0
        self._identity: str | None = None
        self._seen_with: tuple[Settings, list[int]] | None = None
        self.moved_at = time.time()  # When this thread last showed that no share has hung it.
        self.scanned_at = 0.0  # When the last scan began.
        self._events = None
        if run.stays:
            from dropdex_workers.events import Events

            self._events = Events(self.hint)

    def hint(self, name: bytes) -> None:
        with self._lock:
            self._hints.add(b"" if len(self._hints) >= _MOST_HINTS else name)
        self._wake.set()

    def ask(self, asked: dict[int, Look]) -> None:
        """The requests that are unanswered now."""
        if asked.keys() - self._requests.keys():
            self._wake.set()
        self._requests = asked

    def unsure_of(self, name: bytes) -> bool:
        """Whether the ledger may be behind the folder for this name."""
        places = (self._hints, self._taken, self.arrivals)
        return any(name in place for place in places) or self._absences.hides(name)

    @property
    def caught_up(self) -> bool:
        behind = self.arrivals.imminent(time.time()) or b"" in self._absences.blind
        return bool(self.scanned_at) and not behind

    def step(self) -> None:
        self._progress()
        now, settings = time.time(), self._run.settings()
        self._wake.clear()
        with self._lock:
            self._taken |= self._hints
            self._hints = set()
        self._check_root(settings, now)
        if b"" in self._taken or now >= self._scan_at:
            self._scan(settings)
        else:
            for name in self._taken:
                self._look(settings, name)
        self._taken = set()
        self._take_requests(settings)
        self._settle(settings)
        if not self._absences.judged:
            self._absences.remove(settings, self.arrivals.imminent(time.time()))
        self._absences.alert(settings, at_once=bool(self._asked))
        self._name_slow_files()
        self._answer()
        due = self.arrivals.due_at(now + 1) - time.time()
        if due > 0 and self._wake.wait(min(due, 0.1 if self._absences.undecided or self._asked else 1)):
            time.sleep(0.02)  # Events come in bursts.

    def _progress(self) -> None:
        self.moved_at = time.time()

    def _check_root(self, settings: Settings, now: float) -> None:
        """Scan when the folder, the settings or the indexes are no longer the same."""
        if now - self._root_at < 0.9:
            return
        self._root_at = now
        identity = ground.identity(settings)
        with self._run.ledger.snapshot() as db:
            seen_with = settings, [index.id for index in indexes.active(db)]
        if identity != self._identity and identity and self._events:
            self._events.follow(settings.knowledge)
        if identity != self._identity or seen_with != self._seen_with:
            self._scan_at = 0
        self._identity, self._seen_with = identity, seen_with
        blind = self._absences.blind  # No event tells of a mount. For many parts, one scan is cheaper.
        self._taken |= blind.keys() if len(blind) < 20 else {b""}
        if identity and expiry.sweep(settings, self._run.ledger, now):
            self._run.work.set()

    def _scan(self, settings: Settings) -> None:
        began = time.time()
        found = self._look(settings, b"")
        if not self._absences.blind:
            measured = ground.measure(settings, found.mounts)
            with self._run.ledger.transaction() as db:
                notes.GROUND.set(db, measured)
        took = time.time() - began
        self._scan_at = began + took + max(settings.scan_seconds, took * 20)  # Less often on a slow share.
        self.scanned_at = began

    def _look(self, settings: Settings, under: bytes) -> folder.Survey:
        if under and folder.is_ignored(under, settings):
            return folder.Survey()
        found = folder.survey(settings, under, self._progress)
        with self._run.ledger.snapshot() as db:
            active = indexes.active(db)
            known = [files.known(db, index.id, under) for index in active]
        every = [
            compare(found, k, index.pin, settings.reading) for k, index in zip(known, active, strict=True)
        ]
        gone = set().union(*(changes.gone for changes in every))
        one_file = bool(under) and all(name == under for rows in known for name in rows)
        self._absences.note(settings, under, gone, every[0].blind, one_file=one_file)
        if under not in found.files:
            self.arrivals.drop(under)
        now = time.time()
        for changes in every:
            for name, entry in (changes.changed | changes.unopened).items():
                self.arrivals.notice(name, entry, now, settings.settle_seconds)
        return found

    def _take_requests(self, settings: Settings) -> None:
        for id, request in self._requests.items():
            if id in self._asked:
                continue
            if request.paths is None:
                self._scan(settings)
                awaited = self.arrivals.names()
            else:
                awaited = set(map(os.fsencode, request.paths))
                for name in awaited:
                    self._look(settings, name)
                    self.arrivals.look_again(name, 0)
            if request.confirm_deletes:
                self._absences.confirm()
                self._scan(settings)
            self._asked[id] = _Asked(request, awaited)

    def _settle(self, settings: Settings) -> None:
        now = time.time()
        grace = settings.grace_seconds if self._run.stays else 0
        sightings: list[Sighting] = []
        for name, file in self.arrivals.next_batch(now):
            try:
                if sighting := settling.sight(settings, name, file, now, grace, self._progress):
                    sightings.append(sighting)
                else:
                    self.arrivals.look_again(name, now + 0.25)
            except settling.FileChanged:
                self._look(settings, name)
                if self.arrivals.get(name) is file:  # It is the same as the ledger's again.
                    self.arrivals.drop(name)
        if sightings:
            with self._run.ledger.transaction() as db:
                for index in indexes.active(db):
                    for sighting in sightings:
                        files.observe(db, index, sighting, settings.reading, time.time())
            for sighting in sightings:
                self.arrivals.drop(sighting.name)
            self._absences.judged = False
            self._run.work.set()

    def _name_slow_files(self) -> None:
        now, run = time.time(), self._run
        paths = sorted(map(path_of, self.arrivals.slow(now)))[:100] or None
        with run.ledger.snapshot() as db:
            same = notes.UNSETTLED.get(db) == paths
        if not same:
            with run.ledger.transaction() as db:
                notes.UNSETTLED.set(db, paths)

    def _answer(self) -> None:
        now = time.time()
        self._asked = {id: asked for id, asked in self._asked.items() if id in self._requests}
        for id, asked in self._asked.items():
            if asked.request.paths is None and self._absences.undecided:
                continue
            if not asked.answered and not self.arrivals.imminent(now, asked.awaited):
                with self._run.ledger.transaction() as db:
                    if asked.request.paths is None:
                        files.hasten(db, now)
                    requests.answer(db, id, now)
                asked.answered = True
                self._run.work.set()
