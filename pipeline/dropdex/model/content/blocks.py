"""Blocks, which readers produce, and chunks, which the chunker makes from them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

# Marks for SQL in a row's `values`. The first begins a figure that is merged with the cell above. The others follow
# the last cell of a row that is longer than its header, or whose formula adds up its own column.
DITTO, TOO_LONG, SUM = "〃", "", "∑"
# In the place of SUM, it begins the rank of a row that is bold or indented. Each step of indentation adds INDENT,
# and bold print takes off less than that.
RANK, INDENT = "⇥", 3
GAP = "[…]"  # A line that stands for lines of a table which a passage leaves out.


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
    # Its columns or its extent are a guess that did not pass its check. The names serve to find rows, and SQL
    # refuses the table. Its first head may not say so.
    unsure: bool = False
    guessed_header: bool = False  # Only its place shows that the first row has names, and is no record.


@dataclass(frozen=True, slots=True)
class Shown:
    """What an agent reads of a block whose labels are a guess: its lines as laid out on the page, or in a grid."""

    text: str
    # The lines that head it, each with its line break, for a passage that begins with it. `GAP` marks a gap.
    lead: str = ""
    begins: bool = False  # It is the first block of its table.
    # Of a row of a grid, which is the last line of `text`: the column of each of the block's `cells`.
    columns: tuple[int, ...] = ()
    as_found: bool = False  # Only the lead is added to the block's own text or cells. `text` is empty.

    @property
    def later_part(self) -> "Shown":
        """Of a block that fills several chunks. Each shows all of it, and a passage has it once."""
        return Shown("", self.lead + self.text, as_found=self.as_found)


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
    # A row's cells in the order of `table.columns`, with the empty ones. It may have the marks above.
    values: tuple[str, ...] = ()
    # Such as a guessed caption. It begins the text of each chunk, and serves only to find it.
    topic: str = ""
    links: tuple[Link, ...] = ()  # The links in the text. Their addresses are stored, and not embedded.
    part: str | None = None  # The attachment, message or archive member that it comes from.
    # What `Outline.enter` needs to begin and end guessed sections at it. `headings` has only the sure ones.
    opens: tuple[tuple[int, str], ...] = ()
    shown: Shown | None = None  # If set, `text` and `cells` serve only to find the block.


@dataclass(frozen=True, slots=True)
class TableRows:
    """The cells of the rows that begin in one chunk."""

    head: TableHead | None  # None if they follow the previous rows of the same table.
    rows: tuple[tuple[str, ...], ...]


class ChunkKind(IntEnum):
    """How a chunk is searched. The values are stored. A chunk has the lowest kind of its pieces."""

    TEXT = 0
    ROWS = 1  # The later rows of a table. They are candidates apart, so that they crowd out no other text.
    # Such rows with only figures, dates and codes. They are not embedded, and need not fit the window.
    FIGURES = 2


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
    # How many of the first characters that an agent reads repeat earlier chunks, such as a table's header.
    repeated: int = 0
    opens: tuple[tuple[int, str], ...] = ()  # Those of its blocks.
    shown: str = ""  # What an agent reads, where that is not `text`.
    own: str | None = None  # The file's own words that it adds, where `text` has labels that the file lacks.
    kind: ChunkKind = ChunkKind.TEXT
    unwrapped: str = ""  # The cells of its rows that are laid out on a page, each with its lines joined.

    @property
    def weight(self) -> int:
        """Roughly its size in a message, in characters."""
        cells = sum(len(cell) + 3 for table in self.tables for row in table.rows for cell in row)
        links = sum(len(link.text) + len(link.url) + 20 for link in self.links)
        texts = self.text, self.shown, self.own or "", self.unwrapped, self.heading or "", self.part or ""
        return sum(map(len, texts)) + cells + links + 100


@dataclass(frozen=True, slots=True)
class Properties:
    """What a document says about itself, in its front matter, its headers or its file's properties."""

    title: str | None = None
    date: str | None = None  # A day in ISO 8601, such as 2026-03-01.
    metadata: tuple[tuple[str, str], ...] = ()  # (key, value), with one pair for each value of a list.
