"""Reads what a page has besides its content: form fields, comments, links, and marks that are drawn on it."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.pdf.geometry import Box, around, centre, holds, overlap
from dropdex.readers.items import Item, Paragraph, Unseen, labelled
from dropdex.readers.visibility import REDACTED
from dropdex.text.cleaning import squeeze
from dropdex.text.secrets.fields import is_secret

_PAINTED = (
    pdfium.FPDF_ANNOT_FREETEXT,
    pdfium.FPDF_ANNOT_LINE,
    pdfium.FPDF_ANNOT_SQUARE,
    pdfium.FPDF_ANNOT_CIRCLE,
    pdfium.FPDF_ANNOT_POLYGON,
    pdfium.FPDF_ANNOT_POLYLINE,
    pdfium.FPDF_ANNOT_HIGHLIGHT,
    pdfium.FPDF_ANNOT_STAMP,
    pdfium.FPDF_ANNOT_INK,
    pdfium.FPDF_ANNOT_REDACT,
)
_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_NO_VALUE = (pdfium.FPDF_FORMFIELD_PUSHBUTTON, pdfium.FPDF_FORMFIELD_SIGNATURE)
_PASSWORD_FIELD = 1 << 13
_MAX_LABEL = 200
_OPAQUE = 255
_NOTHING = (ctypes.c_ushort * 2)(ord(" "), 0)  # An appearance that draws nothing.
_MAX_PATCHES = 500  # On one page. Each is compared with each character that it may cover.


class Patch(NamedTuple):
    """An area that hides the text below it, although PDFium does not paint it."""

    box: Box
    redacts: bool


class Text(NamedTuple):
    """Of a field, a text box, a stamp or a comment."""

    label: str
    text: str
    box: Box
    left_out: LeftOut | None


@dataclass
class Annotations:
    items: list[Item] = field(default_factory=list)
    links: list[tuple[Box, str]] = field(default_factory=list)
    fields: list[Box] = field(default_factory=list)
    values: list[tuple[Box, str]] = field(default_factory=list)  # Of the fields, as the page shows them.
    struck: list[Box] = field(default_factory=list)
    painted: list[Box] = field(default_factory=list)  # Where an annotation may hide text.
    patches: list[Patch] = field(default_factory=list)
    # For a picture of the page.
    texts: list[Text] = field(default_factory=list)
    comments: dict[int, bool] = field(default_factory=dict)  # By its number, whether each may hide something.
    passwords: list[Box] = field(default_factory=list)  # Fields whose value is never read.


def read_annotations(pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Annotations:
    found = Annotations()
    texts: list[tuple[str, str, Box, LeftOut | None]] = []
    whole, boxes = page.get_bbox(), set[Box]()
    for number, annotation in enumerate(_each(page)):
        kind, areas = pdfium.FPDFAnnot_GetSubtype(annotation), list(_areas(annotation))
        shown = not pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN and overlap(areas[0], whole)
        left_out = None if shown else LeftOut.HIDDEN_TEXT
        if shown:
            _add_areas(found, pdf, annotation, kind, areas)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            texts.append((*_field(pdf.formenv, annotation), areas[0], left_out))
            found.passwords += areas * (shown and _is_password(pdf.formenv, annotation))
            if (
                shown
                and pdf.formenv
                and pdfium.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) in _TICKED
            ):
                boxes.add(areas[0])
        elif kind not in (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):  # A pop-up repeats its parent.
            left_out = left_out if _draws_its_text(annotation, kind) else LeftOut.COMMENT
            texts.append(("", _entry(annotation, b"Contents"), areas[0], left_out))
            if left_out is LeftOut.COMMENT and kind != pdfium.FPDF_ANNOT_STRIKEOUT:  # The index has strikes.
                found.comments[number] = kind in _PAINTED
    del found.patches[_MAX_PATCHES:]
    items: dict[tuple[str, str, LeftOut | None], None] = {}
    for label, text, box, left_out in texts:
        if text and not left_out and _is_redacted(page, box, found, is_field=bool(label)):
            items[label, REDACTED, None] = None
            left_out = LeftOut.REDACTED
        if text:
            items[label, text, left_out] = None
            found.texts.append(Text(label, text, box, left_out))
        # A secret is known by its field's name, which the page does not show.
        if label and not left_out and (box in boxes or (text and not is_secret(label, text))):
            found.values.append((box, ("☒" if text else "☐") if box in boxes else text))
    if all(text == "☐" for _, text in found.values):
        found.values.clear()
    del found.values[_MAX_PATCHES:]
    found.items = [_item(*each) for each in items]
    return found


def _is_redacted(page: pypdfium2.PdfPage, box: Box, found: Annotations, is_field: bool) -> bool:
    if any(patch.redacts and holds(patch.box, centre(box)) for patch in found.patches):
        return True
    if not (is_field and any(holds(area, centre(box)) for area in found.painted[:_MAX_PATCHES])):
        return False
    from dropdex.readers.formats.pdf.shown.picture import Camera, is_black_box

    camera = Camera(page, box)
    return is_black_box(camera.shot(())[camera.window(box)])


def _item(label: str, text: str, left_out: LeftOut | None) -> Item:
    if left_out:
        return Unseen(left_out, f"{label}: {text}" if label else text)
    return labelled(label, text) if label else Paragraph(text)


def _each(page: pypdfium2.PdfPage) -> Iterator[object]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _areas(annotation: object) -> Iterator[Box]:
    """Its box. One that marks text has a box for each line."""
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    lines = 0
    while pdfium.FPDFAnnot_GetAttachmentPoints(annotation, lines, quad):
        lines += 1
        yield around([(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)])
    if not lines:
        pdfium.FPDFAnnot_GetRect(annotation, box)
        yield around([(box.left, box.bottom), (box.right, box.top)])


def _add_areas(
    found: Annotations, pdf: pypdfium2.PdfDocument, annotation: object, kind: int, areas: list[Box]
) -> None:
    if kind == pdfium.FPDF_ANNOT_WIDGET:
        found.fields += areas
    elif kind == pdfium.FPDF_ANNOT_STRIKEOUT:
        found.struck += areas
    elif kind == pdfium.FPDF_ANNOT_LINK and (url := _address(pdf, annotation)):
        found.links += ((box, url) for box in areas)
    elif kind in _PAINTED:
        found.painted += areas
        if kind == pdfium.FPDF_ANNOT_REDACT:  # It counts, even if nobody has applied it.
            found.patches += (Patch(box, redacts=True) for box in areas)
        elif kind == pdfium.FPDF_ANNOT_FREETEXT and not pdfium.FPDFAnnot_HasKey(annotation, b"AP"):
            if _is_filled(annotation):
                found.patches += (Patch(box, redacts=False) for box in areas)
            else:  # PDFium would fill it with black. This changes only its copy in memory.
                pdfium.FPDFAnnot_SetAP(annotation, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, _NOTHING)


def _is_filled(note: object) -> bool:
    """Whether a text box that leaves its drawing to the viewer has an opaque background."""
    *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    pdfium.FPDFAnnot_GetColor(note, pdfium.FPDFANNOT_COLORTYPE_Color, *channels)
    # PDFium gives black for a missing or empty colour, which means no background.
    return alpha.value == _OPAQUE and any(channel.value for channel in colour)


def _draws_its_text(annotation: object, kind: int) -> bool:
    """The text of a stamp that has a pop-up is a comment on it."""
    is_stamp = kind == pdfium.FPDF_ANNOT_STAMP and not pdfium.FPDFAnnot_HasKey(annotation, b"Popup")
    return bool(is_stamp or kind == pdfium.FPDF_ANNOT_FREETEXT)


def _address(pdf: pypdfium2.PdfDocument, link: object) -> str:
    action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(link))
    size = pdfium.FPDFAction_GetURIPath(pdf, action, None, 0) if action else 0
    if size:
        pdfium.FPDFAction_GetURIPath(pdf, action, buffer := ctypes.create_string_buffer(size), size)
    return squeeze(buffer.value.decode("utf-8", "replace")) if size else ""


def _field(form: object, widget: object) -> tuple[str, str]:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # Tools that merge PDFs often lose the form and keep its widgets.
        value = _entry(widget, b"V")
        return _entry(widget, b"TU") or _entry(widget, b"T"), "" if value == "Off" else value
    if kind in _NO_VALUE or _is_password(form, widget):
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


def _is_password(form: object, widget: object) -> bool:
    is_text = form and pdfium.FPDFAnnot_GetFormFieldType(form, widget) == pdfium.FPDF_FORMFIELD_TEXTFIELD
    return bool(is_text and pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FIELD)


def _entry(annotation: object, key: bytes) -> str:
    return _text(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _text(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return squeeze(buffer.raw.decode("utf-16-le", "replace"))
