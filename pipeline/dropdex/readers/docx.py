"""Word: the body as it reads with all changes accepted, then its footnotes, endnotes and comments."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dropdex.blocks import Block
from dropdex.errors import Problem
from dropdex.readers.cleaning import clean, raised, squeeze
from dropdex.readers.document import Document, Source, check_rows
from dropdex.readers.drawings import OPERATORS, drawing_blocks
from dropdex.readers.numbering import Numbering
from dropdex.readers.outline import Outline
from dropdex.readers.package import Package, attribute, tag
from dropdex.readers.tables import Place, grid_blocks

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# Deleted text, a drawing's second rendering, phonetic guides, and formatting that names tab stops.
_UNSEEN = frozenset(("del", "moveFrom", "Fallback", "rt", "pPr", "rPr"))
_OFF = ("0", "false", "off")
_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SYMBOLS = {
    "Symbol": dict(
        zip(
            "abcdefghiklmnpqrstuwxyzDFGLPQSW\xa3\xb3\xb0\xb1\xb4\xb8\xb9\xbb\xae\xac\xa5-+<>=",
            "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥°±×÷≠≈→←∞−+<>=",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("\xfb\xfc\xfd\xfex\xa8oq\xe0\xe8", "✗✓☒☑☒☐☐☐→→", strict=True)),
}
_IMPORTED = Problem(
    "unsupported", "embeds another document, which was not read.", "Open it in Word and save it."
)


def blocks(source: Source, document: Document) -> Iterator[Block]:
    package = Package(source)
    main = package.main("word/document.xml")
    body = _Body(package, main, source)
    for element in package.elements(main, 3):
        if tag(element) == "altChunk":
            document.warn(_IMPORTED)
        yield from body.blocks([element])
    for kind, label in (("footnotes", "Footnote"), ("endnotes", "Endnote"), ("comments", "Comment")):
        for part in package.related(main, kind).values():
            for note in package.elements(part, 2):
                if text := squeeze(_text(note)):
                    yield Block("row", cells=((label, text),))
    # A header often holds the only mention of a document's title, number or owner: each is given once.
    parts = [*package.related(main, "header").values(), *package.related(main, "footer").values()]
    for text in dict.fromkeys(squeeze(_text(package.root(part))) for part in sorted(parts)):
        if len(re.findall(r"[^\W\d]", text)) > len("Page of"):
            yield Block("line", text)


class _Body:
    def __init__(self, package: Package, main: str, source: Source) -> None:
        self._package, self._links, self._reading = package, package.related(main), source.reading
        self._outline = Outline()
        self._styles = {
            attribute(style, "styleId"): style
            for part in package.related(main, "styles").values()
            for style in package.root(part).iterfind("{*}style")
        }
        self._numbering = Numbering(map(package.root, package.related(main, "numbering").values()))
        self._inherited: dict[str | None, list[Element]] = {}

    def blocks(self, elements: Iterable["Element"]) -> Iterator[Block]:
        for element in elements:
            name = tag(element)
            if name == "p":
                yield from self._paragraph(element)
            elif name == "tbl":
                yield from self._table(element)
            elif name not in _UNSEEN:
                yield from self.blocks(element)

    def _paragraph(self, paragraph: "Element") -> Iterator[Block]:
        boxes: list[Element] = []
        text = clean(_text(paragraph, boxes)).strip()
        formats = self._formats(paragraph)
        marker = self._marker(formats)
        if text:
            text = f"{marker} {text}".lstrip()
            if (level := _level(formats)) is not None:
                yield self._outline.enter(level, squeeze(text))
            else:
                yield Block("line" if marker else "paragraph", text, headings=self._outline.trail)
        yield from self.blocks(boxes)
        yield from drawing_blocks(self._package, self._links, paragraph, self._outline.trail)

    def _table(self, table: "Element") -> Iterator[Block]:
        rows = [list(_within(row, "tc")) for row in _within(table, "tr")]
        check_rows(len(rows) - 1, self._reading)
        if len(rows) < 2 or max(map(len, rows)) < 2:  # A frame or a layout, not data.
            yield from self.blocks(cell for row in rows for cell in row)
            return
        grid: list[list[str]] = []
        for row, cells in zip(_within(table, "tr"), rows, strict=True):
            values = [""] * _span(row.find("{*}trPr/{*}gridBefore"), 0)
            for cell in cells:
                merge = cell.find("{*}tcPr/{*}vMerge")
                continued = merge is not None and attribute(merge) != "restart" and grid
                above = "".join(grid[-1][len(values) : len(values) + 1]) if continued else ""
                values += [
                    self._cell(cell) or above,
                    *[""] * (_span(cell.find("{*}tcPr/{*}gridSpan"), 1) - 1),
                ]
            grid.append(values)
        marked = table.find("{*}tr/{*}trPr/{*}tblHeader") is not None
        yield from grid_blocks(grid, Place(self._outline.trail), marked or None)

    def _cell(self, cell: "Element") -> str:
        lines = (
            f"{self._marker(self._formats(child))} {_text(child)}" if tag(child) == "p" else _text(child)
            for child in cell
        )
        return "\n".join(filter(None, (line.strip() for line in lines if line != "- ")))

    def _formats(self, paragraph: "Element") -> list["Element"]:
        return [paragraph, *self._lineage(attribute(paragraph.find("{*}pPr/{*}pStyle")))]

    def _marker(self, formats: list["Element"]) -> str:
        return self._numbering.next(_setting(formats, "numPr/{*}numId"), _setting(formats, "numPr/{*}ilvl"))

    def _lineage(self, name: str | None) -> list["Element"]:
        if name not in self._inherited:
            styles: list[Element] = []
            style = self._styles.get(name)
            while style is not None and style not in styles:
                styles.append(style)
                style = self._styles.get(attribute(style.find("{*}basedOn")))
            self._inherited[name] = styles
        return self._inherited[name]


def _setting(formats: list["Element"], path: str) -> str | None:
    values = (attribute(format.find(f"{{*}}pPr/{{*}}{path}")) for format in formats)
    return next(filter(None, values), None)


def _level(formats: list["Element"]) -> int | None:
    if level := _setting(formats, "outlineLvl"):
        return int(level) + 1 if level != "9" else None
    for style in formats[1:2]:  # Built-in styles keep their English names in every language.
        if found := re.fullmatch(r"title|heading (\d)", (attribute(style.find("{*}name")) or "").lower()):
            return int(found[1] or 0)
    return None


def _span(element: "Element | None", default: int) -> int:
    return min(int(attribute(element) or default), 64)


def _within(parent: "Element", name: str) -> Iterator["Element"]:
    """Children of that name, also those that a content control wraps."""
    for child in parent:
        if tag(child) == name:
            yield child
        elif tag(child) in ("sdt", "sdtContent", "customXml"):
            yield from _within(child, name)


def _text(element: "Element", boxes: list["Element"] | None = None) -> str:
    """The visible text. Text boxes are set aside in `boxes`, so that they do not break a sentence."""
    parts: list[str] = []
    for child in element:
        name = tag(child)
        if name == "t":
            parts.append(child.text or "")
        elif name in _MARKS:
            parts.append(_MARKS[name])
        elif name == "txbxContent" and boxes is not None:
            boxes.append(child)
        elif name == "r":
            parts.append(_run(child, _text(child, boxes), next(filter(None, reversed(parts)), "")))
        elif name == "sym":
            symbols = _SYMBOLS.get(attribute(child, "font") or "", {})
            parts.append(symbols.get(chr(int(attribute(child, "char") or "0", 16) & 0xFF), ""))
        elif name == "checkBox":
            state = child.findall("{*}checked") or child.findall("{*}default")
            parts.append("☒" if state and attribute(state[0]) not in _OFF else "☐")
        elif name in OPERATORS:
            if term := _text(child, boxes):
                parts.append(OPERATORS[name] + (term if term.isalnum() else f"({term})"))
        elif name not in _UNSEEN:
            parts += _text(child, boxes), "\n" if name == "p" else ""
    return "".join(parts).replace("~~~~", "")


def _run(run: "Element", text: str, before: str) -> str:
    """The text as its formatting leaves it: hidden, struck out or raised."""
    for format in run.iter("{*}vanish", "{*}strike", "{*}dstrike", "{*}vertAlign"):
        if format.getparent() is run[0] and (value := attribute(format)) not in _OFF:
            if tag(format) == "vanish":
                return ""
            if value == "superscript":
                text = raised(text, before)
            elif text and tag(format) != "vertAlign":
                text = f"~~{text}~~"
    return text
