"""Sentences that every format of the status report shares."""

from dropdex.model.reports import Changes, PastAlert, Status
from dropdex.text.phrases import counted, duration, listed

NOT_WATCHING = "No watcher is running, so changes wait for `dropdex sync` or `dropdex up`."


def describe_scope(status: Status) -> str:
    return f"This report covers {listed(status.scopes, len(status.scopes), 20) if status.scopes else 'all files'}."


def describe_context(status: Status) -> str:
    return describe_scope(status) + ("" if status.watching else " " + NOT_WATCHING.replace("`", ""))


def describe_period(changes: Changes) -> str:
    counts = [f"{len(paths):,} {kind}" for kind, paths in changes.by_kind().items() if paths]
    summary = ", ".join(counts + [counted(len(changes.alerts), "alert")] * bool(changes.alerts))
    return f"Since {changes.since.astimezone():%Y-%m-%d %H:%M}: {summary or 'no changes'}."


def describe_alert(alert: PastAlert) -> str:
    lasted = (
        f"resolved after {duration(alert.seconds)}"
        if alert.resolved_at
        else f"open for {duration(alert.seconds)}"
    )
    return f"{alert.kind}, opened {alert.opened_at.astimezone():%Y-%m-%d %H:%M}, {lasted}: {alert.message}"
