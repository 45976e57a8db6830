"""The texts of a layout's lines, with the edges by which they are placed."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from statistics import median_low

from dropdex.readers.layout.lines import TextLine
from dropdex.readers.layout.pieces import LEFT, SOFT_HYPHEN, Piece, Word, tidy
from dropdex.readers.layout.values import is_figure, mostly_figures

_SAME_EDGE = 0.12  # In ems. The edges of cells that are flush differ by less.
_NEARLY_FLUSH = 0.35  # In ems. A name and its values may have different padding.
_HANGING = 0.6  # In ems. A closing bracket hangs so far out of its column.
_CELL_GAP = 1.7  # Times the usual space. A wider gap between two words parts two cells.
_LEAST_SPACE = 0.25  # In ems. A narrower usual space is a font's own habit.
_NEAR_LINES = 3  # A header is compared with the fullest of so many lines below it.
_MAX_HEAD = 8  # In lines, from a name to the first figure below it.
_ALIGNMENTS = (0, 0.5, 1)  # The weight of a cell's left edge: flush right, centred and flush left.


@dataclass(slots=True)
class Cell:
    text: str
    left: float
    right: float


def cells_of(lines: Sequence[TextLine], vertical: Sequence[tuple[float, float, float]]) -> list[list[Cell]]:
    """Flush edges have one value, and each edge of a line is to the right of the one before it."""
    slack, side = _SAME_EDGE * lines[0].size, -1 if lines[0].mirrored else 1
    phrases = [cell for line in lines for cell in line.cells if len(cell.words) > 1]
    gaps = [(b.left - a.right) / cell.size for cell in phrases for a, b in pairwise(cell.words[:3])]
    wide = _CELL_GAP * max(_LEAST_SPACE, median_low(gaps or [0]))
    walls = [
        sorted([side * x for x, top, bottom in vertical if top < line.middle < bottom]) for line in lines
    ]
    pieces, rows = [line.cells for line in lines], []
    for at, own in enumerate(pieces):
        below = max(pieces[at : at + 1 + _NEAR_LINES], key=len)
        row = []
        for piece in own:
            if " " in piece.text and (len(own) > 1 or walls[at]):
                row += _parts(piece, wide, walls[at], () if below is own else below)
            else:
                row.append(Cell(piece.text, piece.left, piece.right))
        row.sort(key=LEFT)  # A value may have been written into the gap between two words of a form.
        rows.append(_touching_joined(row, slack) if len(row) > 1 and not walls[at] else row)
    if any(walls):
        _line_up(rows, walls)
    _move_names_over_figures(rows, _HANGING * lines[0].size)
    lefts = _snapped([cell.left for row in rows for cell in row], slack)
    rights = _snapped([cell.right for row in rows for cell in row], slack)
    for row in rows:
        reached, cells = -inf, []
        for cell in row:
            if text := tidy(cell.text.replace(SOFT_HYPHEN, "-")):
                left, right = lefts[cell.left], rights[cell.right]
                left = left if left > reached + slack else reached + slack
                reached = right if right > left + slack else left + slack
                cell.text, cell.left, cell.right = text, left, reached
                cells.append(cell)
        row[:] = cells
    return rows


def _touching_joined(row: list[Cell], slack: float) -> list[Cell]:
    """The parts of one word or number may be drawn at different times."""
    joined = row[:1]
    for cell in row[1:]:
        last = joined[-1]
        if abs(cell.left - last.right) < slack / 2:
            joined[-1] = Cell(last.text + cell.text, last.left, cell.right)
        else:
            joined.append(cell)
    return joined


def _parts(cell: Piece, wide: float, walls: list[float], below: Sequence[Piece]) -> list[Cell]:
    """Split a text at a wide gap, at a rule, and where it is the names of two columns that run into each other."""
    words = cell.words
    if (
        len(words) < 2 or cell.text.count(" ") != len(words) - 1
    ):  # A sign that joined its figure is a word too.
        return [Cell(cell.text, cell.left, cell.right)]
    pairs = list(pairwise([other for other in below if other.right > cell.left and other.left < cell.right]))
    cuts = [0]
    for at, (a, b) in enumerate(pairwise(words), 1):
        if b.left > a.right and (
            b.left - a.right > wide * cell.size
            or (walls and bisect(walls, a.right) < bisect(walls, b.left))
            or (pairs and any(_are_over(words[cuts[-1] : at], words[at:], *pair) for pair in pairs))
        ):
            cuts.append(at)
    if len(cuts) == 1:
        return [Cell(cell.text, cell.left, cell.right)]
    runs = (words[start:end] for start, end in pairwise([*cuts, len(words)]))
    return [Cell(" ".join(word.text for word in run), run[0].left, run[-1].right) for run in runs]


def _are_over(words: Sequence[Word], rest: Sequence[Word], one: Piece, other: Piece) -> bool:
    """Whether the words line up with one cell, and some first words of the rest with the next in the same way."""

    def is_flush(first: Word, last: Word, cell: Piece, share: float) -> bool:
        offset = share * (first.left - cell.left) + (1 - share) * (last.right - cell.right)
        return abs(offset) < _NEARLY_FLUSH * cell.size

    return any(
        is_flush(words[0], words[-1], one, share)
        and any(is_flush(rest[0], last, other, share) for last in rest)
        for share in _ALIGNMENTS
    )


def _line_up(rows: list[list[Cell]], walls: list[list[float]]) -> None:
    """Between two rules, a centred name may stand beside its values and not above them. Move them together."""
    columns: defaultdict[tuple[int, int], list[tuple[list[Cell], int]]] = defaultdict(list)
    for row, xs in zip(rows, walls, strict=True):
        places = [(bisect(xs, cell.left), bisect(xs, cell.right)) for cell in row]
        for at, (first, last) in enumerate(places):
            if 0 < first == last < len(xs) and places.count((first, last)) == 1:
                columns[round(xs[first - 1]), round(xs[first])].append((row, at))
            elif 0 < first == last < len(xs):  # The rules are a frame around several columns.
                columns[round(xs[first - 1]), round(xs[first])].append(([], 0))
    for column in columns.values():
        cells = [row[at] for row, at in column if row]
        if len(cells) < len(column) or max(c.left for c in cells) < (reach := min(c.right for c in cells)):
            continue
        left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
        are_figures = mostly_figures([cell.text for cell in cells[1:]])
        for (row, at), cell in zip(column, cells, strict=True):
            shift = right - cell.right if are_figures else left - cell.left if cell.left >= reach else 0
            row[at] = Cell(cell.text, cell.left + shift, cell.right + shift)


def _move_names_over_figures(rows: list[list[Cell]], slack: float) -> None:
    """A name may be centred between a column's currency signs and its figures. The signs have joined the figures."""
    figures = [cell for row in rows for cell in row[1:] if is_figure(cell.text)]
    rights, lefts = _snapped([cell.right for cell in figures], slack), dict[float, float]()
    for cell in sorted(figures, key=LEFT):
        lefts.setdefault(rights[cell.right], cell.left)
    edges = sorted(lefts)
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            if (column := bisect(edges, cell.right)) == len(edges) or lefts[
                edge := edges[column]
            ] >= cell.left:
                continue
            if is_figure(cell.text) or len(cell.text) < 2 or (column and edges[column - 1] > lefts[edge]):
                continue
            # Only names move. A tick or a word in a row of its own must stay under its column's name.
            below = (other for later in rows[number + 1 : number + _MAX_HEAD] for other in later[1:])
            is_free = at + 1 == len(row) or row[at + 1].left > edge
            if is_free and any(rights.get(other.right) == edge for other in below):
                row[at] = Cell(cell.text, cell.left + edge - cell.right, edge)


def _snapped(xs: Iterable[float], slack: float) -> dict[float, float]:
    snapped, first = {}, -inf
    for x in sorted(set(xs)):
        first = snapped[x] = first if x - first < slack else x
    return snapped
