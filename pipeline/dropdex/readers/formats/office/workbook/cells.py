"""Makes rows of text from values and their styles, and marks the text that cannot be seen."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

from dropdex.model.content.blocks import INDENT, RANK, SUM, Block, Link
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.cell_values import cell_text, has_colour, in_full, shows_nothing
from dropdex.readers.formats.office.runs import Look, Run, joined
from dropdex.readers.formats.office.workbook.layout import TWIPS, Layout
from dropdex.readers.symbol_fonts import is_symbol_font
from dropdex.readers.tables import HiddenCell, Merge, Numbers, Row, cleaned
from dropdex.readers.visibility import WHITE, Paint
from dropdex.text.cleaning import SUPERSCRIPTS, clean, is_address, squeeze

_NORMAL_WEIGHT = 400
_COLUMN_LETTERS = 8  # As many as a column of the usual width holds.
_LABEL_COLUMNS = 4
_RANKED_ROWS = 10_000  # A longer sheet is an export, and no report.
_LABEL = re.compile(r"([\s.]{2,}|\.|)\s?.{0,12}?[^\W\d]")  # One space before it is a slip.


@dataclass(frozen=True)
class Style:
    number_format: str = ""
    font: Look = Look()  # noqa: RUF009 (a tuple)
    fill: Paint | None = WHITE  # None if it is not known.
    indent: int = 0

    @cached_property
    def is_plain(self) -> bool:
        """Whether a value in this style reads as it is, and is seen."""
        changes = self.font.struck or is_symbol_font(self.font.font)
        blank = any(
            shows_nothing(self.number_format, is_text, self.fill == WHITE) for is_text in (True, False)
        )
        return not (changes or blank or self.is_scaled or self.unseen(self.font, recoloured=False))

    @cached_property
    def is_scaled(self) -> bool:
        return in_full(1, self.number_format) is not None

    def unseen(self, font: Look, *, recoloured: bool) -> LeftOut | None:
        is_known = not (recoloured or has_colour(self.number_format))
        # A black cell is not called redacted: that word would stand in a column of numbers.
        return font.unseen([self.fill] if self.fill and is_known else ()) and LeftOut.HIDDEN_TEXT


class Scaled(str):
    """The text of a figure that is shown in thousands or millions. It stays with its cell through the table model."""

    in_full = ""


def as_calculated(blocks: Iterator[Block], layout: Layout) -> Iterator[Block]:
    """SQL computes with what the sheet holds, as its own formulas do."""
    for block in blocks:
        if layout.has_scaled and block.values:
            block = replace(block, values=tuple(getattr(cell, "in_full", cell) for cell in block.values))
        if block.row in layout.sums and block.values:
            block = replace(block, values=(*block.values, SUM))
        elif block.row in layout.ranks and block.values:
            block = replace(block, values=(*block.values, f"{RANK}{layout.ranks[block.row]}"))
        yield block


PLAIN = Style()
RichText = tuple[tuple[str, Look | None], ...]  # None is the cell's font.
Value = str | float | RichText | None
Cells = tuple[int, Sequence[Value], Sequence[Style]]  # A row's number, and its values and styles by column.


def may_run_on(styles: Sequence[Style], column: int) -> bool:
    """Whether the style of an empty cell in this column matters, after the row's cells so far."""
    return 0 < column == len(styles) and not styles[-1].is_plain


def binary_font(name: str, twips: int, ink: Paint | None, weight: int, struck: int, script: int) -> Look:
    return Look(twips / TWIPS, ink, None, name, "", weight > _NORMAL_WEIGHT, script == 1, bool(struck))


def rich_text(text: str, starts: Iterable[tuple[int, Look | None]]) -> RichText:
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
        scaled: dict[int, str] = {}
        for value, style in zip(values, styles):  # noqa: B905 (the lengths are equal, and `strict` is slow)
            if value is None:
                texts.append("")
            elif style.is_plain and not isinstance(value, tuple):
                texts.append(cell_text(value, style.number_format, from_1904))
            else:
                column, runs = len(texts), _runs(value, style, from_1904)
                texts.append(joined(runs).text())
                if style.is_scaled and isinstance(value, int | float):
                    scaled[column], layout.has_scaled = in_full(value, style.number_format) or "", True
                if not conditional.has(number, column):
                    is_text = isinstance(value, str | tuple | bool)
                    may_differ = recoloured.has(number, column)
                    is_blank = shows_nothing(
                        style.number_format, is_text, style.fill == WHITE and not may_differ
                    )
                    may_differ |= _runs_on_to_fill(values, styles, column, texts[-1])
                    unseen = partial(style.unseen, recoloured=may_differ)
                    shown = "" if is_blank else joined(runs, unseen).text()
                    if shown != texts[-1] and squeeze(shown) != squeeze(texts[-1]):
                        hidden.append(HiddenCell(column, LeftOut.HIDDEN_TEXT, clean(shown).strip()))
        if texts := cleaned(texts):
            for column in filter(len(texts).__gt__, scaled):
                texts[column] = cell = Scaled(texts[column])
                cell.in_full = scaled[column]
            row = Row(number, texts, (), styles[len(texts) - 1].font.bold, (), (), tuple(hidden))
            if number <= _RANKED_ROWS and (rank := _rank(row, values, styles)):
                layout.ranks[number] = rank
            yield _linked(row, layout.links.pop(number)) if number in layout.links else row


def _rank(row: Row, values: Sequence[Value], styles: Sequence[Style]) -> int:
    """A report sets its totals in bold, and indents their parts: by a style, by spaces or by dots."""
    indent = 0
    for value, style in zip(values[:_LABEL_COLUMNS], styles, strict=False):
        text = value[0][0] if isinstance(value, tuple) and value else value
        if isinstance(text, str) and (found := _LABEL.match(text)):
            indent += style.indent + len(found[1])
    return INDENT * indent - styles[row.start].font.bold - row.bold


def _runs_on_to_fill(values: Sequence[Value], styles: Sequence[Style], column: int, text: str) -> bool:
    """Whether a long text may run on into an empty cell of another colour. Readers give the style of such a cell."""
    is_empty = column + 1 < len(values) and values[column + 1] is None and styles[column + 1] is not PLAIN
    is_long = len(text) > _COLUMN_LETTERS and isinstance(values[column], str | tuple)
    return is_empty and is_long and styles[column + 1].fill not in (styles[column].fill, WHITE)


def _runs(value: str | float | RichText, style: Style, from_1904: bool) -> list[Run]:
    if isinstance(value, int | float):  # A figure stays a figure, whatever its font draws.
        return [Run(cell_text(value, style.number_format, from_1904), style.font._replace(font=""))]
    pairs = ((value, None),) if isinstance(value, str) else value
    runs = [Run(cell_text(text, None), font or style.font) for text, font in pairs]
    # A footnote mark or an exponent is raised above other text. A cell that is all raised is only small.
    if any(text.strip() and not font.raised for text, font in runs):
        return [Run(text.translate(SUPERSCRIPTS) if font.raised else text, font) for text, font in runs]
    return runs


def _linked(row: Row, links: Sequence[tuple[int, Link]]) -> Row:
    shown = {cell.column: cell.shown for cell in row.hidden if cell.shown}
    found = [
        (column, Link(shown.get(column) or link.text or squeeze(row.cells[column]), link.url))
        for column, link in sorted(dict.fromkeys(links), key=lambda pair: pair[0])
        if column < len(row.cells) and row.cells[column] and is_address(link.url)
    ]
    return row._replace(
        links=tuple(link for _, link in found),
        link_columns=tuple(at for at, _ in found),
        jumps=tuple(row.cells[at] for at, link in links if at < len(row.cells) and link.url[:1] == "#"),
    )
