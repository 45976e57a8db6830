"""`dropdex outline`"""

from typing import Annotated

import typer

from dropdex.cli import ls, output
from dropdex.cli.search import warn

FileArgument = Annotated[str, typer.Argument(help="A file under knowledge/.")]


def outline(ctx: typer.Context, file: FileArgument, as_json: output.Json = False) -> None:
    """Show a document's sections, and its tables with their columns."""
    from dropdex.api.document_prompt import describe_table

    found = output.connect(ctx).outline(output.scope_of(ctx, file) or file)
    if as_json:
        output.emit(found)
        return
    ls.show(found.document)
    output.say()
    output.say((f"{'start':>7}{'page':>6}{'chars':>12}  heading", "dim"))
    for section in found.sections:
        place = f"{section.position:>7}{section.page or '':>6}{section.characters:>12,}  "
        output.say((place, "dim"), section.heading or ("(none)", "dim"))
    if found.tables:
        output.say()
    for table in found.tables:
        output.say(describe_table(table))
    warn(found.warnings)
