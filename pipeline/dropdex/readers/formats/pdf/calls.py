"""The PDFium functions that run for every word or object of a page.

pypdfium2's bindings check each argument and release the GIL, which takes longer than these functions do.
Here an argument must be an int, a `Handle` or the result of `ctypes.byref`.
"""

import ctypes
from typing import Any

import pypdfium2.raw as pdfium


class Handle(ctypes.c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and pass that on as 32 bits."""


def handle(raw: Any) -> Handle:
    return ctypes.cast(raw, Handle)


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Any:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result))


loose_box = _unchecked(pdfium.FPDFText_GetLooseCharBox)
ink_box = _unchecked(pdfium.FPDFText_GetCharBox)
char_matrix = _unchecked(pdfium.FPDFText_GetMatrix)
char_origin = _unchecked(pdfium.FPDFText_GetCharOrigin)
font_size = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
font_info = _unchecked(pdfium.FPDFText_GetFontInfo)
is_generated = _unchecked(pdfium.FPDFText_IsGenerated)
is_unmapped = _unchecked(pdfium.FPDFText_HasUnicodeMapError)
page_object = _unchecked(pdfium.FPDFPage_GetObject, Handle)
object_type = _unchecked(pdfium.FPDFPageObj_GetType)
object_bounds = _unchecked(pdfium.FPDFPageObj_GetBounds)
object_matrix = _unchecked(pdfium.FPDFPageObj_GetMatrix)
fill_colour = _unchecked(pdfium.FPDFPageObj_GetFillColor)
form_size = _unchecked(pdfium.FPDFFormObj_CountObjects)
form_object = _unchecked(pdfium.FPDFFormObj_GetObject, Handle)
draw_mode = _unchecked(pdfium.FPDFPath_GetDrawMode)
segment_count = _unchecked(pdfium.FPDFPath_CountSegments)
segment = _unchecked(pdfium.FPDFPath_GetPathSegment, Handle)
segment_point = _unchecked(pdfium.FPDFPathSegment_GetPoint)
segment_type = _unchecked(pdfium.FPDFPathSegment_GetType)
