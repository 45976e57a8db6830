"""Renders a part of a page with some of its objects switched off, and looks at boxes in the result."""

import math
from collections.abc import Iterable
from contextlib import closing

import numpy as np
import pypdfium2
from numpy.typing import NDArray

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box

_SCALE = 2  # Pixels per point. The strokes of small print then have most of their colour.
_MAX_PIXELS = 4_000_000
_MARGIN = 4  # In points, around the part that is needed.
_DARK = 110  # In the brightest channel, of 255. Black, dark grey and near-black colours.
_FLAT = 12  # In each channel: the noise of a JPEG picture of one colour.
_MOSTLY = 0.6  # Of a box's pixels. A black box may have a white label on it.
_PRINT = 40  # In brightness, of 255: the least contrast between print and paper.
_MIN_PRINT = 0.25  # Of a word's rows, and of its columns. A table's line crosses fewer.

Pixels = NDArray[np.uint8]
Window = tuple[slice, slice]


class Camera:
    def __init__(self, page: pypdfium2.PdfPage, part: Box) -> None:
        whole = page.get_bbox()
        edges = part[0] - whole[0], part[1] - whole[1], whole[2] - part[2], whole[3] - part[3]
        self._page, self._crop = page, [max(0, edge - _MARGIN) for edge in edges]
        width = whole[2] - whole[0] - self._crop[0] - self._crop[2]
        height = whole[3] - whole[1] - self._crop[1] - self._crop[3]
        self._scale = min(_SCALE, math.sqrt(_MAX_PIXELS / (width * height)))
        self._left = self._top = self._across = self._down = 0.0

    def shot(self, without: Iterable[int]) -> Pixels:
        """The part as it looks without these objects, in red, green and blue. It is not rotated."""
        items = list(map(calls.handle, without))
        for item in items:
            calls.set_active(item, 0)
        try:
            turn = -self._page.get_rotation() % 360
            bitmap = self._page.render(
                self._scale, turn, self._crop, may_draw_forms=False, rev_byteorder=True
            )
        finally:
            for item in items:
                calls.set_active(item, 1)
        with closing(bitmap):
            to_page = bitmap.get_posconv(self._page).to_page
            (self._left, self._top), (right, bottom) = to_page(0, 0), to_page(bitmap.width, bitmap.height)
            self._across = bitmap.width / (right - self._left)
            self._down = bitmap.height / (bottom - self._top)
            return np.array(bitmap.to_numpy()[:, :, :3])

    def window(self, box: Box, margin: int = 0) -> Window:
        """The rows and columns of a box, with a margin in pixels. It is known after the first shot."""
        left, right = (box[0] - self._left) * self._across, (box[2] - self._left) * self._across
        top, bottom = (box[3] - self._top) * self._down, (box[1] - self._top) * self._down
        return _span(top, bottom, margin), _span(left, right, margin)


def _span(start: float, end: float, margin: int) -> slice:
    first = round(start)
    return slice(max(0, first - margin), max(0, max(round(end), first + 1) + margin))


def difference(a: Pixels, b: Pixels) -> Pixels:
    """For each pixel, in the channel that differs most."""
    return brightness(np.maximum(a, b) - np.minimum(a, b))


def brightness(pixels: Pixels) -> Pixels:
    found: Pixels = np.maximum(np.maximum(pixels[:, :, 0], pixels[:, :, 1]), pixels[:, :, 2])
    return found


def is_dark(value: int) -> bool:
    return value < _DARK


def is_black_box(pixels: Pixels) -> bool:
    """Whether most of the pixels have one dark colour."""
    values = np.sort(brightness(pixels), axis=None)
    if not values.size:
        return False
    usual = int(values[int(_MOSTLY * values.size)])
    return is_dark(usual) and usual - int(values[0]) < _FLAT


def is_solid_black(pixels: Pixels) -> bool:
    """Whether all of the pixels are dark. Marker ink in a scan is not of one colour."""
    return pixels.size > 0 and is_dark(int(pixels.max())) and int(np.ptp(pixels[:, :, 1])) < _PRINT


def is_flat(pixels: Pixels) -> bool:
    return not pixels.size or int(np.ptp(pixels, axis=(0, 1)).max()) < _FLAT


def has_print(pixels: Pixels) -> bool:
    """Whether light and dark alternate in both directions, as they do in a word."""
    grey = pixels[:, :, 0].astype(np.uint16) + pixels[:, :, 1] + pixels[:, :, 2]  # Quicker than `sum`.
    return grey.size > 0 and all(
        np.count_nonzero(np.ptp(grey, axis=axis) > 3 * _PRINT) >= _MIN_PRINT * grey.shape[1 - axis]
        for axis in (0, 1)
    )
