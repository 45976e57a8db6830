"""Converts between a PDF's coordinates and upright ones, in which text is level and y grows downwards."""

from collections.abc import Sequence

from dropdex.readers.layout import Piece

Box = tuple[float, float, float, float]  # Left, bottom, right, top, as a PDF has it.
Point = tuple[float, float]

SLANT = 0.13  # In quarter turns: more than the skew of a scan.
ASCENT, DESCENT = 0.8, 0.2  # In ems, above and below the baseline.
_RIM = 0.3  # Of the shorter side of a text's box. The lines above and below may reach that far into it.


def upright(box: Box, turns: int) -> Box:
    """Convert a box of text rotated anticlockwise by `turns` to upright (left, top, right, bottom)."""
    left, bottom, right, top = box
    if turns == 0:
        return left, -top, right, -bottom
    if turns == 1:
        return bottom, left, top, right
    return (-right, bottom, -left, top) if turns == 2 else (-top, -right, -bottom, -left)


def on_page(piece: Piece, turns: int) -> Box:
    """The reverse of `upright`."""
    left, top, right, bottom = piece.left, piece.top, piece.right, piece.bottom
    if turns == 0:
        return left, -bottom, right, -top
    if turns == 1:
        return top, left, bottom, right
    return (-right, top, -left, bottom) if turns == 2 else (-bottom, -right, -top, -left)


def around(points: Sequence[Point]) -> Box:
    left, bottom = right, top = points[0]
    for x, y in points:
        if x < left:
            left = x
        elif x > right:
            right = x
        if y < bottom:
            bottom = y
        elif y > top:
            top = y
    return left, bottom, right, top


def enclosing(boxes: Sequence[Box]) -> Box:
    left, bottom, right, top = boxes[0]
    for x0, y0, x1, y1 in boxes:
        left, bottom = x0 if x0 < left else left, y0 if y0 < bottom else bottom
        right, top = x1 if x1 > right else right, y1 if y1 > top else top
    return left, bottom, right, top


def centre(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def core(box: Box) -> Box:
    """The box without its rim."""
    left, bottom, right, top = box
    width, height = right - left, top - bottom
    rim = _RIM * (height if height < width else width)
    return left + rim, bottom + rim, right - rim, top - rim


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def holds(box: Box, point: Point) -> bool:
    return box[0] < point[0] < box[2] and box[1] < point[1] < box[3]


def overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
