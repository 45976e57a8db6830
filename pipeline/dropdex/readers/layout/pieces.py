"""Pieces of text with their boxes, and the lines that they form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from dropdex.model.content.blocks import Link
from dropdex.text.cleaning import is_unspaced, line_separator, squeeze

if TYPE_CHECKING:
    from dropdex.readers.layout.layouts import Layout

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_THREE_WORDS = re.compile(r"(?>.*?[^\W\d_]{2,}){3}")
_DOUBLE_SPACED = 1.05  # In ems, between one line and the next.
# A line of a cell that may continue on the next line.
_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]+,? ){1,6}[^\W\d_]+[,-]?")
WIDE_GAP = 0.9  # In ems: more than a space, less than the narrowest gutter.
CELL_GAP = 1.8  # In ems. Justified text has no wider space.
LARGER = 1.15  # Times the size of the text around it. Larger text may be a heading.
FIRST_TABLE_MARK = "\U00100000"  # In a plane for private use. It stands for a table among the text.
LIST_MARKS = ("•", "☐", "☒", "☑")  # Each begins an item of a list.
SOFT_HYPHEN = "\xad"
HYPHENS = ("-", "\u2010", SOFT_HYPHEN)
CONJUNCTIONS = ("and ", "or ", "und ", "oder ")  # As in "short- and long-term".
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
# Windows' PDF printer gives these ligatures of Calibri the code of their glyph. No word has such a letter inside it.
_CALIBRI = {"Ɵ": "ti", "Ō": "ft", "Ʃ": "tt", "ƫ": "tti", "ƞ": "tf"}
_MISNAMED = re.compile("(?<=[a-z])[ƟŌƩƫƞ]|[ƟƩƫ](?=[a-z])")
# TeX draws an accent and then its letter.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
_LOOSE_ACCENT = re.compile("(¨|(?<![a-z])´|´(?=[aeiouı])|[ˆ˜ˇ˚])([A-Za-zı])")
_ACCENT_OR_LIGATURE = re.compile(f"[{''.join(_ACCENTS)}{''.join(_CALIBRI)}ﬀ-ﬆ]")
_LEADER = re.compile(r"(?: ?\.){5,}+")
_SAME_LINE = 0.45  # Of the lower piece's height: how much two pieces of one line share.
_SINGLE_SPACED = 0.6  # In ems, between one line and the next.
MAX_OVERLAP = 0.4  # In ems: how far a line may reach into the line above it.
# To sort pieces by, and to `map` over them, which is quicker than a generator.
LEFT, TOP, RIGHT, BOTTOM = map(attrgetter, ("left", "top", "right", "bottom"))
TEXT, ORDER = attrgetter("text"), attrgetter("order")


@dataclass(slots=True)  # Quicker to make and to read than a named tuple.
class Word:
    text: str
    left: float
    right: float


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
    # In reading order, so that `text` is the words joined by spaces. Text from OCR has none.
    words: Sequence[Word] = field(default=(), compare=False)
    # Pieces with the same number form a card or a panel, which is read by itself and is no part of a table.
    block: int = 0
    bold: bool = False  # All of it.
    begins_bold: bool = False
    italic: bool = False  # Known only for bold text.
    links: tuple[Link, ...] = ()
    is_field: bool = False  # It was filled into a form.

    def rewrite(self, words: Sequence[Word]) -> None:
        self.words, self.text = words, " ".join(word.text for word in words)
        self.left, self.right = min(word.left for word in words), max(word.right for word in words)

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def looks_like_prose(self) -> bool:
        """Whether the text is long enough to be a line of prose, and not a cell or a label."""
        if not self.text.isascii() and is_unspaced(self.text[0]):
            return len(self.text) >= 10
        return len(self.text) >= 18 and _THREE_WORDS.match(self.text, 0, 200) is not None

    def overlaps_y(self, other: "Piece") -> bool:
        if self.top >= other.bottom or other.top >= self.bottom:
            return False
        if self.top == other.top:
            return True
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > _SAME_LINE * min(self.bottom - self.top, other.bottom - other.top)

    def overlaps_x(self, other: "Piece") -> bool:
        return self.right > other.left and other.right > self.left


Line = list[Piece]


@dataclass(frozen=True)
class TextBlock:
    kind: Literal["heading", "paragraph", "line"]
    text: str
    size: float
    bold: bool = False
    italic: bool = False
    cells: int = 0  # Of a line that looks like a table's row.
    # Set if it is a heading, begins with one, or may be one. It encloses the higher levels that follow it.
    level: int | None = None
    title: str = ""  # What its section is cited as. It is empty if the heading is in doubt.
    begins_bold: bool = False
    top: float = 0
    links: tuple[Link, ...] = ()
    across: tuple[float, float] = (0, 0)  # The left and right end of its first line.
    bottom: float = 0  # Of its last line.
    layout: "Layout | None" = None  # If set, the text is `FIRST_TABLE_MARK`.


def right_to_left(pieces: Sequence[Piece]) -> bool:
    others = "".join([piece.text for piece in pieces if not piece.text.isascii()])
    if not (others and RIGHT_TO_LEFT.search(others)):
        return False
    return len(RIGHT_TO_LEFT.findall(others)) * 2 > sum(map(str.isalpha, "".join(map(TEXT, pieces))))


def continues_sentence(text: str) -> bool:
    """Whether the text starts with a letter that is not a capital."""
    return text[0].isalpha() and not text[0].isupper()


def is_wrapped_prose(pieces: Sequence[Piece]) -> bool:
    """Whether these lines, top to bottom, are prose that wraps from one to the next."""
    wraps = sum(
        a.looks_like_prose and continues_sentence(b.text) and not a.overlaps_y(b) for a, b in pairwise(pieces)
    )
    return wraps >= 2 and wraps * 4 >= len(pieces)


def bounding_box(pieces: Sequence[Piece], text: str = "") -> Piece:
    first = longest = pieces[0]
    left, top, right, bottom, bold = first.left, first.top, first.right, first.bottom, first.bold
    links: list[Link] = []
    for piece in pieces:
        left = piece.left if piece.left < left else left
        top = piece.top if piece.top < top else top
        right = piece.right if piece.right > right else right
        bottom = piece.bottom if piece.bottom > bottom else bottom
        longest = piece if len(piece.text) > len(longest.text) else longest
        bold = bold and piece.bold
        links += piece.links
    box = Piece(text, left, top, right, bottom, longest.size, first.order)
    box.bold, box.italic, box.links = bold, first.italic, tuple(links)
    return box


def group_lines(pieces: Sequence[Piece], in_draw_order: bool = False) -> list[Line]:
    """Group pieces at the same height into lines, top to bottom. A table row becomes one line."""
    lines: list[Line] = []
    anchor = None
    for piece in sorted(_join_wrapped_cells(pieces) if in_draw_order else pieces, key=TOP):
        if anchor and piece.top < anchor.bottom and piece.overlaps_y(anchor):
            lines[-1].append(piece)
            if len(piece.text) > len(anchor.text) and piece.bottom > anchor.bottom:
                anchor = piece
        else:
            lines.append([anchor := piece])
    for line in lines:
        if len(line) > 1:
            line.sort(key=LEFT)
            if any(a.right - b.left > a.size for a, b in pairwise(line)):
                line.sort(key=ORDER)
            elif right_to_left(line):
                line.reverse()
    return lines


def vertical_runs(pieces: Sequence[Piece], leading: float = _SINGLE_SPACED) -> list[list[Piece]]:
    """Runs of pieces that were drawn one after another, each just below the last."""
    stacks: list[list[Piece]] = []
    for piece in sorted(pieces, key=ORDER):
        above = stacks[-1][-1] if stacks else None
        gap = (piece.top - above.bottom) / piece.size if above else leading
        if (
            above
            and -MAX_OVERLAP < gap < leading
            and piece.overlaps_x(above)
            and (
                gap < _SINGLE_SPACED
                or (abs(above.left - piece.left) < piece.size / 10 and _PLAIN_WORDS.fullmatch(above.text))
            )
        ):
            stacks[-1].append(piece)
        else:
            stacks.append([piece])
    return stacks


def _join_wrapped_cells(pieces: Sequence[Piece]) -> list[Piece]:
    """Join the lines of each multi-line table cell into one piece. They are drawn one after another."""
    stacks = vertical_runs(pieces, _DOUBLE_SPACED)
    boxes = [bounding_box(stack) if len(stack) > 1 else stack[0] for stack in stacks]
    joined = []
    for index, (stack, box) in enumerate(zip(stacks, boxes, strict=True)):
        if len(stack) == 1:
            joined.append(box)
            continue
        near = [i for i in (index - 1, index + 1) if 0 <= i < len(stacks)]
        beside = [stacks[i] for i in near if box.overlaps_y(boxes[i]) and not box.overlaps_x(boxes[i])]
        if not beside:
            joined += stack
            continue
        # Lines that do not continue a sentence, beside similar lines, are a table drawn column by column.
        wraps = any(continues_sentence(piece.text) for piece in stack[1:]) and any(
            " " in piece.text for piece in stack
        )
        column = len(stack) > 4 or any(len(other) == len(stack) > 2 for other in beside)
        column = column or stack[0].text.endswith(":")
        # As a clause beside its number may be, with its own title or the next one.
        is_headed = any(a.bold != b.bold for a, b in pairwise(stack))
        if not is_headed and (is_wrapped_prose(stack) or (wraps and len(stack) <= 4) or not column):
            joined.append(replace(box, text=join_lines([piece.text for piece in stack])))
        else:
            joined += stack
    return joined


def join_lines(lines: Sequence[str]) -> str:
    """Join lines. A soft hyphen at the end of one is dropped, and any other hyphen stays."""
    if (text := " ".join(lines)).isascii() and "- " not in text:
        return text
    parts = [lines[0]]
    for line in lines[1:]:
        before = parts[-1]
        if not before.endswith(HYPHENS) or not before[-2:-1].isalnum() or line.startswith(CONJUNCTIONS):
            parts.append(line_separator(before, line))
        elif before.endswith(SOFT_HYPHEN):
            parts[-1] = before[:-1]
        parts.append(line)
    # The rest of such a word is not here.
    return f"{''.join(parts)} ".replace(f"{SOFT_HYPHEN} ", "- ")[:-1]


def tidy(text: str) -> str:
    """With plain letters for ligatures and loose accents, and with short dot leaders."""
    if ".." in text or ". ." in text:
        text = _LEADER.sub(" … ", text)
    if not text.isascii() and _ACCENT_OR_LIGATURE.search(text):
        text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
        text = _MISNAMED.sub(lambda found: _CALIBRI[found[0]], text.translate(_LIGATURES))
    text = text.replace("~~ ~~", " ")
    is_squeezed = text.isascii() and text.isprintable() and "  " not in f" {text} "
    return text if is_squeezed else squeeze(text)
