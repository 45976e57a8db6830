"""What a reader hands to the chunker, and what the chunker hands on."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Block:
    """A piece of a file with its place.

    heading    starts a section, and is the last entry of its own `headings`
    paragraph  prose, which may be cut between sentences
    line       a list item, a line of code or a table row without columns: kept whole if it fits
    row        a table row, in `cells`, with no `text`
    """

    kind: Literal["heading", "paragraph", "line", "row"]
    text: str = ""
    cells: tuple[tuple[str, str], ...] = ()  # (column, value) of each filled cell; "" names no column
    headings: tuple[str, ...] = ()
    page: int | None = None
    sheet: str | None = None
    row: int | None = None


@dataclass(frozen=True, slots=True)
class Chunk:
    """A passage that fits the embedder's window. `text` is embedded, so it holds nothing of its place."""

    text: str
    page: int | None = None
    sheet: str | None = None
    rows: tuple[int, int] | None = None
    heading: str | None = None  # The trail, joined by " > ".
