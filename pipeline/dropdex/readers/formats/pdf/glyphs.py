"""Asks PDFium about the characters of a page, by their index."""

import ctypes
import math
import re
import struct
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, upright

# PDFium puts U+FFFE or U+0002 for a hyphen at a line end, and then runs the two lines together.
WORD = re.compile("([^\\s\x02\ufffe]++[\x02\ufffe]?|[\x02\ufffe])")
_LETTER, _HYPHEN, _SPACE = range(3)
_LAST_SPACE = 0x3000  # No later character is white space.
_ROLES = np.full(0x10000, _LETTER, np.uint8)  # What `WORD` takes each character for.
_ROLES[[code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]] = _SPACE
_ROLES[[0x02, 0xFFFE]] = _HYPHEN
_BOX = struct.Struct("4f")  # Left, top, right and bottom.
_MATRIX = struct.Struct("4f")  # The first four of its six numbers.
_NAME_BYTES = ctypes.c_ulong(128)
_WHOLE_SPACES = 0.01  # In spaces. A gap this near to a whole number of them was typed.


class WordBoxes(NamedTuple):
    """The indexes at which each word starts and ends, and the boxes of its first and last character."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    # A column for each word. The rows are the left, top, right and bottom of the first box, and of the last.
    sides: NDArray[np.float64]

    def of(self, at: int) -> tuple[Box, Box]:
        left, top, right, bottom, last_left, last_top, last_right, last_bottom = self.sides[:, at].tolist()
        return (left, bottom, right, top), (last_left, last_bottom, last_right, last_top)


def spaces_in(text: str) -> int:
    """About the number of words. Some files part them with no-break spaces."""
    return text.count(" ") + text.count("\xa0")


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
        self._words: dict[str, WordBoxes] = {}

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
        if text not in self._words:
            codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), "<u4")
            roles = _ROLES.take(codes, mode="clip")
            solid = roles != _SPACE
            parted = (roles[:-1] != _LETTER) | ~solid[1:]
            starts, ends = (parted & solid[1:]).nonzero()[0], (parted & solid[:-1]).nonzero()[0]
            boxes = self._loose_boxes(np.concatenate((starts, ends - 1)).data)
            numbers = np.frombuffer(boxes, np.float32).reshape(2, -1, 4)
            sides = numbers.transpose(0, 2, 1).astype(np.float64, "C").reshape(8, -1)
            self._words[text] = WordBoxes(starts, ends, sides)
        return self._words[text]

    def owners(self, indexes: Sequence[int]) -> list[int]:
        """The address of each character's text object."""
        return list(map(calls.text_object, repeat(self._handle), indexes))

    def boxes(self, indexes: Sequence[int]) -> list[Box]:
        """Each character's box, which has the font's height and not the character's."""
        found = _BOX.iter_unpack(self._loose_boxes(indexes))
        return [(left, bottom, right, top) for left, top, right, bottom in found]

    def _loose_boxes(self, indexes: Sequence[int]) -> bytes:
        return calls.records(calls.loose_box, indexes, on=[self._handle], pointers=1)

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

    def colour(self, index: int) -> tuple[int, int, int]:
        red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
        pdfium.FPDFText_GetFillColor(self._page, index, red, green, blue, alpha)
        return red.value, green.value, blue.value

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
        if self.is_generated(index) or len(set(self.owners([index - 1, index + 1]))) > 1:
            return False
        [(left, _, right, _)] = self.boxes([index])
        spaces = gap / (right - left or gap)  # PDFium reports a run of them as one.
        return abs(spaces - round(spaces)) >= _WHOLE_SPACES
