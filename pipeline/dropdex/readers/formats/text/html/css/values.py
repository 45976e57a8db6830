"""Reads CSS lengths and colours. None stands for a value that is not known, such as a variable."""

import re
from functools import lru_cache

from dropdex.readers.visibility import Colour

DEFAULT_SIZE = 16.0  # A browser's font size, in pixels.
POINT = 4 / 3  # In pixels.
_SCREEN = 1_000.0  # In pixels: what a percentage of a box or of the window is taken to be of.
_PIXELS = {"px": 1, "pt": POINT, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": DEFAULT_SIZE}
_MAX_COLOUR = 60  # In characters. A longer value is a picture or a gradient.
_LENGTH = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++))([a-z]*+|%)")


@lru_cache(maxsize=1024)
def pixels(value: str, em: float | None = DEFAULT_SIZE, whole: float | None = _SCREEN) -> float | None:
    """`em` and `whole` are the pixels of 1em and of 100%."""
    if not (found := _LENGTH.fullmatch(value)):
        return None
    number, unit = float(found[1]), found[2]
    if not number:
        return 0
    if unit in ("vw", "vh"):
        return number * _SCREEN / 100
    scale = em if unit == "em" else (whole and whole / 100) if unit == "%" else _PIXELS.get(unit)
    return None if scale is None else number * scale


def fraction(value: str) -> float | None:
    """Of a value such as 0.5 or 50%."""
    found = _LENGTH.fullmatch(value)
    return float(found[1]) / (100 if found[2] else 1) if found and found[2] in ("", "%") else None


@lru_cache(maxsize=1024)
def colour(value: str) -> tuple[Colour, float] | None:
    """With its opacity, from 0 to 1."""
    from tinycss2.color4 import Color, parse_color

    found = parse_color(value) if len(value) <= _MAX_COLOUR else None
    if not isinstance(found, Color) or found.space not in ("srgb", "hsl", "hwb"):
        return None
    red, green, blue = (round(255 * min(1, max(0, each or 0))) for each in found.to("srgb").coordinates)
    return (red, green, blue), found.alpha
