"""Reads a table inside a document, whose bounds are known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby

from dropdex.model.blocks import Block, TableHead
from dropdex.readers.tables import marks, statements
from dropdex.readers.tables.grid import Cell, Merge, Row, cleaned, lay_out, links_of
from dropdex.readers.tables.headers import column_names, find_header, header_end, header_score
from dropdex.readers.tables.rows import Body, TableLocation, caption_and_unit, form_blocks, with_header_links
from dropdex.readers.tables.thresholds import LABEL_LOOKAHEAD, SAMPLE_ROWS
from dropdex.text.cells import YEAR, is_sign
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import split_unit

_MAX_MARKER = 4  # In characters.
_LEGEND = re.compile(r"\(.{12,}\)", re.S)
# A second line, a label with its value, a line to sign on, or a long number that is not a year.
_CONTENT = re.compile(rf"\n.*\n|\w: \S|___|\b(?!{YEAR}\b)\d{{4}}")


@dataclass(frozen=True)
class Table:
    """Rows are laid out as in HTML: a position that a span covers is not repeated."""

    rows: Sequence[Sequence[Cell | str]]
    # Only from a reader that had to work out the table, as in a PDF. No titles are then looked for above it.
    header_rows: int | None = None
    _: KW_ONLY
    caption: str = ""
    unit: str = ""
    continues: bool = False  # These are more rows of the file's previous table.
    lost_rows: bool = False  # The file hides some of its rows, which are not among these.
    under: tuple[str, ...] = ()  # Titles that apply to this table alone, below the open sections.


def blocks(table: Table, location: TableLocation, header: bool | None = None) -> Iterator[Block]:
    """No cell is dropped: each becomes a value, a column name or part of a line of text. `header` is the setting."""
    cells = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    if table.header_rows is not None:
        return _blocks(table, lay_out(cells), table.header_rows, location)
    filled = [row for row in cells if any(cell.text for cell in row)]
    width = max((sum(cell.colspan for cell in row) if row[1:] else 1 for row in filled), default=0)
    if width > 1 and header is None and marks.is_form(filled):
        rows = [
            Row(0, texts, links=links_of(row))
            for row in filled
            if (texts := cleaned([cell.text for cell in row]))
        ]
        caption, unit = _titles(table)
        return form_blocks(
            rows,
            location.titled(caption, unit),
            TableHead(("", ""), caption, unit, lost_rows=table.lost_rows),
        )
    if width == 1 and len(filled) > 1 and filled[0][0].header and not filled[-1][0].header:
        return _blocks(table, lay_out(filled), int(header is not False), location)
    if len(filled) < 2 or width < 2:
        return _as_text(table.caption, filled, location)
    stated = marks.header_rows(cells) or statements.header_rows(cells) or _bold_header(cells)
    stated = 0 if header is False else stated or (1 if header else None)
    names = cells[stated - 1] if stated else []
    return _blocks(
        table, lay_out([statements.with_signs_joined(row, names) for row in cells]), stated, location
    )


def _titles(table: Table) -> tuple[str, str]:
    """The caption and the unit, which the caption may hold."""
    caption = squeeze(table.caption)
    rest, unit = split_unit(caption)
    return (rest, unit) if table.unit in ("", unit) else (caption, squeeze(table.unit))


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


def _blocks(table: Table, rows: list[Row], stated: int | None, location: TableLocation) -> Iterator[Block]:
    if not rows:
        return
    start, end = _header(rows[:SAMPLE_ROWS], stated)
    titles, header, body = rows[:start], rows[start:end], with_header_links(rows[start:end], rows[end:])
    caption, unit = caption_and_unit(titles)
    own_caption, own_unit = _titles(table)
    caption = ", ".join(dict.fromkeys(filter(None, (own_caption, caption))))
    unit = own_unit or unit
    location = location.titled(caption, unit)
    yield from (location.line(title.text, title) for title in titles)
    width = max(len(row.cells) for row in rows[start:])
    head = TableHead(("", ""), caption, unit, table.continues, table.lost_rows)
    if not header and stated != 0 and _is_form(body, width):
        yield from form_blocks(body, location, head)
        return
    if header:
        width = max(width, header[-1].end)
    merged = stated is not None or any(row.spans for row in header)
    names = column_names(header, width, merged=merged)
    if any(row.spans for row in header):
        names, body = _join_split_columns(names, body)
    writer = Body(replace(head, columns=tuple(names)), location, body[:SAMPLE_ROWS])
    repeated = [row.cells for row in header if row.filled > 1]
    for index, row in enumerate(body):
        if row.filled == 1:
            yield writer.lone(row, body[index + 1 : index + 1 + LABEL_LOOKAHEAD], apart=False)
        elif row.cells not in repeated:
            yield writer.record(row)
    yield from writer.unused_names()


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
    content = sum(_CONTENT.search(cell) is not None for cell in last.cells)
    doubtful = content or max(len(row.cells) for row in (last, *below)) == 2
    return bool(doubtful) and header_score(last, below) <= 0


def _is_form(rows: Sequence[Row], width: int) -> bool:
    wide = [row for row in rows if row.filled > 1]
    if width == 2:  # Two blocks of text side by side are not a label and its value.
        return not any("\n" in row.cells[0] or _LEGEND.fullmatch(row.cells[0]) for row in wide)
    return is_form(wide)


def is_form(rows: Sequence[Row]) -> bool:
    """Whether every other column holds labels, as in "Name:", "Ann", "Date:", "1 May"."""
    wide = [row for row in rows if row.filled > 1]
    return len(wide) > 1 and all(cell.endswith(":") for row in wide for cell in row.cells[::2])


def _join_split_columns(names: list[str], body: list[Row]) -> tuple[list[str], list[Row]]:
    """Join the columns under one merged name, if they hold one value and its signs, as in "$", "(5", ")"."""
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
        return names, body
    moved = [index for index, group in enumerate(groups) for _ in group]
    joined = []
    for row in body:
        cells = ["".join(row.cells[g.start : g.stop]) for g in groups[: moved[len(row.cells) - 1] + 1]]
        merges = (
            Merge(top, bottom, moved[start], moved[min(end, len(moved)) - 1] + 1)
            for top, bottom, start, end in row.merges
        )
        joined.append(row._replace(cells=cells, merges=tuple(merges)))
    return [names[group.start] for group in groups], joined
