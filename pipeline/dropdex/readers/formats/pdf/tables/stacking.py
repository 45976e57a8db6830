"""Parts tables that are printed in one frame, one above the other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.values import is_figure
from dropdex.readers.tables import Cell

_PROOF_ROWS = 2  # So many rows of figures below a row of words show that it is a header.


def unstacked(table: FoundTable) -> Iterator[FoundTable]:
    """A row of words may be values, such as ratings. It is a header only if it names columns that were empty."""
    rows, used = table.body, set[int]()
    is_plain = all(cell.rowspan == 1 for row in rows for cell in row)
    for at, row in enumerate(rows[:-_PROOF_ROWS] if table.header and is_plain else ()):
        if not (own := _columns(row, figures=True)) and used:
            named = _columns(row, figures=False)
            below = [_columns(other, figures=True) for other in rows[at + 1 : at + 1 + _PROOF_ROWS]]
            if all(len(each) > 1 and each <= named and each - used for each in below):
                yield replace(table, body=rows[:at])
                yield from unstacked(replace(table, header=[row], body=rows[at + 1 :], earlier_pages=0))
                return
        used |= own
    yield table


def _columns(row: Sequence[Cell], figures: bool) -> set[int]:
    """The columns after the first that have a figure, or else that have words."""
    found, at = set(), 0
    for cell in row:
        if at and cell.text and is_figure(cell.text) == figures:
            found.add(at)
        at += cell.colspan
    return found
