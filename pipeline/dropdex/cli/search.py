"""`dropdex search`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.text.phrases import listed

if TYPE_CHECKING:
    from collections.abc import Iterable

    from dropdex.errors import Problem
    from dropdex.model.results.reports import Hit

ScopeOption = Annotated[
    list[str] | None,
    typer.Option("--scope", metavar="PATH", help="Search only this folder or file. May be repeated."),
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option("--where", metavar="KEY=VALUE", help="Only documents with this metadata. May be repeated."),
]
SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="WHEN", help="Only documents dated since then, such as 2026-03-01 or 7d."
    ),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="PATH", help="Leave out this folder or file. May be repeated."),
]


def search(
    ctx: typer.Context,
    query: Annotated[list[str], typer.Argument(help="A question or words to find, in quotes. Up to five.")],
    scope: ScopeOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of passages for each query.")] = 5,
    budget: Annotated[int | None, typer.Option(metavar="N", help="Maximum characters in total.")] = None,
    expand: Annotated[bool, typer.Option(help="Give passages, or else bare chunks.")] = True,
    where: WhereOption = None,
    since: SinceOption = None,
    exclude: ExcludeOption = None,
    record: Annotated[bool, typer.Option(help="Count it in `dropdex questions`.")] = True,
    as_json: output.Json = False,
) -> None:
    """Find passages, with their sources."""
    from dropdex.api.prompt import describe_rows, describe_tables
    from dropdex.model.paths.filters import from_pairs

    result = output.connect(ctx).search(
        query,
        scopes=scope or None,
        limit=limit,
        budget=budget,
        expand=expand,
        record=record,
        where=from_pairs(where),
        since=since,
        exclude=output.scopes_of(ctx, exclude),
    )
    if as_json:
        output.emit(result)
        return
    for number, hit in enumerate(result.hits, 1):
        _show(number, hit)
    if not result.hits:
        output.say(f"No passages found in {', '.join(scope)}." if scope else "No passages found.")
    elif all(hit.weak for hit in result.hits):
        output.say(("Every hit is weak: the documents may not cover this.", "yellow"))
    for missed in result.unanswered if result.hits else ():
        output.say((f"No passages found for: {missed}", "yellow"))
    for table in result.matching_rows:
        output.say(
            (f"{describe_rows(table)} are shown. `dropdex query` can list or total them all.", "yellow")
        )
    for line in describe_tables(result.hits):
        output.say((f"For `dropdex query`: {line}", "dim"))
    warn(result.warnings)


def warn(warnings: "Iterable[Problem]") -> None:
    for warning in warnings:
        output.say(("warning: ", "bold yellow"), str(warning), stderr=True)


def _show(number: int, hit: "Hit") -> None:
    marks = ["weak"] * hit.weak + ["stale: the file waits to be read again"] * hit.stale
    marks += ["outdated"] * hit.outdated + ["provisional"] * hit.provisional
    marks += [f"superseded by {hit.superseded_by}"] if hit.superseded_by else []
    marks += [f"continues: read --start {hit.position}"] * hit.continues
    output.say(
        (f"{number}. ", "dim"),
        (hit.citation, "bold cyan"),
        (f"  {hit.score:.2f}", "dim"),
        *((f"  {mark}", "yellow") for mark in marks),
    )
    for line in filter(str.strip, output.without_direction_marks(hit.text).expandtabs(4).splitlines()):
        output.say("   ", (line, "dim" if hit.weak else ""))
    if hit.also_in:
        output.say("   ", (f"Also in {listed(hit.also_in, len(hit.also_in), 10)}", "cyan"))
    for link in hit.links:
        output.say("   ", (f"[{link.text}]: {link.url}", "dim"))
    output.say()
