"""Splits a page into regions that are read top to bottom. Separates text columns, but keeps tables whole."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from math import inf

from dropdex.readers.layout.pieces import (
    BOTTOM,
    FIRST_TABLE_MARK,
    LEFT,
    ORDER,
    RIGHT,
    TOP,
    Line,
    Piece,
    group_lines,
    is_wrapped_prose,
    right_to_left,
)

_MAX_DEPTH = 6
_EDGES_TRIED = 8
_MAX_CELL_LINES = 12
_EDGE_STEP = 2.0  # In points. Edges are rounded to it, so that those of one column are equal.
_MAX_INDENT = 6  # In ems, from a gap between columns to the lines after it.
_MAX_OUTDENT = 3  # In ems.
_MOSTLY = 0.8  # Of a side's lines or letters.
_PARAGRAPH_GAP = 0.5  # In ems, between two lines.
_FORM_GAP = 1.5  # In ems, between the lines of a form.
_NEXT_LINE = 2  # In ems, from the top of a line to that of the next.
_BULLETS = frozenset("•●▪■◦")
_FULL_LINE = 0.8  # Of the width of the longest line.

# Whether the two sides of a gap are read one after the other.
_Test = Callable[[list[Piece], list[Piece]], bool]


def columns(pieces: list[Piece], in_draw_order: bool) -> list[list[Piece]]:
    """The page's regions, in reading order."""
    found = list(_regions(pieces, in_draw_order))
    for at, region in enumerate(found[:-2] if in_draw_order else ()):
        for later in range(at + 2, len(found)) if region else ():
            _take_back(region, found[later], found[at + 1 : later])
    return [region for region in found if region]


def _take_back(column: list[Piece], later: list[Piece], between: list[list[Piece]]) -> None:
    """Return a column's last lines to it, if a cut below its shorter neighbour has parted them from it."""
    following, lowest = {piece.order: piece for piece in later}, max(column, key=TOP)
    last = max(filter(lowest.overlaps_y, column), key=ORDER, default=lowest)
    while piece := following.get(last.order + 1):
        is_next = 0 < piece.top - last.top < _NEXT_LINE * piece.size and piece.overlaps_x(last)
        is_alike = round(piece.size) == round(last.size) and piece.bold <= last.bold
        is_alone = sum(map(piece.overlaps_y, later)) == 1
        is_wider = any(
            last.right < other.left < piece.right - piece.size for each in between for other in each
        )
        if is_wider or not (is_next and is_alike and is_alone):
            return
        column.append(last := piece)
        later[:] = [other for other in later if other is not piece]


def _regions(pieces: list[Piece], in_draw_order: bool, depth: int = 0) -> Iterator[list[Piece]]:
    gutters = _gutters(pieces) if depth < _MAX_DEPTH else []
    wide = (moved for x in gutters if (moved := _before_titles(x, pieces)) != x)
    are_columns = partial(_are_columns, in_draw_order=in_draw_order)
    tried: list[tuple[float, _Test]] = [
        (x, _are_long_columns if in_draw_order else _are_independent) for x in wide
    ]
    tried += ((x, are_columns) for x in gutters)
    lines = _lines(pieces) if tried else []
    for gutter, test in tried:
        if parts := _cut(lines, gutter, test):
            for part in parts:
                yield from _regions(part, in_draw_order, depth + 1)
            return
    if pieces:
        yield pieces


def _gutters(pieces: list[Piece]) -> list[float]:
    """Possible x positions of a gap between columns: next to an edge that many lines share, best first."""
    if len(pieces) < 4:
        return []
    first, last = min(map(RIGHT, pieces)), max(map(LEFT, pieces))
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


def _before_titles(x: float, pieces: list[Piece]) -> float:
    """A column's titles and introductions may begin further left than its bullets."""
    crossing = [piece for piece in pieces if x - _MAX_OUTDENT * piece.size < piece.left < x < piece.right]
    if not crossing:
        return x
    moved = min(piece.left - piece.size / 3 for piece in crossing)
    before, after = (sum(piece.left < at < piece.right for piece in pieces) for at in (x, moved))
    return moved if after < before else x


def _cut(lines: list[Line], x: float, are_columns: _Test) -> list[list[Piece]]:
    """Split at `x` into regions in reading order. Empty if `x` separates columns nowhere on the page."""
    parts: list[list[Piece]] = [[]]
    bands = list(_bands(lines, x))
    rows = [
        piece
        for band, crossed in bands
        if crossed
        for piece in band
        if band[1:] or piece.text == FIRST_TABLE_MARK
    ]
    for band, crossed in bands:
        if crossed:
            parts[-1] += band
            continue
        left = [piece for piece in band if piece.left + piece.right < 2 * x]
        right = [piece for piece in band if piece.left + piece.right >= 2 * x]
        is_cut = left and right and _adjoins(right, x) and are_columns(left, right)
        if is_cut and not any(_goes_on(side, rows, x) for side in (left, right)):
            if _are_titles(titles := parts[-1][-2:], left, right):
                del parts[-1][-2:]
                left, right = [titles[0], *left], [titles[1], *right]
            # A line in bold or in capitals below both columns is the title of what follows them.
            last = max(band, key=lambda piece: piece.top)
            is_title = (
                last in left[1:]
                and _may_be_title(last, left)
                and last.top > max(piece.bottom for piece in right)
            )
            left, below = ([piece for piece in left if piece is not last], [last]) if is_title else (left, [])
            parts += [right, left, below] if right_to_left(band) else [left, right, below]
        else:
            parts[-1] += band
    return [part for part in parts if part] if len(parts) > 1 else []


def _goes_on(side: list[Piece], rows: list[Piece], x: float) -> bool:
    """Whether a cut would part one side's form, or its sentence, from a row just above or below it."""
    reach = _PARAGRAPH_GAP if _mostly_prose(side, 0.5) else _FORM_GAP
    return any(
        piece.top > other.top or not _may_be_title(piece, side)
        for other in rows
        if other.text == FIRST_TABLE_MARK or not other.left + _MAX_OUTDENT * other.size < x < other.right
        for piece in side
        if max(piece.top - other.bottom, other.top - piece.bottom) < reach * piece.size
        and piece.overlaps_x(other)
    )


def _are_titles(above: list[Piece], left: list[Piece], right: list[Piece]) -> bool:
    """Whether each column has its title there, as it may above a picture."""
    return len(above) == 2 and all(
        (title.bold or round(title.size) > round(min(piece.size for piece in side)))
        and title.overlaps_y(above[0])
        and abs(title.left - min(map(LEFT, side))) < title.size
        for title, side in zip(above, (left, right), strict=True)
    )


def _may_be_title(piece: Piece, side: list[Piece]) -> bool:
    is_alone = sum(other.top < piece.bottom and piece.top < other.middle for other in side) == 1
    return (piece.bold or piece.text.isupper()) and is_alone


def _adjoins(right: list[Piece], x: float) -> bool:
    """Whether the text begins at the gap. A form's last boxes may stand between it and a column of prose."""
    near = sum(piece.left - x < _MAX_INDENT * piece.size for piece in right)
    return near * 4 > len(right) or right_to_left(right)


def _lines(pieces: list[Piece]) -> list[Line]:
    """From top to bottom. Each table is a line by itself."""
    tables = [[piece] for piece in pieces if piece.text == FIRST_TABLE_MARK]
    lines = group_lines([piece for piece in pieces if piece.text != FIRST_TABLE_MARK])
    return sorted(lines + tables, key=lambda line: line[0].top)


def _bands(lines: list[Line], x: float) -> Iterator[tuple[list[Piece], bool]]:
    """Yield horizontal bands, and whether a title or a table row crosses `x` in each."""
    band: list[Piece] = []
    bottom = -inf
    across = [line[0] for line in lines if line[0].text == FIRST_TABLE_MARK and _crosses(line, x)]
    for line in lines:
        crossed = _crosses(line, x) or any(table.top < line[0].middle < table.bottom for table in across)
        if band and (crossed or line[0].top - bottom > 3 * line[0].size):
            yield band, False
            band = []
        if crossed:
            yield line, True
        else:
            band += line
            bottom = max(bottom, *map(BOTTOM, line))
    if band:
        yield band, False


def _crosses(line: list[Piece], x: float) -> bool:
    for piece in line:
        if piece.left + piece.size / 4 < x < piece.right - piece.size / 4:
            return True
    if len(line) == 1:
        return False
    if any(_is_bullet(a) and a.left < x <= b.left < a.left + _MAX_INDENT * b.size for a, b in pairwise(line)):
        return True
    line = [piece for piece in line if not _is_bullet(piece)]
    return len(line) > 2 and any(
        a.left < x < b.right
        and not a.looks_like_prose
        and not b.looks_like_prose
        and (b.order == a.order + 1 or _mostly_numbers(line))
        for a, b in pairwise(line)
    )


def _is_bullet(piece: Piece) -> bool:
    return piece.text in _BULLETS


def _are_independent(left: list[Piece], right: list[Piece]) -> bool:
    """Whether both sides are prose, and neither's paragraphs begin where the other's do, as the cells of rows would."""
    sides = [sorted((piece for piece in side if not _is_bullet(piece)), key=TOP) for side in (left, right)]
    if not all(len(side) > _MAX_CELL_LINES and is_wrapped_prose(side) for side in sides):
        return False
    starts = [[b for a, b in pairwise(side) if b.top - a.bottom > _PARAGRAPH_GAP * b.size] for side in sides]
    return all(
        sum(any(abs(one.top - other.top) < one.size / 4 for other in others) for one in own) * 2 < len(own)
        for own, others in (starts, starts[::-1])
    )


def _are_long_columns(left: list[Piece], right: list[Piece]) -> bool:
    """As two columns of bullets are, if one is drawn whole before the other."""
    is_in_turn = max(map(ORDER, left)) < min(map(ORDER, right))
    return _are_independent(left, right) or (
        is_in_turn and all(len(side) > _MAX_CELL_LINES and _mostly_prose(side, 0.5) for side in (left, right))
    )


def _are_columns(left: list[Piece], right: list[Piece], in_draw_order: bool) -> bool:
    if _are_independent(left, right):
        return True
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
