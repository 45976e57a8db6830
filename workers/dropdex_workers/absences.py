"""Files that are no longer seen. They are removed, unless their folder is away or too many went at once."""

import time
from collections.abc import Iterator

from dropdex import changes
from dropdex.changes import MASS_DELETE_FILES, MASS_DELETE_SECONDS
from dropdex.errors import Problem
from dropdex.folder import is_hidden, is_ignored, is_under, path_of
from dropdex.ledger import Db, alerts, files, indexes, notes
from dropdex.logs import log
from dropdex.redaction import counted
from dropdex.settings import Settings
from dropdex.status import folder_missing
from dropdex_workers import ground
from dropdex_workers.run import Run

_BLIND_SECONDS = 2  # A folder that is back within this time, as after a swap, was never missing.
_GATHER_SECONDS = 2  # The longest that a delete waits for others of the same `rm -r`.


class Absences:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.gone: dict[bytes, float] = {}  # With the time at which each was first missed.
        self.blind: dict[bytes, str] = {}  # The parts of the folder that cannot be seen, and why.
        self.judged = False  # Nothing has changed since the guard last ruled.
        self._blind_since = 0.0
        self._files_before = 0  # Counted before the newest arrivals, so that a swapped folder is caught.

    @property
    def undecided(self) -> bool:
        return bool(self.gone) and not self.judged

    def hides(self, name: bytes) -> bool:
        return is_hidden(name, self.blind)

    def note(
        self, settings: Settings, under: bytes, gone: set[bytes], blind: dict[bytes, str], *, one_file: bool
    ) -> None:
        """Take what a look at or below one name has found, in place of what was known there."""
        now = time.time()
        if gone and not self.gone:
            with self._run.ledger.snapshot() as db:
                self._files_before = files.count(db, indexes.active(db)[0].id)
        # The common case must not cost a pass over all that are gone.
        if one_file and not (blind or self.blind):
            self.judged &= (under in self.gone) == bool(gone)
            self.gone.setdefault(under, now) if gone else self.gone.pop(under, None)
            return
        lost = self._lost_ground(settings) if gone else {}
        blind = blind | {
            part: why for part, why in lost.items() if any(is_under(name, part) for name in gone)
        }
        elsewhere = {name: at for name, at in self.gone.items() if not is_under(name, under)}
        here = {name: self.gone.get(name, now) for name in gone if not is_hidden(name, blind)}
        self.judged &= self.gone == elsewhere | here
        self.gone = elsewhere | here
        self.blind = {part: why for part, why in self.blind.items() if not is_under(part, under)} | blind

    def remove(self, settings: Settings, arriving: bool) -> None:
        """Remove what is gone, or hold it back. While files are `arriving`, they may be the same ones, moved."""
        now = time.time()
        if self.judged:
            return
        if self.gone:
            # A delete may be half of a save, or the start of many.
            first, last = min(self.gone.values()), max(self.gone.values())
            if now - last < settings.settle_seconds and now - first < _GATHER_SECONDS:
                return
            lost = self._lost_ground(settings)
            self.blind |= {
                part: why for part, why in lost.items() if any(is_under(n, part) for n in self.gone)
            }
            self.gone = {name: at for name, at in self.gone.items() if not self.hides(name)}
        with self._run.ledger.transaction() as db:
            # Files that the settings now leave out were not lost.
            ignored = {name for name in self.gone if is_ignored(name, settings)}
            files.remove(db, ignored, now, confirmed=True)
            self.gone = {name: at for name, at in self.gone.items() if name not in ignored}
            if self.gone or (not self.blind and notes.HELD_AGAINST.get(db)):
                mass = self._mass_delete(db, now)
                if mass and arriving:
                    return
                self._hold(db, *mass, now) if mass else self._let_through(db, set(self.gone), now)
        self.judged = True
        self._run.work.set()

    def confirm(self) -> None:
        """A person says that all which cannot be seen is gone for good."""
        with self._run.ledger.transaction() as db:
            unseen = {
                name
                for i in indexes.active(db)
                for part in self.blind
                for name in files.known(db, i.id, part)
            }
            self._let_through(db, unseen | self.gone.keys(), time.time())
            files.forget_removals(db)
            notes.GROUND.set(db, None)
        self._run.work.set()

    def alert(self, settings: Settings, at_once: bool) -> None:
        now = time.time()
        self._blind_since = (self._blind_since or now) if self.blind else 0
        if not self.blind:
            self._run.no_fault("folder_missing")
        elif at_once or now - self._blind_since >= _BLIND_SECONDS:
            self._run.fault(folder_missing(settings, self.blind), paths=self._unseen_paths())

    def _mass_delete(self, db: Db, now: float) -> tuple[set[bytes], int] | None:
        """The lost files and how many there had been, if that is too many."""
        index_id = indexes.active(db)[0].id
        removed = files.removed_since(db, index_id, now - MASS_DELETE_SECONDS)
        if len(self.gone) + len(removed) < MASS_DELETE_FILES:
            return None
        lost = changes.lost(self.gone, files.contents(db, index_id), removed)
        before = notes.HELD_AGAINST.get(db) or self._files_before + len(lost & removed.keys())
        return (lost, before) if changes.is_mass_delete(len(lost), before) else None

    def _hold(self, db: Db, lost: set[bytes], before: int, now: float) -> None:
        files.restore(db, lost, now)
        notes.HELD_AGAINST.set(db, before)
        problem = Problem(
            "mass_delete",
            f"{len(lost):,} of {before:,} files vanished within minutes. They still answer: nothing is removed.",
            "Put them back. If they were meant to go, run `dropdex sync --confirm-deletes`.",
        )
        alerts.open_fault(db, problem, now, paths=map(path_of, lost))
        self.gone = dict.fromkeys(lost, now) | self.gone

    def _let_through(self, db: Db, names: set[bytes], now: float) -> None:
        files.remove(db, names, now, confirmed=False)
        notes.HELD_AGAINST.set(db, None)
        alerts.resolve(db, "mass_delete", now)
        self.gone = {}
        if names:
            what = path_of(min(names)) if len(names) == 1 else counted(len(names), "file")
            log("removed", f"Removed {what}.", files=len(names))

    def _lost_ground(self, settings: Settings) -> dict[bytes, str]:
        with self._run.ledger.snapshot() as db:
            stood_on = notes.GROUND.get(db)
        return ground.lost(settings, stood_on)

    def _unseen_paths(self) -> Iterator[str]:
        with self._run.ledger.snapshot() as db:
            known = {part: files.known(db, indexes.active(db)[0].id, part) for part in self.blind}
        for part, below in known.items():
            yield from (file.path for file in below.values()) if below or not part else [path_of(part)]
