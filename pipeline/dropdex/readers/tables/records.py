"""Makes records, whose fields name their values, the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dropdex.model.content.blocks import Block, Link, TableHead
from dropdex.readers.tables.rows import TableLocation

_BATCH_ROWS = 500  # So many records are seen before the columns are fixed, since the first may lack keys.
_BATCH_CHARACTERS = 1 << 20  # A batch of long records ends sooner, to bound memory.
_MAX_COLUMNS = 500  # Records whose keys keep changing are not a table.

_Column = tuple[str, int]  # A key, and how often it came before in the same record.


class Field(NamedTuple):
    name: str
    text: str
    links: tuple[Link, ...] = ()


class Record(NamedTuple):
    fields: Sequence[Field]
    under: tuple[str, ...] = ()  # Titles that apply to this record alone, below the open sections.
    line: int | None = None
    array: int | None = None  # The same for the records of one table. None for one that stands alone.


def record_blocks(rows: Iterable[Record], location: TableLocation) -> Iterator[Block]:
    """Keys name their values exactly, so none of the table model's detection of headers and sections applies."""
    columns: dict[_Column, None] = {}
    head, last_array = None, None
    for array, group in groupby(rows, lambda row: row.array):
        if array is None:
            yield from (_block(row, location) for row in group)
            continue
        if array != last_array:
            columns, head, last_array = {}, None, array
        for batch in _batches(group):
            records = list(map(_by_column, batch))
            for record in records:
                if len(columns) <= _MAX_COLUMNS:
                    columns |= dict.fromkeys(record)
            if len(columns) > _MAX_COLUMNS:
                yield from (_block(row, location) for row in batch)
                continue
            if head is None or len(columns) > len(head.columns):
                head = TableHead(tuple(name for name, _ in columns), continues=head is not None)
            for row, record in zip(batch, records, strict=True):
                yield _block(row, location, head, tuple([record.get(column, "") for column in columns]))


def _batches(rows: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(field.text) for field in row.fields)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _by_column(row: Record) -> dict[_Column, str]:
    record = {(field.name, 0): field.text for field in row.fields}
    if len(record) < len(row.fields):
        record, seen = {}, Counter[str]()
        for name, text, _ in row.fields:
            record[name, seen[name]] = text
            seen[name] += 1
    return record


def _block(
    row: Record, location: TableLocation, head: TableHead | None = None, values: tuple[str, ...] = ()
) -> Block:
    cells = tuple([field[:2] for field in row.fields])
    links = tuple([link for field in row.fields for link in field.links])
    headings = location.headings + row.under
    return Block("row", "", cells, headings, location.page, location.sheet, row.line, head, values, "", links)
