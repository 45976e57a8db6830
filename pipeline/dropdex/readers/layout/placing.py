"""Writes lines with spaces, so that each word stands above, below or beside the same words as on the page."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from dropdex.readers.layout.cells import Cell, cells_of
from dropdex.readers.layout.lines import TextLine
from dropdex.readers.layout.values import is_figure

_BETWEEN_CELLS = 2  # In spaces, at least.
_MAX_GUTTER = 4  # In spaces, where no line has text.
_BLANK_LINE = 0.8  # In ems, beyond the usual gap between lines.
_FULL_RULE = 0.8  # Of the layout's width.


class Rules(NamedTuple):
    """A page's drawn lines, each as its position, start and end."""

    horizontal: Sequence[tuple[float, float, float]] = ()
    vertical: Sequence[tuple[float, float, float]] = ()


NO_RULES = Rules()


def placed(lines: Sequence[TextLine], rules: Rules) -> list[str]:
    """A cell takes the room that it has on the page, and more if its text needs that. What follows moves right."""
    rows = cells_of(lines, rules.vertical)
    every = [cell for row in rows for cell in row]
    if not every:
        return [""] * len(rows)
    lefts, rights = Counter([cell.left for cell in every]), Counter([cell.right for cell in every])
    # A note or a title that begins at the left edge may run on, and need not widen the columns above it.
    edge = min(lefts)
    positions = _positions([row for row in rows if row[1:] or (row and row[0].left > edge)], edge, every)
    texts = []
    for row in rows:
        text = ""
        for cell in row:
            start = positions[cell.left]
            flush = rights[cell.right] - lefts[cell.left]
            if cell.left > edge and (room := positions[cell.right] - start - len(cell.text)):
                if flush > 0 or (flush == 0 and is_figure(cell.text)):
                    start += room
                elif lefts[cell.left] == 1:
                    start += room // 2
            text = text.ljust(start) + cell.text
        texts.append(text)
    return texts


def blank_lines(lines: Sequence[TextLine], rules: Rules) -> set[int]:
    """The lines that a blank line follows: for a wide gap, and for a rule beside a row of several lines."""
    gaps = [(b.top - a.bottom) / b.size for a, b in pairwise(lines)]
    usual = max(0, median_low(gaps)) if gaps else 0
    found = {at for at, gap in enumerate(gaps) if gap > usual + _BLANK_LINE}
    if rules.horizontal:
        left, right = min(line.pieces[0].left for line in lines), max(line.pieces[-1].right for line in lines)
        middles = [line.middle for line in lines]
        least = _FULL_RULE * (right - left)
        full = (
            y
            for y, start, end in rules.horizontal
            if end - start > least < min(end, right) - max(start, left)
        )
        cuts = sorted({0, len(lines), *(bisect(middles, y) for y in full)})
        found |= {b - 1 for a, b, c in zip(cuts, cuts[1:], cuts[2:], strict=False) if c - a > 2}
    return found


def _positions(rows: list[list[Cell]], edge: float, every: list[Cell]) -> dict[float, int]:
    """The character position of each edge. Edges keep their order, so no value moves under another name."""
    width = median_low([(cell.right - cell.left) / len(cell.text) for cell in every]) or 1
    # So many characters after an edge.
    needs: defaultdict[float, list[tuple[float, int]]] = defaultdict(list)
    opened: defaultdict[float, int] = defaultdict(int)
    for row in rows:
        before = None
        for cell in row:
            left, right = cell.left, cell.right
            needs[right].append((left, len(cell.text)))
            opened[left] += 1
            opened[right] -= 1
            if before is not None:
                needs[left].append((before, _BETWEEN_CELLS))
            before = right
    positions, at, inside = {edge: 0}, 0.0, opened.pop(edge, 0)
    for previous, x in pairwise([edge, *sorted(opened)]):
        step = (x - previous) / width
        at += step if inside or step < _MAX_GUTTER else _MAX_GUTTER
        for earlier, characters in needs[x]:
            if positions[earlier] + characters > at:
                at = positions[earlier] + characters
        positions[x] = int(at + 1 / 2)
        inside += opened[x]
    return positions
