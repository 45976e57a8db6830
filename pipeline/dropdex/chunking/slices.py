"""Shows a row of a grid that is too large for one chunk, a few columns at a time."""

from collections.abc import Sequence

from dropdex.model.content.blocks import Shown
from dropdex.model.content.grids import cells_of, escaped, line_of

# In characters, with its lead. A larger row would fill a passage, and be stored again with each of its chunks.
_MAX_WHOLE = 2_500
_MAX_CONTEXT = 350  # In characters, of a name, or of a cell that only stands beside those of the slice.
_GROUP_REACH = 50  # In columns. A group's name may be typed so far to the left of one of its columns.
_OMITTED = "…"


def is_large(shown: Shown | None) -> bool:
    return bool(shown and shown.columns and len(shown.lead) + len(shown.text) > _MAX_WHOLE)


class Slices:
    """A cell is named by its index in the block's `cells`. The first `keys` cells are in every slice."""

    def __init__(self, shown: Shown, keys: int) -> None:
        *above, row = (shown.lead + shown.text).split("\n")
        self._above, self._row = [(line, cells_of(line)) for line in above], cells_of(row)
        self._columns, self._keys = shown.columns, shown.columns[:keys]

    def of(self, cells: Sequence[int]) -> str:
        own = {self._columns[at] for at in cells}
        columns = self._with_context(own)
        return self._head(columns) + line_of(self._cut(self._row, columns, own))

    def before(self, cell: int, value: str) -> str:
        """The slice up to the text of a cell that is itself split. A hidden cell's label is a part of that."""
        column = self._columns[cell]
        columns = [at for at in self._with_context({column}) if at <= column]
        label, found, _ = "".join(self._row[column : column + 1]).partition(escaped(value))
        cells = [*self._cut(self._row[: column + 1], columns)[:-1], label if found else ""]
        return self._head(columns) + line_of(cells).removesuffix(" |")

    def after(self, cell: int) -> str:
        return f" | {_OMITTED} |" if len(self._row) > self._columns[cell] + 1 else " |"

    def _with_context(self, own: set[int]) -> list[int]:
        columns = {*self._keys, *own}
        for _, cells in self._above:
            for column in own:
                left = range(min(column, len(cells) - 1), max(column - _GROUP_REACH, -1), -1)
                columns.add(next((at for at in left if cells[at]), column))
        return sorted(columns)

    def _head(self, columns: Sequence[int]) -> str:
        lines = (line_of(self._cut(cells, columns)) if cells[1:] else line for line, cells in self._above)
        return "".join(f"{line}\n" for line in lines)

    @staticmethod
    def _cut(cells: Sequence[str], columns: Sequence[int], whole: set[int] | tuple[()] = ()) -> list[str]:
        kept = []
        for previous, at in zip([-1, *columns], columns, strict=False):
            cell = cells[at] if at < len(cells) else ""
            is_short = at in whole or len(cell) <= _MAX_CONTEXT
            kept += [_OMITTED] * (at > previous + 1) + [cell if is_short else cell[:_MAX_CONTEXT] + _OMITTED]
        return kept + [_OMITTED] * (len(cells) > columns[-1] + 1)
