"""The PDFium functions that run for every word or object of a page.

pypdfium2's bindings check each argument and release the GIL, which takes longer than these functions do.
Here an argument must be an int, a `Handle`, or the result of `handle` or `ctypes.byref`.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import pypdfium2.raw as pdfium

_BATCH = 1_024  # Calls that are made in one go.
_RECORD = 16  # In bytes: the four numbers of a box or a colour.
_ZEROS = bytes(_RECORD)


class Handle(ctypes.c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and pass that on as 32 bits."""


# From an address. It is quicker to make and to pass than an instance of `Handle`.
handle: Callable[[int], Handle] = ctypes.c_void_p.from_param  # type: ignore[assignment]


def handle_of(raw: Any) -> Handle:
    return handle(ctypes.addressof(raw.contents))


def records(
    function: Any,
    items: Sequence[Any],
    *,
    on: Sequence[Handle] = (),
    pointers: int = 4,
    unset: bytes = _ZEROS,
) -> bytes:
    """What `function(*on, item, *pointers)` writes for each item, as four numbers. No Python runs between calls.

    A call that fails leaves its record as `unset`.
    """
    room, to_numbers = _room()
    parts = []
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        used = room[: len(batch) * _RECORD]
        used[:] = unset * len(batch)
        deque(map(function, *map(repeat, on), batch, *to_numbers[:pointers]), maxlen=0)
        parts.append(bytes(used))
    return b"".join(parts)


@cache
def _room() -> tuple[memoryview, list[list[object]]]:
    """For a batch of records, with pointers to their numbers. One is enough, as PDFium runs on one thread."""
    room = ctypes.create_string_buffer(_BATCH * _RECORD)
    to_numbers: list[object] = [ctypes.byref(room, at) for at in range(0, len(room), _RECORD // 4)]
    return memoryview(room).cast("B"), [to_numbers[at::4] for at in range(4)]


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Any:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result))


loose_box = _unchecked(pdfium.FPDFText_GetLooseCharBox, None)
ink_box = _unchecked(pdfium.FPDFText_GetCharBox)
char_matrix = _unchecked(pdfium.FPDFText_GetMatrix)
char_origin = _unchecked(pdfium.FPDFText_GetCharOrigin)
font_size = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
font_info = _unchecked(pdfium.FPDFText_GetFontInfo)
is_generated = _unchecked(pdfium.FPDFText_IsGenerated)
is_unmapped = _unchecked(pdfium.FPDFText_HasUnicodeMapError)
text_object = _unchecked(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
page_object = _unchecked(pdfium.FPDFPage_GetObject, ctypes.c_void_p)
# It takes an address.
object_type: Any = ctypes.cast(pdfium.FPDFPageObj_GetType, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p))
object_bounds = _unchecked(pdfium.FPDFPageObj_GetBounds)
object_matrix = _unchecked(pdfium.FPDFPageObj_GetMatrix)
fill_colour = _unchecked(pdfium.FPDFPageObj_GetFillColor)
form_size = _unchecked(pdfium.FPDFFormObj_CountObjects)
form_object = _unchecked(pdfium.FPDFFormObj_GetObject, ctypes.c_void_p)
has_transparency = _unchecked(pdfium.FPDFPageObj_HasTransparency)
stroke_width = _unchecked(pdfium.FPDFPageObj_GetStrokeWidth)
set_active = _unchecked(pdfium.FPDFPageObj_SetIsActive)
transform = _unchecked(pdfium.FPDFPageObj_Transform, None)
mark_count = _unchecked(pdfium.FPDFPageObj_CountMarks)
mark = _unchecked(pdfium.FPDFPageObj_GetMark, Handle)
mark_name = _unchecked(pdfium.FPDFPageObjMark_GetName)
clip_path = _unchecked(pdfium.FPDFPageObj_GetClipPath, ctypes.c_void_p)
clip_count = _unchecked(pdfium.FPDFClipPath_CountPaths)
clip_segment_count = _unchecked(pdfium.FPDFClipPath_CountPathSegments)
clip_segment = _unchecked(pdfium.FPDFClipPath_GetPathSegment, ctypes.c_void_p)
render_mode = _unchecked(pdfium.FPDFTextObj_GetTextRenderMode)
object_font = _unchecked(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)
object_font_size = _unchecked(pdfium.FPDFTextObj_GetFontSize)
font_name = _unchecked(pdfium.FPDFFont_GetBaseFontName)
image_size = _unchecked(pdfium.FPDFImageObj_GetImagePixelSize)
draw_mode = _unchecked(pdfium.FPDFPath_GetDrawMode)
segment_count = _unchecked(pdfium.FPDFPath_CountSegments)
segment = _unchecked(pdfium.FPDFPath_GetPathSegment, ctypes.c_void_p)
segment_point = _unchecked(pdfium.FPDFPathSegment_GetPoint)
segment_type = _unchecked(pdfium.FPDFPathSegment_GetType)
