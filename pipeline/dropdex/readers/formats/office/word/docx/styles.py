"""Works out how Word text looks, from the defaults, then the table, paragraph and character styles, then its own."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

from dropdex.readers.formats.office.markup import TRUE, Element, attribute, attributes, find, is_on, tag
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word.docx.fills import Fills
from dropdex.readers.formats.office.word.looks import COLOURS, MIN_RISE
from dropdex.readers.visibility import Fill, Paint

_Changes = dict[str, Any]  # Values for the fields of a `Look`.
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d+)?)(pt)?")
_OUTLINES = ("outline", "shadow", "emboss", "imprint", "glow", "textOutline")
# The parts of a table that a style can format, and their bits in tblLook.
_EDGES = {"firstCol": 0x80, "lastCol": 0x100, "firstRow": 0x20, "lastRow": 0x40}


class Format(NamedTuple):
    """A paragraph's properties, or its style's."""

    name: str = ""  # Built-in styles keep their English names in every language.
    outline: str | None = None
    list_id: str | None = None
    depth: str | None = None
    fill: Paint | None = None
    floats: bool = False

    @property
    def level(self) -> int | None:
        if self.outline:
            return int(self.outline) + 1 if self.outline != "9" else None
        found = re.fullmatch(r"title|heading (\d)", self.name)
        return int(found[1] or 0) if found else None

    @property
    def indent(self) -> str:
        """Two spaces for each level of a list. A style such as "List Bullet 2" is a level too."""
        styled = re.fullmatch(r"list (?:bullet|number) ([2-9])", self.name)
        return "  " * min(int(self.depth or 0) or (int(styled[1]) - 1 if styled else 0), 8)


class Styles:
    def __init__(self, roots: Iterable[Element], fills: Fills) -> None:
        self.fills, self.default = fills, Look()
        self._styles: dict[str | None, Element] = {}
        self._defaults: dict[str | None, str | None] = {}  # By the kind of style.
        self._known: dict[tuple[str, str | None], tuple[Format, _Changes]] = {}
        self._tables: dict[str | None, dict[str | None, _Changes]] = {}
        for root in roots:
            self.default = Look(**self._changes(root.find("{*}docDefaults/{*}rPrDefault/{*}rPr")))
            for style in root.iterfind("{*}style"):
                values = attributes(style)
                self._styles[values.get("styleId")] = style
                if values.get("default") in TRUE:
                    self._defaults[values.get("type")] = values.get("styleId")

    def paragraph(self, paragraph: Element, look: Look) -> tuple[Format, Look]:
        own = find(paragraph, "pPr")
        name = None if own is None else attribute(find(own, "pStyle"))
        format, changes = self._style("paragraph", name)
        format = self._format(own, format)
        return format, _styled(look, changes).on(format.fill or (Fill.UNKNOWN if format.floats else None))

    def run(self, own: Element, look: Look) -> Look:
        changes = self._changes(own, with_style=True)
        if name := changes.pop("style", None):
            look = _styled(look, self._style("character", name)[1])
        return look._replace(**changes) if changes else look

    def cells(self, table: Element, rows: Sequence[Sequence[Element]], look: Look) -> list[list[Look]]:
        parts = self._table_style(attribute(table.find("{*}tblPr/{*}tblStyle")))
        fill = self.fills.shading(table.find("{*}tblPr/{*}shd"))
        look = _styled(look, parts.get(None, {})).on(fill)
        switches = _switches(table.find("{*}tblPr/{*}tblLook"))
        for name, changes in parts.items():
            if name and name not in _EDGES:  # Bands and corners.
                look = _doubted(look, changes)
        looks: list[list[Look]] = []
        for number, row in enumerate(rows):
            parent = next(row[0].iterancestors("{*}tr")) if row else table
            on_top = not number or find(parent, "trPr", "tblHeader") is not None
            row_fill = self.fills.shading(find(parent, "tblPrEx", "shd"))
            looks.append([])
            for cell in row:
                styled = look
                for name in compress(_EDGES, (cell is row[0], cell is row[-1], on_top, row is rows[-1])):
                    if name in parts and switches is None:
                        styled = _doubted(styled, parts[name])
                    elif name in parts and (switches or 0) & _EDGES[name]:
                        styled = styled._replace(**parts[name])
                looks[-1].append(styled.on(self.fills.shading(find(cell, "tcPr", "shd")) or row_fill))
        return looks

    def _chain(self, kind: str, name: str | None) -> list[Element]:
        """The style and those that it is based on, which come first."""
        styles: dict[Element, None] = {}
        style = self._styles.get(name if name in self._styles else self._defaults.get(kind, ""))
        while style is not None and style not in styles:
            styles[style] = None
            style = self._styles.get(attribute(style.find("{*}basedOn")) or "")
        return list(reversed(styles))

    def _style(self, kind: str, name: str | None) -> tuple[Format, _Changes]:
        if (kind, name) not in self._known:
            format = Format()
            changes: _Changes = {}
            for style in self._chain(kind, name):
                format = format._replace(name=(attribute(style.find("{*}name")) or "").lower())
                format = self._format(style.find("{*}pPr"), format)
                changes |= self._changes(style.find("{*}rPr"))
            self._known[kind, name] = format, changes
        return self._known[kind, name]

    def _table_style(self, name: str | None) -> dict[str | None, _Changes]:
        """By the part of the table. None is all of it."""
        if name not in self._tables:
            parts = self._tables[name] = {}
            for style in self._chain("table", name):
                for part in (style, *style.iterfind("{*}tblStylePr")):
                    kind = "wholeTable" if part is style else attribute(part, "type")
                    changes = parts.setdefault(None if kind == "wholeTable" else kind, {})
                    changes |= self._changes(part.find("{*}rPr"))
                    for owner in ("tblPr", "tcPr", "pPr"):
                        if fill := self.fills.shading(part.find(f"{{*}}{owner}/{{*}}shd")):
                            changes["behind"] = fill
        return self._tables[name]

    def _format(self, properties: Element | None, format: Format) -> Format:
        if properties is None:
            return format
        for child in properties.iterchildren("{*}outlineLvl", "{*}numPr", "{*}shd", "{*}framePr"):
            if (name := tag(child)) == "outlineLvl":
                format = format._replace(outline=attribute(child) or format.outline)
            elif name == "numPr":
                list_id, depth = attribute(find(child, "numId")), attribute(find(child, "ilvl"))
                format = format._replace(list_id=list_id or format.list_id, depth=depth or format.depth)
            elif name == "shd":
                format = format._replace(fill=self.fills.shading(child))
            else:
                format = format._replace(floats=True)
        return format

    def _changes(self, properties: Element | None, with_style: bool = False) -> _Changes:
        changes: _Changes = {}
        for child in () if properties is None else properties:
            name = tag(child)
            if name == "rStyle" and with_style:
                changes["style"] = attribute(child)
            elif name == "rFonts":
                fonts = attributes(child)
                if font := fonts.get("asciiTheme") or fonts.get("ascii"):
                    changes["font"] = font
                if font := fonts.get("hAnsiTheme") or fonts.get("hAnsi") or font:
                    changes["other_font"] = font
            elif name == "sz" and (size := _points(child)) > 0:
                changes["points"] = size
            elif name in ("rtl", "cs") and is_on(child):
                # Arabic, Hebrew and Thai have their own font and size.
                size = max(map(_points, child.itersiblings("{*}szCs", preceding=True)), default=0)
                changes |= {"font": "", "other_font": "", "points": size}
            elif name == "color":
                changes["ink"] = self.fills.colour(child)
            elif name == "vanish":
                changes["hidden"] = is_on(child)
            elif name == "highlight":
                changes["highlight"] = COLOURS.get(attribute(child) or "")
            elif name == "shd":
                changes["shading"] = self.fills.shading(child)
            elif name in ("strike", "dstrike"):
                changes["struck"] = changes.get("struck") or is_on(child)
            elif name == "vertAlign":
                changes["raised"] = changes.get("raised") or attribute(child) == "superscript"
            elif name == "position" and _points(child) >= MIN_RISE:
                changes["raised"] = True
            elif name in _OUTLINES and is_on(child) and child.find("{*}noFill") is None:
                changes["outlined"] = True
            elif name == "textFill":  # It replaces the colour.
                changes["ink"] = Fill.UNKNOWN
        return changes


def _styled(look: Look, changes: _Changes) -> Look:
    """In a style, "hidden" is a toggle: text that two kinds of style hide is shown."""
    if "hidden" in changes:
        changes = changes | {"hidden": look.hidden != changes["hidden"]}
    return look._replace(**changes) if changes else look


def _doubted(look: Look, changes: _Changes) -> Look:
    """The look of a cell to which these changes may or may not apply."""
    doubts: _Changes = {name: Fill.UNKNOWN for name in ("ink", "behind") if changes.get(name)}
    return look._replace(**doubts)


def _switches(element: Element | None) -> int | None:
    values = {name.removesuffix("umn"): value for name, value in attributes(element).items()}
    if values.keys() & _EDGES.keys():
        return sum(bit for name, bit in _EDGES.items() if values.get(name) in TRUE)
    return int(values["val"], 16) if re.fullmatch("[0-9A-Fa-f]{1,4}", values.get("val", "")) else None


def _points(element: Element) -> float:
    """A bare number counts half points. Strict files may name the unit."""
    found = _LENGTH.fullmatch(attribute(element) or "")
    return float(found[1]) / (1 if found[2] else 2) if found else 0
