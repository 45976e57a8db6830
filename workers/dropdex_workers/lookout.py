"""The one thread that touches the folder. It turns hints and scans into rows of the ledger."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dropdex import folder
from dropdex.changes import compare
from dropdex.facts import expiry
from dropdex.folder import is_under, path_of
from dropdex.ledger import files, indexes, notes, requests
from dropdex.ledger.files import Sighting
from dropdex.ledger.requests import Look
from dropdex.settings import Settings
from dropdex.status import folder_missing
from dropdex_workers import deletions, ground, settling
from dropdex_workers.run import Run
from dropdex_workers.settling import SLOW_SECONDS, Unsettled

_MOST_HINTS = 2_000  # Past this, one scan is cheaper.
_SLICE_SECONDS = 0.1  # Of hashing, before the ledger hears of it and fresher files get their turn.
_BLIND_SECONDS = 2  # A folder that is back within this time, as after a swap, was never missing.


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
        self._unsettled: dict[bytes, Unsettled] = {}
        self._gone: dict[bytes, float] = {}
        self._blind: dict[bytes, str] = {}
        self._blind_since = self._scan_at = self._root_at = 0.0
        self._files_before = 0
        self._judged = False  # Nothing has changed since the guard last ruled.
        self._identity: str | None = None
        self._seen_with: tuple[Settings, list[int]] | None = None
        self.moved_at = time.time()  # When this thread last showed that no share has hung it.
        self.scanned = False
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
        places = (self._hints, self._taken, self._unsettled)
        return any(name in place for place in places) or any(
            is_under(name, blind) for blind in list(self._blind)
        )

    @property
    def caught_up(self) -> bool:
        return self.scanned and not (
            self._hints or self._taken or self._unsettled or self._gone or self._blind
        )

    def step(self) -> None:
        self._progress()
        now, settings = time.time(), self._run.settings()
        if self._run.disk_low:
            self._run.stopping.wait(0.5)
            return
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
        self._remove_gone(settings)
        self._report(settings)
        self._answer()
        due = min((file.look_at for file in self._unsettled.values()), default=now + 1) - time.time()
        if due > 0 and self._wake.wait(
            min(due, 0.1 if (self._gone and not self._judged) or self._asked else 1)
        ):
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
        self._taken |= self._blind.keys()  # No event tells of a mount.
        if identity and expiry.sweep(settings, self._run.ledger, now):
            self._run.work.set()

    def _scan(self, settings: Settings) -> None:
        began = time.time()
        found = self._look(settings, b"")
        if not self._blind:
            measured = ground.measure(settings, found.mounts)
            with self._run.ledger.transaction() as db:
                notes.GROUND.set(db, measured)
        took = time.time() - began
        self._scan_at = (
            began + took + max(settings.scan_seconds, took * 20)
        )  # A slow share is scanned less often.
        self.scanned = True

    def _look(self, settings: Settings, under: bytes) -> folder.Survey:
        if under and folder.is_ignored(under, settings):
            return folder.Survey()
        found = folder.survey(settings, under, self._progress)
        with self._run.ledger.snapshot() as db:
            active = indexes.active(db)
            every = [compare(found, files.known(db, i.id, under), i.pin, settings.reading) for i in active]
            gone = set().union(*(changes.gone for changes in every))
            if gone and not self._gone:
                self._files_before = files.count(db, active[0].id)
            stood_on = notes.GROUND.get(db)
        now, blind = time.time(), every[0].blind
        # One file that is there or gone is the common case, and must not cost a pass over all that are gone.
        if under in gone and len(gone) == 1 and not self._blind:
            self._judged &= under in self._gone
            self._gone.setdefault(under, now)
        elif under in found.files and not (gone or blind or self._blind):
            self._judged &= self._gone.pop(under, None) is None
        else:
            lost = ground.lost(settings, stood_on) if gone else {}
            blind |= {part: why for part, why in lost.items() if any(is_under(name, part) for name in gone)}
            was_gone = self._gone
            self._gone = {name: at for name, at in was_gone.items() if not is_under(name, under)}
            self._gone |= {name: was_gone.get(name, now) for name in gone if not _hidden(name, blind)}
            self._judged &= self._gone == was_gone
            self._blind = {
                name: why for name, why in self._blind.items() if not is_under(name, under)
            } | blind
        for changes in every:
            for name, entry in (changes.changed | changes.unopened).items():
                self._unsettled[name] = settling.notice(
                    entry, self._unsettled.get(name), now, settings.settle_seconds
                )
        return found

    def _take_requests(self, settings: Settings) -> None:
        for id, request in self._requests.items():
            if id in self._asked:
                continue
            if request.paths is None:
                self._scan(settings)
                awaited = set(self._unsettled)
            else:
                awaited = set(map(os.fsencode, request.paths))
                for name in awaited:
                    self._look(settings, name)
                    if file := self._unsettled.get(name):
                        file.look_at = 0
            if request.confirm_deletes:
                self._confirm(settings)
            self._asked[id] = _Asked(request, awaited)

    def _confirm(self, settings: Settings) -> None:
        """What cannot be seen is gone for good."""
        with self._run.ledger.transaction() as db:
            names = {
                name
                for i in indexes.active(db)
                for part in self._blind
                for name in files.known(db, i.id, part)
            }
            deletions.let_through(db, names | self._gone.keys(), time.time(), confirmed=True)
            notes.GROUND.set(db, None)
        self._scan(settings)
        self._run.work.set()

    def _settle(self, settings: Settings) -> None:
        now = time.time()
        grace = settings.grace_seconds if self._run.stays else 0
        ripe = [(name, file) for name, file in self._unsettled.items() if file.look_at <= now]
        sightings: list[Sighting] = []
        for name, file in sorted(ripe, key=lambda item: (-item[1].first_seen, item[1].entry.size)):
            try:
                if sighting := settling.sight(settings, name, file, now, grace, self._progress):
                    sightings.append(sighting)
                else:
                    file.look_at = now + 0.25
            except settling.FileChanged:
                self._look(settings, name)
                if self._unsettled[name] is file:  # It is gone, or the same as the ledger's again.
                    del self._unsettled[name]
            if time.time() - now > _SLICE_SECONDS or len(sightings) >= 300:
                break
        if sightings:
            with self._run.ledger.transaction() as db:
                for index in indexes.active(db):
                    for sighting in sightings:
                        files.observe(db, index, sighting, settings.reading, time.time())
            for sighting in sightings:
                del self._unsettled[sighting.name]
            self._judged = False
            self._run.work.set()

    def _arriving(self, names: Iterable[bytes], now: float) -> bool:
        """Whether any of these is about to reach the ledger, and is not just a file that goes on changing."""
        waiting = (self._unsettled.get(name) for name in names)
        return any(file and (file.look_at <= now or now - file.first_seen < SLOW_SECONDS) for file in waiting)

    def _remove_gone(self, settings: Settings) -> None:
        now = time.time()
        if self._judged or not self.scanned:
            return
        if self._gone:
            # A delete may be half of a save, or the start of `rm -r`.
            times = self._gone.values()
            if now - max(times) < settings.settle_seconds and now - min(times) < 2:
                return
            with self._run.ledger.snapshot() as db:
                stood_on = notes.GROUND.get(db)
            lost = ground.lost(settings, stood_on)
            if any(_hidden(name, lost) for name in self._gone):
                self._scan(settings)
        arriving = self._arriving(self._unsettled, now)
        with self._run.ledger.transaction() as db:
            if not self._gone and (self._blind or notes.HELD_AGAINST.get(db) is None):
                self._judged = True
                return
            mass = deletions.judge(db, indexes.active(db)[0].id, self._gone, self._files_before, now)
            if mass and arriving:  # They may be the same files, moved.
                return
            if mass:
                deletions.hold(db, *mass, now)
                self._gone = dict.fromkeys(mass[0], now) | self._gone
            else:
                deletions.let_through(db, self._gone, now, confirmed=False)
                self._gone = {}
        self._judged = True
        self._run.work.set()

    def _report(self, settings: Settings) -> None:
        now, run = time.time(), self._run
        self._blind_since = (self._blind_since or now) if self._blind else 0
        if not self._blind:
            run.no_fault("folder_missing")
        elif self._asked or now - self._blind_since >= _BLIND_SECONDS:
            run.fault(folder_missing(settings, self._blind), paths=self._unseen_paths())
        slow = [name for name, file in self._unsettled.items() if file.look_at > now > file.first_seen + 2]
        paths = sorted(map(path_of, slow))[:100] or None
        with run.ledger.snapshot() as db:
            same = notes.UNSETTLED.get(db) == paths
        if not same:
            with run.ledger.transaction() as db:
                notes.UNSETTLED.set(db, paths)

    def _unseen_paths(self) -> Iterator[str]:
        db = self._run.ledger.db
        for part in self._blind:
            known = files.known(db, indexes.active(db)[0].id, part)
            yield from [file.path for file in known.values()] or [path_of(part)] * bool(part)

    def _answer(self) -> None:
        now = time.time()
        self._asked = {id: asked for id, asked in self._asked.items() if id in self._requests}
        for id, asked in self._asked.items():
            if asked.request.paths is None and self._gone and not self._judged:
                continue
            if not asked.answered and not self._arriving(asked.awaited, now):
                with self._run.ledger.transaction() as db:
                    if asked.request.paths is None:
                        files.hasten(db, now)
                    requests.answer(db, id, now)
                asked.answered = True
                self._run.work.set()


def _hidden(name: bytes, blind: dict[bytes, str]) -> bool:
    return any(is_under(name, part) for part in blind)
