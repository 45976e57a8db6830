"""Reads DOC, RTF, ODT and EPUB through anydoc, which runs locally. None of them stores its page breaks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import anydoc

from dropdex.errors import Unreadable
from dropdex.model.blocks import Link, Properties
from dropdex.readers import metadata
from dropdex.readers.document import Document, Source, locked
from dropdex.readers.formats.office import compound, opendocument
from dropdex.readers.formats.office.numbering import format_number
from dropdex.readers.formats.office.package import Package
from dropdex.readers.items import Heading, Item, Line, Paragraph, Table, labelled
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import clean, squeeze, struck

_NUMBERING = {"lower_alpha": "lowerLetter", "upper_alpha": "upperLetter"}
_NUMBERING |= {"lower_roman": "lowerRoman", "upper_roman": "upperRoman"}


def read(source: Source, document: Document) -> Iterator[Item]:
    if document.format == "doc":
        document.properties = compound.properties(source.data)
    elif document.format == "odt":
        document.properties = opendocument.properties(opendocument.open_package(source))
    elif document.format == "epub":
        document.properties = _book_properties(Package(source))
    data = source.data[source.data.index(b"{") :] if document.format == "rtf" else source.data
    converted = convert(data, document.format)
    yield from _Body(converted).items(converted.blocks)


def convert(data: bytes, format: str) -> anydoc.Document:
    try:
        return anydoc.to_document(data, format)  # type: ignore[arg-type]
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        message = f"is too large for the reader of its format ({error.limit})."
        raise Unreadable("too_large", message, "Split it, or save it as DOCX, XLSX or PDF.") from None
    except anydoc.UnsupportedError:
        message = "is in a version of its format that dropdex does not read."
        raise Unreadable("unsupported", message, "Save it as DOCX, XLSX or PDF.") from None


def text_of(content: Iterable[anydoc.Block]) -> str:
    """The text of a cell or a note, on one line."""
    parts = []
    for block in content:
        items = block.list.items if block.list else ()
        cells = [slot.cell for row in block.table.grid for slot in row if slot.cell] if block.table else ()
        parts += [block.text or _inline(block.content or ()), text_of(block.blocks or ())]
        parts += [text_of(inner.blocks) for inner in (*items, *cells)]
    return squeeze(" ".join(parts))


class _Body:
    def __init__(self, converted: anydoc.Document) -> None:
        self._notes = {note.id: note for note in converted.notes}

    def items(self, content: Iterable[anydoc.Block]) -> Iterator[Item]:
        for block in content:
            yield from self._block(block, 0)
            yield from self._notes_of(block)
        for note in list(self._notes):  # The text does not refer to these.
            yield from self._note(note)

    def _block(self, block: anydoc.Block, level: int) -> Iterator[Item]:
        if block.table:
            yield from self._table(block.table)
        elif block.list:
            yield from self._list(block.list, level)
        elif block.blocks:
            for inner in block.blocks:
                yield from self._block(inner, level)
        elif block.text:
            lines = clean(block.text).split("\n")
            yield from (Line(line.rstrip()) for line in lines)
        elif text := "\n".join(filter(None, map(squeeze, _inline(block.content or ()).split("\n")))):
            if block.kind == "heading":
                yield Heading(block.level or 1, text)
            else:
                yield Paragraph(text, list(_links(block.content or ())))

    def _list(self, items: anydoc.List, level: int) -> Iterator[Item]:
        for number, item in enumerate(items.items, items.start):
            numbered = f"{format_number(number, _NUMBERING.get(items.marker, 'decimal'))}."
            marker = "-" if items.marker == "bullet" else squeeze(item.marker_label or numbered)
            for inner in item.blocks:
                for made in self._block(inner, level + 1):
                    if isinstance(made, Paragraph):
                        text = f"{'  ' * level}{marker or ' '} {squeeze(made.text)}"
                        made, marker = Line(text, made.links), ""
                    yield made

    def _table(self, table: anydoc.Table) -> Iterator[Item]:
        rows = [[slot.cell for slot in row if slot.cell] for row in table.grid]
        inside = [block for row in rows for cell in row for block in cell.blocks]
        if table.kind == "layout" or any(block.table for block in inside):
            for block in inside:
                yield from self._block(block, 0)
            return
        cells = [[Cell(text_of(cell.blocks), cell.row_span, cell.col_span) for cell in row] for row in rows]
        # anydoc also guesses header rows, so its count is not a statement of the file.
        yield Table(cells)

    def _notes_of(self, block: anydoc.Block) -> Iterator[Item]:
        """The notes that a block refers to follow it, so that they are cited under its heading."""
        if not self._notes:
            return
        for inline in block.content or ():
            yield from self._note(inline.note_id or "")
        for item in block.list.items if block.list else ():
            for inner in item.blocks:
                yield from self._notes_of(inner)

    def _note(self, key: str) -> Iterator[Item]:
        if (note := self._notes.pop(key, None)) and (text := text_of(note.blocks)):
            yield labelled(note.kind.capitalize(), text)


def _inline(content: Iterable[anydoc.Inline]) -> str:
    parts = []
    for inline in content:
        if inline.kind == "line_break":
            parts.append("\n")
        elif inline.kind == "checkbox":
            parts.append("[x] " if inline.checked else "[ ] ")
        elif inline.content:
            parts.append(_inline(inline.content))
        elif inline.text:
            parts.append(struck(inline.text) if inline.style and inline.style.strike else inline.text)
    return "".join(parts).replace("~~~~", "")


def _links(content: Iterable[anydoc.Inline]) -> Iterator[Link]:
    for inline in content:
        if inline.target and inline.target.kind == "external" and (text := squeeze(_inline([inline]))):
            yield Link(text, inline.target.value)


def _book_properties(package: Package) -> Properties:
    with suppress(KeyError, SyntaxError):  # Missing or damaged properties must not make the text unreadable.
        for entry in package.root("META-INF/container.xml").iter("{*}rootfile"):
            root = package.root(entry.get("full-path", ""))
            return metadata.saved(root.findtext(".//{*}title"), root.findtext(".//{*}date"))
    return Properties()
