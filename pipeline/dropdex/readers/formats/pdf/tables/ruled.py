"""Reads tables whose cells are marked by horizontal and vertical rules."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, product

from dropdex.readers.formats.pdf.tables.found import BodyRow, FoundTable, Span
from dropdex.readers.formats.pdf.tables.rows import PlacedLine, rows
from dropdex.readers.formats.pdf.tables.ruled_header import Placed, header_rows
from dropdex.readers.formats.pdf.tables.ruling import TOUCH, Ruling, Stroke
from dropdex.readers.formats.pdf.tables.thresholds import EDGE, MIN_PATTERN, RULE_SLACK, SHORT_CELL
from dropdex.readers.layout import Piece
from dropdex.readers.layout.lines import cell_text, centre, part_of, text_lines
from dropdex.readers.layout.values import Kind, is_figure, kind_of
from dropdex.readers.tables import Cell

_MAX_POSITIONS = 20_000  # A grid with more is graph paper or a drawing.
_NARROWEST = 4.0  # In points. Closer lines are one double line.
_LABELLED_SHARE = 0.4  # Of the rows. So many have a label outside the rules, if labels stand there at all.
_LABEL_GAP = 4  # In ems. Text that is further from the rules is another column of the page.
_MIN_FILLED = 4  # In cells, as for two rows of two. A grid with fewer is a frame.
_EMPTY_COLUMN = 12  # In points. A narrower column with no text is padding.
# Of a ruled column's lines. If so many hold several cells, rules between columns are missing.
_CROWDED_SHARE = 0.4
_MIN_UNMERGED = 0.55  # Of the filled cells. In a form, most are merged across columns.
_MIN_FULL_ROWS = 0.3  # Of the rows, so many have several filled cells. Few between a chart's gridlines do.
_MIN_DENSITY = 0.15  # Of the positions, so many are filled. A chart or an empty form has fewer.


@dataclass
class _Box:
    """A cell of the grid."""

    rows: range
    columns: range
    pieces: list[Piece] = field(default_factory=list)


class Grid:
    def __init__(self, horizontal: Sequence[Stroke], vertical: Sequence[Stroke]) -> None:
        self.xs, self._walls = _axis(vertical, horizontal)
        self.ys, self._floors = _axis(horizontal, vertical)

    @property
    def area(self) -> float:
        return (self.xs[-1] - self.xs[0]) * (self.ys[-1] - self.ys[0])

    def holds(self, piece: Piece) -> bool:
        return self.ys[0] < piece.middle < self.ys[-1] and self.xs[0] < centre(piece) < self.xs[-1]

    def add_labels(self, pieces: Sequence[Piece]) -> None:
        """Add a first column for row labels that stand outside the rules, one beside each row."""
        beside = [p for p in pieces if self.ys[0] < p.middle < self.ys[-1] and p.right <= self.xs[0] + EDGE]
        labelled = {self.row(piece) for piece in beside}
        if (
            len(beside) == len(labelled) >= max(MIN_PATTERN, _LABELLED_SHARE * len(self.ys))
            and all(len(piece.text) < SHORT_CELL and piece.text[0].isupper() for piece in beside)
            and self.xs[0] - max(piece.right for piece in beside) < _LABEL_GAP * beside[0].size
        ):
            self.xs.insert(0, min(piece.left for piece in beside) - EDGE)
            self._walls.insert(0, [])
            for floor in self._floors:
                floor.append(Span(*self.xs[:2]))

    def row(self, piece: Piece) -> int:
        return min(max(bisect_right(self.ys, piece.middle), 1), len(self.ys) - 1) - 1

    def column(self, x: float) -> int:
        return min(max(bisect_right(self.xs, x), 1), len(self.xs) - 1) - 1

    def boxes(self) -> dict[tuple[int, int], _Box]:
        """The cell at each position. Positions with no rule between them share a cell."""
        height, width = len(self.ys) - 1, len(self.xs) - 1
        boxes: dict[tuple[int, int], _Box] = {}
        for row, column in product(range(height), range(width)):
            if (row, column) in boxes:
                continue
            right, below = column + 1, row + 1
            while right < width and (row, right) not in boxes and not self._wall(row, right):
                right += 1
            while below < height and not any(
                self._floor(below, at) or (at > column and self._wall(below, at))
                for at in range(column, right)
            ):
                below += 1
            box = _Box(range(row, below), range(column, right))
            boxes.update(dict.fromkeys(product(box.rows, box.columns), box))
        return boxes

    def _wall(self, row: int, column: int) -> bool:
        return _covered(self._walls[column], self.ys[row], self.ys[row + 1])

    def _floor(self, row: int, column: int) -> bool:
        return _covered(self._floors[row], self.xs[column], self.xs[column + 1])


def _axis(strokes: Sequence[Stroke], crossing: Sequence[Stroke]) -> tuple[list[float], list[list[Span]]]:
    """The positions of the grid's lines and the drawn parts of each. A table may lack its outer lines."""
    positions: list[float] = []
    drawn: list[list[Span]] = []
    first, last = min(stroke.start for stroke in crossing), max(stroke.end for stroke in crossing)
    for at, start, end in sorted([Stroke(first, 0, 0), *strokes, Stroke(last, 0, 0)]):
        if not positions or at - positions[-1] > _NARROWEST:
            positions.append(at)
            drawn.append([])
        drawn[-1].append(Span(start, end))
    return positions, drawn


def _covered(spans: Sequence[Span], start: float, end: float) -> bool:
    return any(span.overlap(start, end) > (end - start) / 2 for span in spans)


def grids(ruling: Ruling) -> list[Grid]:
    """The page's grids, smallest first, so that a table is read before a frame around it."""
    found = (Grid(horizontal, vertical) for horizontal, vertical in ruling.grids())
    usable = (g for g in found if min(len(g.xs), len(g.ys)) > 2 and len(g.xs) * len(g.ys) < _MAX_POSITIONS)
    return sorted(usable, key=lambda grid: grid.area)


def ruled_table(grid: Grid, pieces: Sequence[Piece], sideways: set[int], ruling: Ruling) -> FoundTable | None:
    """Read the pieces in a grid. None if the grid is a chart, a form or a frame, or lacks rules between columns."""
    boxes = _filled(grid, pieces)
    filled = [box for box in boxes if box.pieces]
    if len(filled) < _MIN_FILLED or _has_unruled_columns(filled):
        return None
    # Titles and notes inside the frame stay text of the page.
    alone = _single_cell_rows(filled, len(grid.xs) - 1)
    used = sorted({row for box in filled for row in box.rows} - alone)
    if len(used) < 2:
        return None
    boxes = [box for box in boxes if used[0] <= box.rows.start <= used[-1]]
    filled = [box for box in boxes if box.pieces]
    columns = _kept([box.columns for box in filled], [box.columns for box in boxes], grid.xs, _EMPTY_COLUMN)
    lines = _kept([box.rows for box in filled], [], grid.ys, 0)
    placed = [
        Placed(_within(box.rows, lines), _within(box.columns, columns), _text(box.pieces, sideways))
        for box in filled
    ]
    if len(columns) < 2 or not _is_regular(placed, len(lines), len(columns)):
        return None
    x = (grid.xs[columns[-1]] + grid.xs[columns[-1] + 1]) / 2
    shaded = [
        ruling.shade_at(x, (grid.ys[row] + grid.ys[row + 1]) / 2) for row in (lines[0], lines[-1], lines[1])
    ]
    count, doubtful = header_rows(placed, len(lines), len(columns), bool(shaded[0]) and not all(shaded))
    laid_out = _laid_out(placed, len(lines), len(columns))
    body: list[BodyRow] = []
    starting = defaultdict(list)
    for box, cell in zip(filled, placed, strict=True):
        for row in cell.rows:
            starting[row].append((box, cell))
    for row in range(count, len(lines)):
        body += _unruled_rows(starting[row], len(columns)) or [BodyRow(grid.ys[lines[row]], laid_out[row])]
    inside = [piece for piece in pieces if used[0] <= grid.row(piece) <= max(used[-1], lines[-1])]
    spans = [Span(grid.xs[at], grid.xs[at + 1]) for at in columns]
    is_guessed = any(
        _has_labels(box, grid) for box in filled if box.rows.start >= lines[min(count, len(lines) - 1)]
    )
    return FoundTable(laid_out[:count], body, spans, inside, is_guessed, doubtful) if body else None


def _has_labels(box: _Box, grid: Grid) -> bool:
    """Whether a tall cell's lines may each belong to one of its rows, and not be one wrapped text."""
    return len(box.rows) > 1 and len({grid.row(piece) for piece in box.pieces if piece.text[0].isupper()}) > 1


def _filled(grid: Grid, pieces: Sequence[Piece]) -> list[_Box]:
    boxes = grid.boxes()
    for piece in pieces:
        row = grid.row(piece)
        first, last = boxes[row, grid.column(piece.left + EDGE)], boxes[row, grid.column(piece.right - EDGE)]
        if first is last or len(piece.words) < 2 or _overflows(piece, grid.xs[first.columns.stop]):
            (first if piece.words[1:] else boxes[row, grid.column(centre(piece))]).pieces.append(piece)
            continue
        places = [(boxes[row, grid.column(centre(word))].columns, word) for word in piece.words]
        for _, run in groupby(places, lambda place: place[0]):
            part = part_of(piece, [word for _, word in run])
            boxes[row, grid.column(centre(part))].pieces.append(part)
    distinct = {id(box): box for box in boxes.values()}.values()
    return [part for box in distinct for tall in _by_column(box, grid) for part in _by_row(tall, grid)]


def _overflows(piece: Piece, wall: float) -> bool:
    """Whether the text is too long for its cell, so that the rule runs through a word."""
    return any(word.left + TOUCH < wall < word.right - TOUCH and word.text.isalpha() for word in piece.words)


def _by_column(box: _Box, grid: Grid) -> list[_Box]:
    """Split a wide cell whose texts stand in the columns that other rows have rules for."""
    if len(box.columns) < 2 or not box.pieces:
        return [box]
    lines = text_lines(box.pieces)
    cells = [cell for line in lines for cell in line.cells]
    if len(cells) == len(lines) or any(
        grid.column(c.left + RULE_SLACK) != grid.column(c.right - RULE_SLACK) for c in cells
    ):
        return [box]
    parts = {at: _Box(box.rows, range(at, at + 1)) for at in box.columns}
    for cell in cells:
        parts.get(grid.column(centre(cell)), parts[box.columns.start]).pieces.append(cell)
    return list(parts.values())


def _by_row(box: _Box, grid: Grid) -> list[_Box]:
    """Split a tall cell that has a figure or a label for each row that other columns have rules for."""
    if len(box.rows) < 2 or len(box.pieces) < 2:
        return [box]
    parts = {at: _Box(range(at, at + 1), box.columns) for at in box.rows}
    for piece in box.pieces:
        parts.get(grid.row(piece), parts[box.rows.start]).pieces.append(piece)
    texts = [cell_text(part.pieces) for part in parts.values() if part.pieces]
    figures = all(kind_of(text) is not Kind.WORDS for text in texts)
    labels = len(texts) >= max(MIN_PATTERN, len(parts) - 1) and not any(text[0].islower() for text in texts)
    return list(parts.values()) if len(texts) > 1 and (figures or labels) else [box]


def _has_unruled_columns(filled: Sequence[_Box]) -> bool:
    """Whether one ruled column holds two columns of values."""
    crowded: defaultdict[range, list[bool]] = defaultdict(list)
    for box in filled:
        if len(box.pieces) > 1:
            crowded[box.columns] += [line.has_figures for line in text_lines(box.pieces)]
        else:
            crowded[box.columns].append(False)
    return any(sum(lines) >= max(MIN_PATTERN, _CROWDED_SHARE * len(lines)) for lines in crowded.values())


def _single_cell_rows(filled: Sequence[_Box], width: int) -> set[int]:
    counts: defaultdict[int, list[_Box]] = defaultdict(list)
    for box in filled:
        for row in box.rows:
            counts[row].append(box)
    return {row for row, (box, *others) in counts.items() if not others and len(box.columns) == width}


def _kept(filled: Sequence[range], every: Sequence[range], edges: Sequence[float], least: float) -> list[int]:
    """The rows or columns that are needed. The others are padding, or come from rules that almost line up."""
    kept = {span.start for span in filled if len(span) == 1}
    for span in sorted(set(filled), key=lambda span: (len(span), span.start)):
        if kept.isdisjoint(span):
            kept.add(max(span, key=lambda at: edges[at + 1] - edges[at]))
    covered = {at for span in filled if len(kept.intersection(span)) == 1 for at in span}
    empty = {span.start for span in every if len(span) == 1} - covered
    return sorted(kept | {at for at in empty if edges[at + 1] - edges[at] > least})


def _within(span: range, kept: Sequence[int]) -> range:
    return range(bisect_right(kept, span.start - 1), bisect_right(kept, span.stop - 1))


def _text(pieces: Sequence[Piece], sideways: set[int]) -> str:
    if any(id(piece) in sideways for piece in pieces):
        return " ".join(piece.text for piece in sorted(pieces, key=lambda piece: piece.order))
    return cell_text([cell for line in text_lines(pieces) for cell in line.cells] if pieces[1:] else pieces)


def _is_regular(placed: Sequence[Placed], height: int, width: int) -> bool:
    """Whether rows share their columns and enough cells are filled, unlike in a form or a chart."""
    uses: defaultdict[range, int] = defaultdict(int)
    per_row: defaultdict[int, int] = defaultdict(int)
    for cell in placed:
        uses[cell.columns] += 1
        per_row[cell.rows.start] += 1
    plain = sum(count for columns, count in uses.items() if len(columns) == 1)
    full = sum(count > 1 for count in per_row.values())
    return (
        plain >= _MIN_UNMERGED * len(placed)
        and full >= max(2, _MIN_FULL_ROWS * height)
        and len(placed) >= _MIN_DENSITY * height * width
    )


def _laid_out(placed: Sequence[Placed], height: int, width: int) -> list[list[Cell]]:
    starts = {(cell.rows.start, cell.columns.start): cell for cell in placed}
    covered = {position for cell in placed for position in product(cell.rows, cell.columns)}
    laid_out: list[list[Cell]] = [[] for _ in range(height)]
    for position in product(range(height), range(width)):
        if cell := starts.get(position):
            laid_out[position[0]].append(Cell(cell.text, len(cell.rows), len(cell.columns)))
        elif position not in covered:
            laid_out[position[0]].append(Cell(""))
    return laid_out


def _unruled_rows(row: Sequence[tuple[_Box, Placed]], width: int) -> list[BodyRow]:
    """The rows within one ruled row that has several lines of figures. Empty if it is one row."""
    if any(len(cell.rows) > 1 for _, cell in row) or sum(len(box.pieces) > 1 for box, _ in row) < 2:
        return []
    columns = {id(piece): cell.columns.start for box, cell in row for piece in box.pieces}
    placed = []
    for line in text_lines([piece for box, _ in row for piece in box.pieces]):
        cells = {
            at: text_lines(list(run))[0].cells for at, run in groupby(line.pieces, lambda p: columns[id(p)])
        }
        placed.append(
            PlacedLine(line, cells, any(at and is_figure(run[0].text) for at, run in cells.items()))
        )
    anchors = [line for line in placed if line.is_row]
    stacked = [
        sum(at in line.cells and is_figure(line.cells[at][0].text) for line in anchors)
        for at in range(1, width)
    ]
    several = sum(count > 1 for count in stacked)
    labelled = sum(bool(line.label) and not line.label[0].islower() for line in anchors)
    return rows(placed, width) if several > stacked.count(1) and labelled > 1 else []
