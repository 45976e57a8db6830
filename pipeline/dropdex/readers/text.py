"""Plain text: paragraphs at blank lines, with hard-wrapped lines joined again."""

import re
from collections.abc import Iterator
from typing import TextIO

from dropdex.blocks import Block
from dropdex.readers.cleaning import clean, joint
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source

LIST_ITEM = re.compile(r"\s*(?:[-*+–]\s|[•◦▪‣●■]|\(?(?:\d{1,3}|[a-z])[.)]\s)")
LONGEST_RUN = 2_000  # Lines held at once, in a file with no blank line.
_KEY = re.compile(r"\s*[\w.-]+(?::(?: |$)| ?=)")
_LONGEST_LINE = 1 << 18
_WRAP_WIDTHS = range(30, 133)


def blocks(source: Source, document: Document) -> Iterator[Block]:
    run: list[str] = []
    for line in lines(open_text(source, document)):
        if line:
            run.append(line)
        if run and (not line or len(run) >= LONGEST_RUN or len(line) > LONGEST_RUN):
            yield from paragraphs(run)
            run = []
    yield from paragraphs(run)


def lines(stream: TextIO) -> Iterator[str]:
    """Clean lines with their indentation. An endless one comes in parts, cut at a sentence or a space."""
    rest = ""
    while (read := stream.readline(_LONGEST_LINE)) or rest:
        line, rest = rest + read, ""
        if len(read) == _LONGEST_LINE and not read.endswith("\n"):
            ends = (line.rfind(mark, _LONGEST_LINE // 2) + len(mark) for mark in (". ", "。", " "))
            cut = next((end for end in ends if end > 1), len(line))
            line, rest = line[:cut], line[cut:]
        for part in clean(line.rstrip("\n").expandtabs(4)).split("\n"):
            yield part.rstrip()


def paragraphs(run: list[str]) -> Iterator[Block]:
    width = max(map(len, run), default=0)
    # A wrapped paragraph breaks in mid-sentence; a log, a list or a setting starts each line afresh.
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
            yield Block("line", group[0])
        else:
            yield Block("line" if LIST_ITEM.match(group[0]) else "paragraph", unwrap(group))


def unwrap(group: list[str]) -> str:
    parts = [group[0].strip()]
    for line in map(str.strip, group[1:]):
        parts += joint(parts[-1], line), line
    return "".join(parts)
