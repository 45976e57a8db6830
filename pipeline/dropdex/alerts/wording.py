"""An alert as some scopes see it: only their files, and words made from those alone."""

from collections.abc import Container
from dataclasses import dataclass

from dropdex.errors import Problem
from dropdex.ledger import Db, alerts
from dropdex.ledger.alerts import AlertRow, Named
from dropdex.redaction import counted
from dropdex.reports import Alert, moment
from dropdex.scopes import Scopes
from dropdex.settings import Severity

SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")

# An alert of any other kind is about a service, and critical.
FILE_KINDS: dict[str, tuple[Severity, str]] = {
    "file_failed": ("warning", "failed"),
    "file_incomplete": ("info", "are indexed only in part"),
    "file_skipped": ("info", "were skipped"),
}

# These leave waiting files waiting, in the order in which one is blamed.
BLOCKING = (
    "disk_low",
    "embedder_mismatch",
    "embedder_unavailable",
    "broker_unreachable",
    "no_workers",
    "upsert_failed",
    "internal_error",
)

# Their wording may name or count files anywhere in the folder.
_WIDER_THAN_A_SCOPE = {
    "folder_missing": "A part of the knowledge folder cannot be seen, so nothing in it is removed.",
    "mass_delete": "Many files vanished at once, so none of them is removed.",
    "index_damaged": "The index was damaged and is being rebuilt.",
    "internal_error": "The watcher met an error that it did not expect.",
}


@dataclass(frozen=True)
class View:
    alert: Alert
    row: AlertRow
    named: Named


def severity(kind: str) -> Severity:
    return FILE_KINDS[kind][0] if kind in FILE_KINDS else "critical"


def views(
    db: Db, rows: list[AlertRow], project: str, scopes: Scopes, told: Container[str] = ()
) -> list[View]:
    """Leaves out the alerts that concern only files elsewhere, but for those `told` of before they did."""
    found = [(row, alerts.named(db, row.id, scopes)) for row in rows]
    return [
        View(_alert(row, named, project, scopes), row, named)
        for row, named in found
        if named.count or (row.kind not in FILE_KINDS and (row.id in told or not named.elsewhere))
    ]


def current(db: Db, project: str, scopes: Scopes, *, resolved: bool = False) -> list[Alert]:
    """The gravest first."""
    found = [view.alert for view in views(db, alerts.select(db, resolved=resolved), project, scopes)]
    return sorted(
        (alert for alert in found if resolved or alert.state != "resolved"),
        key=lambda alert: (alert.state == "resolved", -SEVERITIES.index(alert.severity)),
    )


def blocking_fault(db: Db) -> Problem | None:
    """The fault, if any, that keeps waiting files from being indexed. It names no file."""
    rows = [row for row in alerts.select(db) if row.kind in BLOCKING and row.cause != "building"]
    rows.sort(key=lambda row: BLOCKING.index(row.kind))
    return _general(rows[0]) if rows else None


def pipeline_works(db: Db) -> bool:
    """What /healthz and the heartbeat ask. A bad file does not turn it off."""
    return all(row.kind in FILE_KINDS for row in alerts.select(db))


def harms_health(alert: Alert) -> bool:
    """An acknowledgement settles a bad file, and never a service fault."""
    return alert.severity == "critical" or (alert.severity == "warning" and alert.state == "open")


def listed(paths: list[str] | tuple[str, ...], count: int, shown: int = 5) -> str:
    more = count - len(paths[:shown])
    return ", ".join(paths[:shown]) + (f" and {more:,} more" if more else "")


def _general(row: AlertRow) -> Problem:
    return Problem(row.kind, _WIDER_THAN_A_SCOPE.get(row.kind, row.problem.message), row.problem.remedy)


def _alert(row: AlertRow, named: Named, project: str, scopes: Scopes) -> Alert:
    files = f"{counted(named.count, 'file')}: {listed(named.paths, named.count)}."
    resolved_at, acknowledged = row.resolved_at, bool(row.acknowledged_at)
    if named.first_problem:
        verb = FILE_KINDS[row.kind][1]
        problem = named.first_problem.about(named.paths[0])
        message = problem.message
        if named.count > 1:
            message = f"{files.replace(':', f' {verb} ({problem.code}):', 1)} For one, {message}"
        resolved_at, acknowledged = named.ended_at, not named.newest
    else:
        problem = row.problem if scopes is None else _general(row)
        message = f"{problem.message} It affects {files}" if named.count else problem.message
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
        opened_at=moment(row.opened_at),
        resolved_at=moment(resolved_at) if resolved_at else None,
    )
