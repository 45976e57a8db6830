"""Reads Markdown. `structure` finds its blocks with markdown-it, and `inline` reads their text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.text import front_matter, html
from dropdex.readers.formats.text.html.css import Styles
from dropdex.readers.formats.text.html.unseen import Held
from dropdex.readers.formats.text.markdown import spans, structure
from dropdex.readers.formats.text.markdown.elements import Elements
from dropdex.readers.formats.text.markdown.inline import Inline
from dropdex.readers.formats.text.markdown.structure import Leaf
from dropdex.readers.formats.text.plain import LIST_ITEM, MAX_RUN, lines, unwrap
from dropdex.readers.items import Heading, Item, Line, Paragraph, Table
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import squeeze

_CELL_END = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"[\[<{&\\]")
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]+")
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|__|\*|`)(\S.{0,200}?)\1(?!\w)")
_HEADING_ID = re.compile(r"\{#[\w-]++\}$")
_FORMULA = re.compile(rf"{spans.VERBATIM.pattern}|(?P<math><math[\s>](?:(?!</?math[\s>]).)*+</math>)", re.S)
_MDX_IMPORT = re.compile(r"""import (?:[\w{}*, ]+ from )?["'][^"']+["'];?$""")
_STYLING = re.compile(r"<(?:(?:style|script|link)\b|[^<>]*?\b(?:onclick|aria-controls))", re.I)
_SHORT_LINE = 50  # In characters. A line of an address is shorter, and a wrapped line is longer.
_MAX_DEPTH = 20  # Of the lists and quotations that a line's prefix shows.
_TABLE_BATCH = 2_000  # In rows.


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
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
        self._source, self._styles, self._held = source, Styles(is_part=True), Held()
        self._elements = Elements(self._styles, self._held, self.inline.paired)

    def scan(self, stream: TextIO) -> None:
        """Look ahead for what the text refers to, and go back."""
        start = stream.tell()
        self.inline.scan(stream)
        stream.seek(start)

    def items(self, typed: Iterable[str]) -> Iterator[Item]:
        """Of a file, or of a notebook's cell. Elements that are left open end with it."""
        self._elements = Elements(self._styles, self._held, self.inline.paired)
        for leaves in structure.pieces(typed):
            markup = (leaf.text for leaf in leaves if leaf.kind != "code" and _STYLING.search(leaf.text))
            self._styles.add(map(spans.bare, markup))
            for leaf in leaves:
                yield from self._leaf(leaf)
                if self._held.parts or self._held.items:
                    yield from self._held.take()

    def _leaf(self, leaf: Leaf) -> Iterable[Item]:
        text = _EMBEDDED.sub("data:", leaf.text) if ";base64," in leaf.text else leaf.text
        if leaf.kind == "code":
            if not self._elements.innermost.look.gone:
                return map(Line, text.split("\n"))
            self._held.parts.append(text)
            return ()
        text, comments = spans.without_comments(text)
        for comment in comments:
            self._held.comment(comment)
        if leaf.kind == "html":
            outer = self._elements.innermost
            items = list(html.inside(outer, self.inline.as_html(text), self._styles, self._source))
            self._elements.shown(text, "div", Held())  # It may open or close an element around later blocks.
            return items
        if "<math" in text:
            text = _FORMULA.sub(self._formula, text)
        if leaf.kind == "table":
            return self._table(text.split("\n"), leaf.continues)
        if leaf.kind == "paragraph":
            return self._paragraphs(leaf, self._elements.shown(text, "li" if leaf.marker else "p"))
        text = unwrap(self._elements.shown(text, f"h{leaf.level}").split("\n"))
        text, links = self.inline.read(_HEADING_ID.sub("", text))
        return [Heading(leaf.level, squeeze(_EMPHASIS.sub(r"\2", text)), links)]

    def _formula(self, found: re.Match[str]) -> str:
        if not found["math"]:
            return found[0]
        return " ".join(
            item.text for item in html.fragment(found[0], self._source) if isinstance(item, Paragraph)
        )

    def _paragraphs(self, leaf: Leaf, typed: str) -> Iterator[Item]:
        quotes, marker = "> " * min(leaf.quotes, _MAX_DEPTH), leaf.marker
        for run in _runs(self._without_definitions(spans.on_one_line(typed).split("\n")), bool(leaf.depth)):
            text, links = self.inline.read(unwrap(run))
            if text or (marker[:1].isdecimal() and not leaf.text):
                indent = "  " * min(leaf.depth - bool(marker), _MAX_DEPTH)
                kind = Line if leaf.depth or (not marker and LIST_ITEM.match(run[0])) else Paragraph
                yield kind(f"{quotes}{indent}{marker}{text}".rstrip(), links)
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
        # The second line is the rule, unless a comment held that.
        body = map(self._cells, typed[1:] if typed[1:] and typed[1].strip("|:- ") else typed[2:])
        while (batch := list(islice(body, _TABLE_BATCH))) or not continues:
            yield Table([names, *batch], continues=continues)
            names, continues = [name._replace(links=()) for name in names], True

    def _cells(self, line: str) -> list[Cell]:
        line = line.strip().removeprefix("|")
        if not _MARKUP.search(line) and self._elements.shows_as_typed("td"):
            return list(map(Cell, map(str.strip, line.split("|"))))
        typed = _CELL_END.split(line)
        cells = (
            self.inline.read(self._elements.shown(cell, "td").strip().replace("\\|", "|")) for cell in typed
        )
        return [Cell(text, links=links) for text, links in cells]


def _runs(typed: list[str], in_list: bool) -> Iterator[list[str]]:
    """Split a paragraph before an item that CommonMark does not know, such as "a)", and after a short line."""
    run: list[str] = []
    for line in filter(None, map(str.rstrip, typed)):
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
