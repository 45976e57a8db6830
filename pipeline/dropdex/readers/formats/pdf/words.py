"""Measures a page's words, and joins those that follow each other closely into pieces."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dropdex.readers.formats.pdf.geometry import ASCENT, DESCENT, SLANT, Box, centre, enclosing, upright
from dropdex.readers.formats.pdf.glyphs import Glyphs, WordBoxes
from dropdex.readers.layout import Piece, Word
from dropdex.readers.layout.pieces import WIDE_GAP
from dropdex.text.cleaning import SUPERSCRIPTS, is_unspaced

_MAX_SPACE = 8  # In ems, when justifying a narrow column has stretched it.
_RAISED = re.compile(r"[-+−–]?\d+(?:,\d+)*")  # An exponent or footnote marks.
_AFTER_DIGIT = re.compile(r"[.,;:)](?<=\d.)[.,;:)]*+(?!\S)")
_MAX_ADVANCE = 1.2  # In heights of a character: the mean width of a word's letters, if it has no gap.
_MAX_WORD_HEIGHT = 1.7  # In heights of a character. A taller word runs over two lines.
_MAX_SCALE = 6  # Between a font's size and its height. A bitmap font has a scale of its own.
_MIN_PROSE = 8  # In words. Fewer may be a cell, whose words are needed.
_MAX_RAISED_DIGIT = 0.9  # Of the word's size.
_MAX_EM = 1.6  # Of the smaller word's size, so that a large word does not reach across a gutter.
_MAX_SHIFT = 0.6  # In ems, between the baselines of one line, as for a superscript.
_MAX_RAISED_WORD = 0.85  # Of the size of the text before it.
_MIN_SPACE = 0.15  # In ems. A narrower gap is kerning.
_MAX_SLANTED_STEP = 1.8  # In ems, from a slanted word's last letter to the next word's first.
_MAX_LINE_HEIGHT = 1.2  # In heights of a character, for two that are on one line.


class Words:
    """A page's pieces by rotation. Their `order` is the index of their first character."""

    def __init__(self, glyphs: Glyphs, text: str) -> None:
        self._glyphs, self._text = glyphs, text
        self.turns: defaultdict[int, list[Piece]] = defaultdict(list)
        self.slanted: list[str] = []  # Phrases that are neither level nor upright.
        self._slanted_end, self._slanted_at = 0, (math.inf, math.inf)
        words = glyphs.words(text)
        self.starts: Sequence[int] = words.starts.data
        self._read(words)

    def _read(self, boxes: WordBoxes) -> None:
        text = self._text.replace("\x02", "-").replace("\ufffe", "-")
        starts, ends, lefts, rights = self.starts, boxes.ends.data, boxes.sides[0].data, boxes.sides[6].data
        uneven, heights, alike, gaps = _compared(boxes, self._text)
        like = None  # The last word that was measured, if the words after it may be set in the same way.
        at = 0
        while at < len(starts):
            start, end = starts[at], ends[at]
            word = Word(text[start:end], lefts[at], rights[at])
            if like and alike[at]:
                self._add(0, _piece(word, like.top, like.bottom, like.size, start))
            elif heights[at] and (plain := self._plain(word, start, heights[at])):
                self._add(0, plain)
                like = plain if self._is_model(plain, word.text) else None
            else:
                like = self._measure(word.text, start, *boxes.of(at), end in uneven)
            at += 1
            # Most words closely follow one that is set like them, and need no measuring.
            if like and (stop := self._run_end(at, gaps, like, word.right)) > at:
                _append(self.turns[0][-1], text[starts[at] : ends[stop - 1]], lefts[at:stop], rights[at:stop])
                at = stop

    def _run_end(self, at: int, gaps: Sequence[float], like: Piece, edge: float) -> int:
        """The first word from `at` on that is not simply the next one of the last piece."""
        if gaps[at] >= (wide := WIDE_GAP * like.size):
            return at
        piece = self.turns[0][-1]
        # Some files part their words with no-break spaces. Then only the gap shows that there is one.
        is_set_alike = piece.size == like.size and piece.bottom == like.bottom and piece.right == edge
        narrow = _MIN_SPACE * like.size if is_set_alike else wide
        while (gap := gaps[at]) < wide and (gap > narrow or self._text[self.starts[at] - 1] == " "):
            at += 1
        return at

    def _plain(self, word: Word, start: int, height: float) -> Piece | None:
        """A short way to `_measure` a level word whose characters have one height."""
        angle, size = self._glyphs.setting(start)
        if angle or not height / _MAX_SCALE < size < height * _MAX_SCALE:
            return None
        baseline = self._glyphs.baseline(start, 0)
        return _piece(word, baseline - ASCENT * size, baseline + DESCENT * size, size, start)

    def _is_model(self, word: Piece, text: str) -> bool:
        """Whether the words after the level one that was just added may be set in the same way."""
        return text[-1].isascii() and abs(self.turns[0][-1].size - word.size) < word.size / 10

    def _measure(
        self, text: str, start: int, first: Box, last: Box, uneven: bool, whole: bool = False
    ) -> Piece | None:
        """Add the word. Return its piece if the words after it may be set in the same way."""
        angle, size = self._glyphs.setting(start)
        turn = round(angle)
        if abs(angle - turn) > SLANT:
            self._add_slanted(text, start, first, last, size)
            return None
        turn, height = turn % 4, first[3] - first[1]
        even = first[1] == last[1] and first[3] == last[3] and first[0] <= last[0] and first[2] <= last[2]
        box = (first[0], first[1], last[2], last[3]) if even else enclosing((first, last))
        if turn == 0 and first[1] - last[1] > size / 2 > abs(first[0] - last[0]) and is_unspaced(text[0]):
            self._add(3, Piece(text, *upright(box, 3), size, start))  # Vertical Chinese or Japanese text.
            return None
        left, top, right, bottom = upright(box, turn)
        glyph = min(first[2] - first[0], last[2] - last[0]) if turn % 2 else min(height, last[3] - last[1])
        # PDFium joins the values of a form's fields, if the right one is drawn first.
        goes_back = turn == 0 and last[2] < first[0] and text.isascii()
        if not whole and (
            goes_back
            or bottom - top > _MAX_WORD_HEIGHT * glyph
            or right - left > _MAX_ADVANCE * glyph * len(text)
        ):
            boxes = self._glyphs.boxes(range(start, start + len(text)))
            for begin, end in pairwise(_cuts(text, boxes, turn)):
                self._measure(text[begin:end], start + begin, boxes[begin], boxes[end - 1], uneven, True)
            return None
        if not (bottom - top) / _MAX_SCALE < size < (bottom - top) * _MAX_SCALE:
            size = bottom - top or size or 1.0
        # Measure from the baseline, because the heights that fonts declare are unreliable.
        baseline = self._glyphs.baseline(start, turn)
        if (uneven or bottom - top - glyph > size / 10) and _RAISED.search(text, 1):
            text = self._with_raised_digits(text, start, turn, baseline, size)
        word = Piece(text, left, baseline - ASCENT * size, right, baseline + DESCENT * size, size, start)
        self._add(turn, word)
        return word if even and turn == 0 and self._is_model(word, text) else None

    def _with_raised_digits(self, text: str, start: int, turn: int, baseline: float, size: float) -> str:
        """Keep an exponent or a footnote mark after a number from being read as more digits."""
        return text[0] + "".join(
            character.translate(SUPERSCRIPTS)
            if character in "0123456789+-−–"
            and self._glyphs.baseline(index, turn) < baseline - size / 8
            and self._glyphs.setting(index)[1] < _MAX_RAISED_DIGIT * size
            else character
            for index, character in enumerate(text[1:], start + 1)
        )

    def _add(self, turn: int, word: Piece) -> None:
        pieces = self.turns[turn]
        if not pieces or not self._extend(pieces[-1], word):
            word.words = word.words or [Word(word.text, word.left, word.right)]
            pieces.append(word)

    def _extend(self, last: Piece, word: Piece) -> bool:
        """Add the word to the piece before it, if it belongs there."""
        # A quick test for the next line, which the test with `_MAX_SHIFT` would find too.
        if word.bottom - last.bottom >= _MAX_SHIFT * (_MAX_EM * last.size) and len(last.text) > 1:
            return False
        spaced = self._text[word.order - 1] == " "
        after, before = word.left - last.right, last.left - word.right
        gap = before if before > after else after
        drop_capital = len(last.text) == 1 and last.text.isupper() and last.size > 2 * word.size
        if drop_capital and gap < word.size and word.overlaps_y(last):
            last.top, last.bottom, last.size, spaced, gap = word.top, word.bottom, word.size, False, 0
        small, large = (word.size, last.size) if word.size < last.size else (last.size, word.size)
        em = large if large < _MAX_EM * small else _MAX_EM * small
        if abs(word.bottom - last.bottom) >= _MAX_SHIFT * em:
            return False
        if gap >= WIDE_GAP * em and not (
            spaced and gap < _MAX_SPACE * em and self._glyphs.is_stretched_space(word.order - 1, gap)
        ):
            return False
        raised = last.bottom - word.bottom > em / 5 and word.size < _MAX_RAISED_WORD * last.size
        if raised and (mark := _RAISED.match(word.text)) and not word.text[mark.end() :][:1].isalpha():
            word.text, spaced = mark[0].translate(SUPERSCRIPTS) + word.text[mark.end() :], False
        # The piece may have begun with a footnote mark, or with a bullet or a number that is larger than its text.
        if (word.size > last.size and len(word.text) >= len(last.text)) or (
            len(last.text) == 1 and (not last.text.isalnum() or (spaced and last.text.isdecimal()))
        ):
            last.top, last.bottom, last.size = word.top, word.bottom, word.size
        last.words = words = _listed(last.words)
        if spaced or abs(gap) > _MIN_SPACE * em:
            last.text += f" {word.text}"
            words.append(Word(word.text, word.left, word.right))
        else:
            last.text += word.text
            end = words[-1]
            words[-1] = Word(end.text + word.text, min(end.left, word.left), max(end.right, word.right))
        last.left, last.right = min(last.left, word.left), max(last.right, word.right)
        return True

    def _add_slanted(self, text: str, start: int, first: Box, last: Box, size: float) -> None:
        is_near = math.dist(self._slanted_at, centre(first)) < _MAX_SLANTED_STEP * size
        if is_near and len(self.slanted[-1]) < 1_000:
            self.slanted[-1] += " " * (" " in self._text[self._slanted_end : start]) + text
        else:
            self.slanted.append(text)
        self._slanted_end, self._slanted_at = start + len(text), centre(last)


def _piece(word: Word, top: float, bottom: float, size: float, start: int) -> Piece:
    return Piece(word.text, word.left, top, word.right, bottom, size, start, [word])


def _append(piece: Piece, text: str, lefts: Sequence[float], rights: Sequence[float]) -> None:
    """Add words that follow each other from left to right."""
    texts = text.split()
    piece.text = f"{piece.text} {' '.join(texts)}"
    if rights[-1] > piece.right:
        piece.right = rights[-1]
    if len(texts) < _MIN_PROSE or len(piece.words) > _MIN_PROSE:
        piece.words = words = _listed(piece.words)
        words += map(Word, texts, lefts, rights)
    else:
        piece.words = _LazyWords(piece.words, text, lefts, rights)


def _listed(words: Sequence[Word]) -> list[Word]:
    return words if isinstance(words, list) else list(words)


class _LazyWords(Sequence[Word]):
    """A line of prose is seldom asked for its words, so those after its first ones are made only then."""

    __slots__ = ("_count", "_rest", "_words")

    def __init__(
        self, first: Sequence[Word], text: str, lefts: Sequence[float], rights: Sequence[float]
    ) -> None:
        self._words, self._count, self._rest = first, len(first) + len(lefts), (text, lefts, rights)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, at: Any) -> Any:
        return self._all()[at]

    def __iter__(self) -> Iterator[Word]:
        return iter(self._all())

    def _all(self) -> Sequence[Word]:
        if len(self._words) < self._count:
            text, lefts, rights = self._rest
            self._words = [*self._words, *map(Word, text.split(), lefts, rights)]
        return self._words


class _Compared(NamedTuple):
    uneven: set[int]  # The ends of the words that may have a raised digit before a full stop.
    heights: Sequence[float]  # Of each word whose characters stand side by side at one height. Else 0.
    alike: Sequence[int]  # Whether the word fills the same height as the one before it.
    gaps: Sequence[float]  # Before each such word that follows a space. Else, and at the end, infinite.


@np.errstate(invalid="ignore")  # A damaged page may have infinite boxes.
def _compared(boxes: WordBoxes, text: str) -> _Compared:
    """What the boxes tell, for all of a page's words at once."""
    left, top, first_right, bottom, last_left, last_top, right, last_bottom = boxes.sides
    # Such a digit does not show in the boxes of the word's ends.
    uneven = {found.start() + after for found in _AFTER_DIGIT.finditer(text) for after in (1, 2)}
    is_even_end = np.ones(len(text) + 2, bool)
    is_even_end[list(uneven)] = False
    height, width = top - bottom, right - left
    even = (bottom == last_bottom) & (top == last_top) & is_even_end[boxes.ends]
    even &= (width > 0) & (width < _MAX_ADVANCE * height * (boxes.ends - boxes.starts))
    height *= even & (left <= last_left) & (first_right <= right)
    even[1:] &= (bottom[1:] == bottom[:-1]) & (top[1:] == top[:-1])
    gap, gaps = left[1:] - right[:-1], np.full(len(left) + 1, math.inf)
    np.copyto(gaps[1:-1], gap, where=even[1:] & (gap > 0) & (boxes.starts[1:] > boxes.ends[:-1]))
    return _Compared(uneven, height.data, even.data, gaps.data)


def _cuts(text: str, boxes: list[Box], turn: int) -> list[int]:
    """Where to split a word at large gaps. PDFium joins cells when it mistakes the direction of the text."""
    cuts = [0]
    for index, (a, b) in enumerate(pairwise(upright(box, turn) for box in boxes), 1):
        height = min(a[3] - a[1], b[3] - b[1])
        jump = max(b[0] - a[2], a[0] - b[2], max(a[3], b[3]) - min(a[1], b[1]) - _MAX_LINE_HEIGHT * height)
        if jump > height / 2 > 0 and not "\udc00" <= text[index] <= "\udfff":
            cuts.append(index)
    return [*cuts, len(text)]
