"""Finds rows of a table on the page before or after it that were not joined to it, so that SQL would lack them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.labels import has_figure_in, is_in_columns
from dropdex.readers.layout.lines import TextLine
from dropdex.text.vocabulary import TOTAL

_TOTAL = re.compile(TOTAL, re.I)


class Seen(NamedTuple):
    """A page's laid-out lines, and its tables that have a header. Both are from the top down."""

    lines: Sequence[TextLine]
    tables: Sequence[FoundTable]


def repeats_header(table: FoundTable, own: Seen, other: Seen) -> bool:
    """Whether the other page has the table's header above figures, where no table with its columns was found."""
    header = [line for line in own.lines if table.top < line.middle < table.body[0].top and line.cells[1:]]
    text = max(header, key=lambda line: len(line.cells)).text if header else None
    same = [each for each in other.tables if _names(each) == _names(table)]
    return any(
        line.text == text
        and not any(each.top < line.middle < each.bottom for each in same)
        and any(below.has_figures for below in other.lines[at + 1 :])
        for at, line in enumerate(other.lines)
    )


def goes_on(table: FoundTable, own: Seen, following: Seen) -> bool:
    """Whether the next page begins with figures in the table's columns, after what both pages have at the top."""
    if any(_TOTAL.match(cell.text) for cell in table.body[-1].cells):
        return False
    repeated = {line.text for line in own.lines}
    new = (line for line in following.lines if line.text not in repeated and line.cells[1:])
    first = next((line for line in new if is_in_columns(line, table)), None)
    if first is None or any(
        each.top < first.middle and not each.doubtful_header for each in following.tables
    ):
        return False
    return has_figure_in(first, table)


def _names(table: FoundTable) -> list[str]:
    return [cell.text for row in table.header for cell in row]
