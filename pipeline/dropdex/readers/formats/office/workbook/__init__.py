"""What the spreadsheet formats share. Each one gives its sheets' values, styles and layout."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile
from dropdex.readers.formats.office.workbook.cells import Cells, as_calculated, rows
from dropdex.readers.formats.office.workbook.layout import Layout
from dropdex.readers.items import Item, Place, Sheet, Unseen
from dropdex.text.cells import UNCALCULATED

_NO_RESULTS = Problem(
    "uncalculated",
    f"has formulas that were saved without their results, so those cells read {UNCALCULATED}",
    "Open it in a spreadsheet and save it.",
)


class Worksheet(NamedTuple):
    name: str
    is_hidden: bool
    layout: Callable[[], Layout]
    cells: Callable[[Layout], Iterable[Cells]]  # It adds to the layout what only the cells say.


def items(sheets: Iterable[Worksheet], document: ParsedFile, from_1904: bool = False) -> Iterator[Item]:
    visible = 0
    for sheet in sheets:
        if not sheet.is_hidden:
            visible += 1
            yield from _items(sheet, document, from_1904)
        elif any(rows(sheet.cells(Layout()), Layout(), from_1904)):
            yield Unseen(LeftOut.HIDDEN_SHEET, _items(sheet, document, from_1904))
    document.details["sheets"] = str(visible)


def _items(sheet: Worksheet, document: ParsedFile, from_1904: bool) -> Iterator[Item]:
    layout = sheet.layout()
    yield Place(sheet=sheet.name)
    hidden, for_sql = layout.hidden(), partial(as_calculated, layout=layout)
    yield Sheet(rows(sheet.cells(layout), layout, from_1904), layout.merges, hidden, for_sql)
    for (top, bottom, start, end), picture in sorted(layout.pictures, key=itemgetter(0)):
        is_hidden = (top in hidden.rows and bottom in hidden.rows) or (
            start in hidden.columns and end - 1 in hidden.columns
        )
        yield Unseen(LeftOut.HIDDEN_SHAPE, [picture]) if is_hidden else picture
    yield from (Unseen(LeftOut.COMMENT, text, number) for number, text in layout.comments)
    if layout.lacks_results and all(notice.problem is not _NO_RESULTS for notice in document.notices):
        document.warn(_NO_RESULTS)
