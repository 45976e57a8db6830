"""Reads tick boxes that are drawn, and are neither characters nor form fields."""

from collections.abc import Iterable

from dropdex.errors import Problem
from dropdex.readers.formats.pdf.drawings import Shape
from dropdex.readers.formats.pdf.geometry import Box
from dropdex.readers.layout import Piece, Word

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
_MIN_BOX = 0.6  # In ems of its label. A smaller square is a bullet.


def read_ticks(pieces: list[Piece], shapes: list[Shape], fields: Iterable[Box]) -> bool:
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
        if is_box and not any(_touch(frame, other) for other in frames):
            found.append((frame, row, inside, ticked))
    any_ticked = len(found) > 1 and any(ticked for *_, ticked in found)
    read = False
    for frame, row, inside, ticked in found:
        if frame.outline == "square" or any_ticked:  # Empty circles alone are bullets.
            read |= _label(Word("☒" if ticked else "☐", frame.left, frame.right), row, inside)
    pieces[:] = [piece for piece in pieces if piece.words]
    # Empty boxes on a form that has fields are for use on paper.
    return read and (not fillable or any(ticked for *_, ticked in found))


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
