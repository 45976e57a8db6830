"""Reads the colours of a Word file's text, and of what lies behind it: shading, shapes and the page."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain

from dropdex.readers.formats.office.markup import (
    TRUE,
    Element,
    attribute,
    attributes,
    children,
    find,
    is_on,
    tag,
)
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.theme import Palette
from dropdex.readers.formats.office.word.looks import COLOURS, judge
from dropdex.readers.visibility import BLACK, WHITE, Fill, Paint, hex_colour

_ROLES = {"text1": "t1", "text2": "t2", "tx1": "t1", "tx2": "t2", "background1": "bg1", "background2": "bg2"}
_DEFAULT_MAPPING = {"t1": "dark1", "t2": "dark2", "bg1": "light1", "bg2": "light2"}
_SLOTS = {"dark1": "dk1", "dark2": "dk2", "light1": "lt1", "light2": "lt2", "hyperlink": "hlink"}


class Fills:
    def __init__(self, package: Package, main: str, settings: Mapping[str, Element]) -> None:
        self._package, self._main, self._settings = package, main, settings
        self.unseen = judge(self._has_backdrop, self._page)

    def colour(self, element: Element, name: str = "val") -> Paint | None:
        values, theme = attributes(element), "themeFill" if name == "fill" else "theme"
        role = values.get("themeFill" if name == "fill" else "themeColor", "none")
        # The file also stores what a tint or a shade comes to.
        if role != "none" and f"{theme}Tint" not in values and f"{theme}Shade" not in values:
            return self._palette.colours.get(role, Fill.UNKNOWN)
        if values.get(name, "auto") == "auto":
            return None if role == "none" else Fill.UNKNOWN
        return hex_colour(values[name])

    def shading(self, element: Element | None) -> Paint | None:
        if element is None or (pattern := attribute(element) or "clear") == "nil":
            return None
        if pattern == "solid":
            return self.colour(element, "color") or BLACK
        return self.colour(element, "fill") if pattern == "clear" else Fill.UNKNOWN

    def shape(self, shape: Element) -> Paint:
        """Anything may show through a shape that has no plain fill."""
        if tag(shape) == "wsp":
            return self._palette.fill(children(find(shape, "spPr"))) or Fill.UNKNOWN
        if shape.find("{*}fill") is not None or shape.get("filled", "t").startswith("f"):
            return Fill.UNKNOWN
        name = shape.get("fillcolor", "white").partition(" ")[0]
        return COLOURS[name] if name in ("black", "white") else hex_colour(name)

    def _page(self) -> Paint:
        # The background stands before the body, so it is complete when the body's first element is.
        first = next(self._package.elements(self._main, 3), None)
        background = None if first is None else first.getroottree().find("{*}background")
        if background is None:
            return WHITE
        fill = Fill.UNKNOWN if len(background) else self.colour(background, "color") or WHITE
        # Without this setting, some programs show the colour and others do not.
        return fill if fill == WHITE or is_on(self._settings.get("displayBackgroundShape")) else Fill.UNKNOWN

    @cached_property
    def _palette(self) -> Palette:
        slots = _DEFAULT_MAPPING | attributes(self._settings.get("clrSchemeMapping"))
        slots |= {role: slots[use] for role, use in _ROLES.items()}
        theme = self._package.optional(self._package.first(self._main, "theme"))
        return Palette(theme, _SLOTS | {role: _SLOTS.get(slot, slot) for role, slot in slots.items()})

    def _has_backdrop(self) -> bool:
        """Whether a shape or a picture lies behind the text of any page. Which page, only a layout could tell."""
        parts = [self._package.related(self._main, kind).values() for kind in ("header", "footer")]
        return any(
            _is_behind(drawing, in_body=part == self._main)
            for part in chain(*parts, [self._main])
            for element in self._package.elements(part, 3)
            for drawing in element.iter("{*}anchor", "{*}pict", "{*}object")
        )


def shape_style(shape: Element) -> str:
    return shape.get("style", "").replace(" ", "").lower()


def _is_behind(drawing: Element, in_body: bool) -> bool:
    """All that floats in a header lies behind the body. A watermark of letters is too thin to be a background."""
    if tag(drawing) == "anchor":
        return not in_body or drawing.get("behindDoc") in TRUE
    sign = "z-index:-" if in_body else "position:absolute"
    return any(sign in shape_style(shape) and shape.find("{*}textpath") is None for shape in drawing)
