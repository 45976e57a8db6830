"""Finds a table's title and the unit of its figures."""

import re
from collections.abc import Sequence

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.lines import TextLine, text_lines
from dropdex.readers.formats.pdf.tables.thresholds import BLANK_LINES, WRAP_GAP
from dropdex.readers.layout import Piece
from dropdex.readers.layout.pieces import join_lines
from dropdex.text.vocabulary import is_caption, is_unit, split_unit

_MAX_LINES = 5  # Above a table: a title of three lines, a unit and a remark.
_LONGEST = 200  # In characters. A caption is repeated on every row.
_REACH = 16  # In ems. A caption of several lines lies this near to its table.
_UNIT_LINES = 3  # A unit is among so many lines above the table, since a period or "Unaudited" may follow it.
_NEARER = 1.3  # A caption between two tables is the upper one's if the lower is so many times as far away.
_MAX_TITLE_GAP = 7  # In ems, between a title and the first line that was taken as its table.
_MAX_TITLE_CELLS = 2  # A title may have its number apart. A line with more cells is a row.
_MAX_TITLE_LINES = 3  # As for a company, a statement and its period.
_LONGEST_TITLE_LINE = 100  # In characters. A longer line is prose.
_MIN_TITLE_LETTERS = 3  # Fewer are a page number or a mark.
_FULL_LINE = 60  # In characters. A shorter line ends its paragraph.


def describe(table: FoundTable, pieces: Sequence[Piece]) -> None:
    """Set the table's caption and unit. `pieces` is the page's text outside tables."""
    top, across = table.top, table.across
    near = [piece for piece in pieces if top - _REACH * piece.size < piece.middle < top]
    over = [piece for piece in near if across.overlap(piece.left, piece.right) > 0]
    bottom = table.bottom
    # Text that is not over the table belongs to another column, unless the page has only one.
    if any(top < piece.middle < bottom for piece in pieces):
        near = over
    lines = _adjoining(text_lines(near), top)
    inside = [cell.text for row in table.header for cell in row[:1]]
    # Without brackets, as in "Enrollment, in thousands", it is the unit of that row or section alone.
    inside += [cell.text for row in table.body[:1] for cell in row[:1] if "(" in cell.text]
    inside += [cell.text for row in table.header for cell in row if cell.colspan >= len(table.columns) - 1]
    units = (
        split_unit(text)[1]
        for text in (table.unit_line, *inside, *(line.text for line in reversed(lines[-_UNIT_LINES:])))
    )
    table.unit = next(filter(None, units), "")
    table.caption = _title([line for line in lines if not is_unit(line.text)], top)
    if table.unit:
        table.caption = table.caption.replace(f"({table.unit})", "").strip()


def take_caption_below(table: FoundTable, pieces: Sequence[Piece], next_top: float) -> list[Piece]:
    """Use a numbered caption that is nearer to the table than to what follows. Return the caption's pieces."""
    bottom, across = table.bottom, table.across
    if is_caption(table.caption):
        return []
    under = (piece for piece in pieces if bottom < piece.middle < min(next_top, bottom + _REACH * piece.size))
    lines = text_lines([piece for piece in under if across.overlap(piece.left, piece.right) > 0])
    if (
        not lines
        or not is_caption(lines[0].text)
        or (gap := lines[0].top - bottom) > BLANK_LINES * lines[0].size
    ):
        return []
    end = 1
    while end < len(lines) and lines[end].top - lines[end - 1].bottom < WRAP_GAP * lines[end].size:
        end += 1
    if next_top - lines[end - 1].bottom < _NEARER * gap or any(
        is_unit(line.text) for line in lines[end:][:1]
    ):
        return []
    table.caption = join_lines([line.text for line in lines[:end]])[:_LONGEST]
    table.caption_is_below = True
    return [piece for line in lines[:end] for piece in line.pieces]


def _adjoining(lines: list[TextLine], top: float) -> list[TextLine]:
    start = len(lines)
    while start and len(lines) - start < _MAX_LINES:
        line = lines[start - 1]
        if (
            top - line.bottom > (_MAX_TITLE_GAP if start == len(lines) else BLANK_LINES) * line.size
            or len(line.cells) > _MAX_TITLE_CELLS
        ):
            break
        start, top = start - 1, line.top
    return lines[start:]


def _title(lines: Sequence[TextLine], top: float) -> str:
    if not lines:
        return ""
    for index in reversed(range(len(lines))):
        if is_caption(lines[index].text):
            return join_lines([line.text for line in lines[index:]])[:_LONGEST]
    if lines[-1].text.endswith(":"):
        return _last_sentence(lines)
    start = len(lines)
    while start and _is_title(lines[start - 1]):
        start -= 1
    return " ".join(line.text for line in lines[max(start, len(lines) - _MAX_TITLE_LINES) :])[:_LONGEST]


def _is_title(line: TextLine) -> bool:
    text = line.text
    if (
        len(line.cells) > 1
        or ": " in text
        or len(text) > _LONGEST_TITLE_LINE
        or sum(map(str.isalpha, text)) < _MIN_TITLE_LETTERS
    ):
        return False
    ended = text.endswith((".", ";", ":", "!")) and not text.lower().endswith(
        ("inc.", "ltd.", "corp.", "co.")
    )
    return not ended and not text[0].islower() and (text[0].isalnum() or text[0] == "(")


def _last_sentence(lines: Sequence[TextLine]) -> str:
    """The sentence that introduces the table."""
    start = len(lines) - 1
    while (
        start
        and lines[start].top - lines[start - 1].bottom < WRAP_GAP * lines[start].size
        and len(lines[start - 1].text) > _FULL_LINE
    ):
        start -= 1
    sentence = re.split(r"(?<=[a-z\d)]{2}\.) (?=[A-Z])", join_lines([line.text for line in lines[start:]]))[
        -1
    ]
    return sentence.removesuffix(":") if len(sentence) <= _LONGEST and not sentence[0].islower() else ""
