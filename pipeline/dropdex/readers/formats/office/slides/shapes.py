"""What PPTX, PPT and ODP files are translated into. Lengths are in EMU, as PPTX states them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.items import Item
from dropdex.readers.visibility import Colour

POINT = 12_700  # In EMU.
START, MIDDLE, END = 0.0, 0.5, 1.0  # Where text stands in its box, as the share of the free space before it.
MARGINS = Box(91_440, 45_720, 91_440, 45_720)  # PowerPoint's default, between a shape's edges and its text.


class Fill(Enum):
    CLEAR = auto()
    OPAQUE = auto()  # It hides what is behind it, but has no one known colour.
    UNKNOWN = auto()  # A picture, a colour that lets some light through, or one that the file does not state.


Paint = Colour | Fill
Form = Literal["rectangle", "rounded", "ellipse"]


class Look(NamedTuple):
    points: float | None = None
    ink: Paint = Fill.UNKNOWN  # Unknown if an outline or a shadow shows the letters.
    highlight: Paint = Fill.CLEAR
    font: str = ""
    symbol_font: str = ""  # For characters of the private use area only.
    bold: bool = False
    raised: bool = False
    struck: bool = False
    url: str = ""


class Run(NamedTuple):
    text: str
    look: Look


class Text(NamedTuple):
    """A paragraph. An empty one counts too, since it moves the others."""

    runs: Sequence[Run]
    level: int = 0
    align: float | None = None
    bullet: str = ""


class Frame(NamedTuple):
    """How a shape lays out its text."""

    margins: Box = MARGINS
    anchor: float | None = None
    wraps: bool = True
    is_plain: bool = True  # The text is in one column of level lines.


@dataclass(eq=False, slots=True)
class Shape:
    """A shape, a group or a table's cell."""

    box: Box | None
    fill: Paint = Fill.CLEAR
    form: Form | None = None
    line_width: int = 0
    turned: bool = False  # It is rotated, or it is a mirrored group.
    hidden: bool = False
    animated: bool = False
    is_title: bool = False
    url: str = ""
    texts: Sequence[Text] = ()
    frame: Frame = Frame()  # noqa: RUF009 (a tuple)
    items: Sequence[Item] = ()  # Of a chart or a diagram.
    members: Sequence["Shape"] = ()
    rows: Sequence[Sequence["Shape"]] = ()
    space: Box | None = None  # Its box in the coordinates of its members or cells, if they have their own.
    span: tuple[int, int] = (1, 1)  # A cell's rows and columns.
    is_header: bool = False

    def parts(self) -> Sequence["Shape"]:
        return [cell for row in self.rows for cell in row] if self.rows else self.members

    def all_text(self) -> Iterator[str]:
        yield from (run.text for text in self.texts for run in text.runs)
        for part in self.parts():
            yield from part.all_text()


class Slide(NamedTuple):
    shapes: Sequence[Shape]  # From the back to the front.
    box: Box | None = None
    background: Paint = Fill.UNKNOWN
    backdrop: Sequence[Shape] = ()  # What its layout and its master draw behind it.
    hidden: bool = False
    notes: Sequence[Shape] = ()
    comments: Sequence[str] = ()


def rgb(digits: str) -> Paint:
    """The colour that six hexadecimal digits give."""
    try:
        red, green, blue = bytes.fromhex(digits)
    except ValueError:
        return Fill.UNKNOWN
    return red, green, blue
