"""Builds the alert that some scopes may see. Its message and paths name no file outside them."""

from collections.abc import Container
from dataclasses import dataclass

from dropdex.errors import Problem, Severity
from dropdex.ledger import Db, alerts
from dropdex.ledger.alerts import AlertFiles, AlertRow
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.model.results.reports import Alert, to_datetime
from dropdex.text.phrases import counted, listed

SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")

CHECK_KINDS = (AlertKind.ANSWER_LOST, AlertKind.BAD_CHECKS)
# An alert of any other kind than these and those of checks is about a service.
FILE_KINDS: dict[str, tuple[Severity, str]] = {
    AlertKind.FILE_FAILED: ("warning", "failed"),
    AlertKind.FILE_INCOMPLETE: ("info", "are indexed only in part"),
    AlertKind.FILE_SKIPPED: ("info", "were skipped"),
}

# These stop indexing. If several are open, the first is reported as the cause.
BLOCKING = (
    AlertKind.DISK_LOW,
    AlertKind.EMBEDDER_MISMATCH,
    AlertKind.EMBEDDER_UNAVAILABLE,
    AlertKind.BROKER_UNREACHABLE,
    AlertKind.NO_WORKERS,
    AlertKind.UPSERT_FAILED,
    AlertKind.INTERNAL_ERROR,
)

# The full messages of these kinds may name or count files anywhere, so a scope sees these instead.
_SCOPED_MESSAGES: dict[str, str] = {
    AlertKind.FOLDER_MISSING: "A part of the knowledge folder cannot be seen, so nothing in it is removed.",
    AlertKind.MASS_DELETE: "Many files vanished at once. They do not answer, and their data is kept.",
    AlertKind.INDEX_DAMAGED: "The index was damaged and is being rebuilt.",
    AlertKind.INTERNAL_ERROR: "The watcher had an unexpected error.",
}


@dataclass(frozen=True)
class ScopedAlert:
    alert: Alert
    row: AlertRow
    files: AlertFiles


def severity(kind: str) -> Severity:
    if kind in FILE_KINDS:
        return FILE_KINDS[kind][0]
    return "warning" if kind in (AlertKind.TOKENS_WAITING, *CHECK_KINDS) else "critical"


def views(
    db: Db, rows: list[AlertRow], project: str, scopes: Scopes, told: Container[str] = ()
) -> list[ScopedAlert]:
    """Leaves out alerts that name only files outside the scopes, unless they were `told` to the channel before."""
    found = [(row, alerts.alert_files(db, row.id, scopes)) for row in rows]
    return [
        ScopedAlert(_alert(row, named, project, scopes), row, named)
        for row, named in found
        if _is_shown(row, named, scopes, row.id in told)
    ]


def _is_shown(row: AlertRow, named: AlertFiles, scopes: Scopes, told: bool) -> bool:
    if row.kind not in CHECK_KINDS:
        return bool(named.count) or (row.kind not in FILE_KINDS and (told or not named.elsewhere))
    if row.cause == AlertCause.MORE:
        return scopes is None or bool(named.count) or told
    # A check's question is about all of its files.
    return scopes is None or (bool(named.count) and not named.elsewhere)


def current(db: Db, project: str, scopes: Scopes, *, resolved: bool = False) -> list[Alert]:
    """The most severe first."""
    found = [view.alert for view in views(db, alerts.select(db, resolved=resolved), project, scopes)]
    return sorted(
        (alert for alert in found if resolved or alert.state != "resolved"),
        key=lambda alert: (alert.state == "resolved", -SEVERITIES.index(alert.severity)),
    )


def blocking_fault(db: Db) -> Problem | None:
    """The fault, if any, that keeps waiting files from being indexed. It names no file."""
    rows = [row for row in alerts.select(db) if row.kind in BLOCKING and row.cause != AlertCause.BUILDING]
    rows.sort(key=lambda row: BLOCKING.index(row.kind))
    return _general(rows[0]) if rows else None


def pipeline_works(db: Db) -> bool:
    """For /healthz and the heartbeat. Alerts about single files do not count."""
    return all(severity(row.kind) != "critical" for row in alerts.select(db))


def harms_health(alert: Alert) -> bool:
    """An acknowledged file alert no longer counts. An acknowledged service alert still does."""
    return alert.severity == "critical" or (alert.severity == "warning" and alert.state == "open")


def _general(row: AlertRow) -> Problem:
    return Problem(row.kind, _SCOPED_MESSAGES.get(row.kind, row.problem.message), row.problem.remedy)


def _alert(row: AlertRow, named: AlertFiles, project: str, scopes: Scopes) -> Alert:
    files = f"{counted(named.count, 'file')}: {listed(named.paths, named.count)}."
    resolved_at, acknowledged = row.resolved_at, bool(row.acknowledged_at)
    if named.first_problem:
        verb = FILE_KINDS[row.kind][1]
        problem = named.first_problem.about(named.paths[0])
        message = problem.message
        if named.count > 1:
            message = f"{files.replace(':', f' {verb} ({problem.code}):', 1)} For example, {message}"
        resolved_at, acknowledged = named.ended_at, not named.newest
    else:
        problem = row.problem if scopes is None else _general(row)
        message = f"{problem.message} It affects {files}" if named.count else problem.message
    if row.notes:
        notes = (text for path, text in row.notes if not path or within(path, scopes))
        message = " ".join([problem.message, *notes])
    if row.kind == AlertKind.ANSWER_LOST and named.count:
        acknowledged = not named.newest
    return Alert(
        id=row.id,
        kind=row.kind,
        state="resolved" if resolved_at else "acknowledged" if acknowledged else "open",
        severity=severity(row.kind),
        project=project,
        paths=named.paths,
        path_count=named.count,
        message=message,
        remedy=problem.remedy,
        opened_at=to_datetime(row.opened_at),
        resolved_at=to_datetime(resolved_at) if resolved_at else None,
    )
