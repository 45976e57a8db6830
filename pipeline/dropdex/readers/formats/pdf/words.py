"""Measures a page's words, and joins those that follow each other closely into pieces."""

import math
import re
from collections import defaultdict
from itertools import pairwise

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
        self.starts = words.starts
        self._read(words)

    def _read(self, words: WordBoxes) -> None:
        source = self._text
        text = source.replace("\x02", "-").replace("\ufffe", "-")
        # A raised digit before a full stop does not show in the boxes of the word's ends.
        uneven = {found.start() + after for found in _AFTER_DIGIT.finditer(source) for after in (1, 2)}
        low = high = edge = advance = wide_gap = 0.0
        like = None  # The last word that was measured, if it is level and fills the height `low` to `high`.
        new = tuple.__new__  # Twice as quick as `Word()`.
        rows = zip(words.starts, words.ends, *words.firsts, *words.lasts, strict=True)
        for start, end, left, bottom, first_right, top, last_left, last_bottom, right, last_top in rows:
            word = text[start:end]
            if not (
                like
                and bottom == low == last_bottom
                and top == high == last_top
                and 0.0 < right - left < advance * (end - start)
                and end not in uneven
            ):
                first, last = (left, bottom, first_right, top), (last_left, last_bottom, right, last_top)
                if like := self._measure(word, start, first, last, end in uneven):
                    low, high, piece = bottom, top, self.turns[0][-1]
                    advance, wide_gap = _MAX_ADVANCE * (top - bottom), WIDE_GAP * like.size
            # Most words are set like the one before, and need no more measuring.
            elif 0.0 < left - edge < wide_gap and text[start - 1] == " ":
                piece.text = f"{piece.text} {word}"
                piece.words.append(new(Word, (word, left, right)))
                if right > piece.right:
                    piece.right = right
            else:
                self._add(0, Piece(word, left, like.top, right, like.bottom, like.size, start))
                piece = self.turns[0][-1]
            edge = right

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
        if not whole and (
            bottom - top > _MAX_WORD_HEIGHT * glyph or right - left > _MAX_ADVANCE * glyph * len(text)
        ):
            boxes = self._glyphs.boxes(range(start, start + len(text)))
            for begin, end in pairwise(_cuts(text, boxes, turn)):
                self._measure(text[begin:end], start + begin, boxes[begin], boxes[end - 1], uneven, True)
            return None
        if not (bottom - top) / 6 < size < (bottom - top) * 6:  # A bitmap font has a scale of its own.
            size = bottom - top or size or 1.0
        # Measure from the baseline, because the heights that fonts declare are unreliable.
        baseline = self._glyphs.baseline(start, turn)
        if (uneven or bottom - top - glyph > size / 10) and _RAISED.search(text, 1):
            text = self._with_raised_digits(text, start, turn, baseline, size)
        word = Piece(text, left, baseline - ASCENT * size, right, baseline + DESCENT * size, size, start)
        self._add(turn, word)
        usual = even and turn == 0 and text[-1].isascii() and abs(self.turns[0][-1].size - size) < size / 10
        return word if usual else None

    def _with_raised_digits(self, text: str, start: int, turn: int, baseline: float, size: float) -> str:
        """Keep an exponent or a footnote mark after a number from being read as more digits."""
        return text[0] + "".join(
            character.translate(SUPERSCRIPTS)
            if character in "0123456789+-−–"
            and self._glyphs.baseline(index, turn) < baseline - size / 5
            and self._glyphs.setting(index)[1] < _MAX_RAISED_DIGIT * size
            else character
            for index, character in enumerate(text[1:], start + 1)
        )

    def _add(self, turn: int, word: Piece) -> None:
        pieces = self.turns[turn]
        if not pieces or not self._extend(pieces[-1], word):
            word.words = [Word(word.text, word.left, word.right)]
            pieces.append(word)

    def _extend(self, last: Piece, word: Piece) -> bool:
        """Add the word to the piece before it, if it belongs there."""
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
        # The piece may have begun with a footnote mark, or with a bullet that is larger than its text.
        if (word.size > last.size and len(word.text) >= len(last.text)) or (
            len(last.text) == 1 and not last.text.isalnum()
        ):
            last.top, last.bottom, last.size = word.top, word.bottom, word.size
        if spaced or abs(gap) > _MIN_SPACE * em:
            last.text += f" {word.text}"
            last.words.append(Word(word.text, word.left, word.right))
        else:
            last.text += word.text
            text, left, right = last.words[-1]
            last.words[-1] = Word(text + word.text, min(left, word.left), max(right, word.right))
        last.left, last.right = min(last.left, word.left), max(last.right, word.right)
        return True

    def _add_slanted(self, text: str, start: int, first: Box, last: Box, size: float) -> None:
        is_near = math.dist(self._slanted_at, centre(first)) < _MAX_SLANTED_STEP * size
        if is_near and len(self.slanted[-1]) < 1_000:
            self.slanted[-1] += " " * (" " in self._text[self._slanted_end : start]) + text
        else:
            self.slanted.append(text)
        self._slanted_end, self._slanted_at = start + len(text), centre(last)


def _cuts(text: str, boxes: list[Box], turn: int) -> list[int]:
    """Where to split a word at large gaps. PDFium joins cells when it mistakes the direction of the text."""
    cuts = [0]
    for index, (a, b) in enumerate(pairwise(upright(box, turn) for box in boxes), 1):
        height = min(a[3] - a[1], b[3] - b[1])
        jump = max(b[0] - a[2], a[0] - b[2], max(a[3], b[3]) - min(a[1], b[1]) - _MAX_LINE_HEIGHT * height)
        if jump > height / 2 > 0 and not "\udc00" <= text[index] <= "\udfff":
            cuts.append(index)
    return [*cuts, len(text)]
