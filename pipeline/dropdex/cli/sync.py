from contextlib import nullcontext
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output

if TYPE_CHECKING:
    from dropdex.config.settings import Settings
    from dropdex.model.results.reports import SyncReport

Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", min=0.001, help="Give up after this long.")]


class Until(StrEnum):
    indexed = "indexed"
    searchable = "searchable"


def sync(
    ctx: typer.Context,
    timeout: Timeout = None,
    confirm_deletes: Annotated[
        bool,
        typer.Option("--confirm-deletes", help="Remove the missing files whose data dropdex has kept."),
    ] = False,
    until: Annotated[
        Until, typer.Option(help="With searchable, stop once every file answers, by keywords at least.")
    ] = Until.indexed,
    as_json: output.Json = False,
) -> None:
    """Bring the index up to date, and exit. Beside a running watcher, wait for it instead."""
    from dropdex.cli import syncing
    from dropdex.config import state_dir
    from dropdex.ledger.pipeline.requests import Audit, Scan
    from dropdex_workers.sync_wait import SyncRequest

    settings = output.project_settings(ctx)
    state_dir.make_state(settings.state)
    with state_dir.confirming(settings.state) if confirm_deletes else nullcontext():
        scan, early = Scan(confirm_deletes=confirm_deletes), until == Until.searchable
        request = SyncRequest((scan,) if early else (scan, Audit()), timeout=timeout, until_searchable=early)
        report = syncing.run(settings, request)
    raise typer.Exit(conclude(settings, report, as_json, early))


def conclude(
    settings: "Settings", report: "SyncReport", as_json: bool, until_searchable: bool = False
) -> int:
    """Print what the run did and the project's state, and return the exit status."""
    from dropdex.alerts.views import harms_health, pipeline_works
    from dropdex.ledger import Ledger
    from dropdex.status import build_status
    from dropdex.text.phrases import counted
    from dropdex_workers.sync import NothingToDo

    ledger = Ledger(settings.state)
    status = build_status(settings, ledger, look=not isinstance(report, NothingToDo))
    pending = [file for file in status.files if file.state == "pending"]
    if until_searchable and pending and all(file.provisional and not file.stale for file in pending):
        faults = [problem for problem in status.problems if problem.code != "not_watching"]
        if not faults and not any(map(harms_health, status.alerts)):
            rest = "The watcher" if status.watching else "The next `dropdex sync` or `dropdex up`"
            verdict = (
                f"Searchable: {counted(len(pending), 'file')} by keywords alone. {rest} embeds the rest."
            )
            status = replace(status, healthy=True, verdict=verdict)
    if settings.heartbeat_url and not report.problem and not status.watching and ledger.read(pipeline_works):
        from dropdex_workers.watcher.heartbeat import send_heartbeat

        send_heartbeat(settings.heartbeat_url)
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
    never_indexed = any(
        file.problem and file.problem.code == "changing" and not file.chunks for file in status.files
    )
    return 3 if report.problem else 0 if status.healthy and not never_indexed else 1
