"""Excel 97-2003 workbooks, on xlrd: each sheet is a table."""

import datetime
import io
from collections.abc import Iterator

import xlrd

from dropdex.readers.document import Document, Source, locked
from dropdex.readers.formats.office import compound
from dropdex.readers.formats.office.cell_values import cell_text
from dropdex.readers.items import Item, Place, Sheet
from dropdex.readers.tables import Merge, Row, cleaned
from dropdex.text.cleaning import struck

_NORMAL_WEIGHT = 400


def read(source: Source, document: Document) -> Iterator[Item]:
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
        document.details["sheets"] = str(book.nsheets)
        for index in range(book.nsheets):
            sheet = book.sheet_by_index(index)
            merges = [Merge(top + 1, bottom, start, end) for top, bottom, start, end in sheet.merged_cells]
            yield Place(sheet=sheet.name)
            yield Sheet(_rows(sheet, book), merges)
            book.unload_sheet(index)


def _rows(sheet: xlrd.sheet.Sheet, book: xlrd.Book) -> Iterator[Row]:
    def font(cell: xlrd.sheet.Cell) -> xlrd.formatting.Font:
        return book.font_list[book.xf_list[cell.xf_index].font_index]

    any_struck = any(entry.struck_out for entry in book.font_list)
    for index in range(sheet.nrows):
        row = sheet.row(index)
        texts = [_text(cell, book) for cell in row]
        if any_struck:
            texts = [
                struck(t) if t and font(cell).struck_out else t for t, cell in zip(texts, row, strict=True)
            ]
        if cells := cleaned(texts):
            yield Row(index + 1, cells, bold=font(row[len(cells) - 1]).weight > _NORMAL_WEIGHT)


def _text(cell: xlrd.sheet.Cell, book: xlrd.Book) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value), None)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return cell_text(cell.value, None)
    style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    number_format = (style.format_str if style else None) or ""
    if cell.ctype == xlrd.XL_CELL_DATE and "[h" in number_format.lower():
        return cell_text(datetime.timedelta(days=cell.value), None)
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_900_000:  # Up to the year 9999.
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return cell_text(moment.time() if cell.value < 1 else moment, None)
    return cell_text(cell.value, number_format)
