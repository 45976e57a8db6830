"""Marks the text of an ODT file for anydoc, takes out tracked deletions, and translates symbol fonts."""

import io
import re
import zipfile
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from dropdex.model.left_out import LeftOut
from dropdex.readers import symbol_fonts
from dropdex.readers.formats.office.opendocument import CONTENT
from dropdex.readers.formats.office.package import Package, attribute, attributes, tag
from dropdex.readers.formats.office.runs import Look, Paint, hex_colour, plain_page
from dropdex.readers.formats.office.word.converted.marks import marked
from dropdex.readers.visibility import WHITE

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_STYLES = "styles.xml"
_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPAN = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}span"
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text"}
_FAMILIES |= {same: same for same in ("section", "table", "table-row", "table-cell")}
_SIZE = re.compile(r"(\d{0,9}\.?\d{1,9})(pt|%)")
_RAISED = re.compile(r"super|0*[1-9]")
_ALWAYS = re.compile(r"(?:\w+:)?(?:1|true)", re.I)
_Changes = dict[str, Any]  # Values for the fields of a `Look`.


def prepared(package: Package, data: bytes) -> bytes:
    from lxml import etree

    roots = [content := package.root(CONTENT)]
    with suppress(KeyError, SyntaxError):
        roots.insert(0, package.root(_STYLES))
    marker = _Marker(roots)
    for body in content.iterfind("{*}body"):
        marker.mark(body, Look(), None)
    if not marker.changed:
        return data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        copy.writestr(CONTENT, etree.tostring(content, encoding="utf-8"))
        for name in set(package.zip.namelist()):
            if name == _STYLES or name.endswith(f"/{CONTENT}"):  # A formula has a folder of its own.
                copy.writestr(name, package.zip.read(name))
    return buffer.getvalue()


class _Marker:
    def __init__(self, roots: list["Element"]) -> None:
        self.changed = False
        self._styles = {
            (attribute(style, "family"), attribute(style, "name")): style
            for root in roots
            for group in root.iterchildren("{*}styles", "{*}automatic-styles")
            for style in group.iterchildren("{*}style", "{*}default-style")
        }
        faces = (face for root in roots for face in root.iterfind("{*}font-face-decls/*"))
        self._fonts = {attribute(face, "name"): attribute(face, "font-family") for face in faces}
        self._known: dict[tuple[str, str | None], _Changes] = {}
        self._looks: dict[tuple[Look, str, str | None], Look] = {}
        self._page = plain_page(cache(lambda: any(map(_has_backdrop, roots))))
        fields = (field for field in roots[-1].iter("{*}hidden-paragraph") if _holds(attributes(field)))
        self._hidden_paragraphs = {next(field.iterancestors("{*}p", "{*}h"), None) for field in fields}
        # Most programs move deleted text out of the body. Some leave it there, between two marks.
        regions = roots[-1].iterfind("{*}body/*/{*}tracked-changes/*/{*}deletion/..")
        self._deletions = {attribute(region, "id") for region in regions}
        self._deletions &= {attribute(end, "change-id") for end in roots[-1].iter("{*}change-end")}
        self._deleting: set[str | None] = set()

    def mark(self, element: "Element", look: Look, within: LeftOut | None) -> None:
        name, values = tag(element), attributes(element)
        if name in ("annotation", "title", "desc") and ":text:" not in element.tag:
            return self._set_aside(element)
        if name in ("tracked-changes", "object", "binary-data"):
            return None
        if name == "change-start" and values.get("change-id") in self._deletions:
            self._deleting.add(values.get("change-id"))
        elif name == "change-end":
            self._deleting.discard(values.get("change-id"))
        is_shape = element.tag.startswith(_DRAWING) and name not in ("a", "text-box")
        if is_shape or name == "note-body":
            within = within or (LeftOut.HIDDEN_TEXT if look.hidden else None)
            look = Look(behind="unknown" if is_shape else None)
        family = "graphic" if is_shape else _FAMILIES.get(name)
        if family:
            look = self._styled(look, family, values.get("style-name"))
            if look.hidden and family not in ("paragraph", "text"):
                within = within or LeftOut.HIDDEN_TEXT
        if element in self._hidden_paragraphs or _is_hidden(name, values):
            within = within or (LeftOut.HIDDEN_SHAPE if is_shape else LeftOut.HIDDEN_TEXT)
        if element.text:
            element.text = self._shown(element.text, look, within)
        for child in element:
            self.mark(child, look, within)
            if child.tail:
                child.tail = self._shown(child.tail, look, within)
        return None

    def _styled(self, look: Look, family: str, name: str | None) -> Look:
        if (key := (look, family, name)) not in self._looks:
            self._looks[key] = look._replace(**self._changes(family, name))
        return self._looks[key]

    def _shown(self, text: str, look: Look, within: LeftOut | None) -> str:
        shown = marked(symbol_fonts.translated(text, look.font), within or look.effect(self._page))
        shown = "" if self._deleting else shown
        self.changed |= shown != text
        return shown

    def _set_aside(self, element: "Element") -> None:
        """anydoc would read a comment, or a shape's description, as part of the sentence."""
        lines = ["".join(map(str, each.itertext())) for each in _spaced(element).iter("{*}p")]
        tail = element.tail
        element.clear()
        element.tag, element.tail, self.changed = _SPAN, tail, True
        element.text = marked(" ".join(lines), LeftOut.COMMENT) if lines else None

    def _changes(self, family: str, name: str | None) -> _Changes:
        if (family, name) not in self._known:
            chain: dict[Element, None] = {}
            style = self._styles.get((family, name))
            while style is not None and style not in chain:
                chain[style] = None
                style = self._styles.get((family, attribute(style, "parent-style-name")))
            if family == "paragraph" and (default := self._styles.get((family, None))) is not None:
                chain[default] = None
            changes: _Changes = {}
            for properties in (each for style in reversed(chain) for each in style):
                if tag(properties) == "text-properties":
                    changes |= self._text_changes(attributes(properties), changes)
                elif attribute(properties, "display") == "false":
                    changes["hidden"] = True
                elif attribute(properties, "background-color") or _fill(properties):
                    changes["behind"] = _fill(properties)
            self._known[family, name] = {
                key: value for key, value in changes.items() if value or key != "behind"
            }
        return self._known[family, name]

    def _text_changes(self, values: dict[str, str], inherited: _Changes) -> _Changes:
        changes: _Changes = {}
        if "display" in values:
            changes["hidden"] = values["display"] == "none"
        if (size := _SIZE.fullmatch(values.get("font-size", ""))) and float(size[1]):
            changes["points"] = float(size[1]) * (
                1 if size[2] == "pt" else inherited.get("points", Look().points) / 100
            )
        if values.get("use-window-font-color") == "true":
            changes["colour"] = None
        elif "color" in values:
            changes["colour"] = hex_colour(values["color"])
        if "background-color" in values:
            changes["shading"] = _paint(values["background-color"])
        if font := values.get("font-name") or values.get("font-family"):
            changes["font"] = self._fonts.get(font) or font
        if "text-position" in values:
            changes["raised"] = _RAISED.match(values["text-position"]) is not None
        if any(
            values.get(name, "none") not in ("none", "false")
            for name in ("text-outline", "text-shadow", "font-relief")
        ):
            changes["outlined"] = True
        return changes


def _spaced(element: "Element") -> "Element":
    for space in element.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    return element


def _is_hidden(name: str, values: dict[str, str]) -> bool:
    display = values.get("display")
    return display == "none" or ((display == "condition" or name == "hidden-text") and _holds(values))


def _holds(values: dict[str, str]) -> bool:
    """Whether a condition for hiding held when the file was saved."""
    return values.get("is-hidden") == "true" or _ALWAYS.fullmatch(values.get("condition", "")) is not None


def _paint(value: str) -> Paint:
    return None if value == "transparent" else hex_colour(value)


def _fill(properties: "Element") -> Paint:
    values, picture = attributes(properties), properties.find("{*}background-image")
    is_plain = values.get("fill", "none") in ("none", "solid") and values.get("opacity", "100%") == "100%"
    if not is_plain or (picture is not None and (len(picture) or attribute(picture, "href"))):
        return "unknown"
    if values.get("fill") == "solid":
        return hex_colour(values.get("fill-color", ""))
    if values.get("background-transparency", "0%") != "0%":
        return "unknown"
    return _paint(values.get("background-color", "transparent"))


def _has_backdrop(root: "Element") -> bool:
    pages = root.iter("{*}page-layout-properties", "{*}drawing-page-properties")
    return any(_fill(page) not in (None, WHITE) for page in pages) or any(
        attribute(shape, "anchor-type") not in (None, "as-char") for shape in root.iter(f"{_DRAWING}*")
    )
