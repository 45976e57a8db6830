"""JSON and JSON Lines: each record is a row, and each value is named by its keys and kept as typed."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from dropdex.blocks import Block
from dropdex.errors import Problem, Unreadable
from dropdex.readers.cleaning import clean, squeeze
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source, check_nesting, check_rows
from dropdex.settings import Reading

# Objects become tuples of pairs, so that a repeated key loses nothing; numbers stay text.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
# Also comments, as in settings files, and the fence around an answer that was pasted from a chat.
_BLANK = re.compile(r"(?:[\s\0\x1a\x1e\ufeff]++|(?://|```)[^\n]*+|/\*.*?\*/)*+", re.S)
_WINDOW = 1 << 16  # The most that is parsed into objects at once.
_MOST_CELLS = 1_000

Cell = tuple[str, str]
Walk = Generator[Block, None, int]  # Ends with the position after the value.


def blocks(source: Source, document: Document) -> Iterator[Block]:
    stream = open_text(source, document)
    origin, limit = stream.tell(), source.reading.limits.rows
    by_line = _is_lines(stream)
    stream.seek(origin)
    if by_line:
        if source.data.count(b"\n") >= limit:
            check_rows(sum(1 for _ in islice(filter(str.strip, stream), limit + 1)), source.reading)
            stream.seek(origin)
        yield from _lines(stream, source.reading, document)
        return
    try:
        # A dry run, so that a refusal does not wait for the chunker.
        if source.data.count(b"{") + source.data.count(b"[") > limit:
            for _ in (parser := _Parser(stream, source.reading, dry=True)).document():
                pass
            stream.seek(origin)
        yield from (parser := _Parser(stream, source.reading)).document()
    except json.JSONDecodeError as error:
        line, column = parser.place(error)
        message = f"is not valid JSON ({error.msg.removesuffix(' at')}: line {line}, column {column})."
        raise Unreadable("corrupt", message, "Correct it, or copy it again if it was cut short.") from None


def is_json(source: Source) -> bool:
    """Whether a file that is not named as JSON parses as such."""
    stream = open_text(source, Document())
    origin = stream.tell()
    if _is_lines(stream):
        return True
    stream.seek(origin)
    try:
        for _ in _Parser(stream, source.reading, dry=True).document():
            pass
    except (json.JSONDecodeError, RecursionError):
        return False
    return True


def _is_lines(stream: TextIO) -> bool:
    """Whether the first lines are whole values each, allowing for a bad one among them."""
    parts = iter(lambda: stream.readline(16 * _WINDOW), "")
    lines = list(islice((line for line in parts if not _BLANK.fullmatch(line)), 4))
    whole = []
    for line in lines:
        try:
            whole.append(not line[0].isspace() and isinstance(_DECODER.decode(line), tuple | list))
        except (ValueError, RecursionError):
            whole.append(False)
    return len(lines) > 1 and (whole[0] or (sum(whole) > 1 and not lines[0].rstrip().endswith(("[", "{"))))


def _lines(stream: TextIO, reading: Reading, document: Document) -> Iterator[Block]:
    bad = []
    for number, line in enumerate(stream, 1):
        try:
            yield from list(_Parser(line, reading, number).document())
        except json.JSONDecodeError:
            bad.append(number)
            yield Block("line", squeeze(line), row=number)
    if bad:
        message = (
            f"has lines that are not valid JSON ({len(bad):,}, from line {bad[0]:,}); they were read as text."
        )
        document.warn(Problem("corrupt", message, "Correct them, or copy it again if it was cut short."))


class _Parser:
    """Walks the outer containers by hand and gives each record to `json`, so memory follows the record."""

    def __init__(
        self, text: str | TextIO, reading: Reading, row: int | None = None, dry: bool = False
    ) -> None:
        self._text = text if isinstance(text, str) else ""
        self._unread: TextIO | None = None if isinstance(text, str) else text
        self._reading, self._row, self._dry = reading, row, dry
        self._lines = self._columns = 0  # What has been let go before `_text`.
        self._cells: list[Cell] = []
        self._records = 0

    def place(self, error: json.JSONDecodeError) -> tuple[int, int]:
        return self._lines + error.lineno, error.colno + self._columns * (error.lineno == 1)

    def document(self) -> Iterator[Block]:
        at = self._skip(0)
        while at < len(self._text):
            at = self._skip((yield from (self._record if self._row else self._value)(at, "", (), 0)))
            yield from self._flush(())

    def _value(self, at: int, name: str, trail: tuple[str, ...], depth: int) -> Walk:
        opener = self._text[at : at + 1]
        if opener not in ("{", "["):
            value, at = self._scalar(at)
            self._cells += self._flatten(value, name, depth)
            return at
        check_nesting(depth + 1, self._reading)
        closer, at, listed = "}" if opener == "{" else "]", self._skip(at + 1), list[str]()
        while not self._text.startswith(closer, at):
            if opener == "{":
                key, at = self._key(at)
                if not depth and self._text.startswith("{", at):
                    yield from self._flush(trail)
                at = yield from self._value(at, _join(name, key), trail, depth + 1)
            elif self._text.startswith(("{", "["), at):
                yield from self._flush(trail)
                at = yield from self._record(at, "", (*trail, name) if name else trail, depth + 1)
            else:
                value, at = self._scalar(at)
                listed += [text for _, text in self._flatten(_listed(value), name, depth)]
            at = self._skip(at)
            if not self._text.startswith(closer, at):
                at = self._past(",", at)
            if len(listed) >= _MOST_CELLS or (listed and self._text.startswith(closer, at)):
                self._cells.append((name, ", ".join(listed)))
                listed = []
                yield from self._flush(trail) if not self._text.startswith(closer, at) else ()
            if len(self._cells) >= _MOST_CELLS:
                yield from self._flush(trail)
        return at + 1

    def _record(self, at: int, name: str, trail: tuple[str, ...], depth: int) -> Walk:
        self._records += 1
        check_rows(self._records, self._reading)
        for window in (_WINDOW // 32, _WINDOW):
            try:
                value, length = _DECODER.raw_decode(self._text[at : at + window])
            except (json.JSONDecodeError, RecursionError):
                continue
            if not self._dry:
                self._cells += self._flatten(value, name, depth)
            at += length
            break
        else:  # Too long, or written loosely, or wrong: the walk will tell which.
            at = yield from self._value(at, name, trail, depth)
        yield from self._flush(trail)
        return at

    def _flatten(self, value: Any, name: str, depth: int) -> list[Cell]:
        if not isinstance(value, tuple | list):
            text = (
                "" if value is None else clean(value).strip() if isinstance(value, str) else json.dumps(value)
            )
            return [(name, text)] if text else []
        check_nesting(depth + 1, self._reading)
        if isinstance(value, tuple):
            return [cell for key, item in value for cell in self._flatten(item, _join(name, key), depth + 1)]
        cells = list(chain.from_iterable(self._flatten(_listed(item), name, depth + 1) for item in value))
        plain = cells and not any(isinstance(item, tuple | list) for item in value)
        return [(name, ", ".join(text for _, text in cells))] if plain else cells

    def _flush(self, trail: tuple[str, ...]) -> Iterator[Block]:
        if self._cells:
            cells, self._cells = tuple(self._cells), []
            yield Block("row", cells=cells, headings=trail, row=self._row)

    def _key(self, at: int) -> tuple[str, int]:
        if not self._text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a name in double quotes", self._text, at)
        key, at = self._scalar(at)
        return key, self._past(":", self._skip(at))

    def _past(self, mark: str, at: int) -> int:
        if not self._text.startswith(mark, at):
            raise json.JSONDecodeError(f"Expecting '{mark}'", self._text, at)
        return self._skip(at + 1)

    def _scalar(self, at: int) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not (self._unread and cut_off):
                    raise
                at = self._read_on(at)

    def _skip(self, at: int) -> int:
        """The next position that is not blank, with a window of text ahead. Earlier positions lapse."""
        while True:
            end = found.end() if (found := _BLANK.match(self._text, at)) else at
            if not self._unread or (end + _WINDOW < len(self._text) and not self._text.startswith("/*", end)):
                return end
            at = self._read_on(at)

    def _read_on(self, at: int) -> int:
        """Let go of the text before `at`, and read more. A whole file would take four times its size."""
        assert self._unread
        line_end = self._text.rfind("\n", 0, at)
        self._lines += self._text.count("\n", 0, at)
        self._columns = at - line_end - 1 + self._columns * (line_end < 0)
        more = self._unread.read(max(4 * _WINDOW, len(self._text) - at))
        self._text, self._unread = self._text[at:] + more, self._unread if more else None
        return 0


def _listed(value: Any) -> Any:
    """In a list, null keeps its place: without it the values after it would move up."""
    return "null" if value is None else value


def _join(name: str, key: str) -> str:
    return f"{name[-300:]}.{squeeze(key)}" if name else squeeze(key)
