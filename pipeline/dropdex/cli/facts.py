"""`dropdex facts`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.cli.remember import one_scope, show_saved
from dropdex.errors import UsageError
from dropdex.redaction import counted

if TYPE_CHECKING:
    from dropdex.facts.fact import Fact

app = typer.Typer(
    help="List the facts, approve or reject proposed ones, or purge a scope.", rich_markup_mode=None
)

Within = Annotated[
    list[str] | None, typer.Option("--scope", metavar="PATH", help="Only this folder and those in it.")
]
Proposed = Annotated[bool, typer.Option("--proposed", help="Only those that wait for approval.")]


@app.callback(invoke_without_command=True)
def facts(
    ctx: typer.Context, scope: Within = None, proposed: Proposed = False, as_json: output.Json = False
) -> None:
    if not ctx.invoked_subcommand:
        listing(ctx, scope, proposed, as_json)
    elif scope or proposed or as_json:  # A scope that was passed over would mean every scope.
        raise UsageError("usage", "An option stands before the subcommand.", "Put it after.")


@app.command("list")
def listing(
    ctx: typer.Context, scopes: Within = None, proposed: Proposed = False, as_json: output.Json = False
) -> None:
    """List the facts, and last those that wait for approval."""
    kb, scope = output.connect(ctx), one_scope(scopes)
    waiting = kb.facts(scope, proposed=True)
    found = waiting if proposed else kb.facts(scope) + waiting
    if as_json:
        output.emit({"facts": found})
        return
    texts = {fact.id: fact.text for fact in kb.facts(scope)} if any(f.replaces for f in waiting) else {}
    for fact in found:
        outdated = texts.get(fact.replaces or "") if fact.state == "proposed" else None
        show(fact, outdated and f"would replace {fact.replaces}: {' '.join(outdated.split())}")
    if waiting:
        output.say(f"{counted(len(waiting), 'fact')} to approve or reject: `dropdex facts approve ID`.")
    elif not found:
        output.say("No fact waits for approval." if proposed else "No facts.")


@app.command()
def tree(ctx: typer.Context, scope: Within = None, as_json: output.Json = False) -> None:
    """Show each scope, with how many facts are in it and below it."""
    branches = output.connect(ctx).fact_tree(one_scope(scope))
    if as_json:
        output.emit({"scopes": branches})
        return
    for branch in branches:
        *above, name = branch.scope.split("/")
        waiting = f", {branch.proposed:,} proposed" * bool(branch.proposed)
        output.say("  " * len(above), (name, "bold"), f"  {branch.saved:,}", (waiting, "yellow"))
    if not branches:
        output.say("No facts.")


@app.command()
def approve(ctx: typer.Context, id: str, as_json: output.Json = False) -> None:
    """Save a fact that an agent proposed."""
    fact = output.connect(ctx).approve(id)
    output.emit(fact) if as_json else show_saved(fact)


@app.command()
def reject(ctx: typer.Context, id: str, as_json: output.Json = False) -> None:
    """Delete a fact that an agent proposed."""
    output.connect(ctx).reject(id)
    output.emit({"rejected": id}) if as_json else output.say(f"Rejected {id}.")


@app.command()
def purge(
    ctx: typer.Context,
    path: Annotated[str | None, typer.Argument(metavar="[SCOPE]", help="The folder.")] = None,
    scope: Annotated[list[str] | None, typer.Option(metavar="PATH", help="The same, as an option.")] = None,
    as_json: output.Json = False,
) -> None:
    """Delete every fact in a scope and below it, saved or proposed. Documents stay."""
    given = [each for each in (path, *(scope or ())) if each is not None]
    if len(given) != 1:
        raise UsageError("bad_scope", "Purge takes one scope.", "Name a folder, such as customer/asha.")
    count = output.connect(ctx).purge(given[0])
    output.emit({"purged": count}) if as_json else output.say(
        f"Purged {counted(count, 'fact')} from {given[0]}."
    )


def show(fact: "Fact", note: str | None) -> None:
    about = [
        f"{fact.time:%Y-%m-%d}",
        ", ".join(fact.categories),
        fact.source and f"from {fact.source}",
        fact.expires and f"until {fact.expires:%Y-%m-%d %H:%M} UTC",
        fact.runs and "until its run ends",
    ]
    output.say(
        (fact.id, "bold cyan"),
        f"  {fact.scope}",
        ("  proposed" * (fact.state == "proposed"), "yellow"),
        *((f"  {part}", "dim") for part in about if part),
    )
    for line in filter(None, fact.text.splitlines()):
        output.say("   ", line)
    if note:
        output.say("   ", (note, "dim"))
    output.say()
