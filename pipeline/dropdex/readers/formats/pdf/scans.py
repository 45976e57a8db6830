"""Finds and renders pages that need OCR: scans, text drawn as outlines, and garbled fonts."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, Literal

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.document import Source, check_pixels
from dropdex.readers.formats.pdf.geometry import Box, overlap
from dropdex.readers.formats.pdf.margins import MARGIN
from dropdex.readers.formats.pdf.pictures import Image
from dropdex.readers.formats.pdf.text_layer import TextLayer
from dropdex.readers.layout.pieces import Line, group_lines

_FEW_CHARACTERS = 120  # Less text than this is only a stamp, a caption or a signature line.
_SAMPLE = 5_000  # In characters. So many show whether a page is garbled.
_MANY_PATHS = 150
_MANY_SEGMENTS = 1_000
_MEANINGLESS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]|\\(cid:\\d+\\)")
# Formula fonts use this range for symbols and parts of tall brackets.
_SYMBOLS = re.compile("[ \uf000-\uf8ff]")
_SMALL_LETTERS = re.compile("[a-z]{4}")
_NOT_LATIN = bytes(code for code in range(128) if not chr(code).isalpha())
_VOWELS = b"AEIOUYaeiouy"
_GARBLED = 0.4  # The share of meaningless characters in a garbled page or line.
_GARBLED_IF_LONG = 0.25  # The same, for a page with more than a line or two.
_MOSTLY_UNMAPPED = 0.5  # Of the page's words.
_READABLE_VOWELS = 0.28  # Of the Latin letters. Prose has more.
_MIN_PLAIN = 0.6  # The share of letters, digits and spaces in readable text.
_MOSTLY_LATIN = 0.7  # Of the characters.
_FEW_VOWELS = 0.15  # Of the Latin letters. Text with fewer has its letters exchanged.
_LARGE_PICTURES = 0.25  # Of the page's area, where it has a little text, such as a stamp.
_ANY_PICTURES = 0.01  # Of the page's area, where it has no text.
_MIN_RESOLUTION = 2  # In pixels per point, for what is drawn on a coarse picture.
_A4_SHAPE = 1.4  # Height by width. Any page gets as many pixels as an A4 page.


# "scanned": the page may show text that its text layer lacks. "blank": PDFium finds no objects on it.
State = Literal["text", "scanned", "garbled", "blank"]


def _meaningless(text: str) -> list[str]:
    """The first test is the quick one, and most pages pass it."""
    is_sound = text.isprintable() and "\ufffd" not in text and "(cid:" not in text
    return [] if is_sound else _MEANINGLESS.findall(text)


def _is_garbled(text: str, suspect: bool, layer: TextLayer) -> bool:
    meaningless = len(_meaningless(text)) / len(text) if suspect else 0
    if meaningless > _GARBLED or (meaningless > _GARBLED_IF_LONG and len(text) > 100):
        return True
    letters = text.encode("ascii", "ignore").translate(None, _NOT_LATIN)
    vowels = (len(letters) - len(letters.translate(None, _VOWELS))) / max(len(letters), 1)
    if layer.unmapped > _MOSTLY_UNMAPPED:
        # PDFium then gives glyph numbers, which in some fonts happen to be right.
        plain = len(letters) + sum(map(str.isdigit, text)) + text.count(" ")
        readable = vowels > _READABLE_VOWELS and sum(map(str.islower, letters.decode())) > len(letters) / 4
        return len(text) > 10 and (plain < _MIN_PLAIN * len(text) or (len(letters) > 20 and not readable))
    return (
        len(letters) > max(200, _MOSTLY_LATIN * len(text)) and vowels < _FEW_VOWELS and len(set(letters)) > 15
    )


def _is_garbled_line(line: Line) -> bool:
    """Whether the line is in a garbled font."""
    text = _SYMBOLS.sub("", "".join(piece.text for piece in line))
    spaces = text.count("\x03")  # In most fonts, glyph 3 is the space.
    return len(text) >= 20 and (len(_meaningless(text)) > _GARBLED * len(text) or spaces > 2)


def _is_sound(text: str) -> bool:
    """As a form's label is, beside a value in a garbled font. Such a font has no spaces or small letters."""
    return not _meaningless(text) and _SMALL_LETTERS.search(text) is not None


def state_of(page: pypdfium2.PdfPage, layer: TextLayer) -> State:
    """Classify the page. Also removes garbled lines from `layer`, so that OCR reads them instead."""
    text = "".join([piece.text for piece in layer.main])
    suspect = bool(_meaningless(text))
    if _is_garbled(text[:_SAMPLE], suspect, layer):
        return "garbled"
    if suspect and (
        lost := {id(piece) for line in group_lines(layer.main) if _is_garbled_line(line) for piece in line}
    ):
        layer.main[:] = [piece for piece in layer.main if id(piece) not in lost or _is_sound(piece.text)]
        return "scanned"
    if (total := len(text)) > 6 * _FEW_CHARACTERS:
        return "text"
    top, bottom = layer.extent
    margin = MARGIN * (bottom - top)
    body = sum(len(piece.text) for piece in layer.main if top + margin < piece.middle < bottom - margin)
    if body >= _FEW_CHARACTERS:
        return "text"
    if not pdfium.FPDFPage_CountObjects(page) and not pdfium.FPDFPage_GetAnnotCount(page):
        return "blank"
    covered = paths = segments = 0.0
    for item, scale in _objects(page):
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            covered += _area(item) * scale
        elif item.type == pdfium.FPDF_PAGEOBJ_TEXT and not total and not layer.unseen:
            left, low, right, high = item.get_bounds()
            if right - left > 3 * (high - low) > 6:  # The page shows words, but the font maps them to spaces.
                return "garbled"
        elif item.type == pdfium.FPDF_PAGEOBJ_PATH:
            count = pdfium.FPDFPath_CountSegments(item)
            paths += count > 8  # Lines and boxes have fewer segments; a letter has more.
            segments += count if count > 8 else 0
    share = covered / max(math.prod(page.get_size()), 1)
    if total:
        return "scanned" if share >= _LARGE_PICTURES or (not body and paths > _MANY_PATHS) else "text"
    return "scanned" if share >= _ANY_PICTURES or paths >= 10 or segments >= _MANY_SEGMENTS else "text"


def render(page: pypdfium2.PdfPage, source: Source, blanks: Iterable[Box], image: Image | None = None) -> Any:
    """The grey pixels of the page, or of one picture's place on it, with nothing in the `blanks`."""
    for item, _ in _objects(page):
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            check_pixels(math.prod(item.get_px_size()), source.reading)
    import numpy as np

    from dropdex.readers import ocr

    whole = page.get_bbox()
    (width, height), box = (image.size, image.box) if image else (page.get_size(), whole)
    scale = ocr.MAX_SIDE / max(math.sqrt(_A4_SHAPE * width * height), max(width, height) / 8)
    scale = min(scale, max(image.resolution, _MIN_RESOLUTION)) if image else scale
    crop = [abs(edge - limit) for edge, limit in zip(box, whole, strict=True)]
    turn = -page.get_rotation() % 360 if image else 0
    with closing(page.render(scale, turn, crop, grayscale=True, may_draw_forms=False)) as bitmap:
        pixels = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()
        to_bitmap, paper = bitmap.get_posconv(page).to_bitmap, np.median(pixels[::8, ::8])
        for left, bottom, right, top in (each for each in blanks if overlap(each, box)):
            corners = zip(to_bitmap(left, top), to_bitmap(right, bottom), strict=True)
            xs, ys = (sorted(max(0, n) for n in pair) for pair in corners)
            pixels[ys[0] : ys[1] + 1, xs[0] : xs[1] + 1] = paper
    return pixels


def _objects(page: pypdfium2.PdfPage) -> Iterator[tuple[pypdfium2.PdfObject, float]]:
    """Each object, with the factor by which the forms around it scale its area."""
    scales = [1.0]
    for item in page.get_objects():
        del scales[item.level + 1 :]
        yield item, scales[-1]
        if item.type == pdfium.FPDF_PAGEOBJ_FORM:
            scales.append(scales[-1] * _area(item))


def _area(item: pypdfium2.PdfObject) -> float:
    matrix = item.get_matrix()
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))
