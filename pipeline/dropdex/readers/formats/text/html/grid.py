"""Collects a table's cells, and orders and spans them as the HTML standard says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

from dropdex.model.content.blocks import Link
from dropdex.readers.tables import Cell, Table

_MAX_COLSPAN = 100
_MAX_ROWSPAN = 500  # A cell is copied into each row that it covers.
_NUMBER = re.compile(r"\s*+\+?0*(\d{1,6})")
_REMOVED = Cell("", colspan=0)  # Stands for a cell that takes no room.


@dataclass(slots=True)
class _Row:
    group: int
    removed: bool = False
    cells: list[Cell] = field(default_factory=list)


class Grid:
    def __init__(self, layout: bool) -> None:
        self.layout = layout
        self.caption = ""
        self.in_cell = self.lost_rows = False
        self._rows: list[_Row] = []
        self._groups = [""]  # The tag of each group of rows. "" for rows that are in none.
        self._open: Cell | None = None  # None for the caption.
        self._in_body = False  # Some cell that is not a header has text.
        self._named = False  # Some row above the body has a name that is not in its first cell.
        self._spans_rows = self._has_removed = False
        self._collapsed: list[bool] = []  # For each <col>.
        self._column = 0

    def has_header(self) -> bool:
        """Whether the open cell is below column names, and not only below a title."""
        return self._named and len(self._rows) > 1

    def begin_group(self, tag: str) -> None:
        self._groups.append(tag)

    def add_columns(self, attributes: Mapping[str, str], collapsed: bool) -> None:
        self._collapsed += [collapsed] * (_span(attributes.get("span"), _MAX_COLSPAN) or 1)

    def in_collapsed_column(self, attributes: Mapping[str, str]) -> bool:
        """Whether the next cell is. Below a cell that spans rows, its column is not known yet."""
        if not self._collapsed or self._spans_rows:
            return False
        across = _span(attributes.get("colspan"), _MAX_COLSPAN) or 1
        return self._collapsed[self._column : self._column + across] == [True] * across

    def begin(self, tag: str, attributes: Mapping[str, str], removed: bool) -> None:
        if tag == "tr" or (not self._rows and tag != "caption"):
            self._rows.append(_Row(len(self._groups) - 1, removed and tag == "tr"))
            self._column = 0
        if tag == "caption":
            self.in_cell, self._open = not removed, None
        elif tag != "tr":
            down = across = 1
            if attributes:
                down = _span(attributes.get("rowspan"), _MAX_ROWSPAN) or _MAX_ROWSPAN
                across = _span(attributes.get("colspan"), _MAX_COLSPAN) or 1
                self._spans_rows |= down > 1
            self._column += across
            cell, row = Cell("", down, across, tag == "th" or self._groups[-1] == "thead"), self._rows[-1]
            if removed:
                row.cells.append(cell if row.removed else _REMOVED)
                self._has_removed = True
            else:
                self.in_cell, self._open = True, cell

    def end_cell(self, text: str, links: tuple[Link, ...], bold: bool) -> None:
        self.in_cell = False
        if self._open is None:
            self.caption = f"{self.caption} {text}".strip()
            return
        _, down, across, header, *_ = self._open
        if text and not self._in_body and self._groups[-1] != "tfoot":
            if not header:
                self._in_body = True
                self._named = any(cell.text for above in self._rows[:-1] for cell in above.cells[1:])
            elif self._rows[-1].cells:
                self._named = True
        self._rows[-1].cells.append(Cell(text, down, across, header, bold, links))

    def table(self) -> Table:
        groups = [(number, list(rows)) for number, rows in groupby(self._rows, lambda row: row.group)]
        # The first <thead> is shown at the top and the first <tfoot> at the bottom, wherever they are written.
        places = {
            self._groups.index(tag): place
            for tag, place in (("thead", -1), ("tfoot", 1))
            if tag in self._groups
        }
        groups.sort(key=lambda group: places.get(group[0], 0))
        rows = [cells for _, group in groups for cells in self._within_group(group)]
        rows = _without_removed(rows) if self._has_removed else rows
        return Table(rows, caption=self.caption, lost_rows=self.lost_rows)

    def _within_group(self, rows: list[_Row]) -> list[list[Cell]]:
        """A span ends with its group. A removed row stays, empty, where a span may count it."""
        if not self._spans_rows:
            return [row.cells for row in rows if not row.removed]
        return [
            [cell._replace(rowspan=left) if cell.rowspan > left else cell for cell in row.cells]
            for left, row in zip(range(len(rows), 0, -1), rows, strict=True)
        ]

    def as_text(self) -> list[Table]:
        rows = [[Cell(self.caption)], *(row.cells for row in self._rows)]
        return [Table([row]) for row in rows if any(cell.text for cell in row)]


def _without_removed(rows: list[list[Cell]]) -> list[list[Cell]]:
    """A removed cell keeps its column if its row would else be short. Others are extra, as under a span."""
    widths, covered = [], [0] * (len(rows) + _MAX_ROWSPAN + 1)  # The changes in the width that spans cover.
    for number, row in enumerate(rows):
        covered[number] += covered[number - 1] if number else 0
        widths.append(covered[number] + sum(cell.colspan for cell in row))
        for cell in row:
            covered[number + 1] += cell.colspan
            covered[number + cell.rowspan] -= cell.colspan
    width = max(widths, default=0)
    widest = rows[widths.index(width)] if rows else []
    kept = []
    for row, own in zip(rows, widths, strict=True):
        gaps = [at for at, cell in enumerate(row) if cell is _REMOVED and widest[at : at + 1] != [_REMOVED]]
        filling = set(gaps[: width - own])
        kept.append(
            [
                Cell("") if at in filling else cell
                for at, cell in enumerate(row)
                if cell is not _REMOVED or at in filling
            ]
        )
    return kept


def _span(value: str | None, most: int) -> int:
    """What follows the digits is ignored, as in "2;"."""
    return min(int(found[1]), most) if value and (found := _NUMBER.match(value)) else 1
