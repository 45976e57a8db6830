"""`dropdex forget`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.remember import one_scope


def forget(
    ctx: typer.Context,
    id: Annotated[str, typer.Argument(help="The fact's id, as `recall` and `facts` show it.")],
    scope: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Look only in this folder.")] = None,
    as_json: output.Json = False,
) -> None:
    """Delete a fact."""
    output.connect(ctx).forget(id, scope=one_scope(scope))
    output.emit({"forgotten": id}) if as_json else output.say(f"Forgot {id}.")
