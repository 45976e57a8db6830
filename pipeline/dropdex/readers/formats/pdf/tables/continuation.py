"""Gives a table that runs on from the previous page the header, caption and unit of its beginning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.page import PageTables
from dropdex.readers.formats.pdf.tables.thresholds import BASELINE_STEP, COLUMN_OVERLAP
from dropdex.readers.tables import Cell

# A job that starts inside a table reads back to its beginning, so the distance must have a limit.
MAX_PAGES = 200
_MAX_LINES_BETWEEN = 2  # Such as a footer that was not recognised.
_CONTINUED = re.compile(r"\bcont(?:inued|['’]?d|\.)", re.IGNORECASE)


class _Open(NamedTuple):
    """The table that ends a page."""

    table: FoundTable
    pages: int  # The number of pages since it began.


class Continuation:
    """The result for a page is the same whichever page was asked for first."""

    def __init__(self, find: Callable[[int], PageTables]) -> None:
        self._find = find
        self._last: tuple[int, _Open | None] = (0, None)

    def tables(self, number: int) -> PageTables:
        page = self._find(number)
        before = self._open_after(number - 1) if _may_continue(page) else None
        page, after = _continued(page, before)
        self._last = number, after
        return page

    def _open_after(self, number: int) -> _Open | None:
        if self._last[0] == number:
            return self._last[1]
        pages: list[PageTables] = []
        for earlier in range(number, max(0, number - MAX_PAGES - 1), -1):
            pages.append(page := self._find(earlier))
            if len(page.tables) != 1 or not _may_continue(page):
                break
        state = None
        for page in reversed(pages):
            _, state = _continued(page, state if _may_continue(page) else None)
        return state


def _may_continue(page: PageTables) -> bool:
    if not page.tables:
        return False
    first = page.tables[0]
    top = first.top
    return _few_lines([p.bottom for p in page.main if p.bottom <= top]) or bool(
        _CONTINUED.search(first.caption)
    )


def _few_lines(baselines: Sequence[float]) -> bool:
    return len({round(y / BASELINE_STEP) for y in baselines}) <= _MAX_LINES_BETWEEN


def _continued(page: PageTables, before: _Open | None) -> tuple[PageTables, _Open | None]:
    tables, pages = list(page.tables), 0
    if before and (joined := _joined(before.table, tables[0])):
        pages = before.pages + 1
        tables[0] = replace(joined, earlier_pages=pages) if pages <= MAX_PAGES else tables[0]
    after = None
    if tables:
        bottom = tables[-1].bottom
        if _few_lines([piece.bottom for piece in page.main if piece.top >= bottom]):
            after = _Open(tables[-1], pages if len(tables) == 1 else 0)
    return replace(page, tables=tables), after


def _joined(before: FoundTable, table: FoundTable) -> FoundTable | None:
    if not before.header or before.lines or table.header_line:
        return None
    titled = table.caption not in ("", before.caption) and not _CONTINUED.search(table.caption)
    if titled and not table.tentative and not table.caption_is_below:
        return None
    same = replace(
        table,
        caption=before.caption,
        unit=table.unit or before.unit,
        tentative=False,
        lines=[],
    )
    if table.header == before.header:
        return same
    if table.header and not table.doubtful_header:
        return None
    places = _places(before, table)
    if places is None:
        return None
    body = [*table.header, *table.body]
    if len(places) < len(before.columns):
        body = [_spread(row, places, len(before.columns)) for row in body]
    return replace(same, header=before.header, body=body, columns=before.columns)


def _places(before: FoundTable, table: FoundTable) -> list[int] | None:
    """The earlier table's column for each column. None if they do not line up."""
    places = []
    for column in table.columns:
        width = column.end - column.start
        shared = [
            at
            for at, other in enumerate(before.columns)
            if other.overlap(*column) > COLUMN_OVERLAP * min(width, other.end - other.start)
        ]
        if len(shared) != 1:
            return None
        places += shared
    spanned = any(cell.rowspan > 1 or 1 < cell.colspan < len(places) for row in table.body for cell in row)
    if len(set(places)) < len(places) or (len(places) < len(before.columns) and spanned):
        return None
    return places if len(places) * 2 > len(before.columns) else None


def _spread(row: Sequence[Cell], places: Sequence[int], width: int) -> list[Cell]:
    """The row with the columns that are empty on its page."""
    if len(row) == 1:
        return [row[0]._replace(colspan=width)]
    cells = dict(zip(places, row, strict=False))
    return [cells.get(at, Cell("")) for at in range(width)]
