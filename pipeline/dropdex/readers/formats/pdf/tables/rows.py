"""Joins the lines of a table's body into rows. A row has several lines where a cell wraps."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from dropdex.readers.formats.pdf.tables.found import BodyRow
from dropdex.readers.formats.pdf.tables.thresholds import SHORT_CELL
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine, cell_text
from dropdex.readers.layout.values import Kind, kind_of
from dropdex.readers.tables import Cell

_UNFINISHED = re.compile(r"(?:[,&/-]|\b(?:and|or|of|to|for|from|in|on|by|with|the|at|per|before|under))$")
# Of the rows. If so many have a rule or a change of shading below them, that is what parts rows.
_RULED_SHARE = 0.8
_MAX_STEP = 1.9  # In ems, between baselines. A line that is further down never continues a cell.
# In ems. Nearer lines overlap, as a wrapped label does with the figures that are centred on it.
_CENTRED_STEP = 0.85
_CLOSE = 0.85  # Of the distance between rows. The lines of one cell are set closer.
_GUTTER = 3  # In ems. Labels may run up to this far from the first column of values before they wrap.


@dataclass
class PlacedLine:
    """A line whose cells have been given their columns."""

    line: TextLine
    cells: dict[int, list[Piece]]
    is_row: bool  # It has the row's values, and is not just a label or the rest of a wrapped cell.
    is_section: bool = False  # It is a title across the columns.

    @property
    def label(self) -> str:
        return " ".join(piece.text for piece in self.cells.get(0, ()))

    @property
    def introduces(self) -> bool:
        """Whether the label ends with a colon, which a footnote mark may follow."""
        return self.label.rstrip(" ⁰¹²³⁴⁵⁶⁷⁸⁹*").endswith(":")


def rows(lines: Sequence[PlacedLine], width: int, borders: Sequence[float] = ()) -> list[BodyRow]:
    """`borders` are the heights of the rules and the edges of the shading that cross the first column."""
    ys = sorted(borders)
    parted = [bisect_right(ys, a.line.middle) < bisect_left(ys, b.line.middle) for a, b in pairwise(lines)]
    joins = _joins(lines, parted)
    groups = [[line] for line in lines[:1]]
    for line, joined in zip(lines[1:], joins, strict=True):
        if joined:
            groups[-1].append(line)
        else:
            groups.append([line])
    return [BodyRow(group[0].line.top, _row(group, width)) for group in groups]


def _row(group: Sequence[PlacedLine], width: int) -> list[Cell]:
    cells: list[list[Piece]] = [[] for _ in range(width)]
    for line in group:
        for at, pieces in line.cells.items():
            cells[at] += pieces
    texts = list(map(cell_text, cells))
    if group[0].is_section or not any(texts[1:]):
        return [Cell(" ".join(filter(None, texts)), colspan=width)]
    return [Cell(text) for text in texts]


def _joins(lines: Sequence[PlacedLine], parted: list[bool]) -> list[bool]:
    """For each line but the last, whether the next line belongs to the same row."""
    anchors = [index for index, line in enumerate(lines) if line.is_row]
    steps = [(b.line.bottom - a.line.bottom) / a.line.size for a, b in pairwise(lines)]
    ruled = len(anchors) > 2 and sum(any(parted[a:b]) for a, b in pairwise(anchors)) >= _RULED_SHARE * (
        len(anchors) - 1
    )
    # The usual distance from one row to the next, in ems.
    pitch = median_low([max(steps[a:b]) for a, b in pairwise(anchors)] or [0.0])
    right = max((line.cells[0][-1].right for line in lines if 0 in line.cells), default=0.0)
    limit = min(
        (piece.left for line in lines for at in line.cells if at for piece in line.cells[at]), default=right
    )
    joins = [False] * len(steps)
    for start, end in pairwise([-1, *anchors, len(lines)]):
        between = range(max(start, 0), min(end, len(steps)))
        for index in between:
            above, below = lines[index], lines[index + 1]
            if parted[index] or above.is_section or below.is_section or steps[index] > _MAX_STEP:
                continue
            if above.is_row and below.is_row:
                joins[index] = _is_second_line(below)
            elif steps[index] < _CENTRED_STEP or (ruled and any(parted[at] for at in between)):
                joins[index] = not above.introduces
            else:
                joins[index] = _wraps(
                    above, below, max(right, limit - _GUTTER * above.line.size), steps[index] < _CLOSE * pitch
                )
        if len(between) > 1 and start >= 0 and end < len(lines) and all(joins[at] for at in between):
            # Two rows may not join. Part them at the widest gap, or else before the label of the second.
            joins[max(between, key=lambda at: (round(steps[at], 1), _starts_row(lines[at + 1]), at))] = False
    return joins


def _starts_row(line: PlacedLine) -> bool:
    return line.label[:1].isupper()


def _is_second_line(line: PlacedLine) -> bool:
    """Whether the line holds only figures in brackets, such as the errors of the figures above."""
    return not line.label and all(
        piece.text[0] in "([" and kind_of(piece.text) is Kind.AMOUNT for piece in line.line.cells
    )


def _wraps(above: PlacedLine, below: PlacedLine, right: float, close: bool) -> bool:
    """Whether the lower line continues the upper. `close` means that it is nearer than the next row would be."""
    if any(at for at in below.cells) and not below.is_row:
        return close or not _starts_row(below) or not above.is_row
    if not above.is_row and any(at for at in above.cells):
        return close
    if not above.label or not below.label:
        return close or (not above.is_row and not above.introduces)
    if above.introduces:
        return False
    first = below.label[0]
    if (first.islower() and not above.is_row) or _UNFINISHED.search(above.label):
        return True
    if above.label.count("(") > above.label.count(")"):
        return True
    if above.is_row:
        return (close or first.islower() or first == "(") and not below.introduces
    upper, lower = above.cells[0][-1], below.cells[0][0]
    word = lower.words[0] if lower.words else lower
    return close or (
        len(above.label) > SHORT_CELL and upper.right + word.right - word.left + upper.size > right
    )
