"""When text cannot be seen for its size or its colour. Every format uses the same limits."""

Colour = tuple[int, int, int]  # Red, green and blue, from 0 to 255.

BLACK: Colour = 0, 0, 0
WHITE: Colour = 255, 255, 255
REDACTED = "[redacted]"
MIN_POINTS = 1.5  # Text is hidden at 1 point, the least that Office offers. Maps have labels of 2 or 3.
_MIN_DIFFERENCE = 12  # In one channel. #F5F5F5 on white is not seen, and the pale #EEEEEE of a watermark is.


def blends_in(text: Colour, background: Colour) -> bool:
    return all(abs(a - b) < _MIN_DIFFERENCE for a, b in zip(text, background, strict=True))
