"""Markdown, line by line: headings make the trail, tables make rows, and the rest stays as typed."""

import html
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from dropdex.blocks import Block
from dropdex.readers.cleaning import squeeze
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source
from dropdex.readers.outline import Outline
from dropdex.readers.text import LIST_ITEM, LONGEST_RUN, lines, unwrap

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?$")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)$")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}+$")
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++$")
_CELL_END = re.compile(r"(?<!\\)\|")
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]+")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|__|\*|`)(\S.{0,200}?)\1(?!\w)")
_TAG = re.compile(r"</?(?:a|b|br|code|em|i|img|small|span|strong|sub|sup)(?:\s[^<>]*+)?/?>")
_ENTITY = re.compile(r"&#?\w+;")
_FRONT_MATTER_LINES = 200
_SHORT_LINE = 50


def blocks(source: Source, document: Document) -> Iterator[Block]:
    stream = lines(open_text(source, document))
    head = list(islice(stream, _FRONT_MATTER_LINES))
    if head[:1] in (["---"], ["+++"]) and head[0] in head[1:] and re.match(r"[\w-]+\s*[:=]", head[1]):
        end = head.index(head[0], 1)
        yield from (Block("line", line) for line in head[1:end] if line)
        del head[: end + 1]
    yield from _body(chain(head, stream, [""]))


def _body(stream: Iterator[str]) -> Iterator[Block]:
    outline = Outline()
    run: list[str] = []

    def flush() -> Iterator[Block]:
        if run:
            yield Block(
                "line" if LIST_ITEM.match(run[0]) else "paragraph", unwrap(run), headings=outline.trail
            )
            run.clear()

    line = next(stream, None)
    while line is not None:
        line = _EMBEDDED.sub("", line).rstrip()
        if fence := _FENCE.match(line):
            yield from flush()
            yield from (Block("line", code, headings=outline.trail) for code in _code(stream, fence[1]))
        elif line.lstrip().startswith("<!--") and "-->" not in line:  # A "#" in there heads nothing.
            yield from flush()
            yield from (Block("line", text, headings=outline.trail) for text in _comment(line, stream))
        elif heading := _HEADING.match(line):
            yield from flush()
            if title := _title(heading[2] or ""):
                yield outline.enter(len(heading[1]), title)
        elif run and _UNDERLINE.match(line) and not LIST_ITEM.match(run[0]) and _title(unwrap(run)):
            yield outline.enter(1 if "=" in line else 2, _title(unwrap(run)))
            run.clear()
        elif run and _TABLE_RULE.match(line):
            columns = _cells(run.pop())
            yield from flush()
            unused = dict.fromkeys(filter(None, columns))
            while "|" in (line := next(stream, "")) and not _HEADING.match(line):
                pairs = zip_longest(columns, _cells(line), fillvalue="")
                if cells := tuple(pair for pair in pairs if pair[1]):
                    unused = {name: None for name in unused if name not in dict(cells)}
                    yield Block("row", cells=cells, headings=outline.trail)
            if unused:
                yield Block("line", " | ".join(unused), headings=outline.trail)
            continue
        elif not line or _RULE.match(line):
            yield from flush()
        elif not run and line.startswith("    ") and not LIST_ITEM.match(line):
            yield Block("line", line, headings=outline.trail)
        else:
            # A short line before a fresh start was ended on purpose, as in an address.
            fresh = run and len(run[-1]) < _SHORT_LINE and line[0].isupper()
            if run and (fresh or LIST_ITEM.match(line) or max(len(run), len(run[-1])) >= LONGEST_RUN):
                yield from flush()
            quoted = run and run[0].startswith(">") and line.startswith("> ")
            run.append(line[2:] if quoted and line[2:3].isalnum() else line)
        line = next(stream, None)


def _code(stream: Iterator[str], fence: str) -> Iterator[str]:
    for line in stream:
        if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
            return
        if line:
            yield line


def _comment(first: str, stream: Iterator[str]) -> Iterator[str]:
    for line in filter(None, chain([first], stream)):
        yield line
        if "-->" in line:
            return


def _title(text: str) -> str:
    if (bare := text.rstrip("#")) != text and bare[-1:] in ("", " "):
        text = bare
    text = re.sub(r"\{#[\w-]+\}$", "", text.strip())
    if "`" not in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), _TAG.sub("", text))
    return squeeze(_EMPHASIS.sub(r"\2", _LINK.sub(r"\1", text)))


def _cells(line: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _CELL_END.split(line.strip().removeprefix("|"))]
