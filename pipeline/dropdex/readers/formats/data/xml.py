"""Reads XML as text under its element names. Repeated records become the rows of a table.

Expat streams the file, loads no external entity, and limits the expansion of internal ones.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from xml.parsers import expat

from dropdex.errors import Unreadable
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source, check_nesting, check_rows
from dropdex.readers.formats.data.json import strings
from dropdex.readers.items import Field, Item, Paragraph, Record
from dropdex.text.cleaning import squeeze

_BATCH = 1 << 16
_MAX_FIELD = 200  # Longer text is prose, unless it is a field of a record.
_MAX_LABEL = 100
_MAX_HEADINGS = 4
_PARAGRAPHS = ("p", "para", "paragraph")
_INLINE = frozenset("a b bold code em emphasis hi i italic r span strong sub sup t u".split())  # noqa: SIM905
_LABELS = ("title", "heading", "head", "name", "id", "number")
_DATA_ROWS = 100  # A file with so many rows is data, so the rest are counted before they are read.
# The end of an element, before a sibling of the same name that has attributes or children. No row holds both.
_SIBLING = rb"\s*+(?=<\%d(?:\s++(?!xmlns|xsi:|xml:)[^\s/>]|(?:\s[^<>]*+)?(?<!/)>\s*+<[^/!?]))"
_NEXT_ROW = re.compile(
    rb"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:]]>|\Z)|/([^\s<>]++)>%s|([^\s<>]++)\s[^<>]*+(?<=/)>%s)"
    % (_SIBLING % 1, _SIBLING % 2),
    re.S,
)


@dataclass(slots=True, eq=False)
class _Node:
    name: str
    attributes: dict[str, str]
    batch: int  # The batch of input in which it began.
    parts: list["str | _Node"] = field(default_factory=list)
    headings: tuple[str, ...] | None = None  # Set once its content is being given out piece by piece.
    has_text: bool = False
    has_children: bool = False

    @property
    def children(self) -> list["_Node"]:
        return [part for part in self.parts if isinstance(part, _Node)]

    @property
    def is_text(self) -> bool:
        return self.has_text or self.name.lower() in _PARAGRAPHS

    def text(self) -> str:
        return "".join(
            part if isinstance(part, str) else part.text() if part.name in _INLINE else f" {part.text()} "
            for part in self.parts
        )


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    return _Reader(source, document).read()


class _Reader:
    def __init__(self, source: Source, document: ParsedFile) -> None:
        self._source, self._document, self._batch, self._rows = source, document, 0, 0
        self._open = [_Node("", {}, -2, headings=())]

    def read(self) -> Iterator[Record | Paragraph]:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.UseForeignDTD(True)  # An entity that is not declared, such as &nbsp;, is then no error.
        parser.StartElementHandler, parser.EndElementHandler = self._start, lambda _: self._open.pop()
        parser.CharacterDataHandler = self._characters
        parser.SkippedEntityHandler = lambda name, _: self._characters(html.unescape(f"&{name};"))
        stream = open_text(self._source, self._document)
        try:
            while text := stream.read(_BATCH):
                parser.Parse(text if self._batch else text.lstrip("\ufeff \t\n"))
                self._batch += 1
                yield from self._finished()
            parser.Parse("", True)
        except expat.ExpatError as error:
            if "amplification" in str(error):
                raise Unreadable(
                    "too_large", "has entities that expand without bound.", "Remove them."
                ) from None
            remedy = "Correct it, or copy it again if it was cut short."
            raise Unreadable("corrupt", f"is not well-formed XML ({error}).", remedy) from None
        yield from self._finished()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        check_nesting(len(self._open), self._source.reading)
        kept = {_local(k): v for k, v in attributes.items() if not k.startswith(("xmlns", "xsi:", "xml:"))}
        parent, node = self._open[-1], _Node(_local(name), kept, self._batch)
        parent.parts.append(node)
        parent.has_children = True
        self._open.append(node)

    def _characters(self, text: str) -> None:
        node = self._open[-1]
        node.parts.append(text)
        node.has_text = node.has_text or not text.isspace()

    def _finished(self) -> Iterator[Record | Paragraph]:
        """Give out the finished content of the elements that are too long to be records, and forget it."""
        headings: tuple[str, ...] = ()
        for node in self._open:
            if node.batch > self._batch - 2 or (node.is_text and not node.has_children):
                return
            unfinished = [] if node is self._open[-1] else [node.parts.pop()]
            yield from self._section(node, headings)
            node.parts, headings = unfinished, node.headings or ()

    def _section(self, node: _Node, above: tuple[str, ...]) -> Iterator[Record | Paragraph]:
        fields: list[Field] = []
        if node.headings is None:
            node.headings = (*above, _label(node))[-_MAX_HEADINGS:]
            fields += self._attributes(node, "")
        headings, counts = node.headings, Counter(child.name for child in node.children)
        for part in node.parts:
            items: Iterator[Record | Paragraph]
            if isinstance(part, str):
                if part.isspace():
                    continue
                items = self._prose(part, headings)
            elif part.headings is None and _is_prose(part):
                named = part.name.lower() not in _PARAGRAPHS
                items = self._prose(part.text(), (*headings, part.name) if named else headings)
            elif part.headings is not None or not _is_record(part):
                items = self._section(part, headings)
            elif _is_value(part) and (counts[part.name] == 1 or not part.attributes):
                fields += self._fields(part, part.name)
                continue
            else:
                items = self._record(part, headings)
            if fields:
                yield Record(fields, headings, None, None)
                fields = []
            yield from items
        if fields:
            yield Record(fields, headings, None, None)

    def _record(self, node: _Node, headings: tuple[str, ...]) -> Iterator[Record]:
        if fields := self._fields(node, ""):
            self._rows += 1
            if self._rows == _DATA_ROWS:
                check_rows(_least_rows(self._source), self._source.reading)
            check_rows(self._rows, self._source.reading)
            headings = (*headings, node.name)
            yield Record(fields, headings, None, hash(headings))

    def _prose(self, raw: str, headings: tuple[str, ...]) -> Iterator[Paragraph]:
        text, links = strings.read(raw if "<" in raw else squeeze(raw), self._source, self._document)
        if text:
            yield Paragraph(text, links, under=headings)

    def _fields(self, node: _Node, name: str) -> list[Field]:
        prefix = f"{name}." if name else ""
        if node.is_text:
            text, links = strings.read(squeeze(node.text()), self._source, self._document)
            return [Field(name or node.name, text, links)] * bool(text) + self._attributes(node, prefix)
        inner = [each for child in node.children for each in self._fields(child, prefix + child.name)]
        return self._attributes(node, prefix) + inner

    def _attributes(self, node: _Node, prefix: str) -> list[Field]:
        read = (
            (key, strings.read(squeeze(value), self._source, self._document))
            for key, value in node.attributes.items()
        )
        return [Field(prefix + key, text, links) for key, (text, links) in read if text]


def _least_rows(source: Source) -> int:
    """The file has at least so many rows. Expat would take ten times as long only to list the elements."""
    data, encoding, limit = source.data, source.encoding.name, source.reading.limits.rows
    if data.count(b"<") <= limit:
        return 0
    if encoding.startswith(("utf-16", "utf-32")):
        data = data.decode(encoding, "replace").encode()
    prose = {None, *(name.encode() for name in (*_PARAGRAPHS, *_INLINE))}
    rows = (found for found in _NEXT_ROW.finditer(data) if (found[1] or found[2]) not in prose)
    return 1 + sum(1 for _ in islice(rows, limit))


def _local(name: str) -> str:
    return name.rpartition(":")[2][:_MAX_LABEL]


def _is_value(node: _Node) -> bool:
    return node.is_text or not (node.has_children or node.attributes)


def _is_prose(node: _Node) -> bool:
    return node.name.lower() in _PARAGRAPHS or (node.has_text and len(node.text()) > _MAX_FIELD)


def _is_record(node: _Node) -> bool:
    """Whether it fits in one row: nothing in it repeats, apart from short values, and it has no paragraphs."""
    if node.is_text:
        return node.name.lower() not in _PARAGRAPHS
    children = node.children
    counts = Counter(child.name for child in children)
    return all(
        _is_record(child)
        and (counts[child.name] == 1 or (_is_value(child) and not child.attributes and not _is_prose(child)))
        for child in children
    )


def _label(node: _Node) -> str:
    """The element's name, with the title or identifier that tells it from its siblings."""
    values = {key.lower(): value for key, value in node.attributes.items()}
    values |= {child.name.lower(): child.text() for child in node.children[3::-1] if child.has_text}
    texts = (squeeze(values.get(key, "")) for key in _LABELS)
    label = next((text for text in texts if 0 < len(text) <= _MAX_LABEL and text != node.name), "")
    return f"{node.name} {label}".strip()
