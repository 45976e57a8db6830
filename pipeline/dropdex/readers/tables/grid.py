"""Rows of cells with their merged ranges, which is the form that every table is brought into."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dropdex.model.content.blocks import Link
from dropdex.model.content.left_out import LeftOut
from dropdex.text.cleaning import clean, is_address

_MAX_COLSPAN = 1_000  # HTML's own limit.


class Cell(NamedTuple):
    text: str
    rowspan: int = 1
    colspan: int = 1
    header: bool = False  # The file marks it, or its row, as a header.
    bold: bool = False
    links: Sequence[Link] = ()


class Merge(NamedTuple):
    """A merged range. `bottom` is its last row's number, and `end` is one past its last column."""

    top: int
    bottom: int
    start: int
    end: int


class HiddenCell(NamedTuple):
    column: int
    what: LeftOut
    shown: str = ""  # The part of its text that is seen.


class Row(NamedTuple):
    number: int
    cells: list[str]  # Cleaned, without trailing empty cells. A merged cell is in its first column only.
    merges: tuple[Merge, ...] = ()  # The filled ranges that cover this row.
    bold: bool = False
    links: tuple[Link, ...] = ()
    link_columns: tuple[int, ...] = ()  # Where each link is, on a sheet that may hide cells.
    hidden: tuple[HiddenCell, ...] = ()  # Their whole text is in `cells`.
    jumps: tuple[str, ...] = ()  # The cells that link to a place in the same workbook, such as "Contents".

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def start(self) -> int:
        """The first filled column."""
        return self.cells.index(next(filter(None, self.cells)))

    @property
    def end(self) -> int:
        """One past the last column that a cell covers."""
        return max([len(self.cells), *(merge.end for merge in self.merges)])

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))

    @property
    def has_jump(self) -> bool:
        return any(cell in self.cells for cell in self.jumps)

    @property
    def spans(self) -> list[Merge]:
        """The ranges that cover several columns."""
        return [merge for merge in self.merges if merge.end - merge.start > 1]

    def spread(self, width: int) -> list[str]:
        """The cells, with a merged cell in each column that it covers, up to `width`."""
        cells = self.cells + [""] * (width - len(self.cells))
        for merge in self.merges:
            for column in range(merge.start + 1, min(merge.end, len(cells))):
                cells[column] = cells[column] or cells[merge.start]
        return cells

    def labels(self) -> dict[int, str]:
        """The label of each hidden cell, by column. A hidden row's label is given once."""
        marks = {
            cell.column: cell.what for cell in self.hidden if any(self.cells[cell.column : cell.column + 1])
        }
        in_row = sorted(at for at, what in marks.items() if what is LeftOut.HIDDEN_ROW)
        return {
            at: what.label for at, what in marks.items() if what is not LeftOut.HIDDEN_ROW or at == in_row[0]
        }


class RowStream:
    """Rows that can be looked at before they are taken."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = iter(rows)
        self._waiting: deque[Row] = deque()

    def __iter__(self) -> Iterator[Row]:
        while row := self._waiting.popleft() if self._waiting else next(self._rows, None):
            yield row

    def peek(self, count: int) -> list[Row]:
        self._waiting.extend(islice(self._rows, max(0, count - len(self._waiting))))
        return list(islice(self._waiting, count))

    def put_back(self, rows: Sequence[Row]) -> None:
        self._waiting.extendleft(reversed(rows))


def is_apart(above: Row, below: Row) -> bool:
    """Whether there is a blank row between the two. A row that a merged cell passes through is not blank."""
    return below.number > above.number + 1 and not any(merge in below.merges for merge in above.merges)


def non_empty_rows(records: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Row]:
    for number, record in records:
        if cells := cleaned(record):
            yield Row(number, cells)


def cleaned(record: Sequence[str]) -> list[str]:
    text = "".join(record)
    plain = text.isascii() and text.isprintable()  # One check of the row is faster than one of each cell.
    cells = list(map(str.strip, record if plain else map(clean, record)))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def with_merges(rows: Iterable[Row], merges: Iterable[Merge]) -> Iterator[Row]:
    """Give each row its merged ranges, and copy a vertically merged cell into each of its rows."""
    waiting = sorted(merges, reverse=True)
    active: dict[int, tuple[Merge, str]] = {}
    for row in rows:
        if active:
            active = {column: entry for column, entry in active.items() if entry[0].bottom >= row.number}
            for column, (_, value) in active.items():
                row.cells.extend([""] * (column + 1 - len(row.cells)))
                row.cells[column] = value
        while waiting and waiting[-1].top <= row.number:
            merge = waiting.pop()
            if merge.top == row.number and merge.start < len(row.cells) and row.cells[merge.start]:
                active[merge.start] = merge, row.cells[merge.start]
        for merge, _ in active.values():  # A covered cell may still hold an earlier value, which nobody sees.
            covered = range(merge.start + 1, min(merge.end, len(row.cells)))
            row.cells[covered.start : covered.stop] = [""] * len(covered)
        while active and not row.cells[-1]:
            row.cells.pop()
        yield row._replace(merges=tuple(merge for merge, _ in active.values())) if active else row


def lay_out(table: Sequence[Sequence[Cell]]) -> list[Row]:
    """Give each cell its column, as a browser does. Rows are numbered from 0."""
    records: list[list[str]] = []
    merges: list[Merge] = []
    covering: dict[int, Merge] = {}  # By first column.
    for number, row in enumerate(table):
        record: list[str] = []
        column = 0
        for text, rowspan, colspan, *_ in row:
            while (above := covering.get(column)) and above.bottom >= number:
                column = above.end
            if text:
                record += [*[""] * (column - len(record)), text]
            end = column + min(max(colspan, 1), _MAX_COLSPAN)
            if rowspan > 1 or colspan > 1:
                covering[column] = Merge(number, number + max(rowspan, 1) - 1, column, end)
                merges.append(covering[column])
            column = end
        records.append(record)
    rows = with_merges(non_empty_rows(enumerate(records)), merges)
    return [row._replace(bold=is_bold(cells := table[row.number]), links=links_of(cells)) for row in rows]


def is_bold(cells: Sequence[Cell]) -> bool:
    """Header cells count, since they are shown in bold."""
    return all(cell.bold or cell.header for cell in cells if cell.text) and any(cell.text for cell in cells)


def links_of(cells: Iterable[Cell]) -> tuple[Link, ...]:
    return tuple([link for cell in cells for link in cell.links if is_address(link.url)])
