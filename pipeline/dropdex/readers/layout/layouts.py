"""Parts a region of a page into prose, and the runs of lines whose meaning depends on where their words stand."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dropdex.readers.layout.lines import TextLine, text_lines
from dropdex.readers.layout.pieces import (
    CELL_GAP,
    LARGER,
    Piece,
    continues_sentence,
    join_lines,
    right_to_left,
)
from dropdex.readers.layout.values import is_figure
from dropdex.text.vocabulary import TOTAL, is_caption, is_unit

# What may stand before a paragraph or a heading, with a tab after it: "•", "(iv)", "12.3" or "Item 7A.".
_NUMBER = re.compile(
    r"\S{1,2}|[(\[]?\w{1,5}[.)\]]|(?:[^\W\d]{2,12} |§ ?)?(?:\d[\d.]{0,9}[A-Za-z]?|[IVXL]+)[.:)]?"
)
_MAX_MARK = 3  # In characters. A shorter text may be a bullet, or part of a formula.
_MAX_LABEL = 12  # In characters, of a label in a diagram.
_NUMBER_GAP = 5  # In ems, from a list's number to its text.
_FLUSH = 0.1  # In ems. Cells of one column begin this near to each other.
_MAX_GAP = 48, 5  # In points and in ems, between two lines of one layout. The larger counts.
_NEAR = 1.1  # In ems, between a wrapped line, or a value below its label, and the line that it belongs to.
_WRAP_GAP = 0.6  # In ems, between the lines of a paragraph.
_HEADING_SIZE = 13  # In points. A line with two texts, such as a title and a date, may then be a heading.
_HEADING_GAP = 10  # In ems. Two texts that are further apart may be those of two panels.
_WIDE = 4  # In columns of values.
_MAX_LABELS = 8  # Lines at the left edge between two rows, such as the details of an invoice's item.
_MAX_TITLES = 4  # In lines: a company, a statement, its period and its unit.
_TITLE_GAP = 3  # In ems, below a title.
_FULL_LINE = 70  # In characters. A longer line goes on in the next, unless it ends a sentence.
_SENTENCE_END = re.compile(r"[.!?][\"”’]?$")
_SENTENCE_START = re.compile(r"(?<=[a-z\d)]{2}\.) (?=[A-Z])")
_MAX_TITLE = 300  # In characters.

_Tables = set[int | None]  # The numbers of the tables that a line's pieces are in.
_FREE: _Tables = {None}


@dataclass(eq=False)
class Layout:
    """A table, a form, or other lines that are shown as they are laid out."""

    lines: list[TextLine]
    titles: list[str]  # The lines above it that may name it. They are text of the page too.
    is_one: bool = True  # It is one table or one list of values, and not a form with several panels.
    caption_below: str = ""


def with_layouts(region: list[Piece], tables: Mapping[int, int]) -> Iterator[list[Piece] | Layout]:
    """`tables` gives the number of a found table for the id of each of its pieces. No table is cut."""
    lines = text_lines(region, right_to_left(region))
    numbers = [set(map(tables.get, map(id, line.pieces))) if tables else _FREE for line in lines]
    runs = list(_runs(lines, [each - _FREE for each in numbers]))
    if not runs:
        yield region
        return
    parts = [slice(run.start, run.stop) for run in runs]
    layouts = [Layout(lines[part], [], _is_one(lines[part], numbers[part])) for part in parts]
    for at, (above, below) in enumerate(pairwise([range(0), *runs, range(len(lines), len(lines))])):
        between = lines[above.stop : below.start]
        titles = _titles(between, lines[below.start], lines[above[-1]] if above else None) if below else ()
        own = len(between) - len(titles)
        if above and own and is_caption(between[0].text):
            layouts[at - 1].caption_below = between[0].text
        if between:
            yield [piece for line in between for piece in line.pieces]
        if below:
            layouts[at].titles = _texts(titles)
            yield layouts[at]


def _is_one(lines: Sequence[TextLine], numbers: Sequence[_Tables]) -> bool:
    if found := _FREE.union(*numbers) - _FREE:
        is_alone = all(len(each) == 1 for each in numbers)
        return len(found) == 1 and is_alone and numbers.count(_FREE) <= _MAX_TITLES
    return all(len(line.cells) == 2 for line in lines)


def _runs(lines: Sequence[TextLine], tables: Sequence[_Tables]) -> Iterator[range]:
    spaced = [
        at
        for at in range(len(lines))
        if tables[at] or _has_columns(lines, at) or _is_staggered(lines, at) or _is_scattered(lines, at)
    ]
    last = {number: at for at in spaced for number in tables[at]}
    runs: list[range] = []
    open_until = -1
    for at in spaced:
        if runs and (at <= open_until or _is_bridged(lines, runs[-1], at)):
            runs[-1] = range(runs[-1].start, at + 1)
        else:
            runs.append(range(at, at + 1))
        open_until = max([open_until, *map(last.__getitem__, tables[at])])
    floor = 0
    for run, following in pairwise([*runs, range(len(lines), len(lines))]):
        start, stop = run.start, run.stop
        rows = [lines[at] for at in run if lines[at].cells[1:]] or lines[start:stop]
        while start > floor and _belongs(lines[start - 1], lines[start], rows[0], above=True):
            start -= 1
        while stop < following.start and _belongs(lines[stop], lines[stop - 1], rows[-1], above=False):
            stop += 1
        first = lines[start]
        is_near = first.cells[-1].left - first.cells[0].right < _HEADING_GAP * first.size
        may_be_heading = len(first.cells) <= 2 and is_near and (first.is_bold or first.size >= _HEADING_SIZE)
        has_amount = first.has_figures and not first.cells[-1].text.isdecimal()
        if stop - start > 1 or tables[start] or has_amount or not may_be_heading:
            floor = stop
            yield range(start, stop)


def _has_columns(lines: Sequence[TextLine], at: int) -> bool:
    line = lines[at]
    if len(line.pieces) == 1 and not line.may_have_cells:
        return False
    if line.pieces[1:] and any(piece.is_field for piece in line.pieces):
        return True
    cells = _without_number(line.cells)
    if len(cells) < 2:
        return False
    if any(b.left - a.right > CELL_GAP * max(a.size, b.size) for a, b in pairwise(cells)):
        return True
    if sum(is_figure(cell.text) for cell in cells[1:]) * 2 >= len(cells):
        return True
    if any(
        b.order - a.order not in (0, 1) and b.begins_bold and ":" in b.text for a, b in pairwise(line.pieces)
    ):
        return True  # It is a field of the next panel, however near.
    # In typewritten prose, two spaces after a full stop may line up by chance.
    lefts = [b.left for a, b in pairwise(cells) if not (a.text[-1] in ".?!" and a.looks_like_prose)]
    near = (other for other in lines[max(0, at - 1) : at + 2] if other is not line and other.pieces[1:])
    return any(
        abs(left - cell.left) < _FLUSH * line.size
        for other in near
        for cell in other.cells[1:]
        for left in lefts
    )


def _is_staggered(lines: Sequence[TextLine], at: int) -> bool:
    """Whether the line stands beside another panel's text, on a baseline of its own."""
    line = lines[at]
    beside = [lines[n] for n in (at - 1, at + 1) if 0 <= n < len(lines) and _are_apart(line, lines[n])]
    if not beside:
        return False
    if any(min(line.bottom, other.bottom) > max(line.top, other.top) for other in beside):
        return True
    return (
        len(beside) == 2 and not _are_apart(*beside) and beside[1].top - beside[0].bottom < _NEAR * line.size
    )


def _is_scattered(lines: Sequence[TextLine], at: int) -> bool:
    """Whether it is one of several short labels that stand in no one column, as those of a diagram do."""
    if len(lines[at].pieces[0].text) > _MAX_LABEL or not 0 < at < len(lines) - 1:
        return False
    near = lines[at - 1 : at + 2]
    return all(len(piece.text) <= _MAX_LABEL for line in near for piece in line.pieces) and all(
        b.top - a.bottom < _TITLE_GAP * b.size and not a.pieces[0].overlaps_x(b.pieces[0])
        for a, b in pairwise(near)
    )


def _are_apart(one: TextLine, other: TextLine) -> bool:
    first, other_first, least = one.pieces[0], other.pieces[0], CELL_GAP * one.size
    is_far = first.left - other.pieces[-1].right > least or other_first.left - one.pieces[-1].right > least
    return is_far and min(len(first.text), len(other_first.text)) > _MAX_MARK


def _without_number(cells: list[Piece]) -> list[Piece]:
    number, text = cells[0], cells[min(1, len(cells) - 1)]
    if len(cells) < 2 or not _NUMBER.fullmatch(number.text) or is_figure(text.text):
        return cells
    # "Item 1" may be a cell too.
    is_heading = text.looks_like_prose or ((text.bold or text.text.isupper()) and len(text.text) > _MAX_MARK)
    gap = (text.left - number.right) / text.size
    is_own = gap < 2 * _HEADING_GAP if is_heading else gap < _NUMBER_GAP and " " not in number.text
    return cells[1:] if is_own else cells


def _is_bridged(lines: Sequence[TextLine], upper: range, stop: int) -> bool:
    """Whether the next line that has columns is in one layout with the upper lines, and with those between."""
    above, *between, below = run = lines[upper[-1] : stop + 1]
    widest = max(_MAX_GAP[0], _MAX_GAP[1] * min(above.size, below.size))
    if not between:
        return below.top - above.bottom <= widest or TOTAL.match(below.text) is not None
    if any(b.top - a.bottom > widest for a, b in pairwise(run)):
        return False
    edge = min(_second_column(above), _second_column(below))
    labels = [
        line
        for before, line, after in zip(run, between, run[2:], strict=False)
        if line.cells[0].left < edge - line.size and not (_are_level(before, line) or _are_level(line, after))
    ]
    reach = min(above.cells[-1].left, below.cells[-1].left)
    prose = [line.cells[-1].looks_like_prose and line.cells[-1].right > reach for line in labels]
    if len(labels) > _MAX_LABELS or any(a and b for a, b in pairwise(prose)):
        return False
    if any(is_caption(line.text) for line in between):
        return False
    titles = [line for line in labels if any(map(str.isalpha, line.text))]
    # Names stay with the figures below them.
    is_header = len(upper) <= _MAX_LABELS and not any(
        is_figure(c.text) for at in upper for c in lines[at].cells
    )
    if (is_header or (above.is_bold and not above.has_figures)) and are_names(
        above, lines[stop : stop + _MAX_LABELS]
    ):
        return True
    if any(line.size > LARGER * max(above.size, below.size) for line in titles):
        # Rows that go on below a heading, and have no names of their own, stay below those at the top.
        first = lines[upper.start]
        return len(below.cells) > 2 and first.may_be_names and below.has_figures and are_names(first, [below])
    if above.has_figures and not below.has_figures and are_names(below, lines[stop : stop + _MAX_LABELS]):
        return not any(line.is_bold or line.text.isupper() for line in titles)
    if not any(line.is_bold for line in titles):
        return True
    # A bold line is a heading, unless figures go on below it in the same named columns.
    first, row = lines[upper.start], max((line.cells for line in lines[stop : stop + _MAX_TITLES]), key=len)
    # In a layout of their own, the cells of a wide table would seem to stand under other names.
    if sum(any(map(cell.overlaps_x, first.cells + above.cells)) for cell in row[1:]) >= max(
        _WIDE, len(row) - 2
    ):
        return True
    return not (first.has_figures or first.cells[0].text.endswith(":")) and any(
        one.overlaps_x(other) and is_figure(one.text) and is_figure(other.text)
        for one in above.cells[1:]
        for other in below.cells[1:]
    )


def are_names(line: TextLine, below: Sequence[TextLine]) -> bool:
    """Whether the line's cells stand above most figures of the first line below it that has any."""
    row = next((other for other in below if other.has_figures), None)
    figures = [cell for cell in row.cells[1:] if is_figure(cell.text)] if row else []
    named = sum(any(name.overlaps_x(figure) for name in line.cells[1:]) for figure in figures)
    return named > 0 and named * 2 >= len(figures)


def _are_level(upper: TextLine, lower: TextLine) -> bool:
    """Whether one line stands beside the other, half a line higher, as a cell that is centred on its row does."""
    return upper.bottom > lower.top + lower.size / 4


def _second_column(line: TextLine) -> float:
    return line.cells[1].left if line.cells[1:] else line.cells[0].right


def _belongs(line: TextLine, neighbour: TextLine, row: TextLine, above: bool) -> bool:
    """Whether a line with no columns of its own is a wrapped cell, or a value, of the first or last row."""
    # Out of the layout, a short text below a later column would seem to be about the first.
    is_label = not above and line.pieces[-1].left > row.cells[0].right and len(line.text) < _FULL_LINE / 2
    if (
        max(line.top - neighbour.bottom, neighbour.top - line.bottom)
        > (_TITLE_GAP if is_label and not line.is_bold else _NEAR) * line.size
    ):
        return False
    if line.size > LARGER * row.size or is_caption(line.text):
        return False
    first, last = line.cells[0], line.cells[-1]
    crossed = [cell for cell in row.cells if cell.right > first.left and cell.left < last.right]
    if line.cells[1:]:  # A number and its text, as in a table with two columns.
        return len(row.cells) > 1 and abs(last.left - row.cells[1].left) < line.size
    if first.left > row.cells[0].right:
        return len(crossed) < 2 or not (above and line.is_bold)
    overlaps = min(line.bottom, neighbour.bottom) > max(line.top, neighbour.top)
    in_first_column = len(row.cells) > 1 and last.right < row.cells[1].left
    return in_first_column and (overlaps or not (above or line.is_bold))


def _titles(lines: Sequence[TextLine], first: TextLine, previous: TextLine | None) -> Sequence[TextLine]:
    """The last of the lines that stand above a layout's first line. `previous` ends the layout above them."""
    gaps = [b.top - a.bottom for a, b in pairwise([*lines, first])]
    start = len(lines)
    while start and len(lines) - start < _MAX_TITLES and gaps[start - 1] < _TITLE_GAP * first.size:
        text = lines[start - 1].text
        wraps = start < len(lines) and gaps[start - 1] < _WRAP_GAP * first.size and len(text) > _FULL_LINE
        is_prose = _SENTENCE_END.search(text) or (len(text) > _FULL_LINE and start < len(lines))
        is_title = text.isupper() or text.istitle() or is_caption(text) or is_unit(text) or text.endswith(":")
        if is_prose and not (wraps or is_title):
            break
        start -= 1
        if is_caption(text):
            break
    if previous and lines and not start:  # A caption between two tables belongs to the nearer one.
        gaps = [lines[0].top - previous.bottom, *gaps]
        start = gaps.index(max(gaps)) if max(gaps) > gaps[0] + first.size / 2 else 0
    return lines[start:]


def _texts(lines: Sequence[TextLine]) -> list[str]:
    """Of a paragraph, only its last sentence, which introduces the table."""
    groups: list[list[str]] = []
    for line in lines:
        if groups and (len(groups[-1][-1]) > _FULL_LINE or continues_sentence(line.text)):
            groups[-1].append(line.text)
        else:
            groups.append([line.text])
    texts: list[str] = []
    for text in map(join_lines, groups):
        last = text if is_caption(text) else _SENTENCE_START.split(text)[-1]
        if last != text:
            texts.clear()
        texts.append(
            f"… {last[-_MAX_TITLE:]}" if continues_sentence(last) or len(last) > _MAX_TITLE else last
        )
    return texts
