import time
from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.sync import Timeout, conclude
from dropdex.errors import UsageError


def allow(
    ctx: typer.Context,
    paths: Annotated[list[str] | None, typer.Argument(help="Folders or files under knowledge/.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Allow every file that waits.")] = False,
    timeout: Timeout = None,
    as_json: output.Json = False,
) -> None:
    """Index files that an earlier release skipped, and that this one can read."""
    from dropdex.cli import syncing
    from dropdex.ledger import Ledger
    from dropdex.ledger.pipeline import files
    from dropdex.model.paths.scopes import parse_scopes
    from dropdex.text.phrases import listed
    from dropdex_workers.sync_wait import SyncRequest

    if bool(paths) == everything:
        raise UsageError(
            "usage", "Give some paths, or --all.", "`dropdex status --all` lists the files that wait."
        )
    settings = output.project_settings(ctx)
    scopes = None if everything else parse_scopes(output.scopes_of(ctx, paths))
    with Ledger(settings.state).transaction() as db:
        allowed = files.allow(db, scopes, time.time())
    if not allowed and not everything:
        remedy = (
            "After an upgrade, run `dropdex sync` first. `dropdex status --all` lists them as newly_readable."
        )
        raise UsageError("usage", "No file there waits to be allowed.", remedy)
    output.say(f"Allowed {listed(allowed, len(allowed)) or 'no file'}.", stderr=True)
    raise typer.Exit(conclude(settings, syncing.run(settings, SyncRequest(timeout=timeout)), as_json))
