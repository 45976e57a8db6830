"""Turns a table's rows into blocks. Each is found by its labels, and read as a row of a grid if they are in doubt."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, groupby

from dropdex.model.content.blocks import DITTO, GAP, Block, Shown, TableHead
from dropdex.model.content.grids import line_of
from dropdex.readers.tables import proof
from dropdex.readers.tables.checks import Doubt, Shape
from dropdex.readers.tables.columns import SHARED, Columns, clipped
from dropdex.readers.tables.grid import Row, RowStream
from dropdex.readers.tables.headers import MAX_NAME, column_names
from dropdex.readers.tables.kinds import kind
from dropdex.readers.tables.leads import BANNER, HEAD, LABEL, NAMES, Lead
from dropdex.readers.tables.notes import without_notes
from dropdex.readers.tables.thresholds import LABEL_LOOKAHEAD, MAX_TITLE, SAMPLE_ROWS
from dropdex.readers.tables.tops import Top
from dropdex.text.cells import kind as cell_kind
from dropdex.text.cleaning import squeeze
from dropdex.text.secrets.fields import test_for
from dropdex.text.vocabulary import TOTAL, split_unit

_OPEN_HEADINGS = 2  # A caption that repeats one of so many last headings is not added again.
_MAX_LINE = 1_000  # In characters. A longer name is a note. A longer row above the header can be sliced.
_GROUP_DEPTH = 3  # In columns whose values are typed once, as for a region, a year and a quarter.


@dataclass(frozen=True)
class TableLocation:
    """A table's location. `numbered` is true for sheets and CSV files, where users can see row numbers."""

    headings: tuple[str, ...] = ()
    page: int | None = None
    sheet: str | None = None
    numbered: bool = False

    @property
    def in_workbook(self) -> bool:
        return self.numbered and self.sheet is not None

    def titled(self, caption: str, unit: str) -> "TableLocation":
        """Brackets tell the unit from a section."""
        titles = (caption, unit and f"({unit})")
        added = (title for title in titles if title and title not in self.headings[-_OPEN_HEADINGS:])
        return replace(self, headings=(*self.headings, *added))

    def line(self, text: str, row: Row | None = None) -> Block:
        number, links = (row.number if self.numbered else None, row.links) if row else (None, ())
        if row and row.hidden:
            text = f"[{row.hidden[-1].what.label}] {text}"
        return Block("line", text, (), self.headings, self.page, self.sheet, number, links=links)


class Writer:
    """Makes the blocks of one table. No cell is dropped."""

    def __init__(self, top: Top, body: Iterable[Row], location: TableLocation, head: TableHead) -> None:
        self._top, self._location, self._body = top, location, RowStream(body)
        shape = self._shape = Shape(top.header, self._body.peek(SAMPLE_ROWS))
        self._below: list[Row] = []  # The notes, once the body has been read.
        if location.in_workbook and not top.form:
            self._body = RowStream(without_notes(self._body, shape, self._below))
            if (sample := self._body.peek(SAMPLE_ROWS)) != shape.sample:
                shape = self._shape = Shape(top.header, sample)
        self._levels = shape.levels(top)
        doubt = max(
            shape.doubt(top, self._levels), proof.doubt(shape, top) if location.in_workbook else Doubt.NONE
        )
        self._is_grid, self.unsure = doubt > Doubt.NONE, doubt >= Doubt.HEADER
        self.for_next = top.for_next(shape.notes, not self.unsure)
        self._titles, earlier = top.main_titles, top.earlier or Top()
        over = [row for row in self._titles if row.start > shape.edge]
        header = [*over, *top.header] if self.unsure and top.header else top.header
        proved = None if self.unsure or top.marked else shape.names
        merged = top.marked or any(row.spans for row in header)
        names = proved or column_names(header, shape.width, merged=merged)
        # A note in the header is given once, since a name is repeated with every row.
        self._notes = [name for name in dict.fromkeys(names) if len(name) > _MAX_LINE]
        names = [clipped(name, MAX_NAME) if len(name) > _MAX_LINE else name for name in names]
        guessed = doubt is Doubt.HEADER and not over
        head = replace(head, columns=tuple(names) or ("",) * shape.width)
        head = replace(head, unsure=self.unsure and not guessed, guessed_header=guessed)
        # The table above may go on here.
        again = earlier.header if self.unsure or not top.header or not (earlier.marked or top.titles) else ()
        above = [*again, *over, *(row for row in self._titles if row.filled > 1), *top.header]
        self._columns = Columns(shape, above, head, location.numbered)
        self._unused = set(compress(count(), self._columns.head.columns))
        lines = [*(clipped(line, MAX_TITLE) for line in top.lines), *map(self._title_line, earlier.titles)]
        self._title = "\n".join([*lines, *map(self._title_line, self._titles)])
        lines += (self._columns.line(row, is_name=True, clip=True) for row in again)
        self._lead = Lead([*lines, GAP] if earlier.titles or again else lines)
        self._as_found = Shown("", f"{self._title}\n", as_found=True) if self._title else None
        self._opening: Shown | None = None  # The header, until a row has shown it.

    def blocks(self) -> Iterator[Block]:
        top, shape, lead = self._top, self._shape, self._lead
        yield from map(self._location.line, self._notes)
        yield from map(self._title_block, top.titles)
        names = "".join(f"{self._columns.line(row, is_name=True)}\n" for row in top.header)
        self._opening = Shown(names, lead.text, begins=not top.titles)
        for row in top.header:
            lead.count(row, self._columns.line(row, is_name=True, clip=True), HEAD)
        links = tuple(link for row in top.header for link in row.links)
        repeated = [row.cells for row in top.header if row.filled > 1]
        previous, figure = shape.sample[0].number if shape.sample else 0, max(shape.figures, default=-1)
        for at, row in enumerate(self._body):
            cells, apart, previous = row.cells, row.number > previous + shape.step, row.number
            # Printed reports repeat the header on each page. Below other names, it begins a part.
            if cells in repeated and all(part.level != NAMES for part in lead.parts):
                continue
            if links:  # A header gives no block.
                row, links = row._replace(links=links + row.links), ()
            level = self._levels[at] if at < len(self._levels) else None
            # These cheap checks spare most rows the look ahead.
            is_odd = apart or row.bold or (0 <= figure < len(cells) and cells[figure][:1].isalpha())
            if at >= len(self._levels) and (
                is_odd or row.merges or (self._is_grid and (lead.parts or row.filled == 1))
            ):
                level = self._late_level(row, apart)
            yield self._in_grid(row, level, apart) if self._is_grid else self._labelled(row)
        for row in self._below:
            yield replace(self._location.line(" | ".join(filter(None, row.cells)), row), topic=self._title)
        if self._unused:  # The names of columns without values are often notes. A grid has shown them.
            unused = " | ".join(self._columns.head.columns[at] for at in sorted(self._unused))
            shown = Shown("", lead.head) if self._is_grid and not self._opening else None
            yield replace(self._location.line(unused), shown=shown, topic=self._title if shown else "")

    def _late_level(self, row: Row, apart: bool) -> int | None:
        """The table becomes a grid at its first irregular row."""
        level, columns = (
            self._shape.level(row, self._body.peek(LABEL_LOOKAHEAD), apart, self._top),
            self._columns,
        )
        if level is not None and not self._is_grid:
            self._lead.count(row, "", None)
            self._is_grid, self._opening = True, Shown(self._lead.text, begins=True)
        if level == NAMES and not columns.head.unsure:
            columns.head = replace(columns.head, unsure=True, continues=True)
        return level

    def _title_line(self, row: Row) -> str:
        return clipped(squeeze(self._location.line(row.text, row).text), MAX_TITLE)

    def _title_block(self, row: Row) -> Block:
        block, lead = self._location.line(row.text, row), self._lead
        shown = Shown("", lead.text, begins=row is self._top.titles[0], as_found=True)
        line = self._title_line(row)
        if self._is_grid and (row.filled > 1 or row.start > self._shape.edge):
            shown = replace(shown, text=self._columns.line(row, is_name=True), as_found=False)
            line = self._columns.line(row, is_name=True, clip=True)
            if len(row.text) > _MAX_LINE:
                places = tuple(self._columns.places[at] for at in compress(count(), row.cells))
                cells = tuple(("", cell) for cell in row.cells if cell)
                block, shown = (
                    replace(block, kind="row", text="", cells=cells),
                    replace(shown, columns=places),
                )
        lead.count(row, line, HEAD if row in self._titles else None)
        return replace(block, topic=self._title, shown=shown)

    def _labelled(self, row: Row) -> Block:
        values = shown = self._columns.values(row)
        if row.merges and (shared := self._columns.shared(row)):
            shown = tuple(
                value + SHARED * (at in shared) for at, value in zip(self._columns.kept, values, strict=True)
            )
        pairs = zip(self._columns.head.columns, shown)  # noqa: B905 (the lengths are equal, and `strict` is slow)
        cells = tuple(compress(pairs, values))
        if self._top.form or row.hidden or len(cells) == 1:
            labels = row.labels()
            fields = self._fields(row, values, named=False)
            cells = tuple([(_marked(name, labels.get(at)), value) for at, name, value in fields])
        return self._block(row, cells, values, self._as_found, self._title)

    def _in_grid(self, row: Row, level: int | None, apart: bool) -> Block:
        lead, columns, once = self._lead, self._columns, self._shape.typed_once
        is_lone = columns.is_lone(row)
        is_total = not is_lone and TOTAL.match(row.cells[row.start])
        if level is None and once is not None and row.filled > 1:
            first = next((at for at in range(once, once + _GROUP_DEPTH) if any(row.cells[at : at + 1])), None)
            level = None if first is None else 2 * first + 1
        # A label that states a unit holds for all the labelled parts below it.
        if level == LABEL and split_unit(row.text)[1] and any(map(columns.is_lone, self._body.peek(1))):
            level = BANNER
        if level is not None and level > HEAD:
            lead.close(level)
            # A label between a record and a blank row may name the rows above it.
            is_last = row.filled == 1 and any(
                below.number > row.number + self._shape.step for below in self._body.peek(1)
            )
            level = None if is_last and not (apart or lead.follows_part) else level
        values = columns.values(row)
        fields = self._fields(row, values, named=level == LABEL and not (apart or row.bold or row.spans))
        for part in lead.parts:
            if part.is_record:
                at, value = part.level // 2, part.row.cells[part.level // 2]
                fields = sorted([*fields, (at, columns.head.columns[columns.kept.index(at)], value)])
                is_certain = at == once and "".join(row.cells[at + 1 : at + 2]) in self._shape.cycle
                if is_certain and not (is_total or apart or part.row.hidden):
                    row = row._replace(cells=[*row.cells[:at], value, *row.cells[at + 1 :]])
            elif not is_lone and self._renames(part.row, part.level):
                fields = [
                    (at, _renamed(name, part.row.cells[at : at + 1]), value) for at, name, value in fields
                ]
        blank = f"{line_of([''] * len(columns.places))}\n" if apart else ""
        line = columns.line(row)
        places = (0,) * len(fields) if is_lone else tuple([columns.places.get(at, 0) for at, _, _ in fields])
        shown = Shown(blank + line, lead.text, False, places)
        if opening := self._opening:
            shown, self._opening = replace(opening, text=opening.text + shown.text, columns=places), None
        lead.count(row, line if level is None else columns.line(row, clip=True), level)
        labels = [clipped(squeeze(part.row.text), MAX_TITLE) for part in lead.parts if not part.is_record]
        topic = "\n".join([self._title, *labels]).lstrip() if labels else self._title
        if is_total and once is None:
            lead.close(LABEL)
        return self._block(row, tuple([field[1:] for field in fields]), values, shown, topic)

    def _renames(self, row: Row, level: int) -> bool:
        """New names above figures find the rows below. So does a name that makes secrets of their values."""
        is_likely = level == NAMES and self._shape.words(row) and len(set(row.cells)) == len(row.cells)
        return row.filled > 1 and bool(is_likely or any(map(test_for, row.cells)))

    def _fields(self, row: Row, values: Sequence[str], named: bool) -> list[tuple[int, str, str]]:
        """The column, the name and the value of each filled cell. `named`: a first cell alone has a name too."""
        if self._columns.is_lone(row) and not (
            named or self._shape.is_list or kind(row.cells[-1]) == "number"
        ):
            return [(row.start, "", row.cells[-1])]  # It may be a label or a note.
        if not self._top.form:
            columns = self._columns
            fields = compress(zip(columns.kept, columns.head.columns, values, strict=True), values)
            # Columns of the same name have a merged cell once.
            return [next(same) for _, same in groupby(fields, lambda f: f[1:])] if row.spans else list(fields)
        found: list[tuple[int, str, str]] = []
        for at, label, value in zip(count(0, 2), row.cells[::2], [*row.cells[1::2], ""]):
            if value and len(label) <= MAX_NAME:
                found.append((at + 1, squeeze(label).rstrip(": "), value))
            else:
                found += ((column, "", cell) for column, cell in enumerate((label, value), at) if cell)
        return found

    def _block(
        self,
        row: Row,
        cells: tuple[tuple[str, str], ...],
        values: tuple[str, ...],
        shown: Shown | None,
        topic: str,
    ) -> Block:
        if self._unused and (self._is_grid or cells[0][0] or len(cells) > 1):
            self._unused.difference_update(compress(count(), values))
        place, head = self._location, self._columns.head
        where = place.headings, place.page, place.sheet, row.number if place.numbered else None
        if row.merges and (merged := {merge.start for merge in row.merges if merge.top < row.number}):
            pairs = zip(self._columns.kept, values, strict=True)
            values = tuple(
                DITTO * (at in merged and cell_kind(value) == "figure") + value for at, value in pairs
            )
        return Block("row", "", cells, *where, head, values, topic, row.links, shown=shown)


def _renamed(name: str, later: Sequence[str]) -> str:
    return name if test_for(name) or not any(later) else squeeze(later[0])[:MAX_NAME]


def _marked(name: str, label: str | None) -> str:
    return name if not label else f"[{label}] {name}" if name else label
