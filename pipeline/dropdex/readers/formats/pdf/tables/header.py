"""Finds the header above a table without vertical rules, and the columns that each of its cells names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from dropdex.readers.formats.pdf.tables.columns import nearest, split, touched, widen
from dropdex.readers.formats.pdf.tables.found import Span
from dropdex.readers.formats.pdf.tables.ruling import Ruling, Stroke
from dropdex.readers.formats.pdf.tables.thresholds import (
    BLANK_LINES,
    COLUMN_OVERLAP,
    EDGE,
    RULE_SLACK,
    TIGHT_GAP,
)
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine, cell_text, centre
from dropdex.readers.layout.values import Kind, counts_up, kind_of
from dropdex.readers.tables import Cell
from dropdex.text.vocabulary import is_caption, is_unit

_MAX_LINES = 12  # Of a header. The names of narrow columns wrap at every word.
_MAX_SECTIONS = 4  # Lines of section titles between the header and the first row.
_LONGEST_NAME = 90  # In characters on one line. Longer text is a title or prose.
_COLUMN_NUMBER = re.compile(r"\(?\d\d?(?![\d.,%])")
_PERIOD_ENDED = re.compile(r"\b(?:ended|ending|as of|as at)\b|\b[A-Z][a-z]+ \d\d?,$", re.IGNORECASE)
_GAP_ABOVE_ROWS = 3  # In ems. A header may have a rule and a blank line below it.
_RULED_GAP = 1.8  # In ems, between two lines of a header that have a rule between them.
_PLAIN_GAP = 1.1  # In ems, between two lines of a header that have none.
_MAX_LABEL_LINES = 2  # So many lines of the first column's name may stand between two lines of other names.
_OVERLAP = 0.2  # In ems. A first column's name that reaches this far into the header's line is part of it.
_MARGIN = 6  # In ems. A name may stand this far right of the values, above a column that has none.
_MAX_ABBREVIATED = 6  # In words. Longer text that ends in a full stop is a sentence.
_TITLE_SIZE = 1.25  # Times the size of the names. Larger text is a title.
_FULL_RULE = 0.9  # Of the table's width. A rule that is drawn cell by cell has gaps.
_TOP_RULE = 2  # In ems. The table's top rule is this near above the header's first line.
_TITLE_OFFSET = 2  # In ems. A centred title is this near to the table's centre.
_CENTRE_PARTS = 10  # A group's name is off its centre by less than one of so many parts of its width.
_UNDERLINE = 1.2  # In ems. A name's own rule is this near below it.
_WRAP_GAP = 0.45  # In ems. The lines of one name are closer than a group's name is to the names below it.
_WRAP_OFFSET = 0.5  # In ems. The lines of one name are flush or centred to within this.
_GROUP_OFFSET = 1.2  # In ems. A group's name is this near to the centre of its columns' values.


@dataclass
class _Name:
    """A header cell."""

    columns: range
    pieces: list[Piece]


def header_lines(
    above: Sequence[TextLine], first: TextLine, columns: Sequence[Span], ruling: Ruling
) -> range:
    """Which of the lines above the first row are the header. Lines after it are section titles or labels."""
    end, below = len(above), first
    while end and len(above) - end < _MAX_SECTIONS and _is_label(above[end - 1], columns):
        if below.top - above[end - 1].bottom > BLANK_LINES * below.size:
            return range(0)
        end, below = end - 1, above[end - 1]
    start = end
    for index in reversed(range(max(0, end - _MAX_LINES), end)):
        line = above[index]
        gap = (below.top - line.bottom) / max(line.size, below.size)
        underlined = bool(ruling.between(line.middle, below.middle))
        if gap > (
            _GAP_ABOVE_ROWS if start == end else _RULED_GAP if underlined else _PLAIN_GAP
        ) or is_caption(line.text):
            break
        numbering = counts_up([cell.text for cell in line.cells]) or counts_up(
            [cell.text for cell in below.cells]
        )
        if start < end and not numbering and _is_above_table(line, below, columns, ruling):
            break
        if _is_label(line, columns):
            if start - index > _MAX_LABEL_LINES:
                break
            if start == index + 1 and gap < -_OVERLAP:
                start = index
        elif _could_be_header(line, columns):
            start = index
        else:
            break
        below = line
    # The last line of the first column's name may be lower than the other names.
    while start < end < len(above) and (
        above[end].top < above[end - 1].bottom - EDGE or is_unit(above[end].text)
    ):
        end += 1
    return range(start, end)


def _is_label(line: TextLine, columns: Sequence[Span]) -> bool:
    cell = line.cells[0]
    return len(line.cells) == 1 and cell.left < columns[0].end and cell.right < columns[1].start + cell.size


def _could_be_header(line: TextLine, columns: Sequence[Span]) -> bool:
    cells = [part for cell in line.cells for part in split(columns, cell)]
    first, margin = cells[0], _MARGIN * line.size
    if (
        first.left < columns[0].end - line.size
        and first.right > columns[1].centre
        and not is_unit(first.text)
    ):
        return False
    if cells[-1].right < columns[0].start or first.left > columns[-1].end + margin:
        return False
    return not any(
        len(cell.text) > _LONGEST_NAME or (cell.text.endswith(".") and len(cell.words) > _MAX_ABBREVIATED)
        for cell in cells
    )


def _is_above_table(line: TextLine, below: TextLine, columns: Sequence[Span], ruling: Ruling) -> bool:
    """Whether the line is a title or other text, and not the upper part of the header."""
    if line.size > _TITLE_SIZE * max(cell.size for cell in below.cells):
        return True
    whole = Span(columns[0].start, columns[-1].end)

    def has_full_rule(top: float, bottom: float) -> bool:
        length = sum(max(0, whole.overlap(rule.start, rule.end)) for rule in ruling.between(top, bottom))
        reaches = any(rule.start < columns[0].centre for rule in ruling.between(top, bottom))
        return reaches and length > _FULL_RULE * (whole.end - whole.start)

    if has_full_rule(line.middle, below.middle):
        return not has_full_rule(line.top - _TOP_RULE * line.size, line.middle) and (
            len(line.cells) < 2 or (line.cells[0].left < columns[0].end and not _names_group(line, columns))
        )
    if len(line.cells) > 1:
        return (line.has_figures and line.cells[0].left < columns[0].end) or line.cells[0].text.endswith(":")
    cell = line.cells[0]
    if _underline(cell, line, below, ruling) or _PERIOD_ENDED.search(cell.text):
        return False
    off_values = abs(centre(cell) - (columns[1].start + whole.end) / 2)
    wide = len(touched(columns, cell)) != 1 or below.top - line.bottom > TIGHT_GAP * line.size
    return wide and abs(centre(cell) - whole.centre) < min(off_values, _TITLE_OFFSET * line.size)


def _names_group(line: TextLine, columns: Sequence[Span]) -> bool:
    """Whether a short label is followed by a name among the columns, and not by a note at the right edge."""
    first, last = line.cells[0], line.cells[-1]
    among = columns[1].end < last.left and last.right < columns[-1].start
    return among and first.right < columns[1].start and not line.has_figures and not first.text.endswith(":")


def header(
    lines: Sequence[TextLine], first: TextLine, columns: list[Span], ruling: Ruling
) -> tuple[list[list[Cell]], bool]:
    """The header's rows, and whether a name's columns are a guess. Adds named, empty columns to `columns`."""
    parts = [[part for cell in line.cells for part in split(columns, cell)] for line in lines]
    _add_empty_columns(columns, parts)
    stacks: list[list[_Name]] = [[] for _ in columns]  # The names of each column, from the lowest up.
    is_guessed = False
    for line, below, cells in reversed(list(zip(lines, [*lines[1:], first], parts, strict=True))):
        spans, guessed = _spans(cells, line, below, columns, stacks, ruling)
        is_guessed |= guessed
        for cell, span in zip(cells, spans, strict=True):
            lower = stacks[span.start][-1] if stacks[span.start] else None
            if lower and lower.columns == span:
                lower.pieces.append(cell)
            else:
                name = _Name(span, [cell])
                for at in span:
                    stacks[at].append(name)
            if len(span) == 1 and touched(columns, cell) == [span.start]:
                widen(columns, [cell])
    rows = []
    for level in reversed(range(max(map(len, stacks)))):
        names = [stack[level] if level < len(stack) else None for stack in stacks]
        runs = [list(run) for _, run in groupby(names, id)]
        rows.append([Cell(cell_text(run[0].pieces) if run[0] else "", colspan=len(run)) for run in runs])
    return rows, is_guessed


def _add_empty_columns(columns: list[Span], lines: Sequence[Sequence[Piece]]) -> None:
    cells = max(reversed(lines), key=len)
    taken = {at for cell in cells for at in touched(columns, cell)}
    widen(
        columns,
        [
            c
            for c in cells
            if not touched(columns, c) and nearest(columns, c) in taken and len(cells) > len(columns)
        ],
    )


def _spans(
    cells: Sequence[Piece],
    line: TextLine,
    below: TextLine,
    columns: Sequence[Span],
    stacks: Sequence[Sequence[_Name]],
    ruling: Ruling,
) -> tuple[list[range], bool]:
    """The columns that each cell of a header line names, and whether only its position suggests them."""
    if (len(cells) == len(columns) - 1 and cells[0].left > columns[0].end) or len(cells) == len(columns):
        own = range(len(columns) - len(cells), len(columns))
        if all(at in (touched(columns, cell) or [at]) for at, cell in zip(own, cells, strict=True)):
            return [range(at, at + 1) for at in own], False
    spans = [_beneath(cell, columns) for cell in cells]
    groups = _repeated_groups(stacks)
    upper = [index for index, span in enumerate(spans) if span.stop > 1]
    grouped = len(groups) == len(upper) and all(
        _is_near_centre(cells[index], Span(columns[group.start].start, columns[group[-1]].end))
        for index, group in zip(upper, groups, strict=True)
    )
    parted = bool(ruling.between(line.middle, below.middle))
    is_guessed = False
    for place, index in enumerate(upper):
        cell, span = cells[index], spans[index]
        free = range(
            max(1, spans[index - 1].stop if index else 1),
            spans[index + 1].start if index + 1 < len(cells) else len(columns),
        )
        if group := next((group for group in groups if span.start in group and span[-1] in group), None):
            within = range(max(free.start, group.start), min(free.stop, group.stop))
        else:
            within = free
        lower = stacks[span.start][-1] if stacks[span.start] else None
        rule = _underline(cell, line, below, ruling)
        ruled = [
            at for at in free if rule and rule.start - RULE_SLACK < columns[at].centre < rule.end + RULE_SLACK
        ]
        # A rule that the cell is not centred on, or flush with, is the border of the whole row.
        is_own = rule and rule.start > columns[0].centre and _is_near_centre(cell, Span(rule.start, rule.end))
        if is_own and ruled and (lower or len(span) > 1 or len(cells) == 1):
            spans[index] = range(ruled[0], ruled[-1] + 1)
        elif lower and len(lower.columns) > 1 and _is_over(cell, lower, line.size):
            spans[index] = lower.columns
        elif grouped and (len(span) > 1 or parted or not _wraps_into(cell, lower)):
            spans[index] = groups[place]
        elif len(upper) == 1 and (is_unit(cell.text) or _dates_all(cell, stacks)):
            spans[index] = free or span
        elif lower and (len(touched(columns, cell)) != 1 or not _wraps_into(cell, lower)):
            spans[index] = _centred(cell, span, within if len(upper) > 1 else free, columns)
            is_guessed |= spans[index] != range(1, len(columns))
        elif not touched(columns, cell):
            spans[index] = range(at := nearest(columns, cell), at + 1)
    return spans, is_guessed


def _is_near_centre(cell: Piece, span: Span) -> bool:
    return (
        abs(centre(cell) - span.centre) < (span.end - span.start) / _CENTRE_PARTS
        or min(abs(cell.left - span.start), abs(cell.right - span.end)) < cell.size
    )


def _beneath(cell: Piece, columns: Sequence[Span]) -> range:
    crossed = touched(columns, cell)
    if not crossed:
        return range(at := nearest(columns, cell), at + 1)
    best = nearest(columns, cell)
    well = [
        at
        for at in crossed
        if at == best
        or columns[at].overlap(cell.left, cell.right)
        > COLUMN_OVERLAP * columns[best].overlap(cell.left, cell.right)
    ]
    return range(well[0], well[-1] + 1)


def _underline(cell: Piece, line: TextLine, below: TextLine, ruling: Ruling) -> Stroke | None:
    """The rule under this cell and no other."""
    for rule in ruling.between(line.middle, min(below.middle, line.bottom + _UNDERLINE * line.size)):
        over = [other for other in line.cells if rule.start < centre(other) < rule.end]
        if rule.start - RULE_SLACK < cell.left and cell.right < rule.end + RULE_SLACK and len(over) <= 1:
            return rule
    return None


def _is_over(cell: Piece, lower: _Name, size: float) -> bool:
    """Whether the cell is the line before a name that spans columns."""
    text = lower.pieces[-1]
    return min(abs(centre(cell) - centre(text)), abs(cell.left - text.left)) < size


def _wraps_into(cell: Piece, lower: _Name | None) -> bool:
    """Whether the cell is the line before the name of one column."""
    if lower is None:
        return True
    text = lower.pieces[-1]
    if _COLUMN_NUMBER.match(text.text):
        return True
    offset = min(abs(centre(cell) - centre(text)), abs(cell.left - text.left), abs(cell.right - text.right))
    return text.top - cell.bottom < _WRAP_GAP * cell.size and offset < _WRAP_OFFSET * cell.size


def _repeated_groups(stacks: Sequence[Sequence[_Name]]) -> list[range]:
    """Groups of columns with the same names, as in "Number, Rate, Number, Rate"."""
    names = [cell_text(stack[-1].pieces) if stack else "" for stack in stacks]
    for size in range(2, len(names) // 2 + 1):
        for first in range(1, len(names) - 2 * size + 1):
            rest = names[first:]
            if all(rest) and len(set(rest)) > 1 and len(rest) % size == 0 and rest[size:] == rest[:-size]:
                return [range(start, start + size) for start in range(first, len(names), size)]
    return []


def _dates_all(cell: Piece, stacks: Sequence[Sequence[_Name]]) -> bool:
    """Whether the cell is like "Year ended June 30," and the columns are named by different years."""
    names = [cell_text(stack[-1].pieces) if stack else "" for stack in stacks[1:]]
    years = all(kind_of(name) is Kind.PERIOD for name in names) and len(set(names)) == len(names)
    return years and bool(_PERIOD_ENDED.search(cell.text))


def _centred(cell: Piece, span: range, free: range, columns: Sequence[Span]) -> range:
    """The widest run of free columns that has the cell at its centre."""
    runs = [
        range(start, stop)
        for start in range(free.start, span.start + 1)
        for stop in range(span.stop, free.stop + 1)
        if abs((columns[start].start + columns[stop - 1].end) / 2 - centre(cell)) < _GROUP_OFFSET * cell.size
    ]
    return max(runs, key=len, default=span)
