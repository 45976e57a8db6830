"""Reads what a file's own marks say of a table: which cells are headers, and which are bold."""

from collections.abc import Sequence
from itertools import takewhile

from dropdex.readers.tables.grid import Cell, is_bold
from dropdex.readers.tables.thresholds import MIN_PATTERN

Rows = Sequence[Sequence[Cell]]

_MAX_BOLD_ROWS = 2  # A title and a header. If more rows are bold, that is the table's style.


def is_form(rows: Rows) -> bool:
    """Whether header cells and their values alternate along each row."""
    return all(
        cell.rowspan == 1 and (len(row) == 1 or cell.header == (at % 2 == 0))
        for row in rows
        for at, cell in enumerate(row)
    )


def header_rows(rows: Rows) -> int | None:
    """How many rows at the top are marked as the header, with any titles. None if no mark names a column."""
    end = sum(1 for _ in takewhile(lambda row: all(cell.header for cell in row if cell.text), rows))
    if not any(_has_names(row) for row in rows[:end]):
        return None
    # New tables often have the header row switched on, so labels say more than the mark.
    if len(rows) > 1 and all(row and row[0].text.endswith(":") for row in rows):
        return None
    if end == len(rows):
        return 1
    # A last row of one cell, such as "Assets", starts a section of the body.
    while end > 1 and not _has_names(rows[end - 1]) and all(cell.rowspan == 1 for cell in rows[end - 2]):
        end -= 1
    return end


def bold_rows(rows: Rows) -> int | None:
    """The header that bold rows at the top give: one row, or a title and one row."""
    bold = list(takewhile(is_bold, rows[: _MAX_BOLD_ROWS + 1]))
    if len(rows) >= MIN_PATTERN and len(bold) == 2 and any(cell.colspan > 1 for cell in bold[0]):
        return 2 if len(bold[0]) == 1 else 1
    return 1 if len(rows) >= MIN_PATTERN and len(bold) == 1 else None


def _has_names(row: Sequence[Cell]) -> bool:
    return any(cell.text for cell in row[1:])
