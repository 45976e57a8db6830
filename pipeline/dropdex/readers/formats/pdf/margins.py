"""Finds running headers and footers: separate lines at a page's edge that nearby pages repeat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from dropdex.readers.formats.pdf.geometry import upright
from dropdex.readers.formats.pdf.text_layer import TextLayer
from dropdex.readers.layout.paragraphs import body_size
from dropdex.readers.layout.pieces import Line, Piece, bounding_box, group_lines

NEARBY_PAGES = 4  # Pages compared on each side. A fixed range gives the same result wherever a job starts.
MARGIN = 0.13
_MAX_LINES = 3
_NUMBER = re.compile(r"\d{1,9}")
_LABELLED = re.compile(r"(?:\b(?:no|nr|number|id|ref|invoice|order|receipt|ticket)\b|№|#)[.: #]*[a-z]*-?\d")
_PAGE_NUMBER = re.compile(r"(?:(?:page|seite|p\.) ?)?[-–— ]*(?:#|[ivx]{1,5})(?: ?(?:/|of|von) ?#)?[-–— ]*")
_MAX_PITCH = 3.5  # In ems. A longer step between lines is a gap, and not the line spacing.
_MIN_APART = 1.45  # In ems, from a header's line to the body's: more than single spacing.
_MIN_APART_PITCHES = 1.2  # The same, in the page's own line spacing.
_PAGE_NUMBER_REACH = 1.5  # In margins, from the bottom edge to a page number that TeX sets.
_MAX_SLIDE_HEADER = 1.05  # Of the body's size, on a page that is wider than it is tall.
_MAX_HEADER = 1.25  # Of the body's size, on other pages.


@dataclass(frozen=True)
class Candidate:
    """A piece that would be a running header or footer if other pages had it too."""

    piece: Piece
    pattern: str
    numbers: tuple[int, ...]
    inset: float  # Distance from the top edge, or from the bottom edge if negative.


def candidates(layer: TextLayer, scanned: bool) -> list[Candidate]:
    top, bottom = layer.extent
    margin = MARGIN * (bottom - top)
    lines = group_lines(layer.main)
    boxes = [bounding_box(line) if len(line) > 1 else line[0] for line in lines]
    steps = [b.top - a.top for a, b in pairwise(boxes)]
    size = body_size(layer.main)
    # Tables and double-spaced text have wide line gaps. The gap after a header must be wider still.
    pitch = median_low([step for step in steps[1:-1] if step < _MAX_PITCH * size] or [0])
    apart = max(_MIN_APART * size, _MIN_APART_PITCHES * pitch)
    above = _separated_lines(lines, steps, apart, sum(box.bottom < top + margin for box in boxes))
    below = _separated_lines(lines[::-1], steps[::-1], apart, sum(box.top > bottom - margin for box in boxes))
    reach = bottom - _PAGE_NUMBER_REACH * margin
    if not below and len(lines) > 1 and boxes[-1].top > reach and steps[-1] > apart:
        # TeX puts page numbers above the margin.
        below = [line for line in lines[-1:] if line[0].text.isdecimal()]
    if len(above) + len(below) >= len(lines):
        # With no body below it, the first line is the page's text, unless the page is a picture.
        above = above[:1] if len(above) > 1 or scanned else []
    left, _, right, _ = upright(layer.box, next(iter(layer.turns), 0))
    # Anything larger is a title, which several slides in a row may share.
    is_slide = right - left > bottom - top
    largest = _MAX_SLIDE_HEADER * size if is_slide else max(_MAX_HEADER * size, (bottom - top) / 64)
    found = []
    for edge, edge_lines in ((top, above), (bottom, below)):
        for piece in (piece for line in edge_lines for piece in line if piece.size <= largest):
            text = piece.text.lower()
            pattern = _NUMBER.sub("#", text)
            numbers = tuple(map(int, _NUMBER.findall(text)))
            if piece not in edge_lines[0] and not _PAGE_NUMBER.fullmatch(pattern) and "page #" not in pattern:
                pattern = text  # On inner lines, an increasing number may be a section number.
            elif _LABELLED.search(text) and not re.search("page|seite|vol", text):
                pattern = text  # Invoice numbers can increase by one per page, like page numbers.
            pattern = "#" if _PAGE_NUMBER.fullmatch(pattern) else pattern
            found.append(Candidate(piece, pattern, numbers, piece.middle - edge))
    return found


def running(own: Sequence[Candidate], nearby: Mapping[int, Sequence[Candidate]]) -> list[Piece]:
    """The candidates that nearby pages repeat. `nearby` is keyed by distance in pages."""
    needed = 2 if len(nearby) > 3 else 1
    return [
        candidate.piece
        for candidate in own
        if sum(any(_same(candidate, other, step) for other in others) for step, others in nearby.items())
        >= needed
    ]


def _separated_lines(lines: list[Line], steps: list[float], apart: float, in_margin: int) -> list[Line]:
    for count in range(min(in_margin, _MAX_LINES), 0, -1):
        if count <= len(steps) and steps[count - 1] > apart:
            # A line of many cells is a repeated table header, so keep it in the text.
            return [line for line in lines[:count] if len(line) <= 3]
    return []


def _same(one: Candidate, other: Candidate, step: int) -> bool:
    if one.pattern != other.pattern or abs(one.inset - other.inset) > one.piece.size / 2:
        return False
    changes = [b - a for a, b in zip(one.numbers, other.numbers, strict=False) if a != b]
    return set(changes) <= {step}
