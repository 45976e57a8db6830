"""`dropdex tables`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import warn


def tables(
    ctx: typer.Context,
    scope: Annotated[str | None, typer.Argument(help="A folder or a file under knowledge/.")] = None,
    as_json: output.Json = False,
) -> None:
    """List the tables with their columns, under the names that `dropdex query` takes."""
    from dropdex.api.document_prompt import describe_table, table_count

    found = output.connect(ctx).tables(output.scope_of(ctx, scope))
    if as_json:
        output.emit(found)
        return
    for table in found.tables:
        output.say(describe_table(table))
    output.say((table_count(found), "dim"))
    warn(found.warnings)
