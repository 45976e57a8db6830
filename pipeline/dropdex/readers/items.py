"""What a format's reader yields: the things that its file holds, in reading order, as the file states them.

The builder makes blocks of them. A reader keeps no outline, looks for no caption and applies no `include`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from dropdex.model.content.blocks import Block, Link, Shown, TableHead
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile
from dropdex.readers.tables import Field, Hidden, Merge, Record, Row, Table

__all__ = [
    "TITLE_LEVEL",
    "Field",
    "Guessed",
    "Heading",
    "Item",
    "LaidOut",
    "Line",
    "Link",
    "Paragraph",
    "Part",
    "Picture",
    "Place",
    "Record",
    "Section",
    "Sheet",
    "Size",
    "Table",
    "Unseen",
    "labelled",
]

TITLE_LEVEL = -1  # Of a title or a subject that stands above all headings of the text.


class Place(NamedTuple):
    """The items after it are on this page or sheet. The open sections end."""

    page: int | None = None
    sheet: str | None = None


class Section(NamedTuple):
    """Opens a section whose title is no line of the text, as a bookmark does. With no title, it only ends."""

    level: int
    title: str


class Guessed(NamedTuple):
    """Sections that seem to begin or end at the next item. They serve the outline and `read`, and cite nothing."""

    sections: Sequence[tuple[int, str]]


class Heading(NamedTuple):
    level: int
    text: str
    links: Sequence[Link] = ()
    title: str = ""  # What its section is cited as, if that is not the whole text.


class Paragraph(NamedTuple):
    text: str
    links: Sequence[Link] = ()
    is_caption: bool = False  # The file marks it as a caption, of a table or of a picture.
    under: tuple[str, ...] = ()  # Titles that apply to this item alone, below the open sections.


class Line(NamedTuple):
    """A list item with its indentation and marker, or a line of code."""

    text: str
    links: Sequence[Link] = ()
    under: tuple[str, ...] = ()


class LaidOut(NamedTuple):
    """Lines of a table or a form on a page. The other fields are those of `Block`, and serve search and SQL."""

    shown: Shown
    text: str
    cells: tuple[tuple[str, str], ...]
    values: tuple[str, ...]
    table: TableHead | None
    topic: Sequence[str]  # Its titles, from the top down.
    links: Sequence[Link]


class Sheet(NamedTuple):
    """The rows of a sheet or a CSV file, which may hold several tables. They are consumed as a stream."""

    rows: Iterable[Row]
    merges: Sequence[Merge] = ()
    hidden: Hidden | None = None  # None if the format can hide nothing.
    # It adds to the rows' `values` what their text lacks.
    for_sql: Callable[[Iterator[Block]], Iterator[Block]] = iter


Size = tuple[float, float]  # Width and height.


class Picture(NamedTuple):
    """A picture that the file shows. It has neither `data` nor `render` if a part of it may be hidden."""

    key: Hashable  # Equal for the same picture.
    size: Size | None = None  # As shown, in points.
    data: Callable[[], bytes] | None = None  # As a picture file. Empty if it cannot be taken out.
    render: Callable[[], Any] | None = None  # What is seen of it, as an array of grey pixels.
    crop: tuple[float, ...] = (0, 0, 0, 0)  # The shares that are cut off at the left, top, right and bottom.
    crop_in_points: bool = False  # Of the picture at its own resolution, in place of shares.
    covers: tuple[tuple[float, ...], ...] = ()  # The same edges, as shares of what is left.
    decorates: bool = False  # It lies behind text or in a header, or is named as a logo.
    earlier: bool = False  # A page just before, or an earlier message, shows it too.
    later: bool = False  # It is shown again.


class Unseen(NamedTuple):
    """Content that a person who opens, presents or prints the file does not see.

    Items are consumed only if they are included, and before the next item is asked for.
    """

    what: LeftOut
    content: "str | Iterable[Item]"
    row: int | None = None


class Part(NamedTuple):
    """An attachment, a message or a member of an archive."""

    name: str
    open: Callable[[], ParsedFile]


Item = (
    Place
    | Section
    | Guessed
    | Heading
    | Paragraph
    | Line
    | LaidOut
    | Table
    | Sheet
    | Record
    | Picture
    | Unseen
    | Part
)


def labelled(label: str, text: str, row: int | None = None) -> Record:
    """A text that every chunk of it names, such as a footnote or a form's field."""
    return Record([Field(label, text)], line=row)
