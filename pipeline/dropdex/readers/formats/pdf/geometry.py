"""Converts between a PDF's coordinates and upright ones, in which text is level and y grows downwards."""

from dropdex.readers.layout import Piece

Box = tuple[float, float, float, float]  # Left, bottom, right, top, as a PDF has it.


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
