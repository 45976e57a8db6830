"""Asks PDFium about the characters of a page, by their index."""

import ctypes
import math
import re
import struct
from array import array
from collections import deque
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, repeat
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, upright

# PDFium puts U+FFFE or U+0002 for a hyphen at a line end, and then runs the two lines together.
WORD = re.compile("([^\\s\x02\ufffe]++[\x02\ufffe]?|[\x02\ufffe])")
_BOX_BYTES = 16  # Left, top, right and bottom.
_BATCH = 1_024  # Boxes that are asked for in one go.
_MATRIX = struct.Struct("4f")  # The first four of its six numbers.
_NAME_BYTES = ctypes.c_ulong(128)
_WHOLE_SPACES = 0.01  # In spaces. A gap this near to a whole number of them was typed.


@cache
def _results() -> tuple[memoryview, list[object]]:
    """Room for a batch of boxes, and a pointer to each. One is enough, because PDFium runs on one thread."""
    results = ctypes.create_string_buffer(_BATCH * _BOX_BYTES)
    return memoryview(results), [ctypes.byref(results, at * _BOX_BYTES) for at in range(_BATCH)]


class Edges(NamedTuple):
    """Boxes by their sides. A tuple for each box would keep the garbage collector busy."""

    lefts: Sequence[float] = ()
    bottoms: Sequence[float] = ()
    rights: Sequence[float] = ()
    tops: Sequence[float] = ()


class WordBoxes(NamedTuple):
    """The indexes at which each word starts and ends, and the boxes of its first and last character."""

    starts: list[int]
    ends: list[int]
    firsts: Edges
    lasts: Edges


class Glyphs:
    """Its methods run for every word, so their buffers are made once."""

    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page, self._handle = text_page, calls.handle_of(text_page.raw)
        self.count: int = text_page.count_chars()
        self._buffer = ctypes.create_string_buffer(24)
        self._to_buffer = ctypes.byref(self._buffer)
        self._name = ctypes.create_string_buffer(_NAME_BYTES.value)
        self._numbers = [ctypes.c_double() for _ in range(4)]
        self._to_numbers = list(map(ctypes.byref, self._numbers))
        self._words = "", WordBoxes([], [], Edges(), Edges())

    @cached_property
    def text(self) -> str:
        """The page's text, with string indexes equal to PDFium's character indexes."""
        count = self.count
        text: str = self._page.get_text_range() if count else ""
        if len(text) == count:
            return text
        return "".join(chr(min(pdfium.FPDFText_GetUnicode(self._page, i), 0x10FFFF)) for i in range(count))

    def words(self, text: str) -> WordBoxes:
        """`text` is the page's text, in which characters may have been replaced."""
        if text != self._words[0]:
            cuts = list(accumulate(map(len, WORD.split(text))))
            starts, ends = cuts[:-1:2], cuts[1::2]
            firsts, lasts = self._edges(starts), self._edges([end - 1 for end in ends])
            self._words = text, WordBoxes(starts, ends, firsts, lasts)
        return self._words[1]

    def owners(self, indexes: Sequence[int]) -> list[int]:
        """The address of each character's text object."""
        return list(map(calls.text_object, repeat(self._handle), indexes))

    def boxes(self, indexes: Sequence[int]) -> list[Box]:
        """Each character's box, which has the font's height and not the character's."""
        return list(zip(*self._edges(indexes), strict=True))

    def _edges(self, indexes: Sequence[int]) -> Edges:
        numbers = array("f")
        results, to_results = _results()
        for start in range(0, len(indexes), _BATCH):
            batch = indexes[start : start + _BATCH]
            deque(map(calls.loose_box, repeat(self._handle), batch, to_results), maxlen=0)
            numbers.frombytes(results[: len(batch) * _BOX_BYTES])
        return Edges(numbers[::4], numbers[3::4], numbers[2::4], numbers[1::4])

    def upright_boxes(self, indexes: Sequence[int], turn: int) -> list[Box]:
        return [upright(box, turn) for box in self.boxes(indexes)]

    def ink(self, index: int) -> Box:
        """The box of what the character draws."""
        calls.ink_box(self._handle, index, *self._to_numbers)
        left, right, bottom, top = self._numbers
        return left.value, bottom.value, right.value, top.value

    def setting(self, index: int) -> tuple[float, float]:
        """The character's rotation, in quarter turns anticlockwise, and its size."""
        calls.char_matrix(self._handle, index, self._to_buffer)
        a, b, c, d = _MATRIX.unpack_from(self._buffer)
        size = calls.font_size(self._handle, index)
        angle = math.atan2(-b, -a) if size < 0 else math.atan2(b, a)
        return angle / (math.pi / 2), abs(size) * math.hypot(c, d)

    def baseline(self, index: int, turn: int) -> float:
        calls.char_origin(self._handle, index, self._to_numbers[0], self._to_numbers[1])
        x, y = self._numbers[0].value, self._numbers[1].value
        return (-y, x, y, -x)[turn]

    def font(self, index: int) -> str:
        self._name[0] = b"\0"  # It stays as it is if the character has no font, or the name is too long.
        calls.font_info(self._handle, index, self._name, _NAME_BYTES, None)
        return self._name.value.decode("latin-1")

    def is_embedded(self, index: int) -> bool:
        """Whether the file holds the character's font."""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._page, index))
        return bool(font and pdfium.FPDFFont_GetIsEmbedded(font) == 1)

    def font_file(self, index: int) -> bytes:
        """Empty if the character's font is not embedded."""
        if not self.is_embedded(index):
            return b""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._page, index))
        pdfium.FPDFFont_GetFontData(font, None, 0, size := ctypes.c_size_t())
        pdfium.FPDFFont_GetFontData(font, data := (ctypes.c_uint8 * size.value)(), size.value, size)
        return bytes(data)

    def is_generated(self, index: int) -> bool:
        """Whether PDFium added the character, a space or a line break, and the page does not have it."""
        return bool(calls.is_generated(self._handle, index))

    def is_unmapped(self, index: int) -> bool:
        return bool(calls.is_unmapped(self._handle, index) == 1)

    def is_stretched_space(self, index: int, gap: float) -> bool:
        """Whether a wide gap is one stretched space within a string, and not a gap between cells."""
        if self.is_generated(index):
            return False
        [(left, _, right, _)] = self.boxes([index])
        spaces = gap / (right - left or gap)  # PDFium reports a run of them as one.
        if abs(spaces - round(spaces)) < _WHOLE_SPACES:
            return False
        return len(set(self.owners([index - 1, index + 1]))) == 1
