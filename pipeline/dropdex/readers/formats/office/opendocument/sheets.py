"""Reads OpenDocument spreadsheets: each sheet is a table."""

import datetime
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING

from dropdex.readers.document import Document, Source, check_rows, check_unpacked
from dropdex.readers.formats.office.cell_values import cell_text
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, properties, text_of
from dropdex.readers.formats.office.package import attribute
from dropdex.readers.items import Item, Place, Sheet, labelled
from dropdex.readers.tables import Merge, Row, cleaned
from dropdex.text.cleaning import squeeze

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MAX_COLUMNS = 16_384
_SHOWN_NUMBER = re.compile(r"([^\d\"]*)(\d(?:[\d.,'’ ]{0,40}\d)?)([^\d\"]*)")


def read(source: Source, document: Document) -> Iterator[Item]:
    package = open_package(source)
    document.properties = properties(package)
    reader = _Sheets(source)
    for count, (name, elements) in enumerate(groupby(package.elements(CONTENT, name="table-row"), _sheet), 1):
        document.details["sheets"] = str(count)
        rows, merges, comments = reader.read(elements)
        yield Place(sheet=name)
        yield Sheet(rows, merges)
        yield from (labelled("Comment", text, row) for row, text in comments)


class _Sheets:
    """Counts rows and characters over all sheets, since one element can repeat a cell a billion times."""

    def __init__(self, source: Source) -> None:
        self._reading, self._rows, self._size = source.reading, 0, 0

    def read(self, elements: Iterable["Element"]) -> tuple[list[Row], list[Merge], list[tuple[int, str]]]:
        rows: list[Row] = []
        merges: list[Merge] = []
        comments, number = [], 1
        self._rows -= 1  # Its header.
        for element in elements:
            repeats = _count(element, "number-rows-repeated")
            if cells := cleaned(_cells(element, number, merges)):
                self._rows += repeats
                self._size += repeats * (sum(map(len, cells)) + 8 * len(cells))
                check_rows(self._rows, self._reading)
                check_unpacked(self._size, 0, 0, self._reading)
                rows += (Row(number + offset, cells.copy()) for offset in range(repeats))
            comments += [(number, text) for note in element.iter("{*}annotation") if (text := text_of(note))]
            number += repeats
        return rows, merges, comments


def _sheet(row: "Element") -> str:
    return squeeze(attribute(next(row.iterancestors("{*}table"), None), "name") or "")


def _cells(row: "Element", number: int, merges: list[Merge]) -> list[str]:
    cells: list[str] = []
    column = 0
    for cell in row:
        repeats = min(_count(cell, "number-columns-repeated"), _MAX_COLUMNS - column)
        if cell.tag == f"{_TABLE}table-cell" and (text := _value(cell)):
            cells += [""] * (column - len(cells)) + [text] * repeats
            down, across = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
            if down * across > 1:
                merges.append(Merge(number, number + down - 1, column, min(column + across, _MAX_COLUMNS)))
        column += repeats
    return cells


def _count(element: "Element", name: str) -> int:
    return max(int(element.get(_TABLE + name, 1)), 1)


def _value(cell: "Element") -> str:
    """The same text as for an Excel cell: a date in ISO format, and a number with its unit, not rounded."""
    kind, shown = cell.get(f"{_OFFICE}value-type"), text_of(cell)
    with suppress(ValueError, OverflowError):
        if kind == "date":
            return cell_text(datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value", "")), None)
        if kind in ("float", "currency", "percentage"):
            value = float(cell.get(f"{_OFFICE}value", ""))
            number_format = _format(shown, abs(value) * (100 if kind == "percentage" else 1))
            if number_format or not shown:
                return cell_text(value, number_format)
    return shown


def _format(shown: str, value: float) -> str | None:
    """The number format that shows the value in this way. None if it is scaled, or is a fraction or the like."""
    if not (parts := _SHOWN_NUMBER.fullmatch(shown)):
        return None
    before, digits, after = parts[1], re.sub(r"\D", "", parts[2]), parts[3]
    after_separator = len(re.split(r"\D", parts[2])[-1]) % len(digits)
    for decimals in (after_separator, 0):  # The last separator is the decimal mark, or it groups thousands.
        if abs(int(digits) - value * 10**decimals) <= 0.501:
            number = f"{'0' * (len(digits) - decimals if digits[0] == '0' else 1)}.{'0' * decimals}"
            sign = re.sub("[-−]", "", before)
            return f"{number}%" if after.strip(" )") == "%" else f'"{sign}"{number}"{after}"'
    return None
