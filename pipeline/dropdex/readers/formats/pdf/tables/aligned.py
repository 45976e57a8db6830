"""Reads tables whose columns are marked only by white space."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from dropdex.readers.formats.pdf.tables.columns import columns_of, nearest, split, touched
from dropdex.readers.formats.pdf.tables.extent import figure_rows, word_rows
from dropdex.readers.formats.pdf.tables.found import FoundTable, Span
from dropdex.readers.formats.pdf.tables.header import header, header_lines
from dropdex.readers.formats.pdf.tables.rows import PlacedLine, rows
from dropdex.readers.formats.pdf.tables.ruling import Ruling
from dropdex.readers.formats.pdf.tables.thresholds import RULE_SLACK
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import TextLine, centre
from dropdex.readers.layout.values import Kind, counts_up, is_figure, kind_of, mostly_figures
from dropdex.readers.tables import Cell
from dropdex.text.cells import is_sign
from dropdex.text.vocabulary import is_unit

_MAX_COLUMNS = 60  # More columns are the scattered labels of a chart or a map.
# In lines. A header with figures in it, such as age groups, is looked for so far down.
_MAX_FIGURE_HEADER = 5
_SAME_COLUMN = 3  # In ems. Indented labels, or centred dashes, stand this near to the rest of their column.
_MIN_UNNAMED_COLUMNS = 3  # One line of figures without a header needs so many columns to be a row.
_MAX_PAGE_DIGITS = 5  # A page number in a list of contents has fewer digits than this.
_MIN_CONTENTS = 4  # In lines. Fewer rising numbers may be amounts.
_PAGED_SHARE = 0.8  # Of the lines of a list of contents. The others end in a numeral such as "iv".
_RISING_SHARE = 0.9  # Of its page numbers. They start again in an appendix.
_SECTION_OFFSET = 4  # In ems. A section's title is this near to the centre of the columns of values.
_MIN_SECTION_COLUMNS = 3  # With fewer columns, a title above the values cannot be told from a value.
_MIN_NAMED_SHARE = 0.25  # Of the columns of values. A header's fullest row names so many, and a title fewer.


def aligned_tables(lines: Sequence[TextLine], ruling: Ruling) -> Iterator[FoundTable]:
    floor = index = 0  # Lines before `floor` belong to an earlier table.
    while index < len(lines):
        if not lines[index].has_figures:
            index += 1
            continue
        end = figure_rows(lines, index)
        found = _figure_table(lines, floor, range(index, end), ruling)
        if found:
            table, start = found
            yield from _word_tables(lines[floor:start], ruling)
            yield table
            floor = end
        index = end
    yield from _word_tables(lines[floor:], ruling)


def _figure_table(
    lines: Sequence[TextLine], floor: int, extent: range, ruling: Ruling
) -> tuple[FoundTable, int] | None:
    """The table whose rows are the lines in `extent`, and the index of its first line."""
    body = list(lines[extent.start : extent.stop])
    columns = columns_of(body)
    if not 2 <= len(columns) <= _MAX_COLUMNS:
        return None
    first = extent.start + _header_like(body, columns, ruling)
    if first > extent.start:
        body = list(lines[first : extent.stop])
        columns = columns_of(body)
    if len(columns) < 2 or not _is_table(body, columns, lines[extent.stop : extent.stop + 1]):
        return None
    above = lines[floor:first]
    named = header_lines(above, body[0], columns, ruling)
    if (
        len(named) > 1
        and _is_section(lowest := above[named[-1]], columns)
        and (is_unit(lowest.text) or any(_is_section(line, columns) for line in body))
    ):
        named = named[:-1]
    if len(named) > 1 and is_unit(above[named.start].text):
        named = named[1:]
    if named:
        head, rest = above[named.start : named.stop], [*above[named.stop :], *body]
        own = _merged(columns, body, head)
        names, is_guessed = header(head, rest[0], own, ruling)
        if _names_columns(names, head, body):
            table = _table(head, names, rest, own, ruling)
            table.is_guessed |= is_guessed
            return table, floor + named.start
    if sum(line.has_figures for line in body) < 2 and len(columns) < _MIN_UNNAMED_COLUMNS:
        return None
    table = _table([], [], body, _merged(columns, body, []), ruling)
    table.tentative = True
    # Panels side by side are lists of their own, and the layout reads them in turn.
    return (table, first) if len({piece.block for piece in table.pieces}) == 1 else None


def _merged(columns: Sequence[Span], body: Sequence[TextLine], head: Sequence[TextLine]) -> list[Span]:
    """Join neighbouring columns that no line uses both of, such as indented labels or centred dashes."""
    merged = list(columns)
    known: dict[TextLine, set[int]] = {}  # The first lines often show that no columns join.

    def used(line: TextLine) -> set[int]:
        if line not in known:
            known[line] = {nearest(columns, part) for cell in line.cells for part in split(columns, cell)}
        return known[line]

    stop = len(columns)  # After the columns that have joined the one at `at`.
    for at in reversed(range(1, len(columns))):
        near = columns[at].start - columns[at - 1].end < _SAME_COLUMN * body[0].size
        uses = chain([set[int]().union(*map(used, head))], map(used, body)) if near else ()
        if near and not any(at - 1 in each and not each.isdisjoint(range(at, stop)) for each in uses):
            merged[at - 1 : at + 1] = [Span(merged[at - 1].start, merged[at].end)]
        else:
            stop = at
    return merged


def _header_like(body: Sequence[TextLine], columns: Sequence[Span], ruling: Ruling) -> int:
    """How many of the first lines are header lines that happen to hold figures."""
    texts = defaultdict(list)
    for line in body[1:]:
        for cell in line.cells:
            texts[nearest(columns, cell)].append(cell.text)
    figures = {at for at, own in texts.items() if at and mostly_figures(own)}
    count = 0
    for index, (line, below) in enumerate(pairwise(body[:_MAX_FIGURE_HEADER])):
        values = [cell.text for cell in line.cells if nearest(columns, cell) in figures]
        names = sum(
            kind_of(text) in (Kind.WORDS, Kind.PERIOD) or text[1:].endswith(("–", "+")) for text in values
        )
        unlabelled = nearest(columns, line.cells[0]) > 0 and nearest(columns, below.cells[0]) == 0
        ruled = bool(ruling.between(line.middle, below.middle))
        numbering = counts_up([cell.text for cell in line.cells])
        if (
            names * 2 > len(values)
            or numbering
            or (ruled and (names > 1 or (unlabelled and len(values) > 1)))
        ):
            count = index + 1
        elif line.has_figures and not unlabelled:
            break
    while count and count < len(body) - 1 and not body[count].has_figures:
        count += 1
    return count


def _is_table(body: Sequence[TextLine], columns: Sequence[Span], after: Sequence[TextLine]) -> bool:
    data = [line for line in body if line.has_figures]
    amounts = [cell for line in data for cell in line.cells[1:] if kind_of(cell.text) is Kind.AMOUNT]
    if len(amounts) < 2 or _is_contents(data):
        return False
    if len(data) == 1:  # It may be a line of the next table's header.
        return not any(len(line.cells) > 1 and line.top - body[-1].bottom < line.size for line in after)
    return len(columns) <= 2 * max(len(line.cells) for line in data)


def _is_contents(data: Sequence[TextLine]) -> bool:
    """Whether the lines are titles, each with a page number."""
    ends = [line.cells[-1].text for line in data]
    pages = [int(text) for text in ends if text.isdecimal() and len(text) < _MAX_PAGE_DIGITS]
    titled = all(not any(is_figure(cell.text) for cell in line.cells[1:-1]) for line in data)
    rising = sum(a <= b for a, b in pairwise(pages))
    return (
        titled
        and len(pages) >= max(_MIN_CONTENTS, _PAGED_SHARE * len(ends))
        and rising >= _RISING_SHARE * (len(pages) - 1)
    )


def _is_section(line: TextLine, columns: Sequence[Span]) -> bool:
    """Whether the line is a title above several columns of values."""
    cell = line.cells[0]
    if len(line.cells) > 1 or cell.left < columns[0].end or is_figure(cell.text):
        return False
    if is_unit(cell.text) or len(columns) < _MIN_SECTION_COLUMNS:
        return is_unit(cell.text)
    middle = (columns[1].start + columns[-1].end) / 2
    return len(touched(columns, cell)) != 1 and abs(centre(cell) - middle) < _SECTION_OFFSET * cell.size


def _names_columns(
    names: Sequence[Sequence[Cell]], head: Sequence[TextLine], body: Sequence[TextLine]
) -> bool:
    lowest = [cell for cell in names[-1][1:] if cell.text]
    width = sum(cell.colspan for cell in names[-1])
    if any(cell.text.endswith(":") for cell in lowest) and sum(len(line.cells) for line in head) <= width:
        return False
    if width == 2 and sum(line.cells[0].text.endswith(":") for line in body) * 2 > len(body):
        return False
    most = max(sum(bool(cell.text) for cell in row[1:]) for row in names)
    least = max(min(2, width - 1), _MIN_NAMED_SHARE * (width - 1))
    return sum(cell.colspan for cell in lowest) * 2 >= width - 1 and most >= least


def _table(
    head: Sequence[TextLine],
    names: list[list[Cell]],
    body: Sequence[TextLine],
    columns: Sequence[Span],
    ruling: Ruling,
) -> FoundTable:
    placed = [_placed(line, columns) for line in body]
    if not any(line.has_figures for line in body):
        for line in placed:
            line.is_row = 0 in line.cells and len(line.cells) > 1 and not line.label[0].islower()
    pieces = [piece for line in (*head, *body) for piece in line.pieces]
    table = FoundTable(names, rows(placed, len(columns), _borders(body, columns[0], ruling)), columns, pieces)
    # Text that stands apart from its column, or between the rows, is an address or a legend beside the table.
    strays = [cell for line in (*head, *body) if line.cells[1:] or line in body for cell in line.cells[:1]]
    is_apart = any(columns[0].start - cell.right > _SAME_COLUMN * cell.size for cell in strays)
    table.is_guessed = (
        is_apart
        or _has_foreign_column(placed, len(columns))
        or any(
            (len(cells) > 1 and sum(not is_sign(cell.text) for cell in cells) > 1)
            or len(touched(columns, cells[-1])) > 1
            for line in placed
            for at, cells in line.cells.items()
            if at
        )
    )
    return table


def _has_foreign_column(lines: Sequence[PlacedLine], width: int) -> bool:
    """Whether the last column has words that were drawn by themselves, while the others were drawn row by row."""
    last = [piece for line in lines for piece in line.cells.get(width - 1, ())]
    if width <= 2 or len(last) < 2 or mostly_figures([piece.text for piece in last]):
        return False
    others = [piece.order for line in lines for at in range(width - 1) for piece in line.cells.get(at, ())]
    first, final = min(others, default=0), max(others, default=0)
    is_apart = bool(others) and not any(first < piece.order < final for piece in last)
    return is_apart and sum(a > b for a, b in pairwise(others)) * 4 < len(lines)


def _placed(line: TextLine, columns: Sequence[Span]) -> PlacedLine:
    if _is_section(line, columns):
        return PlacedLine(line, {0: line.cells}, False, True)
    cells: defaultdict[int, list[Piece]] = defaultdict(list)
    for cell in line.cells:
        for part in split(columns, cell) if len(line.cells) > 1 else [cell]:
            crossed = [] if is_figure(part.text) else touched(columns, part)
            cells[crossed[0] if crossed else nearest(columns, part)].append(part)
    is_row = any(at and kind_of(parts[0].text) is not Kind.WORDS for at, parts in cells.items())
    return PlacedLine(line, dict(cells), is_row or (0 in cells and len(cells) > max(2, len(columns) / 2)))


def _borders(body: Sequence[TextLine], first: Span, ruling: Ruling) -> list[float]:
    top, bottom, x = body[0].top, body[-1].bottom, first.centre
    rules = [rule.at for rule in ruling.between(top, bottom) if rule.start <= x and rule.end >= first.end]
    shades = [
        shade
        for shade in ruling.shading
        if shade.left <= x <= shade.right
        and shade.bottom > top
        and shade.top < bottom
        and shade.bottom - shade.top < (bottom - top) / 2
    ]
    # A word processor shades each line of a cell as well as the cell.
    edges = sorted({edge for shade in shades for edge in (shade.top, shade.bottom)})
    for shade in shades:
        del edges[bisect_right(edges, shade.top + RULE_SLACK) : bisect_left(edges, shade.bottom - RULE_SLACK)]
    return rules + edges


def _word_tables(lines: Sequence[TextLine], ruling: Ruling) -> Iterator[FoundTable]:
    index = 0
    while index < len(lines):
        end = word_rows(lines, index, ruling)
        if end > index:
            head, body = lines[index : index + 1], lines[index + 1 : end]
            columns = columns_of(lines[index:end])
            table = _table(head, header(head, body[0], columns, ruling)[0], body, columns, ruling)
            table.doubtful_header = True
            yield table
        index = max(end, index + 1)
