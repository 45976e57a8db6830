"""Sentences that every format of the status report shares."""

from datetime import datetime

from dropdex.model.results.reports import Changes, PastAlert, Status
from dropdex.text.phrases import counted, duration, listed

NOT_WATCHING = "The folder is not being watched, so new changes wait for `dropdex sync` or `dropdex up`."


def local_time(at: datetime) -> str:
    """With its zone, since a report may be read in another."""
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"


def describe_scope(status: Status) -> str:
    return f"This report covers {listed(status.scopes, len(status.scopes), 20) if status.scopes else 'all files'}."


def describe_context(status: Status) -> str:
    return describe_scope(status) + ("" if status.watching else " " + NOT_WATCHING.replace("`", ""))


def describe_period(changes: Changes) -> str:
    counts = [f"{len(paths):,} {kind}" for kind, paths in changes.by_kind().items() if paths]
    summary = ", ".join(counts + [counted(len(changes.alerts), "alert")] * bool(changes.alerts))
    return f"Since {local_time(changes.since)}: {summary or 'no changes'}."


def describe_paths(changes: Changes) -> dict[str, list[str]]:
    """The paths of each kind of change. A move also has its old path."""
    origins = changes.moved_from
    moves = [f"{origins[path]} → {path}" if path in origins else path for path in changes.moved]
    return changes.by_kind() | {"moved": moves}


def describe_groups(status: Status, changes: Changes) -> dict[str, list[str]]:
    """`describe_paths`, with the files that still fail apart from those that no longer do."""
    groups, failing = describe_paths(changes), {file.path for file in status.files if file.state == "failed"}
    failed = groups.pop("failed")
    groups["failed and not mended"] = [path for path in failed if path in failing]
    groups["failed earlier, not now"] = [path for path in failed if path not in failing]
    return {kind: paths for kind, paths in groups.items() if paths}


def describe_alert(alert: PastAlert) -> str:
    opened, lasted = local_time(alert.opened_at), duration(alert.seconds)
    if alert.openings > 1:
        ended = "resolved" if alert.resolved_at else "still open"
        period = f"opened {alert.openings} times from {opened}, for {lasted} in all, {ended}"
    else:
        period = f"opened {opened}, {'resolved after' if alert.resolved_at else 'open for'} {lasted}"
    return f"{alert.kind}, {period}: {alert.message}"
