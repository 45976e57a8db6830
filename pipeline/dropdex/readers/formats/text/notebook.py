"""Reads a Jupyter notebook as the Markdown that it shows: text, code and text output."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dropdex.config.settings import FileRule
from dropdex.model.blocks import Block
from dropdex.readers.decoding import open_text
from dropdex.readers.document import Document, Source
from dropdex.readers.formats.text import markdown

_BASE64 = re.compile(r"(?:data:[\w/+.-]{1,60};base64,)?(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}+=*\n?)+")
_MIN_BASE64 = 200
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_OBJECT = re.compile(r"\[?<[^\n]*>\]?")  # As in <Figure size 640x480 with 1 Axes>.


def read(source: Source, document: Document) -> Iterator[Block]:
    notebook = json.load(open_text(source, document))
    sheets = notebook.get("worksheets") or [notebook]  # Version 3 has worksheets.
    text = "\n\n".join(part for sheet in sheets for cell in sheet["cells"] for part in _cell(cell))
    text = _BASE64.sub(
        lambda found: found[0] if len(found[0]) < _MIN_BASE64 else "\n" * found[0].endswith("\n"), text
    )
    shown = replace(source, data=text.encode(errors="replace"), rule=FileRule("", "utf-8"))
    inner = Document()
    yield from markdown.read(shown, inner)
    document.properties = inner.properties


def _cell(cell: dict[str, Any]) -> Iterator[str]:
    text = _joined(cell.get("source") or cell.get("input"))
    if cell.get("cell_type") == "heading":
        yield f"{'#' * min(cell.get('level', 1), 6)} {text}"
    elif cell.get("cell_type") != "code":
        yield text
    else:
        yield _fenced(text)
        yield from map(_output, cell.get("outputs") or ())


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return _fenced(f"{output['ename']}: {output.get('evalue', '')}")
    forms = output.get("data") or {}
    if "<table" in (page := _joined(forms.get("text/html") or output.get("html"))):
        return "\n".join(line.strip() for line in page.splitlines() if line.strip())
    if "text/markdown" in forms:
        return _joined(forms["text/markdown"])
    text = _joined(forms.get("text/plain") or output.get("text"))
    # A progress bar redraws its line after a carriage return.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return "" if _OBJECT.fullmatch(text.strip()) else _fenced("\n".join(lines))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{_COLOURS.sub('', text).rstrip()}\n{fence}" if text.strip() else ""


def _joined(text: str | list[str] | None) -> str:
    return "".join(text or "")
