"""Reads PowerPoint files. Each slide is a page: its title, its shapes, then its notes."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from dropdex.model.blocks import Block
from dropdex.readers import tables
from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.formats.office.drawings import OPERATORS, drawing_blocks
from dropdex.readers.formats.office.package import Package, tag
from dropdex.readers.formats.office.slide_order import Box, reading_order
from dropdex.readers.outline import Outline
from dropdex.readers.tables import Cell, Table, TableLocation
from dropdex.text.cleaning import squeeze, struck, superscript

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SKIPPED_PLACEHOLDERS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_TRUE = ("1", "true")
_NESTED_LEVELS = frozenset("12345678")
_TITLES = ("title", "ctrTitle")


def read(source: Source, document: Document) -> Iterator[Block]:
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


def _slide(package: Package, part: str, page: int, inherited: dict[str, Box]) -> Iterator[Block]:
    root, outline, links = package.root(part), Outline(), package.related(part)
    shapes = list(_shapes(root, inherited, _is_right_to_left(root)))
    title = next((shape for shape in shapes if _role(shape) in _TITLES), None)
    if title is not None and (text := " ".join(_lines(title))):
        yield outline.enter(1, text, page)
    for shape in shapes:
        if (table := shape.find(".//{*}tbl")) is not None:
            yield from tables.blocks(_table(table), TableLocation(outline.headings, page))
        elif shape is not title:
            for line in _lines(shape, indented=True):
                yield Block("line", line, headings=outline.headings, page=page)
            yield from drawing_blocks(package, links, shape, outline.headings, page)
    for notes in package.related(part, "notesSlide").values():
        for shape in _shapes(package.root(notes), {}, False):
            yield from (
                Block("paragraph", line, headings=outline.headings, page=page) for line in _lines(shape)
            )


def _shapes(parent: "Element", inherited: dict[str, Box], right_to_left: bool) -> Iterator["Element"]:
    """Yield the shapes in the order that they are seen. A group stays together."""
    members = list(_members(parent))
    titles = [shape for shape in members if _role(shape) in _TITLES]
    placed = [(box, shape) for shape in members if shape not in titles and (box := _box(shape, inherited))]
    order = reading_order([box for box, _ in placed], right_to_left)
    for shape in dict.fromkeys([*titles, *(placed[index][1] for index in order), *members]):
        if tag(shape) == "grpSp":
            yield from _shapes(shape, inherited, right_to_left)
        else:
            yield shape


def _members(parent: "Element") -> Iterator["Element"]:
    """The shapes and groups that have something to read."""
    for child in parent:
        if tag(child) in ("sp", "graphicFrame", "grpSp"):
            filled = next(child.iter("{*}t", "{*}graphicData"), None) is not None
            if filled and _role(child) not in _SKIPPED_PLACEHOLDERS:
                yield child
        elif tag(child) != "Fallback":
            yield from _members(child)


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


def _is_right_to_left(slide: "Element") -> bool:
    text = "".join(run.text or "" for run in slide.iter("{*}t"))[:1000]
    directions = list(map(unicodedata.bidirectional, text))
    return directions.count("R") + directions.count("AL") > directions.count("L")


def _role(shape: "Element") -> str | None:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.get("type")


def _lines(parent: "Element", indented: bool = False) -> Iterator[str]:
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
            nested = paragraph.find("{*}pPr[@lvl]") if indented else None
            level = nested.get("lvl", "") if nested is not None else ""
            yield f"{'  ' * int(level)}- {text}" if level in _NESTED_LEVELS else text


def _table(table: "Element") -> Table:
    rows = [
        [
            Cell(" ".join(_lines(cell)), int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1)))
            for cell in row.iterfind("{*}tc")
            if cell.get("vMerge") not in _TRUE and cell.get("hMerge") not in _TRUE
        ]
        for row in table.iterfind("{*}tr")
    ]
    named = any(settings.get("firstRow") in _TRUE for settings in table.iterfind("{*}tblPr"))
    # New tables have the header row switched on, so a label in that row says more than the switch.
    form = all(row and row[0].text.endswith(":") for row in rows)
    return Table(rows, 1 if named and not form else None)
