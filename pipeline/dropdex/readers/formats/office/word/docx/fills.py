"""Reads the colours of a Word file's text, and of what lies behind it: shading, shapes and the page."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from dropdex.readers.formats.office.package import Package, attribute, attributes, is_on, tag
from dropdex.readers.formats.office.runs import Paint, hex_colour
from dropdex.readers.visibility import BLACK, WHITE, Colour, blends_in

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_NAMED = {
    "black": "000000",
    "white": "FFFFFF",
    "red": "FF0000",
    "green": "00FF00",
    "blue": "0000FF",
    "yellow": "FFFF00",
    "cyan": "00FFFF",
    "magenta": "FF00FF",
    "lightGray": "C0C0C0",
    "darkGray": "808080",
    "darkRed": "800000",
    "darkGreen": "008000",
    "darkBlue": "000080",
    "darkYellow": "808000",
    "darkCyan": "008080",
    "darkMagenta": "800080",
}
_ROLES = {"text1": "t1", "text2": "t2", "tx1": "t1", "tx2": "t2", "background1": "bg1", "background2": "bg2"}
_DEFAULT_MAPPING = {"t1": "dark1", "t2": "dark2", "bg1": "light1", "bg2": "light2"}
_SLOTS = {"dark1": "dk1", "dark2": "dk2", "light1": "lt1", "light2": "lt2", "hyperlink": "hlink"}


class Fills:
    def __init__(self, package: Package, main: str, settings: "dict[str, Element]") -> None:
        self._package, self._main, self._settings = package, main, settings

    def blends_with_page(self, colour: Colour) -> bool:
        return isinstance(self._page, tuple) and blends_in(colour, self._page) and not self._has_backdrop

    def colour(self, element: "Element", name: str = "val") -> Paint:
        values, theme = attributes(element), "themeFill" if name == "fill" else "theme"
        role = values.get("themeFill" if name == "fill" else "themeColor", "none")
        # The file also stores what a tint or a shade comes to.
        if role != "none" and f"{theme}Tint" not in values and f"{theme}Shade" not in values:
            return self._themed(role)
        if values.get(name, "auto") == "auto":
            return None if role == "none" else "unknown"
        return hex_colour(values[name])

    def shading(self, element: "Element | None") -> Paint:
        if element is None or (pattern := attribute(element) or "clear") == "nil":
            return None
        if pattern == "solid":
            return self.colour(element, "color") or BLACK
        return self.colour(element, "fill") if pattern == "clear" else "unknown"

    def shape(self, shape: "Element") -> Paint:
        """Anything may show through a shape that has no plain fill."""
        if tag(shape) != "wsp":
            if shape.find("{*}fill") is not None or shape.get("filled", "t").startswith("f"):
                return "unknown"
            name = shape.get("fillcolor", "white").partition(" ")[0]
            return hex_colour(_NAMED[name] if name in ("black", "white") else name)
        colour = shape.find("{*}spPr/{*}solidFill/*")
        if colour is None or len(colour):
            return "unknown"
        value = colour.get("val", "")
        return self._themed(value) if tag(colour) == "schemeClr" else hex_colour(_NAMED.get(value, value))

    def _themed(self, role: str) -> Paint:
        role = _ROLES.get(role, role)
        slot = attribute(self._settings.get("clrSchemeMapping"), role) or _DEFAULT_MAPPING.get(role, role)
        return self._theme.get(_SLOTS.get(slot, slot), "unknown")

    @cached_property
    def _page(self) -> Paint:
        # The background stands before the body, so it is complete when the body's first element is.
        first = next(self._package.elements(self._main, 3), None)
        background = None if first is None else first.getroottree().find("{*}background")
        if background is None:
            return WHITE
        fill = "unknown" if len(background) else self.colour(background, "color") or WHITE
        # Without this setting, some programs show the colour and others do not.
        return fill if fill == WHITE or is_on(self._settings.get("displayBackgroundShape")) else "unknown"

    @cached_property
    def _theme(self) -> dict[str, Paint]:
        for part in self._package.related(self._main, "theme").values():
            with suppress(KeyError, SyntaxError):
                return {
                    tag(slot): hex_colour(slot[0].get("lastClr") or slot[0].get("val", ""))
                    for slot in self._package.root(part).iterfind("*/{*}clrScheme/*")
                    if len(slot)
                }
        return {}

    @cached_property
    def _has_backdrop(self) -> bool:
        """Whether a shape or a picture lies behind the text of any page. Which page, only a layout could tell."""
        parts = [
            part for kind in ("header", "footer") for part in self._package.related(self._main, kind).values()
        ]
        return any(
            _is_behind(drawing, in_body=part == self._main)
            for part in (*parts, self._main)
            for element in self._package.elements(part, 3)
            for drawing in element.iter("{*}anchor", "{*}pict", "{*}object")
        )


def highlight(name: str) -> Paint:
    return hex_colour(_NAMED[name]) if name in _NAMED else None


def shape_style(shape: "Element") -> str:
    return shape.get("style", "").replace(" ", "").lower()


def _is_behind(drawing: "Element", in_body: bool) -> bool:
    """All that floats in a header lies behind the body. A watermark of letters is too thin to be a background."""
    if tag(drawing) == "anchor":
        return not in_body or drawing.get("behindDoc") in ("1", "true")
    sign = "z-index:-" if in_body else "position:absolute"
    return any(sign in shape_style(shape) and shape.find("{*}textpath") is None for shape in drawing)
