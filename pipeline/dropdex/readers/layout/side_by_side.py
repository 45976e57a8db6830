"""Finds blocks of text that stand side by side and are each read by themselves: cards and ruled panels."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dropdex.readers.layout.pieces import (
    MAX_OVERLAP,
    Piece,
    bounding_box,
    continues_sentence,
    group_lines,
    right_to_left,
)

_MAX_CARD_LINES = 14
_MAX_CARD_GAP = 3.5  # In ems, between two lines of a card.
_MIN_PANEL_LINES = 5
_SAME_EXTENT = 0.1  # Of the longest divider's length.
_MIN_LABELLED = 0.4  # The share of a panel's lines that have a label and a figure.
_SAME_TOP = 1.5  # In ems, between the tops of two cards in a row.
_TITLE_SIZE = 1.12  # Of a card's smallest text.
_PARAGRAPH_STEP = 1.15  # Of a card's shortest step between lines.

Divider = tuple[float, float, float]  # A vertical line's x, top and bottom.


def by_block(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Split the page, in reading order, into its blocks and the text above, between and below them."""
    blocks = defaultdict(list)
    for piece in pieces:
        blocks[piece.block].append(piece)
    rest, parts = blocks.pop(0, []), []
    for _, block in sorted(blocks.items()):
        top = min(piece.top for piece in block)
        parts += [[piece for piece in rest if piece.middle < top], block]
        rest = [piece for piece in rest if piece.middle >= top]
    return [part for part in (*parts, rest) if part]


def number_blocks(pieces: list[Piece], dividers: Sequence[Divider]) -> None:
    """Set `block`. The pieces are in drawing order. `dividers` are lines that no other line crosses."""
    rows = [panels] if (panels := _panels(pieces, dividers)) else list(_rows_of_cards(pieces))
    number = 0
    for row in sorted(rows, key=lambda row: row[0][0].top):
        backwards = right_to_left([piece for block in row for piece in block])
        for block in sorted(row, key=lambda block: block[0].left, reverse=backwards):
            number += 1
            for piece in block:
                piece.block = number


def _panels(pieces: list[Piece], dividers: Sequence[Divider]) -> list[list[Piece]]:
    """Ruled columns that each have their own labels and figures, unlike the columns of a table."""
    if not dividers:
        return []
    _, top, bottom = max(dividers, key=lambda divider: divider[2] - divider[1])
    xs = sorted(
        x
        for x, start, end in dividers
        if abs(start - top) + abs(end - bottom) < _SAME_EXTENT * (bottom - top)
    )
    panels = defaultdict(list)
    for piece in pieces:
        if top < piece.middle < bottom:
            panels[bisect(xs, (piece.left + piece.right) / 2)].append(piece)
    for panel in panels.values():
        lines = group_lines(panel)
        labelled = sum(
            len(line) > 1 and line[0].text[0].isalpha() and any(map(str.isdecimal, line[-1].text))
            for line in lines
        )
        if len(lines) < _MIN_PANEL_LINES or labelled < _MIN_LABELLED * len(lines):
            return []
    return list(panels.values()) if len(panels) > 1 else []


def _rows_of_cards(pieces: list[Piece]) -> Iterator[list[list[Piece]]]:
    """Cards are drawn one after another, each from top to bottom, and begin at the same height."""
    stacks: list[list[Piece]] = []
    last = None
    for piece in pieces:
        if (
            last
            and -MAX_OVERLAP < (piece.top - last.bottom) / piece.size < _MAX_CARD_GAP
            and piece.overlaps_x(last)
        ):
            stacks[-1].append(piece)
        else:
            stacks.append([piece])
        last = piece
    row: list[list[Piece]] = []
    for stack in [*stacks, []]:
        if len(stack) > 1 and row:
            # The page's title may have been drawn just before the first card, and a note just after the last.
            before = [piece for piece in row[-1] if piece.bottom > stack[0].top - stack[0].size / 2]
            box = bounding_box(before or row[-1])
            card = stack[: next((at for at, piece in enumerate(stack) if piece.overlaps_x(box)), len(stack))]
            if (
                len(before) > 1
                and len(card) > 1
                and abs(before[0].top - card[0].top) < _SAME_TOP * card[0].size
            ):
                row[-1:] = before, card
                continue
        if len(row) > 1 and _are_cards(row, pieces):
            yield row
        row = [stack] if len(stack) > 1 else []


def _are_cards(row: list[list[Piece]], pieces: list[Piece]) -> bool:
    if max(map(len, row)) > _MAX_CARD_LINES or any(map(_is_figures, row)):
        return False
    # Labels beside their values are no cards.
    if sum(map(_has_parts, row)) * 2 <= len(row) or not all(
        any(p.looks_like_prose for p in each) for each in row
    ):
        return False
    box = bounding_box([piece for stack in row for piece in stack])
    return sum(box.top < piece.middle < box.bottom for piece in pieces) == sum(map(len, row))


def _is_figures(stack: list[Piece]) -> bool:
    return len(stack) > 2 and sum(not any(map(str.isalpha, piece.text)) for piece in stack) * 2 > len(stack)


def _has_parts(stack: list[Piece]) -> bool:
    """Whether it has a title or paragraphs. A table's cell, or its column, is set evenly."""
    if max(piece.size for piece in stack) > _TITLE_SIZE * min(piece.size for piece in stack):
        return True
    steps = [b.top - a.top for a, b in pairwise(stack)]
    return max(steps) > _PARAGRAPH_STEP * min(steps) and any(
        continues_sentence(piece.text) for piece in stack[1:]
    )
