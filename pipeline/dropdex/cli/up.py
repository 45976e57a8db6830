import typer

from dropdex.cli import output


def up(ctx: typer.Context) -> None:
    """Run the watcher and a worker until stopped."""
    import threading

    from dropdex import logs
    from dropdex_workers import supervisor
    from dropdex_workers.opening import prepare_embedder, take_lock
    from dropdex_workers.processes import stop_on_signals

    settings = output.project_settings(ctx)
    logs.start(settings.log_format)
    with take_lock(settings, "up", threading.Event()):  # Refuses a second watcher before anything starts.
        prepare_embedder(settings)
    stopping = stop_on_signals()
    children = [supervisor.start_worker(settings), supervisor.start_watcher(settings)]
    raise typer.Exit(supervisor.supervise(children, stopping))
