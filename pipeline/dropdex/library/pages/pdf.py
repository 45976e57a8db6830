"""Draws a PDF's page, and gives its words with their places in the picture."""

import math
from collections.abc import Iterable
from itertools import product

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import Image

from dropdex.library.pages.job import Job, check_page, not_shown, scale_for
from dropdex.library.pages.locating import WORD, Word, key

Box = tuple[float, float, float, float]  # Left, bottom, right and top, on the page.
_MAX_SCALE = 4  # In pixels for a point, on a small page.
_ASCENT, _DESCENT = 0.85, 0.25  # In ems. A font's own figures may reach over the neighbouring lines.


class Canvas:
    def __init__(self, document: pypdfium2.PdfDocument, number: int) -> None:
        self.document, self.page = document, document[number - 1]
        self._scale = min(_MAX_SCALE, scale_for(*self.page.get_size()))
        width, height = (math.ceil(side * self._scale) for side in self.page.get_size())
        self._to_pixel = pypdfium2.PdfPosConv(self.page, (0, 0, width, height, 0)).to_bitmap

    def render(self, paper: int = 255, *, forms: bool = True) -> Image.Image:
        fill = paper, paper, paper, 255
        bitmap = self.page.render(self._scale, may_draw_forms=forms, fill_color=fill, rev_byteorder=True)
        picture: Image.Image = bitmap.to_pil().convert("RGB")
        return picture

    def pixels(self, boxes: Iterable[Box], margin: int = 2) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of the picture's part that holds these boxes."""
        points = (self._to_pixel(x, y) for box in boxes for x, y in product(box[::2], box[1::2]))
        xs, ys = zip(*points, strict=True)
        return min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin

    def word(self, text_page: pypdfium2.PdfTextPage, text: str, span: range) -> Word:
        """Its box follows its baseline, however the text or the page is turned."""
        pdfium.FPDFText_GetMatrix(text_page, span[0], matrix := pdfium.FS_MATRIX())
        size = pdfium.FPDFText_GetFontSize(text_page, span[0])
        pdfium.FPDFText_GetCharOrigin(text_page, span[0], x := pdfium.c_double(), y := pdfium.c_double())
        origin, along = complex(x.value, y.value), complex(matrix.a, matrix.b) or 1
        along /= abs(along)
        boxes = (text_page.get_charbox(at) for at in (span[0], span[-1]))
        ink = [(complex(*point) - origin) / along for box in boxes for point in product(box[::2], box[1::2])]
        left, right = min(point.real for point in ink), max(point.real for point in ink)
        # Some fonts have their own scale, so the ink has the last word.
        tall = max(point.imag for point in ink)
        em = max(
            tall, min(abs(size) * math.hypot(matrix.c, matrix.d), 3 * max(tall, (right - left) / len(span)))
        )
        top, low = _ASCENT * em * 1j, -_DESCENT * em * 1j
        corners = (origin + along * each for each in (left + top, right + top, right + low, left + low))
        return Word(key(text), tuple(self._to_pixel(each.real, each.imag) for each in corners))


def draw(job: Job, data: bytes) -> tuple[Image.Image, list[Word], bool]:
    """Also whether the page may show text that is not among its words."""
    document = _open(job, data)
    check_page(job, len(document))
    canvas = Canvas(document, job.page)
    page, text = canvas.page, None
    annotations = (pdfium.FPDFPage_GetAnnot(page, at) for at in range(pdfium.FPDFPage_GetAnnotCount(page)))
    is_annotated = any(pdfium.FPDFAnnot_GetSubtype(each) != pdfium.FPDF_ANNOT_LINK for each in annotations)
    if is_annotated or job.has_hidden_text or job.masked_text or job.has_unread_pictures:
        from dropdex.library.pages.concealing import concealed  # It imports the reader, which takes long.

        picture, text, words = concealed(job, data, canvas)
    else:
        picture, words = canvas.render(), []
    if not job.texts[1]:
        return picture, [], False
    text_page = page.get_textpage()
    if text is None:
        codes = (pdfium.FPDFText_GetUnicode(text_page, at) for at in range(text_page.count_chars()))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    words += (canvas.word(text_page, each[0], range(*each.span())) for each in WORD.finditer(text))
    return picture, words, not words or any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))


def _open(job: Job, data: bytes) -> pypdfium2.PdfDocument:
    for password in (None, *job.passwords):
        try:
            document = pypdfium2.PdfDocument(data, password=password)
        except pypdfium2.PdfiumError as error:
            if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                raise
        else:
            document.init_forms()
            if document.formenv:
                pdfium.FPDF_RemoveFormFieldHighlight(document.formenv)
            return document
    raise not_shown(job, "no password in the settings opens it", "Add it to `passwords` under [pdf].")
