"""Keeps the rows that head the current part of a table, for a passage that begins there."""

from collections.abc import Sequence
from typing import NamedTuple

from dropdex.model.content.blocks import GAP
from dropdex.readers.tables.grid import Row

# A row heads those below it until one of its own level or a lower one. A label further to the right has twice
# the number of its column, and a record that begins there has one more.
HEAD = -4  # A title or a header, which holds for the whole table.
NAMES = -3  # A later row that may be a header.
BANNER = -2  # A label above the figures, such as "Men" or "Per cent".
LABEL = -1  # A label in the first column.
_MAX_RUN = 5  # In rows. Labels that follow each other head each other, as "Assets" and "Current assets" do.


class Part(NamedTuple):
    """A part of a table, by the row that heads it."""

    level: int
    row: Row
    end: int  # How many lines the table has, up to and with this row.
    lead: str  # That of the next line.

    @property
    def is_record(self) -> bool:
        return self.level > 0 and self.level % 2 == 1


class Lead:
    def __init__(self, above: Sequence[str]) -> None:
        self.head = "".join(f"{line}\n" for line in above)
        self.parts: list[Part] = []  # The open ones, from the outermost on.
        self._lines = self._head_end = 0
        self._gapped = "", f"{GAP}\n"  # Rows share one string, since a header may be large.

    @property
    def text(self) -> str:
        lead = self.parts[-1].lead if self.parts else self.head
        if self.follows_part:
            return lead
        if self._gapped[0] is not lead:
            self._gapped = lead, f"{lead}{GAP}\n"
        return self._gapped[1]

    @property
    def follows_part(self) -> bool:
        return self._lines == (self.parts[-1].end if self.parts else self._head_end)

    def count(self, row: Row, line: str, level: int | None) -> None:
        """Take note of the next line. It has no level if it heads nothing."""
        if level == HEAD:
            self.head, self._head_end = f"{self.text}{line}\n", self._lines + 1
        elif level is not None:
            self.parts.append(Part(level, row, self._lines + 1, f"{self.text}{line}\n"))
        self._lines += 1

    def close(self, level: int) -> None:
        """End the parts of this level and higher ones."""
        run = [part for part in self.parts if part.level == level < 0]
        if not (0 < len(run) < _MAX_RUN and run[-1].end == self._lines):
            self.parts = [part for part in self.parts if part.level < level]
