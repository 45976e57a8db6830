"""Reads OpenDocument presentations: each slide with its master page, notes and comments."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.opendocument import CONTENT, STYLES, open_package, text_of
from dropdex.readers.formats.office.opendocument.styles import Styles, fill
from dropdex.readers.formats.office.package import Element, Package, attribute, attributes
from dropdex.readers.formats.office.slides import slide_items
from dropdex.readers.formats.office.slides.odp.shapes import PageShapes, length
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import Shape, Slide
from dropdex.readers.items import Item
from dropdex.readers.visibility import WHITE, Fill, Paint


def read(source: Source, document: Document) -> Iterator[Item]:
    package = open_package(source, document)
    deck = None
    for page, element in enumerate(package.elements(CONTENT, name="page"), 1):
        check_pages(page, source.reading)
        document.details["pages"] = str(page)
        deck = deck or _Deck(package, element.getroottree().getroot())
        yield from slide_items(page, deck.slide(element))


class _Master(NamedTuple):
    box: Box | None = None
    background: Paint = Fill.UNKNOWN
    backdrop: Sequence[Shape] = ()


class _Deck:
    def __init__(self, package: Package, content: Element) -> None:
        """`content` has been parsed as far as the first slide, so it has its styles."""
        root = package.optional(STYLES)
        self._master_styles, self._styles = Styles([root]), Styles([root, content])
        layers = map(attributes, root.iter("{*}layer"))
        self._hidden_layers = {each.get("name", "") for each in layers if each.get("display") == "none"}
        self._master_pages = {attribute(page, "name"): page for page in root.iter("{*}master-page")}
        self._master = cache(self._read_master)

    def slide(self, page: Element) -> Slide:
        stated, shapes = attributes(page), PageShapes(page, self._styles, self._hidden_layers)
        style = self._styles.get("drawing-page", stated.get("style-name", ""))
        box, background, backdrop = self._master(stated.get("master-page-name", ""))
        if (own := fill(style)) and own is not Fill.CLEAR:
            background = own
        elif style.get("background-visible") == "false" or ("fill" in style and background != WHITE):
            background = Fill.UNKNOWN
        return Slide(
            list(shapes.of(page)),
            box,
            background,
            () if style.get("background-objects-visible") == "false" else backdrop,
            style.get("visibility") == "hidden",
            [shape for notes in page.iterchildren("{*}notes") for shape in shapes.of(notes)],
            list(map(text_of, page.iter("{*}annotation"))),
        )

    def _read_master(self, name: str) -> _Master:
        if (page := self._master_pages.get(name)) is None:
            return _Master()
        stated, styles = attributes(page), self._master_styles
        layout = styles.get("page-layout", stated.get("page-layout-name", ""))
        width, height = length(layout.get("page-width")), length(layout.get("page-height"))
        background = fill(styles.get("drawing-page", stated.get("style-name", ""))) or Fill.CLEAR
        return _Master(
            Box(0, 0, width, height) if width and height else None,
            WHITE if background is Fill.CLEAR else background,
            list(PageShapes(page, styles, self._hidden_layers).of(page, is_master=True)),
        )
