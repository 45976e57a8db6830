"""Each file's report: its row in the ledger, corrected by what has happened in the folder since."""

from collections.abc import Iterable
from dataclasses import replace

from dropdex.alerts import views
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.folder import scan, writer
from dropdex.folder.changes import Changes, compare
from dropdex.folder.scan import ScanResult, path_of
from dropdex.ledger import Db, Ledger, alerts, history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import files, indexes
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.paths.scopes import Scopes, parse_scopes, within
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import FileReport

START = "Run `dropdex sync`, or start `dropdex up`."
_WAIT = "Wait for the watcher."
_DELETED = "deleted", "is gone from the folder"


def file_reports(
    settings: Settings, db: Db, index: Index | None, changes: Changes | None, scopes: Scopes, watched: bool
) -> list[FileReport]:
    """Sorted by path. Without the `changes` of a scan, those that the watcher has noted are used."""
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


def current_reports(settings: Settings, ledger: Ledger, paths: Iterable[str]) -> list[FileReport]:
    """The reports of a few files that were just written. Only these files are looked at in the folder."""
    names = {writer.resolve_name(settings, path): path for path in paths}
    found = ScanResult()
    for name in names:
        found.files |= scan.scan_folder(settings, name).files
    watched = state_dir.lock_owner(settings.state) is not None
    with ledger.snapshot() as db:
        index = indexes.live(db)
        known = {n: f for name in names if index for n, f in files.known(db, index.id, name).items()}
        changes = compare(found, known, None, settings.reading, made_up_inodes=True)
        return file_reports(settings, db, index, changes, parse_scopes(names.values()), watched)
