"""The status report as CSV and as Markdown. In both, a file's name stays text."""

import csv
import io
import re

from dropdex.redaction import printable
from dropdex.reports import FileReport, Status

_COLUMNS = ("path", "state", "stale", "chunks", "indexed_at", "code", "message", "remedy", "warnings")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$@#!]|(?<=\w):(?=//)|(?<=www)\.")


def as_csv(status: Status) -> str:
    buffer = io.StringIO()
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    rows = [
        [f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") else cell for cell in _cells(file)]
        for file in status.files
    ]
    csv.writer(buffer, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([_COLUMNS, *rows])
    return buffer.getvalue()


def as_markdown(status: Status) -> str:
    lines = [f"# {_escaped(status.project)}", "", f"**{_escaped(status.verdict)}**", ""]
    lines += [
        f"- **{_escaped(alert.kind)}** ({alert.severity}): {_escaped(f'{alert.message} {alert.remedy}')}"
        for alert in status.alerts
    ]
    lines += [f"- {_escaped(str(problem))}" for problem in (*status.problems, *status.notices)]
    ordered = sorted(status.files, key=lambda file: (file.state == "indexed", not file.warnings))
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *(map(_escaped, _cells(file)) for file in ordered)]
    return "\n".join([*lines, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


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
