"""Excel workbooks, streamed by openpyxl: each sheet is a table."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

import openpyxl
from openpyxl.utils import column_index_from_string

from dropdex.blocks import Block
from dropdex.errors import Problem
from dropdex.readers.cell_values import cell_text
from dropdex.readers.cleaning import squeeze
from dropdex.readers.document import Document, Source, check_nesting, check_rows, corrupt
from dropdex.readers.package import Package
from dropdex.readers.tables import Place, filled_down, filled_rows, table_blocks

_LAST_ROW = 1 << 24  # Far past Excel's last. openpyxl would count up to any number that a file names.
_VALUE_OR_ROW_END = re.compile(rb"</(?:\w+:)?(v|is|row)>")
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*+><f[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(?!\2")(\d+)"')
_NO_RESULTS = Problem(
    "uncalculated",
    "has formulas that were saved without their results, so those cells are left out.",
    "Open it in a spreadsheet and save it.",
)

Merged = defaultdict[str, list[tuple[int, int, int]]]  # By sheet part: first row, last row, column.

# They name features that openpyxl would lose on saving, which nothing here does.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def blocks(source: Source, document: Document) -> Iterator[Block]:
    package = Package(source)
    parts = package.related(package.main("xl/workbook.xml"), "worksheet").values()
    merged = _survey(package, list(parts), source, document)
    workbook = openpyxl.load_workbook(
        io.BytesIO(source.data), read_only=True, data_only=True, keep_links=False
    )
    with closing(workbook):
        if len(workbook.worksheets) < len(parts):
            raise corrupt("is a workbook with sheets that cannot be opened")
        document.details["sheets"] = str(len(workbook.worksheets))
        for sheet in workbook.worksheets:
            place = Place(sheet=squeeze(sheet.title), numbered=True)
            rows = filled_down(filled_rows(_records(sheet)), merged[sheet._worksheet_path])
            yield from table_blocks(rows, place, source.rule.header)


def _survey(package: Package, parts: list[str], source: Source, document: Document) -> Merged:
    """Count the filled rows and find the merged cells in the raw XML, many times faster than parsing it."""
    rows, uncalculated = 0, False
    merged: Merged = defaultdict(list)
    for part in parts:
        rows -= 1  # Its header.
        previous, depth = b"row", 0
        with package.zip.open(part) as stream:
            for data in _whole_tags(stream):
                for name in _VALUE_OR_ROW_END.findall(data):
                    rows += name == b"row" != previous
                    previous = name
                check_rows(rows, source.reading)
                depth += data.count(b"<") - 2 * data.count(b"</") - data.count(b"/>")
                check_nesting(depth // 10, source.reading)  # A rough count, so it is given room.
                uncalculated = uncalculated or (b"<f" in data and bool(_UNCALCULATED.search(data)))
                for column, first, last in _MERGED.findall(data):
                    merged[part].append(
                        (int(first), int(last), column_index_from_string(column.decode()) - 1)
                    )
    if uncalculated:
        document.warn(_NO_RESULTS)
    return merged


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while data := stream.read(1 << 20):
        end = data.rfind(b">") + 1 or len(data)
        yield rest + data[:end]
        rest = data[end:]


def _records(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Many programs declare them wrongly, and cells outside would be dropped.
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise corrupt("is a workbook with an impossible row number")
        if row:
            yield (
                number,
                ["" if cell.value is None else cell_text(cell.value, cell.number_format) for cell in row],
            )
