"""Excel workbooks, streamed by openpyxl: each sheet is a table."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import column_index_from_string

from dropdex.errors import Problem
from dropdex.readers.document import Document, Source, check_nesting, check_rows, corrupt
from dropdex.readers.formats.office.cell_values import cell_text
from dropdex.readers.formats.office.package import Package
from dropdex.readers.items import Item, Place, Sheet
from dropdex.readers.tables import Merge, Row, cleaned
from dropdex.text.cleaning import struck

# Far above Excel's limit. openpyxl would yield empty rows up to any row number in the file.
_LAST_ROW = 1 << 24
_VALUE_OR_ROW_END = re.compile(rb"</(?:\w+:)?(v|is|row)>")
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*+><f[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
_STRIKE = re.compile(rb'<(?:\w+:)?strike(?! val="(?:0|false)")')
_NO_RESULTS = Problem(
    "uncalculated",
    "has formulas that were saved without their results, so those cells are left out.",
    "Open it in a spreadsheet and save it.",
)

Merged = defaultdict[str, list[Merge]]  # By sheet part.

# These warnings are about features lost on saving, and we never save.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def read(source: Source, document: Document) -> Iterator[Item]:
    package = Package(source)
    document.properties = package.properties()
    main = package.main("xl/workbook.xml")
    parts = package.related(main, "worksheet").values()
    merged = _prescan(package, list(parts), source, document)
    workbook = openpyxl.load_workbook(
        io.BytesIO(source.data),
        read_only=True,
        data_only=True,
        keep_links=False,
        rich_text=_has_struck_words(package, main),
    )
    with closing(workbook):
        if len(workbook.worksheets) < len(parts):
            raise corrupt("is a workbook with sheets that cannot be opened")
        document.details["sheets"] = str(len(workbook.worksheets))
        for sheet in workbook.worksheets:
            yield Place(sheet=sheet.title)
            yield Sheet(_rows(sheet), merged[sheet._worksheet_path])


def _prescan(package: Package, parts: list[str], source: Source, document: Document) -> Merged:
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
                # The count is approximate, so allow ten times the limit.
                check_nesting(depth // 10, source.reading)
                uncalculated = uncalculated or (b"<f" in data and bool(_UNCALCULATED.search(data)))
                for left, top, right, bottom in _MERGED.findall(data):
                    start, end = (column_index_from_string(name.decode()) for name in (left, right))
                    merged[part].append(Merge(int(top), int(bottom), start - 1, end))
    if uncalculated:
        document.warn(_NO_RESULTS)
    return merged


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while data := stream.read(1 << 20):
        end = data.rfind(b">") + 1 or len(data)
        yield rest + data[:end]
        rest = data[end:]


def _has_struck_words(package: Package, main: str) -> bool:
    """Formatting inside cells is slow to read, so it is read only if some of it strikes words out."""
    for part in package.related(main, "sharedStrings").values():
        with package.open(part) as stream:
            if any(_STRIKE.search(data) for data in _whole_tags(stream)):
                return True
    return False


def _rows(sheet: Any) -> Iterator[Row]:
    styles: dict[int, tuple[str, bool, bool]] = {}  # Number format, struck out, bold.

    def text(cell: Any) -> str:
        if (style := styles.get(cell._style_id)) is None:
            font = cell.font if sheet.parent._fonts else None
            style = cell.number_format, bool(font and font.strike), bool(font and font.b)
            styles[cell._style_id] = style
        if isinstance(value := cell.value, CellRichText):
            return "".join(
                struck(str(run)) if not isinstance(run, str) and run.font.strike else str(run)
                for run in value
            )
        return struck(cell_text(value, style[0])) if style[1] else cell_text(value, style[0])

    # Many programs write wrong dimensions, and openpyxl would drop cells outside them.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise corrupt("is a workbook with an impossible row number")
        if row and (cells := cleaned(["" if cell.value is None else text(cell) for cell in row])):
            yield Row(number, cells, (), styles[row[len(cells) - 1]._style_id][2])
