"""Parts the notes below a sheet's table from its rows."""

import re
from collections.abc import Iterable, Iterator

from dropdex.readers.tables.checks import Shape
from dropdex.readers.tables.grid import Row
from dropdex.text.cells import kind
from dropdex.text.vocabulary import is_note

_MARK = re.compile(r"[(\[]?(?:\d\d?|[a-z]|[^\w\s]{1,3})[)\]./]? ")  # It begins a footnote.
_SURE_MARK = re.compile(r"[¹²³⁴-⁹]|[(\[](?:\d\d?|[a-z])[)\]] ")
_MAX_NOTES = 500  # In rows, which are held back to see whether the table goes on.
_LONGER = 2  # Times the length of the longest label. A cell that is so long is no label.
_MIN_SENTENCE = 40  # In characters.


def without_notes(rows: Iterable[Row], shape: Shape, notes: list[Row]) -> Iterator[Row]:
    """Add to `notes` the last rows, from the first that is plainly a note. Others may be records with empty cells."""
    if shape.is_list or not shape.records:
        yield from rows
        return
    usual = sorted(row.filled for row in shape.records)[len(shape.records) // 2]
    full = (row for row in shape.records if row.filled >= usual)
    longest = max(_MIN_SENTENCE, *(_LONGER * len(row.cells[row.start]) for row in full))
    previous, has_figures = shape.sample[0].number, any(at > shape.edge for at in shape.figures)
    for row in rows:
        apart, previous = row.number > previous + shape.step, row.number
        if len(notes) > _MAX_NOTES or not _is_text(row, usual, has_figures):
            yield from notes
            notes.clear()
            yield row
        elif notes or is_note(row.text) or _stands_apart(row, apart, longest):
            notes.append(row)
        else:
            yield row


def _is_text(row: Row, usual: int, has_figures: bool) -> bool:
    """Whether it is no record. `usual` is the number of cells in one."""
    if row.filled == 1:
        return kind(row.text) != "figure"
    if row.filled == 2 and (row.cells[row.start].endswith(":") or _is_footnote(row)):
        return kind(row.cells[-1]) != "figure"
    values = map(kind, filter(None, row.cells[row.start + 1 :]))
    return has_figures and 2 * row.filled <= usual and {"figure", "placeholder"}.isdisjoint(values)


def _is_footnote(row: Row) -> bool:
    return bool(_SURE_MARK.match(row.text) or (len(row.text) > _MIN_SENTENCE and _MARK.match(row.text)))


def _stands_apart(row: Row, apart: bool, longest: int) -> bool:
    if any(merge.top < row.number for merge in row.merges):
        return False
    if row.filled == 1:
        return kind(row.text) == "text" and (
            apart or bool(row.spans) or len(row.text) > longest or _is_footnote(row)
        )
    return apart and (row.cells[row.start].endswith(":") or _is_footnote(row))
