"""Reads a table inside a document, whose bounds are known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby

from dropdex.model.content.blocks import Block, TableHead
from dropdex.readers.tables import marks, statements
from dropdex.readers.tables.grid import Cell, Merge, Row, cleaned, lay_out, links_of
from dropdex.readers.tables.headers import column_names, find_header, header_end, header_score
from dropdex.readers.tables.kinds import are_usual_names
from dropdex.readers.tables.rows import TableLocation, Writer
from dropdex.readers.tables.thresholds import SAMPLE_ROWS
from dropdex.readers.tables.tops import Top, caption_and_unit
from dropdex.text.cells import is_sign
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import split_unit

_MAX_MARKER = 4  # In characters.
_LEGEND = re.compile(r"\(.{12,}\)", re.S)


@dataclass(frozen=True)
class Table:
    """Rows are laid out as in HTML: a position that a span covers is not repeated."""

    rows: Sequence[Sequence[Cell | str]]
    _: KW_ONLY
    caption: str = ""
    titles: tuple[str, ...] = ()  # Earlier lines that may be its title and unit. They are not cited.
    continues: bool = False  # These are more rows of the file's previous table.
    lost_rows: bool = False  # The file hides some of its rows, which are not among these.


def blocks(table: Table, location: TableLocation, header: bool | None = None) -> Iterator[Block]:
    """No cell is dropped: each becomes a value, a column name or part of a line of text. `header` is the setting."""
    cells = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    filled = [row for row in cells if any(cell.text for cell in row)]
    width = max((sum(cell.colspan for cell in row) if row[1:] else 1 for row in filled), default=0)
    if width > 1 and header is None and marks.is_form(filled):
        rows = [
            Row(0, texts, links=links_of(row))
            for row in filled
            if (texts := cleaned([cell.text for cell in row]))
        ]
        return _written(table, Top(marked=True, form=True), rows, location)
    if width == 1 and len(filled) > 1 and filled[0][0].header and not filled[-1][0].header:
        return _blocks(table, lay_out(filled), int(header is not False), True, location)
    if len(filled) < 2 or width < 2:
        return _as_text(table.caption, filled, location)
    marked = marks.header_rows(cells)
    stated = marked or statements.header_rows(cells) or _bold_header(cells)
    stated = 0 if header is False else stated or (1 if header else None)
    names = cells[stated - 1] if stated else []
    rows = lay_out([statements.with_signs_joined(row, names) for row in cells])
    return _blocks(table, rows, stated, bool(marked) or header is not None, location)


def _bold_header(rows: marks.Rows) -> int | None:
    """A cover page has values in bold, and their labels in brackets below them."""
    below = [cell.text for cell in rows[1] if cell.text]
    return None if below[1:] and all(map(_LEGEND.fullmatch, below)) else marks.bold_rows(rows)


def _as_text(caption: str, rows: Sequence[Sequence[Cell]], location: TableLocation) -> Iterator[Block]:
    """One row or one column only lays text out."""
    for row in [[Cell(caption)], *rows]:
        texts = list(filter(None, cleaned([cell.text for cell in row])))
        # A bullet, a number, a tick box or a label in a cell of its own belongs to the text beside it.
        if len(texts) > 1 and (len(texts[0]) <= _MAX_MARKER or texts[0].endswith(":")):
            texts[:2] = [" ".join(texts[:2])]
        if texts:
            yield replace(location.line("\n".join(texts)), kind="paragraph", links=links_of(row))


def _blocks(
    table: Table, rows: list[Row], stated: int | None, marked: bool, location: TableLocation
) -> Iterator[Block]:
    if not rows:
        return iter(())
    start, end = _header(rows[:SAMPLE_ROWS], stated)
    if any(row.spans for row in rows[start:end]):
        rows[start:] = _with_split_columns_joined(rows[start:end], rows[end:])
    form = start == end and stated != 0 and _is_form(rows[end:], max(len(row.cells) for row in rows[end:]))
    marked = marked and end == sum(row.number < (stated or 0) for row in rows[:SAMPLE_ROWS]) and not form
    return _written(table, Top(rows[:start], rows[start:end], marked, form), rows[end:], location)


def _written(table: Table, top: Top, body: list[Row], location: TableLocation) -> Iterator[Block]:
    """Only the caption that the file gives the table is a heading."""
    caption, unit = split_unit(squeeze(table.caption))
    guessed, guessed_unit = caption_and_unit([*(Row(0, [line]) for line in table.titles), *top.titles])
    head = TableHead((), caption or guessed, unit or guessed_unit, table.continues, table.lost_rows)
    location = location.titled(caption, unit)
    return Writer(top._replace(lines=table.titles), body, location, head).blocks()


def _header(rows: Sequence[Row], stated: int | None) -> tuple[int, int]:
    if stated == 0:
        return 0, 0
    titles = 0
    while titles + 1 < len(rows) and _is_title(rows[titles], rows[titles + 1 :]):
        titles += 1
    if stated and (end := sum(row.number < stated for row in rows)) > titles:
        return titles, header_end(rows, end) if rows[end - 1].merges else end
    if stated and not titles:
        return 0, 0
    start, end = find_header(rows, None)
    return (titles, titles) if start == end or _is_layout(rows[start:end], rows[end:]) else (start, end)


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row is one cell that is merged across the table."""
    if row.filled > 1 or not row.spans or all(other.filled == 1 for other in below):
        return False
    return all(row.start <= other.start and row.end >= len(other.cells) for other in below)


def _is_layout(header: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether what may be a header is content, as in an address block, a cover page or a form."""
    if any(row.filled > 1 and all(map(_LEGEND.fullmatch, filter(None, row.cells))) for row in below[:1]):
        return True  # The labels are printed below their values.
    last = header[-1]
    if len(header) > 1:
        return False
    if last.filled > 1 and last.cells[0].endswith(":") and any(row.cells[0].endswith(":") for row in below):
        return True
    is_pairs = max(len(row.cells) for row in (last, *below)) == 2
    return is_pairs and header_score(last, below) <= 0 and not are_usual_names(last.cells)


def _is_form(rows: Sequence[Row], width: int) -> bool:
    wide = [row for row in rows if row.filled > 1]
    if width == 2:  # Two blocks of text side by side are not a label and its value.
        return not any("\n" in row.cells[0] or _LEGEND.fullmatch(row.cells[0]) for row in wide)
    return is_form(wide)


def is_form(rows: Sequence[Row]) -> bool:
    """Whether every other column holds labels, as in "Name:", "Ann", "Date:", "1 May"."""
    wide = [row for row in rows if row.filled > 1]
    return len(wide) > 1 and all(cell.endswith(":") for row in wide for cell in row.cells[::2])


def _with_split_columns_joined(header: list[Row], body: list[Row]) -> list[Row]:
    """Join the columns under one merged name, if they hold one value and its signs, as in "$", "(5", ")"."""
    names = column_names(header, max(header[-1].end, *(len(row.cells) for row in header + body)), merged=True)
    groups: list[range] = []
    for name, same in groupby(range(len(names)), names.__getitem__):
        columns = list(same)
        group = range(columns[0], columns[-1] + 1)
        parts = (row.cells[group.start : group.stop] for row in body)
        if name and all(sum(cell != "" and not is_sign(cell) for cell in part) < 2 for part in parts):
            groups.append(group)
        else:
            groups += (range(at, at + 1) for at in group)
    if len(groups) == len(names):
        return header + body
    moved = [index for index, group in enumerate(groups) for _ in group]
    joined = []
    for row in header + body:
        cells = ["".join(row.cells[g.start : g.stop]) for g in groups[: moved[len(row.cells) - 1] + 1]]
        merges = (
            Merge(top, bottom, moved[start], moved[min(end, len(moved)) - 1] + 1)
            for top, bottom, start, end in row.merges
        )
        joined.append(row._replace(cells=cells, merges=tuple(merges)))
    return joined
