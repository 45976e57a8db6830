"""Reads the visible text of a web page, without its navigation. Streams through lxml."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from lxml import etree

from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source, check_rows, corrupt
from dropdex.readers.formats.text import front_matter
from dropdex.readers.formats.text.html.css import Styles
from dropdex.readers.formats.text.html.elements import Element, root
from dropdex.readers.formats.text.html.page import Page
from dropdex.readers.formats.text.html.places import Places
from dropdex.readers.items import Item

_ROW_OR_TABLE = re.compile(rb"<(?:(tr)|table)[\s>]", re.I)
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.I)
_CDATA = re.compile(r"<!\[CDATA\[((?:(?!\]\]>|<!\[CDATA\[).)*+)\]\]>", re.S)
_BATCH = 1 << 18


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    stream = open_text(source, document)
    # Count rows without parsing, which takes 30 seconds for a million. Subtract one header per table.
    check_rows(sum(1 if found[1] else -1 for found in _ROW_OR_TABLE.finditer(source.data)), source.reading)
    front = front_matter.read(stream)
    start, styles = stream.tell(), Styles()
    styles.add(_batches(stream, start))
    page = Page(source.reading, styles, root(styles), _places(_batches(stream, start), styles, source))
    page.inline = source.inline
    yield from front.around(_parse(_batches(stream, start), page))
    document.properties = metadata.properties([*front.pairs, *page.meta])


def fragment(markup: str, source: Source) -> Iterator[Item]:
    """Read HTML that stands inside another format."""
    styles = Styles(is_part=True)
    styles.add([markup])
    return inside(root(styles), markup, styles, source)


def inside(parent: Element, markup: str, styles: Styles, source: Source) -> Iterator[Item]:
    """Read one more part of a page, whose sheets `styles` already has."""
    return _parse([markup], Page(source.reading, styles, parent, _places([markup], styles, source)))


def _batches(stream: TextIO, start: int) -> Iterator[str]:
    """Parts of the page that do not end inside a CDATA section."""
    stream.seek(start)
    while text := stream.read(_BATCH):
        text += stream.readline(1 << 12)
        while text.rfind("<![CDATA[") > text.rfind("]]>") and (more := stream.read(len(text))):
            text += more
        yield text


def _places(batches: Iterable[str], styles: Styles, source: Source) -> Places:
    places = Places(source.reading)
    if styles.looks_ahead:
        list(_feed(batches, places))
    return places


def _parse(batches: Iterable[str], page: Page) -> Iterator[Item]:
    return chain.from_iterable(page.take() for _ in _feed(batches, page))


def _feed(batches: Iterable[str], target: Page | Places) -> Iterator[None]:
    """Pauses after each batch, and at the end."""
    parser = etree.HTMLParser(target=target, huge_tree=True, no_network=True)  # type: ignore[arg-type]
    for text in batches:
        # An HTML parser takes CDATA for a comment, but XHTML and wiki exports keep their code in it.
        text = _CDATA.sub(lambda found: html.escape(found[1], quote=False), text)
        # Browsers show content after </body> and </html>, so remove these tags.
        parser.feed(_PAGE_END.sub("", text).replace("\0", ""))
        yield
        if fatal := parser.feed_error_log.filter_from_fatals():
            raise corrupt("cannot be read as HTML", ValueError(fatal[0].message))
    parser.feed(" ")
    parser.close()
    yield
