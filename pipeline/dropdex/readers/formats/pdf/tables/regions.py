"""Sets a column of prose apart from a table that stands beside it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dropdex.readers.formats.pdf.tables.thresholds import EDGE, LINE_PITCH
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine, centre, text_lines
from dropdex.readers.layout.pieces import LEFT, ORDER, RIGHT
from dropdex.readers.layout.values import Kind, kind_of

_MAX_DEPTH = 4  # A page is cut so many times, one cut within another, to bound the time.
_LEAST_LINES = 4  # Of prose. Fewer lines may be one wrapped label.
_MOST_LABEL_LINES = 8  # So many lines of prose may yet be the labels of the figures beside them.
_MIN_LINE_WORDS = 4  # A line of prose has so many words, and a wrapped label often fewer.
_WRAPPED_SHARE = 0.25  # Of the lines of prose, so many begin in lower case. Few of a table's labels do.


def regions(pieces: Sequence[Piece], depth: int = 0) -> Iterator[list[TextLine]]:
    """The lines of each part of the page that may hold tables."""
    lines = text_lines(pieces)
    for prose in _paragraphs(pieces) if depth < _MAX_DEPTH else ():
        if parts := _cut(lines, prose):
            for part in filter(None, parts):
                yield from regions(part, depth + 1)
            return
    yield lines


def _paragraphs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Runs of long lines that were drawn one after another."""
    run: list[Piece] = []
    for piece in sorted(pieces, key=ORDER):
        if run and not (0 < piece.top - run[-1].top < LINE_PITCH * piece.size and piece.overlaps_x(run[-1])):
            if _is_prose(run):
                yield run
            run = []
        run.append(piece)
    if _is_prose(run):
        yield run


def _is_prose(run: Sequence[Piece]) -> bool:
    if len(run) < _LEAST_LINES:
        return False
    wraps = sum(b.text[0].islower() and len(a.words) >= _MIN_LINE_WORDS for a, b in pairwise(run))
    return wraps >= max(2, _WRAPPED_SHARE * len(run))


def _cut(lines: Sequence[TextLine], prose: Sequence[Piece]) -> list[list[Piece]]:
    """The pieces above, on each side of, and below the gutter beside the prose. Empty if no table is beside it."""
    left, right = min(map(LEFT, prose)), max(map(RIGHT, prose))
    top, bottom = prose[0].top - EDGE, prose[-1].bottom + EDGE
    level = [at for at, line in enumerate(lines) if top < line.middle < bottom]
    if all(left <= piece.left and piece.right <= right for at in level for piece in lines[at].pieces):
        return []
    for x, side in ((right + EDGE, 1), (left - EDGE, -1)):

        def has_figure(line: TextLine, side: int = side, x: float = x) -> bool:
            return any(
                (centre(cell) - x) * side > 0 and kind_of(cell.text) is Kind.AMOUNT for cell in line.cells
            )

        def is_divided(line: TextLine, side: int = side, x: float = x) -> bool:
            crossed = any(
                piece.left < x - piece.size and piece.right > x + piece.size for piece in line.pieces
            )
            return not crossed and not (has_figure(line, -side) and has_figure(line))

        # A cell of prose has one row of figures beside it.
        if sum(has_figure(lines[at]) for at in level) < 2:
            continue
        start, end = level[0], level[-1] + 1
        while start and is_divided(lines[start - 1]):
            start -= 1
        while end < len(lines) and is_divided(lines[end]):
            end += 1
        band = [piece for line in lines[start:end] for piece in line.pieces]
        beside = [piece for piece in band if (centre(piece) - x) * side > 0]
        # Figures with no labels of their own are labelled by these lines.
        rows = [line.cells[0] for line in text_lines(beside) if len(line.cells) > 1]
        labelled = sum(kind_of(first.text) is not Kind.AMOUNT for first in rows)
        if (labelled if side > 0 and len(prose) <= _MOST_LABEL_LINES else len(rows)) < 2:
            continue
        return [
            [piece for line in lines[:start] for piece in line.pieces],
            [piece for piece in band if centre(piece) < x],
            [piece for piece in band if centre(piece) >= x],
            [piece for line in lines[end:] for piece in line.pieces],
        ]
    return []
