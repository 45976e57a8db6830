"""Table rows as text."""

from collections.abc import Iterator
from itertools import groupby

from dropdex.chunking.boundaries import Seam
from dropdex.chunking.packing import Packer, Piece, Ruler

Cells = tuple[tuple[str, str], ...]

_BETWEEN_CELLS = " | "
_LONGEST_LABEL = 120


def render(cells: Cells) -> str:
    return _BETWEEN_CELLS.join(_cell(column, value) for column, value in cells)


def split_row(cells: Cells, ruler: Ruler) -> Iterator[str]:
    """A row that is too long for one chunk. Each part starts with the leading cell and names its columns."""
    leading = _cell(*cells[0])
    label = _shortened(leading, ruler)
    if label == leading and len(cells) > 1:
        cells = cells[1:]
    label += _BETWEEN_CELLS
    packer = Packer(ruler, label)
    pieces = packer.measure(Piece(_cell(*cell), _BETWEEN_CELLS, Seam.LINE) for cell in cells)
    for fits, group in groupby(zip(pieces, cells, strict=True), key=lambda pair: packer.fits(pair[0])):
        if fits:
            yield from (text for text, _ in packer.pack(piece for piece, _ in group))
        else:
            for _, (column, value) in group:
                yield from _split_cell(label, column, value, ruler)


def _split_cell(label: str, column: str, value: str, ruler: Ruler) -> Iterator[str]:
    name = _shortened(column, ruler)
    packer = Packer(ruler, label + _cell(name, ""))
    whole = value if name == column else _cell(column, value)  # A name that was cut short is given once.
    for text, _ in packer.pack(packer.measure([Piece(whole.strip(), "", Seam.LINE)])):
        yield text


def _cell(column: str, value: str) -> str:
    return f"{column}: {value}" if column else value


def _shortened(text: str, ruler: Ruler) -> str:
    """The start of the text, in at most a quarter of the window."""
    start = text[:_LONGEST_LABEL]
    while start and ruler.count([start])[0] > ruler.window // 4:
        start = start[: len(start) * 3 // 4]
    return text if start == text else start.rstrip() + "…"
