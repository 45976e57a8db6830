"""Cuts a page into regions that are each read from top to bottom. Tables stay whole; columns come apart."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise

from dropdex.readers.layout.pieces import Piece, enclose, is_running, lines_of, right_to_left, stacks_of

_DEEPEST = 6
_EDGES_TRIED = 8
_TALLEST_CELL = 12


def regions(pieces: list[Piece], drawn: bool) -> list[list[Piece]]:
    found = list(_regions(pieces, drawn, 0))
    stacks = stacks_of(pieces) if drawn else []
    for index, stack in enumerate(stacks):
        if is_running(stack) and not _is_cell(stacks, index):
            _keep_whole(stack, found)
    return [region for region in found if region]


def _is_cell(stacks: list[list[Piece]], index: int) -> bool:
    """Whether it is short, and something short was drawn beside it just before or after."""
    box = enclose(stacks[index])
    near = [
        stacks[i] for i in (index - 1, index + 1) if 0 <= i < len(stacks) and len(stacks[i]) <= _TALLEST_CELL
    ]
    return len(stacks[index]) <= _TALLEST_CELL and any(
        piece.level_with(box) and not piece.shares_x_with(box) for stack in near for piece in stack
    )


def _keep_whole(prose: list[Piece], found: list[list[Piece]]) -> None:
    """Prose that was drawn in one go is read in one go, whatever a form or a figure puts beside it."""
    own, box = set(map(id, prose)), enclose(prose)
    homes = [index for index, region in enumerate(found) if any(id(piece) in own for piece in region)]
    others = [piece for piece in found[homes[0]] if id(piece) not in own]
    intruded = any(
        box.top < piece.middle < box.bottom
        and max(piece.left - box.right, box.left - piece.right) > box.size / 2
        and len(piece.text) > 3
        for piece in others
    )
    if intruded or len(homes) > 1:
        for index in homes[1:]:
            found[index] = [piece for piece in found[index] if id(piece) not in own]
        earlier = [piece.middle < (box.bottom if piece.order < box.order else box.top) for piece in others]
        later = [not flag for flag in earlier]
        found[homes[0] : homes[0] + 1] = list(compress(others, earlier)), prose, list(compress(others, later))


def _regions(pieces: list[Piece], drawn: bool, depth: int) -> Iterator[list[Piece]]:
    for gutter in _gutters(pieces) if depth < _DEEPEST else ():
        if parts := _cut(pieces, gutter, drawn):
            for part in parts:
                yield from _regions(part, drawn, depth + 1)
            return
    if pieces:
        yield pieces


def _gutters(pieces: list[Piece]) -> list[float]:
    """Places just outside an edge that several lines share, the best attested first."""
    if len(pieces) < 4:
        return []
    first, last = min(piece.right for piece in pieces), max(piece.left for piece in pieces)
    votes: Counter[float] = Counter()
    backwards = right_to_left(pieces)
    for piece in pieces:
        margin = piece.size / 3
        x = round((piece.right + margin if backwards else piece.left - margin) / 2) * 2.0
        if first < x < last:
            votes[x] += 3 if piece.wordy else 1
    return [x for x, count in votes.most_common(_EDGES_TRIED) if count >= 4]


def _cut(pieces: list[Piece], x: float, drawn: bool) -> list[list[Piece]]:
    """The regions in reading order, or none if `x` is no gutter anywhere on the page."""
    parts: list[list[Piece]] = [[]]
    for band, crossed in _bands(pieces, x):
        left = [piece for piece in band if piece.left + piece.right < 2 * x]
        right = [piece for piece in band if piece.left + piece.right >= 2 * x]
        if not crossed and left and right and _are_columns(left, right, drawn):
            parts += [right, left, []] if right_to_left(band) else [left, right, []]
        else:
            parts[-1] += band
    return [part for part in parts if part] if len(parts) > 1 else []


def _bands(pieces: list[Piece], x: float) -> Iterator[tuple[list[Piece], bool]]:
    """Horizontal bands, each either crossed at `x` by a title or a table's row, or clear there."""
    band: list[Piece] = []
    bottom = 0.0
    for line in lines_of(pieces):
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
        a.left < x < b.right and not a.wordy and not b.wordy and (b.order == a.order + 1 or _figures(line))
        for a, b in pairwise(line)
    )


def _are_columns(left: list[Piece], right: list[Piece], drawn: bool) -> bool:
    sides = [side for _, side in sorted((p.order, s) for s, half in enumerate((left, right)) for p in half)]
    switches = sum(a != b for a, b in pairwise(sides))
    shorter, longer = sorted((left, right), key=len)
    levels = {round(piece.bottom * 8 / longer[0].size) + slack for piece in longer for slack in (-1, 0, 1)}
    aligned = sum(round(piece.bottom * 8 / longer[0].size) in levels for piece in shorter) >= 0.8 * len(
        shorter
    )
    if drawn and switches <= 2 + len(shorter) // 8:
        # Each side was drawn in one go. So is each column of some tables, but their rows line up.
        if len(shorter) < 2 or (_figures(right) and not is_running(left)):
            return False
        if right[0].text.endswith(":") and any(p.text.endswith(":") and p.level_with(right[0]) for p in left):
            return True  # "Bill to:" beside "Ship to:".
        return not aligned or is_running(left) or is_running(right) or (_prose(left) and _prose(right))
    if drawn and switches < len(shorter):
        return False  # A few lines here and a few there: the cells of a table.
    if drawn:
        return len(shorter) >= 3 and _prose(left) and _prose(right) and (_fills(left) or is_running(left))
    sidebar = not aligned and len(shorter) >= max(4, len(longer) / 4)
    return (is_running(left) or is_running(right)) and (sidebar or (_prose(left) and _prose(right)))


def _prose(side: list[Piece]) -> bool:
    letters = sum(len(piece.text) for piece in side)
    return sum(len(piece.text) for piece in side if piece.wordy) >= 0.8 * letters


def _figures(side: list[Piece]) -> bool:
    return sum(not any(map(str.isalpha, piece.text)) for piece in side) * 2 > len(side)


def _fills(side: list[Piece]) -> bool:
    """Whether most lines are long, and about as long as each other."""
    widths = sorted(piece.right - piece.left for piece in side)
    return widths[len(widths) // 3] >= max(0.8 * widths[-1], 13 * side[0].size)
