"""Decides which rows of a table are searched apart from other text, and which of those need no vector."""

from dropdex.model.content.blocks import Block, ChunkKind
from dropdex.model.results.tables import LONG_TABLE
from dropdex.text.cells import has_words

# In rows. From here on, a cell that an earlier row has counts as a code, as "paid" and "North" do in an export.
_EXPORT = 200
_MAX_REMEMBERED = 200_000  # In cells. It bounds memory.


class RowKinds:
    def __init__(self) -> None:
        self._head: object = None
        self._count = 0
        self._seen: set[int] = set()

    def of(self, row: Block) -> ChunkKind:
        """A table's first row is always embedded. Its chunk has the columns and a sample, and stands for the table."""
        if row.table is None:
            return ChunkKind.TEXT
        if row.table is not self._head and not row.table.continues:
            self._count, self._seen = 0, set()
        self._head, self._count = row.table, self._count + 1
        if self._count == 1 or (row.row is None and self._count <= LONG_TABLE):
            return ChunkKind.TEXT
        worded = {hash(cell) for _, cell in row.cells if has_words(cell)}
        if not worded or (self._count > _EXPORT and worded <= self._seen):
            return ChunkKind.FIGURES
        if len(self._seen) < _MAX_REMEMBERED:
            self._seen |= worded
        return ChunkKind.ROWS
