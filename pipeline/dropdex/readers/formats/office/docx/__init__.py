"""Reads Word files, with tracked changes accepted."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dropdex.errors import Problem
from dropdex.readers.document import Document, Source
from dropdex.readers.formats.office.drawings import OPERATORS, drawing_items
from dropdex.readers.formats.office.numbering import Numbering
from dropdex.readers.formats.office.package import Package, attribute, tag
from dropdex.readers.items import Heading, Item, Line, Paragraph, Table, labelled
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import clean, squeeze, superscript

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# Deleted text, fallback copies of drawings, phonetic guides, and properties (which list tab stops).
_SKIPPED = frozenset(("del", "moveFrom", "Fallback", "rt", "pPr", "rPr"))
_MAX_LAYOUT_ROWS = 3
_OFF = ("0", "false", "off")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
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


def read(source: Source, document: Document) -> Iterator[Item]:
    package = Package(source)
    main = package.main("word/document.xml")
    document.properties = package.properties()
    body = _Body(package, main)
    for element in package.elements(main, 3):
        if tag(element) == "altChunk":
            document.warn(_IMPORTED)
        yield from body.items([element])
    yield from body.remaining_notes()
    for part in package.related(main, "comments").values():
        yield from (
            labelled("Comment", text) for note in package.elements(part, 2) if (text := squeeze(_text(note)))
        )
    # Emit each header and footer once: they often hold the only copy of the title, number or owner.
    parts = [*package.related(main, "header").values(), *package.related(main, "footer").values()]
    for text in dict.fromkeys(squeeze(_text(package.root(part))) for part in sorted(parts)):
        if len(re.findall(r"[^\W\d]", text)) > len("Page of"):
            yield Line(text)


class _Body:
    def __init__(self, package: Package, main: str) -> None:
        self._package, self._links = package, package.related(main)
        self._notes = {
            (kind, attribute(note, "id")): text
            for kind in ("footnote", "endnote")
            for part in package.related(main, f"{kind}s").values()
            for note in package.elements(part, 2)
            if (text := squeeze(_text(note)))
        }
        self._styles = {
            attribute(style, "styleId"): style
            for part in package.related(main, "styles").values()
            for style in package.root(part).iterfind("{*}style")
        }
        self._numbering = Numbering(map(package.root, package.related(main, "numbering").values()))
        self._inherited: dict[str | None, list[Element]] = {}

    def items(self, elements: Iterable["Element"]) -> Iterator[Item]:
        for element in elements:
            name = tag(element)
            if name == "p":
                yield from self._paragraph(element)
            elif name == "tbl":
                yield from self._table(element)
            elif name not in _SKIPPED:
                yield from self.items(element)

    def _paragraph(self, paragraph: "Element") -> Iterator[Item]:
        boxes: list[Element] = []
        text = clean(_text(paragraph, boxes)).strip()
        formats = self._formats(paragraph)
        marker = self._marker(formats)
        if text:
            text = f"{marker} {text}".lstrip()
            if (level := _level(formats)) is not None:
                yield Heading(level, text)
            elif marker:
                yield Line(_indent(formats) + text)
            else:
                yield Paragraph(text, is_caption=_style_name(formats) == "caption")
        yield from self.items(boxes)
        yield from drawing_items(self._package, self._links, paragraph)
        yield from self._notes_of(paragraph)

    def _notes_of(self, element: "Element") -> Iterator[Item]:
        for reference in element.iter("{*}footnoteReference", "{*}endnoteReference"):
            kind = tag(reference).removesuffix("Reference")
            if text := self._notes.pop((kind, attribute(reference, "id")), ""):
                yield labelled(kind.capitalize(), text)

    def remaining_notes(self) -> Iterator[Item]:
        return (labelled(kind.capitalize(), text) for (kind, _), text in self._notes.items())

    def _table(self, table: "Element") -> Iterator[Item]:
        rows = [row for row in _children(table, "tr") if row.find("{*}trPr/{*}del") is None]
        cells = [list(_children(row, "tc")) for row in rows]
        if self._is_layout(cells):
            yield from self.items(cell for row in cells for cell in row)
        else:
            yield Table(self._cells(rows), caption=attribute(table.find("{*}tblPr/{*}tblCaption")) or "")
            yield from self._notes_of(table)

    def _is_layout(self, rows: list[list["Element"]]) -> bool:
        """Whether the table only arranges the page: it is one row or column, or holds sections or tables."""
        if len(rows) < 2 or max(map(len, rows)) < 2:
            return True
        return len(rows) <= _MAX_LAYOUT_ROWS and any(
            cell.find("{*}tbl") is not None
            or any(_level(self._formats(paragraph)) is not None for paragraph in cell.findall("{*}p")[:-1])
            for row in rows
            for cell in row
        )

    def _cells(self, rows: list["Element"]) -> list[list[Cell]]:
        grid: list[list[Cell]] = []
        above: dict[int, tuple[list[Cell], int]] = {}  # Where each column's cell in the previous row is.
        for row in rows:
            column = _span(row.find("{*}trPr/{*}gridBefore"), 0)
            cells = [Cell("")] * column
            starts, header = {}, _is_on(row.find("{*}trPr/{*}tblHeader"))
            for cell in _children(row, "tc"):
                text, width = self._cell(cell), _span(cell.find("{*}tcPr/{*}gridSpan"), 1)
                owner, index = above.get(column, (cells, -1))
                if not text and _continues(cell, "vMerge") and index >= 0 and owner[index].colspan == width:
                    owner[index] = owner[index]._replace(rowspan=owner[index].rowspan + 1)
                    starts[column] = owner, index
                elif not text and _continues(cell, "hMerge") and cells:
                    cells[-1] = cells[-1]._replace(colspan=cells[-1].colspan + width)
                else:
                    starts[column] = cells, len(cells)
                    cells.append(Cell(text, 1, width, header, _is_bold(cell)))
                column += width
            grid.append(cells)
            above = starts
        return grid

    def _cell(self, cell: "Element") -> str:
        lines = []
        for child in cell:
            formats = self._formats(child) if tag(child) == "p" else []
            marker = self._marker(formats) if formats else ""
            if (line := f"{marker} {_text(child)}".strip()) and (line != "-" or not marker):
                lines.append(_indent(formats) + line if marker else line)
        return "\n".join(lines)

    def _formats(self, paragraph: "Element") -> list["Element"]:
        return [paragraph, *self._style_chain(attribute(paragraph.find("{*}pPr/{*}pStyle")))]

    def _marker(self, formats: list["Element"]) -> str:
        if formats[0].find("{*}pPr/{*}rPr/{*}del") is not None and not _text(formats[0]):
            return ""  # A deleted item takes no number.
        return self._numbering.next(_setting(formats, "numPr/{*}numId"), _setting(formats, "numPr/{*}ilvl"))

    def _style_chain(self, name: str | None) -> list["Element"]:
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
    found = re.fullmatch(r"title|heading (\d)", _style_name(formats))
    return int(found[1] or 0) if found else None


def _style_name(formats: list["Element"]) -> str:
    """Built-in styles keep their English names in every language."""
    return (attribute(formats[1].find("{*}name")) or "").lower() if formats[1:] else ""


def _indent(formats: list["Element"]) -> str:
    """Two spaces for each level of a list. A style such as "List Bullet 2" is a level too."""
    styled = re.fullmatch(r"list (?:bullet|number) ([2-9])", _style_name(formats))
    level = int(_setting(formats, "numPr/{*}ilvl") or 0) or (int(styled[1]) - 1 if styled else 0)
    return "  " * min(level, 8)


def _is_on(switch: "Element | None") -> bool:
    return switch is not None and attribute(switch) not in _OFF


def _continues(cell: "Element", direction: str) -> bool:
    merge = cell.find(f"{{*}}tcPr/{{*}}{direction}")
    return merge is not None and attribute(merge) != "restart"


def _is_bold(cell: "Element") -> bool:
    runs = [run for run in cell.iter("{*}r") if (run.findtext("{*}t") or "").strip()]
    return bool(runs) and all(_is_on(run.find("{*}rPr/{*}b")) for run in runs)


def _span(element: "Element | None", default: int) -> int:
    return min(int(attribute(element) or default), 64)


def _children(parent: "Element", name: str) -> Iterator["Element"]:
    """The children with this tag, including those inside content controls."""
    for child in parent:
        if tag(child) == name:
            yield child
        elif tag(child) in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, name)


def _text(element: "Element", boxes: list["Element"] | None = None) -> str:
    """The visible text. Text boxes are collected in `boxes`, so that they do not interrupt a sentence."""
    parts: list[str] = []
    for child in element:
        name = tag(child)
        if name == "t":
            parts.append(child.text or "")
        elif name in _CHARACTERS:
            parts.append(_CHARACTERS[name])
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
        elif name not in _SKIPPED:
            parts += _text(child, boxes), "\n" if name == "p" else ""
    return "".join(parts).replace("~~~~", "")


def _run(run: "Element", text: str, before: str) -> str:
    """Apply the run's formatting: drop hidden text, and mark strikethrough and superscript."""
    for format in run.iter("{*}vanish", "{*}strike", "{*}dstrike", "{*}vertAlign"):
        if format.getparent() is run[0] and (value := attribute(format)) not in _OFF:
            if tag(format) == "vanish":
                return ""
            if value == "superscript":
                text = superscript(text, before)
            elif text and tag(format) != "vertAlign":
                text = f"~~{text}~~"
    return text
