"""The status report for a terminal: the verdict, then what needs attention. It stays short for any project."""

import shlex
from collections import defaultdict

from dropdex.cli import questions
from dropdex.cli.output import say
from dropdex.errors import Problem
from dropdex.model.results.report_text import (
    NOT_WATCHING,
    describe_alert,
    describe_paths,
    describe_period,
    describe_scope,
)
from dropdex.model.results.reports import Alert, Changes, FileReport, Progress, Status
from dropdex.text.phrases import counted, duration, listed

_FILES_PER_CAUSE = 5
_STYLES = {
    "failed": "red",
    "pending": "yellow",
    "warning": "yellow",
    "critical": "bold red",
    "indexed": "green",
}


def show(status: Status, show_all: bool) -> None:
    say((status.verdict, "bold green" if status.healthy else "bold red"))
    if status.scopes:
        say((describe_scope(status), "dim"))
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
        _show_causes(status, show_all)
        if show_all:
            say()
            for file in status.files:
                if file.state == "indexed":
                    say(("indexed", "green"), f" {file.path}", (f"  {counted(file.chunks, 'chunk')}", "dim"))
    if status.changes:
        _show_changes(status.changes, show_all)
    if status.questions and status.questions.count:
        say()
        questions.show(status.questions, show_all)
    say()
    say((f"{counted(status.chunks, 'chunk')}, embedded by {status.embedder}.", "dim"))
    if status.watching:
        workers = ", ".join(
            f"{worker.name}{' (refused)' if worker.problem else ''}" for worker in status.workers
        )
        line = f"Watching. Status page: {status.address or 'starting'} (`dropdex open` signs you in)"
        say((f"{line}  Workers: {workers}" if workers else line, "dim"))
    else:
        say((NOT_WATCHING, "dim"))
    for notice in status.notices:
        say((str(notice), "yellow"))


def show_alert(alert: Alert) -> None:
    since = f"{alert.opened_at.astimezone():%Y-%m-%d %H:%M}"
    style = "dim" if alert.state == "resolved" else _STYLES.get(alert.severity, "")
    say((alert.kind, style), (f"  {alert.severity}, {alert.state}, since {since}, alert {alert.id}", "dim"))
    _explain([alert.message], "" if alert.state == "resolved" else alert.remedy)


def describe_progress(progress: Progress) -> str:
    line = f"{counted(progress.files_left, 'file')} and about {counted(progress.chunks_left, 'chunk')} to go"
    if progress.files_to_read:
        line += (
            f" ({progress.files_to_read:,} to read, {progress.files_provisional:,} searchable by keywords)"
        )
    elif progress.files_provisional:
        line += f" ({progress.files_provisional:,} searchable by keywords)"
    if (seconds := progress.seconds_left) is None:
        return line
    return f"{line}, {progress.chunks_per_second:,.0f} chunks/s, {duration(seconds)} left"


def _show_changes(changes: Changes, show_all: bool) -> None:
    say()
    say((describe_period(changes), "bold"))
    for kind, paths in describe_paths(changes).items():
        if paths:
            say(
                f"  {kind} {len(paths):,}: ",
                listed(paths, len(paths), len(paths) if show_all else _FILES_PER_CAUSE),
            )
    for alert in changes.alerts:
        say(f"  alert {describe_alert(alert)}")


def _show_causes(status: Status, show_all: bool) -> None:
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
        shown = found if show_all else found[:_FILES_PER_CAUSE]
        lines = [
            (problem.message if file.path in problem.message else file.path)
            + (" Its text, as it was read before, still answers." if file.stale and state == "failed" else "")
            for file, problem in shown
        ]
        if len(found) > len(shown):
            lines.append(f"and {len(found) - len(shown):,} more (--all lists them)")
        paths = {file.path for file, _ in found}
        alert = next((a for a in status.alerts if a.severity != "critical" and paths & set(a.paths)), None)
        alert_note = (
            f", alert {alert.id}{' acknowledged' if alert.state == 'acknowledged' else ''}"
            if alert and state != "pending"
            else ""
        )
        say()
        say(
            (state if state == code else f"{state}: {code}", _STYLES.get(state, "")),
            (f"  {counted(len(found), 'file')}{alert_note}", "dim"),
        )
        _explain(lines, *dict.fromkeys(problem.remedy for _, problem in shown))


def _show_file(file: FileReport) -> None:
    say()
    stale = ", and answers as it was read before" if file.stale else ""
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
    if file.chunks or file.warnings:
        argument = shlex.quote(f"./{file.path}" if file.path.startswith("-") else file.path)
        say((f"  To see how it is read, run: dropdex preview {argument}", "dim"))
    say()
    for event in file.history:
        say((f"  {event.at.astimezone():%Y-%m-%d %H:%M:%S}  ", "dim"), f"{event.event:<8} {event.detail}")


def _explain(lines: list[str], *remedies: str) -> None:
    for line in lines:
        say(f"  {line}")
    for remedy in filter(None, remedies):
        say((f"  → {remedy}", "cyan"))
