"""Asks PDFium about the characters of a page, by their index."""

import ctypes
import math
import struct
from collections.abc import Sequence

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, upright

_RECTANGLE = struct.Struct("4f")  # Left, top, right, bottom.
_MATRIX = struct.Struct("4f")  # The first four of its six numbers.
_NAME_BYTES = ctypes.c_ulong(128)


class Glyphs:
    """Its methods run for every word, so their buffers are made once."""

    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page, self._handle = text_page, calls.handle(text_page.raw)
        self.count: int = text_page.count_chars()
        self._buffer = ctypes.create_string_buffer(24)
        self._to_buffer = ctypes.byref(self._buffer)
        self._name = ctypes.create_string_buffer(_NAME_BYTES.value)
        self._numbers = [ctypes.c_double() for _ in range(4)]
        self._to_numbers = list(map(ctypes.byref, self._numbers))

    def text(self) -> str:
        """The page's text, with string indexes equal to PDFium's character indexes."""
        count = self.count
        text: str = self._page.get_text_range() if count else ""
        if len(text) == count:
            return text
        return "".join(chr(min(pdfium.FPDFText_GetUnicode(self._page, i), 0x10FFFF)) for i in range(count))

    def boxes(self, indexes: Sequence[int]) -> list[Box]:
        """Each character's box, which has the font's height and not the character's."""
        get, page, buffer, to_buffer = calls.loose_box, self._handle, self._buffer, self._to_buffer
        unpack, found = _RECTANGLE.unpack_from, []
        for index in indexes:
            get(page, index, to_buffer)
            left, top, right, bottom = unpack(buffer)
            found.append((left, bottom, right, top))
        return found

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

    def font_file(self, index: int) -> bytes:
        """Empty if the character's font is not embedded."""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._page, index))
        if not font or pdfium.FPDFFont_GetIsEmbedded(font) != 1:
            return b""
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
        if abs(spaces - round(spaces)) < 0.01:
            return False
        owners = (pdfium.FPDFText_GetTextObject(self._page, index + step) for step in (-1, 1))
        return len({calls.handle(owner).value for owner in owners}) == 1
