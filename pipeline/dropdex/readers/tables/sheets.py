"""Reads the tables of a sheet or a CSV file as a stream. Finds where one ends and the next begins."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from dropdex.model.content.blocks import Block, TableHead
from dropdex.readers.tables.checks import Shape
from dropdex.readers.tables.embedded import is_form
from dropdex.readers.tables.grid import Row, RowStream, is_apart
from dropdex.readers.tables.headers import find_header, header_score, is_upper
from dropdex.readers.tables.kinds import are_usual_names, column, could_be_names, kind
from dropdex.readers.tables.proof import is_named_list
from dropdex.readers.tables.regions import regions
from dropdex.readers.tables.rows import TableLocation, Writer
from dropdex.readers.tables.thresholds import (
    JUDGED_COLUMNS,
    MAX_LATER_NAME,
    MAX_TITLES,
    MIN_PATTERN,
    SAMPLE_ROWS,
)
from dropdex.readers.tables.tops import Top, caption_and_unit
from dropdex.text.vocabulary import is_caption

_HEAD_CHARACTERS = 1 << 20  # A sample of long rows ends sooner, to bound memory.
_LOOKAHEAD = 12  # In rows. They show whether another table begins: titles, a header and some data.
_MAX_GUESSED_NAME = 40  # In characters, where no figures show that the row is a header.
_HEADER_CANDIDATES = 3  # In rows. The names may stand below two rows of groups.


def sheet_blocks(
    rows: Iterable[Row],
    location: TableLocation,
    header: bool | None = None,
    details: dict[str, str] | None = None,
) -> Iterator[Block]:
    """No cell is dropped. If `header` is set, the rows are one table."""
    above: Writer | None = None
    for region in regions(rows) if header is None else [rows]:
        stream, known, table, is_prose = RowStream(region), None, None, False
        while head := _head(stream, whole=header is not None, known=known):
            is_lone = location.in_workbook and header is None and all(row.filled == 1 for row in head)
            if is_prose := is_lone and (is_prose or not is_named_list(head)):
                end = max(len(head) - MAX_TITLES, 1) if stream.peek(1) else len(head)  # A table may follow.
                yield from (location.line(row.text, row) for row in head[:end])
                stream.put_back(head[end:])
                known = None
                continue
            if header is None and (is_form(head) or (table and _are_labelled_values(head, table))):
                yield from Writer(Top(form=True), head, location, TableHead(())).blocks()
                known = None
                continue
            earlier = (above.for_next if table else Top()) if above else None
            table = _Table(head, header, known)
            top = Top(table.titles, table.header, marked=header is not None, earlier=earlier)
            described = TableHead((), *table.caption_and_unit())
            above = Writer(top, table.body(stream, alone=header is not None), location, described)
            if above.unsure and table.header and header is None and details is not None:
                details.setdefault("header", f"row {table.header[-1].number} (guessed)")
            yield from above.blocks()
            known = table.next_header


def _head(stream: RowStream, *, whole: bool, known: int | None) -> list[Row]:
    """Take the rows in which to look for the header. Stop at the end of a table, or the next would mislead."""
    head: list[Row] = []
    size = block = 0
    for row in stream:
        if head and not whole and is_apart(head[-1], row):
            if head[-1].number > known if known is not None else _is_table(head[block:]):
                stream.put_back([row])
                break
            block = len(head)
        head.append(row)
        size += sum(map(len, row.cells)) + len(row.cells)
        if len(head) >= SAMPLE_ROWS or (size > _HEAD_CHARACTERS and len(head) >= MIN_PATTERN):
            break
    return head


def _is_table(block: Sequence[Row]) -> bool:
    """Whether rows without a blank row are a table, and not the titles and notes above one."""
    wide = [row for row in block if row.filled > 1]
    if len(wide) < 2 or any(row.cells[row.start].endswith(":") or row.cells[0][:1] == "#" for row in wide):
        return False
    if max(row.filled for row in wide) == 2:
        values = {kind(row.cells[-1]) for row in wide[1:]}
        return len(values) == 1 and len(wide) >= MIN_PATTERN and header_score(wide[0], wide[1:]) > 0
    if len(wide) >= MIN_PATTERN and len({row.filled for row in wide}) == 1:
        return True
    return not could_be_names(wide[-1].cells) and any(
        header_score(row, wide[index + 1 :]) > 0 for index, row in enumerate(wide[:_HEADER_CANDIDATES])
    )


def _are_labelled_values(rows: Sequence[Row], above: "_Table") -> bool:
    """Whether two plain columns below a table are a block such as "Bank, Barclays" and "Account, 1234"."""
    if len(rows) > _LOOKAHEAD or any(row.bold or len(row.cells) != 2 or row.filled != 2 for row in rows):
        return False
    mixed = len({kind(row.cells[1]) == "text" for row in rows[1:]}) > 1
    figures = all(kind(row.cells[1]) == "number" for row in rows)
    return mixed or figures or (len(rows) == 2 and any(row.bold for row in above.header))


class _Table:
    def __init__(self, head: list[Row], header: bool | None, known: int | None) -> None:
        """`known` is the number of a row that was found to be a header when the previous table ended."""
        start, end = find_header(head, header)
        if start == end and known is not None:
            start, end = find_header(head, True)
        self.titles, self.header, self._sample = head[:start], head[start:end], head[end:]
        self.next_header: int | None = None
        self._body = Shape(self.header, self._sample)

    def caption_and_unit(self) -> tuple[str, str]:
        """Text above one column may be about that column alone. A unit often stands at the right edge."""
        edge = max([self._body.edge, *(row.start for row in self._body.records[:1])])
        right = (row for row in self.titles if row.end >= self._body.width and not row.has_jump)
        # A link or a remark may stand far to the right of a title.
        alone = (row for row in self.titles if row.start <= edge and not any(row.cells[row.start + 1 :][:2]))
        left = [Row(row.number, [text]) for row in alone if (text := row.cells[row.start]) not in row.jumps]
        caption, unit = caption_and_unit(left)
        if numbered := [at for at, row in enumerate(left) if is_caption(row.text)]:
            caption = caption_and_unit(left[numbered[-1] :])[0]
        return caption, unit or caption_and_unit(right)[1]

    def body(self, stream: RowStream, *, alone: bool) -> Iterator[Row]:
        """Take rows until another table begins, unless this one is `alone`."""
        stream.put_back(self._sample)
        body = self._body
        lone_is_odd = not body.is_list and sum(row.filled == 1 for row in self._sample) < _LOOKAHEAD
        first = previous = self._sample[0].number if self._sample else 0
        for row in stream:
            apart, previous = row.number > previous + body.step, row.number
            # Only a blank row or a title parts two tables. Other rows of names make one table unsure.
            odd = apart or (lone_is_odd and row.filled == 1)
            if odd and not alone and row.number > first and self._ends_at(row, stream, apart):
                stream.put_back([row])
                return
            yield row

    def _ends_at(self, row: Row, stream: RowStream, apart: bool) -> bool:
        """Whether another table, or its caption, begins at this row."""
        wider = apart and len(row.cells) > self._body.width
        if apart and row.filled == 2 and self._starts_pairs([row, *stream.peek(_LOOKAHEAD)]):
            return True
        if row.filled > 1 and not wider and not could_be_names(row.cells):
            return False
        window = [row, *stream.peek(_LOOKAHEAD)]
        titles = list(takewhile(lambda title: title.filled == 1, window[: MAX_TITLES + 1]))
        rows = window[len(titles) :]
        if len(titles) > MAX_TITLES or len(rows) < 2 or (titles and self._is_note(titles, rows[0], apart)):
            return False
        rows = rows[: next((at for at in range(2, len(rows)) if is_apart(rows[at - 1], rows[at])), None)]
        if is_apart(rows[0], rows[1]) and not titles:
            return False
        repeated = self.header and all(a.cells == b.cells for a, b in zip(self.header, rows, strict=False))
        if repeated and not titles:
            return False
        grouped = len(rows) > 2 and is_upper(rows[0], rows[1], min(other.start for other in rows))
        for at in range(1 + grouped):
            if self._is_header(rows[at], rows[at + 1 :], apart, bool(titles)):
                self.next_header = rows[at].number
                return True
        return apart and self._has_other_shape(rows, bool(titles))

    def _starts_pairs(self, window: Sequence[Row]) -> bool:
        """Whether a block such as "VAT rate, 20" and "Shipping, 15" follows a wider table whose rows are all full."""
        edge, width = self._body.edge, self._body.width
        pairs = list(takewhile(lambda row: (row.start, len(row.cells)) == (edge, edge + 2), window))
        above = [row for row in self._sample if row.number < window[0].number]
        return (
            width > edge + 2
            and len(pairs) > 1
            and len(above) > 1
            and all(len(row.cells) == width for row in above)
            and all(kind(row.cells[edge]) == "text" for row in pairs)
            and all(row.filled == 1 for row in window[len(pairs) :][:1])
        )

    def _is_note(self, titles: Sequence[Row], below: Row, apart: bool) -> bool:
        """Whether the first title belongs to this table, because the next one's caption follows a blank row."""
        if any(is_apart(*pair) for pair in pairwise(titles)):
            return not apart or is_apart(titles[0], titles[1])
        return not apart and is_apart(titles[-1], below)

    def _is_header(self, row: Row, below: Sequence[Row], apart: bool, titled: bool) -> bool:
        names = [cell for cell in row.cells if cell]
        if not could_be_names(names) or len(names) < 2:
            return False
        sample = [other.cells for other in self._sample if other.number < row.number]
        seen = any(cell in column(sample, at) for at, cell in enumerate(row.cells[:JUDGED_COLUMNS]) if cell)
        shared = any(a == b != "" for old in self.header for a, b in zip(old.cells, row.cells, strict=False))
        if shared and not seen:
            return True
        score = header_score(row, below)
        if any(kind(name) != "text" for name in names):  # Years and dates are more often values than names.
            periods = any(kind(name) in ("year", "date") for old in self.header for name in old.cells)
            columns = (
                column(sample, at)
                for at, cell in enumerate(row.cells[:JUDGED_COLUMNS])
                if kind(cell) == "date"
            )
            out_of_place = any(values and "date" not in map(kind, values) for values in columns)
            marked = periods or out_of_place or (row.bold and not below[0].bold)
            return score > 0 and not seen and (titled or marked)
        if score < 0 or len(row.cells) < len(below[0].cells) or max(map(len, names)) > MAX_LATER_NAME:
            return False
        if row.bold and not below[0].bold:
            return True
        distinct = len(set(names)) == len(names) or row.start > below[0].start
        if not distinct or (seen and not (titled and score > 1)):
            return False
        if score > 0:
            return titled or len({name[0].islower() for name in names}) == 1
        if not apart or max(map(len, names)) > _MAX_GUESSED_NAME:
            return False
        if are_usual_names(names) and not any(map(are_usual_names, (*sample, *(r.cells for r in below)))):
            return True
        # Words under the columns of figures show that the row is not one of this table's.
        words = any(at < len(row.cells) and row.cells[at] for at in self._body.figures)
        return words and (titled or len(below) > 1)

    def _has_other_shape(self, rows: Sequence[Row], titled: bool) -> bool:
        """Whether the rows fill other columns than all rows of this table do."""
        sample = [row for row in self._sample if row.filled > 1 and row.number < rows[0].number]
        own = {(row.start, row.end) for row in (*self.header[-1:], *sample)}
        other = {(row.start, row.end) for row in rows}
        if rows[0].filled > 2 and not could_be_names(rows[0].cells):
            return False
        if min(end for _, end in other) > self._body.width:
            return True
        return len(own) == len(other) == 1 and own != other and (titled or could_be_names(rows[0].cells))
