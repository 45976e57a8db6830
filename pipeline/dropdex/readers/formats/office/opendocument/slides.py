"""Reads OpenDocument presentations. Each slide is a page: its title, its shapes, then its notes."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from dropdex.model.blocks import Block
from dropdex.readers import tables
from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, paragraphs, properties, text_of
from dropdex.readers.formats.office.package import attribute, tag
from dropdex.readers.formats.office.slide_order import Box, reading_order
from dropdex.readers.outline import Outline
from dropdex.readers.tables import Cell, Table, TableLocation

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SKIPPED_CLASSES = ("page-number", "date-time", "footer", "header")
_LENGTH = re.compile(r"(-?\d{1,6}(?:\.\d*)?)(cm|mm|in|pt)")
_MICROMETRES = {"cm": 10_000, "mm": 1_000, "in": 25_400, "pt": 353}


def read(source: Source, document: Document) -> Iterator[Block]:
    package = open_package(source)
    document.properties = properties(package)
    count = sum(1 for _ in islice(package.elements(CONTENT, name="page"), source.reading.limits.pages + 1))
    check_pages(count, source.reading)
    document.details["pages"] = str(count)
    for page, slide in enumerate(package.elements(CONTENT, name="page"), 1):
        yield from _slide(slide, page)


def _slide(slide: "Element", page: int) -> Iterator[Block]:
    shapes, outline = list(_shapes(slide)), Outline()
    title = next((shape for shape in shapes if attribute(shape, "class") == "title"), None)
    if title is not None:
        yield outline.enter(1, text_of(title), page)
    for shape in shapes:
        if (table := shape.find("{*}table")) is not None:
            yield from tables.blocks(_table(table), TableLocation(outline.headings, page))
        elif shape is not title:
            for text, level in paragraphs(shape):
                line = f"{'  ' * (level - 1)}- {text}" if level > 1 else text
                yield Block("line", line, headings=outline.headings, page=page)
    for notes in slide.iterfind("{*}notes"):
        for shape in _shapes(notes):
            for text, _ in paragraphs(shape):
                yield Block("paragraph", text, headings=outline.headings, page=page)


def _shapes(parent: "Element") -> Iterator["Element"]:
    """The shapes that have text, in the order that they are seen."""
    shapes = list(_members(parent))
    placed = [(box, shape) for shape in shapes if (box := _box(shape))]
    order = reading_order([box for box, _ in placed])
    return iter(dict.fromkeys([*(placed[index][1] for index in order), *shapes]))


def _members(parent: "Element") -> Iterator["Element"]:
    for child in parent:
        if tag(child) in ("g", "a"):
            yield from _members(child)
        elif tag(child) != "notes" and attribute(child, "class") not in _SKIPPED_CLASSES and text_of(child):
            yield child


def _box(shape: "Element") -> Box | None:
    lengths = [_LENGTH.fullmatch(attribute(shape, name) or "") for name in ("x", "y", "width", "height")]
    if len(found := [round(float(each[1]) * _MICROMETRES[each[2]]) for each in lengths if each]) < 4:
        return None
    left, top, width, height = found
    return Box(left, top, left + width, top + height)


def _table(table: "Element") -> Table:
    def count(cell: "Element", name: str) -> int:
        return int(attribute(cell, f"number-{name}") or 1)

    return Table(
        [
            [
                Cell(text_of(cell), count(cell, "rows-spanned"), count(cell, "columns-spanned"))
                for cell in row.iterfind("{*}table-cell")
                for _ in range(min(count(cell, "columns-repeated"), 100))
            ]
            for row in table.iter("{*}table-row")
        ]
    )
