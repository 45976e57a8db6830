"""Reads a Jupyter notebook as it is shown when opened: text, code and text output.

Tags such as "remove-cell" apply only to a published copy, and a collapsed cell opens on a click. Both are read.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dropdex.readers import metadata
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.text import front_matter, html, markdown
from dropdex.readers.formats.text.plain import lines
from dropdex.readers.items import Heading, Item, Line

_BASE64 = re.compile(r"(?:data:[\w/+.-]{1,60};base64,)?(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}+=*\n?)+")
_MIN_BASE64 = 200
_OBJECT = re.compile(r"\[?<[^\n]*>\]?")  # As in <Figure size 640x480 with 1 Axes>.


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    notebook = json.load(open_text(source, document))
    sheets = notebook.get("worksheets") or [notebook]  # Version 3 has worksheets.
    cells = [cell for sheet in sheets for cell in sheet["cells"]]
    texts = [_stream(_joined(cell.get("source") or cell.get("input"))) for cell in cells]
    prose = [text for cell, text in zip(cells, texts, strict=True) if cell.get("cell_type") != "code"]
    front = front_matter.read(prose[0]) if prose else front_matter.FrontMatter()
    document.properties = metadata.properties(front.pairs)
    body = markdown.Body(front, source)
    for text in prose:
        body.scan(text)
    items = (_cell(cell, text, body, source) for cell, text in zip(cells, texts, strict=True))
    return front.around(chain.from_iterable(items))


def _cell(cell: dict[str, Any], text: io.StringIO, body: markdown.Body, source: Source) -> Iterator[Item]:
    if cell.get("cell_type") == "heading":
        yield Heading(min(cell.get("level", 1), 6), *body.inline.read(" ".join(lines(text))))
    elif cell.get("cell_type") != "code":
        yield from body.items(lines(text))
    else:
        yield from map(Line, lines(text))
        for output in cell.get("outputs") or ():
            yield from _output(output, body, source)


def _output(output: dict[str, Any], body: markdown.Body, source: Source) -> Iterable[Item]:
    if "ename" in output:
        return map(Line, lines(_stream(f"{output['ename']}: {output.get('evalue', '')}")))
    forms = output.get("data") or {}
    if "<table" in (page := _joined(forms.get("text/html") or output.get("html"))):
        return html.fragment(_stream(page).read(), source)
    if "text/markdown" in forms:
        return body.items(lines(_stream(_joined(forms["text/markdown"]))))
    text = _joined(forms.get("text/plain") or output.get("text"))
    # A progress bar redraws its line after a carriage return.
    last = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return () if _OBJECT.fullmatch(text.strip()) else map(Line, lines(_stream("\n".join(last))))


def _stream(text: str) -> io.StringIO:
    """Without base64 data."""
    text = _BASE64.sub(
        lambda found: found[0] if len(found[0]) < _MIN_BASE64 else "\n" * found[0].endswith("\n"), text
    )
    return io.StringIO(text.encode(errors="replace").decode(), newline=None)


def _joined(text: str | list[str] | None) -> str:
    return "".join(text or "")
