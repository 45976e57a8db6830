"""Groups a page's pieces into lines, and splits each line into the texts of its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, Generic, TypeVar
from unicodedata import normalize

from dropdex.readers.layout.pieces import BOTTOM, LEFT, RIGHT, TEXT, Piece, Word, join_lines, right_to_left
from dropdex.readers.layout.values import Kind, is_figure, kind_of
from dropdex.text.cells import CLOSING, OPENING
from dropdex.text.vocabulary import CURRENCY_SIGN

# Two ellipses, or four dots. A pattern that begins with one set of characters is quick to search for.
_LEADER = re.compile(r"[….·_](?:(?<=…)…+|(?<!…) ?(?:[.·_] ?){3,})")
_OPENING = re.compile(OPENING)
_CLOSING = re.compile(rf"{CLOSING}|pts?|bps")
_MARKER = re.compile(rf"(?!{CURRENCY_SIGN})[^\w\s%#]|o|\(?(?:\d\d?|[a-zA-Z]|[ivx]{{2,4}})[.)]|\[\d+\]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
THOUSANDS = re.compile(r"\d{3}(?!\d)")
_FIELD = re.compile(r": +\S")
_NOTE = re.compile(r"(?:\(\w\),? ?)+|[*†‡®™]+")
# In ems. A raised footnote mark is nearer to its line's baseline, and the next line is further.
_SAME_LINE = 0.42
_MAX_GROWTH = 2  # Times the size of a line's first piece. A large initial does not draw in the line above.
_MARK_REACH = 1  # In points, from a footnote mark into its line.
_MARK_RATIO = 1.2  # Text is more than so many times the size of its footnote marks.
_LONGEST_SIGN = 3  # In characters, as for "US$" or "pts".
_LABEL_GAP = 0.7  # In ems. A figure further from the word before it is a cell, and not the end of the label.
_FIGURE_GAP = 0.65  # In ems. Two figures that are further apart are always two cells.
_SPACE = 0.4  # In ems. A narrower gap is a space within one figure, as in "12 500" or "12 €".
_LONGEST_MARKER = 5  # In characters, as for "(iii)" or "(US$(".
_MARKER_GAP = 3  # In ems. A bullet or a number is this near to its text, with a tab between them.
_LONGEST_MARKS = 11  # In characters, as for "(1),(2),(3)".
_SIGN_GAP = 12  # In ems. A currency sign that is further from a figure stands in an empty field.
_HANGING_GAP = 1.5  # In ems. A closing sign in a cell of its own is this near to its figure.
_MARK_SIZE = 0.85  # Of the size of its text. A smaller "(1)" is a footnote mark, and not a negative amount.

_T = TypeVar("_T")


class _Cached(Generic[_T]):
    """`cached_property` without the lock of Python 3.11, which takes longer than most lines' cells do."""

    def __init__(self, method: Callable[[Any], _T]) -> None:
        self._method = method

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        setattr(instance, self._method.__name__, value := self._method(instance))
        return value


class TextLine:
    """Pieces on one baseline, from left to right. In a `mirrored` line, the cells run from right to left."""

    def __init__(self, pieces: list[Piece], mirrored: bool = False) -> None:
        self.pieces, self.mirrored = pieces, mirrored
        longest = pieces[0]
        if len(pieces) > 1:
            self.pieces = sorted(pieces, key=LEFT)
            for piece in pieces:
                longest = piece if len(piece.text) > len(longest.text) else longest
            if _NOTE.fullmatch(longest.text):
                longest = max(pieces, key=lambda piece: (not _NOTE.fullmatch(piece.text), len(piece.text)))
        self.top, self.bottom, self.size = longest.top, longest.bottom, longest.size
        self.middle = (self.top + self.bottom) / 2

    @_Cached
    def cells(self) -> list[Piece]:
        pieces = [*map(_mirrored, reversed(self.pieces))] if self.mirrored else self.pieces
        parts: list[Piece] = []
        for piece in pieces:
            parts += _parts(piece)
        return _with_signs(parts) if len(parts) > 1 else parts or pieces

    @property
    def may_have_cells(self) -> bool:
        """A quick test of a line with one piece, which most lines of prose fail."""
        text = self.pieces[0].text
        return not text[-1].isalpha() and (text[-1] not in ".," or _LEADER.search(text) is not None)

    @property
    def is_bold(self) -> bool:
        return all(piece.bold for piece in self.pieces)

    @_Cached
    def has_figures(self) -> bool:
        """Whether a figure follows the first cell."""
        return len(self.cells) > 1 and any(map(is_figure, map(TEXT, self.cells[1:])))

    @property
    def may_be_names(self) -> bool:
        """Whether it has no figure, and no field with its value, such as "Tariff: B"."""
        return not self.has_figures and not any(_FIELD.search(cell.text) for cell in self.cells)

    @_Cached
    def text(self) -> str:
        return " ".join(map(TEXT, self.cells))


def _mirrored(piece: Piece) -> Piece:
    words = [Word(word.text, -word.right, -word.left) for word in piece.words]
    return replace(piece, left=-piece.right, right=-piece.left, words=words)


def text_lines(pieces: Sequence[Piece], mirrored: bool = False) -> list[TextLine]:
    groups: list[list[Piece]] = []
    anchor = None
    for piece in sorted(pieces, key=BOTTOM):
        if anchor and piece.bottom - anchor.bottom < _SAME_LINE * _line_size(anchor, piece):
            groups[-1].append(piece)
            if piece.size > _MARK_RATIO * anchor.size:  # The line began with a footnote mark.
                anchor = piece
        else:
            groups.append([anchor := piece])
    for upper, lower in pairwise(groups):
        # Raised and lowered marks belong to the line that they reach into.
        reaches = upper[0].bottom > lower[0].top + _MARK_REACH
        if reaches and (_are_marks(upper, lower) or _are_marks(lower, upper)):
            lower += upper
            upper.clear()
    return [TextLine(group, mirrored) for group in groups if group]


def _are_marks(pieces: Sequence[Piece], line: Sequence[Piece]) -> bool:
    size = _MARK_SIZE * max(piece.size for piece in line)
    return all(
        _NOTE.fullmatch(piece.text) or (len(piece.text) <= _LONGEST_MARKER and piece.size < size)
        for piece in pieces
    )


def _line_size(first: Piece, piece: Piece) -> float:
    return min(piece.size, _MAX_GROWTH * first.size) if piece.size > first.size else first.size


def cell_text(pieces: Sequence[Piece]) -> str:
    """The text of one cell, which may have several lines."""
    if len(pieces) < 2:
        text = pieces[0].text if pieces else ""
    else:
        step = -1 if right_to_left(pieces) else 1
        text = join_lines(
            [" ".join(piece.text for piece in line.pieces[::step]) for line in text_lines(pieces)]
        )
    return text if text.isascii() else _LIGATURE.sub(lambda found: normalize("NFKC", found[0]), text)


def part_of(piece: Piece, words: Sequence[Word]) -> Piece:
    text, left, right = " ".join(map(TEXT, words)), min(map(LEFT, words)), max(map(RIGHT, words))
    return Piece(text, left, piece.top, right, piece.bottom, piece.size, piece.order, list(words))


def centre(piece: Piece | Word) -> float:
    return (piece.left + piece.right) / 2


def _parts(piece: Piece) -> list[Piece]:
    """Split a piece at dot leaders, and between figures that stand close together."""
    if _LEADER.search(piece.text) and piece.words:
        runs = _between_leaders(piece.words)
        return [part for words in runs for part in _figures_apart(part_of(piece, words))]
    _, space, last = piece.text.rpartition(" ")
    return _figures_apart(piece) if space and _may_be_cell(last) else [piece]


def _between_leaders(words: Sequence[Word]) -> list[list[Word]]:
    runs: list[list[Word]] = [[]]
    for word in words:
        if not word.text.strip(".·…_"):
            runs.append([])
        elif found := _LEADER.search(word.text):
            # A dot is about half as wide as a letter.
            before, after = word.text[: found.start()], word.text[found.end() :]
            letter = (word.right - word.left) / (len(before) + len(found[0]) / 2 + len(after))
            runs[-1] += [Word(before, word.left, word.left + letter * len(before))] if before else []
            runs.append([Word(after, word.right - letter * len(after), word.right)] if after else [])
        else:
            runs[-1].append(word)
    return [run for run in runs if run]


def _figures_apart(piece: Piece) -> list[Piece]:
    words = piece.words
    first = len(words)
    if first < 2:
        return [piece]
    while first and _may_be_cell(words[first - 1].text):
        first -= 1
    cuts = [
        index
        for index in range(max(first, 1), len(words))
        if _is_cell_gap(words[index - 1], words[index], piece.size, index > first, first == 0)
    ]
    if not cuts:
        return [piece]
    return [part_of(piece, words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]


@lru_cache(maxsize=4096)
def _may_be_cell(word: str) -> bool:
    """Whether the word is a value or its sign."""
    is_sign = len(word) <= _LONGEST_SIGN and bool(_OPENING.fullmatch(word) or _CLOSING.fullmatch(word))
    return is_sign or kind_of(word) is not Kind.WORDS


def _is_cell_gap(before: Word, after: Word, size: float, after_figure: bool, only_figures: bool) -> bool:
    gap = (after.left - before.right) / size
    if not after_figure:
        return gap > _LABEL_GAP
    # A euro sign one space after a figure is its own. A dollar or pound sign belongs to the next figure.
    least = 0 if "$" in after.text or "£" in after.text else _SPACE
    if gap > _FIGURE_GAP or (
        gap > least and _OPENING.fullmatch(after.text) and not before.text.endswith(("-", "–"))
    ):
        return True
    if not only_figures or (before.text[-1].isdecimal() and THOUSANDS.match(after.text) and gap < _SPACE):
        return False
    whole = Kind.BLANK not in (kind_of(before.text), kind_of(after.text)) and before.text[-1] not in ",-–"
    return gap > _SPACE and whole


def _with_signs(parts: list[Piece]) -> list[Piece]:
    """Join a lone currency sign, bracket, per cent sign or bullet to the text that it belongs to."""
    cells: list[Piece] = []
    for part in parts:
        if cells and (separator := _separator(cells[-1], part, len(cells) == 1)) is not None:
            last = cells.pop()
            # A closing sign hangs outside its column.
            right = last.right if is_figure(last.text) and not separator else part.right
            text, words = last.text + separator + part.text, [*last.words, *part.words]
            main = part if len(part.text) > len(last.text) else last
            part = Piece(text, last.left, main.top, right, main.bottom, main.size, last.order, words)
        cells.append(part)
    return cells


def _separator(last: Piece, part: Piece, first: bool) -> str | None:
    """What joins two texts of one cell, or None if they are two cells."""
    gap = (part.left - last.right) / last.size
    if len(last.text) <= _LONGEST_MARKER:
        if gap < _SIGN_GAP and _OPENING.fullmatch(last.text) and kind_of(part.text) is not Kind.WORDS:
            return ""
        if first and gap < _MARKER_GAP and kind_of(part.text) is Kind.WORDS and _MARKER.fullmatch(last.text):
            return " "
    if len(part.text) <= _LONGEST_MARKS and gap < _HANGING_GAP:
        if _CLOSING.fullmatch(part.text) and is_figure(last.text):
            return " " if part.text.isalpha() else ""
        if _NOTE.fullmatch(part.text) and (
            part.size < _MARK_SIZE * last.size or (gap < _LABEL_GAP and kind_of(last.text) is Kind.PERIOD)
        ):
            return " "
    return None
