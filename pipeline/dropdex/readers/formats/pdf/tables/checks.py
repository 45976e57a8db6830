"""Checks a found table's structure. SQL may use its cells only if every check passes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from dropdex.readers.formats.pdf.tables.columns import nearest, touched
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.thresholds import BLANK_LINES
from dropdex.readers.layout import Layout, Piece
from dropdex.readers.layout.lines import THOUSANDS, TextLine, text_lines
from dropdex.readers.layout.values import Kind, is_figure, kind_of, mostly_figures
from dropdex.readers.tables.kinds import are_usual_names
from dropdex.text.vocabulary import CURRENCY, is_unit

_MAX_NAME = 150  # In characters.
_NO_NAME = re.compile(r": |•|[1-9]\d{4}(?<!0000)")  # A field, a bullet, or a number such as an account has.
_DIGIT = re.compile(r"\d")
_TICK = re.compile(r"\d{1,3}(?:\.\d+)?")
_BLANK = "___"  # To be filled in, on a form.
_FEW_ROWS = 4  # So few may be mostly titles by chance.

Rows = Sequence[Sequence[str]]


def is_sure(table: FoundTable, names: Sequence[str], rows: Rows, layout: Layout) -> bool:
    if table.is_guessed or _is_cut(table, layout):
        return False
    top = table.body[0].top if table.header else table.top
    lines = text_lines(table.pieces)
    header, body = (
        [line for line in lines if line.middle < top],
        [line for line in lines if line.middle > top],
    )
    labelled = [row for row in rows if row[0]] or rows
    figures = [at for at in range(1, len(names)) if mostly_figures([row[at] for row in labelled])]
    if not any(names) and not (figures and all(map(all, rows))):  # It is more likely a form.
        return False
    return (
        (not any(names) or _name_each_column(names, rows))
        and _are_names(table, names, header)
        and _are_stacked(table, header)
        and (not header or _stands_out(header, body, names, rows))
        and not any(_BLANK in cell for row in rows for cell in row)
        and not any(_is_axis([row[at] for row in rows]) for at in range(len(names)))
        and not _has_second_table(table, figures)
        and _are_records(rows, len(names))
        and _cells_are_single(rows, figures)
        and not _has_centred_cell(table, rows, body)
    )


def _name_each_column(names: Sequence[str], rows: Rows) -> bool:
    """Whether each column of values has a name of its own."""
    own = [name for at, name in enumerate(names) if at and any(row[at] for row in rows)]
    return all(own) and len({names[0], *own}) > len(own)


def _are_names(table: FoundTable, names: Sequence[str], header: Sequence[TextLine]) -> bool:
    """They are not if they took in a row, or if they are an address, a panel's text or a label with its value."""
    labelled = [line for line in header if line.cells[0].left < table.columns[0].end]
    has_row = kind_of(names[0]) is Kind.AMOUNT or any(
        cell.text.isdecimal() and kind_of(cell.text) is Kind.AMOUNT
        for line in labelled[1:]
        for cell in line.cells
    )
    is_label = names[0].endswith(":") and not all(name.endswith(":") for name in names)
    is_price = len(names) == 2 and names[1][:1].isdecimal() and re.search(CURRENCY, names[1])
    return not (has_row or is_label or is_price) and not any(
        len(name) > _MAX_NAME or _NO_NAME.search(name) for name in names
    )


def _are_stacked(table: FoundTable, header: Sequence[TextLine]) -> bool:
    """Whether the lines of each column's name stand above one another. Two side by side name two columns."""
    stacks: defaultdict[int, list[Piece]] = defaultdict(list)
    for cell in (cell for line in header for cell in line.cells):
        if len(touched(table.columns, cell)) < 2 and not is_unit(cell.text):
            stacks[nearest(table.columns, cell)].append(cell)
    return all(upper.overlaps_x(lower) for stack in stacks.values() for upper, lower in pairwise(stack))


def _stands_out(
    header: Sequence[TextLine], body: Sequence[TextLine], names: Sequence[str], rows: Rows
) -> bool:
    """Whether more than its place shows that the first row has names. In a list of labels and values it has none."""
    columns = [[cell for cell in cells if cell] for cells in zip(*rows, strict=False)][1:]
    if len(names) == 2 and not mostly_figures(columns[0]):
        return False
    # Among labelled values, figures and words stand in one column.
    figures = [cells for cells in columns if cells and all(kind_of(cell) is not Kind.WORDS for cell in cells)]
    if any(line.is_bold for line in header) and not all(line.is_bold for line in body):
        return True
    is_value = len(names) == 2 and kind_of(names[1]) is not Kind.PERIOD and _DIGIT.search(names[1])
    return (bool(figures) and not is_value) or are_usual_names(names)


def _is_axis(cells: Sequence[str]) -> bool:
    """Whether a column with gaps counts down in equal steps, as the scale of a chart does."""
    ticks = [float(cell) for cell in cells if _TICK.fullmatch(cell)]
    steps = [round(a - b, 6) for a, b in pairwise(ticks)]
    is_even = any(a == b == c > 0 for a, b, c in zip(steps, steps[1:], steps[2:], strict=False))
    return is_even and len(ticks) < len(cells) - 1


def _has_second_table(table: FoundTable, figures: Sequence[int]) -> bool:
    """Tables side by side repeat their names, after a column of labels."""
    lowest = [cell.text for row in table.header[-1:] for cell in row for _ in range(cell.colspan)]
    again = [range(lowest.index(name), at) for at, name in enumerate(lowest) if name and at in figures]
    return any(between not in figures for each in again for between in each)


def _are_records(rows: Rows, width: int) -> bool:
    """They are not if many are the details of the rows above them, or if an invoice's sums and taxes follow."""
    if sum(not any(row[1:]) for row in rows) * 2 >= len(rows) > _FEW_ROWS:
        return False
    filled = [len(set(row) - {""}) for row in rows]
    ends_with_pairs = filled[-2:] == [2, 2] and all(row[1] in ("", row[0]) for row in rows[-2:])
    if len(rows) > 2 and filled[0] > 2 and ends_with_pairs:
        return False
    return not (min(width, len(rows), filled[0]) > 3 and max(filled[-3:]) == 2 == filled[-1])


def _cells_are_single(rows: Rows, figures: Sequence[int]) -> bool:
    """Whether no row is another table's header, and no cell has the figures of two rows or two columns."""
    for row in rows:
        words = [row[at] for at in figures if row[at] and kind_of(row[at]) is Kind.WORDS]
        if len(words) > 1 or (words and not row[0]):
            return False
    return not any(_has_several_figures(cell) for row in rows for cell in row[1:] if " " in cell)


def _has_several_figures(text: str) -> bool:
    words = text.split()
    # A space may group the digits of one figure, as in "12 500".
    grouped = all(map(THOUSANDS.match, words[1:]))
    is_one = grouped and words[0].lstrip("-−–(+<>€$£").isdecimal()
    return not is_one and all(kind_of(word) is Kind.AMOUNT for word in words)


def _has_centred_cell(table: FoundTable, rows: Rows, body: Sequence[TextLine]) -> bool:
    """Whether a label or a figure stands between two lines of a tall row, so that its row is not clear."""
    valued = [row for row in rows if row[0] and any(map(is_figure, row[1:]))]
    if valued and any(
        any(map(is_figure, cells)) and not any(row[at] for row in valued)
        for at, cells in enumerate(zip(*rows, strict=False))
    ):
        return True
    return any(not row[0] and any(row[1:]) for row in rows[:-1]) and any(
        line.cells[0].left < table.columns[0].end < min(above.cells[0].left, below.cells[0].left)
        and not line.has_figures
        for above, line, below in zip(body, body[1:], body[2:], strict=False)
    )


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
