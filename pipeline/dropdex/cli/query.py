"""`dropdex query`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.search import warn
from dropdex.text.phrases import listed
from dropdex.text.redaction import printable


def query(
    ctx: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="The file whose tables are t1, t2 and so on.")
    ],
    sql: Annotated[
        str | None,
        typer.Argument(metavar="SQL", help='One SQLite SELECT. A table may be a path, or "sales/*.csv".'),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of rows.")] = 200,
    as_json: output.Json = False,
) -> None:
    """Run a SELECT over the tables of one file or of several. `dropdex tables` shows their columns."""
    from rich.cells import cell_len

    from dropdex.api.document_prompt import cell_text, headings

    source = None if sql is None else output.scope_of(ctx, file) or file
    result = output.connect(ctx).query(source, file if sql is None else sql, limit=limit)
    if as_json:
        output.emit(result)
        return
    lines = [[printable(cell_text(value)) for value in row] for row in result.rows]
    lines.insert(0, list(map(printable, headings(result))))
    widths = [min(max(map(cell_len, column)), 60) for column in zip(*lines, strict=True)]
    texts = {at for row in result.rows for at, value in enumerate(row) if isinstance(value, str)}
    for number, line in enumerate(lines):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [cell + pads[at] if at in texts else pads[at] + cell for at, cell in enumerate(line)]
        output.say(("  ".join(cells).rstrip(), "" if number else "bold"))
    if result.truncated:
        output.say(("There are more rows. Raise --limit, or narrow the query.", "yellow"), stderr=True)
    read = [f"Read {listed(result.sources, len(result.sources), 12)}."] * (len(result.sources) > bool(source))
    for note in [*result.notes, *read]:
        output.say((printable(note), "dim"), stderr=True)
    warn(result.warnings)
