"""Rows of cells to blocks, for every format that has tables: finds the header and names each value."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice, pairwise, repeat, zip_longest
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
    r"(?:[T ]\d.*)?|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DIGITS = re.compile(r"\d+")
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


def filled_down(rows: Iterable[Row], merged: Iterable[tuple[int, int, int]]) -> Iterator[Row]:
    """A cell that is merged downwards holds for each of its rows. `merged`: first row, last row, column."""
    waiting = sorted(merged, reverse=True)
    spans: dict[int, tuple[int, str]] = {}
    for row in rows:
        if spans:
            spans = {column: span for column, span in spans.items() if span[0] >= row.number}
            for column, (_, value) in spans.items():
                row.cells.extend([""] * (column + 1 - len(row.cells)))
                row.cells[column] = row.cells[column] or value
        while waiting and waiting[-1][0] <= row.number:
            first, last, column = waiting.pop()
            if first == row.number and column < len(row.cells) and row.cells[column]:
                spans[column] = last, row.cells[column]
        yield row


def grid_blocks(grid: Sequence[Sequence[str]], place: Place, header: bool | None) -> Iterator[Block]:
    """A table within a document. There, two columns are as often labels and their values as a list."""
    rows = list(filled_rows(enumerate(grid)))
    if header is None and rows and max(len(row.cells) for row in rows) == 2:
        header = _votes(rows[0], rows[1:]) > 0 and not rows[0].cells[0].endswith(":")
        if not header:
            return form_blocks(rows, place)
    return table_blocks(iter(rows), place, header)


def form_blocks(rows: Iterable[Row], place: Place) -> Iterator[Block]:
    """Rows in which labels and their values take turns."""
    for row in rows:
        cells: list[tuple[str, str]] = []
        for label, value in zip_longest(row.cells[::2], row.cells[1::2], fillvalue=""):
            if value and len(label) <= _LONGEST_NAME:
                cells.append((squeeze(label).rstrip(": "), value))
            else:
                cells += (("", cell) for cell in (label, value) if cell)
        yield place.block(row.number, cells=tuple(cells))


def table_blocks(
    rows: Iterator[Row], place: Place, header: bool | None = None, details: dict[str, str] | None = None
) -> Iterator[Block]:
    """Every cell comes out: as a value, as the name of one, or in a line of text."""
    head = _head(rows)
    if header is None and _is_form(head):
        yield from form_blocks(chain(head, rows), place)
        return
    start, named = find_header(head, header) if head else (0, False)
    if named and header is None and details is not None and not _votes(head[start], head[start + 1 :]):
        details["header"] = f"row {head[start].number} (guessed)"
    titles, waiting = head[:start], deque(head[start:])
    names = waiting.popleft().cells if named else []
    if named and titles and (grouped := _grouped(titles[-1], head[start])):
        names = grouped
        titles.pop()
    for title in titles:
        yield place.block(title.number, " ".join(filter(None, title.cells)))
    columns = _Columns(names)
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


def _is_form(head: Sequence[Row]) -> bool:
    """Whether every other column holds labels, as in "Name:", "Ann", "Date:", "1 May"."""
    wide = [row for row in head if _filled(row) > 1]
    return len(wide) > 1 and all(cell.endswith(":") for row in wide for cell in row.cells[::2])


def _grouped(above: Row, header: Row) -> list[str] | None:
    """The names of a header of two rows, where the lower one alone repeats a name or lacks one."""
    pairs = list(zip_longest(above.cells, header.cells, fillvalue=""))
    repeats = len(set(filter(None, header.cells))) < _filled(header)
    lacks = any(upper and not lower for upper, lower in pairs)
    if above.number + 1 < header.number or _filled(above) < 2 or above.cells[0].endswith(":"):
        return None
    names, group = [], ""
    for upper, lower in pairs:
        group = upper or (group if lower else "")
        names.append(lower if group == lower else f"{group} {lower}".strip())
        group = "" if lower in ("", group) else group
    return names if repeats or lacks else None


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
        corner = len(above.cells) == width == 2 and (header or _votes(above, head[start:]) > 0)
        if start and _votes(first, below) <= 0 and (corner or _could_name(above, head[start:], width)):
            start -= 1  # A header that leaves its first or its last columns unnamed.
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
        apart = _gap(head[index - 1 :]) or head[best].cells[0].endswith(":")
        # Where all is text, a sparser row with a gap below it is a title.
        titled = apart and index == start + 1 and filled > most[1] and filled == max(map(_filled, head))
        better = votes > 0 or (votes == 0 and titled and head[index + 1 :] and not _gap(head[index:]))
        if better and filled + apart > most[1] and votes >= most[0] and not _has_placeholder(head[index]):
            best, most = index, (votes, filled)
    return best


def _gap(rows: Sequence[Row]) -> bool:
    """Whether a blank row follows the first."""
    return rows[1].number > rows[0].number + 1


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
            votes += 1 if figures else -(column.count(cell) > 1 or _looks_like(cell, column))
        elif kind in ("year", "date") and column and kinds[kind] * 2 < len(column):
            votes += kind == "date" or _in_series(row.cells, index)
        elif not column or kinds["text"] * 2 <= len(column):
            votes -= 1
    return votes or -any(_kind(cell) == "number" for cell in row.cells[:1])


def _looks_like(cell: str, column: Sequence[str]) -> bool:
    """Whether it is one more of its column's codes, sentences or questions."""
    if (shape := _DIGITS.sub("0", cell[:100])) != cell[:100]:
        alike = sum(_DIGITS.sub("0", other[:100]) == shape and other != cell for other in column)
    elif cell[-1] in ".?!。？" and (cell.count(" ") > 2 or cell[-1] in "。？"):
        alike = sum(other[-1] == cell[-1] for other in column)
    else:
        return False
    return alike > 0.7 * len(column)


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
