"""The file's own words in a table's rows, which `find` counts. A column's name is there once, and not on each row."""

from dropdex.chunking.packing import Packed, Piece
from dropdex.model.content.blocks import Block
from dropdex.model.content.grids import unescaped

_BETWEEN, _END = " | ", " |"  # No phrase runs from one cell or row into the next.


class OwnText:
    def __init__(self) -> None:
        self._columns: tuple[str, ...] = ()
        self._head: object = None
        self._names: set[str] = set()
        self._unnamed: list[int] = []  # The columns that have had no value yet.

    def of(self, row: Block) -> str | None:
        """None where the block's text is its own, as for a line, or a record that stands alone."""
        if row.shown and not row.shown.as_found:
            return unescaped(row.shown.text)
        if (head := row.table) is None:
            return None
        if head is not self._head:
            known = len(self._columns) if head.continues else 0
            self._unnamed = [
                *filter(range(known).__contains__, self._unnamed),
                *range(known, len(head.columns)),
            ]
            self._head, self._columns = head, head.columns
            self._names = {"", *head.columns}
        line = _line([value if name in self._names else f"{name}: {value}" for name, value in row.cells])
        # A name comes with its column's first value. Readers give the names of empty columns as a line of text.
        if self._unnamed and (filled := [at for at in self._unnamed if any(row.values[at : at + 1])]):
            self._unnamed = sorted({*self._unnamed}.difference(filled))
            if names := [head.columns[at] for at in filled if at < len(head.columns) and head.columns[at]]:
                return f"{_line(names)}\n\n{line}"
        return line


def own_text(packed: Packed) -> str | None:
    """None where it is the same as what the chunk adds to a passage."""
    pieces = packed.pieces
    if all(piece.own is None and not piece.topic for piece in pieces):
        return None
    first, *rest = (piece.text if piece.own is None else piece.own for piece in pieces)
    text = first + "".join(piece.gap + own for piece, own in zip(pieces[1:], rest, strict=True) if own)
    return None if text == (packed.shown or packed.text)[packed.repeated :] else text


def unwrapped(pieces: list[Piece]) -> str:
    """On a page, other columns stand between the lines of one cell."""
    rows = (p.block for p in pieces if p.block and p.shown and not (p.shown.columns or p.shown.as_found))
    return "\n".join(_line([value for _, value in row.cells]) for row in rows)


def _line(cells: list[str]) -> str:
    return _BETWEEN.join(cells).replace("\n", " ") + _END
