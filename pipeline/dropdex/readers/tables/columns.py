"""Puts a row's cells into the columns of its table: as values for SQL, and as a line of a grid."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, count, filterfalse, pairwise

from dropdex.model.content.blocks import TableHead
from dropdex.model.content.grids import escaped, line_of
from dropdex.readers.tables.checks import Shape
from dropdex.readers.tables.grid import Row
from dropdex.readers.tables.headers import MAX_NAME
from dropdex.readers.tables.kinds import kind
from dropdex.text.cells import kind as cell_kind
from dropdex.text.cleaning import squeeze

_MAX_REPEATED = 60  # In characters. A longer cell that is merged across columns is shown only in the first.
_AS_LEFT = "←"
SHARED = " (merged with the row above)"  # Repeated as it is, a figure would pass for the row's own.


class Columns:
    def __init__(self, shape: Shape, above: Sequence[Row], head: TableHead, on_sheet: bool) -> None:
        """`head` names each column up to the shape's width. The grid also has room for the rows `above`."""
        self._shape, self._has_rows = shape, False
        # A sheet's margin and spacer columns are not part of the table.
        used = _used([head.columns, *(row.cells for row in shape.sample)])
        self.kept = used if on_sheet else list(range(shape.width))
        self._is_whole = self.kept == list(range(shape.width))
        self.head = replace(head, columns=tuple(head.columns[at] for at in self.kept))
        rows = [*above, *shape.sample]
        begun = _used(row.cells for row in rows)
        # One empty column stays where it may part two tables.
        gaps = {at + 1 for at, then in pairwise(begun) if on_sheet and then > at + 1}
        gaps -= {span.end - 1 for row in rows for span in row.spans}
        self.places = {at: place for place, at in enumerate(sorted([*begun, *gaps]))}

    def values(self, row: Row) -> tuple[str, ...]:
        cells = self._spread(row) if row.merges else row.cells
        # A first row that continues a table would join the previous one.
        continues, self._has_rows = self._has_rows or self.head.continues, True
        if self._is_whole and len(cells) <= len(self.kept):
            return tuple(cells) + ("",) * (len(self.kept) - len(cells))
        values = [cells[at] if at < len(cells) else "" for at in self.kept]
        if len(values) - values.count("") < len(cells) - cells.count(""):
            added = sorted(set(compress(count(), cells)).difference(self.kept))
            self.kept += added
            self._is_whole = False
            self.head = replace(
                self.head, columns=self.head.columns + ("",) * len(added), continues=continues
            )
            values += (cells[at] for at in added)
        return tuple(values)

    def shared(self, row: Row) -> list[int]:
        """The columns whose figure is merged with the cell above. A first cell is a label, even if it is a number."""
        above = (
            merge.start for merge in row.merges if merge.top < row.number and merge.start > self._shape.edge
        )
        return [at for at in above if cell_kind("".join(row.cells[at : at + 1])) == "figure"]

    def is_lone(self, row: Row) -> bool:
        """Whether the row has only a first cell, which may be a label or a note."""
        return row.filled == 1 and row.start <= self._shape.edge

    def line(self, row: Row, *, is_name: bool = False, clip: bool = False) -> str:
        """`is_name`: the row is a header, whose line breaks only wrap it. `clip`: it is for a lead."""
        cells = row.spread(self._shape.width) if is_name else self._spread(row)
        for span in row.merges:
            if len(cells[span.start]) > _MAX_REPEATED:
                cells[span.start + 1 : span.end] = [_AS_LEFT] * (min(span.end, len(cells)) - span.start - 1)
        for at in self.shared(row) if row.merges and not is_name else ():
            cells[at] += SHARED
        for at, label in row.labels().items() if row.hidden else ():
            cells[at] = f"[{label}] {cells[at]}"
        if not is_name and self.is_lone(row):
            cells = [cells[row.start]]
        else:
            for at in filterfalse(self.places.__contains__, compress(count(), row.cells)):
                self.places[at] = len(self.places)
            cells = [cells[at] if at < len(cells) else "" for at in self.places]
        if is_name or clip:
            cells = [clipped(squeeze(cell), MAX_NAME) if clip else squeeze(cell) for cell in cells]
        return line_of(map(escaped, cells))

    def _spread(self, row: Row) -> list[str]:
        """A label such as "Total" is no value of the columns of figures that it covers."""
        cells = row.spread(self._shape.width)
        for span in row.spans:
            if span.start == self._shape.edge and kind(cells[span.start]) == "text":
                for at in range(span.start + 1, min(span.end, len(cells))):
                    cells[at] = "" if row.filled == 1 or at in self._shape.figures else cells[at]
        return cells


def clipped(text: str, length: int) -> str:
    """Whole words only, so that a secret is not cut to a piece that masking does not know."""
    return text if len(text) <= length else text[:length].rpartition(" ")[0] + " …"


def _used(rows: Iterable[Sequence[str]]) -> list[int]:
    return sorted({at for cells in rows for at in compress(count(), cells)})
