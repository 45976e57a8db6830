from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.sync import Timeout, conclude


def retry(
    ctx: typer.Context,
    path: Annotated[str | None, typer.Argument(help="A folder or a file under knowledge/.")] = None,
    timeout: Timeout = None,
    as_json: output.Json = False,
) -> None:
    """Read the failed files again, and wait for the result."""
    from dropdex.cli import syncing
    from dropdex.text.phrases import counted
    from dropdex_workers.sync_wait import SyncRequest

    paths = output.connect(ctx).retry(output.scope_of(ctx, path))
    output.say(f"Trying {counted(len(paths), 'failed file')} again.", stderr=True)
    if not ctx.obj.url:
        settings = output.settings(ctx)
        raise typer.Exit(conclude(settings, syncing.run(settings, SyncRequest(timeout=timeout)), as_json))
    if as_json:
        output.emit({"paths": paths})
