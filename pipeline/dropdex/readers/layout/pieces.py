"""Pieces of text with their boxes, and the lines that they form."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from dropdex.readers.cleaning import joint, unspaced

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_WORD = re.compile(r"[^\W\d_]{2,}")
_DOUBLE_SPACED = 1.05  # In ems, between one line and the next.
_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]+,? ){1,6}[^\W\d_]+[,-]?")  # A cell's line that may go on.
HYPHENS = ("-", "\u2010", "\xad")


@dataclass(slots=True)
class Piece:
    """Words on one line with no wide gap between them. The page is upright, and y grows downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    order: int = 0

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def wordy(self) -> bool:
        """Whether it could be a line of prose, as a cell or a label seldom could."""
        if unspaced(self.text[0]):
            return len(self.text) >= 10
        return len(self.text) >= 18 and len(_WORD.findall(self.text, 0, 200)) >= 3

    def level_with(self, other: "Piece") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.45 * min(self.bottom - self.top, other.bottom - other.top)

    def shares_x_with(self, other: "Piece") -> bool:
        return min(self.right, other.right) > max(self.left, other.left)


Line = list[Piece]


def right_to_left(pieces: Iterable[Piece]) -> bool:
    text = "".join(piece.text for piece in pieces)
    return not text.isascii() and len(_RIGHT_TO_LEFT.findall(text)) * 2 > sum(map(str.isalpha, text))


def carries_on(text: str) -> bool:
    """Whether it starts as the middle of a sentence does."""
    return text[0].isalpha() and not text[0].isupper()


def is_running(pieces: Sequence[Piece]) -> bool:
    """Whether these lines, top to bottom, are prose that wraps from one to the next."""
    wraps = sum(a.wordy and carries_on(b.text) and not a.level_with(b) for a, b in pairwise(pieces))
    return wraps >= 2 and wraps * 4 >= len(pieces)


def enclose(pieces: Sequence[Piece], text: str = "") -> Piece:
    if len(pieces) == 1:
        return replace(pieces[0], text=text)
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    top, bottom = min(piece.top for piece in pieces), max(piece.bottom for piece in pieces)
    size = max(pieces, key=lambda piece: len(piece.text)).size
    return Piece(text, left, top, right, bottom, size, pieces[0].order)


def lines_of(pieces: Sequence[Piece], drawn: bool = False) -> list[Line]:
    """Pieces at one height, top to bottom. A table's row is one line, in whatever order it was drawn."""
    lines: list[Line] = []
    anchor = None
    for piece in sorted(_join_wrapped_cells(pieces) if drawn else pieces, key=lambda piece: piece.top):
        if anchor and piece.level_with(anchor):
            lines[-1].append(piece)
            if len(piece.text) > len(anchor.text) and piece.bottom > anchor.bottom:
                anchor = piece
        else:
            lines.append([anchor := piece])
    for line in lines:
        if len(line) > 1:
            line.sort(key=lambda piece: piece.left)
            if any(a.right - b.left > a.size for a, b in pairwise(line)):
                line.sort(key=lambda piece: piece.order)
            elif right_to_left(line):
                line.reverse()
    return lines


def stacks_of(pieces: Sequence[Piece], leading: float = 0.6) -> list[list[Piece]]:
    """Runs of pieces that were drawn one after another, each just below the last."""
    stacks: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.order):
        above = stacks[-1][-1] if stacks else None
        flush = (
            above and abs(above.left - piece.left) < piece.size / 10 and _PLAIN_WORDS.fullmatch(above.text)
        )
        most = leading if flush else 0.6
        if above and piece.shares_x_with(above) and -0.4 < (piece.top - above.bottom) / piece.size < most:
            stacks[-1].append(piece)
        else:
            stacks.append([piece])
    return stacks


def _join_wrapped_cells(pieces: Sequence[Piece]) -> list[Piece]:
    """A cell of several lines is drawn top to bottom, and then the cell beside it: make it one piece."""
    stacks = stacks_of(pieces, _DOUBLE_SPACED)
    boxes = [enclose(stack) for stack in stacks]
    joined = []
    for index, (stack, box) in enumerate(zip(stacks, boxes, strict=True)):
        near = [i for i in (index - 1, index + 1) if 0 <= i < len(stacks) and len(stack) > 1]
        beside = [stacks[i] for i in near if box.level_with(boxes[i]) and not box.shares_x_with(boxes[i])]
        # Lines that each start afresh, beside others like them, are a table drawn column by column.
        wraps = any(carries_on(piece.text) for piece in stack[1:]) and any(
            " " in piece.text for piece in stack
        )
        column = len(stack) > 4 or any(len(other) == len(stack) > 2 for other in beside)
        column = column or stack[0].text.endswith(":")
        if beside and (is_running(stack) or (wraps and len(stack) <= 4) or not column):
            joined.append(replace(box, text=join_lines([piece.text for piece in stack])))
        else:
            joined += stack
    return joined


def join_lines(lines: Sequence[str], page: str = "") -> str:
    """One text, with words that were broken at a line end made whole. `page` shows how they are spelt."""
    parts = [lines[0]]
    for line in lines[1:]:
        before = parts[-1]
        if not before.endswith(HYPHENS) or not before[-2:-1].isalnum() or line.startswith(_CONJUNCTIONS):
            parts.append(joint(before, line))
        elif not _is_compound(before, line, page):
            parts[-1] = before[:-1]
        parts.append(line)
    return "".join(parts)


_CONJUNCTIONS = ("and ", "or ", "und ", "oder ")  # As in "short- and long-term".
_FIRST_HALVES = frozenset(
    ("self", "well", "non", "half", "long", "short", "high", "low", "full", "third", "e")
)
_SECOND_HALVES = frozenset(
    ("based", "term", "time", "up", "specific", "related", "free", "scale", "of", "to")
)


def _is_compound(before: str, after: str, page: str) -> bool:
    head = re.split(r"[^\w-]", before[-40:-1])[-1]
    tail = re.split(r"\W", after[:40])[0]
    if before.endswith("\xad") or f"{head}{tail}".lower() in page:
        return False
    if f"{head}-{tail}".lower() in page or not head[-1:].isalpha() or not tail[:1].isalpha():
        return True
    if head.isupper() != tail[0].isupper() and len(head) > 1:
        return True
    return head.lower() in _FIRST_HALVES or (tail in _SECOND_HALVES and len(head) > 3)
