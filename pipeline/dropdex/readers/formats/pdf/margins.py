"""Finds running headers and footers: separate lines at a page's edge that nearby pages repeat.

A header is kept on the first page that has it and a footer on the last, where they interrupt the text least.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from statistics import median_low
from typing import NamedTuple

from dropdex.readers import items
from dropdex.readers.formats.pdf.geometry import upright
from dropdex.readers.formats.pdf.text_layer import TextLayer
from dropdex.readers.layout import Layout
from dropdex.readers.layout.lines import text_lines
from dropdex.readers.layout.paragraphs import body_size
from dropdex.readers.layout.pieces import (
    Line,
    Piece,
    bounding_box,
    group_lines,
    join_lines,
    right_to_left,
    tidy,
)
from dropdex.readers.layout.rows import layout_items
from dropdex.text.cells import kind
from dropdex.text.vocabulary import month_number

NEARBY_PAGES = 4  # Pages compared on each side. A fixed range gives the same result wherever a job starts.
MARGIN = 0.13
_MAX_LINES = 3
# A longer one is no page's. A pattern that begins with a digit is quick to search for.
_NUMBER = re.compile(r"\d(?<!\d\d)\d{0,3}(?!\d)")
_LABELLED = re.compile(
    r"(?:\b(?:no|nr|number|id|ref|invoice|order|receipt|ticket|account)\b|№|#)[.: #]*[a-z]*-?\d|^[a-z]+:? \d+$"
)
_AMOUNT = re.compile(r"\W{0,2}\d[\d ,.']*[.,]\d\d\W?")
_PAGE_NUMBER = re.compile(r"(?:(?:page|seite|p\.) ?)?[-–— ]*(?:#|[ivx]{1,5})(?: ?(?:/|of|von) ?#)?[-–— ]*")
_MAX_PITCH = 3.5  # In ems. A longer step between lines is a gap, and not the line spacing.
_MIN_APART = 1.45  # In ems, from a header's line to the body's: more than single spacing.
_MIN_APART_PITCHES = 1.2  # The same, in the page's own line spacing.
_PAGE_NUMBER_REACH = 1.5  # In margins, from the bottom edge to a page number that TeX sets.
_MAX_ROW_STEP = 4  # In ems, from a table's column names to its first row, or between two rows.
_MAX_SLIDE_HEADER = 1.05  # Of the body's size, on a page that is wider than it is tall.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A piece that would be a running header or footer if other pages had it too."""

    piece: Piece
    pattern: str
    numbers: tuple[int, ...]
    inset: float  # Distance from the top edge, or from the bottom edge if negative.
    line: int  # Counted from 0 at the top, and from -1 at the bottom.


class Running(NamedTuple):
    pieces: list[Piece]  # All that are no part of the page's body.
    header: list[items.Item]  # The lines that this page keeps.
    footer: list[items.Item]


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
    above = list(takewhile(lambda line: len(line) <= 3, above))  # More cells are a table's column names.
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
    largest = _MAX_SLIDE_HEADER * size if right - left > bottom - top else math.inf
    found = []
    for edge, edge_lines, way in ((top, above, 1), (bottom, below, -1)):
        is_row = True
        for at, line in reversed(list(enumerate(edge_lines))):
            cells = [piece for piece in line if not _is_page_number(piece.text)]
            if not (is_row := is_row and _is_row(cells, lines[::way][at + 1 : at + 1 + _MAX_LINES])):
                number = at if way > 0 else -1 - at
                found += [_candidate(p, p.middle - edge, number) for p in line if p.size <= largest]
    return found


@lru_cache(maxsize=256)  # Each is asked for twice, and on many pages.
def _is_page_number(text: str) -> bool:
    return _PAGE_NUMBER.fullmatch(_NUMBER.sub("#", text.lower())) is not None


def _is_row(cells: Line, inner: Sequence[Line]) -> bool:
    """Whether they are a table's column names or one of its rows. `inner` are the lines towards the body."""
    if len(cells) < 2 or any(_AMOUNT.fullmatch(cell.text) for cell in cells):
        return len(cells) > 1
    if not inner or abs(inner[0][0].top - cells[0].top) > _MAX_ROW_STEP * cells[0].size:
        return False
    return any(len(line) > 1 < sum(any(map(cell.overlaps_x, line)) for cell in cells) for line in inner)


def _candidate(piece: Piece, inset: float, line: int) -> Candidate:
    text = piece.text.lower()
    pattern = "#" if _is_page_number(text) else _NUMBER.sub("#", text)
    # Invoice numbers can increase by one per page too, and so can section numbers on inner lines.
    is_other = line not in (0, -1) or _LABELLED.search(text)
    if pattern != "#" and is_other and not re.search(r"page|seite|vol", text):
        pattern = text
    elif pattern != "#":  # So can the days of a daily report.
        words = text.split()
        is_month = [False, *(month_number(word.strip(".,")) > 0 for word in words), False]
        dated = (word for at, word in enumerate(words) if any(is_month[at : at + 3]) or kind(word) == "date")
        pattern += "".join(dated)
    return Candidate(piece, pattern, tuple(map(int, _NUMBER.findall(text))), inset, line)


def running(own: Sequence[Candidate], nearby: Mapping[int, Sequence[Candidate]]) -> Running:
    """Page numbers, and the lines that nearby pages repeat in full. `nearby` is keyed by distance in pages."""
    needed = 2 if len(nearby) > 3 else 1
    repeated = [each for each in own if sum(_is_on(each, nearby, step) for step in nearby) >= needed]
    # A number that stays the same is a year or a code.
    others = {each.piece.text for page in nearby.values() for each in page}
    numbers = [
        each for each in own if each.pattern == "#" and not (each.numbers and each.piece.text in others)
    ]
    changing = {each.line for each in own if each not in repeated and each not in numbers}
    pieces = [each.piece for each in repeated if each in numbers or each.line not in changing]
    texts = [each for each in repeated if each not in numbers and each.line not in changing]
    header, footer = [each for each in texts if each.line >= 0], [each for each in texts if each.line < 0]
    return Running(pieces, _kept(header, nearby, -1), _kept(footer, nearby, 1))


def _kept(own: list[Candidate], nearby: Mapping[int, Sequence[Candidate]], way: int) -> list[items.Item]:
    """The lines that the pages before this one (`way` is -1) or after it (1) do not have."""
    # Left and right pages may have a header each, and a page between may have none.
    steps = [way * n for n in range(1, NEARBY_PAGES + 1) if nearby.get(way * n)][:2]
    new = sorted({each.line for each in own if not any(_is_on(each, nearby, step) for step in steps)})
    every = ([each.piece for each in own if each.line == line] for line in new)
    lines = [line for line in every if any(character.isalnum() for piece in line for character in piece.text)]
    if any(line[1:] for line in lines):  # It has columns, as for a firm's address beside its bank account.
        pieces = [piece for line in lines for piece in line]
        return list(layout_items(Layout(text_lines(pieces, right_to_left(pieces)), [])))
    return [items.Line(tidy(join_lines([piece.text])), piece.links) for [piece] in lines]


def _separated_lines(lines: list[Line], steps: list[float], apart: float, in_margin: int) -> list[Line]:
    for count in range(min(in_margin, _MAX_LINES), 0, -1):
        if count <= len(steps) and steps[count - 1] > apart:
            return lines[:count]
    return []


def _is_on(one: Candidate, nearby: Mapping[int, Sequence[Candidate]], step: int) -> bool:
    return any(_same(one, other, step) for other in nearby[step])


def _same(one: Candidate, other: Candidate, step: int) -> bool:
    if one.pattern != other.pattern or abs(one.inset - other.inset) > one.piece.size / 2:
        return False
    changes = [b - a for a, b in zip(one.numbers, other.numbers, strict=False) if a != b]
    return set(changes) <= {step}
