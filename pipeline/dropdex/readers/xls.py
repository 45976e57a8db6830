"""Excel 97-2003 workbooks, on xlrd: each sheet is a table."""

import datetime
import io
from collections.abc import Iterator

import xlrd

from dropdex.blocks import Block
from dropdex.errors import Unreadable
from dropdex.readers.cell_values import cell_text
from dropdex.readers.cleaning import squeeze
from dropdex.readers.document import Document, Source, check_rows
from dropdex.readers.tables import Place, filled_down, filled_rows, table_blocks


def blocks(source: Source, document: Document) -> Iterator[Block]:
    try:
        book = xlrd.open_workbook(
            file_contents=source.data,
            logfile=io.StringIO(),  # Its remarks would go to standard output.
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable("needs_password", "needs a password.", "Save a copy without one.") from None
        raise
    with book:
        document.details["sheets"] = str(book.nsheets)
        rows = 0
        for index in range(book.nsheets):
            sheet = book.sheet_by_index(index)
            check_rows(rows := rows + max(sheet.nrows - 1, 0), source.reading)
            records = ((n + 1, [_text(cell, book) for cell in sheet.row(n)]) for n in range(sheet.nrows))
            place = Place(sheet=squeeze(sheet.name), numbered=True)
            merged = ((top + 1, end, left) for top, end, left, _ in sheet.merged_cells)
            yield from table_blocks(filled_down(filled_rows(records), merged), place, source.rule.header)
            book.unload_sheet(index)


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
