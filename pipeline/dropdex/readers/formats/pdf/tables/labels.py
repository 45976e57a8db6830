"""Gives a found table's rows their labels, to be found by, and checks whether SQL may use its cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from dropdex.model.content.blocks import TableHead
from dropdex.readers.formats.pdf.tables.columns import touched
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.thresholds import BLANK_LINES
from dropdex.readers.layout import Layout
from dropdex.readers.layout.headings import label_of
from dropdex.readers.layout.lines import THOUSANDS, TextLine, text_lines
from dropdex.readers.layout.pieces import tidy
from dropdex.readers.layout.rows import Labelled, TextRow
from dropdex.readers.layout.values import Kind, is_figure, kind_of, mostly_figures
from dropdex.readers.tables import grid
from dropdex.readers.tables.headers import column_names
from dropdex.text.vocabulary import CURRENCY, is_caption, is_unit, split_unit

_MAX_CAPTION, _MAX_NAME = 200, 150  # In characters.
_NO_NAME = re.compile(r"•|[1-9]\d{4}(?<!0000)")  # A bullet, or a number such as an account has.


def head_of(table: FoundTable, layout: Layout, is_first: bool) -> TableHead:
    """The titles above a layout are those of its first table. Their unit holds for the others too."""
    names = column_names(grid.lay_out(table.header), len(table.columns), merged=True) or [""] * len(
        table.columns
    )
    inside = [
        cell.text for row in table.header for cell in row if cell is row[0] or cell.colspan >= len(names) - 1
    ]
    # Without brackets, as in "Enrollment, in thousands", it is the unit of that row alone.
    inside += [row.cells[0].text for row in table.body[:1] if "(" in row.cells[0].text]
    units = (split_unit(text)[1] for text in (*inside, *reversed(layout.titles)))
    titles = [title for title in layout.titles if is_first and not is_unit(title)]
    if layout.caption_below and not any(map(is_caption, titles)):
        titles = [layout.caption_below]
    caption = label_of(tidy(" ".join(titles)))[-_MAX_CAPTION:]
    return TableHead(tuple(map(tidy, names)), caption, next(filter(None, units), ""))


def labelled(table: FoundTable, head: TableHead, layout: Layout) -> Labelled:
    names, body = head.columns, grid.lay_out([row.cells for row in table.body])
    values = [tuple(row.cells + [""] * (len(names) - len(row.cells))) for row in body]
    # A value that is merged across columns belongs to none of them alone.
    is_merged = any(span.start for row in body for span in row.spans)
    # A total's label may span columns. If most labels do, the rows are questions below a form's empty table.
    is_merged |= sum(bool(row.spans) and row.filled > 1 for row in body) * 2 > len(body)
    head = replace(
        head,
        unsure=table.is_guessed
        or is_merged
        or not _is_regular(table, names, values)
        or _is_cut(table, layout),
    )
    rows = []
    for row, own in zip(body, values, strict=True):
        top = table.body[row.number].top
        if row.filled == 1 and is_unit(row.text):
            rows.append(TextRow(top, row.text))
        elif row.filled == 1 and row.spans:
            rows.append(TextRow(top, "", (("", row.text),), own, head))
        else:
            pairs = zip(names, row.spread(len(names)), strict=False)
            rows.append(TextRow(top, "", tuple(pair for pair, _ in groupby(pairs) if pair[1]), own, head))
    used = {name for row in rows for name, _ in row.cells}
    if unused := [name for name in names if name and name not in used]:
        rows.append(TextRow(rows[-1].top if rows else table.bottom, " | ".join(unused)))
    return Labelled(table.pieces, rows, bool(table.header))


def _is_regular(table: FoundTable, names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each column has a name of its own, and no row is another table's header or label."""
    columns = list(zip(*rows, strict=False))
    own = [name for name, cells in list(zip(names, columns, strict=False))[1:] if any(cells)]
    if any(names) and (
        not all(own) or len({names[0], *own}) <= len(own) or any(": " in name for name in names)
    ):
        return False
    if not _are_names(table, names):
        return False
    # So many rows of one text are the details of the rows above them, and no titles.
    if sum(not any(row[1:]) for row in rows) * 2 >= len(rows) > 4:
        return False
    full = [row for row in rows if row[0]] or rows
    figures = [at for at in range(1, len(columns)) if mostly_figures([row[at] for row in full])]
    if not any(names) and not (figures and all(map(all, rows))):  # It is more likely a form.
        return False
    # An invoice ends with sums, taxes and balances, which are no items.
    filled = [len(set(row) - {""}) for row in rows]
    if (
        len(rows) > 2
        and filled[0] > 2
        and filled[-2:] == [2, 2]
        and not any(row[1] not in ("", row[0]) for row in rows[-2:])
    ):
        return False
    if len(names) > 3 and len(rows) > 3 and filled[0] > 3 and max(filled[-3:]) == 2 == filled[-1]:
        return False
    if any(not row[0] and any(row[1:]) for row in rows[:-1]) and _has_centred_label(table):
        return False
    # A figure that is centred on a tall row has become a row of its own.
    valued = [row for row in rows if row[0] and any(map(is_figure, row[1:]))]
    if valued and any(
        any(map(is_figure, cells)) and not any(row[at] for row in valued) for at, cells in enumerate(columns)
    ):
        return False
    # Tables side by side repeat their names, after a column of labels.
    lowest = [cell.text for row in table.header[-1:] for cell in row for _ in range(cell.colspan)]
    again = [range(lowest.index(name), at) for at, name in enumerate(lowest) if name and at in figures]
    if any(between not in figures for each in again for between in each):
        return False
    for row in rows:
        words = [row[at] for at in figures if row[at] and kind_of(row[at]) is Kind.WORDS]
        if len(words) > 1 or (words and not row[0]):
            return False
    # Two figures in one cell are two rows or two columns.
    return not any(_has_several_figures(cell) for cells in columns[1:] for cell in cells if " " in cell)


def _has_centred_label(table: FoundTable) -> bool:
    """Whether a label stands between two lines of values, so that it is not clear to which rows it belongs."""
    lines = text_lines([piece for piece in table.pieces if piece.middle > table.body[0].top])
    return any(
        line.cells[0].left < table.columns[0].end < min(above.cells[0].left, below.cells[0].left)
        and not line.has_figures
        for above, line, below in zip(lines, lines[1:], lines[2:], strict=False)
    )


def _are_names(table: FoundTable, names: Sequence[str]) -> bool:
    """They are not if they took in a row, or if they are an address, a panel's text or a label with its value."""
    lines = text_lines([piece for piece in table.pieces if table.header and piece.middle < table.body[0].top])
    labelled = [line for line in lines if line.cells[0].left < table.columns[0].end]
    if kind_of(names[0]) is Kind.AMOUNT or any(
        cell.text.isdecimal() and kind_of(cell.text) is Kind.AMOUNT
        for line in labelled[1:]
        for cell in line.cells
    ):
        return False
    is_label = names[0].endswith(":") and not all(name.endswith(":") for name in names)
    is_item = (
        len(names) == 2 and names[1][:1].isdecimal() and re.search(CURRENCY, names[1])
    )  # Of a price list.
    return not (is_label or is_item) and not any(
        len(name) > _MAX_NAME or _NO_NAME.search(name) for name in names
    )


def _has_several_figures(text: str) -> bool:
    words = text.split()
    # A space may group the digits of one figure, as in "12 500".
    grouped = all(map(THOUSANDS.match, words[1:]))
    is_one = grouped and words[0].lstrip("-−–(+<>€$£").isdecimal()
    return not is_one and all(kind_of(word) is Kind.AMOUNT for word in words)


def _is_cut(table: FoundTable, layout: Layout) -> bool:
    """Whether other figures stand beside the table, or the nearest line above or below looks like one of its own."""
    top, bottom, own = table.top, table.bottom, set(map(id, table.pieces))
    level = (piece for line in layout.lines if top < line.middle < bottom for piece in line.pieces)
    if any(id(piece) not in own and is_figure(piece.text) for piece in level):
        return True
    above = [line for line in layout.lines if line.middle < top and line.cells[1:]][-1:]
    below = [line for line in layout.lines if line.middle > bottom and line.cells[1:]][:1]
    return any(
        max(top - line.bottom, line.top - bottom) < BLANK_LINES * line.size and is_in_columns(line, table)
        for line in (*above, *below)
    ) or any(line.has_figures and has_figure_in(line, table) for line in below)


def is_in_columns(line: TextLine, table: FoundTable) -> bool:
    places = [touched(table.columns, piece) for piece in line.pieces]
    return len(places) * 2 > len(table.columns) and all(len(place) == 1 for place in places)


def has_figure_in(line: TextLine, table: FoundTable) -> bool:
    return any(is_figure(piece.text) and touched(table.columns[1:], piece) for piece in line.pieces[1:])
