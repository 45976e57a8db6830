"""Finds the tables in a PDF's text layer, whether they are ruled or set in white space."""

from collections.abc import Iterator, Sequence

from dropdex.errors import Problem
from dropdex.readers.formats.pdf.tables.continuation import Continuation
from dropdex.readers.formats.pdf.tables.folding import unfolded
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.page import PageTables, find_tables
from dropdex.readers.formats.pdf.tables.placement import in_reading_order
from dropdex.readers.formats.pdf.tables.stacking import unstacked
from dropdex.readers.items import Item, Line, Link, Table
from dropdex.readers.layout.headings import label_of
from dropdex.readers.layout.pieces import group_lines
from dropdex.readers.tables import TableLocation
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

_MAX_LINKS = 500  # In one table on one page.
UNCLEAR = Problem(
    "unclear_table",
    "has a table whose columns could not be told apart, so its figures have no column names.",
    "Check it with `dropdex preview`, and add the table as a spreadsheet if its figures matter.",
)
_MOST_OF_CAPTION = 0.6  # Of its characters.


def table_items(table: FoundTable, headings: tuple[str, ...], under: tuple[str, ...]) -> Iterator[Item]:
    """`headings` are those of the open sections. `under` are those of the page on which the table began."""
    caption = "" if _repeats(table.caption, headings + under) else table.caption
    if table.unit_line:
        yield Line(squeeze(table.unit_line), under=under)
    if table.lines:
        under = TableLocation(under).titled(squeeze(caption), squeeze(table.unit)).headings
        for line, links in zip(table.lines, _links(table, table.lines), strict=True):
            yield Line(squeeze(line), links, under, squeeze(table.header_line))
        return
    parts = [(part, [*part.header, *part.body]) for part in unstacked(unfolded(table))]
    linked = any(piece.links for piece in table.pieces)
    texts = [cell.text for _, rows in parts for row in rows for cell in row] if linked else []
    of_cells = iter(_links(table, texts))
    for part, rows in parts:
        if linked:
            rows = [[cell._replace(links=next(of_cells)) for cell in row] for row in rows]
        yield Table(
            rows,
            len(part.header),
            caption=caption,
            unit=part.unit,
            continues=part.earlier_pages > 0,
            under=under,
        )


def _links(table: FoundTable, texts: Sequence[str]) -> list[list[Link]]:
    """The links of each cell or line. Where several have a link's text, their order on the page decides."""
    found: list[list[Link]] = [[] for _ in texts]
    linked = [piece for piece in table.pieces if piece.links][:_MAX_LINKS]
    pieces = [piece for line in group_lines(table.pieces) for piece in line] if linked else []
    for piece in linked:
        for link in piece.links:
            alike = [id(other) for other in pieces if link.text in other.text or other is piece]
            if places := [at for at, text in enumerate(texts) if link.text in text]:
                found[places[min(alike.index(id(piece)), len(places) - 1)]].append(link)
    return found


def _repeats(caption: str, headings: tuple[str, ...]) -> bool:
    """Whether the headings have the caption, or the last one is most of it."""
    title = label_of(squeeze(caption)).casefold()
    last = "".join(headings[-1:]).casefold()
    return title in " ".join(headings).casefold() or (
        last in title and len(last) > _MOST_OF_CAPTION * len(title)
    )
