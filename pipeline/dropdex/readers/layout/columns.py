"""Splits a page into regions that are read top to bottom. Separates text columns, but keeps tables whole."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise

from dropdex.readers.layout.pieces import (
    Piece,
    bounding_box,
    group_lines,
    is_wrapped_prose,
    right_to_left,
    vertical_runs,
)

_MAX_DEPTH = 6
_EDGES_TRIED = 8
_MAX_CELL_LINES = 12
_EDGE_STEP = 2.0  # In points. Edges are rounded to it, so that those of one column are equal.
_MAX_INDENT = 6  # In ems, from a gap between columns to the lines after it.
_MOSTLY = 0.8  # Of a side's lines or letters.
_FULL_LINE = 0.8  # Of the width of the longest line.


def regions(pieces: list[Piece], in_draw_order: bool) -> list[list[Piece]]:
    found = list(_regions(pieces, in_draw_order, 0))
    stacks = vertical_runs(pieces) if in_draw_order else []
    for index, stack in enumerate(stacks):
        if is_wrapped_prose(stack) and not _is_cell(stacks, index):
            _keep_whole(stack, found)
    return [region for region in found if region]


def _is_cell(stacks: list[list[Piece]], index: int) -> bool:
    """Whether the run is a table cell: it is short, and the previous or next run is short and beside it."""
    box = bounding_box(stacks[index])
    near = [
        stacks[i]
        for i in (index - 1, index + 1)
        if 0 <= i < len(stacks) and len(stacks[i]) <= _MAX_CELL_LINES
    ]
    return len(stacks[index]) <= _MAX_CELL_LINES and any(
        piece.overlaps_y(box) and not piece.overlaps_x(box) for stack in near for piece in stack
    )


def _keep_whole(prose: list[Piece], found: list[list[Piece]]) -> None:
    """Keep consecutively drawn prose in one region, even if a form or a figure is beside it."""
    own, box = set(map(id, prose)), bounding_box(prose)
    containing = [index for index, region in enumerate(found) if any(id(piece) in own for piece in region)]
    others = [piece for piece in found[containing[0]] if id(piece) not in own]
    interrupted = any(
        box.top < piece.middle < box.bottom
        and max(piece.left - box.right, box.left - piece.right) > box.size / 2
        and len(piece.text) > 3
        for piece in others
    )
    if interrupted or len(containing) > 1:
        for index in containing[1:]:
            found[index] = [piece for piece in found[index] if id(piece) not in own]
        earlier = [piece.middle < (box.bottom if piece.order < box.order else box.top) for piece in others]
        later = [not flag for flag in earlier]
        before, after = list(compress(others, earlier)), list(compress(others, later))
        found[containing[0] : containing[0] + 1] = before, prose, after


def _regions(pieces: list[Piece], in_draw_order: bool, depth: int) -> Iterator[list[Piece]]:
    for gutter in _gutters(pieces) if depth < _MAX_DEPTH else ():
        if parts := _cut(pieces, gutter, in_draw_order):
            for part in parts:
                yield from _regions(part, in_draw_order, depth + 1)
            return
    if pieces:
        yield pieces


def _gutters(pieces: list[Piece]) -> list[float]:
    """Possible x positions of a gap between columns: next to an edge that many lines share, best first."""
    if len(pieces) < 4:
        return []
    first, last = min(piece.right for piece in pieces), max(piece.left for piece in pieces)
    votes: Counter[float] = Counter()
    backwards = right_to_left(pieces)
    for piece in pieces:
        margin = piece.size / 3
        x = round((piece.right + margin if backwards else piece.left - margin) / _EDGE_STEP) * _EDGE_STEP
        if first < x < last:
            votes[x] += 3 if piece.looks_like_prose else 1
    found = [x for x, count in votes.most_common(_EDGES_TRIED) if count >= 4]
    # The commonest edge may be a list's indent. A gap before prose, that at most a title crosses, is better.
    if len(found) < 2:
        return found
    starts = {round(piece.left - piece.size / 3) for piece in pieces if piece.looks_like_prose}
    near = [x for x in found if any(abs(x - start) < 2 for start in starts)]
    clear = [x for x in near if sum(piece.left < x < piece.right for piece in pieces) <= 1]
    return list(dict.fromkeys(clear + found))


def _cut(pieces: list[Piece], x: float, in_draw_order: bool) -> list[list[Piece]]:
    """Split at `x` into regions in reading order. Empty if `x` separates columns nowhere on the page."""
    parts: list[list[Piece]] = [[]]
    for band, crossed in _bands(pieces, x):
        left = [piece for piece in band if piece.left + piece.right < 2 * x]
        right = [piece for piece in band if piece.left + piece.right >= 2 * x]
        if not crossed and left and right and _adjoins(right, x) and _are_columns(left, right, in_draw_order):
            # A line in bold or in capitals below both columns is the title of what follows them.
            last = max(band, key=lambda piece: piece.top)
            is_title = (
                last in left[1:]
                and (last.bold or last.text.isupper())
                and last.top > max(piece.bottom for piece in right)
            )
            left, below = ([piece for piece in left if piece is not last], [last]) if is_title else (left, [])
            parts += [right, left, below] if right_to_left(band) else [left, right, below]
        else:
            parts[-1] += band
    return [part for part in parts if part] if len(parts) > 1 else []


def _adjoins(right: list[Piece], x: float) -> bool:
    """Whether the text begins at the gap. A form's last boxes may stand between it and a column of prose."""
    near = sum(piece.left - x < _MAX_INDENT * piece.size for piece in right)
    return near * 4 > len(right) or right_to_left(right)


def _bands(pieces: list[Piece], x: float) -> Iterator[tuple[list[Piece], bool]]:
    """Yield horizontal bands, and whether a title or a table row crosses `x` in each."""
    band: list[Piece] = []
    bottom = 0.0
    for line in group_lines(pieces):
        crossed = _crosses(line, x)
        if band and (crossed or line[0].top - bottom > 3 * line[0].size):
            yield band, False
            band = []
        if crossed:
            yield line, True
        else:
            band += line
            bottom = max(piece.bottom for piece in line)
    if band:
        yield band, False


def _crosses(line: list[Piece], x: float) -> bool:
    if any(piece.left + piece.size / 4 < x < piece.right - piece.size / 4 for piece in line):
        return True
    return len(line) > 2 and any(
        a.left < x < b.right
        and not a.looks_like_prose
        and not b.looks_like_prose
        and (b.order == a.order + 1 or _mostly_numbers(line))
        for a, b in pairwise(line)
    )


def _are_columns(left: list[Piece], right: list[Piece], in_draw_order: bool) -> bool:
    sides = [side for _, side in sorted((p.order, s) for s, half in enumerate((left, right)) for p in half)]
    switches = sum(a != b for a, b in pairwise(sides))
    shorter, longer = sorted((left, right), key=len)
    levels = {round(piece.bottom * 8 / longer[0].size) + slack for piece in longer for slack in (-1, 0, 1)}
    level = sum(round(piece.bottom * 8 / longer[0].size) in levels for piece in shorter)
    aligned = level >= _MOSTLY * len(shorter)
    if in_draw_order and switches <= 2 + len(shorter) // 8:
        # Each side was drawn consecutively. Some tables and forms are drawn by column too, so one must be prose.
        if len(shorter) < 2 or (_mostly_numbers(right) and not is_wrapped_prose(left)):
            return False
        prose = _mostly_prose(left), _mostly_prose(right)
        is_long = len(shorter) > 2  # Two lines may be the labels of a form's boxes.
        # Justified lines with wide spaces fall into pieces.
        is_tall = len(shorter) > _MAX_CELL_LINES and _mostly_prose(left, 0.5) and _mostly_prose(right, 0.5)
        return (
            is_wrapped_prose(left)
            or is_wrapped_prose(right)
            or (is_tall and not aligned)
            or (is_long and (all(prose) or (any(prose) and not aligned)))
        )
    if in_draw_order and switches < len(shorter):
        return False  # Drawing alternates between the sides every few lines, as for table cells.
    if in_draw_order:
        return (
            len(shorter) >= 3
            and _mostly_prose(left)
            and _mostly_prose(right)
            and (_lines_fill_width(left) or is_wrapped_prose(left))
        )
    sidebar = not aligned and len(shorter) >= max(4, len(longer) / 4)
    return (is_wrapped_prose(left) or is_wrapped_prose(right)) and (
        sidebar or (_mostly_prose(left) and _mostly_prose(right))
    )


def _mostly_prose(side: list[Piece], share: float = _MOSTLY) -> bool:
    letters = sum(len(piece.text) for piece in side)
    return sum(len(piece.text) for piece in side if piece.looks_like_prose) >= share * letters


def _mostly_numbers(side: list[Piece]) -> bool:
    return sum(not any(map(str.isalpha, piece.text)) for piece in side) * 2 > len(side)


def _lines_fill_width(side: list[Piece]) -> bool:
    """Whether most lines are long, and about as long as each other."""
    widths = sorted(piece.right - piece.left for piece in side)
    return widths[len(widths) // 3] >= max(_FULL_LINE * widths[-1], 13 * side[0].size)
