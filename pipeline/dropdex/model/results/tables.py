"""A file's tables, and the result of a query over them."""

from dataclasses import dataclass, field
from typing import Literal

from dropdex.errors import Problem
from dropdex.text.vocabulary import is_caption

ColumnType = Literal["text", "number", "date"]
TABLE_FORMATS = ("csv", "xlsx", "xls", "xlsb", "ods")
LONG_TABLE = 60  # In rows. A document's table of up to a page is searched like the text around it.
_CITED_CAPTION = 150  # In characters.
Value = int | float | str | None


@dataclass(frozen=True)
class Column:
    name: str  # As in the file. An empty name becomes "column3", and a repeated one "Amount_2".
    type: ColumnType
    unit: str | None = None  # The sign that the cells carry, such as "€". With "%", 12% is the number 12.


@dataclass(frozen=True)
class Table:
    name: str  # t1, t2, … in reading order, or the path or pattern that a query gave.
    sheet: str | None
    page: int | None
    caption: str | None
    rows: int
    columns: list[Column]
    unit: str | None = None  # Such as "Dollars in millions".
    part: str | None = None
    position: int = 0  # Where the table starts in its file.
    last_page: int | None = None
    unsure: bool = False  # Its structure is in doubt, so it has no `columns`, and SQL refuses it.
    # Its file. In a list, the first of a pattern's `files`, which the rest describes.
    source: str | None = None
    files: int = 1
    guessed_header: bool = False  # The names of its `columns` may be a first row of data.

    @property
    def place(self) -> list[str]:
        """Where it is in its file, as parts of a citation."""
        sheet, page = self.sheet and f"sheet {self.sheet}", self.page and f"page {self.page}"
        if self.last_page != self.page:
            page = f"pages {self.page}-{self.last_page}"
        caption = self.caption or ""
        caption = caption[:_CITED_CAPTION] + "…" * (len(caption) > _CITED_CAPTION)
        if caption and (
            self.sheet or (self.page and not is_caption(caption))
        ):  # It is only the nearest text.
            caption = f'below "{caption}"'
        return [str(part) for part in (self.part, sheet, page, caption) if part]


@dataclass(frozen=True)
class TableCard:
    """The table that a passage has some rows of, for SQL."""

    name: str  # t1, t2, … in its file.
    rows: int
    columns: tuple[str, ...]  # The first 40. Empty if the file does not make them plain.
    pattern: str | None = None  # Such as "sales/*.csv", if other files have the same columns.
    files: int = 1  # How many files the pattern has. Without one, how many have these columns.


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[Value]]
    truncated: bool
    warnings: list[Problem]
    tables: list[Table]  # Those that the query read, each with only the columns that it read.
    notes: list[str] = field(default_factory=list)  # What was done, such as which total rows were left out.
    units: list[str | None] = field(default_factory=list)  # Of each column, where the file states one.
    sources: list[str] = field(default_factory=list)  # Every file that was read.


@dataclass(frozen=True)
class TableList:
    tables: list[Table]  # Each has the name that SQL takes.
    total: int
    warnings: list[Problem]


def quoted(name: str) -> str:
    """A table's or a column's name as SQL takes it."""
    return '"{}"'.format(name.replace('"', '""'))
