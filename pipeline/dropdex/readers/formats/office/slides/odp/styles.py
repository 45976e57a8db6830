"""Resolves the styles of an OpenDocument presentation."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from dropdex.readers.formats.office.package import attribute, tag
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import (
    END,
    MIDDLE,
    POINT,
    START,
    Fill,
    Frame,
    Look,
    Paint,
    rgb,
)
from dropdex.readers.symbol_fonts import translated

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

Properties = Mapping[str, str]

_LENGTH = re.compile(r"(-?\d{0,6}\.?\d{1,20})(cm|mm|in|pt|pc)")
_UNITS = {"cm": 360_000, "mm": 36_000, "in": 914_400, "pt": POINT, "pc": 12 * POINT}
_MAX_PARENTS = 30  # An outline's levels inherit from each other, and there are ten.
_CACHED = 4_096
_ALIGNS = {"start": START, "left": START, "center": MIDDLE, "end": END, "right": END}
_ANCHORS = {"top": START, "middle": MIDDLE, "bottom": END}
_PREFIXED = ("text", "paragraph")
_BOLD = ("bold", "600", "700", "800", "900")


def attributes(element: "Element") -> dict[str, str]:
    """By their names without a namespace, since programs put the same attribute into different ones."""
    return {str(name).rpartition("}")[2]: str(value) for name, value in element.items()}


@lru_cache(_CACHED)
def length(text: str | None) -> int | None:
    return round(float(found[1]) * _UNITS[found[2]]) if (found := _LENGTH.fullmatch(text or "")) else None


def _percent(text: str) -> float | None:
    try:
        return float(text[:-1]) if text.endswith("%") else None
    except ValueError:
        return None


class ShapeStyle(NamedTuple):
    fill: Paint | None  # None if it is not stated.
    line_width: int
    frame: Frame
    stretches_text: bool


class Styles:
    """Each of the two parts of the file has its own automatic styles, above the named ones."""

    def __init__(self, sections: Iterable["Element"], named: "Styles | None" = None) -> None:
        self._elements: dict[tuple[str, str], Element] = dict(named._elements) if named else {}
        self._known: dict[tuple[str, str, int], Properties] = {}
        # A deck has few styles, and uses each of them many times.
        self.shape, self.paragraph = lru_cache(_CACHED)(self._shape), lru_cache(_CACHED)(self._paragraph)
        self.span, self.bullet = lru_cache(_CACHED)(self._span), lru_cache(_CACHED)(self._bullet)
        for section in sections:
            for element in section.iterchildren("{*}*"):
                stated = attributes(element)
                self._elements[stated.get("family", tag(element)), stated.get("name", "")] = element

    def get(self, family: str, name: str, level: int = 0, parents: int = 0) -> Properties:
        """The properties with those inherited. A shape's own have plain names, and others begin "text/" etc."""
        if (key := (family, name, level)) not in self._known:
            # An outline names the style of its first level, and each level has its own.
            if level and name.endswith("-outline1"):
                name, level = f"{name[:-1]}{level + 1}", 0
            element = self._elements.get((family, name)) if name and parents < _MAX_PARENTS else None
            if element is None:
                return {}
            inherited = self.get(family, attribute(element, "parent-style-name") or "", level, parents + 1)
            self._known[key] = {**inherited, **self._own(element)}
        return self._known[key]

    def _shape(self, family: str, name: str) -> ShapeStyle:
        style = self.get(family, name)
        paint = fill(style)
        return ShapeStyle(
            # Without a fill, its text casts the shadow.
            Fill.UNKNOWN if paint is Fill.CLEAR and style.get("shadow") == "visible" else paint,
            0 if style.get("stroke") == "none" else length(style.get("stroke-width")) or 0,
            _frame(style),
            style.get("fit-to-size") in ("true", "all"),
        )

    def _paragraph(
        self, family: str, shape: str, common: str, own: str, level: int
    ) -> tuple[Look, float | None]:
        """The look and the alignment. `common` is the style that a shape gives all of its paragraphs."""
        look, align = Look(), "start"
        for style in (
            self.get(family, shape, level),
            self.get("paragraph", common),
            self.get("paragraph", own),
        ):
            look, align = _restyled(look, style) if style else look, style.get("paragraph/text-align", align)
        return look, _ALIGNS.get(align)

    def _span(self, look: Look, name: str) -> Look:
        return _restyled(look, self.get("text", name))

    def _own(self, style: "Element") -> Properties:
        own: dict[str, str] = {}
        for part in style:
            kind, stated = tag(part).removesuffix("-properties"), attributes(part)
            if kind == "text" and "color" in stated:
                stated = {"use-window-font-color": "false", "opacity": "100%"} | stated
            if kind == "text" and (font := stated.get("font-name")):
                face = self._elements.get(("font-face", font))
                stated.setdefault("font-family", attribute(face, "font-family") or font)
            own |= (
                {f"{kind}/{name}": value for name, value in stated.items()} if kind in _PREFIXED else stated
            )
        return own

    def _bullet(self, list_style: str, level: int) -> str:
        for style in self._elements.get(("list-style", list_style), ()):
            if (stated := attributes(style)).get("level") == str(level + 1):
                font = self._own(style).get("text/font-family", "")
                return translated(stated.get("bullet-char", "•"), font)
        return "•"


def fill(style: Properties) -> Paint | None:
    kind = style.get("fill")
    if kind is None or kind == "none":
        return Fill.CLEAR if kind else None
    if style.get("opacity-name") or _percent(style.get("opacity", "100%")) != 100 or "transparency" in style:
        return Fill.UNKNOWN
    if kind == "solid":
        return rgb(style.get("fill-color", "")[1:])
    return Fill.OPAQUE if kind == "gradient" else Fill.UNKNOWN


def _restyled(look: Look, style: Properties) -> Look:
    points, ink, highlight, font, _, bold, raised, struck, url = look
    if size := style.get("text/font-size"):
        percent = _percent(size)
        points = ((points or 0) * percent / 100 if percent else (length(size) or 0) / POINT) or None
    if automatic := style.get("text/use-window-font-color"):
        ink = Fill.UNKNOWN if automatic == "true" else rgb(style.get("text/color", "")[1:])
    if (opacity := _percent(style.get("text/opacity", "100%"))) != 100:
        # LibreOffice gives its automatic colour, which is always seen, an opacity of 0.
        ink = Fill.CLEAR if opacity == 0 and isinstance(ink, tuple) else Fill.UNKNOWN
    if colour := style.get("text/background-color"):
        highlight = Fill.CLEAR if colour == "transparent" else rgb(colour[1:])
    effects = style.get("text/text-shadow", "none"), style.get("text/font-relief", "none")
    if effects != ("none", "none") or style.get("text/text-outline") == "true":
        ink = highlight = Fill.UNKNOWN
    if style.get("text/display") == "none":
        ink = Fill.CLEAR
    if weight := style.get("text/font-weight"):
        bold = weight in _BOLD
    if position := style.get("text/text-position", "").partition(" ")[0]:
        raised = position == "super" or (_percent(position) or 0) > 0
    if line := style.get("text/text-line-through-style"):
        struck = line != "none"
    return Look(points, ink, highlight, style.get("text/font-family", font), "", bold, raised, struck, url)


def _frame(style: Properties) -> Frame:
    sides = (
        style.get(f"padding-{side}", style.get("padding")) for side in ("left", "top", "right", "bottom")
    )
    level = style.get("paragraph/writing-mode", "lr").startswith(("lr", "page"))
    wraps = style.get("wrap-option") != "no-wrap"
    return Frame(
        Box(*(length(side) or 0 for side in sides)),
        _ANCHORS.get(style.get("textarea-vertical-align", "")),
        wraps,
        level and style.get("textarea-horizontal-align", "justify") in ("justify", "left"),
    )
