"""What PPTX, PPT and ODP files are translated into. Lengths are in EMU, as PPTX states them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from dropdex.readers.formats.office.runs import Run
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.items import Item, Picture
from dropdex.readers.visibility import Fill, Paint

POINT = 12_700  # In EMU.
START, MIDDLE, END = 0.0, 0.5, 1.0  # Where text stands in its box, as the share of the free space before it.
MARGINS = Box(91_440, 45_720, 91_440, 45_720)  # PowerPoint's default, between a shape's edges and its text.


Form = Literal["rectangle", "rounded", "ellipse"]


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
    picture: Picture | None = None
    members: Sequence["Shape"] = ()
    rows: Sequence[Sequence["Shape"]] = ()
    space: Box | None = None  # Its box in the coordinates of its members or cells, if they have their own.
    span: tuple[int, int] = (1, 1)  # A cell's rows and columns.
    is_header: bool = False

    def parts(self) -> Sequence["Shape"]:
        return [cell for row in self.rows for cell in row] if self.rows else self.members

    def set_cells(self, rows: Sequence[Mapping[int, "Shape"]], widths: list[int], heights: list[int]) -> None:
        """Make it a table. Each row has its cells by their first column."""
        lefts, tops = ([0, *accumulate(sizes)] if all(sizes) else [0] for sizes in (widths, heights))
        self.rows, self.space = [list(row.values()) for row in rows], Box(0, 0, lefts[-1], tops[-1])
        # Rows grow to hold their text. If they have grown, only the frame's height says so.
        for top, row in enumerate(rows if self.box and abs(self.box.height - tops[-1]) <= POINT else ()):
            for left, cell in row.items():
                bottom, right = top + cell.span[0], left + cell.span[1]
                if top < bottom < len(tops) and left < right < len(lefts):
                    cell.box = Box(lefts[left], tops[top], lefts[right], tops[bottom])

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
