"""A table as it was found on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dropdex.readers.layout import Piece
from dropdex.readers.tables import Cell


class Span(NamedTuple):
    """A stretch of one axis of the page."""

    start: float
    end: float

    @property
    def centre(self) -> float:
        return (self.start + self.end) / 2

    def overlap(self, start: float, end: float) -> float:
        """The length in common. If there is none, the distance as a negative number."""
        return (end if end < self.end else self.end) - (start if start > self.start else self.start)


@dataclass
class FoundTable:
    header: Sequence[Sequence[Cell]]
    body: Sequence[Sequence[Cell]]
    columns: Sequence[Span]
    pieces: list[Piece]  # What the table replaces on the page.
    caption: str = ""
    caption_is_below: bool = False
    unit: str = ""
    unit_line: str = ""  # A line such as "(in millions)" between the header and the rows.
    earlier_pages: int = 0  # The number of pages that it has run over before this one.
    # The first row looks like a header only by its position, so it may be a row of the previous page's table.
    doubtful_header: bool = False
    # It has no header and little else marks it as a table. It is one only if it continues another.
    tentative: bool = False
    # The header and the rows as plain lines, if the columns could not be told apart.
    header_line: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def top(self) -> float:
        return min(piece.top for piece in self.pieces)

    @property
    def bottom(self) -> float:
        return max(piece.bottom for piece in self.pieces)

    @property
    def across(self) -> Span:
        return Span(min(piece.left for piece in self.pieces), max(piece.right for piece in self.pieces))
