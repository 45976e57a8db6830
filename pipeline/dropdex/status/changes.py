"""What happened to the files, and which alerts were open, since a time."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from dropdex.alerts import views
from dropdex.errors import Problem
from dropdex.ledger import Db, alerts, history
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.reports import Changes, PastAlert, to_datetime

SHORT_HISTORY = Problem(
    "short_history",
    "Removed files and resolved alerts are kept for 30 days, so earlier ones are missing from the changes.",
    "Save a report each month to keep them.",
)


def changes_since(db: Db, project: str, scopes: Scopes, since: datetime, now: float) -> Changes:
    events: dict[str, list[str]] = defaultdict(list)
    origins: dict[str, str] = {}
    for path, event, other_path in history.since(db, scopes, since.timestamp()):
        other_path = other_path if other_path and within(other_path, scopes) else None
        if event == "removed" and other_path:  # Its events go on under its new path.
            events.pop(path, None)
            origins.pop(path, None)
        else:
            events[path].append(event)
            if other_path:
                origins.setdefault(path, other_path)

    def having(event: str) -> list[str]:
        return sorted(path for path, its in events.items() if event in its)

    # A file that is back, or that a held mass deletion restored, does not count as removed.
    removed = [path for path in having("removed") if events[path][-1] == "removed"]
    past = _alerts_since(db, project, scopes, since, now)
    return Changes(
        since, having("found"), having("changed"), having("moved"), removed, having("failed"), past, origins
    )


def _alerts_since(db: Db, project: str, scopes: Scopes, since: datetime, now: float) -> list[PastAlert]:
    """An alert that opened several times within minutes is listed once, from its first opening."""
    found = []
    for view in views.views(db, alerts.select(db, resolved=True), project, scopes):
        alert, row = view.alert, view.row
        if not alert.resolved_at or alert.resolved_at >= since:
            seconds = ((alert.resolved_at or to_datetime(now)) - alert.opened_at).total_seconds()
            first = replace(alert, opened_at=to_datetime(row.first_opened_at or row.opened_at))
            seconds = round(seconds + row.earlier_seconds, 1)
            found.append(PastAlert(**vars(first), seconds=seconds, openings=row.openings))
    return sorted(found, key=lambda alert: alert.opened_at)
