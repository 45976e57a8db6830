"""Finds the areas of a page that are painted, and so may hide the text below them or of their colour."""

import ctypes
import math
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import Box, around
from dropdex.readers.formats.pdf.objects import Form, Graphic, PageObjects, matrix
from dropdex.readers.visibility import Colour

_THIN = 2.5  # In points. A line that is no thicker underlines or strikes out text, and does not hide it.
_RECTANGLE = 5  # Segments.


class Cover(NamedTuple):
    order: int  # The number of text objects that are drawn before it.
    box: Box
    colour: Colour | None = None  # Only of a filled path. What else shows is known only by rendering.
    is_solid: bool = False  # Its colour fills the whole box.
    is_picture: bool = False


def covers(objects: PageObjects, has_layers: bool) -> Iterator[Cover]:
    for graphic in objects.graphics:
        box = graphic.box
        if box[3] - box[1] <= _THIN or box[2] - box[0] <= _THIN:
            continue
        order, item, kind = graphic.texts_before, graphic.handle, graphic.kind
        form = objects.forms.get(graphic.address)
        if kind != pdfium.FPDF_PAGEOBJ_PATH:
            yield Cover(order, box, is_picture=kind == pdfium.FPDF_PAGEOBJ_IMAGE)
        elif graphic.filled:
            inside = clipped(item, form, box)
            is_solid = (
                inside is not None
                and graphic.segments <= _RECTANGLE
                and not (calls.has_transparency(item) or (has_layers and may_be_in_layer(item, form)))
            )
            yield Cover(order, inside or box, objects.fill(item)[0], is_solid)
        elif graphic.stroked and _pen_width(graphic, form) > _THIN:
            yield Cover(order, box)


def may_be_in_layer(item: calls.Handle, form: Form | None) -> bool:
    """Whether the object may be optional content. PDFium does not tell that of a form."""
    name, size = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
    room = ctypes.c_ulong(ctypes.sizeof(name))
    for index in range(calls.mark_count(item)):
        calls.mark_name(calls.mark(item, index), name, room, ctypes.byref(size))
        if list(name) == [*b"OC\0"]:
            return True
    return form is not None


def clipped(item: calls.Handle, form: Form | None, box: Box) -> Box | None:
    """What the clipping paths of the object and its forms leave of the box. None if one is no rectangle."""
    clip = calls.handle(calls.clip_path(item))
    for path in range(calls.clip_count(clip)):
        size = calls.clip_segment_count(clip, path)
        if not 0 < size <= _RECTANGLE:
            return None
        edges = around([_point(calls.clip_segment(clip, path, index)) for index in range(size)])
        left, bottom, right, top = form.matrix.on_rect(*edges) if form else edges
        box = max(left, box[0]), max(bottom, box[1]), min(right, box[2]), min(top, box[3])
    return clipped(form.handle, form.outer, box) if form else box


def _point(segment: int) -> tuple[float, float]:
    x, y = ctypes.c_float(), ctypes.c_float()
    calls.segment_point(calls.handle(segment), ctypes.byref(x), ctypes.byref(y))
    return x.value, y.value


def _pen_width(path: Graphic, form: Form | None) -> float:
    calls.stroke_width(path.handle, ctypes.byref(width := ctypes.c_float()))
    a, b, c, d, _, _ = matrix(path.handle, form).get()
    return width.value * math.sqrt(abs(a * d - b * c))
