"""Collects a table's cells, and hands them to the table model unless the table only lays out text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from dropdex.model.blocks import Block, Link, TableHead
from dropdex.readers import tables
from dropdex.readers.formats.text.html import statements
from dropdex.readers.table_links import cell_texts, with_links

_MAX_COLSPAN = 100
_MAX_ROWSPAN = 500  # A cell is copied into each row that it covers.
_MAX_MARKER = 4


class Grid:
    def __init__(self, layout: bool) -> None:
        self.layout = layout
        self.rows: list[list[tables.Cell | str]] = []
        self.caption = ""
        self.in_cell = False
        self._links: defaultdict[int, list[Link]] = defaultdict(list)  # By row.
        self._tag = ""  # The open cell's tag, its spans, and whether it is in a <thead>.
        self._spans = (1, 1)
        self._in_head = False
        self._first_body_row: int | None = None  # The first row with text that is not in a header cell.
        self._named = False  # Some row above the body has a name that is not in its first cell.
        self._form = True  # <th> and <td> alternate.
        self._row_alternates = True

    def has_header(self) -> bool:
        """Whether the open cell is below column names, and not only below a title."""
        return self._named and len(self.rows) > 1

    def begin(self, tag: str, attributes: Mapping[str, str], in_head: bool) -> None:
        if tag == "tr" or (not self.rows and tag != "caption"):
            self.rows.append([])
            self._row_alternates = True
        if tag != "tr":
            self.in_cell, self._tag, self._in_head = True, tag, in_head
            self._spans = (
                _span(attributes.get("rowspan"), _MAX_ROWSPAN),
                _span(attributes.get("colspan"), _MAX_COLSPAN),
            )

    def end_cell(self, text: str, links: tuple[Link, ...]) -> None:
        self.in_cell = False
        number = max(0, len(self.rows) - 1)
        if links:
            self._links[number] += links
        if self._tag == "caption":
            self.caption = f"{self.caption} {text}".strip()
            return
        row = self.rows[-1]
        self._row_alternates &= self._tag == ("th", "td")[len(row) % 2]
        self._form &= (self._row_alternates or not row) and self._spans[0] == 1
        if text and self._first_body_row is None:
            if self._tag == "td" and not self._in_head:
                self._first_body_row = number
                self._named = any(cell_texts(above[1:]) for above in self.rows[:-1])
            elif row:
                self._named = True
        row.append(text if self._spans == (1, 1) else tables.Cell(text, *self._spans))

    def blocks(
        self, headings: tuple[str, ...], header: bool | None, titles: tuple[str, str]
    ) -> Iterator[Block]:
        """`titles` are the caption and the unit that stand above the table."""
        filled = [row for row in self.rows if cell_texts(row)]
        width = max(map(len, filled), default=0)
        location = tables.TableLocation(headings)
        if self._form and width > 1 and header is None:
            rows = tables.non_empty_rows((0, [statements.text_of(cell) for cell in row]) for row in filled)
            head = TableHead(("", ""), self.caption)
            blocks = tables.form_blocks(rows, location.under(self.caption, ""), head)
        elif len(filled) > 1 and width > 1:
            count = self._header_rows(header)
            names = self.rows[count - 1] if count else []
            body = [statements.with_signs_joined(row, names) for row in self.rows]
            blocks = tables.blocks(tables.Table(body, count, self.caption or titles[0], titles[1]), location)
        else:
            return self.as_text(headings)
        return with_links(blocks, self.rows, self._links)

    def as_text(self, headings: tuple[str, ...]) -> Iterator[Block]:
        if self.caption:
            yield Block("paragraph", self.caption, headings=headings)
        for number, row in enumerate(self.rows):
            texts, links = cell_texts(row), self._links.get(number, ())
            # A bullet, a number or a tick box in a cell of its own belongs to the text beside it.
            if len(texts) > 1 and len(texts[0]) <= _MAX_MARKER:
                texts[:2] = [" ".join(texts[:2])]
            if texts:
                yield Block("paragraph", "\n".join(texts), headings=headings, links=tuple(links))

    def _header_rows(self, header: bool | None) -> int | None:
        if header is False:
            return 0
        if not self._named:
            return statements.header_rows(self.rows) or (1 if header else None)
        if self._first_body_row is None:  # Every cell is a <th>.
            return 1
        # A last row of one cell, such as "Assets", starts a section of the body.
        end = self._first_body_row
        while end > 1 and not cell_texts(self.rows[end - 1][1:]) and not _spans_down(self.rows[end - 2]):
            end -= 1
        return end


def _spans_down(row: list[tables.Cell | str]) -> bool:
    return any(isinstance(cell, tables.Cell) and cell.rowspan > 1 for cell in row)


def _span(value: str | None, most: int) -> int:
    value = (value or "").strip()
    return max(1, min(int(value[:6]), most)) if value.isdecimal() else 1
