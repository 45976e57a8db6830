"""The warnings of a search: the files in its scopes that are not searchable in their current version."""

from dropdex.alerts import views
from dropdex.errors import Problem
from dropdex.ledger import Db, alerts, keyvalue
from dropdex.ledger.answers import coverage, file_states
from dropdex.model.paths.scopes import Scopes, is_fact, overlaps, within
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import Gap
from dropdex.search.warnings.empty_scopes import empty_scopes
from dropdex.text.phrases import counted, listed

PENDING = Problem("pending", "", "Wait for the watcher, or run `dropdex sync`.")
_NO_INDEX = Gap("not_indexed", "Nothing has been indexed yet.", "Run `dropdex sync`, or start `dropdex up`.")
# It names no folder, since the one being scanned may lie outside the scopes.
SCANNING = Gap("scanning", "The folder is still being scanned, so some files may be missing.", PENDING.remedy)
_HELD: dict[str, str] = {
    AlertKind.FOLDER_MISSING: "In a folder that cannot be seen",
    AlertKind.MASS_DELETE: "Vanished with many other files, so left out",
}


def gaps(db: Db, index_id: int | None, scopes: Scopes, facts: bool = False) -> list[Gap]:
    """Every warning for a search of the scopes, or with `facts` for a recall. Each code comes once."""
    folder = keyvalue.SCANNING.get(db)
    scanning = [SCANNING] if folder is not None and overlaps(folder, scopes) else []
    if index_id is None:
        return scanning or [_NO_INDEX]
    empty = empty_scopes(db, index_id, scopes, folder) if scopes and not facts else []
    return [*_unindexed(db, index_id, scopes, facts), *_held(db, index_id, scopes, facts), *scanning, *empty]


def _held(db: Db, index_id: int, scopes: Scopes, facts: bool) -> list[Gap]:
    """The files that are missing from the folder, and whose data is kept while an alert is open."""
    found = []
    for alert in alerts.select(db):
        if alert.kind in _HELD:
            count, paths = coverage.held_files(db, index_id, alert.id, scopes, facts)
            if count:
                message = f"{_HELD[alert.kind]}: {listed(paths, count)}."
                found.append(Gap(alert.kind, message, alert.problem.remedy, count, tuple(paths)))
    return found


def _unindexed(db: Db, index_id: int, scopes: Scopes, facts: bool) -> list[Gap]:
    """The files whose current version is not searchable, by problem code."""
    groups = file_states.unindexed(db, index_id, scopes, facts)
    found = []
    for group in groups:
        if group.problem:
            problem = group.problem.about(group.paths[0])
            more = f" The same applies to {counted(group.count - 1, 'more file')}." if group.count > 1 else ""
            stale = " Its text, as it was read before, still answers." if group.absent < group.count else ""
            message = problem.message + more + stale
            found.append(Gap(problem.code, message, problem.remedy, group.count, group.paths, group.absent))
    if waiting := [group for group in groups if not group.problem]:
        count, absent = sum(group.count for group in waiting), sum(group.absent for group in waiting)
        paths = tuple(path for group in waiting for path in group.paths)[:5]
        cause = views.blocking_fault(db) or PENDING
        message = f"Not yet indexed in the current version: {listed(paths, count)}. {cause.message}".strip()
        found.append(Gap(cause.code, message, cause.remedy, count, paths, absent))
    named = {path for gap in found for path in gap.paths}
    changing = [
        path
        for path in keyvalue.CHANGING.get(db) or ()
        if within(path, scopes) and is_fact(path) == facts and path not in named
    ]
    if changing:
        message = f"Still being written: {listed(changing, len(changing))}."
        remedy = "Wait, or close the program that is writing the file."
        found.append(Gap("changing", message, remedy, len(changing), tuple(changing[:5])))
    return found
