"""`dropdex recall`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.facts import show
from dropdex.cli.remember import Categories
from dropdex.cli.search import warn


def recall(
    ctx: typer.Context,
    query: Annotated[str, typer.Argument(help="A question, or words to find.")],
    scope: Annotated[list[str], typer.Option(metavar="PATH", help="The folder to look in. May be repeated.")],
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of facts.")] = 5,
    category: Categories = None,
    weights: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="N N N", help="The weights of relevance, recency and importance."),
    ] = None,
    half_life_days: Annotated[
        float | None, typer.Option(metavar="N", help="The age at which the recency score falls to 0.5.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Find facts by relevance, recency and importance."""
    result = output.connect(ctx).recall(
        query,
        scope=scope,
        limit=limit,
        categories=category or (),
        weights=weights,
        half_life_days=half_life_days,
    )
    if as_json:
        output.emit(result)
        return
    for fact in result.facts:
        parts = (
            f"relevance {fact.relevance:.2f}, recency {fact.recency:.2f}, importance {fact.importance:.2f}"
        )
        show(fact, f"score {fact.score:.2f}: {parts}" + "; its file waits to be read again" * fact.stale)
    if not result.facts:
        output.say(f"No fact in {', '.join(scope)} matches the query.")
    warn(result.warnings)
