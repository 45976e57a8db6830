"""Takes hidden rows, columns and cells out of a sheet, or marks them to be labelled."""

import heapq
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress, count
from typing import NamedTuple

from dropdex.model.content.blocks import Block, TableHead
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.tables.grid import HiddenCell, Merge, Row, cleaned, with_merges


class Numbers:
    """A set of row or column numbers, kept as ranges. One range may hold a million."""

    def __init__(self, ranges: Iterable[range] = ()) -> None:
        self.ranges: list[range] = []
        for each in sorted(filter(None, ranges), key=lambda each: each.start):
            if self.ranges and each.start <= (last := self.ranges[-1]).stop:
                self.ranges[-1] = range(last.start, max(last.stop, each.stop))
            else:
                self.ranges.append(each)
        self._starts = [each.start for each in self.ranges]
        self._before = [0, *accumulate(map(len, self.ranges))]
        self._closed = [start - before for start, before in zip(self._starts, self._before, strict=False)]

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __contains__(self, number: int) -> bool:
        return (at := bisect_right(self._starts, number)) > 0 and number in self.ranges[at - 1]

    def starting_before(self, number: int) -> list[range]:
        return self.ranges[: bisect_left(self._starts, number)]

    def closed_up(self, number: int) -> int:
        """The number once these are taken out. One that is taken out gives that of the next one left."""
        if not (at := bisect_right(self._starts, number)):
            return number
        return max(number, self.ranges[at - 1].stop) - self._before[at]

    def original(self, number: int) -> int:
        """The reverse of `closed_up`."""
        return number + self._before[bisect_right(self._closed, number)]


class Hidden(NamedTuple):
    """The rows and columns that a sheet hides. Those of a filter or a collapsed group are not among them."""

    rows: Numbers
    columns: Numbers

    def marked(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Keep every cell, and mark the hidden ones so that they are labelled."""
        for row in rows:
            filled = list(compress(count(), row.cells))
            marks = [HiddenCell(at, LeftOut.HIDDEN_COLUMN) for at in filled if at in self.columns]
            if row.number in self.rows:
                marks += (HiddenCell(at, LeftOut.HIDDEN_ROW) for at in filled)
            yield row._replace(hidden=(*row.hidden, *marks)) if marks else row


class View:
    """A sheet as a person sees it. What is hidden leaves no gap, since a gap would part two tables."""

    def __init__(self, hidden: Hidden, leave_out: Callable[[LeftOut], None]) -> None:
        self._rows, self._columns = hidden
        self._leave_out = leave_out
        self._counted_columns: set[int] = set()
        self._lost: list[int] = []  # The numbers of the filled rows that were taken out.

    def rows(self, rows: Iterable[Row], merges: Sequence[Merge]) -> Iterator[Row]:
        """The visible cells, under the row and column numbers that they have without the hidden ones."""
        visible = {merge: closed for merge in merges if (closed := self._closed_up(merge))}
        rows = self._visible(self._with_merged_values_moved(rows, visible))
        return with_merges(rows, visible.values()) if visible else rows

    def blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Give blocks the sheet's own row numbers again, and mark the tables that lost rows."""
        head: TableHead | None = None
        marked: TableHead | None = None  # Stands for `head` from the table's first loss on.
        previous = 0
        for block in blocks:
            if block.row is None:
                yield block
                continue
            number = self._rows.original(block.row)
            if block.table:
                if block.table is not head:
                    marked, previous = None, previous if block.table.continues else number - 1
                if self._lost and not marked and self._has_lost(previous, number + 1):
                    continues = block.table is head or block.table.continues
                    marked = replace(block.table, continues=continues, lost_rows=True)
                head, previous = block.table, number
            table = block.table and (marked or block.table)
            same = number == block.row and table is block.table
            yield block if same else replace(block, row=number, table=table)

    def _has_lost(self, first: int, last: int) -> bool:
        return bisect_left(self._lost, first) < bisect_right(self._lost, last)

    def _closed_up(self, merge: Merge) -> Merge | None:
        top, below = map(self._rows.closed_up, (merge.top, merge.bottom + 1))
        start, end = map(self._columns.closed_up, (merge.start, merge.end))
        return Merge(top, below - 1, start, end) if top < below and start < end else None

    def _with_merged_values_moved(self, rows: Iterable[Row], visible: dict[Merge, Merge]) -> Iterator[Row]:
        """A merged range shows its value even if the cell that holds it is hidden. Move it to a visible one."""
        moves = defaultdict[int, list[tuple[int, int, int]]](list)
        for merge, closed in visible.items():
            target = self._rows.original(closed.top), self._columns.original(closed.start)
            if target != (merge.top, merge.start):
                moves[merge.top].append((merge.start, *target))
        if not moves:
            yield from rows
            return
        targets = sorted({number for each in moves.values() for _, number, _ in each})
        moved = defaultdict[int, dict[int, str]](dict)
        for row in heapq.merge(rows, (Row(number, []) for number in targets), key=lambda row: row.number):
            shown = {cell.column: cell.shown for cell in row.hidden}
            for start, number, column in moves.pop(row.number, ()):
                if start < len(row.cells):
                    moved[number][column], row.cells[start] = shown.get(start, row.cells[start]), ""
            for column, text in moved.pop(row.number, {}).items():
                row.cells.extend([""] * (column + 1 - len(row.cells)))
                row.cells[column] = text
            if any(row.cells):
                yield row

    def _visible(self, rows: Iterable[Row]) -> Iterator[Row]:
        # Each row waits for the next, so that a loss right below it is known when its block is made.
        waiting: Row | None = None
        for row in rows:
            if self._rows and row.number in self._rows:
                self._leave_out(LeftOut.HIDDEN_ROW)
                self._lost.append(row.number)
                continue
            if row.hidden or self._columns or not row.cells[-1]:
                row = self._without_hidden_cells(row)
            if row.cells:
                if waiting:
                    yield waiting
                waiting = row._replace(number=self._rows.closed_up(row.number)) if self._rows else row
        if waiting:
            yield waiting

    def _without_hidden_cells(self, row: Row) -> Row:
        cells = row.cells
        for column, what, shown in row.hidden:
            if column not in self._columns:
                self._leave_out(what)
                cells[column] = shown
        if not any(cells):
            self._lost.append(row.number)
        links = tuple(
            link
            for link, column in zip(row.links, row.link_columns, strict=True)
            if cells[column] and column not in self._columns
        )
        for columns in reversed(self._columns.starting_before(len(cells))):
            for column in compress(columns, cells[columns.start : columns.stop]):
                if column not in self._counted_columns:
                    self._counted_columns.add(column)
                    self._leave_out(LeftOut.HIDDEN_COLUMN)
            del cells[columns.start : columns.stop]
        return Row(row.number, cleaned(cells), bold=row.bold, links=links, jumps=row.jumps)
