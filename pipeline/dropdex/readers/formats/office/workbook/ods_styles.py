"""Reads the styles of an OpenDocument spreadsheet."""

import re
from functools import cache
from typing import TYPE_CHECKING

from dropdex.readers.formats.office.package import attribute, tag
from dropdex.readers.formats.office.workbook.cells import Font, Style
from dropdex.readers.visibility import WHITE, Colour

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_LENGTH = re.compile(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(pt|in|cm|mm|pc|px)")
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12, "px": 0.75}
_RAISED = re.compile(r"super|0*[1-9]")  # Or a percentage above 0.
_BOLD = ("bold", "600", "700", "800", "900")
_MAX_PARENTS = 20  # Styles may inherit in a circle.


class Styles:
    def __init__(self) -> None:
        self._stated: dict[tuple[str, str], dict[str, str]] = {}  # By family and name. A default has no name.
        self._families: dict[str, str] = {}  # Of fonts, by the name that styles give them.
        self.properties = cache(self._properties)
        self.cell = cache(self._cell)

    def add(self, root: "Element") -> None:
        for face in root.iterfind("{*}font-face-decls/*"):
            self._families[attribute(face, "name") or ""] = attribute(face, "font-family") or ""
        for style in (*root.iterfind("{*}styles/*"), *root.iterfind("{*}automatic-styles/*")):
            stated: dict[str, str] = {}
            for element in (style, *style):
                found = {str(key).rpartition("}")[2]: str(value) for key, value in element.items()}
                if tag(element) == "text-properties":
                    found.pop("background-color", None)
                    if "color" in found:
                        found.setdefault("use-window-font-color", "false")
                    if name := found.get("font-name"):
                        found["font-family"] = self._families.get(name) or name
                stated |= found
            self._stated[stated.get("family", ""), attribute(style, "name") or ""] = stated

    def _properties(self, family: str, name: str) -> dict[str, str]:
        """A style's properties with those that it inherits, by their names without a prefix."""
        found: dict[str, str] = {}
        for _ in range(_MAX_PARENTS):
            stated = self._stated.get((family, name), {})
            found = stated | found
            if not name:
                break
            name = stated.get("parent-style-name", "")
        return found

    def _cell(self, name: str) -> Style:
        stated = self.properties("table-cell", name)
        fill = stated.get("background-color", "transparent")
        # A style with a condition changes with the cell's value.
        known = None if "condition" in stated else WHITE if fill == "transparent" else _colour(fill)
        return Style("", font(stated), known)


def font(stated: dict[str, str]) -> Font:
    return Font(
        stated.get("font-family", ""),
        points(stated.get("font-size", "")) or 0,
        None if stated.get("use-window-font-color") == "true" else _colour(stated.get("color", "")),
        stated.get("font-weight") in _BOLD,
        stated.get("text-line-through-style", "none") != "none"
        and stated.get("text-line-through-type") != "none",
        _RAISED.match(stated.get("text-position", "")) is not None,
    )


def points(length: str) -> float | None:
    return float(found[1]) * _POINTS[found[2]] if (found := _LENGTH.fullmatch(length)) else None


def _colour(value: str) -> Colour | None:
    if not re.fullmatch("#[0-9A-Fa-f]{6}", value):
        return None
    red, green, blue = bytes.fromhex(value[1:])
    return red, green, blue
