"""Running headers and footers: lines set apart at a page's edge that the pages nearby repeat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from dropdex.readers.layout.paragraphs import body_size
from dropdex.readers.layout.pieces import Line, Piece, enclose, lines_of
from dropdex.readers.pdf.text_layer import TextLayer, upright

REACH = 4  # Pages to each side. Only these are consulted, so a page reads the same wherever a job begins.
MARGIN = 0.13
_MOST_LINES = 3
_NUMBER = re.compile(r"\d{1,9}")
_LABELLED = re.compile(r"(?:\b(?:no|nr|number|id|ref|invoice|order|receipt|ticket)\b|№|#)[.: #]*[a-z]*-?\d")
_FOLIO = re.compile(r"(?:(?:page|seite|p\.) ?)?[-–— ]*(?:#|[ivx]{1,5})(?: ?(?:/|of|von) ?#)?[-–— ]*")


@dataclass(frozen=True)
class Marginal:
    """A piece that would be a running header or footer if other pages had it too."""

    piece: Piece
    pattern: str
    numbers: tuple[int, ...]
    inset: float  # From the top edge, or, below zero, from the bottom one.


def marginals(layer: TextLayer, pictured: bool) -> list[Marginal]:
    top, bottom = layer.extent
    margin = MARGIN * (bottom - top)
    lines = lines_of(layer.main)
    boxes = [enclose(line) for line in lines]
    steps = [b.top - a.top for a, b in pairwise(boxes)]
    size = body_size(layer.main)
    # Table rows and double-spaced text leave wide gaps everywhere; a header's must be wider than those.
    pitch = median_low([step for step in steps[1:-1] if step < 3.5 * size] or [0])
    apart = max(1.45 * size, 1.2 * pitch)
    above = _set_apart(lines, steps, apart, sum(box.bottom < top + margin for box in boxes))
    below = _set_apart(lines[::-1], steps[::-1], apart, sum(box.top > bottom - margin for box in boxes))
    if not below and len(lines) > 1 and boxes[-1].top > bottom - 1.5 * margin and steps[-1] > apart:
        below = [line for line in lines[-1:] if line[0].text.isdecimal()]  # TeX sets its page numbers high.
    if len(above) + len(below) >= len(lines):
        # With no body below it, the first line is the page's text, unless the page is a picture.
        above = above[:1] if len(above) > 1 or pictured else []
    left, _, right, _ = upright(layer.box, next(iter(layer.turns), 0))
    # Anything larger is a title, which several slides in a row may share.
    largest = 1.05 * size if right - left > bottom - top else max(1.25 * size, (bottom - top) / 64)
    found = []
    for edge, edge_lines in ((top, above), (bottom, below)):
        for piece in (piece for line in edge_lines for piece in line if piece.size <= largest):
            text = piece.text.lower()
            pattern = _NUMBER.sub("#", text)
            numbers = tuple(map(int, _NUMBER.findall(text)))
            if piece not in edge_lines[0] and not _FOLIO.fullmatch(pattern) and "page #" not in pattern:
                pattern = text  # Further in, a number that follows the page's may be a section's.
            elif _LABELLED.search(text) and not re.search("page|seite|vol", text):
                pattern = text  # One invoice to a page counts up as pages do.
            found.append(
                Marginal(piece, "#" if _FOLIO.fullmatch(pattern) else pattern, numbers, piece.middle - edge)
            )
    return found


def running(own: Sequence[Marginal], nearby: Mapping[int, Sequence[Marginal]]) -> list[Piece]:
    """Those of a page's marginals that recur. `nearby` is keyed by distance in pages."""
    needed = 2 if len(nearby) > 3 else 1
    return [
        marginal.piece
        for marginal in own
        if sum(any(_same(marginal, other, step) for other in others) for step, others in nearby.items())
        >= needed
    ]


def _set_apart(lines: list[Line], steps: list[float], apart: float, in_margin: int) -> list[Line]:
    for count in range(min(in_margin, _MOST_LINES), 0, -1):
        if count <= len(steps) and steps[count - 1] > apart:
            # A table's header, repeated on each page, is not a page's.
            return [line for line in lines[:count] if len(line) <= 3]
    return []


def _same(one: Marginal, other: Marginal, step: int) -> bool:
    if one.pattern != other.pattern or abs(one.inset - other.inset) > one.piece.size / 2:
        return False
    changes = [b - a for a, b in zip(one.numbers, other.numbers, strict=False) if a != b]
    return set(changes) <= {step}
