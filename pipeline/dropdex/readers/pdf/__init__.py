"""PDF, page by page, on PDFium."""

from collections.abc import Iterator

import pypdfium2

from dropdex.blocks import Block
from dropdex.errors import Unreadable
from dropdex.readers.cleaning import squeeze
from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats import NEEDS_OCR


def blocks(source: Source, document: Document) -> Iterator[Block]:
    for password in (None, *source.reading.pdf.passwords):
        try:
            pdf = pypdfium2.PdfDocument(source.data, password=password)
            break
        except pypdfium2.PdfiumError as error:
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise
    else:
        remedy = "Add it under [pdf] passwords, or save a copy without one."
        raise Unreadable("needs_password", "needs a password.", remedy)
    check_pages(len(pdf), source.reading)
    for page in document.pages(source.first_page, len(pdf)):
        if text := squeeze(pdf[page - 1].get_textpage().get_text_range()):
            yield Block("paragraph", text, page=page)
        else:
            document.warn(NEEDS_OCR, page)
