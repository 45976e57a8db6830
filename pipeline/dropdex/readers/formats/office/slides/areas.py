"""Where a slide's shapes and their text are. No font is measured, so text is given a generous area."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import END, POINT, START, Shape, Text
from dropdex.text.cleaning import is_unspaced

# The least and the most that text takes, in ems.
_LETTER_WIDTHS = 0.35, 0.7  # From prose in Arial Narrow to capitals in Arial.
_LINE_HEIGHTS = 0.9, 2.0  # From lines set tight to one and a half lines with space between paragraphs.
_USUAL_POINTS = 18
# For a bullet, and for each level of a list. PowerPoint's themes use up to half an inch.
_INDENT = 36 * POINT
_ROUNDED_CORNER = 0.05  # Of the shorter side: how far the default rounding cuts into a corner.
_ELLIPSE_CORNER = 0.15  # Of each side: what lies outside the largest rectangle in an ellipse.


class Placed(NamedTuple):
    """A shape in the slide's coordinates."""

    shape: Shape
    box: Box | None  # It lies within this.
    is_exact: bool  # The box is its own, and not one around all that it may be turned to.
    animated: bool
    is_cell: bool


def placed(shapes: Sequence[Shape], parent: Placed | None = None) -> Iterator[Placed]:
    """The shapes that are not hidden, with their members and cells, from the back to the front."""
    for shape in shapes:
        if shape.hidden:
            continue
        box, exact = shape.box, True
        if parent and not parent.is_exact:
            box, exact = parent.box, False
        elif box and parent and (space := parent.shape.space):
            box = _mapped(box, space, parent.box)
        if parent and not box:
            box, exact = parent.box, False
        if box and exact and shape.turned:
            box, exact = _around(box), False
        animated = shape.animated or bool(parent and parent.animated)
        yield (each := Placed(shape, box, exact, animated, bool(parent and parent.shape.rows)))
        if shape.members or shape.rows:
            yield from placed(shape.parts(), each)


def _mapped(box: Box, space: Box, onto: Box | None) -> Box | None:
    if not onto or not space.width or not space.height:
        return None
    across, down = onto.width / space.width, onto.height / space.height
    left, top = onto.left + (box.left - space.left) * across, onto.top + (box.top - space.top) * down
    return Box(round(left), round(top), round(left + box.width * across), round(top + box.height * down))


def _around(box: Box) -> Box:
    diameter = round(math.hypot(box.width, box.height))
    return box.grown((diameter - box.width) // 2, (diameter - box.height) // 2)


def filled_area(each: Placed) -> Box | None:
    """The part of a shape that its fill is sure to reach, all the time."""
    box, form = each.box, each.shape.form
    if not box or not form or not each.is_exact or each.animated:
        return None
    if form == "ellipse":
        return box.grown(-round(box.width * _ELLIPSE_CORNER), -round(box.height * _ELLIPSE_CORNER))
    corner = round(min(box.width, box.height) * _ROUNDED_CORNER) if form == "rounded" else 0
    return box.grown(-corner, -corner)


def text_area(each: Placed) -> Box | None:
    """Text is taken to fill its box, unless it is too short to fill it or too long to fit."""
    box, texts, frame = each.box, each.shape.texts, each.shape.frame
    if not box or not texts or not each.is_exact or not frame.is_plain:
        return box
    left, top, right, bottom = frame.margins
    inner = Box(box.left + left, box.top + top, box.right - right, box.bottom - bottom)
    lines = [line for text in texts for line in _lines(text)]
    room = max(inner.width, POINT) if frame.wraps else math.inf
    widths, heights = [], []
    for letter, spacing, indents in zip(_LETTER_WIDTHS, _LINE_HEIGHTS, (0, 1), strict=True):
        lengths = [line.length * letter + line.indent * indents for line in lines]
        widths.append(min(max(lengths), room))
        counts = (max(math.ceil(length / room), 1) for length in lengths)
        heights.append(spacing * sum(count * line.size for count, line in zip(counts, lines, strict=True)))
    aligns = {text.align for text in texts}
    left, right = _reach(inner.left, inner.width, widths, aligns.pop() if len(aligns) == 1 else None)
    top, bottom = _reach(inner.top, inner.height, heights, frame.anchor)
    return Box(left, top, right, bottom)


class _Line(NamedTuple):
    length: float  # If each letter were one em wide.
    size: float
    indent: int


def _lines(text: Text) -> Iterator[_Line]:
    size = POINT * max((run.look.points or _USUAL_POINTS for run in text.runs), default=_USUAL_POINTS)
    for line in "".join(run.text for run in text.runs).expandtabs().split("\n"):
        # Those of scripts without spaces are twice as wide.
        letters = len(line) + (0 if line.isascii() else sum(map(is_unspaced, line)))
        yield _Line(letters * size, size, _INDENT * (text.level + bool(text.bullet)))


def _reach(start: int, room: int, limits: Sequence[float], align: float | None) -> tuple[int, int]:
    size = max(limits[0], min(room, limits[1]))
    starts = [start + (room - size) * share for share in ((START, END) if align is None else (align,))]
    return round(min(starts)), round(max(starts) + size)
