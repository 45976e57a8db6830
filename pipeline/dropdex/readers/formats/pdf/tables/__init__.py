"""A PDF page's text in reading order, with its tables and forms as they are laid out.

Tables are also looked for by their rules and their alignment. What is found only labels the rows, for search and SQL.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from dropdex.model.content.blocks import TableHead
from dropdex.readers.formats.pdf.drawings import Rule
from dropdex.readers.formats.pdf.tables import continuation, sideways, strays
from dropdex.readers.formats.pdf.tables.columns import columns_of
from dropdex.readers.formats.pdf.tables.continuation import Continuation, Edges, Open, Top
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.labels import head_of, labelled
from dropdex.readers.formats.pdf.tables.page import find_tables
from dropdex.readers.formats.pdf.tables.ruling import Ruling
from dropdex.readers.items import LaidOut
from dropdex.readers.layout import Layout, Piece, arrange
from dropdex.readers.layout.placing import Rules
from dropdex.readers.layout.rows import Carried, Labelled, TextRow, heads_of, layout_items

__all__ = ["Continuation", "Edges", "Page"]

_FOOT = 0.3  # Of the page's height. A table that ends higher up had room for more rows.
_MAX_LINES_BETWEEN = 2  # Above or below a table that runs on, such as a footer that was not recognised.
_PARAGRAPH = 300  # In characters. A longer text above some rows is no letterhead.
_FIRST_ROWS = 6  # So many lines show in which columns a page begins.


class Page:
    def __init__(
        self,
        number: int,
        turns: Mapping[int, Sequence[Piece]],
        rules: Sequence[Rule],
        extent: tuple[float, float],
    ) -> None:
        """`turns` is the page's text without its running lines. `extent` is the page's top and bottom."""
        self._number, self._extent, self._ruling = number, extent, Ruling(rules)
        self._main, *turned = [*turns.values()] or [[]]
        copies = sideways.upright_copies(turns)
        self._found = find_tables(self._main, [copy for copy, _ in copies], self._ruling)
        taken = {id(piece) for table in self._found for piece in table.pieces}
        names = sideways.names_among([copy for copy, _ in copies if id(copy) not in taken], self._main)
        taken.update(map(id, names))
        taken.update([id(piece) for copy, piece in copies if id(copy) in taken])
        main, *others = [
            [piece for piece in pieces if id(piece) not in taken] for pieces in (self._main, *turned)
        ]
        self.blocks = arrange([*main, *names], True, [table.pieces for table in self._found])
        self._upright = [block.layout for block in self.blocks if block.layout]
        self.blocks += [block for pieces in others for block in arrange(pieces, True)]
        self._labelled: dict[int, Labelled] = {}
        self._lacking: FoundTable | None = None  # Its first rows are on the previous page.
        # Of the previous page's last table, which has more rows here.
        self._unjoined: TableHead | None = None

    def follow(self, previous_page: Callable[[], "Page"]) -> None:
        """Note the rows that run over the page break, in case a letterhead or a long footer hides that they do."""
        if self._number == 1 or not self._upright:
            return
        own, earlier = self._seen, (previous := previous_page())._seen
        for table in own.tables[:1]:
            self._lacking = table if strays.repeats_header(table, own, earlier.below_tables) else None
        for table in earlier.tables[-1:] if previous._found[-1:] == earlier.tables[-1:] else ():
            top, bottom = previous._extent
            above = takewhile(lambda block: not block.layout, self.blocks)
            is_near = table.bottom > (top + bottom) / 2 and all(
                len(block.text) < _PARAGRAPH for block in above
            )
            if strays.repeats_header(table, earlier, own.above_tables) or (
                is_near and strays.goes_on(table, earlier, own)
            ):
                self._unjoined = head_of(table, Layout([], []), False)

    @cached_property
    def _seen(self) -> strays.Seen:
        lines = sorted((line for each in self._upright for line in each.lines), key=lambda line: line.top)
        return strays.Seen(lines, [each for each in self._found if each.header and not each.tentative])

    def items(self, layout: Layout, before: Open | None) -> Iterator[LaidOut]:
        """`before` is the table that reached the foot of the previous page."""
        rules = Rules(self._ruling.horizontal, self._ruling.vertical) if layout in self._upright else Rules()
        tables = self._tables(layout)
        if self._lacking and any(table is self._lacking for table in self._in(layout)):
            at = [id(table.pieces) for table in tables].index(id(self._lacking.pieces))
            tables[at] = _unsure(tables[at])
        first, top = self._first, self.edges.top
        repeats = lines_up = goes_on = False
        if before and first and top:
            repeats, lines_up = continuation.repeats(before, top), continuation.lines_up(before, top)
            may_go_on = (
                (first.lines[0].has_figures or len(before.columns) > 2)
                and not top.has_own_header
                and continuation.is_untitled(before, top)
            )
            goes_on = bool(before.head and (repeats or lines_up or may_go_on))
        if self._unjoined and not goes_on:
            tables, self._unjoined = [_missing_rows(layout, self._unjoined), *tables], None
        if not (before and layout is first):
            return layout_items(layout, tables, rules)
        if goes_on:
            tables = self._continued(layout, before, repeats, lines_up)
        carried = (
            Carried(before.page, before.titles, () if repeats else before.header)
            if repeats or lines_up
            else None
        )
        return layout_items(layout, tables, rules, carried)

    @cached_property
    def edges(self) -> Edges:
        layouts = (layout for layout in self._upright if layout.lines[1:])
        first, last = self._first, max(layouts, key=lambda layout: layout.lines[-1].bottom, default=None)
        foot = self._open(last) if last else None
        is_one = bool(
            foot and last and last is first and all(run.start == 0 for run in self._sure_heads(last))
        )
        return Edges(self._top(first) if first else None, foot, is_one)

    @cached_property
    def _first(self) -> Layout | None:
        """The layout with which the page begins. It may be one row."""
        layouts = [
            each
            for each in self._upright
            if each.lines[1:] or each.lines[0].has_figures or each.lines[0].cells[2:]
        ]
        if first := min(layouts, key=lambda layout: layout.lines[0].top, default=None):
            above = {round(piece.bottom) for piece in self._main if piece.bottom <= first.lines[0].top}
            if len(above) <= _MAX_LINES_BETWEEN + len(first.titles):
                return first
        return None

    def _top(self, layout: Layout) -> Top:
        lines = layout.lines
        runs = [run for run in heads_of(layout, self._tables(layout), False) if run.start == 0]
        header = continuation.header_text(lines[: runs[0].stop]) if runs else ""
        rows = [line.cells for line in lines[:_FIRST_ROWS] if line.cells[1:]]
        above = takewhile(lambda block: block.layout is not layout, self.blocks)
        titles = [*(block.text for block in above if block.kind == "heading"), *layout.titles]
        # The rest of a cell is no title.
        titles = [title for title in titles if not title.lstrip("… ")[:1].islower()]
        return Top(titles, header, any(run.start == 0 for run in self._sure_heads(layout)), rows)

    def _sure_heads(self, layout: Layout) -> list[range]:
        """Those with names above figures, and those that stand out from the next line."""
        lines = layout.lines
        tops = [table.body[0].top for table in self._in(layout) if table.header and not table.doubtful_header]
        return [
            run
            for run in heads_of(layout, self._tables(layout), False)
            if run.stop < len(lines)
            and (
                any(lines[run.start].top < top < lines[run.stop].bottom for top in tops)
                or (lines[run[-1]].is_bold and len(lines[run[-1]].cells) > 1 and not lines[run.stop].is_bold)
            )
        ]

    def _open(self, layout: Layout) -> Open | None:
        (top, bottom), lines = self._extent, layout.lines
        below = {round(piece.bottom) for piece in self._main if piece.top >= lines[-1].bottom}
        if lines[-1].bottom < bottom - _FOOT * (bottom - top) or len(below) > _MAX_LINES_BETWEEN:
            return None
        runs = (
            self._sure_heads(layout)[-1:] or heads_of(layout, self._tables(layout), False)[:1] or [range(0)]
        )
        run, tables = runs[0], self._tables(layout)
        last = [table for table in self._in(layout) if not table.tentative][-1:]
        is_open = last and sum(line.middle > last[0].bottom for line in lines) <= _MAX_LINES_BETWEEN
        head = next((row.table for row in tables[-1].rows if row.table), None) if is_open else None
        return Open(
            self._number,
            layout.titles if run.start == 0 else [],
            lines[run.start : run.stop],
            columns := columns_of(lines[run.start :]),
            continuation.figure_columns(lines[run.stop :], columns) if columns else set(),
            head,
            last[0].columns if last else (),
        )

    def _in(self, layout: Layout) -> list[FoundTable]:
        own = {id(piece) for line in layout.lines for piece in line.pieces} if self._found else set()
        return [table for table in self._found if id(table.pieces[0]) in own]

    def _tables(self, layout: Layout) -> list[Labelled]:
        found = [table for table in self._in(layout) if not table.tentative]
        for at, table in enumerate(found):
            if id(table) not in self._labelled:
                made = labelled(table, head_of(table, layout, not at), layout)
                # The rows of tables side by side alternate, and only one of them can be stored as a table.
                if any(other.bottom > table.top for other in found[:at]):
                    made = made._replace(rows=[row._replace(table=None, values=()) for row in made.rows])
                self._labelled[id(table)] = made
        return [self._labelled[id(table)] for table in found]

    def _continued(self, layout: Layout, before: Open, repeats: bool, lines_up: bool) -> list[Labelled]:
        """The layout's tables, of which the first has more rows of the earlier one."""
        assert before.head
        head, tables = replace(before.head, continues=True, unsure=False), self._tables(layout)
        found = first = next(iter(self._in(layout)), None)
        if found and any(line.has_figures and line.middle < found.top for line in layout.lines):
            first = None
        elif found and repeats:
            first = found if head_of(found, layout, False).columns == head.columns else None
        elif found:
            first = continuation.under_earlier_header(found, before.labelled_columns) if lines_up else None
        if found and first:
            return [labelled(first, head, layout), *tables[not found.tentative :]]
        return [_missing_rows(layout, head), *tables]


def _missing_rows(layout: Layout, head: TableHead) -> Labelled:
    """A row that makes the earlier table unsure, since it may lack the layout's rows."""
    line, head = layout.lines[0], replace(head, continues=True, unsure=True)
    return Labelled(
        (), [TextRow(line.top - line.size, "", (("", line.text),), ("",) * len(head.columns), head)], False
    )


def _unsure(table: Labelled) -> Labelled:
    head = next((replace(row.table, unsure=True) for row in table.rows if row.table), None)
    return table._replace(rows=[row._replace(table=row.table and head) for row in table.rows])
