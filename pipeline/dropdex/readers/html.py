"""HTML, streamed through lxml: what a reader of the page sees, less its navigation."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal

from lxml import etree

from dropdex.blocks import Block
from dropdex.readers.cleaning import clean, raised, squeeze
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source, check_nesting, check_rows, corrupt
from dropdex.readers.numbering import spell
from dropdex.readers.outline import Outline
from dropdex.readers.tables import Place, filled_rows, form_blocks, grid_blocks
from dropdex.settings import Reading


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_UNSEEN = _names("script style noscript template svg iframe object select button nav dialog rt rp annotation")
_UNSEEN_ROLES = _names("navigation search menu menubar toolbar contentinfo dialog")
_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_BLOCKS = _HEADINGS | _names(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hr legend li main ol p pre section summary table td th title tr ul"
)
# A name is only a hint ("menu" may be lunch), so inside these only runs of links are left out.
_NAVIGATION_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:top|side|main)?nav(?:bar|box|igation)?|menu|sidebar|breadcrumbs?|toc|footer|pagination|"
    r"skip\w*|jump|editsection|catlinks)(?:$|[\s_-])",
    re.I,
)
_FOLDING_NAME = re.compile(r"faq|accordion|answer|tab-?(?:pane|content)", re.I)
_STRUCK = _names("del s strike")
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
# What browsers take these labels to mean.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
    "gb2312": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_ROW_OR_TABLE = re.compile(rb"<(?:(tr)|table)[\s>]", re.I)
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.I)
_BREAK = "\0"  # Stands for <br> among white space that means nothing.
_WIDEST_SPAN = 100


def blocks(source: Source, document: Document) -> Iterator[Block]:
    stream = open_text(source, document, _declared(source.data))
    # Counted in the bytes, since parsing a million rows takes half a minute. Each table has a header.
    check_rows(sum(1 if found[1] else -1 for found in _ROW_OR_TABLE.finditer(source.data)), source.reading)
    page = _Page(source.reading, source.rule.header)
    parser = etree.HTMLParser(target=page, huge_tree=True, no_network=True)  # type: ignore[arg-type]
    while text := stream.read(1 << 18):
        # Browsers read on past the end tags, and so must the parser.
        parser.feed(_PAGE_END.sub("", text + stream.readline(1 << 12)).replace("\0", ""))
        yield from page.take()
        if fatal := parser.feed_error_log.filter_from_fatals():
            raise corrupt("cannot be read as HTML", ValueError(fatal[0].message))
    parser.feed(" ")
    parser.close()
    yield from page.take()


def _declared(data: bytes) -> str | None:
    found = _CHARSET.search(data, 0, 1 << 13)
    try:
        name = codecs.lookup(found[1].decode()).name if found else "utf-8"
        b"a".decode(name, "ignore")  # Refuses codecs that are not for text.
    except (LookupError, UnicodeError):
        return None
    return None if name.startswith("utf") else _SUPERSETS.get(name, name)


@dataclass(slots=True)
class _Open:
    tag: str
    unseen: bool = False
    content: bool = False  # Within <main>, <article> or <section>.
    navigation: bool = False
    link: bool = False
    preformatted: bool = False
    item: bool = False
    folding: bool = False  # Within a list of questions, or tabs, whose hidden parts a click shows.
    numbering: tuple[Iterator[int], str] | None = None
    heading: int = 0
    depth: int = 0


@dataclass
class _Table:
    rows: list[list[str]] = field(default_factory=list)
    spans: dict[int, tuple[int, str]] = field(default_factory=dict)  # By column: its last row and its text.
    cell: tuple[int, int] | None = None  # The open cell's columns and rows.
    named: bool = True
    form: bool = True  # <th> and <td> take turns.
    layout: bool = False

    def has_names(self) -> bool:
        """Whether its first row names columns, which a title across them all does not."""
        return self.named and len(self.rows) > 1 and any(self.rows[0][1:])

    def reach_free_column(self) -> None:
        row = self.rows[-1]
        while (span := self.spans.get(len(row))) and span[0] >= len(self.rows):
            row.append(span[1])


class _Page:
    """The parser's target: it is told of each tag and text in turn, so no tree is ever built."""

    def __init__(self, reading: Reading, header: bool | None) -> None:
        self._reading, self._header = reading, header
        self._open = [_Open("")]
        self._tables: list[_Table] = []
        self._text: list[str] = []
        self._linked = 0  # How much of that text is links, in what may be navigation.
        self._outline = Outline()
        self._ready: list[Iterator[Block]] = []
        self._title = ""
        self._marker = ""  # The number of a list item whose text is yet to come.
        self._apart = False  # A box has just ended, which a style sheet most likely sets apart.
        self._controlled: set[str] = set()  # The ids of what a button unfolds.

    def take(self) -> Iterator[Block]:
        ready, self._ready = self._ready, []
        return chain.from_iterable(ready)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._open[-1]
        if tag == "button" and parent.tag in ("p", "li", "td") and "".join(self._text[-3:]).strip():
            tag = "span"  # It is named in a sentence.
        element = _child(parent, tag, attributes, attributes.get("id") in self._controlled)
        if tag in _HEADINGS and self._in_data_cell():
            element.heading = 0
        # Sloppy pages leave hundreds of <font> and <b> open, so those are given more room.
        check_nesting(max(element.depth, len(self._open) // 20), self._reading)
        if not element.unseen:
            if (tag in _HEADINGS and element.heading) or tag == "table":
                self._unframe()
            if tag in _BLOCKS:
                self._flush()
            self._begin(element, attributes)
        if tag in ("img", "svg") and not parent.unseen and self._in_data_cell():  # Often a tick or a cross.
            self._text.append(f" {attributes.get('alt') or attributes.get('aria-label', '')} ")
        self._open.append(element)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if not element.unseen:
            if self._apart and (text[:1].isalnum() or text[:1] in "$€£¥"):
                text = f" {text}"
            elif self._text and any(above.tag == "sup" for above in self._open[-2:]):
                text = raised(text, self._text[-1])
            self._apart = False
            self._text.append(text)
            if element.navigation and element.link and not element.heading:
                self._linked += len(text.strip())

    def end(self, tag: str) -> None:
        if not self._open[-1].unseen and tag in _BLOCKS:
            table = self._tables[-1] if self._tables else None
            if table and table.cell and tag in ("td", "th"):
                self._end_cell(table, *table.cell)
            self._flush()
            if table and tag == "table":
                self._end_table(self._tables.pop())
        element = self._open.pop()
        if not element.unseen and tag in _STRUCK:
            self._text.append("~~")
        elif tag in ("span", "a", "label") and self._open[-1].tag == "div" and not element.preformatted:
            self._apart = bool(self._text) and self._text[-1][-1:].isalnum()
        elif tag == "li":
            self._marker = ""

    def close(self) -> None:
        self._flush()

    def _in_data_cell(self) -> bool:
        """Whether this is a cell of a table whose columns are named."""
        table = self._tables[-1] if self._tables else None
        return bool(table and table.cell and table.has_names())

    def _begin(self, element: _Open, attributes: Mapping[str, str]) -> None:
        tag, parent, table = element.tag, self._open[-1], self._tables[-1] if self._tables else None
        if "aria-expanded" in attributes and not element.navigation:
            self._controlled.add(attributes.get("aria-controls", ""))
        if tag == "br":
            self._text.append(_BREAK)
        elif tag in _STRUCK:
            self._text.append("~~")
        elif tag == "ol" and "reversed" not in attributes:
            start, style = attributes.get("start", "")[:9], _LIST_STYLES.get(attributes.get("type", ""), "")
            element.numbering = count(int(start) if start.isdecimal() else 1), style
        elif tag == "li" and parent.numbering:
            self._marker = f"{spell(next(parent.numbering[0]), parent.numbering[1])}. "
        elif tag == "table":
            self._tables.append(_Table(layout=attributes.get("role") == "presentation"))
        elif table and not table.layout and tag in ("tr", "td", "th"):
            if tag == "tr" or not table.rows:
                table.rows.append([])
            if tag != "tr":
                table.cell = _span(attributes.get("colspan")), _span(attributes.get("rowspan"))
                table.form &= tag == ("th", "td")[len(table.rows[-1]) % 2]

    def _end_cell(self, table: _Table, columns: int, rows: int) -> None:
        text = self._gathered()
        if len(table.rows) == 1 and (
            text or table.rows[0] or columns > 1
        ):  # The corner may be an empty <td>.
            table.named &= any(element.tag in ("th", "thead") for element in self._open[-3:])
        table.reach_free_column()
        for value in (text, *[""] * (columns - 1)):
            if rows > 1:
                table.spans[len(table.rows[-1])] = len(table.rows) + rows - 1, value
            table.rows[-1].append(value)
        table.reach_free_column()
        table.cell = None

    def _end_table(self, table: _Table) -> None:
        width = max(map(len, table.rows), default=0)
        if table.form and width > 1 and self._header is None:
            self._ready.append(form_blocks(filled_rows(enumerate(table.rows)), Place(self._outline.trail)))
        elif len(table.rows) > 1 and width > 1:
            header = self._header if self._header is not None else table.has_names() or None
            self._ready.append(grid_blocks(table.rows, Place(self._outline.trail), header))
        else:
            self._add("paragraph", [cell for row in table.rows for cell in row])

    def _unframe(self) -> None:
        """A table that holds headings or tables lays out the page: its cells are ordinary text."""
        if self._tables and self._tables[-1].cell:
            self._add("paragraph", [" ".join(filter(None, row)) for row in self._tables[-1].rows])
            self._tables[-1] = _Table(layout=True)

    def _flush(self) -> None:
        element = self._open[-1]
        if self._tables and self._tables[-1].cell:
            self._text.append(_BREAK)
        elif element.preformatted:
            text, self._text = "".join(self._text).replace(_BREAK, "\n"), []
            self._add("line", [line.rstrip() for line in clean(text.expandtabs(4)).split("\n")])
        elif self._text and (text := self._gathered()):
            if element.tag == "title":
                self._title = squeeze(text)
            elif element.heading:
                if title := squeeze(text.removesuffix("¶")):
                    self._show_title(title)
                    self._ready.append(iter([self._outline.enter(element.heading, title)]))
            else:
                self._add("line" if element.item else "paragraph", [text])

    def _add(self, kind: Literal["paragraph", "line"], texts: list[str]) -> None:
        if any(texts):
            self._show_title()
            self._ready.append(
                iter([Block(kind, text, headings=self._outline.trail) for text in texts if text])
            )

    def _show_title(self, heading: str = "") -> None:
        """Before the first text, unless that is a heading which says the same. Alone, it is no content."""
        if self._title and self._title != heading:
            self._ready.append(iter([Block("paragraph", self._title)]))
        self._title = ""

    def _gathered(self) -> str:
        text = "\n".join(filter(None, map(squeeze, "".join(self._text).split(_BREAK))))
        mostly_links, self._text, self._linked = self._linked * 2 > len(text), [], 0
        if mostly_links or not (text := text.replace("~~~~", "")):
            return ""
        text, self._marker = self._marker + text, ""
        return text


def _child(parent: _Open, tag: str, attributes: Mapping[str, str], controlled: bool) -> _Open:
    depth = parent.depth + (tag in _BLOCKS)
    role = attributes.get("role", "")
    hidden = (
        attributes.get("hidden", "until-found") != "until-found"
        # It marks an icon or a second rendering, but also the whole of a page that is behind a dialog.
        or (attributes.get("aria-hidden") == "true" and (tag not in _BLOCKS or parent.depth > 2))
        or _HIDDEN_STYLE.search(attributes.get("style", ""))
    )
    # A folded answer or a tab that is not in front is hidden too, and its button is its title.
    folded = role in ("tabpanel", "region") or "aria-labelledby" in attributes or tag in ("html", "body")
    names = f"{attributes.get('id', '')} {attributes.get('class', '')}"
    folding = parent.folding or (tag != "body" and _FOLDING_NAME.search(names) is not None)
    folded = folded or controlled or (folding and tag in _BLOCKS)
    unfolds = "aria-expanded" in attributes and not parent.navigation
    if tag == "button" and (parent.heading or unfolds or (folding and "copy" not in names)):
        tag = "span"
    furniture = tag in _UNSEEN or role in _UNSEEN_ROLES or (tag == "footer" and not parent.content)
    if parent.unseen or furniture or (hidden and not folded):
        return _Open(tag, unseen=True, depth=depth)
    content = tag in ("main", "article") or role == "main"
    named = tag not in ("html", "body") and _NAVIGATION_NAME.search(names)
    aside = (tag in ("header", "aside") and not parent.content) or role in ("banner", "complementary")
    return _Open(
        tag,
        content=parent.content or content or tag in ("section", "blockquote"),
        # A wrapper such as "has-sidebar" holds the prose too, whose links are part of its sentences.
        navigation=not content and tag != "p" and bool(parent.navigation or named or aside),
        link=parent.link or (tag == "a" and "href" in attributes),
        preformatted=parent.preformatted or tag == "pre",
        item=parent.item or tag in ("li", "dt", "dd"),
        folding=folding,
        heading=int(tag[1]) if tag in _HEADINGS else parent.heading,
        depth=depth,
    )


def _span(value: str | None) -> int:
    return max(1, min(int(value[:6]), _WIDEST_SPAN)) if value and value.isdecimal() else 1
