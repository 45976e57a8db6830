"""`dropdex find`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.ls import CursorOption
from dropdex.cli.search import ExcludeOption, ScopeOption, SinceOption, WhereOption, warn
from dropdex.text.phrases import counted


def find(
    ctx: typer.Context,
    phrase: Annotated[
        list[str], typer.Argument(help="Whole words, in quotes. A * at either end lets the word go on.")
    ],
    scope: ScopeOption = None,
    where: WhereOption = None,
    since: SinceOption = None,
    exclude: ExcludeOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of files.")] = 50,
    cursor: CursorOption = None,
    as_json: output.Json = False,
) -> None:
    """List every file that has a phrase, or any of several, with counts and places."""
    from dropdex.api.document_prompt import edition_marks
    from dropdex.model.paths.filters import from_pairs

    found = output.connect(ctx).find(
        phrase,
        scopes=scope or None,
        where=from_pairs(where),
        since=since,
        exclude=output.scopes_of(ctx, exclude),
        limit=limit,
        cursor=cursor,
    )
    if as_json:
        output.emit(found)
        return
    for file in found.files:
        marks = "".join(f"  {mark}" for mark in edition_marks(file))
        output.say((file.source, "bold cyan"), f"  {file.count:,}", (marks, "yellow"))
        for match in file.matches:
            place = match.citation.removeprefix(file.source).removeprefix(", ")
            output.say("   ", (place and f"{place}: ", "dim"), output.without_direction_marks(match.text))
    named = " or ".join(f'"{each}"' for each in phrase)
    more = f" For more, add --cursor {found.next}" if found.next else ""
    output.say(
        (f"{named}: {counted(found.total, 'time')} in {counted(found.total_files, 'file')}.{more}", "dim")
    )
    warn(found.warnings)
