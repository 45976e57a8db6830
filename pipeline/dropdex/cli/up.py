import typer

from dropdex.cli import output


def up(ctx: typer.Context) -> None:
    """Run the watcher and a worker until stopped."""
    import threading

    from dropdex.config import logs
    from dropdex_workers import supervisor
    from dropdex_workers.runtime.processes import stop_on_signals
    from dropdex_workers.watcher.project_copy import separate_from_original
    from dropdex_workers.watcher.startup import prepare_embedder, take_lock

    settings = output.project_settings(ctx)
    logs.start(settings.log_format)
    with take_lock(settings, "up", threading.Event()):  # Refuses a second watcher before anything starts.
        separate_from_original(settings.state)  # Or the worker would first join the original.
        prepare_embedder(settings)
    raise typer.Exit(supervisor.supervise_project(settings, stop_on_signals()))
