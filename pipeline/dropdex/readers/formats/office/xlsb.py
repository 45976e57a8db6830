"""Reads binary Excel workbooks through anydoc, which gives the visible cells as Excel shows them."""

import re
from collections.abc import Iterator

import anydoc

from dropdex.model.blocks import Block
from dropdex.readers.document import Document, Source, check_rows
from dropdex.readers.formats.office.converted import convert, text_of
from dropdex.readers.formats.office.package import Package
from dropdex.readers.tables import Merge, Row, TableLocation, cleaned, sheet_blocks, with_merges
from dropdex.text.cleaning import squeeze

# The record of a visible sheet (BrtBundleSh), up to its relationship's id. The name follows that.
_VISIBLE_SHEET = re.compile(rb"\x9c\x01(?:[\0-\x7f]|[\x80-\xff].)\0{4}..\0\0(.)\0{3}(?=r\0I\0d\0)", re.S)


def read(source: Source, document: Document) -> Iterator[Block]:
    package = Package(source)
    document.properties = package.properties()
    names = _sheet_names(package)
    # anydoc names the sheets only if there are several.
    sheet, rows = names[0] if len(names) == 1 else None, 0
    for block in convert(source.data, "xlsx").blocks:
        if block.kind == "heading":
            sheet = text_of([block])
        elif block.table:
            check_rows(rows := rows + len(block.table.grid) - 1, source.reading)
            # anydoc crops the grid, so the row numbers are not known.
            yield from sheet_blocks(_rows(block.table.grid), TableLocation(sheet=sheet), source.rule.header)


def _rows(grid: list[list[anydoc.CellSlot]]) -> Iterator[Row]:
    rows, merges = [], []
    for number, slots in enumerate(grid, 1):
        cells = [slot.cell for slot in slots]
        for column, cell in enumerate(cells):
            if cell and cell.row_span * cell.col_span > 1:
                merges.append(Merge(number, number + cell.row_span - 1, column, column + cell.col_span))
        if texts := cleaned([text_of(cell.blocks) if cell else "" for cell in cells]):
            rows.append(Row(number, texts))
    return with_merges(rows, merges)


def _sheet_names(package: Package) -> list[str]:
    with package.open("xl/workbook.bin") as stream:
        data = stream.read(1 << 20)
    names = []
    for sheet in _VISIBLE_SHEET.finditer(data):
        start = sheet.end() + 2 * sheet[1][0] + 4
        names.append(squeeze(data[start : start + 2 * data[start - 4]].decode("utf-16-le", "replace")))
    return names
