import time
from contextlib import suppress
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
    from dropdex.config import logs, state_dir
    from dropdex_workers import supervisor
    from dropdex_workers.runtime.processes import joined_markers, stop_on_signals

    if check:
        for marker in joined_markers():
            with suppress(OSError):
                if abs(time.time() - marker.stat().st_mtime) < 15:  # The clock may have been set back.
                    return
        raise typer.Exit(1)
    settings = output.settings(ctx)
    if not settings.broker_url:  # The embedded broker is in the state folder.
        state_dir.make_state(output.project_settings(ctx).state)
    logs.start(settings.log_format)
    stopping = stop_on_signals()
    raise typer.Exit(supervisor.supervise([supervisor.start_worker(settings)], stopping))
