"""`dropdex query`"""

from typing import Annotated

import typer

from dropdex.cli import output
from dropdex.cli.outline import FileArgument
from dropdex.cli.search import warn
from dropdex.text.redaction import printable


def query(
    ctx: typer.Context,
    file: FileArgument,
    sql: Annotated[str, typer.Argument(help="One SQLite SELECT. The file's tables are t1, t2 and so on.")],
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of rows.")] = 200,
    as_json: output.Json = False,
) -> None:
    """Run a SELECT over a document's tables. `dropdex outline FILE` shows their columns."""
    from rich.cells import cell_len

    from dropdex.api.document_prompt import cell_text

    result = output.connect(ctx).query(output.scope_of(ctx, file) or file, sql, limit=limit)
    if as_json:
        output.emit(result)
        return
    lines = [[printable(cell_text(value)) for value in row] for row in result.rows]
    lines.insert(0, list(map(printable, result.columns)))
    widths = [min(max(map(cell_len, column)), 60) for column in zip(*lines, strict=True)]
    texts = {at for row in result.rows for at, value in enumerate(row) if isinstance(value, str)}
    for number, line in enumerate(lines):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [cell + pads[at] if at in texts else pads[at] + cell for at, cell in enumerate(line)]
        output.say(("  ".join(cells).rstrip(), "" if number else "bold"))
    if result.truncated:
        output.say(("There are more rows. Raise --limit, or narrow the query.", "yellow"), stderr=True)
    warn(result.warnings)
