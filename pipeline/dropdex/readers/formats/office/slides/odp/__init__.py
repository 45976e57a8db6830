"""Reads OpenDocument presentations: each slide with its master page, notes and comments."""

from collections.abc import Iterator
from functools import cache

from dropdex.readers.document import ParsedFile, Source, check_pages
from dropdex.readers.formats.office.markup import Element, attribute, attributes
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, text_of
from dropdex.readers.formats.office.opendocument.styles import STYLES, fill
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.slides import slide_items
from dropdex.readers.formats.office.slides.odp.shapes import PageShapes, SlideStyles, length
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import Slide
from dropdex.readers.items import Item
from dropdex.readers.pictures import nearby
from dropdex.readers.visibility import WHITE, Fill


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = open_package(source, document)
    deck, slides = None, list[Slide]()
    for page, element in enumerate(package.elements(CONTENT, name="page"), 1):
        check_pages(page, source.reading)
        document.details["pages"] = str(page)
        deck = deck or _Deck(package, element.getroottree().getroot())
        slides.append(deck.slide(element))
    for page, slide in enumerate(slides, 1):
        yield from slide_items(
            page, slide, *((slides[n - 1] for n in near) for near in nearby(page, len(slides)))
        )


class _Deck:
    def __init__(self, package: Package, content: Element) -> None:
        """`content` has been parsed as far as the first slide, so it has its styles."""
        self._package, root = package, package.optional(STYLES)
        self._master_styles, self._styles = SlideStyles([root]), SlideStyles([root, content])
        layers = map(attributes, root.iter("{*}layer"))
        self._hidden_layers = {each.get("name", "") for each in layers if each.get("display") == "none"}
        self._master_pages = {attribute(page, "name"): page for page in root.iter("{*}master-page")}
        self._master = cache(self._read_master)

    def slide(self, page: Element) -> Slide:
        stated, shapes = attributes(page), PageShapes(page, self._styles, self._hidden_layers, self._package)
        style = self._styles.get("drawing-page", stated.get("style-name", ""))
        master = self._master(stated.get("master-page-name", ""))
        background = master.background
        if (own := fill(style)) and own is not Fill.CLEAR:
            background = own
        elif style.get("background-visible") == "false" or ("fill" in style and background != WHITE):
            background = Fill.UNKNOWN
        return Slide(
            list(shapes.of(page)),
            master.box,
            background,
            () if style.get("background-objects-visible") == "false" else master.backdrop,
            style.get("visibility") == "hidden",
            [shape for notes in page.iterchildren("{*}notes") for shape in shapes.of(notes)],
            list(map(text_of, page.iter("{*}annotation"))),
        )

    def _read_master(self, name: str) -> Slide:
        """A slide with only what the master page gives it."""
        if (page := self._master_pages.get(name)) is None:
            return Slide([])
        stated, styles = attributes(page), self._master_styles
        layout = styles.get("page-layout", stated.get("page-layout-name", ""))
        width, height = length(layout.get("page-width")), length(layout.get("page-height"))
        background = fill(styles.get("drawing-page", stated.get("style-name", ""))) or Fill.CLEAR
        return Slide(
            [],
            Box(0, 0, width, height) if width and height else None,
            WHITE if background is Fill.CLEAR else background,
            list(PageShapes(page, styles, self._hidden_layers, self._package).of(page, is_master=True)),
        )
