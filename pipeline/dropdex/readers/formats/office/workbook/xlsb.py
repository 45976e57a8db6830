"""Binary Excel workbooks, as [MS-XLSB] describes them. The libraries for them do not say what is hidden."""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import chain

from dropdex.readers.document import ParsedFile, Source, check_unpacked, corrupt
from dropdex.readers.formats.office.cell_values import BUILT_IN_FORMATS, ERRORS
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.workbook import Worksheet, items
from dropdex.readers.formats.office.workbook.cells import (
    PLAIN,
    Cells,
    Style,
    Value,
    binary_font,
    may_run_on,
    rich_text,
)
from dropdex.readers.formats.office.workbook.comments import with_threads
from dropdex.readers.formats.office.workbook.layout import (
    MAX_COLUMNS,
    TWIPS,
    WHOLE_SHEET,
    Layout,
    stored_area,
)
from dropdex.readers.formats.office.workbook.pictures import sheet_pictures
from dropdex.readers.items import Item
from dropdex.readers.tables import Merge
from dropdex.readers.visibility import MIN_POINTS, WHITE, Colour

_MAIN = "xl/workbook.bin"
_BUFFER = 1 << 16  # In bytes.
_MAX_HEADER = 6  # In bytes: two for a record's kind, and four for its size.

# The kinds of records. Those of cells follow `_ROW`, and the ones from `_SHORT` on leave out their column.
_ROW, _BLANK, _PACKED, _ERROR, _BOOLEAN, _REAL, _TEXT, _SHARED, _SHORT, _STRING, _RICH = *range(8), 12, 19, 62
_CELLS = {kind: kind for kind in (*range(_BLANK, _SHARED + 1), _RICH)}
_CELLS |= {8: _TEXT, 9: _REAL, 10: _BOOLEAN, 11: _ERROR}  # The results of formulas.
_CELLS |= {_SHORT + kind - _BLANK: kind for kind in range(_BLANK, _SHARED + 1)}
_FONT, _FORMAT, _FILL, _STYLE, _CELL_STYLES = 43, 44, 45, 47, 617
_BOOK_PROPERTIES, _SHEET, _COLUMNS, _MERGE, _LINK, _BACKGROUND = 153, 156, 60, 176, 494, 562
_FILTER, _CRITERIA, _SAVED_VIEWS, _SAVED_VIEWS_END = 161, (165, *range(168, 173)), 422, 425
_CONDITIONAL, _CONDITIONAL_2010, _PIVOT_LOCATION, _TABLE, _NOTE, _NOTE_TEXT = 461, 1046, 314, 343, 635, 637
_LAYOUT = frozenset(range(1 << 14)).difference(_CELLS)

_NUMBER, _DOUBLE, _CELL = struct.Struct("<I"), struct.Struct("<d"), struct.Struct("<IH")


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = Package(source)
    document.properties = package.properties()
    book, parts, charts = _Book(package, source), package.related(_MAIN), package.related(_MAIN, "chartsheet")
    sheets, from_1904 = [], False
    for kind, data in book.records(_MAIN):
        if kind == _BOOK_PROPERTIES:
            from_1904 = bool(data and data[0] & 1)
        elif kind == _SHEET:
            key, end = _string(data, 8)
            if key and key not in charts:
                layout, cells = partial(book.layout, parts[key]), partial(book.cells, parts[key])
                sheets.append(Worksheet(_string(data, end)[0], bool(data[0]), layout, cells))
    yield from items(sheets, document, from_1904)


class _Book:
    def __init__(self, package: Package, source: Source) -> None:
        self._package = package
        for part in package.zip.infolist():
            if part.filename.lower().endswith(".bin"):
                check_unpacked(0, part.file_size, part.compress_size, source.reading)
        self._fonts: dict[int, Look] = {}
        self._styles = dict(enumerate(self._read_styles()))
        self._strings = [
            self._rich_text(data, 0)
            for kind, data in self._related(_MAIN, "sharedStrings")
            if kind == _STRING
        ]

    def records(self, part: str, kinds: frozenset[int] | None = None) -> Iterator[tuple[int, bytes]]:
        """Each record's kind and data. The kind and the size are stored in 7 bits of each of their bytes."""
        with self._package.open(part) as stream:
            buffer, at, end = b"", 0, 0
            while True:
                if at + _MAX_HEADER > end:
                    buffer, at = buffer[at:] + stream.read(_BUFFER), 0
                    if not (end := len(buffer)):
                        return
                if (kind := buffer[at]) > 0x7F:
                    at += 1
                    kind = kind & 0x7F | buffer[at] << 7
                size, shift = buffer[at := at + 1] & 0x7F, 7
                while buffer[at] > 0x7F and shift < 28:
                    size, shift = size | (buffer[at := at + 1] & 0x7F) << shift, shift + 7
                if (at := at + 1 + size) > end:
                    buffer, at = buffer[at - size :] + stream.read(at - end), size
                    if (end := len(buffer)) < size:
                        raise corrupt("is a workbook with a part that is cut short")
                if kinds is None or kind in kinds:
                    yield kind, buffer[at - size : at]

    def _related(self, part: str, kind: str) -> Iterator[tuple[int, bytes]]:
        return (record for each in self._package.present(part, kind) for record in self.records(each))

    def _read_styles(self) -> Iterator[Style]:
        formats, fills, of_cells = dict(BUILT_IN_FORMATS), dict[int, Colour | None](), False
        for kind, data in self._related(_MAIN, "styles"):
            if kind == _FORMAT:
                formats[int.from_bytes(data[:2], "little")] = _string(data, 2)[0]
            elif kind == _FONT:
                height, flags, weight, script = struct.unpack_from("<4H", data)
                font = binary_font(
                    _string(data, 21)[0], height, _colour(data[12:20]), weight, flags & 8, script
                )
                self._fonts[len(self._fonts)] = font
            elif kind == _FILL:
                fills[len(fills)] = {0: WHITE, 1: _colour(data[4:12])}.get(data[0])
            elif kind == _CELL_STYLES:  # The styles before it are named ones, which no cell refers to.
                of_cells = True
            elif kind == _STYLE and of_cells:
                key, font_index, fill = struct.unpack_from("<3H", data, 2)
                yield Style(formats.get(key, ""), self._fonts.get(font_index, Look()), fills.get(fill))

    def _rich_text(self, data: bytes, at: int) -> Value:
        """A string with its fonts. Its phonetic guide, which follows them, is not read."""
        text, end = _string(data, at + 1)
        if not data[at] & 1:
            return text
        starts = struct.iter_unpack("<HH", data[end + 4 : end + 4 + 4 * _NUMBER.unpack_from(data, end)[0]])
        return rich_text(text, ((start, self._fonts.get(font)) for start, font in starts))

    def cells(self, part: str, _: Layout) -> Iterator[Cells]:
        number, column = 0, -1
        values: list[Value] = []
        styles: list[Style] = []
        for kind, data in self.records(part):
            if content := _CELLS.get(kind):
                if _SHORT <= kind < _STRING:
                    data = _NUMBER.pack(column + 1) + data
                column, style = _CELL.unpack_from(data)
                if content == _BLANK and not may_run_on(styles, column):
                    continue
                if column != len(values):
                    if not len(values) < column < MAX_COLUMNS:
                        raise corrupt("is a workbook with an impossible column number")
                    values += [None] * (column - len(values))
                    styles += [PLAIN] * (column - len(styles))
                values.append(None if content == _BLANK else self._value(content, data))
                styles.append(self._styles.get(style, PLAIN))
            elif kind == _ROW:
                yield number, values, styles
                number, column, values, styles = _NUMBER.unpack_from(data)[0] + 1, -1, [], []
        yield number, values, styles

    def _value(self, kind: int, data: bytes) -> Value:
        if kind == _SHARED:
            return self._strings[int.from_bytes(data[8:12], "little")]
        if kind == _PACKED:  # 30 bits of an integer or of a double, which may be 100 times the value.
            bits = int.from_bytes(data[8:12], "little", signed=True)
            value = bits >> 2 if bits & 2 else _DOUBLE.unpack(struct.pack("<4xi", bits & ~3))[0]
            return value / 100 if bits & 1 else value
        if kind == _REAL:
            return float(_DOUBLE.unpack_from(data, 8)[0])
        if kind in (_TEXT, _RICH):
            return _string(data, 8)[0] if kind == _TEXT else self._rich_text(data, 8)
        return bool(data[8]) if kind == _BOOLEAN else ERRORS.get(data[8], "#ERROR")

    def layout(self, part: str) -> Layout:
        layout, addresses = Layout(), self._package.addresses(part)
        tables = (self._related(part, kind) for kind in ("table", "pivotTable"))
        in_saved_views, last_filter = False, WHOLE_SHEET
        for kind, data in chain(self.records(part, _LAYOUT), *tables):
            if kind == _ROW:
                index, height, flags = struct.unpack_from("<I4xHxB", data)
                flat = flags & 0x20 and height < MIN_POINTS * TWIPS  # The height was set by hand.
                layout.rows.add(index + 1, index + 2, flags & 7, bool(flags & 0x10 or flat))
            elif kind == _COLUMNS:
                start, last, width, _, flags = struct.unpack_from("<4IH", data)
                layout.columns.add(start, last + 1, flags >> 8 & 7, bool(flags & 1 or not width))
            elif kind == _MERGE:
                layout.merges.append(stored_area(data))
            elif kind == _LINK:
                key, end = _string(data, 16)
                layout.link(stored_area(data), addresses.get(key, ""), _string(data, end)[0])
            elif kind in (_SAVED_VIEWS, _SAVED_VIEWS_END):
                in_saved_views = kind == _SAVED_VIEWS
            elif kind == _FILTER:
                last_filter = stored_area(data)
            elif kind in _CRITERIA and not in_saved_views:
                layout.filtered.append(last_filter)
            elif kind == _CONDITIONAL:
                layout.conditional += (stored_area(data, at) for at in range(12, len(data), 16))
            elif kind == _CONDITIONAL_2010:  # Its ranges are not read, so it may apply anywhere.
                layout.conditional.append(WHOLE_SHEET)
            elif kind in (_TABLE, _PIVOT_LOCATION, _BACKGROUND):
                layout.recoloured.append(WHOLE_SHEET if kind == _BACKGROUND else stored_area(data))
        layout.comments = with_threads(self._notes(part), self._package, part)
        layout.pictures = list(sheet_pictures(self._package, part))
        return layout

    def _notes(self, part: str) -> Iterator[tuple[Merge, str]]:
        cell = WHOLE_SHEET
        for kind, data in self._related(part, "comments"):
            if kind == _NOTE:
                cell = stored_area(data, 4)
            elif kind == _NOTE_TEXT:
                yield cell, _string(data, 1)[0]


def _string(data: bytes, at: int) -> tuple[str, int]:
    """The text, and where it ends. A length of -1 stands for no text."""
    end = at + 4 + 2 * max(int.from_bytes(data[at : at + 4], "little", signed=True), 0)
    return data[at + 4 : end].decode("utf-16-le", "replace"), end


def _colour(data: bytes) -> Colour | None:
    """Excel also stores a theme's or a palette's colour as red, green and blue, and says so in the first bit."""
    kind, index = data[0] >> 1, data[1]
    is_automatic = kind == 0 or (kind == 1 and index >= 64)
    return (data[4], data[5], data[6]) if data[0] & 1 and not is_automatic else None
