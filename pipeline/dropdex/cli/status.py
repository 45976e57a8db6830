from enum import StrEnum
from typing import Annotated

import typer

from dropdex.cli import output


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    md = "md"
    html = "html"


def status(
    ctx: typer.Context,
    path: Annotated[str | None, typer.Argument(help="A folder or a file under knowledge/.")] = None,
    format: Annotated[Format, typer.Option(help="All but text list every file.")] = Format.text,
    everything: Annotated[bool, typer.Option("--all", help="List every file in text too.")] = False,
    as_json: output.Json = False,
) -> None:
    """Say where each file stands, for everything, one folder, or one file with its history."""
    from dropdex.cli import status_formats, status_text
    from dropdex.errors import UsageError

    report = output.connect(ctx).status(path := output.scope_of(ctx, path))
    if path and not report.files and not report.problems:
        remedy = "Give a path from knowledge/, such as hr/policy.pdf. Hidden and temporary files are ignored."
        raise UsageError("no_such_path", f"There is no file at or under {path}.", remedy)
    if as_json or format == Format.json:
        output.emit(report)
    elif format == Format.text:
        status_text.show(report, everything)
    elif format == Format.html:
        from dropdex.web.report import render_html

        print(render_html(report))
    else:
        print(
            status_formats.as_csv(report) if format == Format.csv else status_formats.as_markdown(report),
            end="",
        )
    raise typer.Exit(0 if report.healthy else 1)
