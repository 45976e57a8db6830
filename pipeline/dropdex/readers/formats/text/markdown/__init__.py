"""Reads Markdown. `structure` finds its blocks with markdown-it, and `inline` reads their text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source
from dropdex.readers.formats.text import front_matter, html
from dropdex.readers.formats.text.markdown import spans, structure
from dropdex.readers.formats.text.markdown.inline import Inline
from dropdex.readers.formats.text.markdown.structure import Leaf
from dropdex.readers.formats.text.plain import LIST_ITEM, MAX_RUN, lines, unwrap
from dropdex.readers.items import Heading, Item, Line, Paragraph, Table
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import squeeze

_CELL_END = re.compile(r"(?<!\\)\|")
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]+")
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|__|\*|`)(\S.{0,200}?)\1(?!\w)")
_HEADING_ID = re.compile(r"\{#[\w-]++\}$")
_MDX_IMPORT = re.compile(r"""import (?:[\w{}*, ]+ from )?["'][^"']+["'];?$""")
_SHORT_LINE = 50  # In characters. A line of an address is shorter, and a wrapped line is longer.
_MAX_DEPTH = 20  # Of the lists and quotations that a line's prefix shows.
_TABLE_BATCH = 2_000  # In rows.


def read(source: Source, document: Document) -> Iterator[Item]:
    stream = open_text(source, document)
    front = front_matter.read(stream)
    document.properties = metadata.properties(front.pairs)
    body = Body(front, source)
    if b"]" in source.data or b"<" in source.data:
        body.scan(stream)
    return front.around(body.items(lines(stream)))


class Body:
    def __init__(self, front: front_matter.FrontMatter, source: Source) -> None:
        self.inline = Inline({key.lower(): value for key, value in front.pairs})
        self._source = source

    def scan(self, stream: TextIO) -> None:
        """Look ahead for what the text refers to, and go back."""
        start = stream.tell()
        self.inline.scan(lines(stream))
        stream.seek(start)

    def items(self, typed: Iterable[str]) -> Iterator[Item]:
        for leaves in structure.pieces(typed):
            for leaf in leaves:
                text = _EMBEDDED.sub("data:", leaf.text) if ";base64," in leaf.text else leaf.text
                yield from self._leaf(leaf, text)

    def _leaf(self, leaf: Leaf, text: str) -> Iterable[Item]:
        if leaf.kind == "paragraph":
            return self._paragraphs(leaf, text)
        if leaf.kind == "heading":
            text, links = self.inline.read(_HEADING_ID.sub("", unwrap(text.split("\n"))))
            return [Heading(leaf.level, squeeze(_EMPHASIS.sub(r"\2", text)), links)]
        if leaf.kind == "table":
            return self._table(text.split("\n"), leaf.continues)
        if leaf.kind == "html":
            return html.fragment(self.inline.as_html(text), self._source)
        return map(Line, text.split("\n"))

    def _paragraphs(self, leaf: Leaf, typed: str) -> Iterator[Item]:
        quotes, marker = "> " * min(leaf.quotes, _MAX_DEPTH), leaf.marker
        for run in _runs(self._without_definitions(spans.on_one_line(typed).split("\n")), bool(leaf.depth)):
            text, links = self.inline.read(unwrap(run))
            is_item = not marker and LIST_ITEM.match(run[0])
            if text or marker[:1].isdecimal():
                indent = "  " * min(leaf.depth - bool(marker), _MAX_DEPTH)
                yield (Line if leaf.depth or is_item else Paragraph)(
                    f"{quotes}{indent}{marker}{text}".rstrip(), links
                )
                marker = ""

    def _without_definitions(self, typed: list[str]) -> list[str]:
        """Those at the start of a paragraph, as "[name]: address" and MDX's imports."""
        at = 0
        while at < len(typed) and typed[at].lstrip().startswith(("[", "import ")):
            count = 2 if typed[at].endswith("]:") else 1
            line = " ".join(typed[at : at + count]).lstrip()
            if not (self.inline.definition(line) or _MDX_IMPORT.match(line)):
                break
            at += count
        return typed[at:]

    def _table(self, typed: list[str], continues: bool) -> Iterator[Table]:
        names = [
            Cell(_EMPHASIS.sub(r"\2", cell.text), header=True, links=() if continues else cell.links)
            for cell in self._cells(typed[0])
        ]
        body = map(self._cells, typed[2:])
        while (batch := list(islice(body, _TABLE_BATCH))) or not continues:
            yield Table([names, *batch], continues=continues)
            names, continues = [name._replace(links=()) for name in names], True

    def _cells(self, line: str) -> list[Cell]:
        typed = _CELL_END.split(line.strip().removeprefix("|"))
        cells = (self.inline.read(cell.strip().replace("\\|", "|")) for cell in typed)
        return [Cell(text, links=links) for text, links in cells]


def _runs(typed: list[str], in_list: bool) -> Iterator[list[str]]:
    """Split a paragraph before an item that CommonMark does not know, such as "a)", and after a short line."""
    run: list[str] = []
    for line in filter(None, typed):
        if (
            run
            and (len(run) >= MAX_RUN or len(run[-1]) >= MAX_RUN or _begins_line(line, run, in_list))
            and not _is_open(" ".join(run[-3:]))
        ):
            yield run
            run = []
        run.append(line)
    yield run or [""]


def _begins_line(line: str, run: list[str], in_list: bool) -> bool:
    is_short = len(run[-1]) < _SHORT_LINE
    if marker := LIST_ITEM.match(line):
        # A number such as "30." may only end a sentence that was wrapped before it.
        return is_short or not (run[-1][-1].islower() and marker[0].strip()[:-1].isdecimal())
    # As in an address.
    return is_short and line[0].isupper() and not in_list and not LIST_ITEM.match(run[0])


def _is_open(text: str) -> bool:
    """Whether the text ends inside a link's text."""
    return text.rfind("[") > text.rfind("]")
