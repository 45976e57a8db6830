"""PDF, page by page, on PDFium."""

import logging
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.blocks import Block
from dropdex.errors import Problem, Unreadable
from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats import NEEDS_OCR, ocr_installed
from dropdex.readers.layout import Passage, arrange
from dropdex.readers.pdf import integrity, margins, scans
from dropdex.readers.pdf.annotations import annotations
from dropdex.readers.pdf.bookmarks import Headings
from dropdex.readers.pdf.salvage import DAMAGED, Salvage, needs_password
from dropdex.readers.pdf.text_layer import TextLayer, text_layer

_XFA = Problem("unsupported", "is an XFA form, whose content dropdex does not read.", "Print it to a PDF.")
_PORTFOLIO = Problem("unsupported", "is a portfolio, whose files dropdex does not open.", "Extract them.")

# It advises another build for every form that also has XFA, whose fields it reads all the same.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)


def blocks(source: Source, document: Document) -> Iterator[Block]:
    if source.first_page == 1:
        integrity.refuse_if_cut_short(source.data)
        if not integrity.streams_are_sound(source):
            document.warn(DAMAGED)
    pdf = _open(source)
    if pdf is None:
        yield from _salvaged(source, document)
        return
    with closing(pdf):
        check_pages(len(pdf), source.reading)
        document.details["pages"] = str(len(pdf))
        if source.first_page == 1 and pdf.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            document.warn(_XFA)
        if source.first_page == 1 and pdf.count_attachments() and b"/Collection" in source.data:
            document.warn(_PORTFOLIO)
        pages = _Pages(pdf, source, document)
        for number in document.pages(source.first_page, len(pdf)):
            yield from pages.blocks(number)


def _open(source: Source) -> pypdfium2.PdfDocument | None:
    passwords = source.reading.pdf.passwords
    for password in (None, *passwords):
        try:
            pdf = pypdfium2.PdfDocument(source.data, password=password)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_SECURITY:
                message = "is locked by a certificate or by rights management."
                raise Unreadable("needs_password", message, "Save a copy without that protection.") from None
            if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                return None
        else:
            pdf.init_forms()
            return pdf
    raise needs_password(bool(passwords))


def _salvaged(source: Source, document: Document) -> Iterator[Block]:
    salvage = Salvage(source)
    check_pages(len(salvage.pages), source.reading)
    document.warn(DAMAGED)
    for number in document.pages(source.first_page, len(salvage.pages)):
        yield from salvage.blocks(number, document)


class _Sheet(NamedTuple):
    """What is learnt of a page once, for its own reading and for its neighbours'."""

    layer: TextLayer
    state: scans.State
    marginals: list[margins.Marginal]
    notes: list[tuple[str, str]]


class _Pages:
    def __init__(self, pdf: pypdfium2.PdfDocument, source: Source, document: Document) -> None:
        self._pdf, self._source, self._document = pdf, source, document
        self._headings = Headings(pdf, source.first_page)
        self._salvage = Salvage(source)
        self._sheets: dict[int, _Sheet | None] = {}

    def blocks(self, number: int) -> Iterator[Block]:
        self._sheets.pop(number - margins.REACH - 1, None)
        sheet = self._sheet(number)
        if sheet is None:
            self._document.warn(DAMAGED, number)
        passages = self._passages(number, sheet) if sheet and sheet.state != "garbled" else []
        if sheet and sheet.state in ("pictured", "garbled"):
            passages += self._recognised(number, sheet.layer if sheet.state == "pictured" else None)
        yield from self._headings.blocks(passages, number)
        if sheet is None or sheet.state == "blank":
            yield from self._salvage.blocks(number, self._document, self._headings.trail)
        for note in sheet.notes if sheet else ():
            yield Block("row", cells=(note,), headings=self._headings.trail, page=number)

    def _passages(self, number: int, sheet: _Sheet) -> list[Passage]:
        running = []
        if sheet.marginals:
            reach = range(max(1, number - margins.REACH), min(len(self._pdf), number + margins.REACH) + 1)
            nearby = {n - number: other.marginals for n in reach if n != number and (other := self._sheet(n))}
            running = margins.running(sheet.marginals, nearby)
        dropped = set(map(id, running))
        kept = (
            [piece for piece in pieces if id(piece) not in dropped] for pieces in sheet.layer.turns.values()
        )
        return [passage for pieces in kept for passage in arrange(pieces, drawn=True)]

    def _recognised(self, number: int, known: TextLayer | None) -> list[Passage]:
        if not ocr_installed():
            self._document.warn(NEEDS_OCR, number)
            return []
        try:
            with closing(self._pdf[number - 1]) as page:
                return scans.recognise(page, number, known, self._source, self._document)
        except Unreadable as error:
            self._document.warn(error.problem, number)
            return []

    def _sheet(self, number: int) -> _Sheet | None:
        if number not in self._sheets:
            try:
                with closing(self._pdf[number - 1]) as page:
                    layer = text_layer(page)
                    state, notes = scans.state_of(page, layer), list(annotations(self._pdf, page))
                self._sheets[number] = _Sheet(
                    layer, state, margins.marginals(layer, state == "pictured"), notes
                )
            except pypdfium2.PdfiumError:
                self._sheets[number] = None
        return self._sheets[number]
