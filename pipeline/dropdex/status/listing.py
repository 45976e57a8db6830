"""Each file's report: its row in the ledger, corrected by what has happened in the folder since."""

from collections.abc import Iterable
from dataclasses import replace

from dropdex.alerts import views
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.folder import scan
from dropdex.folder.changes import Changes
from dropdex.folder.scan import path_of
from dropdex.ledger import Db, Ledger, alerts, history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import FileReport
from dropdex.status.unrecorded import look_at

START = "Run `dropdex sync`, or start `dropdex up`."
_WAIT = "Wait for the watcher."
_DELETED = "deleted", "is gone from the folder"


def file_reports(
    settings: Settings, db: Db, index: Index | None, changes: Changes | None, scopes: Scopes, watched: bool
) -> list[FileReport]:
    """Every view of a file's state comes from here. Sorted by path.

    Without the `changes` of a scan, those that the watcher has noted are used.
    """
    reports = dict(file_states.reports(db, index.id, scopes)) if index else {}
    remedy = _WAIT if watched else START
    changing = set(keyvalue.CHANGING.get(db) or ()) if watched else set()
    held = next((row for row in alerts.select(db) if row.kind == AlertKind.MASS_DELETE), None)
    if changes:
        changed, gone = set(changes.changed), changes.gone
    else:
        names = {file.path: name for name, file in reports.items()}
        changed = {names.get(path, path.encode()) for path in changing}
        gone = {names[path] for path in (alerts.paths(db, held.id) if held else ()) if path in names}
    for name in changed | gone:
        if within(path := path_of(name), scopes):
            was = reports.get(name) or FileReport(path, "pending")
            if changes and name in changes.reread:  # It has the same bytes, so it still answers.
                reports[name] = replace(was, state="pending", stale=bool(was.chunks), problem=None)
            elif name in gone:
                code, state = ("ignored", "is ignored") if scan.is_ignored(name, settings) else _DELETED
                message = f"{path} {state}, and its removal is not recorded yet."
                problem = Problem(code, message, held.problem.remedy if held else remedy)
                reports[name] = FileReport(path, "pending", indexed_at=was.indexed_at, problem=problem)
            else:
                reports[name] = FileReport(path, "pending", indexed_at=was.indexed_at)
    fault = views.blocking_fault(db)
    for name, file in reports.items():
        if file.state == "pending" and not file.problem:
            if file.path in changing:
                message = f"{file.path} is still being written."
                problem = Problem("changing", message, "Wait, or close the program that writes it.")
            else:
                problem = fault or Problem("pending", f"{file.path} waits to be indexed.", remedy)
            reports[name] = replace(file, problem=problem)
    return sorted(reports.values(), key=lambda file: file.path)


def detailed(db: Db, index: Index, file: FileReport) -> FileReport:
    """The details quote a document's title and a fact's text, so a file that is gone or has changed gets few."""
    details = file_states.details(db, index.id, file.path)
    if file.state == "pending" and not (file.stale or file.provisional):
        details = {key: details[key] for key in ("format", "version") if key in details}
    return replace(file, details=details, history=history.of_file(db, file.path))


def current_report(settings: Settings, db: Db, path: str) -> FileReport | None:
    """The file's row of a whole report, or None if there is no such file. No other file is looked at."""
    index, watched = indexes.live(db), state_dir.lock_owner(settings.state) is not None
    changes = look_at(settings, db, index, path, watched)
    reports = file_reports(settings, db, index, changes, (path,), watched)
    return next((file for file in reports if file.path == path), None)


def current_reports(settings: Settings, ledger: Ledger, paths: Iterable[str]) -> list[FileReport]:
    with ledger.snapshot() as db:
        return [file for path in paths if (file := current_report(settings, db, path))]
