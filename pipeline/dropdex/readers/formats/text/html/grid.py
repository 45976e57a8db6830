"""Collects a table's cells."""

from collections.abc import Mapping

from dropdex.model.blocks import Link
from dropdex.readers import tables

_MAX_COLSPAN = 100
_MAX_ROWSPAN = 500  # A cell is copied into each row that it covers.


class Grid:
    def __init__(self, layout: bool) -> None:
        self.layout = layout
        self.rows: list[list[tables.Cell]] = []
        self.caption = ""
        self.in_cell = False
        self._open: tables.Cell | None = None  # None for the caption.
        self._in_body = False  # Some cell that is not a header has text.
        self._named = False  # Some row above the body has a name that is not in its first cell.

    def has_header(self) -> bool:
        """Whether the open cell is below column names, and not only below a title."""
        return self._named and len(self.rows) > 1

    def begin(self, tag: str, attributes: Mapping[str, str], in_head: bool) -> None:
        if tag == "tr" or (not self.rows and tag != "caption"):
            self.rows.append([])
        if tag != "tr":
            self.in_cell = True
            down = _span(attributes.get("rowspan"), _MAX_ROWSPAN)
            across = _span(attributes.get("colspan"), _MAX_COLSPAN)
            self._open = None if tag == "caption" else tables.Cell("", down, across, tag == "th" or in_head)

    def end_cell(self, text: str, links: tuple[Link, ...], bold: bool) -> None:
        self.in_cell = False
        if self._open is None:
            self.caption = f"{self.caption} {text}".strip()
            return
        if text and not self._in_body:
            if not self._open.header:
                self._in_body = True
                self._named = any(cell.text for above in self.rows[:-1] for cell in above[1:])
            elif self.rows[-1]:
                self._named = True
        self.rows[-1].append(self._open._replace(text=text, links=links, bold=bold))

    def table(self) -> tables.Table:
        return tables.Table(self.rows, caption=self.caption)

    def as_text(self) -> list[tables.Table]:
        rows = [[tables.Cell(self.caption)], *self.rows]
        return [tables.Table([row]) for row in rows if any(cell.text for cell in row)]


def _span(value: str | None, most: int) -> int:
    value = (value or "").strip()
    return max(1, min(int(value[:6]), most)) if value.isdecimal() else 1
