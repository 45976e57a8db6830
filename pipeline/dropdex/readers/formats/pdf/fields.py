"""Puts what is filled into a form's fields among the page's text, beside the labels that the page prints."""

from collections.abc import Sequence
from dataclasses import replace

from dropdex.readers.formats.pdf.geometry import Box, upright
from dropdex.readers.layout import Piece, Word
from dropdex.readers.layout.pieces import ORDER

_SIZE = 9  # In points, as most forms have it.
_LETTER = 0.5  # In ems: the usual width of a character.
_REACH = 60  # In points, above or below. A value with no text so near has no printed label.
_PRINTED_BOXES = "☐□❑"


def with_fields(pieces: list[Piece], fields: Sequence[tuple[Box, str]], turn: int) -> list[Piece]:
    """A value that needs several lines is left out. Like every value, it follows the page as `Label: value`."""
    placed = list(pieces)
    for box, text in fields if pieces else ():
        left, top, right, bottom = upright(box, turn)
        size = min(_SIZE, bottom - top)
        if size < 1 or (len(text) > 1 and len(text) * _LETTER * size > 2 * (right - left)):
            continue
        top = (top + bottom - size) / 2
        right = min(right, left + len(text) * _LETTER * size)
        value = Piece(
            text, left, top, right, top + size, size, words=[Word(text, left, right)], is_field=True
        )
        level = [piece for piece in pieces if piece.overlaps_y(value)]
        if any(piece.overlaps_x(value) and piece.text == text for piece in level):  # The page prints it too.
            continue
        # It is read with the text beside it, on that text's baseline.
        near = min(level or pieces, key=lambda p: max(p.left - right, left - p.right, 0) + abs(p.top - top))
        if abs(near.top - top) > _REACH:
            continue
        value.order, value.block = near.order, near.block
        if level:
            value.top, value.bottom, value.size = near.top, near.bottom, near.size
        for piece in level if text in "☐☒" else ():
            words = [
                w for w in piece.words if not (w.text in _PRINTED_BOXES and w.left < right and left < w.right)
            ]
            if len(words) < len(piece.words) and piece in placed:
                placed.remove(piece)
                if words:
                    placed.append(rest := replace(piece))
                    rest.rewrite(words)
        placed.append(value)
    return sorted(placed, key=ORDER)
