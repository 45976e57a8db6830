"""Reads JSON and JSON Lines. Each record becomes a row, with the keys as column names."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from dropdex.errors import Problem, Unreadable
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source, check_rows
from dropdex.readers.formats.data.json.parser import BLANK, DECODER, Parser
from dropdex.readers.items import Field, Item, Record
from dropdex.text.cleaning import squeeze

_MAX_FIRST_LINE = 1 << 20


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    stream = open_text(source, document)
    limit = source.reading.limits.rows
    by_line = _is_lines(stream)
    stream.seek(0)
    if by_line:
        if source.data.count(b"\n") >= limit:
            check_rows(sum(1 for _ in islice(filter(str.strip, stream), limit + 1)), source.reading)
            stream.seek(0)
        yield from _lines(stream, source, document)
        return
    try:
        # Count the records first, so that a file over the limit is refused before chunking.
        if source.data.count(b"{") + source.data.count(b"[") > limit:
            for _ in (parser := Parser(stream, source, ParsedFile(), dry_run=True)).document():
                pass
            stream.seek(0)
        yield from (parser := Parser(stream, source, document)).document()
    except json.JSONDecodeError as error:
        line, column = parser.position(error)
        message = f"is not valid JSON ({error.msg.removesuffix(' at')}: line {line}, column {column})."
        raise Unreadable("corrupt", message, "Correct it, or copy it again if it was cut short.") from None


def is_json(source: Source) -> bool:
    """Whether a file that is not named as JSON parses as such."""
    stream = open_text(source, ParsedFile())
    if _is_lines(stream):
        return True
    stream.seek(0)
    try:
        for _ in Parser(stream, source, ParsedFile(), dry_run=True).document():
            pass
    except (json.JSONDecodeError, RecursionError):
        return False
    return True


def _is_lines(stream: TextIO) -> bool:
    """Whether each of the first lines is a complete JSON value. One invalid line is tolerated."""
    parts = iter(lambda: stream.readline(_MAX_FIRST_LINE), "")
    lines = list(islice((line for line in parts if not BLANK.fullmatch(line)), 4))
    whole = []
    for line in lines:
        try:
            whole.append(not line[0].isspace() and isinstance(DECODER.decode(line), tuple | list))
        except (ValueError, RecursionError):
            whole.append(False)
    return len(lines) > 1 and (whole[0] or (sum(whole) > 1 and not lines[0].rstrip().endswith(("[", "{"))))


def _lines(stream: TextIO, source: Source, document: ParsedFile) -> Iterator[Record]:
    bad = []
    for number, line in enumerate(stream, 1):
        try:
            yield from list(Parser(line, source, document, number).document())
        except json.JSONDecodeError:
            bad.append(number)
            yield Record([Field("", squeeze(line))], (), number, array=None)
    if bad:
        message = (
            f"has lines that are not valid JSON ({len(bad):,}, from line {bad[0]:,}); they were read as text."
        )
        document.warn(Problem("corrupt", message, "Correct them, or copy it again if it was cut short."))
