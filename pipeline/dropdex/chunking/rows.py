"""Table rows as text, and as the cells that are stored with it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from dropdex.chunking.boundaries import Boundary
from dropdex.chunking.packing import Packed, Packer, Piece, TokenCounter
from dropdex.chunking.slices import Slices, is_large
from dropdex.model.content.blocks import TableHead, TableRows
from dropdex.model.content.grids import escaped
from dropdex.text.cells import kind

Cells = tuple[tuple[str, str], ...]
_Part = tuple[Packed, range, bool]  # With the indexes of its cells, and whether it is a piece of one cell.

_BETWEEN_CELLS = " | "
_MAX_LABEL = 120
_MAX_TOPIC = 300
_MAX_KEYS = 6  # In cells that identify a row, as a country, a region, their codes, a sex and a year do.
_MAX_KEY = 60  # In characters. A longer value describes its row.


class CellCollector:
    """Collects each chunk's rows. A table's head goes only with its first rows."""

    def __init__(self) -> None:
        self._head: TableHead | None = None

    def of(self, pieces: list[Piece]) -> tuple[TableRows, ...]:
        rows = [piece.block for piece in pieces if piece.block and piece.block.table]
        found = []
        for _, group in groupby(rows, key=lambda row: id(row.table)):
            first, *rest = group
            head, self._head = None if first.table is self._head else first.table, first.table
            found.append(TableRows(head, tuple(row.values for row in (first, *rest))))
        return tuple(found)


def render(cells: Cells) -> str:
    return _BETWEEN_CELLS.join(_cell(column, value) for column, value in cells)


def split_row(row: Piece, counter: TokenCounter) -> Iterator[Packed]:
    """Split a row that is too long for one chunk. Each part repeats what identifies it, and names its columns."""
    keys, label = _identity(row.cells, counter)
    topic = topic_label(row.topic, counter, _MAX_LABEL) if row.topic else ""
    parts = _parts(row.cells, keys, topic + label + _BETWEEN_CELLS, counter)
    if row.shown and is_large(row.shown):
        yield from _sliced(row, parts, Slices(row.shown, max(keys, 1)))
        return
    for part, _, _ in parts:
        if not part.repeated:  # It begins with the label again.
            part = part._replace(gap="")
        if row.shown and row.shown.as_found:
            lead = row.shown.lead
            repeated = len(lead) + max(part.repeated - len(topic), 0)
            part = part._replace(shown=lead + part.text.removeprefix(topic), repeated=repeated)
        yield part


def _identity(cells: Cells, counter: TokenCounter) -> tuple[int, str]:
    """The first cells up to the last that is not a figure, as in "District, Year". Their number and their text."""
    first = _cell(*cells[0])
    if (label := _shortened(first, counter)) != first or len(cells) == 1:
        return 0, label
    keys = 1
    for end in range(2, min(len(cells), _MAX_KEYS + 1)):
        value, text = cells[end - 1][1], render(cells[:end])
        if len(value) > _MAX_KEY or _shortened(text, counter, _MAX_TOPIC) != text:
            break
        if end == 2 or kind(value) not in ("figure", "measure", "placeholder"):
            keys, label = end, text
    return keys, label


def _parts(cells: Cells, keys: int, label: str, counter: TokenCounter) -> Iterator[_Part]:
    packer = Packer(counter, label)
    pieces = packer.measure(Piece(_cell(*cell), _BETWEEN_CELLS, Boundary.LINE) for cell in cells[keys:])
    start = keys
    for fits, group in groupby(pieces, packer.fits):
        if fits:
            for part in packer.pack(group):
                yield part, range(start, start := start + len(part.pieces)), False
            continue
        for _ in group:
            column, value = cells[start]
            name = _shortened(column, counter)
            inner = Packer(counter, label + _cell(name, ""))
            # If the name was shortened, include it in full once.
            whole = value if name == column else _cell(column, value)
            for part in inner.pack(inner.measure([Piece(whole.strip(), "", Boundary.LINE)])):
                yield part, range(start, start + 1), True
            start += 1


def _sliced(row: Piece, parts: Iterator[_Part], slices: Slices) -> Iterator[Packed]:
    """Each slice has its own header. The pieces of one cell join to one line."""
    for (cells, is_split), group in groupby(parts, itemgetter(1, 2)):
        packed = [part for part, _, _ in group]
        if not is_split:
            yield packed[0]._replace(shown=slices.of(cells), gap="\n\n", repeated=0)
            continue
        before = slices.before(cells[0], row.cells[cells[0]][1])
        for number, part in enumerate(packed):
            text = escaped(part.pieces[0].text + "".join(each.gap + each.text for each in part.pieces[1:]))
            shown = before + text + slices.after(cells[0]) * (part is packed[-1])
            gap, repeated = (escaped(part.gap), len(before)) if number else ("\n\n", 0)
            yield part._replace(shown=shown, gap=gap, repeated=repeated)


def _cell(column: str, value: str) -> str:
    return f"{column}: {value}" if column else value


def topic_label(topic: str, counter: TokenCounter, limit: int = _MAX_TOPIC) -> str:
    return _shortened(topic, counter, limit) + "\n"


def _shortened(text: str, counter: TokenCounter, limit: int = _MAX_LABEL) -> str:
    """The start of the text, in at most a quarter of the window."""
    start = text[:limit]
    while start and counter.count([start])[0] > counter.window / 4:
        start = start[: len(start) * 3 // 4]
    return text if start == text else start.rstrip() + "…"
