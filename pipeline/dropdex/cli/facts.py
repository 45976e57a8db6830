"""`dropdex facts`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.cli.remember import one_scope, show_saved
from dropdex.errors import UsageError
from dropdex.text.phrases import counted

if TYPE_CHECKING:
    from dropdex.model.results.facts import Fact

app = typer.Typer(
    help="List the facts, approve or reject proposed ones, or purge a scope.", rich_markup_mode=None
)

FolderOption = Annotated[
    list[str] | None, typer.Option("--scope", metavar="PATH", help="Only this folder and its subfolders.")
]
Proposed = Annotated[bool, typer.Option("--proposed", help="Only facts that wait for approval.")]


@app.callback(invoke_without_command=True)
def facts(
    ctx: typer.Context, scope: FolderOption = None, proposed: Proposed = False, as_json: output.Json = False
) -> None:
    if not ctx.invoked_subcommand:
        list_facts(ctx, scope, proposed, as_json)
    elif scope or proposed or as_json:  # Ignoring --scope here would make the subcommand use every scope.
        raise UsageError("usage", "An option comes before the subcommand.", "Put it after the subcommand.")


@app.command("list")
def list_facts(
    ctx: typer.Context, scopes: FolderOption = None, proposed: Proposed = False, as_json: output.Json = False
) -> None:
    """List the saved facts, then the facts that wait for approval."""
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
def tree(ctx: typer.Context, scope: FolderOption = None, as_json: output.Json = False) -> None:
    """Show each scope, with the number of facts in it and in its subfolders."""
    counts = output.connect(ctx).fact_tree(one_scope(scope))
    if as_json:
        output.emit({"scopes": counts})
        return
    for count in counts:
        *parents, name = count.scope.split("/")
        waiting = f", {count.proposed:,} proposed" * bool(count.proposed)
        output.say("  " * len(parents), (name, "bold"), f"  {count.saved:,}", (waiting, "yellow"))
    if not counts:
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
    scope: Annotated[list[str] | None, typer.Option(metavar="PATH", help="The same as SCOPE.")] = None,
    as_json: output.Json = False,
) -> None:
    """Delete all facts and recorded questions in a scope and its subfolders. Documents are kept."""
    given = [each for each in (path, *(scope or ())) if each is not None]
    if len(given) != 1:
        raise UsageError("bad_scope", "Purge takes one scope.", "Name a folder, such as customer/asha.")
    count = output.connect(ctx).purge(given[0])
    output.emit({"purged": count}) if as_json else output.say(
        f"Purged {counted(count, 'fact')} from {given[0]}."
    )


def show(fact: "Fact", note: str | None) -> None:
    details = [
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
        *((f"  {part}", "dim") for part in details if part),
    )
    for line in filter(None, fact.text.splitlines()):
        output.say("   ", line)
    if note:
        output.say("   ", (note, "dim"))
    output.say()
