"""Blocks, which readers produce, and chunks, which the chunker makes from them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    url: str


@dataclass(frozen=True, slots=True)
class TableHead:
    """Describes a table. All of the table's rows refer to the same object, and another object is another table."""

    columns: tuple[str, ...]  # "" for a column that has no name.
    caption: str = ""
    unit: str = ""  # Such as "Dollars in millions".
    # These are more rows of the file's previous table, as on a new page. Columns may be added at the end.
    continues: bool = False
    lost_rows: bool = False  # Hidden rows were left out of the table. Its first head may not say so.


@dataclass(frozen=True, slots=True)
class Block:
    """A piece of a file with its location.

    heading    starts a section, and is the last entry of its own `headings`
    paragraph  prose, which may be cut between sentences
    line       a list item, a line of code or a table row without columns: kept whole if it fits
    row        a table row, in `cells`, with no `text`
    """

    kind: Literal["heading", "paragraph", "line", "row"]
    text: str = ""
    # The (column, value) of each filled cell. The column is "" if it has no name.
    cells: tuple[tuple[str, str], ...] = ()
    headings: tuple[str, ...] = ()
    page: int | None = None
    sheet: str | None = None
    row: int | None = None
    table: TableHead | None = None
    values: tuple[str, ...] = ()  # A row's cells in the order of `table.columns`, with the empty ones.
    header_line: str = (
        ""  # For lines of a table whose columns are unknown. Each of their chunks begins with it.
    )
    links: tuple[Link, ...] = ()  # The links in the text. Their addresses are stored, and not embedded.
    part: str | None = None  # The attachment, message or archive member that it comes from.
    # Of a heading whose section may go on after its page, where `headings` lacks it.
    level: int | None = None


@dataclass(frozen=True, slots=True)
class TableRows:
    """The cells of the rows that begin in one chunk."""

    head: TableHead | None  # None if they follow the previous rows of the same table.
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of text that fits the embedder's window. Only `text` is embedded; the rest is kept separately."""

    text: str
    page: int | None = None
    sheet: str | None = None
    rows: tuple[int, int] | None = None
    heading: str | None = None  # The enclosing headings, joined by " > ".
    links: tuple[Link, ...] = ()
    tables: tuple[TableRows, ...] = ()
    part: str | None = None
    # What parted it from the previous chunk: a blank line between paragraphs, one line break inside a list
    # or a table, and anything else inside a paragraph or a row.
    gap: str = "\n\n"
    repeated: int = 0  # How many of its first characters repeat the previous chunk, such as a header line.
    opens: tuple[tuple[int, str], ...] = ()  # The level and text of its heading blocks that have a `level`.

    @property
    def weight(self) -> int:
        """Roughly its size in a message, in characters."""
        cells = sum(len(cell) + 3 for table in self.tables for row in table.rows for cell in row)
        links = sum(len(link.text) + len(link.url) + 20 for link in self.links)
        return len(self.text) + len(self.heading or "") + len(self.part or "") + cells + links + 100


@dataclass(frozen=True, slots=True)
class Properties:
    """What a document says about itself, in its front matter, its headers or its file's properties."""

    title: str | None = None
    date: str | None = None  # A day in ISO 8601, such as 2026-03-01.
    metadata: tuple[tuple[str, str], ...] = ()  # (key, value), with one pair for each value of a list.
