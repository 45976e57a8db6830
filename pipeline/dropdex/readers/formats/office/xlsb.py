"""Reads binary Excel workbooks through anydoc, which gives the visible cells as Excel shows them."""

import re
from collections.abc import Iterator

import anydoc

from dropdex.readers.document import Document, Source
from dropdex.readers.formats.office.converted import convert, text_of
from dropdex.readers.formats.office.package import Package
from dropdex.readers.items import Item, Place, Sheet
from dropdex.readers.tables import Merge, Row, cleaned
from dropdex.text.cleaning import squeeze

# The record of a visible sheet (BrtBundleSh), up to its relationship's id. The name follows that.
_VISIBLE_SHEET = re.compile(rb"\x9c\x01(?:[\0-\x7f]|[\x80-\xff].)\0{4}..\0\0(.)\0{3}(?=r\0I\0d\0)", re.S)


def read(source: Source, document: Document) -> Iterator[Item]:
    package = Package(source)
    document.properties = package.properties()
    names = _sheet_names(package)
    # anydoc names the sheets only if there are several.
    yield Place(sheet=names[0] if len(names) == 1 else None)
    for block in convert(source.data, "xlsx").blocks:
        if block.kind == "heading":
            yield Place(sheet=text_of([block]))
        elif block.table:
            yield _sheet(block.table.grid)


def _sheet(grid: list[list[anydoc.CellSlot]]) -> Sheet:
    rows, merges = [], []
    for number, slots in enumerate(grid, 1):
        cells = [slot.cell for slot in slots]
        for column, cell in enumerate(cells):
            if cell and cell.row_span * cell.col_span > 1:
                merges.append(Merge(number, number + cell.row_span - 1, column, column + cell.col_span))
        if texts := cleaned([text_of(cell.blocks) if cell else "" for cell in cells]):
            rows.append(Row(number, texts))
    return Sheet(rows, merges, numbered=False)  # anydoc crops the grid, so the row numbers are not known.


def _sheet_names(package: Package) -> list[str]:
    with package.open("xl/workbook.bin") as stream:
        data = stream.read(1 << 20)
    names = []
    for sheet in _VISIBLE_SHEET.finditer(data):
        start = sheet.end() + 2 * sheet[1][0] + 4
        names.append(squeeze(data[start : start + 2 * data[start - 4]].decode("utf-16-le", "replace")))
    return names
