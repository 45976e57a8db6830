from contextlib import suppress
from typing import Annotated

import typer

from dropdex.cli import output


def doctor(
    ctx: typer.Context,
    repair: Annotated[bool, typer.Option("--repair", help="Repair faults before checking.")] = False,
    compact: Annotated[
        bool,
        typer.Option(
            "--compact", help="Erase deleted text: empty the trash, and rewrite the store and the ledger."
        ),
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Compare the folder, the ledger and Chroma, and check the model, the broker and the disk."""
    from dropdex.cli import syncing
    from dropdex.config import state_dir
    from dropdex.errors import Unavailable
    from dropdex.ledger import Ledger, LedgerDamaged
    from dropdex.ledger.pipeline import observations
    from dropdex.ledger.pipeline.requests import Audit, Compact, Scan
    from dropdex_workers.doctor import changed_unnoticed, examine
    from dropdex_workers.sync_wait import SyncRequest

    settings = output.project_settings(ctx)
    state_dir.make_state(settings.state)
    if repair:
        with suppress(LedgerDamaged):  # The sync below replaces such a ledger.
            names = changed_unnoticed(settings, ledger := Ledger(settings.state))
            with ledger.transaction() as db:
                observations.forget_stamps(db, names)
    # Scan before compacting, so that the text of files deleted a moment ago is erased too.
    requests = [SyncRequest((Scan(), Audit(deep=repair)))] if repair or compact else []
    if compact:
        requests.append(SyncRequest((Compact(),)))
    for request in requests:
        if problem := syncing.run(settings, request).problem:
            raise Unavailable(problem.code, problem.message, problem.remedy)
    checks = examine(settings)
    healthy = all(check.ok for check in checks)
    if as_json:
        problems = [check.problem for check in checks if check.problem]
        output.emit({"healthy": healthy, "checks": checks, "problems": problems})
    else:
        for check in checks:
            output.say(
                ("ok    ", "green") if check.ok else ("FAIL  ", "bold red"), f"{check.name:<8}{check.detail}"
            )
            if check.problem:
                output.say((f"{'':14}→ {check.problem.remedy}", "cyan"))
    raise typer.Exit(0 if healthy else 1)
