"""Reads filled form fields and comments, which are not in a page's text layer."""

import ctypes
from collections.abc import Callable, Iterator

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf.geometry import Box
from dropdex.text.cleaning import squeeze

_SKIPPED = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)  # A pop-up repeats its parent's text.
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_NO_VALUE = (pdfium.FPDF_FORMFIELD_PUSHBUTTON, pdfium.FPDF_FORMFIELD_SIGNATURE)
_PASSWORD_FIELD = 1 << 13
_MAX_LABEL = 200


def annotations(pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[tuple[str, str]]:
    """Yield the label and value of each annotation, without duplicates."""
    seen = set()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            kind = pdfium.FPDFAnnot_GetSubtype(annotation)
            if kind in _SKIPPED or pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
                continue
            if kind == pdfium.FPDF_ANNOT_WIDGET:
                label, value = _field(pdf.formenv, annotation)
            else:
                label, value = "Comment", _entry(annotation, b"Contents")
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)
        if value and (label, value) not in seen:
            seen.add((label, value))
            yield label, value


def areas(page: pypdfium2.PdfPage, kind: int) -> Iterator[Box]:
    """The boxes of the annotations of one kind. One that marks text has a box for each line."""
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            if pdfium.FPDFAnnot_GetSubtype(annotation) != kind:
                continue
            lines = pdfium.FPDFAnnot_CountAttachmentPoints(annotation)
            for line in range(lines):
                pdfium.FPDFAnnot_GetAttachmentPoints(annotation, line, quad)
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                yield min(xs), min(ys), max(xs), max(ys)
            if not lines and pdfium.FPDFAnnot_GetRect(annotation, box):
                yield box.left, min(box.bottom, box.top), box.right, max(box.bottom, box.top)
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _field(form: object, widget: object) -> tuple[str, str]:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # Tools that merge PDFs often lose the form and keep its widgets.
        value = _entry(widget, b"V")
        return _entry(widget, b"TU") or _entry(widget, b"T"), "" if value == "Off" else value
    if kind in _NO_VALUE or (
        kind == pdfium.FPDF_FORMFIELD_TEXTFIELD
        and pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FIELD
    ):
        return "", ""
    label = _text(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    label = label or _text(pdfium.FPDFAnnot_GetFormFieldName, form, widget).rpartition(".")[2].removesuffix(
        "[0]"
    )
    label = label[-_MAX_LABEL:].rstrip(".: ")
    if kind in _TICKED:
        ticked = pdfium.FPDFAnnot_IsChecked(form, widget)
        return label, _text(pdfium.FPDFAnnot_GetFormFieldExportValue, form, widget) or "Yes" if ticked else ""
    chosen = [
        _text(pdfium.FPDFAnnot_GetOptionLabel, form, widget, option)
        for option in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
        if pdfium.FPDFAnnot_IsOptionSelected(form, widget, option)
    ]
    return label, ", ".join(filter(None, chosen)) or _text(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)


def _entry(annotation: object, key: bytes) -> str:
    return _text(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _text(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return squeeze(buffer.raw.decode("utf-16-le", "replace"))
