"""`dropdex mcp`"""

from importlib.util import find_spec
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.errors import UsageError


def mcp(
    ctx: typer.Context,
    scope: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="PATH", help="Serve only this folder or file. May be repeated."),
    ] = None,
    write: Annotated[
        str | None, typer.Option(metavar="PATH", help="Let the client propose facts in this folder.")
    ] = None,
) -> None:
    """Serve documents, status and facts to an MCP client, over standard input and output."""
    if find_spec("mcp") is None:
        raise UsageError(
            "missing_extra",
            "`dropdex mcp` needs the MCP SDK, which is not installed.",
            'Run `pip install ".[mcp]"` in the dropdex checkout.',
        )
    view = output.connect(ctx)
    if scope:
        view = view.scoped(*scope, write=write)
    elif write is not None:
        view = view.writing(write)
    from dropdex.mcp import build_server

    build_server(view, write).run("stdio")
