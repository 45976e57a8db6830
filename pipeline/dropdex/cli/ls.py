"""`dropdex ls`"""

from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import ExcludeOption, SinceOption, WhereOption, warn
from dropdex.text.phrases import counted

if TYPE_CHECKING:
    from dropdex.model.results.documents import Document

CursorOption = Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from an earlier list.")]


def ls(
    ctx: typer.Context,
    scope: Annotated[str | None, typer.Argument(help="A folder under knowledge/.")] = None,
    query: Annotated[str | None, typer.Option(metavar="TEXT", help="List those about it first.")] = None,
    where: WhereOption = None,
    since: SinceOption = None,
    exclude: ExcludeOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of documents.")] = 50,
    cursor: CursorOption = None,
    as_json: output.Json = False,
) -> None:
    """List the documents, each with its date, size and title."""
    from dropdex.model.paths.filters import from_pairs

    found = output.connect(ctx).documents(
        output.scope_of(ctx, scope),
        query=query,
        where=from_pairs(where),
        since=since,
        exclude=output.scopes_of(ctx, exclude),
        limit=limit,
        cursor=cursor,
    )
    if as_json:
        output.emit(found)
        return
    for document in found.documents:
        show(document)
    shown = f"{len(found.documents):,} of " if len(found.documents) < found.total else ""
    more = f" For more, add --cursor {found.next}" if found.next else ""
    output.say((f"{shown}{counted(found.total, 'document')}.{more}", "dim"))
    warn(found.warnings)


def show(document: "Document") -> None:
    from dropdex.api.document_prompt import edition_marks

    size = counted(document.pages, "page") if document.pages else f"{document.characters:,} chars"
    marks = [document.state] * (document.state != "indexed") + edition_marks(document)
    marks += [document.problem.code] if document.problem else []
    output.say(
        (
            f"{document.date if document.has_own_date else ''!s:10}  {size if document.characters else '':>16}  ",
            "dim",
        ),
        (document.source, "bold cyan"),
        "" if document.source.endswith(document.title) else f"  {document.title}",
        ("" if document.score is None else f"  {document.score:.2f}", "dim"),
        *((f"  {mark}", "yellow") for mark in marks),
    )
