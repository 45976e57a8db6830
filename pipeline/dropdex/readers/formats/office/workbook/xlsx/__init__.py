"""Excel workbooks. A sheet's XML is streamed twice, since its layout is stored after its cells."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, groupby
from operator import itemgetter

from dropdex.readers.document import ParsedFile, Source, check_rows, corrupt
from dropdex.readers.formats.office.cell_values import iso_text
from dropdex.readers.formats.office.markup import TRUE, Element, attribute, number, tag, whole
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.workbook import Worksheet, items
from dropdex.readers.formats.office.workbook.cells import PLAIN, Cells, Style, Value, may_run_on
from dropdex.readers.formats.office.workbook.comments import with_threads
from dropdex.readers.formats.office.workbook.layout import LAST_ROW, WHOLE_SHEET, Layout, areas, column_index
from dropdex.readers.formats.office.workbook.pictures import sheet_pictures
from dropdex.readers.formats.office.workbook.xlsx.styles import Styles
from dropdex.readers.items import Item
from dropdex.readers.tables import Merge
from dropdex.readers.visibility import MIN_POINTS
from dropdex.text.cells import UNCALCULATED

_LAYOUT = ("col", "sheetPr", "autoFilter", "mergeCell", "conditionalFormatting", "hyperlink", "picture")
_SUM_FORMULA = re.compile(r"\+?(?:SUM\(|SUBTOTAL\((?:10)?9, ?)\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]')


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = Package(source)
    document.properties = package.properties()
    book = _Book(package, source)
    sheets = list(book.sheets())
    for sheet in sheets:
        if not sheet.is_hidden:
            sheet.layout()  # It counts the rows, so a huge file is refused before its cells are read.
    book.read_strings()
    yield from items(sheets, document, book.from_1904)


class _Book:
    def __init__(self, package: Package, source: Source) -> None:
        self._package, self._reading = package, source.reading
        self._main = package.main("xl/workbook.xml")
        self._root = package.root(self._main)
        self._styles = Styles(package, self._main)
        self._strings: list[Value] = []
        self._rows = 0
        self.from_1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in TRUE
        # Libraries write 0 for a formula's result. Some ask for it to be calculated, and none lists the formulas.
        self._is_stale = attribute(self._root.find("{*}calcPr"), "fullCalcOnLoad") in TRUE
        is_calc = attribute(self._root.find("{*}fileVersion"), "appName") == "Calc"
        self._doubts_zeros = self._is_stale or not (is_calc or package.related(self._main, "calcChain"))

    def read_strings(self) -> None:
        for part in self._package.present(self._main, "sharedStrings"):
            self._strings = list(map(self._styles.text, self._package.named(part, "si")))

    def sheets(self) -> Iterator[Worksheet]:
        parts, charts = (self._package.related(self._main, kind) for kind in ("", "chartsheet"))
        filters = {
            name.get("localSheetId"): areas([name.text or ""])
            for name in self._root.iterfind("{*}definedNames/*[@name='_xlnm._FilterDatabase']")
        }
        for index, sheet in enumerate(self._root.iterfind("{*}sheets/*")):
            if (key := attribute(sheet, "id")) and key not in charts:
                if key not in parts or not self._package.has(parts[key]):
                    raise corrupt("is a workbook with sheets that cannot be opened")
                layout = cache(partial(self._layout, parts[key], filters.get(str(index), [])))
                is_hidden = sheet.get("state") in ("hidden", "veryHidden")
                yield Worksheet(sheet.get("name", ""), is_hidden, layout, partial(self._cells, parts[key]))

    def _elements(self, part: str) -> Iterator[tuple[int, Element]]:
        """The rows with their numbers, and the elements of the layout with 0."""
        row_number, data = 0, None
        for element in self._package.named(part, "row", *_LAYOUT):
            parent = element.getparent()
            if parent is data or (parent is not None and tag(parent) == "sheetData"):
                stated, data = element.get("r"), parent
                row_number = int(float(stated)) if stated else row_number + 1
                if not 0 < row_number <= LAST_ROW:
                    raise corrupt("is a workbook with an impossible row number")
                yield row_number, element
            else:
                yield 0, element

    def _layout(self, part: str, last_filter: list[Merge]) -> Layout:
        layout, addresses = Layout(), self._package.addresses(part)
        self._rows -= 1  # Its header.
        for row_number, element in self._elements(part):
            if not row_number:
                _add(layout, element, addresses, last_filter)
                continue
            self._rows += next(element.iter("{*}v", "{*}is"), None) is not None
            check_rows(self._rows, self._reading)
            for formula in element.iter("{*}f") if self._doubts_zeros else ():
                if (cell := formula.getparent()) is not None and cell.findtext("{*}v") not in (None, "", "0"):
                    layout.calculated.add(cell.get("r", "").rstrip("0123456789"))
            # Without `customHeight`, a spreadsheet fits the row to its text.
            flat = element.get("customHeight") in TRUE and number(element.get("ht"), MIN_POINTS) < MIN_POINTS
            level = int(element.get("outlineLevel") or 0)
            layout.rows.add(row_number, row_number + 1, level, flat or element.get("hidden") in TRUE)
        for table in map(self._package.root, self._package.present(part, "table")):
            layout.filtered += (area for each in table.iterfind("{*}autoFilter") for area in _filtered(each))
            if attribute(table.find("{*}tableStyleInfo"), "name"):
                layout.recoloured += _areas(table)
        for pivot in self._package.present(part, "pivotTable"):
            layout.recoloured += (a for each in self._package.named(pivot, "location") for a in _areas(each))
        layout.comments = with_threads(self._notes(part), self._package, part)
        layout.pictures = list(sheet_pictures(self._package, part))
        return layout

    def _notes(self, sheet: str) -> Iterator[tuple[Merge, str]]:
        for part in self._package.present(sheet, "comments"):
            for note in self._package.named(part, "comment"):
                texts = (*note.iterfind("{*}text/{*}t"), *note.iterfind("{*}text/{*}r/{*}t"))
                yield from ((cell, "".join(each.text or "" for each in texts)) for cell in _areas(note))

    def _cells(self, part: str, layout: Layout) -> Iterator[Cells]:
        by_index = self._styles.by_index
        # Some programs write a row once for each of its cells.
        for row_number, rows in groupby(self._elements(part), itemgetter(0)):
            values: list[Value] = []
            styles: list[Style] = []
            column = -1
            for cell in chain.from_iterable(map(itemgetter(1), rows)) if row_number else ():
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index(letters) if letters else column + 1
                value = self._value(cell, row_number, column, layout) if len(cell) else None
                if value is None and not may_run_on(styles, column):
                    continue
                style = by_index.get(cell.get("s", "0"), PLAIN)
                if column == len(values):
                    values.append(value)
                    styles.append(style)
                else:
                    values += [None] * (column + 1 - len(values))
                    styles += [PLAIN] * (column + 1 - len(styles))
                    values[column], styles[column] = value, style
            if values:
                yield row_number, values, styles

    def _value(self, cell: Element, row_number: int, column: int, layout: Layout) -> Value:
        kind, text, has_formula = cell.get("t", "n"), None, False
        for child in cell:
            if (name := child.tag.rpartition("}")[2]) == "v":
                text = child.text
            elif name == "is":
                return self._styles.text(child)
            elif name == "f":
                has_formula = True
                if (found := _SUM_FORMULA.fullmatch(child.text or "")) and column_index(found[1]) == column:
                    layout.sums.add(row_number)
                if found := _LINK_FORMULA.match(child.text or ""):
                    layout.link(Merge(row_number, row_number, column, column + 1), found[1])
        if has_formula and (self._is_stand_in(cell, layout) if text == "0" else not text and kind != "str"):
            layout.lacks_results = True
            return UNCALCULATED
        if not text:
            return None
        if kind == "s":
            return self._strings[int(text)]
        if kind == "n":
            return int(text) if text.lstrip("-").isdecimal() else float(text)
        if kind == "b":
            return text in TRUE
        return iso_text(text) if kind == "d" else text

    def _is_stand_in(self, cell: Element, layout: Layout) -> bool:
        """Whether a result of 0 was never calculated."""
        if self._is_stale:
            return cell.get("r", "").rstrip("0123456789") not in layout.calculated
        return self._doubts_zeros and not layout.calculated


def _add(layout: Layout, element: Element, addresses: dict[str, str], last_filter: list[Merge]) -> None:
    name, parent = tag(element), tag(above) if (above := element.getparent()) is not None else ""
    if (name, parent) == ("col", "cols"):
        start, stop, level = (whole(element.get(key)) for key in ("min", "max", "outlineLevel"))
        # Text runs on from a narrow column into the next, so only no width at all hides it.
        is_hidden = element.get("hidden") in TRUE or number(element.get("width"), 1) == 0
        layout.columns.add(max(start - 1, 0), stop, level, is_hidden)
    elif name == "sheetPr" and element.get("filterMode") in TRUE:  # An advanced filter has no other mark.
        layout.filtered += last_filter
    elif (name, parent) == ("autoFilter", "worksheet"):  # A saved view has one too, which is not in force.
        layout.filtered += _filtered(element)
    elif name == "mergeCell":
        layout.merges += _areas(element)
    elif name == "conditionalFormatting":
        layout.conditional += areas((element.get("sqref") or element.findtext("{*}sqref") or "").split())
    elif name == "hyperlink":
        for cell in _areas(element):
            layout.link(cell, addresses.get(attribute(element, "id") or "", ""), element.get("location"))
    elif name == "picture":
        layout.recoloured.append(WHOLE_SHEET)


def _areas(element: Element) -> list[Merge]:
    return areas([element.get("ref", "")])


def _filtered(auto_filter: Element) -> list[Merge]:
    return _areas(auto_filter) if auto_filter.find("{*}filterColumn/*") is not None else []
