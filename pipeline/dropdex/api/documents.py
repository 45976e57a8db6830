"""Adds, moves, removes and restores the documents in knowledge/, for a view whose scopes have been checked."""

import hashlib
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from dropdex import readers
from dropdex.api import index_wait
from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex.facts.files import check_mounted
from dropdex.folder import renames, trash, uploads, writer
from dropdex.folder.scan import Entry
from dropdex.ledger import Ledger
from dropdex.ledger.answers import file_states
from dropdex.ledger.answers.document_cards import cards_in
from dropdex.ledger.answers.filtered_files import is_hidden
from dropdex.ledger.pipeline import files, indexes, removals
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, excluded_error, parse_scope, within
from dropdex.model.results.reports import FileReport
from dropdex.model.results.trash import TrashedFile
from dropdex.readers import formats
from dropdex.readers.dispatch import implied_format, rule_for
from dropdex.readers.secrets.key_files import name_kind
from dropdex.status.listing import current_reports

_WRITTEN_AS_TEXT = ("text", "markdown", "csv", "html", "json")
_UPLOAD_WAIT_SECONDS = 600
_MOVE_WAIT_SECONDS = 45  # The API answers within a minute.


@dataclass(frozen=True)
class Documents:
    """A change raises an error only if it was not made. Its report says why a file cannot be searched."""

    settings: Settings
    ledger: Ledger
    filter: Filter

    def add(self, text: str, scope: str, name: str | None, overwrite: bool) -> FileReport:
        """Without a name the text decides it, so adding it again adds nothing. Raises unless it is indexed."""
        data = text.encode(errors="replace")
        name = name or hashlib.sha256(data).hexdigest()[:12]
        path = parse_scope(f"{scope}/{name}" + ("" if formats.implied(name) in _WRITTEN_AS_TEXT else ".md"))
        if refusal := readers.refusal(path, len(data), self.settings.reading):
            raise UsageError(refusal.code, refusal.about(path).message, refusal.remedy)
        saved = self._save([data], len(data), path, overwrite)
        with index_wait.wait_until_indexed(self.settings, self.ledger, saved, timeout=math.inf):
            del data  # It may be large, and the wait long.
        with self.ledger.snapshot() as db:
            index = indexes.live(db)
            reports = dict(file_states.reports(db, index.id, (path,))) if index else {}
        return reports.get(saved, FileReport(path, "pending"))  # Somebody may have moved it already.

    def upload(
        self, pieces: Iterable[bytes], size: int | None, path: str, overwrite: bool, wait: bool
    ) -> FileReport:
        return self._report(path, self._save(pieces, size, path, overwrite), wait and _UPLOAD_WAIT_SECONDS)

    def move(self, source: str, target: str, overwrite: bool, wait: bool, originals: bool) -> FileReport:
        """`originals` is the right to see what the index leaves out of a file."""
        self._require_plain_view("move")
        with writer.write_lock(self.settings):
            old = self._present(source)
            new = self._name(target, instead_of=old)
            if not originals and self._may_reveal(source, target):
                message = f"As {target}, the file could show what the index leaves out of {source}."
                remedy = (
                    "Keep its extension and the `include` of its folder, or use a token with --originals."
                )
                raise UsageError("scope_denied", message, remedy)
            if old != new:
                uploads.move(self.settings, old, new, overwrite)
        # The watcher hears of both names at once, and so passes the file's version on to the new one.
        with suppress(Unavailable):
            index_wait.notify_watcher(self.settings, self.ledger, old, new)
        return self._report(target, new, wait and _MOVE_WAIT_SECONDS)

    def remove(self, path: str) -> TrashedFile:
        with writer.write_lock(self.settings):
            kept = uploads.remove(self.settings, name := self._present(path))
            # Without this, the file still does not answer, but it would count towards a mass deletion.
            with suppress(Unavailable), self.ledger.transaction() as db:
                files.remove(db, [name], time.time(), confirmed=True)
                removals.forget(db, name)
        return kept

    def restore(self, path: str, id: str | None, wait: bool) -> FileReport:
        self._require_plain_view("restore")
        with writer.write_lock(self.settings):
            name = self._name(path)
            notes = (note for note in self._notes((path,)) if note.file.path == path)
            if (note := next((note for note in notes if id in (None, note.file.id)), None)) is None:
                remedy = "A file is kept for 30 days after dropdex removes or overwrites it."
                raise UsageError("no_such_file", f"The trash has no such file from {path}.", remedy)
            uploads.restore(self.settings, name, note)
        return self._report(path, name, wait and _MOVE_WAIT_SECONDS)

    def trashed(self, scopes: Scopes) -> list[TrashedFile]:
        return [] if self._has_conditions else [note.file for note in self._notes(scopes)]

    def _notes(self, scopes: Scopes) -> list[trash.Note]:
        def is_excluded(path: str) -> bool:
            """Its folder may have been renamed since, to a name that is excluded."""
            paths = (path, *renames.followed(self.settings.state, [path]))
            return any(within(each, self.filter.exclude) for each in paths)

        notes = (note for note in trash.notes(self.settings, time.time()) if within(note.file.path, scopes))
        return [note for note in notes if not (self.filter.exclude and is_excluded(note.file.path))]

    def _save(self, pieces: Iterable[bytes], size: int | None, path: str, overwrite: bool) -> bytes:
        name = self._name(path)
        if overwrite and self._is_hidden(path, name):
            raise UsageError("scope_denied", f"This view may not overwrite {path}.", "Use another name.")
        uploads.save(self.settings, name, pieces, size, overwrite)
        return name

    def _name(self, path: str, instead_of: bytes | None = None) -> bytes:
        """The name on disk of a path that may be changed."""
        if within(path, self.filter.exclude):
            raise excluded_error(path)
        writer.check_watched(self.settings, path)
        name = writer.resolve_name(self.settings, path, instead_of)
        check_mounted(self.settings, self.ledger, name)
        return name

    def _present(self, path: str) -> bytes:
        name = self._name(path)
        if not uploads.existing(self.settings, name) or self._is_hidden(path, name):
            raise UsageError(
                "no_such_file", f"There is no file {path}.", "It may have been moved or removed."
            )
        return name

    @property
    def _has_conditions(self) -> bool:
        return bool(self.filter.view_where or self.filter.view_since)

    def _is_hidden(self, path: str, name: bytes) -> bool:
        """Whether a file is there that is not known to meet the view's conditions."""
        if not (self._has_conditions and (found := uploads.existing(self.settings, name))):
            return False
        with self.ledger.snapshot() as db:
            cards = cards_in(db, index.id, (path,)) if (index := indexes.live(db)) else []
        return all(card.stamp != Entry.of(found).stamp or is_hidden(card, self.filter) for card in cards)

    def _require_plain_view(self, action: str) -> None:
        """A hidden file may be at any path, so a refusal of only some paths would show where."""
        if self._has_conditions:
            message = f"A view with `where` or `since` may not {action} files."
            raise UsageError("scope_denied", message, "Use a view with only scopes and `exclude`.")

    def _may_reveal(self, source: str, target: str) -> bool:
        """A file's path decides how it is read: a page's comments are left out, but not those of page.txt."""
        reading = self.settings.reading
        if set(rule_for(target, reading).include or ()) - set(rule_for(source, reading).include or ()):
            return True
        return len(
            {(implied_format(path, reading), name_kind(path)) for path in (source, target)}
        ) > 1 and any(
            file.left_out
            or (file.problem and file.problem.code in ("key_file", "not_shown"))
            or file.state == "pending"
            for file in current_reports(self.settings, self.ledger, [source])
        )

    def _report(self, path: str, name: bytes, seconds: float) -> FileReport:
        cause = None
        try:
            if seconds:
                with index_wait.wait_until_indexed(self.settings, self.ledger, name, timeout=seconds):
                    pass
            else:
                index_wait.notify_watcher(self.settings, self.ledger, name)
        except UsageError:
            pass  # It failed or was skipped, and the ledger has the cause.
        except Unavailable as error:
            cause = error.problem
        report = next(iter(current_reports(self.settings, self.ledger, [path])), FileReport(path, "pending"))
        unexplained = report.problem and report.problem.code == "pending"
        return replace(report, problem=cause) if cause and unexplained else report
