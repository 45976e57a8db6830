"""Turns a table's rows into blocks, in which each value is paired with the name of its column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, groupby, pairwise, zip_longest

from dropdex.model.blocks import Block, TableHead
from dropdex.readers.tables.grid import Row, is_apart
from dropdex.readers.tables.headers import MAX_NAME
from dropdex.readers.tables.kinds import are_figures, column, could_be_names, kind
from dropdex.readers.tables.thresholds import JUDGED_COLUMNS
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import TOTAL, split_unit, words

_MAX_TITLE = 200  # Longer text is a note, which is not repeated on every row.
_MAX_TITLES = 3  # In lines of a caption, as for a company, a statement and its period.
_TOTAL = re.compile(TOTAL, re.I)
_NOTE = re.compile(rf"{words('notes')}\s*:\s*\S|[*†]+\s*\w", re.I)
_COSTS = re.compile(r"\b(?:expenses?|expenditures?|costs)\b", re.I)
_RESULT = re.compile(r"(?:net|operating|gross) \(?(?:income|loss|profit|earnings|surplus|deficit)\b", re.I)
_OPEN_HEADINGS = 2  # A caption that repeats one of so many last headings is not added again.
_MIN_SECTION_ROWS = 3  # On average, with the label. More lone cells on a sheet are records with empty cells.
_MIN_SUMMARY_WIDTH = 3  # In columns. In a narrower table, a label and a figure are an ordinary row.


@dataclass(frozen=True)
class TableLocation:
    """A table's location. `numbered` is true for sheets and CSV files, where users can see row numbers."""

    headings: tuple[str, ...] = ()
    page: int | None = None
    sheet: str | None = None
    numbered: bool = False

    def under(self, *titles: str) -> "TableLocation":
        added = (
            title for title in dict.fromkeys(titles) if title and title not in self.headings[-_OPEN_HEADINGS:]
        )
        return replace(self, headings=(*self.headings, *added))

    def titled(self, caption: str, unit: str) -> "TableLocation":
        """Brackets tell the unit from a section."""
        return self.under(caption, unit and f"({unit})")

    def line(self, text: str, row: Row | None = None) -> Block:
        number, links = (row.number if self.numbered else None, row.links) if row else (None, ())
        if row and row.hidden:
            text = f"[{row.hidden[-1].what.label}] {text}"
        return Block("line", text, (), self.headings, self.page, self.sheet, number, links=links)

    def row(
        self, row: Row, cells: tuple[tuple[str, str], ...], head: TableHead, values: tuple[str, ...]
    ) -> Block:
        number = row.number if self.numbered else None
        if row.hidden:
            cells = tuple(row.labelled(cells))
        return Block(
            "row", "", cells, self.headings, self.page, self.sheet, number, head, values, "", row.links
        )


def caption_and_unit(titles: Iterable[Row]) -> tuple[str, str]:
    """Take them from the short rows of one cell above a table."""
    texts = [squeeze(row.text) for row in titles if row.filled == 1 and len(row.text) <= _MAX_TITLE]
    texts = [text for text in texts if text[0] != "#" and any(map(str.isalnum, text))]
    unit = ""
    for at, text in enumerate(texts):
        if not unit:
            texts[at], unit = split_unit(text)
    return ", ".join([*filter(None, texts)][:_MAX_TITLES]), unit


def with_header_links(header: Sequence[Row], body: list[Row]) -> list[Row]:
    """A header gives no block, so its links go to the first row below it."""
    links = tuple(link for row in header for link in row.links)
    return [body[0]._replace(links=links + body[0].links), *body[1:]] if links and body else body


def form_blocks(
    rows: Iterable[Row], location: TableLocation, head: TableHead | None = None
) -> Iterator[Block]:
    """Read rows in which labels and values alternate."""
    head, started = head or TableHead(("", "")), False
    for row in rows:
        cells: list[tuple[str, str]] = []
        for label, value in zip_longest(row.cells[::2], row.cells[1::2], fillvalue=""):
            if value and len(label) <= MAX_NAME:
                cells.append((squeeze(label).rstrip(": "), value))
            else:
                cells += (("", cell) for cell in (label, value) if cell)
        if (width := len(row.cells)) > len(head.columns):
            head = replace(head, columns=("",) * width, continues=head.continues or started)
        started = True
        yield location.row(row, tuple(cells), head, _padded(row.cells, len(head.columns)))


class Body:
    """Makes the blocks of one table's rows. `sample` holds the first rows below the header."""

    def __init__(self, head: TableHead, location: TableLocation, sample: Sequence[Row]) -> None:
        self.names = head.columns
        self.width = max([len(self.names), *(len(row.cells) for row in sample)])
        self.edge = min([*compress(count(), self.names), *(row.start for row in sample)], default=0)
        cells = [row.cells for row in sample if row.filled > 1 and not self._is_summary(row)]
        self.figures = [at for at in range(min(self.width, JUDGED_COLUMNS)) if are_figures(column(cells, at))]
        names = _padded(self.names, self.width)
        self._kept = list(range(self.width))
        if location.numbered:  # A sheet's margin and spacer columns are not part of the table.
            used = {
                at for cells in (names, *(row.cells for row in sample)) for at in compress(count(), cells)
            }
            self._kept = sorted(used)
        self._plain = self._kept == list(range(self.width))
        self._head = replace(head, columns=tuple(names[at] for at in self._kept))
        self._table = self._location = location
        self._sections: list[str] = []
        self._after_section = False
        self._unused = set(compress(count(), self._head.columns))
        self.sectioned = self._has_sections(sample)

    def _has_sections(self, sample: Sequence[Row]) -> bool:
        """Whether a label without values names the rows below it, and is not a record with empty cells."""
        labels = [row for row, below in pairwise(sample) if self._is_label(row) and below.filled > 1]
        figures = sum(at > self.edge for at in self.figures)
        if not labels or not figures:
            return False
        if self.names and not any(self.names[self.edge : self.edge + 1]):
            return True
        if self._table.numbered:
            return self._is_label(sample[0]) and 1 < len(labels) <= len(sample) / _MIN_SECTION_ROWS
        return figures > 1 or self._is_label(sample[0])

    def _is_label(self, row: Row) -> bool:
        return row.filled == 1 and row.start == self.edge and len(row.cells[-1]) <= _MAX_TITLE

    def _is_summary(self, row: Row) -> bool:
        """Whether the row is only a label and a figure at the right, as "Subtotal" is on an invoice."""
        cells = row.cells
        if len(cells) < self.edge + _MIN_SUMMARY_WIDTH or any(cells[:-2]) or not cells[-2] or row.merges:
            return False
        return kind(cells[-2]) == "text" and could_be_names(cells[-2:-1]) and kind(cells[-1]) != "text"

    def lone(self, row: Row, below: Sequence[Row], apart: bool) -> Block:
        """A row with one filled cell is a section's label, a note or a record. `apart`: a blank row is above."""
        text = row.cells[-1]
        bold = row.bold and bool(below) and not below[0].bold
        is_note = bool(_NOTE.match(text)) and all(other.filled == 1 for other in below[:1])
        plain = not (apart or bold or is_note or self.sectioned or row.merges or text.endswith(":"))
        if (
            plain
            or len(self._kept) < 2
            or row.start > self.edge
            or any(m.top < row.number for m in row.merges)
        ):
            return self.record(row)
        marked = bool(row.spans) or text.endswith(":") or ((apart or bold) and kind(text) in ("text", "year"))
        leads = any(other.filled > 1 for other in below) and not (apart and is_apart(row, below[0]))
        if is_note:
            self.end_section()
        elif leads and self._is_label(row) and (marked or (self.sectioned and kind(text) != "number")):
            above = self._sections[-1:] if self._after_section else []
            self._enter([*above, squeeze(text).rstrip(": ")])
            self._after_section = True
        elif not marked:
            return self.record(row)
        values = self._values(row.cells)
        return self._location.row(row, (("", text),), self._head, values)

    def end_section(self) -> None:
        if self._sections and not self._after_section:
            self._enter([])

    def _enter(self, sections: list[str]) -> None:
        self._sections, self._location = sections, self._table.under(*sections)

    def record(self, row: Row) -> Block:
        if self._plain and not row.merges and len(row.cells) == self.width:  # Most rows, so kept quick.
            values = tuple(row.cells)
        else:
            values = self._values(self._spread(row) if row.merges else row.cells)
        if self._unused:
            self._unused.difference_update(compress(count(), values))
        pairs = zip(self._head.columns, values)  # noqa: B905 (the lengths are equal, and `strict` is slow)
        cells = tuple(compress(pairs, values))
        if len(cells) == 2 and len(row.cells) - 2 in self.figures and self._is_summary(row):
            cells = (("", cells[0][1]), cells[1])  # The label is no value of its column.
        if row.merges and row.spans:  # Columns of the same name show a merged cell once.
            cells = tuple(cell for cell, _ in groupby(cells))
        if self._sections and _RESULT.match(cells[0][1]) and _COSTS.search(self._sections[-1]):
            self.end_section()  # A result is not one of the costs above it.
        block = self._location.row(row, cells, self._head, values)
        if self._sections:
            self._after_section = False
            if _TOTAL.match(cells[0][1]):
                self._enter(self._sections[:-1])
        return block

    def _spread(self, row: Row) -> list[str]:
        cells = row.spread(self.width)
        for (
            span
        ) in row.spans:  # A label such as "Total" is no value of the columns of figures that it covers.
            if span.start == self.edge and kind(cells[span.start]) == "text":
                for at in self.figures:
                    if span.start < at < span.end:
                        cells[at] = ""
        return cells

    def _values(self, cells: Sequence[str]) -> tuple[str, ...]:
        if self._plain and len(cells) <= self.width:
            return _padded(cells, self.width)
        values = [cells[at] if at < len(cells) else "" for at in self._kept]
        if len(values) - values.count("") < len(cells) - cells.count(""):
            added = sorted(set(compress(count(), cells)).difference(self._kept))
            self._kept += added
            self._plain = False
            self._head = replace(self._head, columns=self._head.columns + ("",) * len(added), continues=True)
            values += (cells[at] for at in added)
        return tuple(values)

    def unused_names(self) -> Iterator[Block]:
        """Emit the names of columns that had no values. They are often notes."""
        if self._unused:
            yield self._table.line(" | ".join(self._head.columns[at] for at in sorted(self._unused)))


def _padded(cells: Sequence[str], width: int) -> tuple[str, ...]:
    return tuple(cells) + ("",) * (width - len(cells))
