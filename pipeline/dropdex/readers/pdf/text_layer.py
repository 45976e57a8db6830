"""The words that a PDF page draws, gathered into pieces with their boxes."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.cleaning import unspaced
from dropdex.readers.layout import Piece

# PDFium puts U+FFFE or U+0002 for a hyphen at a line end, and then runs the two lines together.
_WORD = re.compile("[^\\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_UNMAPPED = re.compile("\ufffe{2,}")  # It also stands for each glyph that a font maps to nothing.
_WIDEST_SPACE = 8  # In ems, when justifying a narrow column has stretched it.
_WIDE_GAP = 0.9  # In ems: more than a space, less than the narrowest gutter.
# A footnote's mark on a figure would otherwise become one more digit of it.
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

Box = tuple[float, float, float, float]  # Left, bottom, right, top, as a PDF has it.


@dataclass
class TextLayer:
    """Pieces by the quarter turns of their writing, with the way that most is written first."""

    turns: dict[int, list[Piece]]
    box: Box
    unmapped: float  # The share of words in a font that does not say what its glyphs mean.

    @property
    def main(self) -> list[Piece]:
        return next(iter(self.turns.values()), [])

    @property
    def extent(self) -> tuple[float, float]:
        """The top and the bottom of the page, as its main text stands."""
        _, top, _, bottom = upright(self.box, next(iter(self.turns), 0))
        return top, bottom


def upright(box: Box, turns: int) -> Box:
    """Left, top, right and bottom as a reader sees them, of text that is turned anticlockwise."""
    left, bottom, right, top = box
    if turns == 0:
        return left, -top, right, -bottom
    if turns == 1:
        return bottom, left, top, right
    return (-right, bottom, -left, top) if turns == 2 else (-top, -right, -bottom, -left)


def on_page(piece: Piece, turns: int) -> Box:
    """The reverse of `upright`."""
    left, top, right, bottom = piece.left, piece.top, piece.right, piece.bottom
    if turns == 0:
        return left, -bottom, right, -top
    if turns == 1:
        return top, left, bottom, right
    return (-right, top, -left, bottom) if turns == 2 else (-bottom, -right, -top, -left)


def text_layer(page: pypdfium2.PdfPage) -> TextLayer:
    text_page = page.get_textpage()
    try:
        text = _UNMAPPED.sub(lambda found: "\ufffd" * len(found[0]), _characters(text_page))
        measure = _Measure(text_page.raw)
        turns: defaultdict[int, list[Piece]] = defaultdict(list)
        words = list(_WORD.finditer(text))
        for found in words:
            start = found.start()
            word = found[0].replace("\x02", "-").replace("\ufffe", "-")
            for turn, piece in measure(word, start):
                spaced = text[start - 1] == " "
                _add(turns[turn], piece, spaced, partial(measure.is_stretched_space, start - 1))
        sample = words[::8]
        unmapped = sum(
            pdfium.FPDFText_HasUnicodeMapError(text_page.raw, word.start()) == 1 for word in sample
        )
    finally:
        text_page.close()
    by_amount = sorted(turns.items(), key=lambda item: -sum(len(piece.text) for piece in item[1]))
    for _, pieces in by_amount:
        for piece in pieces:
            if not piece.text.isascii():  # PDFium counts in UTF-16, so a character may come as two halves.
                piece.text = piece.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return TextLayer(dict(by_amount), page.get_bbox(), unmapped / max(len(sample), 1))


def _characters(text_page: pypdfium2.PdfTextPage) -> str:
    """The text, with each character at the index by which PDFium knows its box."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range() if count else ""
    if len(text) == count:
        return text
    return "".join(chr(min(pdfium.FPDFText_GetUnicode(text_page.raw, i), 0x10FFFF)) for i in range(count))


def _add(pieces: list[Piece], word: Piece, spaced: bool, stretched: Callable[[float], bool]) -> None:
    if pieces:
        last = pieces[-1]
        gap = max(word.left - last.right, last.left - word.right)
        drop_capital = len(last.text) == 1 and last.text.isupper() and last.size > 2 * word.size
        if drop_capital and gap < word.size and word.level_with(last):
            last.top, last.bottom, last.size, spaced, gap = word.top, word.bottom, word.size, False, 0
        em = min(max(word.size, last.size), 1.6 * min(word.size, last.size))
        near = gap < _WIDE_GAP * em or (spaced and gap < _WIDEST_SPACE * em and stretched(gap))
        if near and abs(word.bottom - last.bottom) < 0.6 * em:
            if word.text.isdecimal() and last.bottom - word.bottom > em / 4 and word.size < 0.85 * last.size:
                word.text = word.text.translate(_SUPERSCRIPTS)
            if word.size > last.size and len(word.text) >= len(last.text):  # It began with a footnote mark.
                last.top, last.bottom, last.size = word.top, word.bottom, word.size
            last.text += f" {word.text}" if spaced or abs(gap) > 0.15 * em else word.text
            last.left, last.right = min(last.left, word.left), max(last.right, word.right)
            return
    word.order = len(pieces)
    pieces.append(word)


class _Measure:
    """Asks PDFium where a word is. It runs for every word, so its buffers are made once."""

    def __init__(self, handle: object) -> None:
        self._handle = handle
        self._first, self._last, self._matrix = pdfium.FS_RECTF(), pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def __call__(self, text: str, start: int, whole: bool = False) -> Iterator[tuple[int, Piece]]:
        handle, first, last, matrix = self._handle, self._first, self._last, self._matrix
        end = start + len(text) - 1
        pdfium.FPDFText_GetLooseCharBox(handle, start, first)
        pdfium.FPDFText_GetLooseCharBox(handle, end, last)
        pdfium.FPDFText_GetMatrix(handle, start, matrix)
        font_size = pdfium.FPDFText_GetFontSize(handle, start)
        sign = -1 if font_size < 0 else 1
        turn = round(math.atan2(sign * matrix.b, sign * matrix.a) / (math.pi / 2)) % 4
        size = abs(font_size) * math.hypot(matrix.c, matrix.d)
        box = (
            min(first.left, last.left),
            min(first.bottom, last.bottom),
            max(first.right, last.right),
            max(first.top, last.top),
        )
        if (
            turn == 0
            and first.bottom - last.bottom > size / 2 > abs(first.left - last.left)
            and unspaced(text[0])
        ):
            yield 3, Piece(text, *upright(box, 3), size)  # Chinese or Japanese, set downwards.
            return
        left, top, right, bottom = upright(box, turn)
        glyph = (
            min(first.right - first.left, last.right - last.left)
            if turn % 2
            else min(first.top - first.bottom, last.top - last.bottom)
        )
        if not whole and (bottom - top > 1.7 * glyph or right - left > 1.2 * glyph * len(text)):
            for part, at in self._parts(text, start, turn):
                yield from self(part, at, whole=True)
            return
        if not (bottom - top) / 6 < size < (bottom - top) * 6:  # A bitmap font has a scale of its own.
            size = bottom - top or size or 1.0
        # From the baseline, since the height that fonts claim for their letters varies wildly.
        baseline = self._baseline(start, turn)
        if text[-1].isdecimal() and abs(first.top - first.bottom - last.top + last.bottom) > size / 10:
            text = self._with_raised_digits(text, start, turn, baseline - size / 5)
        yield turn, Piece(text, left, baseline - 0.8 * size, right, baseline + 0.2 * size, size)

    def is_stretched_space(self, index: int, gap: float) -> bool:
        """Whether a wide gap is one space inside one string, and so parts no cells."""
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, self._first)
        spaces = gap / (self._first.right - self._first.left or gap)  # PDFium reports a run of them as one.
        if pdfium.FPDFText_IsGenerated(self._handle, index) or abs(spaces - round(spaces)) < 0.01:
            return False
        owners = (pdfium.FPDFText_GetTextObject(self._handle, index + step) for step in (-1, 1))
        return len({ctypes.cast(owner, ctypes.c_void_p).value for owner in owners}) == 1

    def _parts(self, text: str, start: int, turn: int) -> Iterator[tuple[str, int]]:
        """PDFium runs cells together where it mistakes the direction of the text: cut at each leap."""
        boxes, box = [], self._first
        for index in range(start, start + len(text)):
            pdfium.FPDFText_GetLooseCharBox(self._handle, index, box)
            boxes.append(upright((box.left, box.bottom, box.right, box.top), turn))
        cuts = [0]
        for index, (a, b) in enumerate(pairwise(boxes), 1):
            height = min(a[3] - a[1], b[3] - b[1])
            leap = max(b[0] - a[2], a[0] - b[2], max(a[3], b[3]) - min(a[1], b[1]) - 1.2 * height)
            if leap > height / 2 > 0 and not "\udc00" <= text[index] <= "\udfff":
                cuts.append(index)
        return ((text[begin:end], start + begin) for begin, end in pairwise([*cuts, len(text)]))

    def _baseline(self, index: int, turn: int) -> float:
        pdfium.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        return (-y, x, y, -x)[turn]

    def _with_raised_digits(self, text: str, start: int, turn: int, above: float) -> str:
        end = len(text)
        while end > 1 and text[end - 1].isdecimal() and self._baseline(start + end - 1, turn) < above:
            end -= 1
        return text[:end] + text[end:].translate(_SUPERSCRIPTS)
