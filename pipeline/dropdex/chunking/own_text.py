"""The file's own words in a table's rows, which `find` counts. A column's name is there once, and not on each row."""

from dropdex.model.blocks import Block
from dropdex.model.grids import unescaped

_BETWEEN, _END = " | ", " |"  # No phrase runs from one cell or row into the next.


class OwnText:
    def __init__(self) -> None:
        self._columns: tuple[str, ...] = ()
        self._head: object = None
        self._names: set[str] = set()
        self._unnamed: list[int] = []  # The columns that have had no value yet.

    def of(self, row: Block) -> str | None:
        """None for a record that stands alone, whose labels are the file's."""
        if row.shown and row.shown.columns:
            return unescaped(row.shown.text)
        if row.shown and not row.shown.as_found:  # Its labels are a guess.
            return _line([value for _, value in row.cells])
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


def _line(cells: list[str]) -> str:
    return _BETWEEN.join(cells).replace("\n", " ") + _END
