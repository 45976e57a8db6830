from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.sync import Timeout


def reindex(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much it would embed.")] = False,
    timeout: Timeout = None,
    as_json: output.Json = False,
) -> None:
    """Move the index to the configured embedder. Search goes on meanwhile, and a second run resumes."""
    from dropdex import moving
    from dropdex.cli import syncing
    from dropdex.errors import Unavailable, UsageError
    from dropdex.ledger import Ledger, indexes
    from dropdex.redaction import counted
    from dropdex_workers.waiting import Goal

    settings = output.project_settings(ctx)
    ledger = Ledger(settings.state)
    plan = moving.plan(settings, ledger)
    report = {"from": plan.source.label, "to": plan.target.label, "moved": False}
    report |= {"chunks": plan.chunks, "tokens": plan.tokens, "reread": len(plan.reread)}
    if not plan.needed:
        summary = f"The index uses {plan.target.label} already."
    else:
        summary = (
            f"{plan.source.label} → {plan.target.label}: {'about ' * bool(plan.reread)}{counted(plan.chunks, 'chunk')} "
            f"and {counted(plan.tokens, 'token')} to embed, and {counted(len(plan.reread), 'file')} to read again."
        )
    if plan.needed and not dry_run:
        output.say(summary, stderr=True)
        old = ledger.read(indexes.active)[0]
        moving.begin(settings, ledger, plan)
        done = syncing.run(settings, Goal(move=True, timeout=timeout))
        if problem := done.problem:
            raise Unavailable(problem.code, f"{problem.message} The old index still answers.", problem.remedy)
        if ledger.read(indexes.active)[0].id == old.id:
            message = "The running watcher gave the move up, since its settings name another embedder."
            raise UsageError(
                "embedder_mismatch", message, "Put [embedder] in dropdex.toml, or restart the watcher."
            )
        report |= {"moved": True, "parsed": done.parsed, "embedded": done.embedded, "seconds": done.seconds}
        summary = f"Moved to {plan.target.label}: {counted(done.embedded, 'chunk')} embedded in {done.seconds:.1f} s."
    output.emit(report) if as_json else output.say(summary)
