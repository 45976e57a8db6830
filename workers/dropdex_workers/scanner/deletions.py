"""Removes missing files from the ledger, unless their folder is unreachable or too many vanished at once."""

import math
from collections.abc import Collection, Iterator

from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.folder import changes, mounts
from dropdex.folder.changes import MASS_DELETE_FILES, MASS_DELETE_SECONDS
from dropdex.folder.scan import is_ignored, is_under, is_unreachable, path_of
from dropdex.ledger import Db, alerts, keyvalue
from dropdex.ledger.pipeline import files, indexes, removals
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.status import folder_missing
from dropdex.text.phrases import counted
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scanner.debounce import Debouncer

_UNREACHABLE_SECONDS = 2  # A folder that is back within this time, as after a swap, opens no alert.
_MOVE_SECONDS = 10  # How long a delete waits for a new file of the same size, which may be the same file.
_REFILL_SECONDS = 60  # How long the alert for a mass deletion waits while new files are arriving.
_GATHER_SECONDS = 2  # The longest that a delete waits for the rest of the same `rm -r`.


class DeletionGuard:
    def __init__(self, context: WatcherContext) -> None:
        self._context, self._clock = context, context.clock
        self.unreachable: dict[bytes, str] = {}  # The files and folders that cannot be scanned, and why.
        self.has_news = True  # Something has changed since the last decision.
        self._missing: dict[bytes, float] = {}  # With the monotonic time at which each was first missed.
        self._sizes: dict[bytes, int] = {}  # Of the missing files.
        self._moved_at = LONG_AGO  # When a missing file was last found under another name.
        self._unreachable_since: float | None = None
        self._files_before = 0  # Counted before new files are added, so that a swapped folder is caught.
        self._began_at = 0.0  # When the first of the missing files was missed, in seconds since the epoch.

    @property
    def undecided(self) -> bool:
        return bool(self._missing) and self.has_news

    def is_unreachable(self, name: bytes) -> bool:
        return is_unreachable(name, self.unreachable)

    def missing(self) -> Collection[bytes]:
        return self._missing.keys()

    def files_arrived(self, moved_from: set[bytes]) -> None:
        self.has_news = True
        for name in moved_from:
            del self._missing[name]
            self._moved_at = self._clock.monotonic()

    def update(
        self,
        settings: Settings,
        under: bytes,
        gone: dict[bytes, int],
        unreachable: dict[bytes, str],
        *,
        one_file: bool,
    ) -> None:
        """Replace what is known at and below the name `under` with a scan's result. `gone` has the sizes."""
        now = self._clock.monotonic()
        if gone and not self._missing:
            self._sizes, self._began_at = {}, self._clock.now()
            with self._context.ledger.snapshot() as db:
                self._files_before = files.count(db, indexes.active(db)[0].id)
        self._sizes |= gone
        if one_file and not (unreachable or self.unreachable):  # The common case takes constant time.
            self.has_news |= (under in self._missing) != bool(gone)
            if gone:
                self._missing.setdefault(under, now)
            else:
                self._missing.pop(under, None)
            return
        unreachable = unreachable | self._unmounted(settings, gone)
        missing = {name: at for name, at in self._missing.items() if not is_under(name, under)}
        missing |= {
            name: self._missing.get(name, now) for name in gone if not is_unreachable(name, unreachable)
        }
        self.has_news |= missing != self._missing
        self._missing = missing
        elsewhere = {part: why for part, why in self.unreachable.items() if not is_under(part, under)}
        self.unreachable = elsewhere | unreachable

    def decide(self, settings: Settings, arriving: Debouncer) -> None:
        """Remove the missing files, hold them back, or wait to see whether they were moved."""
        now = self._clock.monotonic()
        first, last = min(self._missing.values(), default=now), max(self._missing.values(), default=now)
        if self._missing:
            # A delete may be the first half of a save, or the first of many.
            if now - last < settings.settle_seconds and now - first < _GATHER_SECONDS:
                return
            sizes = {self._sizes.get(name, -1) for name in self._missing}
            if now - max(first, self._moved_at) < _MOVE_SECONDS and arriving.has_size(sizes):
                return
            self.unreachable = self.unreachable | self._unmounted(settings, self._missing)
            self._missing = {name: at for name, at in self._missing.items() if not self.is_unreachable(name)}
        with self._context.ledger.transaction() as db:
            self._remove_for_good(db, {name for name in self._missing if is_ignored(name, settings)})
            if self._missing or (not self.unreachable and keyvalue.FILES_BEFORE_DELETE.get(db)):
                if not (mass_delete := self._mass_delete(db)):
                    self._remove(db, set(self._missing))
                elif now - first < _REFILL_SECONDS and arriving.expects_files(now):
                    return
                else:
                    self._hold(db, *mass_delete)
        self.has_news = False
        self._context.wake_scheduler.set()

    def confirm(self) -> None:
        """Remove every missing or unreachable file, for `sync --confirm-deletes`."""
        with self._context.ledger.transaction() as db:
            names = set(self._missing)
            for index in indexes.active(db):
                names.update(*(files.known(db, index.id, part) for part in self.unreachable))
            self._remove(db, names)
            removals.forget_all(db)
            keyvalue.FOLDER_IDENTITY.set(db, None)
        self._context.wake_scheduler.set()

    def update_alert(self, settings: Settings, *, at_once: bool) -> None:
        if not self.unreachable:
            self._unreachable_since = None
            self._context.resolve_alert(AlertKind.FOLDER_MISSING)
            return
        now = self._clock.monotonic()
        if self._unreachable_since is None:
            self._unreachable_since = now
        if at_once or now - self._unreachable_since >= _UNREACHABLE_SECONDS:
            self._context.open_alert(
                folder_missing(settings, self.unreachable), paths=self._unreachable_paths()
            )

    def _mass_delete(self, db: Db) -> tuple[set[bytes], int] | None:
        """If too many files were lost: those files, and how many files there were before."""
        index_id = indexes.active(db)[0].id
        removed = removals.since(db, index_id, self._clock.now() - MASS_DELETE_SECONDS)
        if len(self._missing) + len(removed) < MASS_DELETE_FILES:
            return None
        lost = changes.lost(self._missing, files.contents(db, index_id), removed)
        before = keyvalue.FILES_BEFORE_DELETE.get(db) or self._files_before + len(lost & removed.keys())
        # Files that came during a held deletion, as with a checkout of another branch, were not part of `before`.
        newer = lost & files.added_since(db, index_id, keyvalue.DELETE_BEGAN_AT.get(db) or math.inf)
        if changes.is_mass_delete(len(lost - newer), before):
            keyvalue.FILES_BEFORE_DELETE.set(db, before)
            keyvalue.DELETE_BEGAN_AT.set(db, keyvalue.DELETE_BEGAN_AT.get(db) or self._began_at)
            return lost, max(before + len(newer), len(lost))
        self._remove_for_good(db, newer & self._missing.keys())
        return None

    def _remove_for_good(self, db: Db, names: set[bytes]) -> None:
        """Remove files that were not lost, and so never count towards a mass deletion."""
        files.remove(db, names, self._clock.now(), confirmed=True)
        self._missing = {name: at for name, at in self._missing.items() if name not in names}

    def _hold(self, db: Db, lost: set[bytes], before: int) -> None:
        removals.restore(db, lost, self._clock.now())
        problem = Problem(
            AlertKind.MASS_DELETE,
            f"{len(lost):,} of {before:,} files vanished within minutes. They do not answer, and their data is kept.",
            "Put them back. If you meant to delete them, run `dropdex sync --confirm-deletes`.",
        )
        alerts.open_fault(db, problem, self._clock.now(), paths=map(path_of, lost))
        self._missing = dict.fromkeys(lost, self._clock.monotonic()) | self._missing

    def _remove(self, db: Db, names: set[bytes]) -> None:
        files.remove(db, names, self._clock.now(), confirmed=False)
        keyvalue.FILES_BEFORE_DELETE.set(db, None)
        keyvalue.DELETE_BEGAN_AT.set(db, None)
        alerts.resolve(db, AlertKind.MASS_DELETE, self._clock.now())
        self._missing = {}
        if names:
            what = path_of(min(names)) if len(names) == 1 else counted(len(names), "file")
            log("removed", f"Removed {what}.", files=len(names))

    def _unmounted(self, settings: Settings, gone: Collection[bytes]) -> dict[bytes, str]:
        last = self._context.ledger.read(keyvalue.FOLDER_IDENTITY.get) if gone else None
        return mounts.unmounted(settings, last, gone)

    def _unreachable_paths(self) -> Iterator[str]:
        with self._context.ledger.snapshot() as db:
            known = {part: files.known(db, indexes.active(db)[0].id, part) for part in self.unreachable}
        for part, below in known.items():
            yield from (file.path for file in below.values()) if below or not part else [path_of(part)]
