"""Mends the detector's boxes for tables: one may span several cells, and a lone figure may get none."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Box = tuple[int, int, int, int]  # Left, top, right, bottom.

_CONTRAST = 50  # In grey levels. Ink differs this much from its paper, and a tinted row less.
# In heights of a line's box.
_CELL_GAP = 0.8  # More than a space in a fixed-width font.
_PADDING = 0.15
_LONE_HEIGHTS = 0.3, 1.1  # From a small digit to a figure in brackets.
_LONE_WIDTH = 3
_RULE = 1.5  # No letter has a longer stroke.
_COMB_PITCH, _COMB_CELLS = 1.2, 4  # So many cells of this width are a field with a box for each letter.
_MAX_LONE = 200  # On one page. Each costs a run of the recogniser.


def ink_of(pixels: Pixels, line: float) -> Pixels:
    """1 where a pixel is darker than the paper around it, or lighter on a dark screen."""
    pixels = pixels if np.median(pixels[::8, ::8]) > 110 else 255 - pixels
    around = np.ones((round(3 * line) | 1,) * 2, np.uint8)
    return (cv2.morphologyEx(pixels, cv2.MORPH_BLACKHAT, around) > _CONTRAST).astype(np.uint8)


def without_rules(ink: Pixels, length: float) -> Pixels:
    kernel = np.ones((1, round(length) | 1), np.uint8)
    rules = np.bitwise_or(*(cv2.morphologyEx(ink, cv2.MORPH_OPEN, each) for each in (kernel, kernel.T)))
    return (ink > cv2.dilate(rules, np.ones((3, 3), np.uint8))).astype(np.uint8)


def spans(strip: Pixels, margin: int) -> list[tuple[int, int]]:
    """The parts of a line between wide gaps and upright rules. The strip has a `margin` above and below it."""
    line = strip[margin : len(strip) - margin]
    height, width = line.shape
    ink = (abs(strip.astype(np.int16) - np.median(line)) > _CONTRAST).astype(np.uint8)
    is_rule: Any = cv2.dilate(ink, np.ones((1, 3), np.uint8)).all(0)
    # The columns of text, without the level rules that run through the box.
    rows = ink[margin : len(strip) - margin]
    is_level = cv2.morphologyEx(rows, cv2.MORPH_OPEN, np.ones((1, 2 * height | 1), np.uint8), borderValue=0)
    has_ink = (rows > cv2.dilate(is_level, np.ones((3, 1), np.uint8))).any(0) & ~is_rule
    if is_rule.mean() > 0.3 or not has_ink.any():  # The paper is not even, as in a photo.
        return [(0, width)]
    found: list[list[int]] = []
    for x in map(int, np.flatnonzero(has_ink)):
        if found and (
            x == found[-1][1]
            or (x - found[-1][1] < _CELL_GAP * height and not is_rule[found[-1][1] : x].any())
        ):
            found[-1][1] = x + 1
        else:
            found.append([x, x + 1])
    if len(found) >= _COMB_CELLS and width < _COMB_PITCH * height * len(found):
        return [(0, width)]
    pad = round(_PADDING * height)
    rules = np.flatnonzero(is_rule)
    return [
        (max([0, start - pad, *rules[rules < start] + 1]), min([width, end + pad, *rules[rules >= end]]))
        for start, end in found
    ]


def lone(ink: Pixels, line: float, read: Sequence[Box]) -> Iterator[Box]:
    """Small groups of ink that were not `read`, level with text that was."""
    rest = without_rules(ink, _RULE * line)
    joined = cv2.morphologyEx(rest, cv2.MORPH_CLOSE, np.ones((1, round(line / 2) | 1), np.uint8))
    taken, is_level = np.zeros(ink.shape, bool), np.zeros(len(ink), bool)
    for left, top, right, bottom in read:
        taken[max(top, 0) : bottom, max(left, 0) : right] = is_level[max(top, 0) : bottom] = True
    pad = round(_PADDING * line)
    found = (
        (x - pad, y - pad, x + width + pad, y + height + pad)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist()
        if _LONE_HEIGHTS[0] * line <= height <= _LONE_HEIGHTS[1] * line and width <= _LONE_WIDTH * line
        if is_level[y + height // 2] and taken[y : y + height, x : x + width].mean() < 0.2
    )
    return islice(found, _MAX_LONE)
