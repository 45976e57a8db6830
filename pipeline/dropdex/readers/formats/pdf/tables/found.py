"""A table as it was found on a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dropdex.readers.layout import Piece
from dropdex.readers.tables import Cell


@dataclass(slots=True, order=True, unsafe_hash=True)  # Quicker to make and to read than a named tuple.
class Span:
    """A stretch of one axis of the page."""

    start: float
    end: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.start, self.end))

    @property
    def centre(self) -> float:
        return (self.start + self.end) / 2

    def overlap(self, start: float, end: float) -> float:
        """The length in common. If there is none, the distance as a negative number."""
        return (end if end < self.end else self.end) - (start if start > self.start else self.start)


class BodyRow(NamedTuple):
    top: float
    cells: Sequence[Cell]


@dataclass
class FoundTable:
    header: Sequence[Sequence[Cell]]
    body: Sequence[BodyRow]
    columns: Sequence[Span]
    pieces: list[Piece]
    is_guessed: bool = False  # The page does not show which column some text belongs to.
    # The first row looks like a header only by its position, so it may be a row of the previous page's table.
    doubtful_header: bool = False
    # It has no header and little else marks it as a table. It is one only if it continues another.
    tentative: bool = False

    @cached_property
    def top(self) -> float:
        return min(piece.top for piece in self.pieces)

    @cached_property
    def bottom(self) -> float:
        return max(piece.bottom for piece in self.pieces)
