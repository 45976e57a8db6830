"""Reads PowerPoint files: each slide with its layout, master, theme, notes and comments."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from dropdex.readers.document import ParsedFile, Source, check_pages
from dropdex.readers.formats.office.markup import FALSE, Element, attributes, children, find, whole
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.slides import slide_items
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.pptx.shapes import TITLES, Inherited, PartShapes, Theme, keys
from dropdex.readers.formats.office.slides.pptx.text import TextStyle
from dropdex.readers.formats.office.slides.shapes import Shape, Slide
from dropdex.readers.formats.office.theme import Palette
from dropdex.readers.items import Item
from dropdex.readers.pictures import nearby
from dropdex.readers.visibility import Fill, Paint

_KEPT_PARTS = 8  # Slides, and layouts and masters, that stay parsed.
_NO_THEME = Theme(Palette(None, {}), Inherited(), {})
_ColourNames = tuple[tuple[str, str], ...]


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = Package(source)
    main = package.main("ppt/presentation.xml")
    document.properties = package.properties()
    parts, root = package.related(main), package.root(main)
    slides = [
        parts[str(value)]
        for slide in root.iterfind("{*}sldIdLst/{*}sldId")
        for key, value in slide.items()
        if str(key).endswith("}id")
    ]
    check_pages(len(slides), source.reading)
    document.details["pages"] = str(len(slides))
    deck = _Deck(package, root)
    slide = lru_cache(_KEPT_PARTS)(lambda page: deck.slide(slides[page - 1]))
    for page in document.pages(source.first_page, len(slides)):
        yield from slide_items(page, slide(page), *(map(slide, near) for near in nearby(page, len(slides))))


class _Layout(NamedTuple):
    theme: Theme
    background: Paint = Fill.UNKNOWN
    backdrop: Sequence[Shape] = ()


class _Deck:
    def __init__(self, package: Package, presentation: Element) -> None:
        self._package, parts = package, children(presentation)
        self._default_style = parts.get("defaultTextStyle")
        width, height = (whole(parts["sldSz"].get(side)) if "sldSz" in parts else 0 for side in ("cx", "cy"))
        self._box = Box(0, 0, width, height) if width > 0 and height > 0 else None
        self._root = lru_cache(_KEPT_PARTS)(package.root)
        self._masters: dict[tuple[str, str, _ColourNames], _Layout] = {}
        self._layouts: dict[tuple[str, str, _ColourNames], _Layout] = {}

    def slide(self, part: str) -> Slide:
        package, root = self._package, self._package.root(part)
        key = package.first(part, "slideLayout"), package.first(part, "themeOverride"), _colour_names(root)
        if key not in self._layouts:
            self._layouts[key] = _Layout(_NO_THEME)
            with suppress(KeyError, SyntaxError):  # The slide's text can be read without its layout.
                self._layouts[key] = self._layout(*key)
        theme, background, backdrop = self._layouts[key]
        pages = package.related(part, "notesSlide").values()
        notes = [PartShapes(package, each, package.root(each), _NO_THEME).all() for each in pages]
        return Slide(
            PartShapes(package, part, root, theme).all(),
            self._box,
            _background(root, theme.palette) or background,
            () if root.get("showMasterSp") in FALSE else backdrop,
            root.get("show") in FALSE,
            list(chain.from_iterable(notes)),
            [text for each in package.related(part, "comments").values() for text in self._comments(each)],
        )

    def _comments(self, part: str) -> Iterator[str]:
        """A classic comment has plain text. A modern one, and each of its replies, has paragraphs."""
        for comment in self._package.optional(part).iter("{*}cm", "{*}reply"):
            lines = (line.itertext("{*}t") for line in comment.iterfind("{*}txBody/{*}p"))
            yield comment.findtext("{*}text") or "\n".join("".join(map(str, line)) for line in lines)

    def _layout(self, part: str, override: str, names: _ColourNames) -> _Layout:
        root = self._root(part)
        override = override or self._package.first(part, "themeOverride")
        key = self._package.first(part, "slideMaster"), override, names or _colour_names(root)
        if key not in self._masters:
            self._masters[key] = self._master(*key)
        theme, background, backdrop = self._masters[key]
        placeholders = dict(theme.placeholders)
        for placeholder, shape in _placeholders(root):
            inherited = theme.placeholders.get(_master_role(placeholder), Inherited())
            placeholders |= dict.fromkeys(
                keys(placeholder), inherited.restyled(children(shape), theme.palette)
            )
        own = PartShapes(self._package, part, root, theme).backdrop()
        return _Layout(
            theme._replace(placeholders=placeholders),
            _background(root, theme.palette) or background,
            own if root.get("showMasterSp") in FALSE else [*backdrop, *own],
        )

    def _master(self, part: str, override: str, names: _ColourNames) -> _Layout:
        root = self._root(part)
        parts, scheme = children(root), self._package.optional(override or self._package.first(part, "theme"))
        palette = Palette(scheme, dict(names) or attributes(parts.get("clrMap")))
        styles, plain = children(parts.get("txStyles")), TextStyle().with_list(self._default_style, palette)
        placeholders = {
            role: Inherited(TextStyle().with_list(styles.get(f"{role}Style"), palette))
            for role in ("title", "body")
        }
        for placeholder, shape in _placeholders(root):
            role = _master_role(placeholder)
            placeholders[role] = placeholders.get(role, Inherited(plain)).restyled(children(shape), palette)
        theme = Theme(palette, Inherited(plain), placeholders)
        backdrop = PartShapes(self._package, part, root, theme).backdrop()
        return _Layout(theme, _background(root, palette) or Fill.UNKNOWN, backdrop)


def _placeholders(root: Element) -> Iterator[tuple[Element, Element]]:
    for placeholder in root.iter("{*}ph"):
        yield placeholder, next(placeholder.iterancestors("{*}sp", "{*}pic", "{*}graphicFrame"), root)


def _master_role(placeholder: Element) -> str:
    role = placeholder.get("type", "")
    return "title" if role in TITLES else role if role in ("dt", "ftr", "sldNum") else "body"


def _colour_names(root: Element) -> _ColourNames:
    """Which of the theme's colours is for what, if a slide or a layout changes that."""
    return tuple(attributes(find(root, "clrMapOvr", "overrideClrMapping")).items())


def _background(root: Element, palette: Palette) -> Paint | None:
    parts = children(find(root, "cSld", "bg"))
    if "bgRef" in parts:
        return palette.referred(parts["bgRef"])
    return palette.fill(children(parts["bgPr"])) or Fill.UNKNOWN if "bgPr" in parts else None
