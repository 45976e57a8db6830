"""Lists what a page draws, in drawing order, with what is inside its form objects."""

import ctypes
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, repeat
from operator import sub
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box
from dropdex.readers.visibility import Colour

_MAX_FORM_DEPTH = 16
_NOT_TEXT = re.compile(b"[^%c]" % pdfium.FPDF_PAGEOBJ_TEXT)
_IS_TEXT = bytes(kind == pdfium.FPDF_PAGEOBJ_TEXT for kind in range(256))
_FLOATS, _INTEGERS, _MATRIX = struct.Struct("4f"), struct.Struct("4I"), struct.Struct("6f")
_FILLED = _INTEGERS.pack(1, 0, 0, 0)  # What is no path is filled, and not stroked.
_BLACK = _INTEGERS.pack(0, 0, 0, 255)  # An object that has no colour is black.


class Form(NamedTuple):
    """A group of objects with its own coordinates."""

    handle: calls.Handle
    matrix: PdfMatrix  # From its coordinates to the page's.
    outer: "Form | None"


@dataclass(slots=True)
class Graphic:
    """A path, an image or a gradient."""

    address: int
    texts_before: int
    handle: calls.Handle
    kind: int
    box: Box
    filled: bool
    stroked: bool
    segments: int  # Of a path.


class PageObjects:
    """An object is known by its address. The methods run for many objects, so their buffer is made once."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.forms: dict[int, Form] = {}  # The form that each object is in, if any.
        self._buffer = ctypes.create_string_buffer(16)
        self._to_four = [ctypes.byref(self._buffer, 4 * at) for at in range(4)]
        self._addresses: list[int] = []
        self._kinds = bytearray()
        self._add(calls.handle_of(page.raw), pdfium.FPDFPage_CountObjects(page), None, 0)
        self.texts = list(compress(self._addresses, self._kinds.translate(_IS_TEXT)))
        self.graphics = self._graphics()

    def _add(self, parent: calls.Handle, size: int, form: Form | None, depth: int) -> None:
        addresses = list(map(calls.form_object if form else calls.page_object, repeat(parent), range(size)))
        if form:
            self.forms.update(dict.fromkeys(addresses, form))
        start, kinds = 0, bytes(map(calls.object_type, addresses))
        while (at := kinds.find(pdfium.FPDF_PAGEOBJ_FORM, start)) >= 0:
            self._addresses += addresses[start:at]
            self._kinds += kinds[start:at]
            start, item = at + 1, calls.handle(addresses[at])
            if depth < _MAX_FORM_DEPTH:
                self._add(item, calls.form_size(item), Form(item, matrix(item, form), form), depth + 1)
        self._addresses += addresses[start:]
        self._kinds += kinds[start:]

    def _graphics(self) -> list[Graphic]:
        places = list(map(re.Match.start, _NOT_TEXT.finditer(self._kinds)))
        addresses = [self._addresses[at] for at in places]
        items = list(map(calls.handle, addresses))
        modes = memoryview(calls.records(calls.draw_mode, items, pointers=2, unset=_FILLED)).cast("I")
        return list(
            map(
                Graphic,
                addresses,
                map(sub, places, count()),
                items,
                [self._kinds[at] for at in places],
                self.boxes(addresses),
                map(bool, modes[::4]),
                map(bool, modes[1::4]),
                map(calls.segment_count, items),
            )
        )

    @cached_property
    def order(self) -> dict[int, int]:
        """Each text object's place among the others."""
        return dict(zip(self.texts, count()))

    def paints(self, addresses: Sequence[int]) -> Iterator[tuple[tuple[int, ...], int]]:
        """Each text object's red, green, blue and opacity, and its render mode."""
        items = list(map(calls.handle, addresses))
        colours = _INTEGERS.iter_unpack(calls.records(calls.fill_colour, items, unset=_BLACK))
        return zip(colours, map(calls.render_mode, items), strict=True)

    def boxes(self, addresses: Sequence[int]) -> list[Box]:
        """The box of what each object draws, on the page."""
        boxes = list(
            _FLOATS.iter_unpack(calls.records(calls.object_bounds, list(map(calls.handle, addresses))))
        )
        if not self.forms:
            return boxes
        forms = map(self.forms.get, addresses)
        return [form.matrix.on_rect(*box) if form else box for box, form in zip(boxes, forms, strict=True)]

    def box_at(self, address: int) -> Box:
        calls.object_bounds(calls.handle(address), *self._to_four)
        box: Box = _FLOATS.unpack(self._buffer)
        return form.matrix.on_rect(*box) if (form := self.forms.get(address)) else box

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
