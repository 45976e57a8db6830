"""Streams a JSON text as rows, with only one record in memory."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

import msgspec

from dropdex.readers.document import ParsedFile, Source, check_nesting, check_rows
from dropdex.readers.formats.data.json import records
from dropdex.readers.formats.data.json.records import Fields, Flattener
from dropdex.readers.items import Field, Record

# Objects become tuples of pairs, so that a repeated key loses nothing; numbers stay text.
DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
# White space, comments, and the Markdown code fence around text pasted from a chat.
BLANK = re.compile(r"(?:[\s\0\x1a\x1e\ufeff]++|(?://|```)[^\n]*+|/\*.*?\*/)*+", re.S)
_WINDOW = 1 << 16  # The most characters that are parsed into objects at once.
_MAX_CELLS = 1_000
_LABEL_CELLS = 50  # How many of an object's fields are searched for its id.
_COMMA = re.compile(r"\s*+,\s*+")
_OPENING = re.compile(r'\{\s*+"[^"]{0,99}+"|.')  # Of a record: its bracket, and its first key.
_CUTS = 8  # How many openings are tried as the end of a run of records. Nested objects may open alike.
_PAUSE = 100  # In records. So many are counted singly after a run could not be.
_COLUMNS = re.compile(rf'"(?:{records.COLUMN_KEYS.pattern})"\s*:\s*(?=\[)', re.I)


class _Place(NamedTuple):
    headings: tuple[str, ...] = ()
    label: tuple[Field, ...] = ()  # The fields that name the enclosing records.
    array: int | None = None


Walk = Generator[Record, None, int]  # Returns the position after the value.


class Parser:
    """Parses outer containers itself and passes each record to `json`."""

    def __init__(
        self,
        text: str | TextIO,
        source: Source,
        document: ParsedFile,
        line: int | None = None,
        dry_run: bool = False,
    ) -> None:
        self._text = text if isinstance(text, str) else ""
        self._unread: TextIO | None = None if isinstance(text, str) else text
        self._source, self._line, self._dry_run = source, line, dry_run
        self._flattener = Flattener(source, document)
        self._lines = self._columns = 0  # Lines and columns already discarded before `_text`.
        self._fields: Fields = []
        self._column_names: list[str] | None = None  # The last list of columns, for arrays of values.
        self._records = self._arrays = self._next_run = 0

    def position(self, error: json.JSONDecodeError) -> tuple[int, int]:
        return self._lines + error.lineno, error.colno + self._columns * (error.lineno == 1)

    def document(self) -> Iterator[Record]:
        at, place = self._skip(0), _Place(array=0 if self._line else None)
        while at < len(self._text):
            at = yield from (self._record(at, place, 0) if self._line else self._value(at, "", place, 0))
            at = self._skip(at)
            yield from self._flush(place)

    def _value(self, at: int, name: str, place: _Place, depth: int, label: tuple[Field, ...] = ()) -> Walk:
        """`label` names the object that the value is in."""
        if self._text.startswith(("{", "["), at):
            check_nesting(depth + 1, self._source.reading)
            if self._text[at] == "{":
                return (yield from self._object(self._skip(at + 1), name, place, depth))
            return (yield from self._array(self._skip(at + 1), name, place, depth, label))
        value, at = self._scalar(at)
        self._fields += self._flattener.scalar(value, name)
        return at

    def _object(self, at: int, name: str, place: _Place, depth: int) -> Walk:
        label: Fields = []
        while not self._text.startswith("}", at):
            key, at = self._key(at)
            if self._text.startswith("[", at):
                if records.COLUMN_KEYS.fullmatch(key):
                    self._column_names = (
                        records.column_names(_decoded(self._text, at)[0]) or self._column_names
                    )
                label = label or records.identity(self._fields[:_LABEL_CELLS], guess=place.array is not None)
                at = yield from self._value(at, records.join(name, key), place, depth + 1, tuple(label))
            else:
                if place.array is None and self._text.startswith("{", at):
                    label = label or records.identity(self._fields[:_LABEL_CELLS], guess=False)
                    yield from self._flush(place)
                at = yield from self._value(at, records.join(name, key), place, depth + 1)
            at = self._next_item(at, "}")
            if len(self._fields) >= _MAX_CELLS:
                yield from self._flush(place)
        return at + 1

    def _array(self, at: int, name: str, place: _Place, depth: int, label: tuple[Field, ...]) -> Walk:
        if place.array is None:
            self._arrays += 1
            # The file's own id is a heading, because its keys may also be keys of the records.
            titles = tuple(f"{field.name}: {field.text}" for field in label)
            inner, prefix = _Place((*titles, name) if name else titles, (), self._arrays), ""
        else:  # An array inside a long record, whose rows are named as those of a short record are.
            inner, prefix = place._replace(label=place.label + label), name
        columns, ragged, at = self._array_columns(at, name)
        scalars: Fields = []
        while not self._text.startswith("]", at):
            if self._text.startswith(("{", "["), at):
                yield from self._flush(place)
                if self._dry_run and self._records >= self._next_run:
                    at = self._count_run(at)
                at = yield from self._record(at, inner, depth + 1, prefix, columns, ragged)
            else:
                value, at = self._scalar(at)
                scalars += self._flattener.scalar(records.list_item(value), name)
            at = self._next_item(at, "]")
            if len(scalars) >= _MAX_CELLS:
                self._fields += records.listed(name, scalars)
                scalars = []
                yield from self._flush(place)
        self._fields += records.listed(name, scalars)
        return at + 1

    def _count_run(self, at: int) -> int:
        """Count a window of an array's records in one call, and return where the next one begins."""
        opening, end = _OPENING.match(self._text, at), at + _WINDOW // 2
        for _ in range(_CUTS):
            if not opening or (end := self._text.rfind(opening[0], at + 1, end)) < 0:
                break
            # This is valid only if the cut is between two items of this array.
            run = f"[{self._text[at:end]} 0]".replace("NaN", "0")
            with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
                items = msgspec.json.decode(run, type=list[msgspec.Raw])
                self._records += sum(memoryview(item)[0] in b"{[" for item in items)
                return end
        self._next_run = self._records + _PAUSE
        return at

    def _array_columns(self, at: int, name: str) -> tuple[list[str], bool, int]:
        """For an array of arrays: the column names, whether rows may be short, and where the rows begin."""
        if not self._text.startswith("[", at):
            return [], False, at
        first, end = _decoded(self._text, at)
        if self._column_names is None and not self._line:
            self._column_names = self._trailing_columns()
        fits = isinstance(first, list) and len(first) == len(self._column_names or ())
        if fits and records.ROW_KEYS.search(name):
            return self._column_names or [], False, at
        comma = _COMMA.match(self._text, end)
        if comma and records.is_header(first, _decoded(self._text, comma.end())[0]):
            return first, True, self._skip(comma.end())
        return [], False, at

    def _trailing_columns(self) -> list[str]:
        """Some exports list their columns after the rows."""
        tail = self._source.data[-_WINDOW:].decode(errors="replace")
        found = list(_COLUMNS.finditer(tail))
        return records.column_names(_decoded(tail, found[0].end())[0]) if len(found) == 1 else []

    def _record(
        self,
        at: int,
        place: _Place,
        depth: int,
        name: str = "",
        columns: Sequence[str] = (),
        ragged: bool = False,
    ) -> Walk:
        self._records += 1
        check_rows(self._records, self._source.reading)
        value, end = _decoded(self._text, at)
        if end == at:
            # The record is long, has comments or trailing commas, or is invalid. `_value` handles all three.
            end = yield from self._value(at, name, place, depth)
            yield from self._flush(place)
        elif not self._dry_run:
            for fields in self._flattener.rows(records.named(value, columns, ragged), name, depth):
                yield Record([*place.label, *fields], place.headings, self._line, place.array)
        return end

    def _flush(self, place: _Place) -> Iterator[Record]:
        if self._fields:
            fields, self._fields = self._fields, []
            yield Record([*place.label, *fields], place.headings, self._line, place.array)

    def _next_item(self, at: int, closer: str) -> int:
        at = self._skip(at)
        return at if self._text.startswith(closer, at) else self._expect(",", at)

    def _key(self, at: int) -> tuple[str, int]:
        if not self._text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a name in double quotes", self._text, at)
        key, at = self._scalar(at)
        return key, self._expect(":", self._skip(at))

    def _expect(self, mark: str, at: int) -> int:
        if not self._text.startswith(mark, at):
            raise json.JSONDecodeError(f"Expecting '{mark}'", self._text, at)
        return self._skip(at + 1)

    def _scalar(self, at: int) -> tuple[Any, int]:
        while True:
            try:
                return DECODER.raw_decode(self._text, at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not (self._unread and cut_off):
                    raise
                at = self._read_more(at)

    def _skip(self, at: int) -> int:
        """Return the next non-blank position. This may read more text, which invalidates earlier positions."""
        while True:
            end = found.end() if (found := BLANK.match(self._text, at)) else at
            if not self._unread or (end + _WINDOW < len(self._text) and not self._text.startswith("/*", end)):
                return end
            at = self._read_more(at)

    def _read_more(self, at: int) -> int:
        """Discard the text before `at` and read more. As one string, a file can take four times its size."""
        assert self._unread
        line_end = self._text.rfind("\n", 0, at)
        self._lines += self._text.count("\n", 0, at)
        self._columns = at - line_end - 1 + self._columns * (line_end < 0)
        more = self._unread.read(max(4 * _WINDOW, len(self._text) - at))
        self._text, self._unread = self._text[at:] + more, self._unread if more else None
        return 0


def _decoded(text: str, at: int) -> tuple[Any, int]:
    """A short, valid value and the position after it. Otherwise None and `at`."""
    for window in (_WINDOW // 32, _WINDOW):
        try:
            value, length = DECODER.raw_decode(text[at : at + window])
        except (json.JSONDecodeError, RecursionError):
            continue
        return value, at + length
    return None, at
