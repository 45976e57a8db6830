"""What happened to the files, and which alerts were open, since a time."""

from collections import defaultdict
from datetime import datetime

from dropdex.alerts import views
from dropdex.errors import Problem
from dropdex.ledger import Db, history
from dropdex.model.reports import Changes, PastAlert, to_datetime
from dropdex.model.scopes import Scopes

SHORT_HISTORY = Problem(
    "short_history",
    "Removed files and resolved alerts are kept for 30 days, so earlier ones are missing from the changes.",
    "Save a report each month to keep them.",
)


def changes_since(db: Db, project: str, scopes: Scopes, since: datetime, now: float) -> Changes:
    events: dict[str, list[str]] = defaultdict(list)
    for path, event, detail in history.since(db, scopes, since.timestamp()):
        if event == "removed" and history.moved_within(detail, scopes):
            events.pop(path, None)  # They go on under its new path.
        else:
            events[path].append(event)

    def having(event: str) -> list[str]:
        return sorted(path for path, its in events.items() if event in its)

    # A file that is back, or that a held mass deletion restored, does not count as removed.
    removed = [path for path in having("removed") if events[path][-1] == "removed"]
    alerts = [
        PastAlert(
            **vars(alert),
            seconds=round(((alert.resolved_at or to_datetime(now)) - alert.opened_at).total_seconds(), 1),
        )
        for alert in views.current(db, project, scopes, resolved=True)
        if not alert.resolved_at or alert.resolved_at >= since
    ]
    alerts.sort(key=lambda alert: alert.opened_at)
    return Changes(
        since, having("found"), having("changed"), having("moved"), removed, having("failed"), alerts
    )
