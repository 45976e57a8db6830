"""Resolves the styles of an OpenDocument file. Attributes go by their names without a namespace, which varies."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from dropdex.readers.formats.office.markup import Element, attribute, attributes, find, number, tag
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.symbol_fonts import translated
from dropdex.readers.visibility import Fill, Paint, hex_colour

Stated = Mapping[str, str]

STYLES = "styles.xml"
_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20}))(pt|in|cm|mm|pc|px)")
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12, "px": 0.75}
_RAISED = re.compile(r"super|0*[1-9]")  # Or a percentage above 0.
_BOLD = ("bold", "600", "700", "800", "900")
_OUTLINES = ("text-outline", "text-shadow", "font-relief")
_MAX_PARENTS = 30  # An outline's ten levels inherit from each other, and styles may inherit in a circle.
_CACHED = 4_096


class Styles:
    def __init__(self, roots: Sequence[Element], default: str = "") -> None:
        """Only the last root's automatic styles count. `default` is the family whose default style applies."""
        groups = [group for root in roots for group in root.iterchildren("{*}font-face-decls", "{*}styles")]
        groups += [group for root in roots[-1:] for group in root.iterchildren("{*}automatic-styles")]
        self._default, self._elements = default, dict[tuple[str, str], Element]()
        for element in chain.from_iterable(groups):
            key = _own(element, "family") or tag(element), _own(element, "name")
            self._elements[key] = element
        # A file has few styles, and uses each of them many times.
        self.get, self.look = lru_cache(_CACHED)(self._get), lru_cache(_CACHED)(self._look)
        self.bullet, self._parts = lru_cache(_CACHED)(self._bullet), lru_cache(_CACHED)(self._read_parts)
        self._text = lru_cache(_CACHED)(self._changes)

    def _read_parts(self, family: str, name: str, level: int, depth: int) -> list[tuple[str, Element]]:
        """The sets of properties of a style, after those that it inherits."""
        # An outline names the style of its first level, and each level has its own.
        if level and name.endswith("-outline1"):
            name, level = f"{name[:-1]}{level + 1}", 0
        if depth > _MAX_PARENTS or not (name or family == self._default):
            return []
        if (style := self._elements.get((family, name))) is None:
            return self._parts(family, "", 0, depth + 1) if name else []
        above = self._parts(family, _own(style, "parent-style-name"), level, depth + 1) if name else []
        return above + [(tag(part), part) for part in (style, *style)]

    def _get(self, family: str, name: str) -> Stated:
        """The properties that are not about how the text looks."""
        found: dict[str, str] = {}
        for kind, part in self._parts(family, name, 0, 0):
            stated = {} if kind == "text-properties" else properties(part)
            # A shape has its own padding and fill.
            if kind == "paragraph-properties" and family != "paragraph":
                keys = ("text-align", "writing-mode", *["margin-left"] * (family == "table-cell"))
                found |= {key: stated[key] for key in keys if key in stated}
            else:
                found |= stated
        return found

    def _look(self, look: Look, family: str, name: str, level: int = 0) -> Look:
        changes: dict[str, Any] = {}
        for kind, part in self._parts(family, name, level, 0):
            if kind == "text-properties":
                changes |= self._text(part, look.points)
        return look._replace(**changes) if changes else look

    def _changes(self, part: Element, around: float) -> dict[str, Any]:
        stated, changes = attributes(part), dict[str, Any]()
        if size := stated.get("font-size"):
            relative = around * number(size[:-1]) / 100
            changes["points"] = relative if size.endswith("%") else points(size) or 0
        if stated.get("use-window-font-color") == "true":
            changes["ink"] = None  # LibreOffice gives this colour, which is always seen, an opacity of 0.
        elif "color" in stated:
            ink = hex_colour(stated["color"])
            changes["ink"] = {100.0: ink, 0.0: Fill.CLEAR}.get(_opacity(stated), Fill.UNKNOWN)
        if colour := stated.get("background-color"):
            changes["shading"] = None if colour == "transparent" else hex_colour(colour)
        if font := self._font(stated):
            changes["font"] = font
        if "display" in stated:
            changes["hidden"] = stated["display"] == "none"
        if "font-weight" in stated:
            changes["bold"] = stated["font-weight"] in _BOLD
        if "text-position" in stated:
            changes["raised"] = _RAISED.match(stated["text-position"]) is not None
        if line := stated.get("text-line-through-style"):
            changes["struck"] = "none" not in (line, stated.get("text-line-through-type"))
        if any(effects := [stated.get(name) for name in _OUTLINES]):
            changes["outlined"] = not {None, "none", "false"}.issuperset(effects)
        return changes

    def _font(self, stated: Stated) -> str:
        name = stated.get("font-name", "")
        face = self._elements.get(("font-face", name))
        return attribute(face, "font-family") or stated.get("font-family", name)

    def _bullet(self, list_style: str, level: int) -> str:
        for style in self._elements.get(("list-style", list_style), ()):
            if (stated := attributes(style)).get("level") == str(level + 1):
                font = self._font(attributes(find(style, "text-properties")))
                return translated(stated.get("bullet-char", "•"), font)
        return "•"


def _own(style: Element, name: str) -> str:
    return style.get(_NAMESPACE + name) or style.get(name, "")


def properties(part: Element) -> Stated:
    if not len(part) or (picture := find(part, "background-image")) is None:
        return attributes(part)
    return attributes(part) | {"picture": "true" if len(picture) or attribute(picture, "href") else ""}


def _opacity(stated: Stated) -> float:
    return number(stated.get("opacity", "").removesuffix("%"), 100)


@lru_cache(_CACHED)
def points(length: str | None) -> float | None:
    return float(found[1]) * _POINTS[found[2]] if (found := _LENGTH.fullmatch(length or "")) else None


def fill(style: Stated) -> Paint | None:
    """Of a shape or a slide. None if it is not stated."""
    if (kind := style.get("fill")) in (None, "none"):
        return Fill.CLEAR if kind else None
    if style.get("opacity-name") or _opacity(style) != 100 or "transparency" in style:
        return Fill.UNKNOWN
    if kind == "solid":
        return hex_colour(style.get("fill-color", ""))
    return Fill.OPAQUE if kind == "gradient" else Fill.UNKNOWN


def background(style: Stated) -> Paint | None:
    """Of a page, a paragraph, a frame or a cell, which may state it in two ways. None if it is transparent."""
    if style.get("picture") or style.get("background-transparency", "0%") != "0%":
        return Fill.UNKNOWN
    colour = style.get("background-color", "transparent")
    paints = {fill(style), None if colour == "transparent" else hex_colour(colour)} - {None, Fill.CLEAR}
    return Fill.UNKNOWN if len(paints) > 1 else next(iter(paints), None)
