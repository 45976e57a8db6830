"""Reads OpenDocument spreadsheets."""

import datetime
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache
from itertools import groupby

from dropdex.model.content.blocks import Link
from dropdex.readers.document import ParsedFile, Source, check_rows, check_unpacked
from dropdex.readers.formats.office.cell_values import cell_text
from dropdex.readers.formats.office.markup import Element, attribute
from dropdex.readers.formats.office.opendocument import CONTENT, open_package, paragraphs, runs_in, text_of
from dropdex.readers.formats.office.opendocument.pictures import has_cover, picture
from dropdex.readers.formats.office.opendocument.styles import STYLES, Stated, Styles, background, points
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look, Run, joined
from dropdex.readers.formats.office.workbook import Worksheet, items
from dropdex.readers.formats.office.workbook.cells import PLAIN, Cells, Style, Value, may_run_on
from dropdex.readers.formats.office.workbook.layout import MAX_COLUMNS, WHOLE_SHEET, Axis, Layout, areas
from dropdex.readers.items import Item
from dropdex.readers.tables import Merge
from dropdex.readers.visibility import MIN_POINTS, WHITE, Fill
from dropdex.text.cleaning import squeeze

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_CELL, _STYLE, _PARAGRAPH = f"{_TABLE}table-cell", f"{_TABLE}style-name", f"{_TEXT}p"
_KIND, _VALUE = f"{_OFFICE}value-type", f"{_OFFICE}value"
_SHOWN_NUMBER = re.compile(r"([^\d\"]*)(\d(?:[\d.,'’ ]{0,40}\d)?)([^\d\"]*)")
_LINK_FORMULA = re.compile(r'\w*:?=HYPERLINK\(\s*"([^"]+)"\s*[;)]')
_NOT_DIGIT = re.compile(r"\D")
_SPACES = re.compile(r"\s+")
_NUMBER_STYLES = ("number-style", "currency-style", "percentage-style", "date-style", "time-style")
_BLANK = Style(";;;")
_CELL_BYTES = 16  # What a cell takes in memory, apart from its text.
_LINK_BYTES = 200


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    return items(_Book(source).sheets(open_package(source, document)), document)


class _Book:
    """Counts rows and characters over all sheets, since one element can repeat a cell a billion times."""

    def __init__(self, source: Source) -> None:
        self._reading, self._rows, self._size = source.reading, 0, 0
        self._styles, self._style = Styles([]), cache(self._cell_style)

    def sheets(self, package: Package) -> Iterator[Worksheet]:
        tables = groupby(package.elements(CONTENT, name="table-row"), _table)
        for index, (table, rows) in enumerate(tables):
            if not index:
                self._styles = Styles([package.optional(STYLES), table.getroottree().getroot()], "table-cell")
            yield self._sheet(table, rows, package)

    def _sheet(self, table: Element, rows: Iterable[Element], package: Package) -> Worksheet:
        layout, found, number = Layout(), list[Cells](), 1
        defaults = self._columns(table, layout)
        is_protected = table.get(f"{_TABLE}protected") == "true"
        self._rows -= 1  # Its header.
        drawings = [(WHOLE_SHEET, deepcopy(each)) for each in table.iterchildren(f"{_TABLE}shapes")]
        for row in rows:
            for shape in row.iterfind(f"*/{_DRAWING}*"):
                drawings.append((Merge(number, number, 0, MAX_COLUMNS), deepcopy(shape)))
            repeats = _count(row, "number-rows-repeated")
            self._add(row, "row", range(number, number + repeats), layout.rows)
            values, styles = self._cells(row, number, defaults, is_protected, layout)
            if values:
                links = layout.links.get(number, [])
                self._rows += repeats
                self._size += repeats * (sum(map(_size, values)) + _LINK_BYTES * len(links))
                check_rows(self._rows, self._reading)
                check_unpacked(self._size, 0, 0, self._reading)
                found += ((number + offset, values, styles) for offset in range(repeats))
                if links:
                    layout.links.update({number + offset: links for offset in range(repeats)})
            layout.comments += ((number, text_of(note)) for note in row.iter(f"{_OFFICE}annotation"))
            number += repeats
        is_covered = any(has_cover(shape, self._styles) for _, shape in drawings)
        for area, frame in ((area, frame) for area, shape in drawings for frame in shape.iter("{*}frame")):
            if shown := picture(package, frame, self._styles):
                layout.pictures.append((area, shown._replace(data=None) if is_covered else shown))
        for each in table.iterfind("{*}conditional-formats/*"):
            layout.conditional += areas((attribute(each, "target-range-address") or "").split())
        is_hidden = self._stated(table, "table").get("display") == "false"
        return Worksheet(table.get(f"{_TABLE}name", ""), is_hidden, lambda: layout, lambda _: found)

    def _stated(self, element: Element, family: str) -> Stated:
        return self._styles.get(family, element.get(_STYLE, ""))

    def _columns(self, table: Element, layout: Layout) -> list[str]:
        """Add the columns to the layout, and return the name of the cell style that each gives."""
        defaults: list[str] = []
        for column in (each for each in table.iter(f"{_TABLE}table-column") if _table(each) is table):
            start = len(defaults)
            repeats = min(_count(column, "number-columns-repeated"), MAX_COLUMNS - start)
            defaults += [column.get(f"{_TABLE}default-cell-style-name", "Default")] * repeats
            self._add(column, "column", range(start, start + repeats), layout.columns)
        return defaults

    def _add(self, element: Element, kind: str, numbers: range, axis: Axis) -> None:
        groups = list(element.iterancestors(f"{_TABLE}table-{kind}-group"))
        visibility, stated = element.get(f"{_TABLE}visibility"), self._stated(element, f"table-{kind}")
        if any(group.get(f"{_TABLE}display") == "false" for group in groups):
            axis.collapsed.append(numbers)
        if kind == "column":
            flat = points(stated.get("column-width", "")) == 0
        else:
            height = points(stated.get("row-height", ""))
            is_fixed = stated.get("use-optimal-row-height") != "true"
            flat = is_fixed and height is not None and height < MIN_POINTS
        is_hidden = visibility == "collapse" or (flat and visibility != "filter")
        axis.add(numbers.start, numbers.stop, len(groups), is_hidden)

    def _cells(
        self, row: Element, number: int, defaults: list[str], is_protected: bool, layout: Layout
    ) -> tuple[list[Value], list[Style]]:
        values: list[Value] = []
        styles: list[Style] = []
        column, default = 0, row.get(f"{_TABLE}default-cell-style-name")
        for cell in row:
            repeats = min(_count(cell, "number-columns-repeated"), MAX_COLUMNS - column)
            if repeats and cell.tag == _CELL:
                name = cell.get(_STYLE) or default or "".join(defaults[column : column + 1])
                value, style = self._styled_value(cell, name or "Default", is_protected)
                if value:
                    values += [None] * (column - len(values)) + [value] * repeats
                    styles += [PLAIN] * (column - len(styles)) + [style] * repeats
                    _add_merge_and_links(cell, number, column, layout)
                elif may_run_on(styles, column):
                    values.append(None)
                    styles.append(style)
            column += repeats
        return values, styles

    def _styled_value(self, cell: Element, name: str, is_protected: bool) -> tuple[Value, Style]:
        stated = self._styles.get("table-cell", name)
        style = self._style(name, cell.get(_KIND) != "string")
        is_simple = len(cell) == 1 and (only := cell[0]).tag == _PARAGRAPH and not len(only)
        shown = squeeze(only.text or "") if is_simple else text_of(cell)
        text = _value(cell, shown)
        if is_protected and stated.get("cell-protect") == "hidden-and-protected":
            return text, _BLANK
        # The file holds what the number format shows. Many formats show nothing for 0, which hides no secret.
        if not shown and "data-style-name" in stated and cell.find(_PARAGRAPH) is not None:
            return text, style if text == "0" else _BLANK
        if not is_simple and text == shown and cell.find(f"{_TEXT}p//{_TEXT}span") is not None:
            return tuple(self._runs(cell, style.font)), style
        return text, style

    def _cell_style(self, name: str, is_number: bool) -> Style:
        stated = self._styles.get("table-cell", name)
        # A style with a condition changes with the cell's value.
        paint = Fill.UNKNOWN if "condition" in stated else background(stated) or WHITE
        font = self._styles.look(Look(), "table-cell", name)
        for key in ((kind, stated.get("data-style-name", "")) for kind in _NUMBER_STYLES if is_number):
            if ink := self._styles.look(Look(), *key).ink:  # A number format's colour replaces the font's.
                font = font._replace(ink=Fill.UNKNOWN if "condition" in self._styles.get(*key) else ink)
        return Style(
            "", font._replace(shading=None), paint, round(points(stated.get("margin-left", "")) or 0)
        )

    def _runs(self, cell: Element, font: Look) -> Iterator[Run]:
        for each in paragraphs(cell):
            runs = runs_in(each, font if each.getparent() is cell else Look(), self._styles)  # Or in a shape.
            yield from (Run(_SPACES.sub(" ", text), look._replace(shading=None)) for text, look in runs)
            yield Run(" ", Look())


def _table(element: Element) -> Element:
    return next(element.iterancestors(f"{_TABLE}table"))


def _size(value: Value) -> int:
    if isinstance(value, tuple):
        return sum(_size(text) for text, _ in value)
    return _CELL_BYTES + len(value) if isinstance(value, str) else _CELL_BYTES


def _add_merge_and_links(cell: Element, number: int, column: int, layout: Layout) -> None:
    down, across = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
    if down * across > 1:
        layout.merges.append(Merge(number, number + down - 1, column, min(column + across, MAX_COLUMNS)))
    if (formula := cell.get(f"{_TABLE}formula")) and (found := _LINK_FORMULA.match(formula)):
        layout.links[number].append((column, Link("", found[1])))
    elif len(cell) > 1 or (len(cell) and len(cell[0])):
        texts = (joined(runs_in(each, Look())) for each in paragraphs(cell))
        layout.links[number] += ((column, link) for each in texts for link in each.links)


def _count(element: Element, name: str) -> int:
    return max(int(stated), 1) if (stated := element.get(_TABLE + name)) else 1


def _value(cell: Element, shown: str) -> str:
    """The same text as for an Excel cell: a date in ISO format, and a number with its unit, not rounded."""
    kind = cell.get(_KIND)
    # Most cells, so kept quick.
    if shown and (kind == "string" or (kind == "float" and shown.isdecimal() and shown == cell.get(_VALUE))):
        return shown
    with suppress(ValueError, OverflowError):
        if kind == "date":
            return cell_text(datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value", "")), None)
        if kind in ("float", "currency", "percentage"):
            value = float(cell.get(_VALUE, ""))
            number_format = _format(shown, abs(value) * (100 if kind == "percentage" else 1))
            if number_format or not shown:
                return cell_text(value, number_format)
    return shown or cell.get(f"{_OFFICE}string-value", "")


def _format(shown: str, value: float) -> str | None:
    """The number format that shows the value in this way. None if it is scaled, or is a fraction or the like."""
    if not (parts := _SHOWN_NUMBER.fullmatch(shown)):
        return None
    before, digits, after = parts[1], "".join(groups := _NOT_DIGIT.split(parts[2])), parts[3]
    after_separator = len(groups[-1]) % len(digits)
    for decimals in (after_separator, 0):  # The last separator is the decimal mark, or it groups thousands.
        if abs(int(digits) - value * 10**decimals) <= 0.501:
            number = f"{'0' * (len(digits) - decimals if digits[0] == '0' else 1)}.{'0' * decimals}"
            sign = before.replace("-", "").replace("−", "")
            return f"{number}%" if after.strip(" )") == "%" else f'"{sign}"{number}"{after}"'
    return None
