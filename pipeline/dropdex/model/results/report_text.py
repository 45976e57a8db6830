"""Sentences that every format of the status report shares."""

from dropdex.model.results.reports import Changes, PastAlert, Status
from dropdex.text.phrases import counted, duration, listed

NOT_WATCHING = "The folder is not being watched, so new changes wait for `dropdex sync` or `dropdex up`."


def describe_scope(status: Status) -> str:
    return f"This report covers {listed(status.scopes, len(status.scopes), 20) if status.scopes else 'all files'}."


def describe_context(status: Status) -> str:
    return describe_scope(status) + ("" if status.watching else " " + NOT_WATCHING.replace("`", ""))


def describe_period(changes: Changes) -> str:
    counts = [f"{len(paths):,} {kind}" for kind, paths in changes.by_kind().items() if paths]
    summary = ", ".join(counts + [counted(len(changes.alerts), "alert")] * bool(changes.alerts))
    return f"Since {changes.since.astimezone():%Y-%m-%d %H:%M}: {summary or 'no changes'}."


def describe_paths(changes: Changes) -> dict[str, list[str]]:
    """The paths of each kind of change. A move also has its old path."""
    origins = changes.moved_from
    moves = [f"{origins[path]} → {path}" if path in origins else path for path in changes.moved]
    return changes.by_kind() | {"moved": moves}


def describe_alert(alert: PastAlert) -> str:
    opened, lasted = f"{alert.opened_at.astimezone():%Y-%m-%d %H:%M}", duration(alert.seconds)
    if alert.openings > 1:
        ended = "resolved" if alert.resolved_at else "still open"
        period = f"opened {alert.openings} times from {opened}, for {lasted} in all, {ended}"
    else:
        period = f"opened {opened}, {'resolved after' if alert.resolved_at else 'open for'} {lasted}"
    return f"{alert.kind}, {period}: {alert.message}"
