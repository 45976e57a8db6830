"""Finds the columns of a table without vertical rules, from where its cells stand."""

from bisect import insort
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf

from dropdex.readers.formats.pdf.tables.found import Span
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine, part_of
from dropdex.readers.layout.values import Kind, kind_of

_SLACK = 0.5  # In points. Cells that overlap by less are only touching.
_TWO_CELLS = 1.5  # In ems. Two words with a wider gap are two cells.
_WIDEST_SPACE = 0.6  # In ems. Justified text stretches a space this far.
_USUAL_SPACE = 0.28  # In ems, as in Helvetica. It is assumed if each gap in the text may part two cells.
_CELL_GAP_SPACES = 1.4  # In spaces of the same text. A gap between tightly set cells is wider.
_LEAST_CELL_GAP = 0.33  # In ems. A narrower gap is a space, however tight the other spaces are.
_FLUSH = 0.15  # In ems. Cells that are flush or centred are off by less, from their letters' side bearings.
_ALIGNMENTS = (0, 0.5, 1)  # The weight of a cell's left edge: flush right, centred and flush left.


def touched(columns: Sequence[Span], cell: Piece) -> list[int]:
    # This and `nearest` run several times for each cell, and a loop is quicker than a comprehension.
    left, right, found = cell.left + _SLACK, cell.right - _SLACK, []
    for at, column in enumerate(columns):
        if column.end > left and column.start < right:
            found.append(at)
    return found


def nearest(columns: Sequence[Span], cell: Piece) -> int:
    """The column with which the cell has the largest `Span.overlap`."""
    left, right, best, most = cell.left, cell.right, 0, -inf
    for at, column in enumerate(columns):
        start, end = column.start, column.end
        if (overlap := (right if right < end else end) - (left if left > start else start)) > most:
            best, most = at, overlap
    return best


def widen(columns: list[Span], cells: Iterable[Piece]) -> None:
    """Make room for each cell in its column, or add a column. A cell across several columns changes none."""
    for cell in cells:
        if not (places := touched(columns, cell)):
            insort(columns, Span(cell.left, cell.right))
        elif len(places) == 1 and (cell.left < (own := columns[places[0]]).start or cell.right > own.end):
            columns[places[0]] = Span(min(own.start, cell.left), max(own.end, cell.right))


def columns_of(lines: Sequence[TextLine]) -> list[Span]:
    columns: list[Span] = []
    for line in sorted(lines, key=lambda line: -len(line.cells)):
        if line.cells[1:]:
            widen(columns, line.cells)
    return columns


def split(columns: Sequence[Span], cell: Piece) -> list[Piece]:
    """Split text that crosses columns, if it is several cells with little space between them."""
    words = cell.words
    if (count := len(words)) == 2 and words[1].left - words[0].right > _TWO_CELLS * cell.size:
        return [part_of(cell, words[:1]), part_of(cell, words[1:])]
    if count < 2 or len(crossed := touched(columns, cell)) < 2:
        return [cell]
    words = list(words)
    gaps = [b.left - a.right for a, b in pairwise(words)]
    cuts = [0]
    for left, right in pairwise(crossed):
        near = [
            index
            for index in range(cuts[-1] + 1, len(words))
            if words[index].left > columns[left].end - cell.size / 2
            and words[index - 1].right < columns[right].start + cell.size / 2
        ]
        if near:
            cuts.append(
                max(near, key=lambda at: (round(gaps[at - 1]), -abs(words[at - 1].right - columns[left].end)))
            )
    parts = [part_of(cell, words[start:end]) for start, end in pairwise([*cuts, len(words)])]
    space = min(min(gaps), _WIDEST_SPACE * cell.size) if len(gaps) >= len(cuts) else _USUAL_SPACE * cell.size
    least = max(_CELL_GAP_SPACES * space, _LEAST_CELL_GAP * cell.size)
    wide = [0, *(cut for cut in cuts[1:] if gaps[cut - 1] > least)]
    amounts = sum(kind_of(part.text) is Kind.AMOUNT for part in parts)
    if len(parts) == len(crossed) and (amounts > 1 or _line_up(parts, [columns[at] for at in crossed])):
        return parts
    return [part_of(cell, words[start:end]) for start, end in pairwise([*wide, len(words)])]


def _line_up(cells: Sequence[Piece], columns: Sequence[Span]) -> bool:
    """Whether the cells are all flush left, all flush right or all centred in their columns."""
    offsets = [
        (cell.left - start, cell.right - end) for cell, (start, end) in zip(cells, columns, strict=True)
    ]
    return any(
        all(abs(share * left + (1 - share) * right) < _FLUSH * cells[0].size for left, right in offsets)
        for share in _ALIGNMENTS
    )
