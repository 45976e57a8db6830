"""Separates tables that stand side by side on a sheet."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, groupby, pairwise
from typing import cast

from dropdex.readers.tables.grid import Row, RowStream, cleaned, is_apart
from dropdex.readers.tables.headers import find_header, header_score
from dropdex.readers.tables.kinds import are_figures, column, could_be_names
from dropdex.readers.tables.thresholds import JUDGED_COLUMNS, MIN_PATTERN

_MAX_TITLES = 3  # In rows. So many titles above a blank row belong to the band below it.
_BAND_ROWS = 100  # So many rows show whether an empty column parts two tables.
_BAND_CELLS = 20_000  # A band of a very wide sheet ends sooner, to bound memory.


def regions(rows: Iterable[Row]) -> Iterator[Iterable[Row]]:
    """Yield the rows of each part of the sheet, from left to right. Most sheets have one part."""
    for is_break, region in groupby(_in_order(RowStream(rows)), lambda row: row is None):
        if not is_break:
            yield cast("Iterator[Row]", region)


def _in_order(stream: RowStream) -> Iterator[Row | None]:
    """Yield None between parts. A band is the rows up to the next blank row."""
    cuts: list[int] = []
    held: list[list[bytes]] = []  # The parts to the right wait here, pickled to take little memory.
    first = True
    while band := _band(stream):
        if cuts and any(cut < len(row.cells) and row.cells[cut] for row in band for cut in cuts):
            yield from _release(held)
            cuts = []
        if not cuts:
            cuts = _gutters(band, first)
            held = [[] for _ in cuts]
        first, last = False, band[-1].number
        stream.put_back(band)
        for row in stream:
            # Only a title or a header can begin another table.
            if row.number > last + 1 and (cuts or row.filled == 1 or could_be_names(row.cells)):
                stream.put_back([row])
                break
            last = max(last, row.number)
            if not cuts:
                yield row
                continue
            left, *others = (_part(row, *bounds) for bounds in pairwise([0, *cuts, len(row.cells)]))
            if left:
                yield left
            for waiting, part in zip(held, others, strict=True):
                if part:
                    waiting.append(pickle.dumps(part))
    yield from _release(held)


def _release(held: list[list[bytes]]) -> Iterator[Row | None]:
    for waiting in held:
        yield None
        yield from map(pickle.loads, waiting)
        yield None


def _band(stream: RowStream) -> list[Row]:
    """Take the first rows of the next band, with any titles above it."""
    band: list[Row] = []
    size = 0
    for row in stream:
        ended = band and is_apart(band[-1], row) and (len(band) > _MAX_TITLES or _has_neighbours(band[-1]))
        if ended or len(band) == _BAND_ROWS or (size > _BAND_CELLS and len(band) >= MIN_PATTERN):
            stream.put_back([row])
            break
        band.append(row)
        size += len(row.cells)
    return band


def _has_neighbours(row: Row) -> bool:
    """Whether two filled cells touch, which titles do not."""
    return any(map(all, pairwise(row.cells)))


def _part(row: Row, start: int, end: int) -> Row | None:
    cells = cleaned(row.cells[start:end])
    merges = tuple(
        merge._replace(start=merge.start - start, end=merge.end - start)
        for merge in row.merges
        if start <= merge.start < end
    )
    links = tuple(link for link in row.links if any(link.text in cell for cell in cells))
    hidden = tuple(c._replace(column=c.column - start) for c in row.hidden if start <= c.column < end)
    return row._replace(cells=cells, merges=merges, links=links, hidden=hidden) if cells else None


def _gutters(band: Sequence[Row], first: bool) -> list[int]:
    """The empty columns that have a table on each side. Others are spacers inside one table."""
    if not any(row.filled + row.start < len(row.cells) for row in band):
        return []
    used = sorted({at for row in band for at in compress(count(), row.cells)})
    empty = [left + 1 for left, right in pairwise(used) if right > left + 1]
    cuts = [0]
    for cut, end in pairwise([*empty, used[-1] + 1]):
        left = [part for row in band if (part := _part(row, max(cuts[-1], cut - JUDGED_COLUMNS), cut))]
        right = [part for row in band if (part := _part(row, cut, end))]
        if _are_separate(left, right, first):
            cuts.append(cut)
    return cuts[1:]


def _are_separate(left: list[Row], right: list[Row], first: bool) -> bool:
    sides = []
    for rows in (left, right):
        if sum(row.filled > 1 for row in rows) < 2:
            return False
        start, end = find_header(rows, None)
        if start == end or end == len(rows):
            return False
        sides.append((rows[end - 1], rows[end:]))
    (left_names, left_body), (right_names, right_body) = sides
    right_labels = column([row.cells for row in right_body], right_names.start)
    if left_names.cells[left_names.start] == right_names.cells[right_names.start] and right_labels:
        return left_names.start <= min(row.start for row in left_body)
    # Without labels of its own, the right side would lose what its rows are about.
    if are_figures(right_labels) or (not first and header_score(right_names, right_body) <= 0):
        return False
    unbroken = not any(is_apart(*pair) for pair in pairwise([right_names, *right_body]))
    return left_names.number != right_names.number or (
        left_body[-1].number != right_body[-1].number and unbroken
    )
