from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output

if TYPE_CHECKING:
    from dropdex.reports import SyncReport
    from dropdex.settings import Settings

Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", min=0.001, help="Give up after this long.")]


def sync(
    ctx: typer.Context,
    timeout: Timeout = None,
    confirm_deletes: Annotated[
        bool, typer.Option("--confirm-deletes", help="Remove the files that a guard holds back.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Bring the index up to date, and exit. Beside a running watcher, wait for it instead."""
    from dropdex.cli import syncing
    from dropdex.ledger.requests import Audit, Look
    from dropdex_workers.waiting import Goal

    settings = output.project_settings(ctx)
    report = syncing.run(settings, Goal((Look(confirm_deletes=confirm_deletes), Audit()), timeout=timeout))
    raise typer.Exit(conclude(settings, report, as_json))


def conclude(settings: "Settings", report: "SyncReport", as_json: bool) -> int:
    """Print what the run did and where that leaves the project, and return the exit status."""
    from dropdex.alerts.wording import pipeline_works
    from dropdex.ledger import Ledger
    from dropdex.redaction import counted
    from dropdex.status import build_status
    from dropdex_workers.sync import NothingToDo

    ledger = Ledger(settings.state)
    status = build_status(settings, ledger, look=not isinstance(report, NothingToDo))
    if settings.heartbeat_url and not report.problem and not status.watching and ledger.read(pipeline_works):
        from dropdex_workers.courier import heartbeat

        heartbeat(settings.heartbeat_url)
    if as_json:
        output.emit(report)
    else:
        output.say(
            f"Parsed {counted(report.parsed, 'file')}, embedded {counted(report.embedded, 'chunk')} and reused "
            f"{report.reused:,}; {report.removed:,} removed, {report.failed:,} failed, in {report.seconds:.1f} s."
        )
        output.say(
            (status.verdict, "green" if status.healthy else "bold red"),
            "" if status.healthy else " See `dropdex status`.",
        )
        if report.problem:
            output.fail(report.problem, as_json=False)
    return 3 if report.problem else 0 if status.healthy else 1
