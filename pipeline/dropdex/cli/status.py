from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.errors import UsageError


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
    format: Annotated[Format, typer.Option(help="Formats other than text list every file.")] = Format.text,
    show_all: Annotated[bool, typer.Option("--all", help="List every file in the text format.")] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Add what happened since then, such as 7d or 2026-03-01."),
    ] = None,
    questions: Annotated[bool, typer.Option(help="With --since, quote the unanswered questions.")] = True,
    as_json: output.Json = False,
) -> None:
    """Show the state of all files, of the files in one folder, or of one file with its history."""
    from dropdex.cli import status_formats, status_text

    report = output.connect(ctx).status(path := output.scope_of(ctx, path), since=since)
    report = report if questions else replace(report, questions=None)
    if path and not (report.files or report.problems or (report.changes and report.changes.removed)):
        raise _no_such_path(ctx, path)
    if as_json or format == Format.json:
        output.emit(report)
    elif format == Format.text:
        status_text.show(report, show_all)
    elif format == Format.html:
        from dropdex.web.rendering import render_html

        print(render_html(report))
    else:
        print(
            status_formats.as_csv(report) if format == Format.csv else status_formats.as_markdown(report),
            end="",
        )
    raise typer.Exit(0 if report.healthy else 1)


def _no_such_path(ctx: typer.Context, path: str) -> UsageError:
    from dropdex.model.paths.globs import matches
    from dropdex.model.paths.ignores import DEFAULT_IGNORES

    settings = None if ctx.obj.url else output.settings(ctx)
    if settings and (settings.knowledge / path).exists():
        for rule in (rule for rule in (*settings.ignore, *DEFAULT_IGNORES) if matches(rule, path)):
            own = rule in settings.ignore
            remedy = (
                "Remove that from `ignore` in dropdex.toml."
                if own
                else "That rule is built in, so rename it."
            )
            return UsageError("no_such_path", f'{path} is ignored, because it matches "{rule}".', remedy)
    remedy = "Give a path under knowledge/, such as hr/policy.pdf. Hidden and temporary files are ignored."
    return UsageError("no_such_path", f"There is no file at or under {path}.", remedy)
