from typing import Annotated

import typer

from dropdex.cli import output


def watch(ctx: typer.Context, supervised: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run the watcher until stopped. It needs `dropdex worker` beside it."""
    import logging

    from dropdex import embedders, logs
    from dropdex.ledger import notes
    from dropdex.project import Project
    from dropdex.settings_file import LiveSettings
    from dropdex.status import NO_CHANNEL
    from dropdex.web import server
    from dropdex_workers.opening import open_ledger, restart, take_lock
    from dropdex_workers.processes import die_with_parent, stop_on_signals
    from dropdex_workers.watcher import Watcher

    if supervised:
        die_with_parent()
    stopping = stop_on_signals()
    settings = output.project_settings(ctx)
    logs.start(settings.log_format)
    if settings.embedder:
        embedders.describe(settings)
    with take_lock(settings, "up" if supervised else "watch", stopping):
        live, ledger = LiveSettings(settings), open_ledger(settings, check=True)
        watcher = Watcher(live, ledger, stays=True, has_own_worker=supervised)
        web = server.start(Project(live, ledger))
        with watcher.running():
            with ledger.transaction() as db:
                notes.ADDRESS.set(db, web.address)
            logs.log(
                "watching", f"Watching {settings.knowledge}. Status page: {web.address}", address=web.address
            )
            if not settings.channels:
                logs.log(NO_CHANNEL.code, str(NO_CHANNEL), logging.WARNING)
            while not stopping.wait(0.5) and not watcher.must_restart:
                pass
            web.stop()
    if not stopping.is_set():
        logs.log("restarting", "The watcher restarts.", logging.WARNING)
        restart(watcher.run.damage)
