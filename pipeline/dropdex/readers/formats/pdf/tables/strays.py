"""Finds rows of a table on the page before or after it that were not joined to it, so that SQL would lack them."""

from collections.abc import Sequence
from typing import NamedTuple

from dropdex.readers.formats.pdf.tables.checks import has_figure_in, is_in_columns
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.layout.lines import TextLine
from dropdex.text.vocabulary import TOTAL


class Seen(NamedTuple):
    """A page's laid-out lines, and its tables that have a header. Both are from the top down."""

    lines: Sequence[TextLine]
    tables: Sequence[FoundTable]

    @property
    def above_tables(self) -> list[TextLine]:
        return [line for line in self.lines if all(line.middle < table.top for table in self.tables)]

    @property
    def below_tables(self) -> list[TextLine]:
        return [line for line in self.lines if all(line.middle > table.bottom for table in self.tables)]


def repeats_header(table: FoundTable, own: Seen, lines: Sequence[TextLine]) -> bool:
    """Whether these lines of another page, in which no table was found, have the table's header above figures."""
    header = [line for line in own.lines if table.top < line.middle < table.body[0].top and line.cells[1:]]
    text = max(header, key=lambda line: len(line.cells)).text if header else None
    return any(
        line.text == text and any(below.has_figures for below in lines[at + 1 :])
        for at, line in enumerate(lines)
    )


def goes_on(table: FoundTable, own: Seen, following: Seen) -> bool:
    """Whether the next page begins with figures in the table's columns, after what both pages have at the top."""
    if any(TOTAL.match(cell.text) for cell in table.body[-1].cells):
        return False
    repeated = {line.text for line in own.lines}
    new = (line for line in following.lines if line.text not in repeated and line.cells[1:])
    first = next((line for line in new if is_in_columns(line, table)), None)
    if first is None or any(
        each.top < first.middle and not each.doubtful_header for each in following.tables
    ):
        return False
    return has_figure_in(first, table)
