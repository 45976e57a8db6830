"""What a workbook must show before its cells get names.

A CSV file is nearly always one table. A sheet is a page, with contents, notes and reports that are laid out for the
eye. So its rows are text or a grid as typed, unless they pass these checks.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from dropdex.readers.tables.checks import Doubt, Shape
from dropdex.readers.tables.grid import Row, is_apart
from dropdex.readers.tables.kinds import are_figures, are_usual_names, column, is_usual, kind
from dropdex.readers.tables.thresholds import JUDGED_COLUMNS, MAX_LATER_NAME, MIN_PATTERN
from dropdex.readers.tables.tops import Top
from dropdex.text.cells import kind as cell_kind
from dropdex.text.vocabulary import is_unit, is_unit_name

_MAX_LIST_WORDS = 6  # A cell with more is a line of prose, and no item of a list.
_MIN_WORD_ROWS = 12  # A table of words with fewer rows may be notes with their labels.
_MIN_TITLE = 50  # In characters.
_MAX_NAMELESS = 0.15  # Of the columns.
_MAX_LONE = 0.05  # Of the records. A table of words with more lone cells is a page of text.
_PIVOT = re.compile(r"(?i)(?:sum|count|average|min|max) of ")  # Excel's line above a pivot table's names.
_COLUMN_NUMBER = re.compile(r"[-(\[]?(\d{1,3})[)\]]?")


def is_named_list(rows: Sequence[Row]) -> bool:
    """Whether rows of one cell are a column's name and its values, and not a title and prose."""
    name, *values = (row.text for row in rows)
    is_even = all(a.start == b.start and not is_apart(a, b) and not b.has_jump for a, b in pairwise(rows))
    if not values or not is_even or rows[0].has_jump or kind(name) != "text":
        return False
    is_marked = is_usual(name) or (rows[0].bold and not any(row.bold for row in rows[1:]))
    return are_figures(values) or (
        is_marked and all(len(row.text.split()) <= _MAX_LIST_WORDS for row in rows)
    )


def doubt(shape: Shape, top: Top) -> Doubt:
    if top.marked:
        return Doubt.NONE
    if not top.header:
        return Doubt.NONE if _is_bare_data(shape, top) else Doubt.STRUCTURE
    if not (_has_names(shape) and _is_header_whole(shape, top) and _has_records(shape)):
        return Doubt.STRUCTURE
    if _values(shape) or _names_words(shape):
        return Doubt.NONE
    return Doubt.STRUCTURE if top.titles or top.earlier else Doubt.HEADER


def _values(shape: Shape) -> list[int]:
    """The columns of figures, without a first one, which may have years or the numbers of notes."""
    return [at for at in shape.figures if at > shape.edge or shape.is_list]


def _is_bare_data(shape: Shape, top: Top) -> bool:
    """Whether the sheet begins with full rows of figures, so that there is no header to miss."""
    is_first = not (top.titles or top.form) and not (top.earlier and top.earlier.header)
    return is_first and bool(_values(shape)) and len({row.filled for row in shape.sample}) == 1


def _has_names(shape: Shape) -> bool:
    """Whether nearly all columns have a name of their own. If many lack or share one, a row of groups was missed."""
    if not (names := shape.names) or any(row.has_jump for row in shape.header):
        return False
    rows = [row.cells for row in shape.records]
    filled = [len(column(rows, at)) for at in range(min(shape.width, JUDGED_COLUMNS))]
    covered = {at for span in shape.header[-1].spans for at in range(span.start + 1, span.end)}
    own = [names[at] for at, count in enumerate(filled) if count and names[at] and at not in covered]
    # A year or a rank before the first name is a label, and a rare cell without a name is a remark.
    first = min(next((at for at, name in enumerate(names) if name), 0), shape.edge + 2)
    unnamed = [at for at in _values(shape) if not names[at] and at >= first and 2 * filled[at] > len(rows)]
    empty = {at for at, count in enumerate(filled) if names[at] and not count}
    if any(empty & {at - 1, at + 1} for at in unnamed):
        return False  # The name stands beside its column.
    if shape.edge in empty and len(shape.header) > 1:
        return False  # The first cells name the rows of the header, as in a pivot table.
    is_named = len(unnamed) + len(own) - len({*own}) <= _MAX_NAMELESS * len(own)
    return is_named and (len(own) > 1 or shape.is_list or bool(_values(shape)))


def _is_header_whole(shape: Shape, top: Top) -> bool:
    """Whether nothing right above it may be a part of a name, as "% change" is of "2024"."""
    above = [row for row in top.titles[-1:] if not is_apart(row, shape.header[0])]
    first = min(_values(shape), default=shape.width)
    # A long line may be a title that leaves the first column free.
    above = [row for row in above if row.filled > 1 or row.start > first or len(row.text) <= _MIN_TITLE]
    above = [row for row in above if not _PIVOT.match(row.text)]
    cells = (cell for row in above for cell in row.cells[first:] if cell and cell not in row.jumps)
    return all((is_unit(cell) or is_unit_name(cell)) and "%" not in cell for cell in cells)


def _has_records(shape: Shape) -> bool:
    """Whether the rows below are data, and not more of the header, a list of sheets or a page of text."""
    records = shape.records
    if not records or _numbers_columns(records[0]):
        return False
    # After two blank rows, a title begins another table, whose names may be in the same columns.
    rows = [row for row in shape.sample if row.number <= records[-1].number]
    if any(b.filled == 1 and b.number - a.number > shape.step + 1 for a, b in pairwise(rows)):
        return False
    has_numbers = any(cell_kind(cell) == "figure" for row in records for cell in row.cells[shape.edge + 1 :])
    has_numbers &= bool(_values(shape))
    is_contents = 2 * sum(row.has_jump for row in records) > len(records)
    is_ragged = sum(row.filled == 1 for row in shape.sample) > _MAX_LONE * len(records) and not shape.is_list
    return has_numbers or not (
        is_contents or is_ragged or (len(shape.header) > 1 and len(records) < MIN_PATTERN)
    )


def _numbers_columns(row: Row) -> bool:
    """Whether it reads "(1), (2), (3)". The count may begin again in each group."""
    found = [_COLUMN_NUMBER.fullmatch(cell) for cell in filter(None, row.cells[1:])]
    numbers = [int(each[1]) for each in found if each]
    if len(numbers) < max(MIN_PATTERN, len(found) - 1) or numbers[0] > MIN_PATTERN:
        return False
    is_run = all(b in (a + 1, numbers[0]) for a, b in pairwise(numbers)) and numbers[2] == numbers[0] + 2
    return is_run and not (len(row.cells[0]) > 1 and row.cells[0][0].isalpha() and row.cells[-1].isdecimal())


def _names_words(shape: Shape) -> bool:
    """Whether the header of a table without figures is more than the first of some labels with their notes."""
    row = shape.header[-1]
    if max(map(len, row.cells)) > MAX_LATER_NAME and row.filled < MIN_PATTERN:
        return False
    is_bold = row.bold and not any(other.bold for other in shape.records)
    is_large = row.filled >= MIN_PATTERN and len(shape.records) >= _MIN_WORD_ROWS
    return is_bold or is_large or shape.is_list or are_usual_names(row.cells)
