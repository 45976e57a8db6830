"""`dropdex remember`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.errors import Unreadable, UsageError

if TYPE_CHECKING:
    from dropdex.model.results.facts import Remembered

Categories = Annotated[
    list[str] | None, typer.Option("--category", metavar="NAME", help="A category. May be repeated.")
]


def remember(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="The fact, or - to read standard input.")],
    scopes: Annotated[
        list[str], typer.Option("--scope", metavar="PATH", help="The folder that it belongs to.")
    ],
    category: Categories = None,
    importance: Annotated[
        float | None, typer.Option(metavar="N", help="From 0 to 1. The default is 0.5.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The run, task or document that it came from.")] = None,
    replaces: Annotated[str | None, typer.Option(metavar="ID", help="The fact that it corrects.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="WHEN", help="Such as 12h, 30d or a date.")] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Forget it when this run ends.")] = None,
    document: Annotated[
        bool, typer.Option("--document", help="Add the text, of any length, as a document for `search`.")
    ] = False,
    name: Annotated[str | None, typer.Option(metavar="FILE", help="The document's file name.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a document of that name.")] = False,
    as_json: output.Json = False,
) -> None:
    """Save a fact, and wait until `recall` finds it."""
    from dropdex.model.results.facts import DEFAULT_IMPORTANCE
    from dropdex.text.phrases import counted

    for_facts = any(
        option is not None for option in (category or None, importance, source, replaces, expires, run)
    )
    if for_facts if document else name is not None or overwrite:
        message = "--name and --overwrite need --document. Options for facts cannot be used with --document."
        raise UsageError("usage", message, "See `dropdex remember --help`.")
    scope = one_scope(scopes) or ""
    kb, text = output.connect(ctx), _standard_input() if text == "-" else text
    if document:
        file = kb.add(text, scope=scope, name=name, overwrite=overwrite)
        output.emit(file) if as_json else output.say(f"Indexed {file.path}: {counted(file.chunks, 'chunk')}.")
        return
    fact = kb.remember(
        text,
        scope=scope,
        categories=category or (),
        importance=DEFAULT_IMPORTANCE if importance is None else importance,
        source=source,
        replaces=replaces,
        expires=expires,
        run=run,
    )
    output.emit(fact) if as_json else show_saved(fact)


def one_scope(given: list[str] | None) -> str | None:
    """Refuse a second --scope instead of ignoring it. Users may expect several, as in `search`."""
    if given and len(given) > 1:
        raise UsageError("bad_scope", "This command takes one scope.", "Run it once for each.")
    return given[0] if given else None


def show_saved(fact: "Remembered") -> None:
    correction = f", replacing {fact.replaces}" if fact.replaces and fact.new else ""
    output.say(
        "Saved as " if fact.new else "Already saved as ",
        (fact.id, "bold cyan"),
        f" in {fact.scope}{correction}.",
    )
    for other in fact.similar:
        output.say(("Similar: ", "yellow"), (other.id, "cyan"), "  ", " ".join(other.text.split()))
    if fact.similar:
        output.say(("If one of those is out of date, `dropdex forget ID` removes it.", "dim"))


def _standard_input() -> str:
    from dropdex.readers.fact import decode

    try:
        return decode(sys.stdin.buffer.read())
    except Unreadable as error:
        raise UsageError("usage", error.problem.about("Standard input").message, "Give text.") from None
