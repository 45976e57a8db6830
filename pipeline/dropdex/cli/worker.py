import time
from typing import Annotated

import typer

from dropdex.cli import output


def worker(
    ctx: typer.Context,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 0 if a worker here has joined a watcher.")
    ] = False,
) -> None:
    """Run a worker until stopped. On another host it needs only broker_url."""
    from dropdex import logs, state
    from dropdex_workers import supervisor
    from dropdex_workers.processes import stop_on_signals

    if check:
        marker = supervisor.joined_marker()
        raise typer.Exit(0 if marker.exists() and time.time() - marker.stat().st_mtime < 15 else 1)
    settings = output.settings(ctx)
    if not settings.broker_url:  # The embedded broker is in the state folder.
        state.make_state(output.project_settings(ctx).state)
    logs.start(settings.log_format)
    stopping = stop_on_signals()
    raise typer.Exit(supervisor.supervise([supervisor.start_worker(settings)], stopping))
