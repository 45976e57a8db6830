from typing import Annotated

import typer

from dropdex.cli import output


def doctor(
    ctx: typer.Context,
    repair: Annotated[bool, typer.Option("--repair", help="Mend what can be mended first.")] = False,
    compact: Annotated[
        bool, typer.Option("--compact", help="Write the store and the ledger anew, with no deleted text.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Audit the folder against the ledger against Chroma, and check the model, the broker and the disk."""
    from dropdex import state
    from dropdex.cli import syncing
    from dropdex.errors import Unavailable
    from dropdex.ledger.requests import Audit, Compact, Look
    from dropdex_workers.doctor import examine
    from dropdex_workers.waiting import Goal

    settings = output.project_settings(ctx)
    state.make_state(settings.state)
    # Compacting comes after a look, so that it forgets what was deleted a moment ago.
    goals = [Goal((Look(), Audit(deep=repair)))] * (repair or compact) + [Goal((Compact(),))] * compact
    for goal in goals:
        if problem := syncing.run(settings, goal).problem:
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
