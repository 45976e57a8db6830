"""Gives a table that runs on from the foot of the previous page the titles and the header of its beginning."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from dropdex.model.content.blocks import TableHead
from dropdex.readers.formats.pdf.tables.columns import nearest, touched
from dropdex.readers.formats.pdf.tables.found import BodyRow, FoundTable, Span
from dropdex.readers.formats.pdf.tables.thresholds import COLUMN_OVERLAP
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine
from dropdex.readers.layout.values import Kind, kind_of, mostly_figures
from dropdex.readers.tables import Cell

CONTINUED = re.compile(r"\bcont(?:inued|['’]?d|\.)", re.IGNORECASE)
_MIN_IN_COLUMNS = 0.8  # Of the cells of a page's first lines. The others are notes across the columns.
_MAX_FILES = 8


class Open(NamedTuple):
    """The table that reaches a page's foot."""

    page: int  # On which it began.
    titles: list[str]
    header: Sequence[TextLine]
    columns: Sequence[Span]  # Where its cells stand.
    figures: set[int]  # The columns that hold figures.
    head: TableHead | None  # Set if it has labels.
    labelled_columns: Sequence[Span]


class Top(NamedTuple):
    """The layout with which a page begins."""

    titles: list[str]
    header: str  # The text of its first lines, if they may be a header.
    has_own_header: bool  # They surely are one.
    rows: list[list[Piece]]  # The cells of its first lines.


class Edges(NamedTuple):
    top: Top | None = None
    foot: Open | None = None
    is_one: bool = False  # Both are the same table.


# By a file's digest: the last page that this process read, and what was open after it. Without it, each job
# would read back to the table's beginning, and a long table would take quadratic time.
_reached: dict[bytes, tuple[int, Open | None]] = {}


class Continuation:
    """The result for a page is the same whichever page was asked for first."""

    def __init__(self, data: bytes, edges: Callable[[int], Edges]) -> None:
        self._data, self._edges = data, edges
        self._last: tuple[int, Open | None] = (0, None)

    def before(self, number: int, edges: Edges) -> Open | None:
        """The table that was open at the foot of the previous page, if this page begins with a layout."""
        before = self._open_after(number - 1) if edges.top else None
        self._last = number, _after(edges, before)
        if before and self._last[1]:
            _reached.pop(self._digest, None)
            _reached[self._digest] = self._last
            if len(_reached) > _MAX_FILES:
                del _reached[next(iter(_reached))]
        return before

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(self._data).digest()

    def _open_after(self, number: int) -> Open | None:
        if self._last[0] == number:
            return self._last[1]
        known, state = _reached.get(self._digest, (0, None))
        pages: list[Edges] = []
        for earlier in range(number, known if known <= number else 0, -1):
            pages.append(self._edges(earlier))
            if not pages[-1].is_one:
                break
        state = state if known == number - len(pages) else None
        for edges in reversed(pages):
            state = _after(edges, state)
        return state


def _after(edges: Edges, before: Open | None) -> Open | None:
    if not (before and edges.top and edges.foot and edges.is_one):
        return edges.foot
    if repeats(before, edges.top):
        return edges.foot._replace(page=before.page, titles=before.titles, head=before.head)
    return before if lines_up(before, edges.top) else edges.foot


def header_text(lines: Sequence[TextLine]) -> str:
    """Without titles, which a later page may leave out."""
    first = next((at for at, line in enumerate(lines) if line.cells[1:]), 0)
    return " ".join(line.text for line in lines[first:] if line.cells[1:])


def repeats(before: Open, top: Top) -> bool:
    return is_untitled(before, top) and top.header == header_text(before.header) != ""


def is_untitled(before: Open, top: Top) -> bool:
    known = " ".join(before.titles)
    return all(title in known for title in top.titles) or any(map(CONTINUED.search, top.titles))


def lines_up(before: Open, top: Top) -> bool:
    """Whether the page begins with rows that have no header, in the table's columns."""
    if top.has_own_header or not before.header or not is_untitled(before, top):
        return False
    if not any(
        0 in touched(before.columns, row[0]) for row in top.rows
    ):  # As with the sums below an invoice.
        return False
    fitting = 0
    for row in top.rows:
        places = [(touched(before.columns, cell), kind_of(cell.text)) for cell in row]
        # A row's number has joined the text after it.
        own = [(place[0], kind) for place, kind in places if len(place) == 1 or place == [0, 1]]
        fitting += len({at for at, kind in own if kind is not Kind.WORDS or at not in before.figures})
    return fitting >= _MIN_IN_COLUMNS * sum(map(len, top.rows)) > 0


def figure_columns(lines: Sequence[TextLine], columns: Sequence[Span]) -> set[int]:
    texts: list[list[str]] = [[] for _ in columns]
    for cell in (cell for line in lines if line.cells[1:] for cell in line.cells):
        texts[nearest(columns, cell)].append(cell.text)
    return {at for at, own in enumerate(texts) if mostly_figures(own)}


def under_earlier_header(table: FoundTable, columns: Sequence[Span]) -> FoundTable | None:
    """The table as more rows in the earlier table's columns. None if its own do not line up with those."""
    places = []
    for column in table.columns:
        width = column.end - column.start
        shared = [
            at
            for at, other in enumerate(columns)
            if other.overlap(*column) > COLUMN_OVERLAP * min(width, other.end - other.start)
        ]
        if len(shared) != 1:
            return None
        places += shared
    body = [*(BodyRow(table.top, cells) for cells in table.header), *table.body]
    if len(set(places)) < len(places):
        return None
    if len(places) < len(columns):
        if any(cell.rowspan > 1 or 1 < cell.colspan < len(places) for row in body for cell in row.cells):
            return None
        body = [row._replace(cells=_spread(row.cells, places, len(columns))) for row in body]
    return replace(table, header=[], body=body, columns=columns, tentative=False)


def _spread(row: Sequence[Cell], places: Sequence[int], width: int) -> list[Cell]:
    """The row with the columns that are empty on its page."""
    if len(row) == 1:
        return [row[0]._replace(colspan=width)]
    cells = dict(zip(places, row, strict=False))
    return [cells.get(at, Cell("")) for at in range(width)]
