from typing import Annotated

import typer

from dropdex.cli import output


def watch(ctx: typer.Context, supervised: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run the watcher until stopped. It needs `dropdex worker` beside it."""
    from dropdex.cli import watching
    from dropdex_workers.runtime.processes import die_with_parent, stop_on_signals

    if supervised:
        die_with_parent()
    watching.run(lambda: output.project_settings(ctx), stop_on_signals(), supervised=supervised)
