"""Rows of cells to blocks, for every format that has tables: finds the header and names each value."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice, pairwise, repeat
from typing import NamedTuple

from dropdex.blocks import Block
from dropdex.readers.cleaning import clean, squeeze

_HEAD_ROWS = 100
_HEAD_CHARACTERS = 1 << 20
_LOOKAHEAD = 8
_LONGEST_NAME = 300
_NUMBER = re.compile(
    r"[-+−(]?\s?(?:[$€£¥₹]|[A-Z]{3} )?\s?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
)
_DATE = re.compile(
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"(?:[T ]\d.*)?"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_CODE = re.compile(r"\d[\d\s:/+()-]+|\S+@\S+\.\w+|https?://\S+")


class Row(NamedTuple):
    number: int
    cells: list[str]  # Clean, and with no empty one at the end.


@dataclass(frozen=True)
class Place:
    """Where a table stands. Only the rows of a sheet or a CSV file have numbers that a person can find."""

    headings: tuple[str, ...] = ()
    page: int | None = None
    sheet: str | None = None
    numbered: bool = False

    def block(self, row: int | None, text: str = "", cells: tuple[tuple[str, str], ...] = ()) -> Block:
        number = row if self.numbered else None
        return Block("row" if cells else "line", text, cells, self.headings, self.page, self.sheet, number)


def filled_rows(records: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Row]:
    for number, record in records:
        cells = [cell and clean(cell).strip() for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(number, cells)


def grid_blocks(grid: Sequence[Sequence[str]], place: Place, header: bool | None) -> Iterator[Block]:
    """A table within a document. There, two columns are as often labels and their values as a list."""
    rows = list(filled_rows(enumerate(grid)))
    if header is None and rows and max(len(row.cells) for row in rows) == 2:
        header = _votes(rows[0], rows[1:]) > 0 and not rows[0].cells[0].endswith(":")
        if not header:
            return (_labelled(row, place) for row in rows)
    return table_blocks(iter(rows), place, header)


def _labelled(row: Row, place: Place) -> Block:
    label, value = squeeze(row.cells[0]).rstrip(": "), row.cells[-1]
    short = len(row.cells) == 2 and len(label) <= _LONGEST_NAME
    cells = ((label, value),) if short else tuple(("", cell) for cell in row.cells if cell)
    return place.block(None, cells=cells)


def table_blocks(rows: Iterator[Row], place: Place, header: bool | None = None) -> Iterator[Block]:
    """Every cell comes out: as a value, as the name of one, or in a line of text."""
    head = _head(rows)
    start, named = find_header(head, header) if head else (0, False)
    for title in head[:start]:
        yield place.block(title.number, " ".join(filter(None, title.cells)))
    waiting = deque(head[start:])
    columns = _Columns(waiting.popleft().cells if named else [])
    previous = head[start].number if head else 0
    watch_for_tables = header is None and place.numbered
    while row := waiting.popleft() if waiting else next(rows, None):
        after_gap, previous = row.number > previous + 1, row.number
        if after_gap and watch_for_tables and all(_kind(cell) == "text" for cell in row.cells):
            waiting.extend(islice(rows, max(0, _LOOKAHEAD - len(waiting))))
            if _starts_table(row, list(islice(waiting, _LOOKAHEAD))):
                yield from columns.leftovers(place)
                columns = _Columns(row.cells)
                continue
        # The header comes again on each page of a printed report.
        if row.cells != columns.names or len(row.cells) == 1:
            yield place.block(row.number, cells=columns.name(row.cells))
    yield from columns.leftovers(place)


class _Columns:
    def __init__(self, header: Sequence[str]) -> None:
        self.names = list(map(squeeze, header))
        self._unused = {index for index, name in enumerate(self.names) if name}

    def name(self, cells: Sequence[str]) -> tuple[tuple[str, str], ...]:
        if self._unused:
            self._unused.difference_update(compress(count(), cells))
        pairs = zip(chain(self.names, repeat("")), cells, strict=False)
        return tuple(compress(pairs, cells))

    def leftovers(self, place: Place) -> Iterator[Block]:
        """Names that no value has carried. They are often notes."""
        if self._unused:
            yield place.block(None, " | ".join(self.names[index] for index in sorted(self._unused)))


def find_header(head: Sequence[Row], header: bool | None) -> tuple[int, bool]:
    """Where the table starts below its titles, and whether it starts with a header."""
    widths = Counter(len(row.cells) for row in head if _filled(row) > 1)
    if not widths or (widths.total() * 5 < len(head) and _filled(head[0]) == 1 and _stray(head)):
        start = _below_title(head)
    else:
        width = max(widths, key=lambda width: (widths[width], width))
        start = next(i for i, row in enumerate(head) if len(row.cells) >= width and _filled(row) > 1)
        above, first, below = head[start - 1], head[start], head[start + 1 :]
        if start and _votes(first, below) <= 0 and _could_name(above, head[start:], width):
            start -= 1  # A header that leaves its last columns unnamed.
        else:
            start = _best_header(head, start)
    if header is None:
        short = max(map(len, head[start].cells)) <= _LONGEST_NAME
        votes = _votes(head[start], head[start + 1 :])
        header = start + 1 < len(head) and (votes > 0 or (votes == 0 and short))
    return start, header


def _best_header(head: Sequence[Row], start: int) -> int:
    """Wide notes, and labels that span several columns each, may stand above the header proper."""
    best, most = start, (_votes(head[start], head[start + 1 :]), _filled(head[start]))
    for index in range(start + 1, min(start + _LOOKAHEAD, len(head))):
        data = most[0] < 0 and not head[best].cells[0].endswith(":")
        if data or any(_kind(cell) == "number" for cell in head[index].cells):
            break
        votes, filled = _votes(head[index], head[index + 1 :]), _filled(head[index])
        apart = head[index].number > head[index - 1].number + 1 or head[best].cells[0].endswith(":")
        if votes > 0 and filled + apart > most[1] and votes >= most[0] and not _has_placeholder(head[index]):
            best, most = index, (votes, filled)
    return best


def _has_placeholder(row: Row) -> bool:
    """Whether a row with no figures may be data whose figures are missing."""
    return any(
        cell.lower() in ("n/a", "na", "null", "none", "tbd", "unknown") or not any(map(str.isalpha, cell))
        for cell in row.cells
        if cell and cell not in "#%"
    )


def _head(rows: Iterator[Row]) -> list[Row]:
    head, size = [], 0
    for row in rows:
        head.append(row)
        size += sum(map(len, row.cells)) + len(row.cells)
        if len(head) >= _HEAD_ROWS or (size > _HEAD_CHARACTERS and len(head) > 2):
            break
    return head


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _stray(head: Sequence[Row]) -> bool:
    """Whether the few wide rows are scattered through a list, and not a short table under many titles."""
    wide = [index for index, row in enumerate(head) if _filled(row) > 1]
    return len(wide) < 2 or wide[-1] - wide[0] >= len(wide)


def _below_title(head: Sequence[Row]) -> int:
    """In a single column, only a phrase with a gap below it is told from a header."""
    gaps = [i for i in range(1, len(head)) if head[i].number > head[i - 1].number + 1]
    return gaps[0] if len(gaps) == 1 and gaps[0] <= 3 and head[0].cells[-1].count(" ") >= 2 else 0


def _could_name(row: Row, below: Sequence[Row], width: int) -> bool:
    labels_a_value = row.cells[0].endswith(":") or row.cells[0].startswith("#")
    apart = below[0].number > row.number + 1 and _votes(below[0], below[1:]) == 0
    return _filled(row) >= max(2, width / 2) and not labels_a_value and not apart and _votes(row, below) >= 0


def _starts_table(row: Row, below: Sequence[Row]) -> bool:
    """A second table in the sheet: names for every column, over at least one column of figures."""
    if _filled(row) < 2 or not below or below[0].number > row.number + 1:
        return False
    distinct = len(set(row.cells)) == len(row.cells) and not _has_placeholder(row)
    one_style = len({cell[0].islower() for cell in row.cells if cell}) == 1
    return distinct and one_style and len(row.cells) >= len(below[0].cells) and _votes(row, below) > 0


def _votes(row: Row, below: Sequence[Row]) -> int:
    """Above zero if the row differs from its columns as names do; below zero if it is like them."""
    if below and _counts_up(row) and not _counts_up(below[0]):
        return 1
    votes = 0
    others = [other.cells for other in below if other.cells != row.cells]
    for index, cell in enumerate(row.cells[:200]):
        if not cell:
            continue
        column = [cells[index] for cells in others if index < len(cells) and cells[index]]
        kind, kinds = _kind(cell), Counter(map(_kind, column))
        if kind == "text":
            figures = kinds["text"] * 2 < len(column)
            votes += 1 if figures else -(column.count(cell) > 1)
        elif kind in ("year", "date") and column and kinds[kind] * 2 < len(column):
            votes += kind == "date" or _in_series(row.cells, index)
        elif not column or kinds["text"] * 2 <= len(column):
            votes -= 1
    return votes or -any(_kind(cell) == "number" for cell in row.cells[:1])


def _counts_up(row: Row) -> bool:
    """Whether its columns are simply numbered, as for weeks or sizes."""
    numbers = [int(cell) for cell in row.cells[1:] if cell.isdecimal() and len(cell) < 5]
    return 3 <= len(numbers) == len(row.cells) - 1 and all(b == a + 1 for a, b in pairwise(numbers))


def _in_series(cells: Sequence[str], index: int) -> bool:
    return sum(_kind(cell) == "year" for cell in cells[max(0, index - 1) : index + 2]) > 1


def _kind(cell: str) -> str:
    if len(cell) > 100:
        return "text"
    if _YEAR.fullmatch(cell):
        return "year"
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) or _CODE.fullmatch(cell) else "text"
