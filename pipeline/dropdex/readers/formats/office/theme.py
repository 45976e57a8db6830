"""Resolves DrawingML's fills and colours through a theme."""

import colorsys
from collections.abc import Mapping

from dropdex.readers.formats.office.markup import Children, Element, children, number, tag
from dropdex.readers.visibility import BLACK, WHITE, Colour, Fill, Paint, hex_colour

_FILLS = ("solidFill", "noFill", "gradFill", "pattFill", "blipFill", "grpFill")
_NAMED: dict[str, Paint] = {"black": BLACK, "white": WHITE}
_WHOLE = 100_000
_FIRST_BACKGROUND = 1001  # A reference from this number on is to the theme's background fills.


def share(text: str | None, default: float = 1) -> float:
    """A strict file writes a half as "50%", and others as "50000"."""
    return number(text[:-1]) / 100 if text and "%" in text else number(text, default * _WHOLE) / _WHOLE


class Palette:
    def __init__(self, theme: Element | None, names: Mapping[str, str]) -> None:
        """`names` maps a colour's use, such as "bg1", to its name in the theme."""
        parts = children(children(theme).get("themeElements", theme))
        formats = children(parts.get("fmtScheme"))
        self._fills = {
            str(number): fill
            for name, first in (("fillStyleLst", 1), ("bgFillStyleLst", _FIRST_BACKGROUND))
            for number, fill in enumerate(formats.get(name, ()), first)
        }
        self.colours: dict[str, Paint] = {}
        scheme = {name: self.colour(each) for name, each in children(parts.get("clrScheme")).items()}
        self.colours = scheme | {use: scheme.get(name, Fill.UNKNOWN) for use, name in names.items()}

    def fill(self, properties: Children, given: Paint = Fill.UNKNOWN) -> Paint | None:
        """None if the properties state no fill. `given` is the colour that a theme's fill is made from."""
        for name in _FILLS:
            if (fill := properties.get(name)) is None:
                continue
            if name == "solidFill":
                return self.colour(fill, given)
            if name != "gradFill":
                return Fill.CLEAR if name == "noFill" else Fill.UNKNOWN
            stops = {self.colour(stop, given) for stop in fill.iter("{*}gs")}
            if len(stops) == 1:
                return stops.pop()
            return Fill.OPAQUE if stops and stops.isdisjoint((Fill.CLEAR, Fill.UNKNOWN)) else Fill.UNKNOWN
        return None

    def referred(self, reference: Element) -> Paint:
        """One of the theme's fills, in the reference's colour."""
        if (fill := self._fills.get(number := reference.get("idx", "0"))) is None:
            return Fill.CLEAR if number == "0" else Fill.UNKNOWN
        return self.fill({tag(fill): fill}, self.colour(reference)) or Fill.UNKNOWN

    def colour(self, parent: Element, given: Paint = Fill.UNKNOWN) -> Paint:
        if not len(parent):
            return Fill.UNKNOWN
        kind, value = tag(colour := parent[0]), colour.get("val", "")
        if kind == "schemeClr":
            paint = given if value == "phClr" else self.colours.get(value, Fill.UNKNOWN)
        elif kind in ("srgbClr", "sysClr"):
            paint = hex_colour(colour.get("lastClr", value))
        else:
            paint = _NAMED.get(value, Fill.OPAQUE)
        for change in colour:
            paint = _changed(paint, tag(change), share(change.get("val")))
        return paint


def _changed(paint: Paint, change: str, amount: float) -> Paint:
    if change.startswith("alpha"):
        return {0.0: Fill.CLEAR, 1.0: paint}.get(amount, Fill.UNKNOWN) if change == "alpha" else Fill.UNKNOWN
    if isinstance(paint, Fill) or (amount == 1 and change in ("tint", "shade", "satMod")):
        return paint
    if change in ("lumMod", "lumOff"):
        return lightened(paint, amount, 0) if change == "lumMod" else lightened(paint, 1, amount)
    # Programs do not agree on what the other changes give.
    return paint if paint == BLACK and change in ("shade", "satMod") else Fill.OPAQUE


def lightened(colour: Colour, factor: float, offset: float) -> Colour:
    hue, light, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in colour))
    light = min(1, max(0, light * factor + offset))
    red, green, blue = (round(255 * each) for each in colorsys.hls_to_rgb(hue, light, saturation))
    return red, green, blue
