"""When text cannot be seen for its size or its colour. Every format uses the same limits."""

from collections.abc import Sequence
from enum import StrEnum, auto

from dropdex.model.content.left_out import LeftOut

Colour = tuple[int, int, int]  # Red, green and blue, from 0 to 255.


class Fill(StrEnum):
    CLEAR = auto()
    OPAQUE = auto()  # It hides what is behind it, but has no one known colour.
    UNKNOWN = auto()  # A picture, a colour that lets some light through, or one that the file does not state.


Paint = Colour | Fill

REDACTED = "[redacted]"  # Stands in the place of text that is blacked out.
BLACK: Colour = 0, 0, 0
WHITE: Colour = 255, 255, 255
MIN_POINTS = 1.5  # Text is hidden at 1 point, the least that Office offers. Maps have labels of 2 or 3.
_MIN_DIFFERENCE = 12  # In one channel. #F5F5F5 on white is not seen, and the pale #EEEEEE of a watermark is.
_MAX_BLACK = 48  # In each channel. Office's palette has "black, lighter 15%" at 38.


def hex_colour(text: str) -> Paint:
    try:
        red, green, blue = bytes.fromhex(text.removeprefix("#"))
    except ValueError:
        return Fill.UNKNOWN
    return red, green, blue


def blends_in(text: Paint, background: Paint) -> bool:
    if isinstance(text, Fill) or isinstance(background, Fill):
        return False
    return all(abs(a - b) < _MIN_DIFFERENCE for a, b in zip(text, background, strict=True))


def is_black(paint: Paint) -> bool:
    return not isinstance(paint, Fill) and max(paint) <= _MAX_BLACK


def concealed(ink: Paint, points: float, grounds: Sequence[Paint], page: Paint) -> LeftOut | None:
    """Why text is not seen, if that is sure. `grounds` is all that may lie right behind it. A size of 0 is unknown."""
    if ink is Fill.CLEAR or 0 < points < MIN_POINTS:
        return LeftOut.HIDDEN_TEXT
    if not grounds or not all(blends_in(ink, ground) for ground in grounds):
        return None
    # On a black page, nobody sees a black bar.
    return LeftOut.REDACTED if is_black(ink) and not blends_in(ink, page) else LeftOut.HIDDEN_TEXT
