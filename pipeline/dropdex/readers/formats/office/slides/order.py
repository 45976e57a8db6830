"""Puts the boxes of a slide in the order that a person reads them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_MAX_BOXES = 200  # More than this is a drawing, which is read from top to bottom.
_LABEL_WIDTH = 0.6  # Of the widest column. A narrower one holds the numbers or labels of the text beside it.
# Of the tallest box. Steps that are drawn by hand differ this much, and a card's heading more.
_SAME_HEIGHT = 0.8
_OVERLAP = 0.15  # Of a box's size. Text rarely fills its box, so neighbours may overlap this much.
_MIN_CARD_ROWS = 4  # Two rows of cards, each with a heading and a body.
_CARD_GAP = 2  # Times the gap below a card's heading. A wider gap parts two rows of cards.
_ACROSS, _DOWN = 0, 1


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def grown(self, across: int, down: int) -> "Box":
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def meets(self, other: "Box") -> bool:
        left, top, right, bottom = other
        return self.left < right and left < self.right and self.top < bottom and top < self.bottom

    def holds(self, other: "Box") -> bool:
        left, top, right, bottom = other
        return self.left <= left and right <= self.right and self.top <= top and bottom <= self.bottom


def reading_order(boxes: Sequence[Box], right_to_left: bool = False) -> list[int]:
    """The boxes' indexes. Cards and columns are read one at a time, and a label with the text beside it."""
    if right_to_left:
        boxes = [Box(-box.right, box.top, -box.left, box.bottom) for box in boxes]
    return _order(list(range(len(boxes))), boxes)


def _order(members: list[int], boxes: Sequence[Box]) -> list[int]:
    if len(members) < 2:
        return members
    rows, columns = _split(members, boxes, _DOWN), _split(members, boxes, _ACROSS)
    if len(members) > _MAX_BOXES or len(rows) == len(columns) == 1:
        first, *rest = sorted(members, key=lambda index: (boxes[index].top, boxes[index].left))
        # A text's box is often much larger than the text, and hides the columns that lie on it.
        is_behind = len(members) <= _MAX_BOXES and sum(boxes[first].meets(boxes[index]) for index in rest) > 1
        return [first, *(_order(rest, boxes) if is_behind else rest)]
    if len(columns) == 1:
        # A box across the slide hides the columns above or below it, so rejoin the rows that form them.
        parts = rows[:1]
        for row in rows[1:]:
            if 1 < len(_split(parts[-1], boxes, _ACROSS)) <= len(_split(parts[-1] + row, boxes, _ACROSS)):
                parts[-1] = parts[-1] + row
            else:
                parts.append(row)
    elif len(rows) > 1 and _reads_across(rows, columns, boxes):
        # Cards in several rows are divided at the widest gap, so that each keeps its heading.
        gaps = _gaps(rows, boxes, _DOWN)
        at = max(range(len(gaps)), key=gaps.__getitem__) + 1
        parts = [[index for row in half for index in row] for half in (rows[:at], rows[at:])]
    else:
        parts = columns
    return [index for part in parts for index in _order(part, boxes)]


def _reads_across(rows: list[list[int]], columns: list[list[int]], boxes: Sequence[Box]) -> bool:
    if any(len(row) != len(columns) for row in rows):
        # Steps that wrap onto a shorter last row are all of one size.
        return _alike([index for row in rows for index in row], boxes) and len(columns) > 2
    widths = [max(boxes[index].width for index in column) for column in columns]
    if min(widths) < _LABEL_WIDTH * max(widths):
        return True
    down, across = _gaps(rows, boxes, _DOWN), _gaps(columns, boxes, _ACROSS)
    if _alike([row[0] for row in rows], boxes):
        return max(down) >= min(across)
    return len(rows) >= _MIN_CARD_ROWS and max(down) > _CARD_GAP * max(min(down), 1)


def _alike(members: list[int], boxes: Sequence[Box]) -> bool:
    heights = [boxes[index].height for index in members]
    return min(heights) >= _SAME_HEIGHT * max(heights)


def _gaps(parts: list[list[int]], boxes: Sequence[Box], axis: int) -> list[int]:
    return [
        min(boxes[index][axis] for index in after) - max(boxes[index][axis + 2] for index in before)
        for before, after in pairwise(parts)
    ]


def _split(members: list[int], boxes: Sequence[Box], axis: int) -> list[list[int]]:
    """Divide the boxes at the gaps along an axis."""
    parts: list[list[int]] = []
    reach = float("-inf")
    for index in sorted(members, key=lambda index: boxes[index][axis]):
        start, end = boxes[index][axis], boxes[index][axis + 2]
        if start >= reach:
            parts.append([])
        parts[-1].append(index)
        reach = max(reach, end - (end - start) * _OVERLAP)
    return parts
