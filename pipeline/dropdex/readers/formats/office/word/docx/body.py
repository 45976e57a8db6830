"""Reads the paragraphs and tables of one part of a Word file, with tracked changes accepted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.drawings import drawing_items
from dropdex.readers.formats.office.markup import Element, attribute, find, is_on, tag
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word import note
from dropdex.readers.formats.office.word.docx.inline import PICTURES, SKIPPED, Anchored, Inline
from dropdex.readers.formats.office.word.docx.numbering import Numbering
from dropdex.readers.formats.office.word.docx.pictures import PartPictures
from dropdex.readers.formats.office.word.docx.styles import Format, Styles
from dropdex.readers.items import Heading, Item, Line, Link, Paragraph, Picture, Table, Unseen
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import clean, squeeze

_MAX_LAYOUT_ROWS = 3
_TABLE_BELOW = "[table below]"
_MAX_SPAN = 64  # In columns. Word allows 63.


class Flat(NamedTuple):
    """The content of a cell, a note or a header as one text."""

    text: str
    links: list[Link]
    after: list[Item]  # Its notes and pictures, and what it does not show.


Notes = dict[tuple[str, str | None], Flat]  # By kind and id. A note is removed when it is read.


class Body:
    def __init__(
        self, package: Package, part: str, styles: Styles, numbering: Numbering, notes: Notes
    ) -> None:
        self._package, self._styles, self._numbering, self._notes = package, styles, numbering, notes
        self._parts, self._addresses = package.related(part), package.addresses(part)
        self._pictures = PartPictures(package, part, self._parts)

    def items(self, elements: Iterable[Element], look: Look, in_cell: bool = False) -> Iterator[Item]:
        for element in elements:
            name = tag(element)
            if name == "p":
                yield from self._paragraph(element, look, in_cell)
            elif name == "tbl":
                yield from self._table(element, look)
            elif name not in SKIPPED:
                yield from self.items(element, look, in_cell)

    def flat(self, element: Element, look: Look, in_cell: bool = False) -> Flat:
        return _flat(self.items(element, look, in_cell))

    def _paragraph(self, paragraph: Element, look: Look, in_cell: bool) -> Iterator[Item]:
        format, look = self._styles.paragraph(paragraph, look)
        inline = Inline(self._styles, self._addresses)
        inline.read(paragraph, look)
        text, links = clean(inline.runs.text()).strip(), inline.runs.links
        marker = self._marker(paragraph, format, look, text) if format.list_id else ""
        # A cell may hold only the number of its row.
        if text or (in_cell and marker not in ("", "-")):
            text = f"{marker} {text}".strip()
            if (level := format.level) is not None:
                yield Heading(level, text, links)
            elif marker:
                yield Line(format.indent + text, links)
            else:
                yield Paragraph(text, links, format.name == "caption")
        yield from inline.runs.unseen()
        for anchored in inline.anchored:
            items = list(self._anchored(anchored))
            yield from [Unseen(anchored.unseen, items)] if anchored.unseen and items else items

    def _marker(self, paragraph: Element, format: Format, look: Look, text: str) -> str:
        """An item that is deleted or hidden takes no number."""
        if not text:
            if (end := find(paragraph, "pPr", "rPr")) is not None:
                if end.find("{*}del") is not None or end.find("{*}moveFrom") is not None:
                    return ""
                look = self._styles.run(end, look)
            if look.hidden:
                return ""
        return self._numbering.next(format.list_id, format.depth)

    def _anchored(self, anchored: Anchored) -> Iterator[Item]:
        element, name = anchored.element, tag(anchored.element)
        if name == "txbxContent":
            yield from self.items(element, self._styles.default.on(anchored.fill))
        elif name in PICTURES:
            yield from filter(None, [self._pictures.of(element)])
        elif not name.endswith("Reference"):
            yield from drawing_items(self._package, self._parts, element)
        elif content := self._notes.pop(
            (kind := name.removesuffix("Reference"), attribute(element, "id")), None
        ):
            yield from note_items(kind, content)

    def _table(self, table: Element, look: Look) -> Iterator[Item]:
        rows = [row for row in _children(table, "tr") if find(row, "trPr", "del") is None]
        cells = [list(_children(row, "tc")) for row in rows]
        looks = self._styles.cells(table, cells, look)
        styled = [list(zip(*row, strict=True)) for row in zip(cells, looks, strict=True)]
        if self._is_layout(cells):
            yield from (item for row in styled for cell in row for item in self.items(*cell))
            return
        texts = [self._row(row) for row in styled]
        if any(flat.text for row in texts for _, flat in row):
            caption = attribute(find(table, "tblPr", "tblCaption")) or ""
            empty = (row for row in texts if not any(flat.text.strip() for _, flat in row))
            lost = any(type(each) is not Picture for row in empty for _, flat in row for each in flat.after)
            yield Table(_grid(rows, texts), caption=caption, lost_rows=lost)
        yield from (item for row in texts for _, flat in row for item in flat.after)

    def _row(self, row: list[tuple[Element, Look]]) -> list[tuple[Element, Flat]]:
        """A table inside a cell follows the outer table, under the first cell of its row."""
        flats: list[tuple[Element, Flat]] = []
        for cell, look in row:
            title = tuple(squeeze(flat.text) for _, flat in flats[:1] if flat.text)
            items = list(self.items(cell, look, in_cell=True))
            flat = _flat(Line(_TABLE_BELOW) if isinstance(item, Table) else item for item in items)
            inner = [replace(item, titles=title) for item in items if isinstance(item, Table)]
            flats.append(
                (cell, flat._replace(after=[*map(Line, title if inner else ()), *inner, *flat.after]))
            )
        return flats

    def _is_layout(self, rows: list[list[Element]]) -> bool:
        """Whether the table only arranges the page: it is one row or column, or holds sections or tables."""
        if len(rows) < 2 or max(map(len, rows)) < 2:
            return True
        return len(rows) <= _MAX_LAYOUT_ROWS and any(
            (cell.find("{*}tbl") is not None and (row is rows[0] or len(rows[0]) < len(row)))
            or any(
                self._styles.paragraph(each, Look())[0].level is not None
                for each in cell.findall("{*}p")[:-1]
            )
            for row in rows
            for cell in row
        )


def note_items(kind: str, content: Flat) -> Iterator[Item]:
    if text := squeeze(content.text):
        yield Unseen(LeftOut.COMMENT, text) if kind == "comment" else note(kind, text, content.links)
    yield from content.after


def _flat(items: Iterable[Item]) -> Flat:
    texts: list[Paragraph | Line | Heading | Cell] = []
    after: list[Item] = []
    for item in items:
        if isinstance(item, Paragraph | Line | Heading):
            texts.append(item)
        elif isinstance(item, Table):
            texts += (cell for row in item.rows for cell in row if isinstance(cell, Cell) and cell.text)
        else:
            after.append(item)
    return Flat(
        "\n".join([each.text for each in texts]), [link for each in texts for link in each.links], after
    )


def _grid(rows: list[Element], texts: list[list[tuple[Element, Flat]]]) -> list[list[Cell]]:
    grid: list[list[Cell]] = []
    above: dict[int, tuple[list[Cell], int]] = {}  # Where each column's cell in the previous row is.
    for row, content in zip(rows, texts, strict=True):
        column = _span(find(row, "trPr", "gridBefore"), 0)
        cells = [Cell("")] * column
        starts, header = {}, is_on(find(row, "trPr", "tblHeader"))
        for cell, (text, links, _) in content:
            width = _span(find(cell, "tcPr", "gridSpan"), 1)
            owner, index = above.get(column, (cells, -1))
            if not text and _continues(cell, "vMerge") and index >= 0 and owner[index].colspan == width:
                owner[index] = owner[index]._replace(rowspan=owner[index].rowspan + 1)
                starts[column] = owner, index
            elif not text and _continues(cell, "hMerge") and cells:
                cells[-1] = cells[-1]._replace(colspan=cells[-1].colspan + width)
            else:
                starts[column] = cells, len(cells)
                cells.append(Cell(text, 1, width, header, bool(text) and _is_bold(cell), links))
            column += width
        grid.append(cells)
        above = starts
    return grid


def _continues(cell: Element, direction: str) -> bool:
    merge = find(cell, "tcPr", direction)
    return merge is not None and attribute(merge) != "restart"


def _is_bold(cell: Element) -> bool:
    runs = (text.getparent() for text in cell.iter("{*}t") if (text.text or "").strip())
    return all(run is not None and is_on(find(run, "rPr", "b")) for run in runs)


def _span(element: Element | None, default: int) -> int:
    return min(int(attribute(element) or default), _MAX_SPAN)


def _children(parent: Element, name: str) -> Iterator[Element]:
    """The children with this tag, including those inside content controls."""
    for child in parent:
        if tag(child) == name:
            yield child
        elif tag(child) in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, name)
