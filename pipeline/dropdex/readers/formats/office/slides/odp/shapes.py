"""Translates the shapes of an OpenDocument slide or master page."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from dropdex.readers.formats.office.markup import Element, attribute, attributes, children, tag, whole
from dropdex.readers.formats.office.opendocument import NOT_TEXT, runs_in
from dropdex.readers.formats.office.opendocument.pictures import picture
from dropdex.readers.formats.office.opendocument.styles import Stated, Styles, fill, points
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look, Run
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import END, MIDDLE, POINT, START, Form, Frame, Shape, Text
from dropdex.readers.visibility import Fill, Paint

_SKIPPED_CLASSES = ("page-number", "date-time", "footer", "header")
_NOT_SHAPES = {*NOT_TEXT, "notes", "forms", "par", "seq", "animations", "event-listeners"}
_NOT_SHAPES |= {"theme", "page-thumbnail", "layer-set"}
_LINES = ("line", "connector", "measure", "polyline")
_RECTANGLES = ("frame", "rect", "rectangle", "ooxml-rect", "mso-spt202", "flowchart-process")
_FORMS: dict[str, Form] = {
    **dict.fromkeys(_RECTANGLES, "rectangle"),
    **dict.fromkeys(("round-rectangle", "ooxml-roundRect"), "rounded"),
    **dict.fromkeys(("ellipse", "circle", "ooxml-ellipse"), "ellipse"),
}
_ALIGNS = {"start": START, "left": START, "center": MIDDLE, "end": END, "right": END}
_ANCHORS = {"top": START, "middle": MIDDLE, "bottom": END}
_TURNED = re.compile(r"rotate ?\((-?\d{1,3}(?:\.\d{1,30})?)\) ?translate ?\(([^ ,()]+)[ ,]+([^ ,()]+)\)")
_PRESENTATION_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}style-name"
_MAX_REPEATS = 100
_Keys = tuple[tuple[str, str], ...]  # The families and names of styles, in the order that they apply.


class SlideStyles(Styles):
    def __init__(self, roots: Sequence[Element]) -> None:
        super().__init__(roots)
        self.shape, self.paragraph = cache(self._shape), cache(self._paragraph)

    def _shape(self, family: str, name: str) -> tuple[Paint | None, int, Frame]:
        """The fill, the width of the outline, and the frame of the text."""
        style = self.get(family, name)
        if (paint := fill(style)) is Fill.CLEAR and style.get("shadow") == "visible":
            paint = Fill.UNKNOWN  # Its text casts the shadow.
        width = 0 if style.get("stroke") == "none" else length(style.get("stroke-width"))
        return paint, width or 0, _frame(style)

    def _paragraph(self, keys: _Keys, name: str, level: int) -> tuple[Look, float | None]:
        look, align = Look(), "start"
        for key in (*keys, ("paragraph", name)):
            look, align = self.look(look, *key, level), self.get(*key).get("text-align", align)
        return look, _ALIGNS.get(align)


class PageShapes:
    def __init__(self, page: Element, styles: SlideStyles, hidden_layers: set[str], package: Package) -> None:
        self._styles, self._hidden_layers, self._package = styles, hidden_layers, package
        self._animated = {
            stated.get("targetElement") or stated.get("shape-id")
            for root in page.iterchildren("{*}par", "{*}seq", "{*}animations")
            for stated in map(attributes, root.iter("{*}*"))
        } - {None}

    def of(self, parent: Element, is_master: bool = False) -> Iterator[Shape]:
        for element in parent.iterchildren("{*}*"):
            kind, stated = tag(element), attributes(element)
            if kind == "a":
                for shape in self.of(element, is_master):
                    shape.url = stated.get("href", "")
                    yield shape
            elif kind not in _NOT_SHAPES and not (is_master and "class" in stated):
                yield self._shape(element, kind, stated, is_master)

    def _shape(self, element: Element, kind: str, stated: Stated, is_master: bool) -> Shape:
        family = "graphic" if element.get(_PRESENTATION_STYLE) is None else "presentation"
        key = family, stated.get("style-name", "")
        shape = Shape(_box(stated), turned="transform" in stated, is_title=stated.get("class") == "title")
        shape.hidden = stated.get("display") == "none" or stated.get("layer") in self._hidden_layers
        shape.animated = stated.get("id") in self._animated
        if kind == "g":
            shape.members, shape.turned = list(self.of(element, is_master)), False
            shape.box = _around([member.box for member in shape.members if member.box])
            return shape
        parts = children(element)
        paint, shape.line_width, frame = self._styles.shape(*key)
        geometry = attributes(parts.get("enhanced-geometry"))
        if kind == "frame":
            shape.fill = paint or Fill.CLEAR if "text-box" in parts else Fill.UNKNOWN
        elif kind not in _LINES:
            shape.fill = paint or Fill.UNKNOWN
        # An empty placeholder is not drawn in a slide show, so it covers nothing.
        if stated.get("placeholder") != "true" and stated.get("kind", "full") == "full":
            form = _FORMS.get(geometry.get("type", kind))
            shape.form = "rounded" if length(stated.get("corner-radius")) else form
        if is_master or stated.get("class") in _SKIPPED_CLASSES:
            return shape
        shape.picture = picture(self._package, element, self._styles, family) if "image" in parts else None
        for listener in parts.get("event-listeners", ()):
            shape.url = attribute(listener, "href") or shape.url
        if "table" in parts:
            self._add_table(shape, parts["table"])
            return shape
        # A shape also names a style for all of its paragraphs.
        keys = key, ("paragraph", stated.get("text-style-name", ""))
        shape.texts, shape.frame = list(self._texts(element, keys)), frame
        if (
            self._styles.get(*key).get("fit-to-size") in ("true", "all")
            or geometry.get("text-path") == "true"
        ):
            # The text is stretched to fill the shape, and Fontwork is drawn in the shape's fill.
            shape.frame, shape.form = Frame(is_plain=False), None
            shape.texts = [
                Text([Run(run.text, Look(url=run.look.url)) for run in text.runs]) for text in shape.texts
            ]
        if self._animated:
            shape.animated |= any(attribute(each, "id") in self._animated for each in element.iter("{*}p"))
        return shape

    def _texts(self, parent: Element, keys: _Keys, depth: int = 0, list_style: str = "") -> Iterator[Text]:
        styles = self._styles
        for child in parent:
            if (name := tag(child)) in ("p", "h"):
                level = max(depth - 1, 0)
                look, align = styles.paragraph(keys, attribute(child, "style-name") or "", level)
                bullet = styles.bullet(list_style, level) if tag(parent) == "list-item" else ""
                yield Text(list(runs_in(child, look, styles)), level, align, bullet)
            elif name == "list":
                yield from self._texts(child, keys, depth + 1, attribute(child, "style-name") or list_style)
            elif name not in NOT_TEXT:
                yield from self._texts(child, keys, depth, list_style)

    def _add_table(self, shape: Shape, table: Element) -> None:
        rows, cells = list(table.iter("{*}table-row")), []
        for row in rows:
            is_header = any(True for _ in row.iterancestors("{*}table-header-rows"))
            is_header |= row is rows[0] and attribute(table, "use-first-row-styles") == "true"
            default = attribute(row, "default-cell-style-name") or ""
            elements = ((left, each) for left, each in enumerate(_repeated(row)) if tag(each) == "table-cell")
            cells.append({left: self._cell(each, default, is_header) for left, each in elements})
        widths = [self._size(each, "column-width") for each in _repeated(table.iter("{*}table-column"))]
        shape.set_cells(cells, widths, [self._size(row, "row-height") for row in rows])

    def _size(self, line: Element, name: str) -> int:
        return length(self._styles.get(tag(line), attribute(line, "style-name") or "").get(name)) or 0

    def _cell(self, element: Element, default_style: str, is_header: bool) -> Shape:
        stated = attributes(element)
        paint, _, frame = self._styles.shape(
            *(key := ("table-cell", stated.get("style-name", default_style)))
        )
        span = whole(stated.get("number-rows-spanned"), 1), whole(stated.get("number-columns-spanned"), 1)
        cell = Shape(None, paint or Fill.UNKNOWN, "rectangle", frame=frame, span=span, is_header=is_header)
        cell.texts = list(self._texts(element, (key,)))
        return cell


def length(text: str | None) -> int | None:
    return None if (size := points(text)) is None else round(size * POINT)


def _repeated(elements: Iterable[Element]) -> Iterator[Element]:
    for each in elements:
        yield from [each] * min(whole(attribute(each, "number-columns-repeated"), 1), _MAX_REPEATS)


def _frame(style: Stated) -> Frame:
    sides = (style.get(f"padding-{side}", style.get("padding")) for side in Box._fields)
    level = style.get("writing-mode", "lr").startswith(("lr", "page"))
    return Frame(
        Box(*(length(side) or 0 for side in sides)),
        _ANCHORS.get(style.get("textarea-vertical-align", "")),
        style.get("wrap-option") != "no-wrap",
        level and style.get("textarea-horizontal-align", "justify") in ("justify", "left"),
    )


def _box(stated: Stated) -> Box | None:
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
