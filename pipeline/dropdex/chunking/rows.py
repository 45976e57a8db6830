"""Table rows as text, and as the cells that are stored with it."""

from collections.abc import Iterator
from itertools import groupby

from dropdex.chunking.boundaries import Boundary
from dropdex.chunking.packing import Packed, Packer, Piece, TokenCounter
from dropdex.model.blocks import TableHead, TableRows

Cells = tuple[tuple[str, str], ...]

_BETWEEN_CELLS = " | "
_MAX_LABEL = 120
_MAX_TOPIC = 300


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


def split_row(cells: Cells, counter: TokenCounter) -> Iterator[Packed]:
    """Split a row that is too long for one chunk. Each part repeats the first cell and names its columns."""
    leading = _cell(*cells[0])
    label = _shortened(leading, counter)
    if label == leading and len(cells) > 1:
        cells = cells[1:]
    label += _BETWEEN_CELLS
    packer = Packer(counter, label)
    pieces = packer.measure(Piece(_cell(*cell), _BETWEEN_CELLS, Boundary.LINE) for cell in cells)
    for fits, group in groupby(zip(pieces, cells, strict=True), key=lambda pair: packer.fits(pair[0])):
        if fits:
            yield from packer.pack(piece for piece, _ in group)
        else:
            for _, (column, value) in group:
                yield from _split_cell(label, column, value, counter)


def _split_cell(label: str, column: str, value: str, counter: TokenCounter) -> Iterator[Packed]:
    name = _shortened(column, counter)
    packer = Packer(counter, label + _cell(name, ""))
    # If the name was shortened, include it in full once.
    whole = value if name == column else _cell(column, value)
    yield from packer.pack(packer.measure([Piece(whole.strip(), "", Boundary.LINE)]))


def _cell(column: str, value: str) -> str:
    return f"{column}: {value}" if column else value


def topic_label(topic: str, counter: TokenCounter) -> str:
    return _shortened(topic, counter, _MAX_TOPIC) + "\n"


def _shortened(text: str, counter: TokenCounter, limit: int = _MAX_LABEL) -> str:
    """The start of the text, in at most a quarter of the window."""
    start = text[:limit]
    while start and counter.count([start])[0] > counter.window / 4:
        start = start[: len(start) * 3 // 4]
    return text if start == text else start.rstrip() + "…"
