"""Lists what a page draws, in drawing order, with what is inside its form objects."""

import ctypes
import re
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box
from dropdex.readers.visibility import Colour

_MAX_FORM_DEPTH = 16
_NOT_TEXT = re.compile(b"[^%c]" % pdfium.FPDF_PAGEOBJ_TEXT)
_FLOATS, _INTEGERS, _MATRIX = struct.Struct("4f"), struct.Struct("4I"), struct.Struct("6f")


class Form(NamedTuple):
    """A group of objects with its own coordinates."""

    handle: calls.Handle
    matrix: PdfMatrix  # From its coordinates to the page's.
    outer: "Form | None"


class Graphic(NamedTuple):
    """A path, an image or a gradient."""

    address: int
    texts_before: int
    handle: calls.Handle
    kind: int
    box: Box
    filled: bool
    stroked: bool


class PageObjects:
    """An object is known by its address. The methods run for many objects, so their buffer is made once."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.texts: list[int] = []
        self.graphics: list[Graphic] = []
        self.forms: dict[int, Form] = {}  # The form that each object is in, if any.
        self._buffer = ctypes.create_string_buffer(16)
        self._to_four = [ctypes.byref(self._buffer, 4 * at) for at in range(4)]
        self._add(calls.handle_of(page.raw), pdfium.FPDFPage_CountObjects(page), None, 0)

    def _add(self, parent: calls.Handle, size: int, form: Form | None, depth: int) -> None:
        addresses = list(map(calls.form_object if form else calls.page_object, repeat(parent), range(size)))
        if form:
            self.forms.update(dict.fromkeys(addresses, form))
        start = 0
        kinds = bytes(map(calls.object_type, addresses))
        for at in map(re.Match.start, _NOT_TEXT.finditer(kinds)):
            if start < at:
                self.texts += addresses[start:at]
            start, item, kind = at + 1, calls.handle(addresses[at]), kinds[at]
            if kind != pdfium.FPDF_PAGEOBJ_FORM:
                self.graphics.append(self._graphic(addresses[at], item, kind, form))
            elif depth < _MAX_FORM_DEPTH:
                self._add(item, calls.form_size(item), Form(item, matrix(item, form), form), depth + 1)
        self.texts += addresses[start:]

    def _graphic(self, address: int, item: calls.Handle, kind: int, form: Form | None) -> Graphic:
        filled, stroked = 1, 0
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            calls.draw_mode(item, self._to_four[0], self._to_four[1])
            filled, stroked, _, _ = _INTEGERS.unpack(self._buffer)
        return Graphic(address, len(self.texts), item, kind, self.box(item, form), filled > 0, stroked > 0)

    @cached_property
    def order(self) -> dict[int, int]:
        """Each text object's place among the others."""
        return dict(zip(self.texts, count()))

    def paints(self, addresses: Iterable[int]) -> Iterator[tuple[bytes, int]]:
        """Values that are equal for text objects that are painted alike."""
        get, mode, buffer = calls.fill_colour, calls.render_mode, self._buffer
        red, green, blue, alpha = self._to_four
        for item in map(calls.handle, addresses):
            get(item, red, green, blue, alpha)
            yield buffer.raw, mode(item)

    def box(self, item: calls.Handle, form: Form | None) -> Box:
        """The box of what the object draws, on the page."""
        calls.object_bounds(item, *self._to_four)
        box: Box = _FLOATS.unpack(self._buffer)
        return form.matrix.on_rect(*box) if form else box

    def text_boxes(self) -> Iterator[Box]:
        return map(self.box, map(calls.handle, self.texts), map(self.forms.get, self.texts))

    def box_at(self, address: int) -> Box:
        return self.box(calls.handle(address), self.forms.get(address))

    def fill(self, item: calls.Handle) -> tuple[Colour, int]:
        """The object's colour, and its opacity from 0 to 255. An object that has no colour is black."""
        if not calls.fill_colour(item, *self._to_four):
            return (0, 0, 0), 255
        red, green, blue, alpha = _INTEGERS.unpack(self._buffer)
        return (red, green, blue), alpha


def matrix(item: calls.Handle, form: Form | None) -> PdfMatrix:
    """From the object's coordinates to the page's."""
    calls.object_matrix(item, ctypes.byref(raw := pdfium.FS_MATRIX()))
    own = PdfMatrix(*_MATRIX.unpack(raw))
    return own.multiply(form.matrix) if form else own
