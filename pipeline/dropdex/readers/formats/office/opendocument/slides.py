"""Reads OpenDocument presentations."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, paragraphs, properties, text_of
from dropdex.readers.formats.office.package import attribute, tag
from dropdex.readers.formats.office.slide import Shape, Text, slide_items
from dropdex.readers.formats.office.slide_order import Box
from dropdex.readers.items import Item
from dropdex.readers.tables import Cell, Table

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SKIPPED_CLASSES = ("page-number", "date-time", "footer", "header")
_LENGTH = re.compile(r"(-?\d{1,6}(?:\.\d*)?)(cm|mm|in|pt)")
_MICROMETRES = {"cm": 10_000, "mm": 1_000, "in": 25_400, "pt": 353}


def read(source: Source, document: Document) -> Iterator[Item]:
    package = open_package(source)
    document.properties = properties(package)
    count = sum(1 for _ in islice(package.elements(CONTENT, name="page"), source.reading.limits.pages + 1))
    check_pages(count, source.reading)
    document.details["pages"] = str(count)
    for page, slide in enumerate(package.elements(CONTENT, name="page"), 1):
        notes = [shape for each in slide.iterfind("{*}notes") for shape in _shapes(each)]
        yield from slide_items(page, list(_shapes(slide)), notes)


def _shapes(parent: "Element") -> Iterator[Shape]:
    for child in parent:
        role = attribute(child, "class")
        if tag(child) in ("g", "a"):
            yield from _shapes(child)
        elif (table := child.find("{*}table")) is not None:
            yield Shape(_box(child), items=[_table(table)])
        elif tag(child) != "notes" and role not in _SKIPPED_CLASSES:
            texts = [Text(text, max(level - 1, 0)) for text, level in paragraphs(child)]
            yield Shape(_box(child), texts, is_title=role == "title")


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
