"""Reads OpenDocument presentations: each slide with its master page, notes and comments."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, properties, text_of
from dropdex.readers.formats.office.package import Package, attribute
from dropdex.readers.formats.office.slides import slide_items
from dropdex.readers.formats.office.slides.odp.shapes import PageShapes
from dropdex.readers.formats.office.slides.odp.styles import Styles, attributes, fill, length
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import Fill, Paint, Shape, Slide
from dropdex.readers.items import Item
from dropdex.readers.visibility import WHITE

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_STYLES = "{*}font-face-decls", "{*}styles", "{*}automatic-styles"


def read(source: Source, document: Document) -> Iterator[Item]:
    package = open_package(source)
    document.properties = properties(package)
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
    def __init__(self, package: Package, content: "Element") -> None:
        """`content` has been parsed as far as the first slide, so it has its styles."""
        root = content.makeelement("none")
        with suppress(KeyError, SyntaxError):  # The slides' text can be read without the named styles.
            root = package.root("styles.xml")
        self._master_styles = Styles(root.iterchildren(*_STYLES))
        self._styles = Styles(content.iterchildren(*_STYLES), Styles(root.iterchildren(*_STYLES[:2])))
        layers = map(attributes, root.iter("{*}layer"))
        self._hidden_layers = frozenset(
            each.get("name", "") for each in layers if each.get("display") == "none"
        )
        self._master_pages = {attribute(page, "name"): page for page in root.iter("{*}master-page")}
        self._masters: dict[str, _Master] = {}

    def slide(self, page: "Element") -> Slide:
        stated, shapes = attributes(page), PageShapes(page, self._styles, self._hidden_layers)
        style = self._styles.get("drawing-page", stated.get("style-name", ""))
        if (name := stated.get("master-page-name", "")) not in self._masters:
            self._masters[name] = self._master(name)
        box, background, backdrop = self._masters[name]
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

    def _master(self, name: str) -> _Master:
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
