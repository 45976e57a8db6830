"""Finds the line at which a table without vertical rules ends."""

from collections.abc import Sequence
from itertools import pairwise

from dropdex.readers.formats.pdf.tables.columns import split, touched, widen
from dropdex.readers.formats.pdf.tables.found import Span
from dropdex.readers.formats.pdf.tables.ruling import Ruling
from dropdex.readers.formats.pdf.tables.thresholds import EDGE, LINE_PITCH, RULE_SLACK, TIGHT_GAP, WRAP_GAP
from dropdex.readers.layout.lines import TextLine
from dropdex.readers.layout.values import Kind, is_figure, kind_of
from dropdex.text.vocabulary import is_caption

_MAX_GAP = 3.6  # In ems, between two rows.
_MAX_LABELS = 5  # Lines of labels and section titles between two rows.
_MAX_WRAPPED = 15  # Lines of a wrapped description between two rows.
_OVERHANG = 4  # In ems. A name may begin this far left of its figures. What begins further left is a label.
_HEADING_SIZE = 1.25  # Times the size of the rows. A larger line is a heading, which ends the table.
_SAME_SIZE = 0.5  # In points. A note below a table is smaller than its rows by more.
_CENTRED_OVERLAP = 0.15  # In ems. A wrapped label that is centred on its row reaches into the row's line.
_LONGEST_NAME = 40  # In characters, in the header of a table of words. Longer text is prose.
_LONGEST_ABBREVIATION = 10  # In characters. "Pin No." or "Dept." is a name, and not a sentence.


def figure_rows(lines: Sequence[TextLine], start: int) -> int:
    """The index after the last line of the rows that begin at `start`, which is a line with figures."""
    columns: list[Span] = []  # Where any cell stands.
    figures: list[Span] = []  # Where figures stand.
    end, crossing = start, 0
    for index in range(start, len(lines)):
        line = lines[index]
        if index > start:
            if line.top - lines[index - 1].bottom > _MAX_GAP * line.size or _is_header(line, figures):
                break
            if not _is_row(line, figures):
                if line.size > _HEADING_SIZE * lines[start].size:
                    break
                crossing += any(len(touched(columns, cell)) > 1 for cell in line.cells)
                most = _MAX_LABELS if line.cells[-1].left < columns[0].end else _MAX_WRAPPED
                if crossing > 1 or index - end >= most or _is_prose(line, figures):
                    break
                if index == end and not crossing and _is_rest_of_row(line, lines[index - 1], columns):
                    end += 1
                continue
            if not _fits(line, columns, figures):
                break
        if len(line.cells) > 1:
            widen(columns, line.cells)
            widen(figures, [cell for cell in line.cells[1:] if is_figure(cell.text)])
        end, crossing = index + 1, 0
    return end


def _is_row(line: TextLine, figures: Sequence[Span]) -> bool:
    if line.has_figures:
        return True
    last = line.cells[-1]
    return kind_of(last.text) is not Kind.WORDS and len(touched(figures, last)) == 1


def _is_header(line: TextLine, figures: Sequence[Span]) -> bool:
    """Whether the line has names above the columns of figures, so that another table begins."""
    over = []
    for cell in line.cells:
        if cell.left > figures[0].start - _OVERHANG * cell.size and touched(figures, cell):
            if is_figure(cell.text):
                return False
            over.append(cell)
    if len(over) > 1:
        return len({cell.text for cell in over}) > 1 or len(touched(figures, over[0])) > 1
    if not over or kind_of(over[0].text) is not Kind.WORDS or len(line.cells) < 2 or line.has_figures:
        return False
    return len(figures) == 1 or line.is_bold or line.text.isupper()


def _is_prose(line: TextLine, figures: Sequence[Span]) -> bool:
    first = line.cells[0]
    crosses = first.left < figures[0].start - _OVERHANG * first.size and first.right > figures[0].centre
    return is_caption(first.text) or (
        crosses and (first.text.endswith(".") or first.right > figures[-1].centre)
    )


def _is_rest_of_row(line: TextLine, above: TextLine, columns: Sequence[Span]) -> bool:
    first = line.cells[0]
    if line.top - above.bottom > TIGHT_GAP * line.size or abs(line.size - above.size) > _SAME_SIZE:
        return False
    centred = line.top < above.bottom - _CENTRED_OVERLAP * line.size
    return all(touched(columns, cell) for cell in line.cells) and (
        centred or first.text[0].islower() or first.left > columns[0].end
    )


def _fits(line: TextLine, columns: Sequence[Span], figures: Sequence[Span]) -> bool:
    own = [len(touched(figures, cell)) for cell in line.cells[1:] or line.cells if is_figure(cell.text)]
    if (own.count(0) + own.count(1)) * 2 < len(own):
        return any(len(split(figures, cell)) > 1 for cell in line.cells)
    if own.count(0) * 2 <= len(own):
        return True
    # Its figures are in columns that have been empty so far.
    return bool(touched(columns, line.cells[0])) and all(
        len(touched(columns, cell)) < 2 for cell in line.cells
    )


def word_rows(lines: Sequence[TextLine], start: int, ruling: Ruling) -> int:
    """The index after a table of words whose header is the line at `start`. It is `start` if there is none.

    Text set side by side looks much the same, so the header must be marked by a rule or by shading.
    """
    head = lines[start]
    if len(head.pieces) < 2 or start + 2 >= len(lines) or len(head.cells) < 2:
        return start
    if any(
        len(cell.text) > _LONGEST_NAME
        or (cell.text.endswith((":", ".")) and len(cell.text) > _LONGEST_ABBREVIATION)
        for cell in head.cells
    ):
        return start
    if not _is_marked(head, lines[start + 1], ruling):
        return start
    columns = [Span(cell.left, cell.right) for cell in head.cells]
    end, full = start + 1, []
    for above, line in pairwise(lines[start:]):
        places = [touched(columns, cell) for cell in line.cells]
        gap = (line.top - above.bottom) / line.size
        if gap > LINE_PITCH or any(len(at) != 1 for at in places) or (len(places) == 1 and gap > WRAP_GAP):
            break
        widen(columns, line.cells)
        end += 1
        if places[0] == [0] and len(places) > 1 and not line.cells[0].text[0].islower():
            full.append(line)
    # A table is drawn row by row, and text boxes one after the other.
    by_row = all(a.cells[-1].order < b.cells[0].order for a, b in pairwise([head, *full]))
    return end if len(full) >= 2 and by_row and len(columns) == len(head.cells) else start


def _is_marked(head: TextLine, below: TextLine, ruling: Ruling) -> bool:
    rules = ruling.between(head.middle, below.middle)
    if all(
        any(rule.start - RULE_SLACK < cell.left and cell.right < rule.end + RULE_SLACK for rule in rules)
        for cell in head.cells
    ):
        return True
    shades = (ruling.shade_at(cell.left + EDGE, head.middle) for cell in head.cells)
    return all(shade and shade.bottom < below.middle for shade in shades)
