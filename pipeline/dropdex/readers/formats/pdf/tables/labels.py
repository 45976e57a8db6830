"""Gives a found table's rows their labels, to be found by, and its cells for SQL."""

import re
from dataclasses import replace
from itertools import groupby, takewhile

from dropdex.model.content.blocks import TableHead
from dropdex.readers.formats.pdf.tables.checks import is_sure
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.layout import Layout
from dropdex.readers.layout.headings import label_of
from dropdex.readers.layout.pieces import tidy
from dropdex.readers.layout.rows import Labelled, TextRow
from dropdex.readers.tables import grid
from dropdex.readers.tables.headers import column_names
from dropdex.text.vocabulary import is_caption, is_unit, split_unit

_MAX_CAPTION = 200  # In characters.
_NO_TITLE = re.compile(r": ?\S*\d|#|^[•■▪]")  # A field with its value, or an item of a list.


def head_of(table: FoundTable, layout: Layout, is_first: bool) -> TableHead:
    """The titles above a layout are those of its first table. Their unit holds for the others too."""
    width = len(table.columns)
    names = column_names(grid.lay_out(table.header), width, merged=True) or [""] * width
    inside = [
        cell.text for row in table.header for cell in row if cell is row[0] or cell.colspan >= len(names) - 1
    ]
    # Without brackets, as in "Enrollment, in thousands", it is the unit of that row alone.
    inside += [row.cells[0].text for row in table.body[:1] if "(" in row.cells[0].text]
    units = (split_unit(text)[1] for text in (*inside, *reversed(layout.titles)))
    nearest = takewhile(
        lambda title: is_caption(title) or not _NO_TITLE.search(title), reversed(layout.titles)
    )
    titles = [title for title in nearest if is_first and not is_unit(title)][::-1]
    if layout.caption_below and not any(map(is_caption, titles)):
        titles = [layout.caption_below]
    caption = label_of(tidy(" ".join(titles)))
    if len(caption) > _MAX_CAPTION:
        caption = caption[:_MAX_CAPTION] if is_caption(caption) else f"… {caption[-_MAX_CAPTION:]}"
    return TableHead(tuple(map(tidy, names)), caption, next(filter(None, units), ""))


def labelled(table: FoundTable, head: TableHead, layout: Layout) -> Labelled:
    names, body = head.columns, grid.lay_out([row.cells for row in table.body])
    values = [tuple(row.cells + [""] * (len(names) - len(row.cells))) for row in body]
    # A value that is merged across columns belongs to none of them alone.
    is_merged = any(span.start for row in body for span in row.spans)
    # A total's label may span columns. If most labels do, the rows are questions below a form's empty table.
    is_merged |= sum(bool(row.spans) and row.filled > 1 for row in body) * 2 > len(body)
    head = replace(head, unsure=is_merged or not is_sure(table, names, values, layout))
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
