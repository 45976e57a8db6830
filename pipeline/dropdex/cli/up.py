import typer

from dropdex.cli import output


def up(ctx: typer.Context) -> None:
    """Run the watcher and a worker until stopped."""
    from dropdex import logs, state
    from dropdex_workers import supervisor
    from dropdex_workers.opening import prepare_embedders
    from dropdex_workers.processes import stop_on_signals

    settings = output.project_settings(ctx)
    with state.hold_lock(settings.state, "up"):  # Only to refuse a second one before anything starts.
        logs.start(settings.log_format)
        prepare_embedders(settings)
    stopping = stop_on_signals()
    children = [supervisor.start_worker(settings), supervisor.start_watcher(settings)]
    raise typer.Exit(supervisor.supervise(children, stopping))
