"""PowerPoint: a slide is a page, headed by its title and followed by its notes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dropdex.blocks import Block
from dropdex.readers.cleaning import raised, squeeze
from dropdex.readers.document import Document, Source, check_pages
from dropdex.readers.drawings import OPERATORS, drawing_blocks
from dropdex.readers.outline import Outline
from dropdex.readers.package import Package, tag
from dropdex.readers.tables import Place, grid_blocks

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_TITLES = ("title", "ctrTitle")


def blocks(source: Source, document: Document) -> Iterator[Block]:
    package = Package(source)
    main = package.main("ppt/presentation.xml")
    parts = package.related(main)
    slides = [
        parts[str(value)]
        for slide in package.root(main).iterfind("{*}sldIdLst/{*}sldId")
        for key, value in slide.items()
        if str(key).endswith("}id")
    ]
    check_pages(len(slides), source.reading)
    document.details["pages"] = str(len(slides))
    for page in document.pages(source.first_page, len(slides)):
        yield from _slide(package, slides[page - 1], page)


def _slide(package: Package, part: str, page: int) -> Iterator[Block]:
    shapes, outline, links = list(_shapes(package.root(part))), Outline(), package.related(part)
    title = next((shape for shape in shapes if _role(shape) in _TITLES), None)
    if title is not None and (text := " ".join(_lines(title))):
        yield outline.enter(1, text, page)
    for shape in shapes:
        if (table := shape.find(".//{*}tbl")) is not None:
            named = table.find("{*}tblPr[@firstRow='1']") is not None
            yield from grid_blocks(_grid(table), Place(outline.trail, page), named or None)
        elif shape is not title:
            yield from (Block("line", line, headings=outline.trail, page=page) for line in _lines(shape))
            yield from drawing_blocks(package, links, shape, outline.trail, page)
    for notes in package.related(part, "notesSlide").values():
        for shape in _shapes(package.root(notes)):
            yield from (Block("paragraph", line, headings=outline.trail, page=page) for line in _lines(shape))


def _shapes(parent: "Element") -> Iterator["Element"]:
    """In the order that a screen reader takes them, through any groups."""
    for child in parent:
        if tag(child) in ("sp", "graphicFrame"):
            if _role(child) not in _FURNITURE:
                yield child
        elif tag(child) != "Fallback":
            yield from _shapes(child)


def _role(shape: "Element") -> str | None:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.get("type")


def _lines(holder: "Element") -> Iterator[str]:
    for paragraph in holder.iterfind(".//{*}p"):
        text = ""
        for run in paragraph.iter("{*}r", "{*}fld", "{*}br"):
            words = " " if tag(run) == "br" else run.findtext("{*}t") or ""
            if (part := run.getparent()) is not None and run is part.find("{*}r"):
                text += OPERATORS.get(tag(part), "")
            shifted = run.find("{*}rPr[@baseline]")
            above = shifted is not None and shifted.get("baseline", "")[:1] not in "0-"
            text += raised(words, text) if above else words
        if text := squeeze(text):
            yield text


def _grid(table: "Element") -> list[list[str]]:
    grid: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        above = grid[-1] if grid else []
        grid.append(
            [
                "".join(above[index : index + 1])
                if cell.get("vMerge") in ("1", "true")
                else " ".join(_lines(cell))
                for index, cell in enumerate(row.iterfind("{*}tc"))
            ]
        )
    return grid
