"""Excel workbooks up to 2003, on xlrd."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import xlrd

from dropdex.readers.document import ParsedFile, Source, locked
from dropdex.readers.formats.office import compound
from dropdex.readers.formats.office.cell_values import BUILT_IN_FORMATS, ERRORS
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.workbook import Worksheet, items
from dropdex.readers.formats.office.workbook.cells import PLAIN, Cells, Style, Value, binary_font, rich_text
from dropdex.readers.formats.office.workbook.layout import TWIPS, WHOLE_SHEET, Layout, stored_area
from dropdex.readers.items import Item, Picture
from dropdex.readers.tables import Merge
from dropdex.readers.visibility import MIN_POINTS, WHITE

_BIFF5, _BIFF8 = 50, 80  # xlrd's numbers for the formats of Excel 5 and 97.
_RECORD = struct.Struct("<HH")
# The records that xlrd skips, as [MS-XLS] numbers them.
_BEGIN, _END, _FILTER_MODE, _PIVOT_TABLE, _BACKGROUND = 0x809, 0x0A, 0x9B, 0xB0, 0xE9
_CONDITIONAL, _TABLE = (0x1B0, 0x879), (0x872, 0x878)
_DRAWING = 0xEC
# A shape that is a picture, the picture's number, and the first and last column and row of its anchor.
_PICTURE = re.compile(rb"\xb2\x04\x0a\xf0.{20,200}?\x04\x41(.{4}).{0,2000}?\x10\xf0\x12\0\0\0..(.{16})", re.S)
_CELL = 48, 15  # In points, by default.
_NOTED = frozenset((_DRAWING, _BEGIN, _END, _FILTER_MODE, _PIVOT_TABLE, _BACKGROUND, *_CONDITIONAL, *_TABLE))


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    try:
        book = xlrd.open_workbook(
            file_contents=source.data,
            logfile=io.StringIO(),  # Otherwise xlrd prints warnings to standard output.
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise locked() from None
        raise
    document.properties = compound.properties(source.data)
    with book:
        yield from items(_sheets(book), document, bool(book.datemode))


def _sheets(book: xlrd.Book) -> Iterator[Worksheet]:
    fonts = {index: _font(font, book) for index, font in enumerate(book.font_list)}
    styles = {index: _style(entry, fonts, book) for index, entry in enumerate(book.xf_list)}
    for index in range(book.nsheets):
        sheet = book.sheet_by_index(index)
        cells = partial(_cells, sheet, fonts, styles)
        yield Worksheet(sheet.name, bool(sheet.visibility), partial(_layout, sheet, book), cells)
        book.unload_sheet(index)


def _font(font: xlrd.formatting.Font, book: xlrd.Book) -> Look:
    ink = book.colour_map.get(font.colour_index)
    return binary_font(font.name, font.height, ink, font.weight, font.struck_out, font.escapement)


def _style(entry: xlrd.formatting.XF, fonts: dict[int, Look], book: xlrd.Book) -> Style:
    stated = book.format_map.get(entry.format_key)
    number_format = (stated and stated.format_str) or BUILT_IN_FORMATS.get(entry.format_key, "")
    solid = book.colour_map.get(entry.background.pattern_colour_index)
    fill = {0: WHITE, 1: solid}.get(entry.background.fill_pattern)
    return Style(number_format, fonts.get(entry.font_index, Look()), fill, entry.alignment.indent_level)


def _cells(
    sheet: xlrd.sheet.Sheet, fonts: dict[int, Look], styles: dict[int, Style], _: Layout
) -> Iterator[Cells]:
    rich = sheet.rich_text_runlist_map
    for index in range(sheet.nrows):
        values: list[Value] = sheet.row_values(index)
        found = [PLAIN] * len(values)
        for column, kind in enumerate(sheet.row_types(index)):
            if (value := values[column]) == "":
                values[column] = None
                if not column or found[column - 1].is_plain:
                    continue
            found[column] = styles.get(sheet.cell_xf_index(index, column), PLAIN)
            if kind == xlrd.XL_CELL_BOOLEAN:
                values[column] = bool(value)
            elif kind == xlrd.XL_CELL_ERROR:
                values[column] = ERRORS.get(sheet.cell_value(index, column), "#ERROR")
            elif rich and (starts := rich.get((index, column))):
                values[column] = rich_text(str(value), ((start, fonts.get(font)) for start, font in starts))
        yield index + 1, values, found


def _layout(sheet: xlrd.sheet.Sheet, book: xlrd.Book) -> Layout:
    layout = Layout()
    layout.merges = [Merge(top + 1, bottom, start, end) for top, bottom, start, end in sheet.merged_cells]
    for index, row in sheet.rowinfo_map.items():
        flat = row.height_mismatch and row.height < MIN_POINTS * TWIPS  # The height was set by hand.
        layout.rows.add(index + 1, index + 2, row.outline_level, bool(row.hidden or flat))
    for index, column in sheet.colinfo_map.items():
        layout.columns.add(index, index + 1, column.outline_level, bool(column.hidden or not column.width))
    for link in sheet.hyperlink_list:
        if link.type in ("url", "workbook"):
            cell = Merge(link.frowx + 1, link.lrowx + 1, link.fcolx, link.lcolx + 1)
            layout.link(cell, link.url_or_path if link.type == "url" else "", link.textmark)
    layout.comments = [(index + 1, note.text) for (index, _), note in sorted(sheet.cell_note_map.items())]
    tables, is_filtered = [], False
    for kind, data in _skipped_records(sheet, book):
        if kind == _FILTER_MODE:
            is_filtered = True
        elif kind == _DRAWING and (found := _PICTURE.search(data)):
            left, top, right, bottom = struct.unpack("<HxxHxxHxxHxx", found[2])
            picture = Picture(found[1], ((right - left) * _CELL[0], (bottom - top) * _CELL[1]), bytes)
            layout.pictures.append((Merge(top + 1, bottom + 1, left, right + 1), picture))
        elif kind in _TABLE:
            tables.append(stored_area(data, 4, "<4H"))
        elif kind in _CONDITIONAL and book.biff_version == _BIFF8:
            layout.conditional.append(stored_area(data, 4, "<4H"))
        elif kind in (_PIVOT_TABLE, _BACKGROUND):
            layout.recoloured.append(stored_area(data, 0, "<4H") if kind == _PIVOT_TABLE else WHOLE_SHEET)
    layout.recoloured += tables
    if is_filtered:
        layout.filtered = _filter_range(sheet, book) or tables or [WHOLE_SHEET]
    return layout


def _skipped_records(sheet: xlrd.sheet.Sheet, book: xlrd.Book) -> Iterator[tuple[int, bytes]]:
    if book.biff_version < _BIFF5:  # It has none of them, and xlrd keeps no stream.
        return
    data, at, depth = book.mem, book._sh_abs_posn[sheet.number], 0
    last = len(data) - _RECORD.size
    while at <= last:
        kind, size = _RECORD.unpack_from(data, at)
        at += 4 + size
        if kind in _NOTED:
            depth += (kind == _BEGIN) - (kind == _END)  # A chart has a beginning and an end of its own.
            if depth < 1:
                return
            yield kind, data[at - size : at]


def _filter_range(sheet: xlrd.sheet.Sheet, book: xlrd.Book) -> list[Merge]:
    if name := book.name_and_scope_map.get(("_filterdatabase", sheet.number)):
        with suppress(xlrd.XLRDError):
            _, top, bottom, start, end = name.area2d(clipped=False)
            return [Merge(top + 1, bottom, start, end)]
    return []
