"""Finds the tables in a PDF's text layer, whether they are ruled or set in white space."""

from collections.abc import Iterator

from dropdex.errors import Problem
from dropdex.readers.formats.pdf.tables.continuation import Continuation
from dropdex.readers.formats.pdf.tables.folding import unfolded
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.page import PageTables, find_tables
from dropdex.readers.formats.pdf.tables.placement import in_reading_order
from dropdex.readers.formats.pdf.tables.stacking import unstacked
from dropdex.readers.items import Item, Line, Table
from dropdex.readers.layout.headings import label_of
from dropdex.text.cleaning import squeeze

__all__ = [
    "UNCLEAR",
    "Continuation",
    "FoundTable",
    "PageTables",
    "find_tables",
    "in_reading_order",
    "table_items",
]

UNCLEAR = Problem(
    "unclear_table",
    "has a table whose columns could not be told apart, so its figures have no column names.",
    "Check it with `dropdex preview`, and add the table as a spreadsheet if its figures matter.",
)


def table_items(table: FoundTable, headings: tuple[str, ...], under: tuple[str, ...]) -> Iterator[Item]:
    """`headings` are those of the open sections. `under` are those of the page on which the table began."""
    caption = "" if _repeats(table.caption, headings + under) else table.caption
    if table.unit_line:
        yield Line(squeeze(table.unit_line), under=under)
    if table.lines:
        under += tuple(filter(None, map(squeeze, (caption, table.unit))))
        for line in table.lines:
            yield Line(squeeze(line), under=under, header_line=squeeze(table.header_line))
        return
    for part in unstacked(unfolded(table)):
        rows = [*part.header, *part.body]
        yield Table(rows, len(part.header), caption, part.unit, part.earlier_pages > 0, under)


def _repeats(caption: str, headings: tuple[str, ...]) -> bool:
    """Whether the headings have the caption, or the last one is most of it."""
    title = label_of(squeeze(caption)).casefold()
    last = "".join(headings[-1:]).casefold()
    return title in " ".join(headings).casefold() or (last in title and len(last) > 0.6 * len(title))
