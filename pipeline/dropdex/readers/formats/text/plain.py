"""Plain text: paragraphs at blank lines, with hard-wrapped lines joined again."""

import re
from collections.abc import Iterator
from typing import TextIO

from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.text import subtitles
from dropdex.readers.items import Item, Line, Paragraph
from dropdex.text.cleaning import clean, line_separator

LIST_ITEM = re.compile(r"\s*(?:[-*+–]\s|[•◦▪‣●■]|\(?(?:\d{1,3}|[a-z])[.)]\s)")
MAX_RUN = 2_000  # The most lines to buffer in a file without blank lines.
_KEY = re.compile(r"\s*[\w.-]+(?::(?: |$)| ?=)")
_HEAD_CHARACTERS = 500
_MAX_LINE = 1 << 18
_WRAP_WIDTHS = range(30, 133)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    stream = open_text(source, document)
    head = clean(stream.read(_HEAD_CHARACTERS))
    stream.seek(0)
    if subtitles.is_subtitles(head):
        yield from subtitles.turns(lines(stream))
        return
    run: list[str] = []
    for line in lines(stream):
        if line:
            run.append(line)
        if run and (not line or len(run) >= MAX_RUN or len(line) > MAX_RUN):
            yield from paragraphs(run)
            run = []
    yield from paragraphs(run)


def lines(stream: TextIO) -> Iterator[str]:
    """Yield clean lines with their indentation. A very long line is split at a sentence end or a space."""
    rest = ""
    while (read := stream.readline(_MAX_LINE)) or rest:
        line, rest = rest + read, ""
        if len(read) == _MAX_LINE and not read.endswith("\n"):
            ends = (line.rfind(mark, _MAX_LINE // 2) + len(mark) for mark in (". ", "。", " "))
            cut = next((end for end in ends if end > 1), len(line))
            line, rest = line[:cut], line[cut:]
        for part in clean(line.rstrip("\n").expandtabs(4)).split("\n"):
            yield part.rstrip()


def paragraphs(run: list[str]) -> Iterator[Line | Paragraph]:
    width = max(map(len, run), default=0)
    # Lines of a wrapped paragraph start in mid-sentence. Lines of logs, lists and settings do not.
    starts = (line.lstrip()[0] for line in run[1:] if not _KEY.match(line))
    continuing = sum(start.isalpha() and not start.isupper() for start in starts)
    wrapped = width in _WRAP_WIDTHS and continuing * 3 >= len(run) - 1
    groups: list[list[str]] = []
    for line in run:
        if wrapped and groups and len(groups[-1][-1]) >= 0.7 * width and not LIST_ITEM.match(line):
            groups[-1].append(line)
        else:
            groups.append([line])
    for group in groups:
        if len(run) > 1 and len(group) == 1 and len(group[0]) < _WRAP_WIDTHS.stop:
            yield Line(group[0])
        else:
            yield (Line if LIST_ITEM.match(group[0]) else Paragraph)(unwrap(group))


def unwrap(group: list[str]) -> str:
    parts = [group[0].strip()]
    for line in map(str.strip, group[1:]):
        parts += line_separator(parts[-1], line), line
    return "".join(parts)
