"""Translates the shapes of a slide, a layout or a master."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from dropdex.readers.formats.office.drawings import drawing_items
from dropdex.readers.formats.office.markup import (
    TRUE,
    Children,
    Element,
    attribute,
    children,
    find,
    tag,
    whole,
)
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.pictures import picture
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.pptx.text import ANCHORS, TextStyle, texts
from dropdex.readers.formats.office.slides.shapes import MARGINS, Form, Frame, Shape
from dropdex.readers.formats.office.theme import Palette
from dropdex.readers.visibility import Fill, Paint

TITLES = ("title", "ctrTitle")
_SKIPPED_PLACEHOLDERS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_SHAPES = ("sp", "grpSp", "graphicFrame", "pic", "cxnSp", "contentPart")
_FORMS: dict[str | None, Form] = {"rect": "rectangle", "flowChartProcess": "rectangle"}
_FORMS |= {"roundRect": "rounded", "ellipse": "ellipse"}


class Inherited(NamedTuple):
    """What a shape takes from the placeholder of its layout, or from the presentation's defaults."""

    text: TextStyle = TextStyle()
    box: Box | None = None
    fill: Paint = Fill.CLEAR
    form: Form | None = "rectangle"
    turned: bool = False

    def restyled(self, shape: Children, palette: Palette) -> "Inherited":
        text, box, fill, form, turned = self
        properties = children(shape.get("spPr", shape.get("grpSpPr")))
        style, body = children(shape.get("style")), children(shape.get("txBody"))
        if (frame := properties.get("xfrm", shape.get("xfrm"))) is not None:
            box = _box(children(frame), "off", "ext") or box
            # A shape's text is not mirrored with it, but it is turned over with it.
            flipped = frame.get("flipV") in TRUE or (frame.get("flipH") in TRUE and "grpSpPr" in shape)
            turned = flipped or frame.get("rot", "0") != "0"
        fill = palette.fill(properties) or (
            palette.referred(style["fillRef"]) if "fillRef" in style else fill
        )
        if "prstGeom" in properties or "custGeom" in properties:
            form = _FORMS.get(properties["prstGeom"].get("prst")) if "prstGeom" in properties else None
        effects = children(properties.get("effectLst"))
        if "softEdge" in effects or "scene3d" in properties:
            form = None
        if body:
            if len(style.get("fontRef", ())):
                text = text.with_ink(palette.colour(style["fontRef"]))
            text = text.with_list(body.get("lstStyle"), palette).with_body(body.get("bodyPr"))
            if effects and fill is Fill.CLEAR:
                fill = Fill.UNKNOWN  # Its text casts the shadow.
        return Inherited(text, box, fill, form, turned)


class Theme(NamedTuple):
    palette: Palette
    plain: Inherited
    placeholders: Mapping[str, Inherited]  # By index and by role.

    def inherited(self, placeholder: Element | None) -> Inherited:
        if placeholder is None:
            return self.plain
        return next(filter(None, map(self.placeholders.get, keys(placeholder))), Inherited())


def keys(placeholder: Element) -> tuple[str, str]:
    return placeholder.get("idx", "0"), placeholder.get("type", "body")


class PartShapes:
    def __init__(self, package: Package, part: str, root: Element, theme: Theme) -> None:
        self._package, self._part, self._theme = package, part, theme
        self._tree = children(find(root, "cSld")).get("spTree", root)
        self._animated = {target.get("spid") for target in root.iter("{*}spTgt")}

    def all(self) -> list[Shape]:
        return list(self._shapes(self._tree, False))

    def backdrop(self) -> list[Shape]:
        """What a layout or a master draws on its slides. Its text is not read."""
        return list(self._shapes(self._tree, True))

    @cached_property
    def _addresses(self) -> dict[str, str]:
        return self._package.addresses(self._part)

    @cached_property
    def _related(self) -> dict[str, str]:
        return self._package.related(self._part)

    def _address(self, link: Element) -> str:
        return self._addresses.get(attribute(link, "id") or "", "")

    def _shapes(self, parent: Element, is_backdrop: bool) -> Iterator[Shape]:
        for child in parent:
            if (kind := tag(child)) in ("AlternateContent", "Choice"):
                yield from self._shapes(child, is_backdrop)
            elif kind in _SHAPES and len(child) and (shape := self._shape(child, kind, is_backdrop)):
                yield shape

    def _shape(self, element: Element, kind: str, is_backdrop: bool) -> Shape | None:
        parts, about = children(element), children(element[0])
        placeholder = children(about.get("nvPr")).get("ph")
        if is_backdrop and placeholder is not None:
            return None
        role = None if placeholder is None else placeholder.get("type")
        body = None if is_backdrop or role in _SKIPPED_PLACEHOLDERS else parts.get("txBody")
        if body is None or next(body.iter("{*}t"), None) is None:
            body, parts = None, {name: part for name, part in parts.items() if name != "txBody"}
        palette = self._theme.palette
        style, box, fill, form, turned = self._theme.inherited(placeholder).restyled(parts, palette)
        shape = Shape(box, fill, form, turned=turned, is_title=role in TITLES, frame=style.frame)
        if (name := about.get("cNvPr")) is not None:
            shape.hidden, shape.animated = name.get("hidden") in TRUE, name.get("id") in self._animated
            shape.url = "".join(map(self._address, name.iterchildren("{*}hlinkClick"))) if len(name) else ""
        if "spPr" in parts:
            for line in parts["spPr"].iterchildren("{*}ln"):
                shape.line_width = 0 if "noFill" in children(line) else whole(line.get("w"))
        if kind == "grpSp":
            shape.fill, shape.members = Fill.CLEAR, list(self._shapes(element, is_backdrop))
            shape.space = _box(children(find(element, "grpSpPr", "xfrm")), "chOff", "chExt")
        elif kind == "cxnSp":
            shape.fill = Fill.CLEAR
        elif kind != "sp":
            shape.fill = Fill.UNKNOWN
            if kind == "graphicFrame" and not is_backdrop:
                self._add_graphic(shape, element)
        elif element.get("useBgFill") in TRUE:
            shape.fill = Fill.OPAQUE
        # An embedded object is shown as a picture. One in a table's cell or in a bullet is not the shape's own.
        blip = None if is_backdrop or shape.members or shape.rows else element.find(".//{*}blipFill/{*}blip")
        if blip is not None and (found := picture(self._package, self._related, blip)):
            shape.picture = found._replace(decorates=body is not None)
            shape.turned |= attribute(find(element, "spPr", "xfrm"), "flipH") in TRUE
        if body is not None:
            shape.texts = list(texts(body, style, palette, self._address))
        elif placeholder is not None:
            shape.form = None  # An empty placeholder is not drawn in a slide show, so it covers nothing.
        return shape

    def _add_graphic(self, shape: Shape, frame: Element) -> None:
        if (table := next(frame.iter("{*}tbl"), None)) is None:
            shape.items = list(drawing_items(self._package, self._related, frame))
            return
        rows, settings = list(table.iterchildren("{*}tr")), children(table).get("tblPr")
        has_style = settings is not None and len(settings) > 0
        has_header = settings is not None and settings.get("firstRow") in TRUE
        # The table's style is not read, and it may colour the cells and their text.
        style = self._theme.plain.text.with_ink(Fill.UNKNOWN) if has_style else self._theme.plain.text
        cells = [
            {
                left: self._cell(cell, style, has_header and top == 0)
                for left, cell in enumerate(row.iterchildren("{*}tc"))
                if cell.get("vMerge") not in TRUE and cell.get("hMerge") not in TRUE
            }
            for top, row in enumerate(rows)
        ]
        widths = [whole(column.get("w")) for column in table.iter("{*}gridCol")]
        shape.set_cells(cells, widths, [whole(row.get("h")) for row in rows])
        shape.fill = Fill.UNKNOWN if has_style else Fill.CLEAR

    def _cell(self, element: Element, style: TextStyle, is_header: bool) -> Shape:
        parts, palette = children(element), self._theme.palette
        span = whole(element.get("rowSpan"), 1), whole(element.get("gridSpan"), 1)
        cell = Shape(None, Fill.CLEAR, "rectangle", span=span, frame=style.frame, is_header=is_header)
        if (settings := parts.get("tcPr")) is not None:
            cell.fill = palette.fill(children(settings)) or Fill.CLEAR
            sides = zip(("marL", "marT", "marR", "marB"), MARGINS, strict=True)
            margins = Box(*[whole(settings.get(side), usual) for side, usual in sides])
            anchor = ANCHORS.get(settings.get("anchor", "t"))
            cell.frame = Frame(margins, anchor, is_plain=settings.get("vert", "horz") == "horz")
        if "txBody" in parts:
            cell.texts = list(texts(parts["txBody"], style, palette, self._address))
        return cell


def _box(frame: Children, corner: str, size: str) -> Box | None:
    try:
        left, top = int(frame[corner].get("x", "")), int(frame[corner].get("y", ""))
        return Box(left, top, left + int(frame[size].get("cx", "")), top + int(frame[size].get("cy", "")))
    except (KeyError, ValueError):
        return None
