"""Translates the shapes of an OpenDocument slide or master page."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from dropdex.readers.formats.office.opendocument import NOT_TEXT
from dropdex.readers.formats.office.package import attribute, tag
from dropdex.readers.formats.office.slides.odp.styles import (
    Properties,
    Styles,
    attributes,
    length,
)
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import (
    POINT,
    Fill,
    Form,
    Frame,
    Look,
    Run,
    Shape,
    Text,
)

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SKIPPED_CLASSES = ("page-number", "date-time", "footer", "header")
_NOT_SHAPES = (
    *NOT_TEXT,
    "notes",
    "forms",
    "par",
    "seq",
    "animations",
    "event-listeners",
    "theme",
    "page-thumbnail",
    "layer-set",
)
_LINES = ("line", "connector", "measure", "polyline")
_FORMS: dict[str, Form] = {
    **dict.fromkeys(
        ("frame", "rect", "rectangle", "ooxml-rect", "mso-spt202", "flowchart-process"), "rectangle"
    ),
    **dict.fromkeys(("round-rectangle", "ooxml-roundRect"), "rounded"),
    **dict.fromkeys(("ellipse", "circle", "ooxml-ellipse"), "ellipse"),
}
_SPACES = {"s": " ", "tab": "\t", "line-break": "\n"}
_TURNED = re.compile(r"rotate ?\((-?\d{1,3}(?:\.\d{1,30})?)\) ?translate ?\(([^ ,()]+)[ ,]+([^ ,()]+)\)")
_PRESENTATION_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}style-name"
_MAX_REPEATS = 100


class PageShapes:
    def __init__(self, page: "Element", styles: Styles, hidden_layers: frozenset[str]) -> None:
        self._styles, self._hidden_layers = styles, hidden_layers
        self._animated = {
            stated.get("targetElement") or stated.get("shape-id")
            for root in page.iterchildren("{*}par", "{*}seq", "{*}animations")
            for stated in map(attributes, root.iter("{*}*"))
        } - {None}

    def of(self, parent: "Element", is_master: bool = False) -> Iterator[Shape]:
        for element in parent.iterchildren("{*}*"):
            kind, stated = tag(element), attributes(element)
            if kind == "a":
                for shape in self.of(element, is_master):
                    shape.url = stated.get("href", "")
                    yield shape
            elif kind not in _NOT_SHAPES and not (is_master and "class" in stated):
                yield self._shape(element, kind, stated, is_master)

    def _shape(self, element: "Element", kind: str, stated: Properties, is_master: bool) -> Shape:
        family = "graphic" if element.get(_PRESENTATION_STYLE) is None else "presentation"
        style = self._styles.shape(family, stated.get("style-name", ""))
        shape = Shape(_box(stated), turned="transform" in stated, is_title=stated.get("class") == "title")
        shape.hidden = stated.get("display") == "none" or stated.get("layer") in self._hidden_layers
        shape.animated = stated.get("id") in self._animated
        if kind == "g":
            shape.members, shape.turned = list(self.of(element, is_master)), False
            shape.box = _around([member.box for member in shape.members if member.box])
            return shape
        parts = {tag(child): child for child in element}
        geometry = attributes(parts["enhanced-geometry"]) if "enhanced-geometry" in parts else {}
        if kind == "frame":
            shape.fill = style.fill or Fill.CLEAR if "text-box" in parts else Fill.UNKNOWN
        elif kind not in _LINES:
            shape.fill = style.fill or Fill.UNKNOWN
        # An empty placeholder is not drawn in a slide show, so it covers nothing.
        if stated.get("placeholder") != "true" and stated.get("kind", "full") == "full":
            shape.form = (
                "rounded" if length(stated.get("corner-radius")) else _FORMS.get(geometry.get("type", kind))
            )
        shape.line_width = style.line_width
        if is_master or stated.get("class") in _SKIPPED_CLASSES:
            return shape
        for listener in parts.get("event-listeners", ()):
            shape.url = attribute(listener, "href") or shape.url
        if "table" in parts:
            self._add_table(shape, parts["table"])
            return shape
        keys = family, stated.get("style-name", ""), stated.get("text-style-name", "")
        shape.texts, shape.frame = list(self._texts(element, keys)), style.frame
        if style.stretches_text or geometry.get("text-path") == "true":
            # The text is stretched to fill the shape, and Fontwork is drawn in the shape's fill.
            shape.frame, shape.form = Frame(is_plain=False), None
            shape.texts = [
                Text([Run(run.text, Look(url=run.look.url)) for run in text.runs]) for text in shape.texts
            ]
        if self._animated:
            shape.animated |= any(attribute(each, "id") in self._animated for each in element.iter("{*}p"))
        return shape

    def _texts(
        self, parent: "Element", keys: tuple[str, str, str], depth: int = 0, list_style: str = ""
    ) -> Iterator[Text]:
        """`keys` are the family and name of the shape's style, and the name of the style of its paragraphs."""
        for child in parent:
            if (name := tag(child)) in ("p", "h"):
                level = max(depth - 1, 0)
                look, align = self._styles.paragraph(*keys, attribute(child, "style-name") or "", level)
                bullet = self._styles.bullet(list_style, level) if tag(parent) == "list-item" else ""
                yield Text(list(self._runs(child, look)), level, align, bullet)
            elif name == "list":
                yield from self._texts(child, keys, depth + 1, attribute(child, "style-name") or list_style)
            elif name not in NOT_TEXT:
                yield from self._texts(child, keys, depth, list_style)

    def _runs(self, element: "Element", look: Look) -> Iterator[Run]:
        if element.text:
            yield Run(element.text.replace("\n", " "), look)
        for child in element:
            if (name := tag(child)) in _SPACES:
                count = attribute(child, "c") or ""
                yield Run(_SPACES[name] * (min(int(count), _MAX_REPEATS) if count.isdecimal() else 1), look)
            elif name == "span":
                yield from self._runs(child, self._styles.span(look, attribute(child, "style-name") or ""))
            elif name == "a":
                # A link has the program's colour for links.
                url = attribute(child, "href") or ""
                yield from (
                    Run(text, own._replace(ink=Fill.UNKNOWN, url=url))
                    for text, own in self._runs(child, look)
                )
            elif name not in NOT_TEXT:
                yield from self._runs(child, look)
            if child.tail:
                yield Run(child.tail.replace("\n", " "), look)

    def _add_table(self, shape: Shape, table: "Element") -> None:
        stated, rows = attributes(table), list(table.iter("{*}table-row"))
        columns = [each for each in table.iter("{*}table-column") for _ in range(_repeats(attributes(each)))]
        lefts, tops = (
            self._edges(columns, "table-column", "column-width"),
            self._edges(rows, "table-row", "row-height"),
        )
        cells: list[list[Shape]] = [[] for _ in rows]
        for top, row in enumerate(rows):
            is_header = any(True for _ in row.iterancestors("{*}table-header-rows")) or (
                top == 0 and stated.get("use-first-row-styles") == "true"
            )
            elements = (each for each in row for _ in range(_repeats(attributes(each))))
            for left, element in enumerate(elements):
                if tag(element) != "table-cell":
                    continue
                cell = self._cell(element, attribute(row, "default-cell-style-name") or "")
                bottom, right = top + cell.span[0], left + cell.span[1]
                if top < bottom < len(tops) and left < right < len(lefts):
                    cell.box = Box(lefts[left], tops[top], lefts[right], tops[bottom])
                cell.is_header = is_header
                cells[top].append(cell)
        # Rows grow to hold their text. If they have grown, only the frame's height says so.
        is_placed = shape.box is not None and abs(shape.box.height - tops[-1]) <= POINT
        shape.rows, shape.space = cells, Box(0, 0, lefts[-1], tops[-1] if is_placed else 0)

    def _edges(self, lines: Sequence["Element"], family: str, size: str) -> list[int]:
        sizes = [
            length(self._styles.get(family, attribute(each, "style-name") or "").get(size)) or 0
            for each in lines
        ]
        return [0, *accumulate(sizes)] if all(sizes) else [0]

    def _cell(self, element: "Element", default_style: str) -> Shape:
        stated = attributes(element)
        style = self._styles.shape("table-cell", name := stated.get("style-name", default_style))
        span = int(stated.get("number-rows-spanned") or 1), int(stated.get("number-columns-spanned") or 1)
        texts = list(self._texts(element, ("table-cell", name, "")))
        return Shape(None, style.fill or Fill.UNKNOWN, "rectangle", texts=texts, frame=style.frame, span=span)


def _repeats(stated: Properties) -> int:
    return min(int(stated.get("number-columns-repeated") or 1), _MAX_REPEATS)


def _box(stated: Properties) -> Box | None:
    if "x1" in stated:
        x1, y1, x2, y2 = (length(stated.get(name)) or 0 for name in ("x1", "y1", "x2", "y2"))
        return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
    left, top, width, height = map(length, map(stated.get, ("x", "y", "width", "height")))
    if width is None or height is None:
        return None
    if "transform" in stated:
        # It is turned about its corner, and then moved. Its box is given as if it were turned about its middle.
        if not (turned := _TURNED.fullmatch(stated["transform"])) or left or top:
            return None
        cos, sin = math.cos(float(turned[1])), math.sin(float(turned[1]))
        left = (length(turned[2]) or 0) + round((width * cos + height * sin - width) / 2)
        top = (length(turned[3]) or 0) + round((height * cos - width * sin - height) / 2)
    return None if left is None or top is None else Box(left, top, left + width, top + height)


def _around(boxes: Sequence[Box]) -> Box | None:
    if not boxes:
        return None
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))
