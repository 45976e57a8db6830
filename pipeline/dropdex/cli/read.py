"""`dropdex read`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.outline import FileArgument
from dropdex.cli.search import warn


def read(
    ctx: typer.Context,
    file: FileArgument,
    page: Annotated[int | None, typer.Option(metavar="N", help="Only this page.")] = None,
    heading: Annotated[str | None, typer.Option(metavar="TEXT", help="Only this section or sheet.")] = None,
    start: Annotated[int | None, typer.Option(metavar="N", help="Go on from this position.")] = None,
    budget: Annotated[int, typer.Option(metavar="N", help="Maximum characters in total.")] = 8_000,
    as_json: output.Json = False,
) -> None:
    """Print a document's text as it is indexed, with citations."""
    source = output.scope_of(ctx, file) or file
    reading = output.connect(ctx).read(source, page=page, heading=heading, start=start, budget=budget)
    if as_json:
        output.emit(reading)
        return
    for passage in reading.passages:
        output.say((passage.citation, "bold cyan"))
        for line in passage.text.expandtabs(4).splitlines():
            output.say(line)
        for link in passage.links:
            output.say((f"[{link.text}]: {link.url}", "dim"))
        output.say()
    if reading.next is not None:
        output.say((f"There is more. To go on, add --start {reading.next}", "yellow"))
    warn(reading.warnings)
