"""Makes rows of text from values and their styles, and marks the text that cannot be seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from dropdex.model.blocks import Link
from dropdex.model.left_out import LeftOut
from dropdex.readers.formats.office.cell_values import cell_text, has_colour, shows_nothing
from dropdex.readers.formats.office.workbook.layout import Layout
from dropdex.readers.symbol_fonts import is_symbol_font, translated
from dropdex.readers.tables import HiddenCell, Merge, Numbers, Row, cleaned
from dropdex.readers.visibility import MIN_POINTS, WHITE, Colour, blends_in
from dropdex.text.cleaning import SUPERSCRIPTS, clean, is_address, squeeze, struck


class Font(NamedTuple):
    name: str = ""
    points: float = 0  # 0 if it is not known.
    colour: Colour | None = None  # None if it is automatic, which some programs adapt to the fill.
    bold: bool = False
    struck: bool = False
    raised: bool = False


@dataclass(frozen=True)
class Style:
    number_format: str = ""
    font: Font = Font()  # noqa: RUF009 (a tuple)
    fill: Colour | None = WHITE  # None if it is not one known colour.

    @cached_property
    def is_plain(self) -> bool:
        """Whether a value in this style reads as it is, and is seen."""
        changes = self.font.struck or is_symbol_font(self.font.name)
        blank = shows_nothing(self.number_format, True) or shows_nothing(self.number_format, False)
        return not (changes or blank or self.hides(self.font, recoloured=False))

    def hides(self, font: Font, *, recoloured: bool) -> bool:
        if 0 < font.points < MIN_POINTS:
            return True
        if recoloured or has_colour(self.number_format):
            return False
        return bool(font.colour and self.fill and blends_in(font.colour, self.fill))


PLAIN = Style()
Runs = tuple[tuple[str, Font | None], ...]  # Text in several fonts. None is the cell's font.
Value = str | float | Runs | None
Cells = tuple[int, Sequence[Value], Sequence[Style]]  # A row's number, and its values and styles by column.


def runs(text: str, starts: Iterable[tuple[int, Font | None]]) -> Runs:
    """Cut the text where each font starts. Binary workbooks count in UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    edges = pairwise([(0, None), *sorted(starts, key=lambda start: start[0]), (len(units), None)])
    return tuple((units[2 * a : 2 * b].decode("utf-16-le", "replace"), font) for (a, font), (b, _) in edges)


class _Area:
    """The cells that are in the rows and the columns of some ranges. That is quick to test, and misses none."""

    def __init__(self, ranges: Sequence[Merge]) -> None:
        self._rows = Numbers(range(each.top, each.bottom + 1) for each in ranges)
        self._columns = Numbers(range(each.start, each.end) for each in ranges)

    def has(self, number: int, column: int) -> bool:
        return number in self._rows and column in self._columns


def rows(cells: Iterable[Cells], layout: Layout, from_1904: bool) -> Iterator[Row]:
    recoloured, conditional = _Area(layout.recoloured), _Area(layout.conditional)
    for number, values, styles in cells:
        texts: list[str] = []
        hidden: list[HiddenCell] = []
        for value, style in zip(values, styles):  # noqa: B905 (the lengths are equal, and `strict` is slow)
            if value is None:
                texts.append("")
            elif style.is_plain and not isinstance(value, tuple):
                texts.append(cell_text(value, style.number_format, from_1904))
            else:
                column, whole = len(texts), _runs(value, style, from_1904)
                texts.append(_text(whole))
                if not conditional.has(number, column):
                    seen = _seen(value, whole, style, recoloured.has(number, column))
                    if seen != whole and squeeze(shown := _text(seen)) != squeeze(texts[-1]):
                        hidden.append(HiddenCell(column, LeftOut.HIDDEN_TEXT, clean(shown).strip()))
        if texts := cleaned(texts):
            row = Row(number, texts, (), styles[len(texts) - 1].font.bold, (), (), tuple(hidden))
            yield _linked(row, layout.links.pop(number)) if number in layout.links else row


def _runs(value: str | float | Runs, style: Style, from_1904: bool) -> list[tuple[str, Font]]:
    if isinstance(value, int | float):  # A figure stays a figure, whatever its font draws.
        return [(cell_text(value, style.number_format, from_1904), style.font._replace(name=""))]
    pairs = ((value, None),) if isinstance(value, str) else value
    return [(cell_text(text, None), font or style.font) for text, font in pairs if text]


def _seen(
    value: Value, whole: list[tuple[str, Font]], style: Style, recoloured: bool
) -> list[tuple[str, Font]]:
    if shows_nothing(style.number_format, isinstance(value, str | tuple | bool)):
        return []
    # Hidden spaces still part the words around them.
    return [
        (" " * (text != text.strip()) if style.hides(font, recoloured=recoloured) else text, font)
        for text, font in whole
    ]


def _text(pairs: Sequence[tuple[str, Font]]) -> str:
    # A footnote mark or an exponent is raised above other text. A cell that is all raised is only small.
    has_base = any(text.strip() and not font.raised for text, font in pairs)
    parts = []
    for is_struck, group in groupby(pairs, lambda pair: pair[1].struck):
        shown = ((translated(text, font.name), font.raised and has_base) for text, font in group)
        part = "".join(text.translate(SUPERSCRIPTS) if raised else text for text, raised in shown)
        parts.append(struck(part) if is_struck else part)
    return "".join(parts)


def _linked(row: Row, links: Iterable[tuple[int, Link]]) -> Row:
    shown = {cell.column: cell.shown for cell in row.hidden if cell.shown}
    found = [
        (column, Link(shown.get(column) or link.text or squeeze(row.cells[column]), link.url))
        for column, link in sorted(dict.fromkeys(links), key=lambda pair: pair[0])
        if column < len(row.cells) and row.cells[column] and is_address(link.url)
    ]
    return row._replace(links=tuple(link for _, link in found), link_columns=tuple(at for at, _ in found))
