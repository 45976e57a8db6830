"""Reads tick boxes that are drawn, and are neither characters nor form fields."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from math import dist
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.readers.formats.pdf.drawings import Shape
from dropdex.readers.formats.pdf.geometry import Box, enclosing
from dropdex.readers.layout import Piece, Word
from dropdex.text.vocabulary import words

DRAWN_TICKS = Problem(
    "drawn_tick_boxes",
    "has tick boxes that are only drawn, so a tick may have been misread.",
    "Compare ☒ and ☐ in `dropdex preview` with those pages, or add a copy that has the answers in words.",
)
_MAX_SHAPES = 400  # A page with more is a chart, or has its text drawn as outlines.
_TICKS = frozenset("xX✓✔✗✘✕✖×√●■•")
_REACH = 2.5  # In ems, between a box and its label.
_SQUARE = 0.15  # Of a box's width: how much its height may differ.
_MAX_INNER_MARK = 0.75  # Of its box's width. A wider square or circle is the box's own fill.
_MAX_TICK = 1.6  # Of its box's width. A tick may stick out.
_OFF_CENTRE = 0.1  # Of a box's width.
_MIN_BOX = 0.6  # In ems of its label. A smaller square is a bullet.
_CHECK_POINTS = 3  # Of a ✓ that is drawn with straight lines. No chart has it as a pattern.
_CIRCLE_POINTS = 14
_MAX_POINTS = 24  # Of a cross or a hatching. A mark made by hand has more.
_CHART_REACH = 150  # In points, from a legend to its chart's bars or caption.
_CHART_CAPTION = re.compile(rf"{words('pictures')} ?\d", re.I)


class _Found(NamedTuple):
    frame: Shape
    row: list[Piece]
    inside: list[Word]
    marks: list[Shape]

    @property
    def ticked(self) -> bool:
        return bool(self.inside or self.marks)


def read_ticks(pieces: list[Piece], shapes: list[Shape], areas: list[Box], fields: Iterable[Box]) -> bool:
    """Put ☒ or ☐ by the label of each box, and return whether to warn. `fields` are read elsewhere."""
    frames = [shape for shape in shapes if _is_frame(shape)] if len(shapes) <= _MAX_SHAPES else []
    taken = list(fields) if frames else []
    fillable = bool(taken)
    # A chart's legend has squares filled with colours, one of which may be white.
    swatches = [
        frame
        for frame in frames
        if frame.coloured
        and not any(_is_mark(shape, frame) for shape in _level_with(frame, shapes))
        and not any(_is_mark(frame, other) for other in _level_with(frame, frames))
    ]
    found = []
    for frame in sorted(frames, key=lambda frame: frame.left - frame.right):
        if any(_is_like(frame, swatch) for swatch in swatches) or any(
            _holds(box, frame.left, frame.top, frame.right, frame.bottom) for box in taken
        ):
            continue
        taken.append(frame[:4])
        row = [piece for piece in pieces if frame.top < piece.middle < frame.bottom]
        inside = [
            word
            for piece in row
            for word in piece.words
            if word.left < frame.right - 2 and frame.left + 2 < word.right
        ]
        marks = [shape for shape in _level_with(frame, shapes) if _is_mark(shape, frame)]
        ticked = bool(inside or marks)
        # A field for a date or a code has squares that touch.
        is_box = (ticked or (frame.stroked and not frame.coloured)) and all(
            word.text in _TICKS for word in inside
        )
        if is_box and not _is_icon(frame, marks) and not any(_touch(frame, other) for other in frames):
            found.append(_Found(frame, row, inside, marks))
    charts = _charts(pieces, areas) if found else []
    found = [box for box in found if not _is_legend(box.frame, found, charts)]
    any_ticked = len(found) > 1 and any(box.ticked for box in found)
    read = False
    for box in found:
        if box.frame.outline == "square" or any_ticked:  # Empty circles alone are bullets.
            read |= _label(Word("☐☒"[box.ticked], box.frame.left, box.frame.right), box.row, box.inside)
    pieces[:] = [piece for piece in pieces if piece.words]
    # Empty boxes on a form that has fields are for use on paper.
    return read and (not fillable or any(box.ticked for box in found))


def _is_icon(frame: Shape, marks: list[Shape]) -> bool:
    """The two bars of a cross have one centre. The letters of a logo, or the parts of an icon, do not."""
    for mark in (mark for mark in marks if mark.outline == "round" and not mark.coloured):
        # A ring, as in a drawing of a button, or a white digit on a disc.
        if _is_frame(mark) if mark.points <= _CIRCLE_POINTS else not mark.stroked:
            return True
    centres = [
        ((mark.left + mark.right) / 2, (mark.top + mark.bottom) / 2) for mark in marks if not mark.stroked
    ]
    return any(
        dist(one, other) > _OFF_CENTRE * (frame.right - frame.left) for one, other in pairwise(centres)
    )


def _is_legend(frame: Shape, boxes: list[_Found], charts: list[Box]) -> bool:
    """A form marks all its boxes in one way. A legend has a pattern for each, or stands by its chart."""
    ticked = [box for box in boxes if box.ticked and _is_like(frame, box.frame)]
    patterns = {sum(mark.points for mark in box.marks) for box in ticked}
    is_hatched = any(len({mark[:4] for mark in box.marks}) > 2 for box in ticked)  # Or it is an icon.
    is_by_hand = any(n == _CHECK_POINTS or n > _MAX_POINTS for n in patterns)
    if any(box.inside for box in ticked) or (is_by_hand and not is_hatched):
        return False
    gaps = (max(b[0] - frame.right, frame.left - b[2], b[1] - frame.bottom, frame.top - b[3]) for b in charts)
    return len(patterns) > 1 or is_hatched or any(gap < _CHART_REACH for gap in gaps)


def _charts(pieces: list[Piece], areas: list[Box]) -> list[Box]:
    """Captions, and bars: rectangles of one width and several lengths that stand on a line and hold no words."""
    charts = [(p.left, p.top, p.right, p.bottom) for p in pieces if _CHART_CAPTION.match(p.text)]
    labels = [(p.left, p.top, p.right, p.bottom) for p in pieces if p.text[0].isalpha()]
    bars = defaultdict[tuple[int, int, int], list[Box]](list)  # By the side that their lengths change.
    for box in {*areas[:_MAX_SHAPES]}:
        bars[1, round(box[3]), round(box[2] - box[0])].append(box)
        bars[2, round(box[0]), round(box[3] - box[1])].append(box)
    for (side, _, _), same in bars.items():
        # The fields of a form also begin at one left edge, but some of them are equally long.
        differ = len({round(box[side]) for box in same}) >= (2 if side == 1 else max(3, len(same)))
        if differ and not any(_holds(box, *label) for box in same for label in labels):
            charts.append(enclosing(same))
    return charts


def _is_frame(shape: Shape) -> bool:
    width, height = shape.right - shape.left, shape.bottom - shape.top
    return (
        width > 6
        and abs(width - height) < _SQUARE * width
        and shape.outline != "other"
        and (shape.stroked or shape.coloured)
    )


def _level_with(frame: Shape, shapes: list[Shape]) -> list[Shape]:
    top, bottom = frame.top, frame.bottom
    return [shape for shape in shapes if shape.top <= bottom and top <= shape.bottom]


def _holds(box: Box, left: float, top: float, right: float, bottom: float) -> bool:
    return box[0] < (left + right) / 2 < box[2] and box[1] < (top + bottom) / 2 < box[3]


def _is_mark(shape: Shape, frame: Shape) -> bool:
    """Whether the shape is a tick, a cross or a dot in the frame, and not the frame's own fill or border."""
    if shape is frame or not _holds(frame[:4], *shape[:4]):
        return False
    if shape.right - shape.left < _MAX_INNER_MARK * (frame.right - frame.left):
        return shape.stroked or shape.coloured or frame.coloured
    fits = shape.right - shape.left < _MAX_TICK * (frame.right - frame.left)
    return fits and shape.outline == "other" and (shape.stroked or shape.coloured)


def _is_like(a: Shape, b: Shape) -> bool:
    """Whether they have one size, and are in one row or column."""
    return abs(a.right - a.left - b.right + b.left) < 1 and min(abs(a.left - b.left), abs(a.top - b.top)) < 1


def _touch(a: Shape, b: Shape) -> bool:
    across, down = abs(a.left - b.left), abs(a.top - b.top)
    return down < 1 and (a.right - a.left) / 2 < across < a.right - a.left + 1


def _label(box: Word, row: list[Piece], inside: list[Word]) -> bool:
    """Add the box to the text after it, or else to the text before it."""
    near = [
        (word.left < box.left, max(word.left - box.right, box.left - word.right), at)
        for at, piece in enumerate(row)
        for word in piece.words
        if word not in inside
        and any(map(str.isalnum, word.text))
        and box.right - box.left > _MIN_BOX * piece.size
    ]
    near = [(before, gap, at) for before, gap, at in near if gap < _REACH * row[at].size]
    if not near:
        return False
    # In "Yes ☐ No ☐" a box is nearer to the word before it.
    label = row[min(near, key=lambda option: option[1] + 2 * option[0])[2]]
    for piece in row:
        words = [word for word in piece.words if word not in inside]
        if piece is label:
            words = sorted([*words, box], key=lambda word: word.left, reverse=words[0].left > words[-1].left)
        if words:
            piece.rewrite(words)
        else:
            piece.words = []
    return True
