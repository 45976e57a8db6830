"""Marks the text of an ODT file for anydoc, takes out tracked deletions, and translates symbol fonts."""

import io
import re
import zipfile
from functools import cache

from lxml import etree

from dropdex.model.left_out import LeftOut
from dropdex.readers import symbol_fonts
from dropdex.readers.formats.office.opendocument import CONTENT, STYLES, text_of
from dropdex.readers.formats.office.opendocument.styles import Styles, background, properties
from dropdex.readers.formats.office.package import Element, Package, attribute, attributes, tag
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word.converted.marks import effect_of, marked
from dropdex.readers.formats.office.word.looks import judge
from dropdex.readers.visibility import WHITE, Fill

_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPAN = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}span"
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text"}
_FAMILIES |= {same: same for same in ("section", "table", "table-row", "table-cell")}
_PLAIN = Look(points=12)  # A size in percent needs one to start from.
_ALWAYS = re.compile(r"(?:\w+:)?(?:1|true)", re.I)


def prepared(package: Package, data: bytes) -> bytes:
    content = package.root(CONTENT)
    marker = _Marker(package.optional(STYLES), content)
    for body in content.iterfind("{*}body"):
        marker.mark(body, _PLAIN, None)
    if not marker.changed:
        return data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        copy.writestr(CONTENT, etree.tostring(content, encoding="utf-8"))
        for name in set(package.zip.namelist()):
            if name == STYLES or name.endswith(f"/{CONTENT}"):  # A formula has a folder of its own.
                copy.writestr(name, package.zip.read(name))
    return buffer.getvalue()


class _Marker:
    def __init__(self, named: Element, content: Element) -> None:
        self.changed = False
        self._styles, self._styled = Styles([named, content], "paragraph"), cache(self._restyled)
        self._unseen = judge(lambda: _has_backdrop(named) or _has_backdrop(content))
        fields = (field for field in content.iter("{*}hidden-paragraph") if _holds(attributes(field)))
        self._hidden_paragraphs = {next(field.iterancestors("{*}p", "{*}h"), None) for field in fields}
        # Most programs move deleted text out of the body. Some leave it there, between two marks.
        regions = content.iterfind("{*}body/*/{*}tracked-changes/*/{*}deletion/..")
        self._deletions = {attribute(region, "id") for region in regions}
        self._deletions &= {attribute(end, "change-id") for end in content.iter("{*}change-end")}
        self._deleting: set[str | None] = set()

    def mark(self, element: Element, look: Look, within: LeftOut | None) -> None:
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
            look = _PLAIN.on(Fill.UNKNOWN if is_shape else None)
        family = "graphic" if is_shape else _FAMILIES.get(name)
        if family:
            look = self._styled(look, family, values.get("style-name", ""))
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

    def _restyled(self, look: Look, family: str, name: str) -> Look:
        style, look = self._styles.get(family, name), self._styles.look(look, family, name)
        return look.on(background(style))._replace(hidden=look.hidden or style.get("display") == "false")

    def _shown(self, text: str, look: Look, within: LeftOut | None) -> str:
        shown = marked(symbol_fonts.translated(text, look.font), within or effect_of(look, self._unseen))
        shown = "" if self._deleting else shown
        self.changed |= shown != text
        return shown

    def _set_aside(self, element: Element) -> None:
        """anydoc would read a comment, or a shape's description, as part of the sentence."""
        text, tail = text_of(element), element.tail
        element.clear()
        element.tag, element.tail, self.changed = _SPAN, tail, True
        element.text = text and marked(text, LeftOut.COMMENT)


def _is_hidden(name: str, values: dict[str, str]) -> bool:
    display = values.get("display")
    return display == "none" or ((display == "condition" or name == "hidden-text") and _holds(values))


def _holds(values: dict[str, str]) -> bool:
    """Whether a condition for hiding held when the file was saved."""
    return values.get("is-hidden") == "true" or _ALWAYS.fullmatch(values.get("condition", "")) is not None


def _has_backdrop(root: Element) -> bool:
    pages = root.iter("{*}page-layout-properties", "{*}drawing-page-properties")
    return any(background(properties(page)) not in (None, WHITE) for page in pages) or any(
        attribute(shape, "anchor-type") not in (None, "as-char") for shape in root.iter(f"{_DRAWING}*")
    )
