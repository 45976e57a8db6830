"""Cuts a page into regions that are each read from top to bottom. Tables stay whole; columns come apart."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from dropdex.readers.layout.pieces import Piece, is_running, lines_of, right_to_left

_DEEPEST = 6
_EDGES_TRIED = 8


def regions(pieces: list[Piece], drawn: bool, depth: int = 0) -> Iterator[list[Piece]]:
    for gutter in _gutters(pieces) if depth < _DEEPEST else ():
        if parts := _cut(pieces, gutter, drawn):
            for part in parts:
                yield from regions(part, drawn, depth + 1)
            return
    if pieces:
        yield pieces


def _gutters(pieces: list[Piece]) -> list[float]:
    """Places just outside an edge that several lines share, the best attested first."""
    if len(pieces) < 4:
        return []
    first, last = min(piece.right for piece in pieces), max(piece.left for piece in pieces)
    votes: Counter[float] = Counter()
    backwards = right_to_left(pieces)
    for piece in pieces:
        margin = piece.size / 3
        x = round((piece.right + margin if backwards else piece.left - margin) / 2) * 2.0
        if first < x < last:
            votes[x] += 3 if piece.wordy else 1
    return [x for x, count in votes.most_common(_EDGES_TRIED) if count >= 4]


def _cut(pieces: list[Piece], x: float, drawn: bool) -> list[list[Piece]]:
    """The regions in reading order, or none if `x` is no gutter anywhere on the page."""
    parts: list[list[Piece]] = [[]]
    for band, crossed in _bands(pieces, x):
        left = [piece for piece in band if piece.left + piece.right < 2 * x]
        right = [piece for piece in band if piece.left + piece.right >= 2 * x]
        if not crossed and left and right and _are_columns(left, right, drawn):
            parts += [right, left, []] if right_to_left(band) else [left, right, []]
        else:
            parts[-1] += band
    return [part for part in parts if part] if len(parts) > 1 else []


def _bands(pieces: list[Piece], x: float) -> Iterator[tuple[list[Piece], bool]]:
    """Horizontal bands, each either crossed at `x` by a title or a table's row, or clear there."""
    band: list[Piece] = []
    bottom = 0.0
    for line in lines_of(pieces):
        crossed = any(
            piece.left + piece.size / 4 < x < piece.right - piece.size / 4 for piece in line
        ) or any(
            a.right <= x <= b.left
            and b.order == a.order + 1
            and not a.wordy
            and not b.wordy
            and len(line) > 2
            for a, b in pairwise(line)
        )
        if band and (crossed or line[0].top - bottom > 3 * line[0].size):
            yield band, False
            band = []
        if crossed:
            yield line, True
        else:
            band += line
            bottom = max(piece.bottom for piece in line)
    if band:
        yield band, False


def _are_columns(left: list[Piece], right: list[Piece], drawn: bool) -> bool:
    sides = [side for _, side in sorted((p.order, s) for s, half in enumerate((left, right)) for p in half)]
    switches = sum(a != b for a, b in pairwise(sides))
    shorter, longer = sorted((left, right), key=len)
    if drawn and switches <= 2 + len(shorter) // 8:
        # Each side was drawn in one go. So is each column of some tables, but their rows line up.
        if len(shorter) < 2:
            return False
        levels = {round(piece.bottom) + slack for piece in longer for slack in (-1, 0, 1)}
        aligned = sum(round(piece.bottom) in levels for piece in shorter) >= 0.8 * len(shorter)
        return not aligned or is_running(left) or is_running(right) or (_prose(left) and _prose(right))
    if drawn and switches < len(shorter):
        return False  # A few lines here and a few there: the cells of a table.
    if drawn:
        return len(shorter) >= 3 and _prose(left) and _prose(right) and (_fills(left) or is_running(left))
    return (is_running(left) or is_running(right)) and all(map(_prose, (left, right)))


def _prose(side: list[Piece]) -> bool:
    letters = sum(len(piece.text) for piece in side)
    return sum(len(piece.text) for piece in side if piece.wordy) >= 0.8 * letters


def _fills(side: list[Piece]) -> bool:
    """Whether most lines are long, and about as long as each other."""
    widths = sorted(piece.right - piece.left for piece in side)
    return widths[len(widths) // 3] >= max(0.8 * widths[-1], 13 * side[0].size)
