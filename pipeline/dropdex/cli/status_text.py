"""The status report for a terminal: the verdict, then what needs attention, in a screenful at any size."""

from collections import defaultdict

from dropdex.cli.output import say
from dropdex.errors import Problem
from dropdex.redaction import counted
from dropdex.reports import Alert, FileReport, Progress, Status

_SHOWN = 5  # Files for each cause.
_STYLES = {
    "failed": "red",
    "pending": "yellow",
    "warning": "yellow",
    "critical": "bold red",
    "indexed": "green",
}


def show(status: Status, everything: bool) -> None:
    say((status.verdict, "bold green" if status.healthy else "bold red"))
    if status.progress:
        say(describe_progress(status.progress))
    for alert in status.alerts:
        if alert.severity == "critical":
            say()
            show_alert(alert)
    for problem in [*status.problems, *(worker.problem for worker in status.workers if worker.problem)]:
        say()
        say((problem.code, "bold red"))
        _explain([problem.message], problem.remedy)
    if len(status.files) == 1 and status.files[0].details is not None:
        _show_file(status.files[0])
    else:
        _show_causes(status, everything)
        if everything:
            say()
            for file in status.files:
                if file.state == "indexed":
                    say(("indexed", "green"), f" {file.path}", (f"  {counted(file.chunks, 'chunk')}", "dim"))
    say()
    say((f"{counted(status.chunks, 'chunk')}, embedded by {status.embedder}.", "dim"))
    if status.watching:
        workers = ", ".join(
            f"{worker.name}{' (refused)' if worker.problem else ''}" for worker in status.workers
        )
        say(
            (
                f"Watching. Status page: {status.address or 'starting'}{f'  Workers: {workers}' if workers else ''}",
                "dim",
            )
        )
    for notice in status.notices:
        say((str(notice), "yellow"))


def show_alert(alert: Alert) -> None:
    since = f"{alert.opened_at.astimezone():%Y-%m-%d %H:%M}"
    style = "dim" if alert.state == "resolved" else _STYLES.get(alert.severity, "")
    say((alert.kind, style), (f"  {alert.severity}, {alert.state}, since {since}, alert {alert.id}", "dim"))
    _explain([alert.message], "" if alert.state == "resolved" else alert.remedy)


def describe_progress(progress: Progress) -> str:
    line = f"{counted(progress.files_left, 'file')} and about {counted(progress.chunks_left, 'chunk')} to go"
    if (seconds := progress.seconds_left) is None:
        return line
    left = (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
    return f"{line}, {progress.chunks_per_second:,.0f} chunks/s, {left} left"


def _show_causes(status: Status, everything: bool) -> None:
    causes: dict[tuple[str, str], list[tuple[FileReport, Problem]]] = defaultdict(list)
    for file in status.files:
        if file.problem:
            causes[file.state, file.problem.code].append((file, file.problem))
        for warning in file.warnings:
            causes["warning", warning.code].append((file, warning))
    order = ("failed", "pending", "warning", "skipped")
    for (state, code), found in sorted(
        causes.items(), key=lambda item: (order.index(item[0][0]), item[0][1])
    ):
        shown = found if everything else found[:_SHOWN]
        lines = [
            (problem.message if file.path in problem.message else file.path)
            + (" An older version answers." if file.stale and state == "failed" else "")
            for file, problem in shown
        ]
        if len(found) > len(shown):
            lines.append(f"and {len(found) - len(shown):,} more (--all lists them)")
        alert = next(
            (
                a
                for a in status.alerts
                if a.severity != "critical" and any(f.path in a.paths for f, _ in found)
            ),
            None,
        )
        named = (
            f", alert {alert.id}{' acknowledged' if alert.state == 'acknowledged' else ''}"
            if alert and state != "pending"
            else ""
        )
        say()
        say(
            (state if state == code else f"{state}: {code}", _STYLES.get(state, "")),
            (f"  {counted(len(found), 'file')}{named}", "dim"),
        )
        _explain(lines, " ".join(dict.fromkeys(problem.remedy for _, problem in shown)))


def _show_file(file: FileReport) -> None:
    say()
    stale = ", and an older version answers" if file.stale else ""
    say(
        (file.path, "bold"),
        " is ",
        (file.state, _STYLES.get(file.state, "")),
        f"{stale}: {counted(file.chunks, 'chunk')}",
    )
    for problem in filter(None, (file.problem, *file.warnings)):
        _explain([f"{problem.code}: {problem.message}"], problem.remedy)
    for key, value in (file.details or {}).items():
        say((f"  {key}: ", "dim"), value)
    say()
    for event in file.history:
        say((f"  {event.at.astimezone():%Y-%m-%d %H:%M:%S}  ", "dim"), f"{event.event:<8} {event.detail}")


def _explain(lines: list[str], remedy: str) -> None:
    for line in lines:
        say(f"  {line}")
    if remedy:
        say((f"  → {remedy}", "cyan"))
