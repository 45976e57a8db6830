"""Reads PowerPoint files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.drawings import OPERATORS, drawing_items
from dropdex.readers.formats.office.package import Package, tag
from dropdex.readers.formats.office.slide import Shape, Text, slide_items
from dropdex.readers.formats.office.slide_order import Box
from dropdex.readers.items import Item
from dropdex.readers.tables import Cell, Table
from dropdex.text.cleaning import squeeze, struck, superscript

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SKIPPED_PLACEHOLDERS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_TRUE = ("1", "true")
_NESTED_LEVELS = frozenset("12345678")
_TITLES = ("title", "ctrTitle")


def read(source: Source, document: Document) -> Iterator[Item]:
    package = Package(source)
    main = package.main("ppt/presentation.xml")
    document.properties = package.properties()
    parts, placeholders = package.related(main), _Placeholders(package)
    slides = [
        parts[str(value)]
        for slide in package.root(main).iterfind("{*}sldIdLst/{*}sldId")
        for key, value in slide.items()
        if str(key).endswith("}id")
    ]
    check_pages(len(slides), source.reading)
    document.details["pages"] = str(len(slides))
    for page in document.pages(source.first_page, len(slides)):
        yield from _slide(package, slides[page - 1], page, placeholders.of(slides[page - 1]))


class _Placeholders:
    """The positions that a slide's placeholders inherit from its layout and master, by index and by role."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._known: dict[str, dict[str, Box]] = {}

    def of(self, slide: str) -> dict[str, Box]:
        layout = next(iter(self._package.related(slide, "slideLayout").values()), "")
        if layout and layout not in self._known:
            boxes = self._known[layout] = {}
            for part in (*self._package.related(layout, "slideMaster").values(), layout):
                with suppress(KeyError):  # The slide's text can be read without a missing layout.
                    for shape in self._package.root(part).iter("{*}sp"):
                        if (keys := _keys(shape)) and (box := _box(shape, boxes)):
                            boxes.update(dict.fromkeys(keys if part == layout else keys[1:], box))
        return self._known.get(layout, {})


def _slide(package: Package, part: str, page: int, inherited: dict[str, Box]) -> Iterator[Item]:
    def shapes(parent: "Element") -> Iterator[Shape]:
        for child in parent:
            if tag(child) == "grpSp":
                yield Shape(_box(child, inherited), members=list(shapes(child)))
            elif tag(child) == "graphicFrame":
                drawn = drawing_items(package, links, child)
                yield Shape(_box(child, inherited), items=[*map(_table, child.iter("{*}tbl")), *drawn])
            elif tag(child) == "sp" and _role(child) not in _SKIPPED_PLACEHOLDERS:
                yield Shape(_box(child, inherited), list(_texts(child)), is_title=_role(child) in _TITLES)
            elif tag(child) not in ("sp", "Fallback"):
                yield from shapes(child)

    links = package.related(part)
    notes = [
        each for name in package.related(part, "notesSlide").values() for each in shapes(package.root(name))
    ]
    return slide_items(page, list(shapes(package.root(part))), notes)


def _keys(shape: "Element") -> list[str]:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return [] if placeholder is None else [placeholder.get("idx", "0"), placeholder.get("type", "body")]


def _box(shape: "Element", inherited: dict[str, Box]) -> Box | None:
    for frame in (*shape.iterfind("{*}xfrm"), *shape.iterfind("*/{*}xfrm")):
        corner, size = frame.find("{*}off"), frame.find("{*}ext")
        if corner is not None and size is not None:
            with suppress(ValueError):
                left, top = int(corner.get("x", "")), int(corner.get("y", ""))
                return Box(left, top, left + int(size.get("cx", "")), top + int(size.get("cy", "")))
    return next((inherited[key] for key in _keys(shape) if key in inherited), None)


def _role(shape: "Element") -> str | None:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.get("type")


def _texts(parent: "Element") -> Iterator[Text]:
    for paragraph in parent.iterfind(".//{*}p"):
        text = ""
        for run in paragraph.iter("{*}r", "{*}fld", "{*}br"):
            words = " " if tag(run) == "br" else run.findtext("{*}t") or ""
            if (part := run.getparent()) is not None and run is part.find("{*}r"):
                text += OPERATORS.get(tag(part), "")
            shifted = run.find("{*}rPr[@baseline]")
            above = shifted is not None and shifted.get("baseline", "")[:1] not in "0-"
            words = superscript(words, text) if above else words
            crossed = run.find("{*}rPr[@strike]")
            text += struck(words) if crossed is not None and crossed.get("strike") != "noStrike" else words
        if text := squeeze(text.replace("~~~~", "")):
            nested = paragraph.find("{*}pPr[@lvl]")
            level = nested.get("lvl", "") if nested is not None else ""
            yield Text(text, int(level) if level in _NESTED_LEVELS else 0)


def _table(table: "Element") -> Table:
    def cell(element: "Element", header: bool) -> Cell:
        text = " ".join(text for text, _ in _texts(element))
        return Cell(text, int(element.get("rowSpan", 1)), int(element.get("gridSpan", 1)), header)

    named = any(settings.get("firstRow") in _TRUE for settings in table.iterfind("{*}tblPr"))
    return Table(
        [
            [
                cell(each, named and number == 0)
                for each in row.iterfind("{*}tc")
                if each.get("vMerge") not in _TRUE and each.get("hMerge") not in _TRUE
            ]
            for number, row in enumerate(table.iterfind("{*}tr"))
        ]
    )
