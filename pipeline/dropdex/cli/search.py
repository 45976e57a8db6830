"""`dropdex search`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output

if TYPE_CHECKING:
    from dropdex.reports import Gap, Hit

ScopeOption = Annotated[
    list[str] | None,
    typer.Option("--scope", metavar="PATH", help="Search only this folder or file. May be repeated."),
]


def search(
    ctx: typer.Context,
    query: Annotated[str, typer.Argument(help="A question, or words to find.")],
    scope: ScopeOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The most passages to give.")] = 5,
    budget: Annotated[int | None, typer.Option(metavar="N", help="The most characters to give.")] = None,
    as_json: output.Json = False,
) -> None:
    """Find passages, with their sources."""
    result = output.connect(ctx).search(query, scopes=scope or None, limit=limit, budget=budget)
    if as_json:
        output.emit(result)
        return
    for number, hit in enumerate(result.hits, 1):
        _show(number, hit)
    if not result.hits:
        output.say(f"No passages found in {', '.join(scope)}." if scope else "No passages found.")
    elif all(hit.weak for hit in result.hits):
        output.say(("Every hit is weak: the documents may not cover this.", "yellow"))
    warn(result.warnings)


def warn(warnings: "list[Gap]") -> None:
    for warning in warnings:
        output.say(("warning: ", "bold yellow"), str(warning), stderr=True)


def _show(number: int, hit: "Hit") -> None:
    marks = ["weak"] * hit.weak + ["stale: the file has changed since"] * hit.stale
    output.say(
        (f"{number}. ", "dim"),
        (hit.citation, "bold cyan"),
        (f"  {hit.score:.2f}", "dim"),
        *((f"  {mark}", "yellow") for mark in marks),
    )
    for line in filter(str.strip, hit.text.expandtabs(4).splitlines()):
        output.say("   ", (line, "dim" if hit.weak else ""))
    output.say()
