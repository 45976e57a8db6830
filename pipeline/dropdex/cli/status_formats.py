"""The status report as CSV and as Markdown. Both escape file names."""

import csv
import io
import re
from collections.abc import Sequence

from dropdex.model.results.questions import describe_questions, describe_topic, describe_use
from dropdex.model.results.report_text import (
    describe_alert,
    describe_context,
    describe_paths,
    describe_period,
)
from dropdex.model.results.reports import Changes, FileReport, Status
from dropdex.text.redaction import printable

_COLUMNS = ("path", "state", "stale", "chunks", "indexed_at", "code", "message", "remedy", "warnings")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$@#!]|(?<=\w):(?=//)|(?<=www)\.")


def as_csv(status: Status) -> str:
    buffer = io.StringIO()
    rows = _with_changes(status, status.changes) if status.changes else [_COLUMNS, *map(_cells, status.files)]
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    safe = ([f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") else cell for cell in row] for row in rows)
    csv.writer(buffer, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(safe)
    return buffer.getvalue()


def as_markdown(status: Status) -> str:
    lines = [f"# {_escaped(status.project)}", "", f"**{_escaped(status.verdict)}**", ""]
    lines += [_escaped(describe_context(status)), ""]
    lines += [
        f"- **{_escaped(alert.kind)}** ({alert.severity}): {_escaped(f'{alert.message} {alert.remedy}')}"
        for alert in status.alerts
    ]
    lines += [f"- {_escaped(str(problem))}" for problem in (*status.problems, *status.notices)]
    if changes := status.changes:
        lines += ["", f"## {_escaped(describe_period(changes))}", ""]
        lines += [
            f"- {kind}: {_escaped(path)}" for kind, paths in describe_paths(changes).items() for path in paths
        ]
        lines += [f"- alert {_escaped(describe_alert(alert))}" for alert in changes.alerts]
        if (asked := status.questions) and asked.count:
            lines += ["", f"## {describe_questions(asked)}", ""]
            lines += [f'- "{_escaped(gap.question)}" {_escaped(describe_topic(gap))}' for gap in asked.gaps]
            lines += [f"- {_escaped(line)}" for line in describe_use(asked)]
        lines += ["", "## Files"]
    ordered = sorted(status.files, key=lambda file: (file.state == "indexed", not file.warnings))
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *(map(_escaped, _cells(file)) for file in ordered)]
    return "\n".join([*lines, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def _with_changes(status: Status, changes: Changes) -> list[Sequence[str]]:
    """Further columns say what happened to each file. Removed files, alerts, gaps and the summary get rows."""

    def row(state: str, path: str = "", **cells: str) -> list[str]:
        cells |= {"path": path, "state": state}
        return [printable(cells.get(column, "")) for column in _COLUMNS]

    kinds = {kind: set(paths) for kind, paths in changes.by_kind().items()}
    gone = sorted(set().union(*kinds.values()) - {file.path for file in status.files})
    files = [(file.path, _cells(file)) for file in status.files] + [
        (path, row("removed", path)) for path in gone
    ]
    summary = [describe_period(changes), describe_context(status)]
    summary += [notice.message for notice in status.notices if notice.code == "short_history"]
    rows: list[Sequence[str]] = [[*_COLUMNS, "changes", "moved_from"]]
    for path, cells in files:
        happened = " ".join(kind for kind in kinds if path in kinds[kind])
        rows.append([*cells, happened, printable(changes.moved_from.get(path, ""))])
    rows += (
        [*row("alert", code=alert.kind, message=describe_alert(alert)), "", ""] for alert in changes.alerts
    )
    if asked := status.questions:
        rows += (
            [
                *row("question", code=gap.reason or "", message=gap.question, warnings=describe_topic(gap)),
                "",
                "",
            ]
            for gap in asked.gaps
        )
        summary += [f"{line}." for line in describe_use(asked)]
    return [*rows, [*row("report", message=" ".join(summary)), "", ""]]


def _cells(file: FileReport) -> list[str]:
    problem = (file.problem.code, file.problem.message, file.problem.remedy) if file.problem else ("", "", "")
    at = f"{file.indexed_at:%Y-%m-%dT%H:%M:%SZ}" if file.indexed_at else ""
    warnings = " ".join(map(str, file.warnings))
    return [
        *map(
            printable,
            (file.path, file.state, str(file.stale).lower(), str(file.chunks), at, *problem, warnings),
        )
    ]


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(text))
