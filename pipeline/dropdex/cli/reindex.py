from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.sync import Timeout


def reindex(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show how much would be embedded.")] = False,
    multilingual: Annotated[
        bool,
        typer.Option("--multilingual", help="Move to the multilingual model, and name it in dropdex.toml."),
    ] = False,
    timeout: Timeout = None,
    as_json: output.Json = False,
) -> None:
    """Rebuild the index with the configured embedder. Search keeps working. Run it again to resume."""
    from dropdex import embedders
    from dropdex.cli import syncing
    from dropdex.config import multilingual as model
    from dropdex.errors import Unavailable, UsageError
    from dropdex.ledger import Ledger
    from dropdex.ledger.pipeline import indexes
    from dropdex.reindex import begin_reindex, plan_reindex
    from dropdex.text.phrases import counted
    from dropdex_workers.sync_wait import SyncRequest

    settings = output.project_settings(ctx)
    ledger = Ledger(settings.state)
    plan = plan_reindex(model.chosen(settings) if multilingual else settings, ledger)
    if multilingual and not dry_run:
        # The download comes first, so that a failed one leaves the settings as they were.
        embedders.prepare(plan.target, settings)
        settings = model.save(settings)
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
        begin_reindex(settings, ledger, plan)
        done = syncing.run(settings, SyncRequest(reindex=True, timeout=timeout))
        if problem := done.problem:
            raise Unavailable(
                problem.code, f"{problem.message} Search still uses the old index.", problem.remedy
            )
        if ledger.read(indexes.active)[0].id == old.id:
            message = "The running watcher cancelled the reindex, because its settings name another embedder."
            raise UsageError(
                "embedder_mismatch", message, "Put [embedder] in dropdex.toml, or restart the watcher."
            )
        report |= {"moved": True, "parsed": done.parsed, "embedded": done.embedded, "seconds": done.seconds}
        embedded = counted(done.embedded, "chunk")
        summary = f"Reindexed with {plan.target.label}: {embedded} embedded in {done.seconds:.1f} s."
    output.emit(report) if as_json else output.say(summary)
