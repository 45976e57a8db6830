"""Reads a PDF page by page."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.errors import Problem, Unreadable
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile, Source, check_pages
from dropdex.readers.formats import NEEDS_OCR, ocr_installed
from dropdex.readers.formats.pdf import integrity, margins, pictures, scans, tables
from dropdex.readers.formats.pdf.annotations import Annotations, read_annotations
from dropdex.readers.formats.pdf.bookmarks import Bookmarks
from dropdex.readers.formats.pdf.fallback import DAMAGED, FallbackReader, needs_password
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.fields import with_fields
from dropdex.readers.formats.pdf.geometry import upright
from dropdex.readers.formats.pdf.properties import properties
from dropdex.readers.formats.pdf.sections import Sections
from dropdex.readers.formats.pdf.text_layer import TextLayer, text_layer
from dropdex.readers.items import Item, Picture, Place
from dropdex.readers.layout import Layout, Piece, TextBlock
from dropdex.readers.layout.hyphens import Spelling, mark_hyphenation
from dropdex.readers.pictures import nearby

_XFA = Problem("unsupported", "is an XFA form, whose content dropdex does not read.", "Print it to a PDF.")
_PORTFOLIO = Problem("unsupported", "is a portfolio, whose files dropdex does not open.", "Extract them.")
_AHEAD_PAGES = 12  # A job that reads fewer does not read ahead.
_AHEAD_SECONDS = 0.1  # Slow pages gain nothing, and would delay the worker's report of its progress.

# pypdfium2 logs a warning for every form with XFA, although it reads the fields correctly.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    if source.first_page == 1:
        integrity.refuse_if_cut_short(source.data)
        if not integrity.streams_are_valid(source):
            document.warn(DAMAGED)
    pdf = _open(source)
    if pdf is None:
        fallback = FallbackReader(source)
        check_pages(len(fallback.pages), source.reading)
        document.warn(DAMAGED)
        source = replace(source, data=fallback.repaired() or b"")
        if (pdf := _open(source)) is None:
            for number in document.pages(source.first_page, len(fallback.pages)):
                yield Place(number)
                yield from fallback.items(number, document)
            return
    with closing(pdf):
        check_pages(len(pdf), source.reading)
        document.details["pages"] = str(len(pdf))
        document.properties = properties(pdf)
        if source.first_page == 1 and pdf.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            document.warn(_XFA)
        if source.first_page == 1 and pdf.count_attachments() and b"/Collection" in source.data:
            document.warn(_PORTFOLIO)
        pages = _Pages(pdf, source, document)
        for number in document.pages(source.first_page, len(pdf)):
            yield from pages.items(number)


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


@dataclass
class _PageInfo:
    """Cached analysis of a page. Nearby pages use it to find repeated headers and footers."""

    layer: TextLayer
    state: scans.State
    candidates: list[margins.Candidate]
    annotations: Annotations
    spelling: Spelling
    running: margins.Running | None = None


class _Pages:
    def __init__(self, pdf: pypdfium2.PdfDocument, source: Source, document: ParsedFile) -> None:
        self._pdf, self._source, self._document = pdf, source, document
        self._sections = Sections(
            Bookmarks(pdf, self._text, self._redactions), lambda number: self._page(number).blocks
        )
        self._fallback = FallbackReader(source)
        self._features = Features(source, self._fallback)
        self._page_infos: dict[int, _PageInfo | None] = {}
        self._ahead: dict[int, _PageInfo | None] = {}  # Analysed, and not asked for yet.
        self._last: tuple[int, tables.Page] | None = None
        self._continuation = tables.Continuation(source.data, lambda number: self._page(number).edges)

    def items(self, number: int) -> Iterator[Item]:
        self._read_ahead(number)
        info = self._page_info(number)
        if info is None:
            self._document.warn(DAMAGED, number)
        for problem in info.layer.problems if info and info.state != "garbled" else ():
            self._document.warn(problem, number)
        page, last = self._page(number), self._last
        page.follow(lambda: last[1] if last and last[0] == number - 1 else self._page(number - 1))
        self._last = number, page
        before, parts = self._continuation.before(number, page.edges), page.blocks
        if info and info.state in ("scanned", "garbled"):
            parts = [*parts, *self._recognised(number, info)]
        _, header, footer = info.running if info and info.running else ([], [], [])
        shown = self._pictures(parts, number, info)
        for item in self._sections.items(parts, number, header, parts is not page.blocks, shown):
            yield from page.items(item, before) if isinstance(item, Layout) else [item]
        if info is None or info.state == "blank":
            yield from self._fallback.items(number, self._document)
        if info:
            yield from (*info.annotations.items, *info.layer.unseen)
        yield Place(number)
        yield from footer

    def _text(self, number: int) -> str:
        return " ".join(piece.text for piece in info.layer.main) if (info := self._page_info(number)) else ""

    def _redactions(self, number: int) -> list[str]:
        unseen = info.layer.unseen if (info := self._page_info(number)) else []
        return [str(each.content) for each in unseen if each.what is LeftOut.REDACTED]

    def _page(self, number: int) -> tables.Page:
        for other in [n for n in self._page_infos if abs(n - number) > margins.NEARBY_PAGES]:
            del self._page_infos[other]
        info = self._page_info(number)
        if info is None or info.state == "garbled":
            return tables.Page(number, {}, [], (0, 0))
        mark_hyphenation(
            info.spelling, lambda: [info.spelling, *(o.spelling for o in self._nearby(number).values())]
        )
        turns = self._without_margins(number, info)
        for turn in [*turns][:1] if info.annotations.values else ():
            turns[turn] = with_fields(turns[turn], info.annotations.values, turn)
        return tables.Page(number, turns, info.layer.rules, info.layer.extent)

    def _nearby(self, number: int) -> dict[int, _PageInfo]:
        """The pages around this one, by their distance from it."""
        first = max(1, number - margins.NEARBY_PAGES)
        last = min(len(self._pdf), number + margins.NEARBY_PAGES)
        return {
            n - number: info for n in range(first, last + 1) if n != number and (info := self._page_info(n))
        }

    def _margins(self, number: int, info: _PageInfo) -> margins.Running:
        if not info.running:
            nearby = self._nearby(number) if info.candidates else {}
            info.running = margins.running(
                info.candidates, {n: each.candidates for n, each in nearby.items()}
            )
        return info.running

    def _without_margins(self, number: int, info: _PageInfo) -> dict[int, list[Piece]]:
        dropped = set(map(id, self._margins(number, info).pieces))
        return {
            turn: [piece for piece in pieces if id(piece) not in dropped]
            for turn, pieces in info.layer.turns.items()
        }

    def _recognised(self, number: int, info: _PageInfo) -> list[TextBlock]:
        if not ocr_installed():
            self._document.warn(NEEDS_OCR, number)
            return []
        try:
            pixels = self._render(number, info)
        except Unreadable as error:
            self._document.warn(error.problem, number)
            return []
        from dropdex.readers import ocr

        return ocr.recognise(pixels, number, self._document)

    def _pictures(
        self, blocks: list[TextBlock], number: int, info: _PageInfo | None
    ) -> dict[int, list[Picture]]:
        # OCR reads a scan as a whole. Without it, the warning alone names a page that has no text.
        if not (info and info.layer.images) or (info.state != "text" and (ocr_installed() or not blocks)):
            return {}
        earlier, later = (
            {each.key for n in near if (other := self._page_info(n)) for each in other.layer.images}
            for near in nearby(number, len(self._pdf))
        )
        layer, found = info.layer, defaultdict(list)
        turns, (top, bottom) = next(iter(layer.turns), 0), layer.extent
        margin = margins.MARGIN * (bottom - top)
        boxes = [upright(each.box, turns) for each in layer.images]
        for at in sorted(range(len(boxes)), key=lambda at: (boxes[at][1], boxes[at][0])):
            image, (_, start, _, end) = layer.images[at], boxes[at]
            picture = Picture(image.key, image.size, render=partial(self._render, number, info, at))
            decorates = image.is_behind_text or end < top + margin or start > bottom - margin
            found[pictures.place(blocks, boxes[at])].append(
                picture._replace(decorates=decorates, earlier=image.key in earlier, later=image.key in later)
            )
        return found

    def _render(self, number: int, info: _PageInfo, at: int | None = None) -> Any:
        """The page or one of its pictures, without what is hidden, and what is read in another way."""
        images = info.layer.images
        blanks = [patch.box for patch in info.annotations.patches] + [each.box for each in images[: at or 0]]
        blanks += (box for box, _ in info.layer.places() if info.state != "garbled")
        with closing(self._pdf[number - 1]) as page:
            return scans.render(page, self._source, blanks, None if at is None else images[at])

    def _page_info(self, number: int) -> _PageInfo | None:
        if number not in self._page_infos:
            self._page_infos[number] = (
                self._ahead.pop(number) if number in self._ahead else self._analysed(number)
            )
        return self._page_infos[number]

    def _read_ahead(self, number: int) -> None:
        """Analyse the next pages together. Their code then stays in the CPU's cache, which saves a twentieth."""
        first = number + margins.NEARBY_PAGES
        if self._ahead or number < self._source.first_page + _AHEAD_PAGES:
            return
        deadline = time.monotonic() + _AHEAD_SECONDS
        for later in range(first, min(first + _AHEAD_PAGES, len(self._pdf) + 1)):
            if later not in self._page_infos and time.monotonic() < deadline:
                self._ahead[later] = self._analysed(later)

    def _analysed(self, number: int) -> _PageInfo | None:
        try:
            with closing(self._pdf[number - 1]) as page:
                annotations = read_annotations(self._pdf, page)
                layer = text_layer(page, annotations, self._features, number)
                state = scans.state_of(page, layer)
        except pypdfium2.PdfiumError:
            return None
        candidates = margins.candidates(layer, state == "scanned")
        return _PageInfo(layer, state, candidates, annotations, Spelling(layer.main))
