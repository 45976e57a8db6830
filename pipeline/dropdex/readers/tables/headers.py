"""Finds a table's header, and joins its rows into one name for each column."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, zip_longest

from dropdex.readers.tables.grid import Row, is_apart
from dropdex.readers.tables.kinds import are_figures, column, could_be_names, kind
from dropdex.readers.tables.thresholds import JUDGED_COLUMNS, MAX_HEADER_ROWS, MIN_PATTERN
from dropdex.text.cells import is_placeholder
from dropdex.text.cleaning import squeeze

MAX_NAME = 300  # In characters. A survey's question may name a column, but longer text is a note.
_MAX_GROUP_NAME = 24  # In characters. Longer text above the names is a note, and not a group.
_SEARCHED_ROWS = 8  # The header may be so far below the first wide row, under notes.
_DIGITS = re.compile(r"\d+")
# In a list of one column, fewer than one in so many rows has a second cell, such as a remark.
_LIST_RATIO = 5
_MAX_LIST_TITLES = 3  # In rows. A blank row further down a list does not end its title.
_MIN_TITLE_WORDS = 3  # Fewer are more likely the name of the list's column.
_MIN_SENTENCE_WORDS = 4  # Fewer words with a full stop are a name such as "Unit price excl."
_COMPARED = 100  # In characters. The start of a cell shows whether it is a code like the others.
# Of a column. If more has the first cell's pattern, as with "A-17" and "A-18", that is data too.
_ALIKE_SHARE = 0.7
_MAX_COUNT_DIGITS = 4  # Consecutive numbers with more digits are ids, and not weeks, sizes or years.


def find_header(head: Sequence[Row], header: bool | None) -> tuple[int, int]:
    """Return where the header starts and ends. Titles are above it. It is empty if the table has none."""
    start, named = _main_row(head, header)
    edge = min(row.start for row in head[start:])
    if (
        not named
        and header is None
        and start + 2 < len(head)
        and is_upper(head[start], head[start + 1], edge)
    ):
        # A row of years looks like data until it is seen to group the names below it.
        named = _is_lower(head[start], head[start + 1], head[start + 2 :])
    if not named:
        return start, start
    end = header_end(head, start + 1)
    while start and end - start < MAX_HEADER_ROWS and is_upper(head[start - 1], head[start], edge):
        start -= 1
    return start, end


def header_end(head: Sequence[Row], end: int) -> int:
    """Extend a header that ends at `end` over the lower rows that belong to it."""
    for _ in range(MAX_HEADER_ROWS - 1):
        if end + 1 < len(head) and _is_lower(head[end - 1], head[end], head[end + 1 :]):
            end += 1
    return end


def column_names(header: Sequence[Row], width: int, *, merged: bool) -> list[str]:
    """Join the names from top to bottom. Unless `merged`, a group's name may be in its first column only."""
    return [
        squeeze(" ".join(name for name, _ in groupby(filter(None, names))))
        for names in zip_longest(*_levels(header, width, merged), fillvalue="")
    ]


def proved_names(header: Sequence[Row], width: int) -> list[str] | None:
    """The names, if the file shows which columns each cell of the header covers.

    A merge shows that, and so do groups that have the same names under them.
    """
    typed, filled = _levels(header, width, True), _levels(header, width, False)
    unproved = [at for at in range(len(header) - 1) if not _are_twins(typed[at], filled[at], filled[at + 1])]
    # Where a row merges its groups, a cell that it does not merge names its own column.
    if all(header[at].spans for at in unproved):
        return column_names(header, width, merged=bool(unproved))
    return None


def _levels(header: Sequence[Row], width: int, merged: bool) -> list[list[str]]:
    levels = [row.spread(width) for row in header]
    levels[1:] = [["" if name in "-–—" else name for name in level] for level in levels[1:]]
    for at in () if merged else reversed(range(len(levels) - 1)):
        _fill_groups(header[at], levels[at], levels[at + 1], levels[at - 1] if at else [])
    return levels


def _fill_groups(row: Row, upper: list[str], lower: Sequence[str], above: Sequence[str]) -> None:
    """Copy each group's name over the empty cells to its right. The last is no wider than the others."""
    starts = [index for index, name in enumerate(row.cells) if name and upper[index]]
    widest = max((b - a for a, b in pairwise(starts)), default=len(upper))
    for start in sorted({*starts} - {merge.start for merge in row.merges}):
        for index in range(start + 1, min(start + widest, len(upper), len(lower))):
            if upper[index] or not (lower[index] and lower[start]) or any(above[index : index + 1]):
                break
            upper[index] = upper[start]


def _are_twins(typed: Sequence[str], filled: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether each group whose name was copied has the same names as another, and none of them is in no group."""
    groups = [
        [*same] for name, same in groupby(range(min(len(filled), len(lower))), filled.__getitem__) if name
    ]
    names = [tuple(lower[at] for at in group) for group in groups]
    times, outside = Counter(names), {own for name, own in zip(filled, lower, strict=False) if not name}
    return all(
        times[own] > 1 and outside.isdisjoint(own)
        for group, own in zip(groups, names, strict=True)
        if not typed[group[-1]]
    )


def is_upper(row: Row, lower: Row, edge: int) -> bool:
    """Whether the row groups the names of the header row below it, and is not a title.

    `edge` is the table's first column.
    """
    if is_apart(row, lower) or row.has_jump or max(map(len, row.cells)) > MAX_NAME:
        return False
    if row.filled == 1:
        # A title begins at the table's left edge, or reaches beyond its right edge.
        return any(edge < span.start and span.end <= lower.end for span in row.spans)
    if row.cells[row.start].endswith(":") or len(row.cells) > len(lower.cells) + 1:
        return False
    repeats = len(set(filter(None, lower.cells))) < lower.filled
    lacks = any(upper and not name for upper, name in zip_longest(row.cells, lower.cells))
    # Notes above a table begin in its first column, where a row of groups has nothing to group.
    grouped = len(row.spans) > (row.start <= edge) or any(merge.start == row.start for merge in row.merges)
    return grouped or repeats or lacks or row.start > lower.start or _divides(row, lower)


def _divides(row: Row, lower: Row) -> bool:
    """Whether short names divide the columns into groups, as merged cells do once they are saved as CSV."""
    names = {index: cell for index, cell in enumerate(row.cells) if cell}
    short = all(len(name) <= _MAX_GROUP_NAME and ":" not in name for name in names.values())
    wide = all(end - start > 1 for start, end in pairwise([*names, len(lower.cells)]))
    return (
        short and wide and not row.merges and all(kind(name) in ("text", "year") for name in names.values())
    )


def _is_lower(upper: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether the row names the columns under the groups of the header row above it, or gives their units."""
    if (
        is_apart(upper, row)
        or not could_be_names(row.cells, dashes=row.start > upper.start)
        or row.cells == upper.cells
    ):
        return False
    if row.filled == 1 and row.start <= upper.start:
        return False
    if any(merge.top <= upper.number for merge in row.merges):
        return True
    if upper.spans:
        under = [row.cells[span.start : span.end] for span in upper.spans]
        divides = all(len(names) - names.count("") > 1 for names in under)
        only = sum(len(names) - names.count("") for names in under) == row.filled
        return divides and (only or header_score(row, below) > 0)
    repeats = any(a == b != "" for a, b in pairwise(upper.cells))
    labelled = all(other.start < row.start for other in below)
    return (repeats or labelled) and header_score(row, below) > 0 and _names_figures(row, below)


def _names_figures(row: Row, below: Sequence[Row]) -> bool:
    """Whether no cell of the row comes again in a column of figures, as a placeholder would."""
    rows = [other.cells for other in below]
    columns = ((cell, column(rows, index)) for index, cell in enumerate(row.cells[:JUDGED_COLUMNS]) if cell)
    return not any(cell in values and are_figures(values) for cell, values in columns)


def _main_row(head: Sequence[Row], header: bool | None) -> tuple[int, bool]:
    """Return the index of the table's first row after any titles, and whether that row is a header."""
    widths = Counter(len(row.cells) for row in head if row.filled > 1)
    if not widths or (
        widths.total() * _LIST_RATIO < len(head) and head[0].filled == 1 and _wide_rows_are_scattered(head)
    ):
        start = _below_title(head)
    else:
        width = max(widths, key=lambda width: (widths[width], width))
        start = next(i for i, row in enumerate(head) if len(row.cells) >= width and row.filled > 1)
        above, first, below = head[start - 1], head[start], head[start + 1 :]
        corner = len(above.cells) == width == 2 and (header or header_score(above, head[start:]) > 0)
        if (
            start
            and header_score(first, below) <= 0
            and (corner or _could_be_header(above, head[start:], width))
        ):
            start -= 1  # A header that leaves its first or its last columns unnamed.
        else:
            start = _best_header(head, start)
    if header is None:
        short = max(map(len, head[start].cells)) <= MAX_NAME
        score = header_score(head[start], head[start + 1 :])
        header = start + 1 < len(head) and (score > 0 or (score == 0 and short))
    return start, header


def _best_header(head: Sequence[Row], start: int) -> int:
    """Find the header row, which may be below wide notes or labels that span several columns."""
    best, most = start, (header_score(head[start], head[start + 1 :]), head[start].filled)
    for index in range(start + 1, min(start + _SEARCHED_ROWS, len(head))):
        data = most[0] < 0 and not head[best].cells[0].endswith(":")
        if data or any(kind(cell) == "number" for cell in head[index].cells):
            break
        score, filled = header_score(head[index], head[index + 1 :]), head[index].filled
        apart = is_apart(head[index - 1], head[index]) or head[best].cells[0].endswith(":")
        # In a table of only text, a row with fewer cells and a blank row below it is a title.
        titled = (
            apart and index == start + 1 and filled > most[1] and filled == max(row.filled for row in head)
        )
        better = score > 0 or (
            score == 0 and titled and head[index + 1 :] and not is_apart(head[index], head[index + 1])
        )
        if better and filled + apart > most[1] and score >= most[0] and not _has_placeholder(head[index]):
            best, most = index, (score, filled)
    return best


def _has_placeholder(row: Row) -> bool:
    """Whether the row has a placeholder such as "n/a", and so may be data with missing numbers."""
    return any(
        is_placeholder(cell) or not any(map(str.isalpha, cell))
        for at, cell in enumerate(row.cells)
        if cell and cell not in "#%" and not _in_year_series(row.cells, at)
    )


def _wide_rows_are_scattered(head: Sequence[Row]) -> bool:
    """Whether the few wide rows are scattered through a list, and not a short table under many titles."""
    wide = [index for index, row in enumerate(head) if row.filled > 1]
    return len(wide) < 2 or wide[-1] - wide[0] >= len(wide)


def _below_title(head: Sequence[Row]) -> int:
    """Skip the title of a one-column table: three or more words with a blank row below."""
    gaps = [i for i in range(1, len(head)) if head[i].number > head[i - 1].number + 1]
    return (
        gaps[0]
        if len(gaps) == 1
        and gaps[0] <= _MAX_LIST_TITLES
        and head[0].cells[-1].count(" ") + 1 >= _MIN_TITLE_WORDS
        else 0
    )


def _could_be_header(row: Row, below: Sequence[Row], width: int) -> bool:
    labels_a_value = row.cells[0].endswith(":") or row.cells[0].startswith("#")
    apart = below[0].number > row.number + 1 and header_score(below[0], below[1:]) == 0
    return (
        row.filled >= max(2, width / 2) and not labels_a_value and not apart and header_score(row, below) >= 0
    )


def header_score(row: Row, below: Sequence[Row]) -> int:
    """Positive if the row looks like a header of the rows below it, negative if it looks like data."""
    if below and _counts_up(row) and not _counts_up(below[0]):
        return 1
    score = 0
    others = [other.cells for other in below if other.cells != row.cells]
    for index, cell in enumerate(row.cells[:JUDGED_COLUMNS]):
        if not cell:
            continue
        values = column(others, index)
        own, kinds = kind(cell), Counter(map(kind, values))
        if own == "text" or (own == "amount" and kinds[own] * 2 < len(values)):
            numeric = kinds["text"] * 2 < len(values)
            score += 1 if numeric else -(values.count(cell) > 1 or looks_like(cell, values))
        elif own in ("year", "date") and values and kinds[own] * 2 < len(values):
            score += own == "date" or _in_year_series(row.cells, index)
        elif not values or kinds["text"] * 2 <= len(values):
            score -= 1
    return score or -any(kind(cell) == "number" for cell in row.cells[:1])


def looks_like(cell: str, values: Sequence[str]) -> bool:
    """Whether the cell has the same pattern as the codes, sentences or questions in its column."""
    if (shape := _DIGITS.sub("0", cell[:_COMPARED])) != cell[:_COMPARED]:
        alike = sum(_DIGITS.sub("0", other[:_COMPARED]) == shape and other != cell for other in values)
    elif cell[-1] in ".?!。？" and (cell.count(" ") + 1 >= _MIN_SENTENCE_WORDS or cell[-1] in "。？"):
        alike = sum(other[-1] == cell[-1] for other in values)
    else:
        return False
    return alike > _ALIKE_SHARE * len(values)


def _counts_up(row: Row) -> bool:
    """Whether the cells are consecutive numbers, as in a header of weeks or sizes."""
    numbers = [int(cell) for cell in row.cells[1:] if cell.isdecimal() and len(cell) <= _MAX_COUNT_DIGITS]
    return MIN_PATTERN <= len(numbers) == len(row.cells) - 1 and all(b == a + 1 for a, b in pairwise(numbers))


def _in_year_series(cells: Sequence[str], index: int) -> bool:
    return sum(kind(cell) == "year" for cell in cells[max(0, index - 1) : index + 2]) > 1
