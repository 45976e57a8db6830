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
) -> None:
    """Serve search and status to an MCP client, over standard input and output."""
    if find_spec("mcp") is None:
        raise UsageError(
            "missing_extra",
            "`dropdex mcp` needs the MCP SDK, which is not installed.",
            'Run `pip install ".[mcp]"` in the dropdex checkout.',
        )
    from dropdex.mcp import build_server

    view = output.connect(ctx)
    build_server(view.scoped(*scope) if scope else view).run("stdio")
