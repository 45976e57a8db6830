"""Decides how many rows of a ruled table are its header."""

from collections.abc import Sequence
from typing import NamedTuple

from dropdex.readers.layout.values import Kind, counts_up, kind_of, mostly_figures

_MAX_ROWS = 6  # Of a header, with its groups, units and column numbers.
_LONGEST_NAME = 80  # In characters, where no figures show that the row is a header.
_LONGEST_SHORT_NAME = 8  # In characters. "Pin No." or "2024" may be a name, though it is not a plain word.


class Placed(NamedTuple):
    """A filled cell and the positions that it covers."""

    rows: range
    columns: range
    text: str


def header_rows(cells: Sequence[Placed], height: int, width: int, shaded: bool) -> tuple[int, bool]:
    """The number of header rows, and whether it is in doubt. `shaded` means that the first row stands out."""
    rows: list[list[Placed]] = [[] for _ in range(height)]
    columns: list[list[str]] = [[] for _ in range(width)]
    for cell in cells:
        rows[cell.rows.start].append(cell)
        if cell.rows.start >= min(height // 2, _MAX_ROWS) and len(cell.columns) == 1:
            columns[cell.columns.start].append(cell.text)
    figures = {at for at, texts in enumerate(columns) if at and mostly_figures(texts)}
    certain = _names_figures(rows[0], figures) and (width > 2 or not rows[0][0].text.endswith(":"))
    if not certain and not _could_name_columns(rows[0], columns, shaded):
        return 0, False
    count = 1
    while count < min(height - 1, _MAX_ROWS):
        above = [cell for row in rows[:count] for cell in row]
        reaching = any(cell.rows.stop > count for cell in above)
        divides = any(
            len(upper.columns) > 1 and sum(cell.columns.start in upper.columns for cell in rows[count]) > 1
            for upper in rows[count - 1]
        )
        is_data = rows[count] and rows[count][0].columns.start == 0 and _has_amounts(rows[count])
        wording = _names_figures(rows[count], figures) and not _has_amounts(rows[count])
        numbering = counts_up([cell.text for cell in rows[count]])
        # Once each column has a name of its own, a row with a label is data.
        own = {cell.columns.start for cell in above if len(cell.columns) == 1}
        complete = own.issuperset(range(1, width)) and any(cell.columns.start == 0 for cell in rows[count])
        continues = (divides and not is_data) or (wording and _is_unlabelled(rows, count))
        if not (reaching or numbering or (continues and not complete)):
            break
        count += 1
    if any(cell.rows.start < count < cell.rows.stop for cell in cells):
        return 0, False
    return count, not certain and not shaded


def _has_amounts(row: Sequence[Placed]) -> bool:
    return any(cell.columns.start and kind_of(cell.text) is Kind.AMOUNT for cell in row)


def _is_unlabelled(rows: Sequence[Sequence[Placed]], at: int) -> bool:
    """Whether the row or those above it leave the first column empty, as a header does in all rows but one."""
    return sum(any(cell.columns.start == 0 for cell in row) for row in rows[: at + 1]) <= 1


def _names_figures(row: Sequence[Placed], figures: set[int]) -> bool:
    """Whether the row has words or dates above columns of figures."""
    over = [cell.text for cell in row if figures.intersection(cell.columns) and cell.columns.start]
    names = sum(kind_of(text) in (Kind.WORDS, Kind.PERIOD) for text in over)
    return bool(over) and (names * 2 >= len(over) or counts_up(over))


def _could_name_columns(row: Sequence[Placed], columns: Sequence[Sequence[str]], shaded: bool) -> bool:
    texts = [cell.text for cell in row]
    if any(len(text) > _LONGEST_NAME for text in texts) or len(set(texts)) < len(texts) > 2:
        return False
    if shaded or (row[0].columns.start > 0 and len(row) == len(columns) - 1 > 1):
        return True
    plain = all(
        (kind_of(text) is Kind.WORDS and not text.endswith((":", "."))) or len(text) <= _LONGEST_SHORT_NAME
        for text in texts
    )
    repeated = any(cell.text in columns[cell.columns.start] for cell in row)
    covered = sum(len(cell.columns) for cell in row)
    return plain and not repeated and not _has_amounts(row) and covered == len(columns) > 2
