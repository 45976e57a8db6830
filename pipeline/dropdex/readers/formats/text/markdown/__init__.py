"""Reads Markdown line by line: front matter, headings, lists, code and tables. `inline` reads the text."""

import re
from collections.abc import Iterator
from itertools import islice

from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source
from dropdex.readers.formats.text import front_matter, html
from dropdex.readers.formats.text.markdown.inline import CODE_SPAN, Inline
from dropdex.readers.formats.text.markdown.lookahead import Lookahead
from dropdex.readers.formats.text.plain import LIST_ITEM, MAX_RUN, lines, unwrap
from dropdex.readers.items import Heading, Item, Line, Paragraph, Table
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import squeeze

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?$")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)$")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}+$")
_FENCE = re.compile(r"\s*+(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}+(?!.*`)|~{3,})")
_CODE_TAG = re.compile(r"\s*+\{(?:%-?|\{[<%]) *(highlight|raw)\b[^{}]*+\}\}?$")
_CODE_TAG_END = re.compile(r"\{(?:%-?|\{[<%]) *(?:end|/ *)(?:highlight|raw)\b[^{}]*+\}\}?$")
_QUOTE = re.compile(r"(?: {0,3}> ?)++")
_TABLE_RULE = re.compile(r"(?=.*\|)\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++$")
_CELL_END = re.compile(r"(?<!\\)\|")
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]+")
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|__|\*|`)(\S.{0,200}?)\1(?!\w)")
_HTML_BLOCK = re.compile(
    r"\s*+(?:<(?:html|body|div|center|figure|p)\b[^<>]*+>\s*+)*+<(table|[oud]l|pre|h[1-6]|style|script|svg)(?:[\s>]|$)",
    re.I,
)
_HTML_TABLE = re.compile(r"<table\b[^<>]*+>\s*+<(?:t[rh]|tbody|caption)", re.I)
_WRAPPER = re.compile(r"\s*+(?:<(/?)(?:div|details|section|[A-Z][a-z]\w*)\b[^<>]*+(?<!/)>)$")
_MDX_IMPORT = re.compile(r"""import (?:[\w{}*, ]+ from )?["'][^"']+["'];?$""")
# Comments and tags may run over several lines, in which a "#" or a "-" starts nothing.
_SPANNING = [
    (re.compile(start), re.compile(end))
    for start, end in (
        (r"<!--", r"-->"),
        (r"\{/\*", r"\*/\}"),
        (r"\{\{[<%]", r"[>%]\}\}"),
        (r"\{%", r"%\}"),
        (r"^\s*+<(?:[A-Z][a-z]\w*+|div|span|img|a|iframe|video)(?:$| +[\w-]+=)", r">"),
    )
]
_SHORT_LINE = 50
_MAX_DEPTH = 20
_TABLE_BATCH = 2_000


def read(source: Source, document: Document) -> Iterator[Item]:
    stream = open_text(source, document)
    front = front_matter.read(stream)
    document.properties = metadata.properties(front.pairs)
    start, inline = stream.tell(), Inline({key.lower(): value for key, value in front.pairs})
    inline.scan(lines(stream) if b"]" in source.data or b"<" in source.data else ())
    stream.seek(start)
    return front.around(_Body(Lookahead(lines(stream)), inline, source).items())


class _Body:
    def __init__(self, stream: Lookahead, inline: Inline, source: Source) -> None:
        self._lines, self._inline, self._source = stream, inline, source
        self._run: list[str] = []  # The lines of the open paragraph or list item.
        self._items: list[int] = []  # The indentation of each open list item's marker, outermost first.
        self._quote = 0  # How many ">" the open paragraph is inside.
        self._wrappers = 0  # Open tags such as <Tabs>. Indented text inside them is not code.

    def items(self) -> Iterator[Item]:
        for line in self._lines:
            quote = found[0] if (found := _QUOTE.match(line)) else ""
            depth, line = quote.count(">"), line[len(quote) :]
            # The later lines of a quoted paragraph may leave out the ">".
            if depth != self._quote and (depth or not self._run or not line[:1].isalnum()):
                yield from self._flush()
                self._quote = depth
            yield from self._line(_EMBEDDED.sub("data:", line) if ";base64," in line else line)
        yield from self._flush()

    def _line(self, line: str) -> Iterator[Item]:
        indent = len(line) - len(line.lstrip())
        if line and not self._run and not LIST_ITEM.match(line):
            self._close_items(indent)
        if fence := _FENCE.match(line):
            yield from self._flush()
            yield from self._code(self._fenced(fence[1]))
        elif _CODE_TAG.match(line) and (code := self._lines.through(_CODE_TAG_END)):
            yield from self._flush()
            yield from self._code(iter([*code[:-1], _CODE_TAG_END.sub("", code[-1]).rstrip()]))
        elif indent >= 4 and not (self._run or self._items or self._wrappers or _is_markup(line)):
            yield from self._code(iter([line]))
        elif tag := _html_block(line):
            yield from self._flush()
            markup = self._inline.as_html("\n".join(self._html_lines(line, tag)))
            yield from html.fragment(markup, self._source)
        else:
            yield from self._structure(self._whole(line))

    def _structure(self, line: str) -> Iterator[Item]:
        run = self._run
        if heading := _HEADING.match(line.lstrip() if self._wrappers else line):
            yield from self._flush()
            yield from self._heading(len(heading[1]), heading[2] or "")
        elif run and _UNDERLINE.match(line) and not self._items:
            self._run = []
            yield from self._heading(1 if "=" in line else 2, unwrap(run))
        elif run and _TABLE_RULE.match(line):
            header = run.pop()
            yield from self._flush()
            yield from self._table(header)
        elif not line or _RULE.match(line):
            yield from self._flush()
        elif run or not (self._inline.definition(line) or _MDX_IMPORT.match(line)):
            yield from self._text(line)

    def _text(self, line: str) -> Iterator[Item]:
        run, indent = self._run, len(line) - len(line.lstrip())
        if wrapper := _WRAPPER.match(line):
            self._wrappers = max(0, self._wrappers + (-1 if wrapper[1] else 1))
        if (marker := LIST_ITEM.match(line)) and not self._is_wrapped(marker[0].strip(), indent):
            yield from self._flush()
            self._close_items(indent)
            self._items = [*self._items[:_MAX_DEPTH], indent]
        elif run:
            # Keep the line break after a short line if a capital follows, as in an address.
            new_line = not self._items and len(run[-1]) < _SHORT_LINE and line[0].isupper()
            if (new_line and not _is_open(" ".join(run[-3:]))) or max(len(run), len(run[-1])) >= MAX_RUN:
                yield from self._flush()
        self._run.append(line)

    def _is_wrapped(self, marker: str, indent: int) -> bool:
        """Whether a number such as "30." only ends a sentence that was wrapped before it."""
        inside = not self._items or indent > self._items[-1]
        in_sentence = bool(self._run) and self._run[-1][-1:].islower() and len(self._run[-1]) >= _SHORT_LINE
        return inside and in_sentence and marker[:-1].isdecimal() and int(marker[:-1]) > 1

    def _close_items(self, indent: int) -> None:
        # One more space than the previous marker is untidy typing, and not a deeper level.
        while self._items and indent < self._items[-1] + 2:
            self._items.pop()

    def _flush(self) -> Iterator[Item]:
        run, self._run = self._run, []
        if not run:
            return
        text, links = self._inline.read(unwrap(run))
        depth = len(self._items) - bool(self._items and LIST_ITEM.match(run[0]))
        if text:
            prefix = "> " * min(self._quote, _MAX_DEPTH) + "  " * depth
            yield (Line if self._items else Paragraph)(prefix + text, links)

    def _heading(self, level: int, text: str) -> Iterator[Item]:
        self._items = []
        if (bare := text.rstrip("#")) != text and bare[-1:] in ("", " "):
            text = bare
        text, links = self._inline.read(re.sub(r"\{#[\w-]+\}$", "", text.strip()))
        if title := squeeze(_EMPHASIS.sub(r"\2", text)):
            yield Heading(level, title, links)

    def _whole(self, line: str) -> str:
        """Add the rest of a comment, a tag or a link's definition that the line leaves open."""
        if line.endswith("]:") and self._inline.definition(f"{line} {self._lines.peek() or ''}"):
            return f"{line} {next(self._lines)}"
        if "<" in line or "{" in line:
            bare = CODE_SPAN.sub("", line)
            for start, end in _SPANNING:
                opened = max((found.end() for found in start.finditer(bare)), default=0)
                if opened and not end.search(bare, opened):
                    return " ".join([line, *map(str.strip, self._lines.through(end))])
        return line

    def _next_line(self, take: bool = True) -> str | None:
        """The next line without the open quotation's ">". None at the end of the file or of the quotation."""
        line = self._lines.peek()
        if line is not None and self._quote:
            quote = _QUOTE.match(line)
            line = line[quote.end() :] if quote else None
        if take and line is not None:
            next(self._lines)
        return line

    def _fenced(self, fence: str) -> Iterator[str]:
        while (line := self._next_line()) is not None:
            if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
                return
            yield line

    def _code(self, code: Iterator[str]) -> Iterator[Item]:
        return (Line(line) for line in code if line)

    def _html_lines(self, first: str, tag: str) -> Iterator[str]:
        """The lines up to the closing tag. Without one, the element ends at the next Markdown heading."""
        line: str | None = first
        depth, tags = 0, re.compile(rf"<(/?){tag}\b", re.I)
        while line is not None:
            yield line
            depth += sum(-1 if found[1] else 1 for found in tags.finditer(line))
            closable = not line and tag not in ("pre", "style", "script")
            if depth <= 0 or (closable and _HEADING.match(self._lines.peek() or "")):
                return
            line = self._next_line()

    def _table(self, header: str) -> Iterator[Item]:
        names = [
            cell._replace(text=_EMPHASIS.sub(r"\2", cell.text), header=True) for cell in self._cells(header)
        ]
        body, continues = map(self._cells, self._table_lines()), False
        while (batch := list(islice(body, _TABLE_BATCH))) or not continues:
            yield Table([names, *batch], continues=continues)
            names, continues = [name._replace(links=()) for name in names], True

    def _table_lines(self) -> Iterator[str]:
        while "|" in (line := self._next_line(take=False) or "") and not _HEADING.match(line):
            self._next_line()
            yield _EMBEDDED.sub("data:", line)

    def _cells(self, line: str) -> list[Cell]:
        typed = _CELL_END.split(line.strip().removeprefix("|"))
        cells = [self._inline.read(cell.strip().replace("\\|", "|")) for cell in typed]
        return [Cell(text, links=links) for text, links in cells]


def _is_markup(line: str) -> bool:
    """Whether an indented line is a list item or a table, which are more often indented than shown as code."""
    return bool(LIST_ITEM.match(line)) or line.lstrip().startswith("<table")


def _is_open(line: str) -> bool:
    """Whether the line ends inside a link's text."""
    return line.rfind("[") > line.rfind("]")


def _html_block(line: str) -> str | None:
    if "<" not in line:
        return None
    if found := _HTML_BLOCK.match(line):
        return found[1].lower()
    return "table" if _HTML_TABLE.search(CODE_SPAN.sub("", line)) else None
