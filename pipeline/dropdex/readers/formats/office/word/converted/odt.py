"""Marks the text of an ODT file for anydoc, takes out tracked deletions, and translates symbol fonts."""

import io
import re
import zipfile
from collections import Counter
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from lxml import etree

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.markup import Element, attribute, attributes, local, tag
from dropdex.readers.formats.office.opendocument import CONTENT, text_of
from dropdex.readers.formats.office.opendocument.pictures import has_cover, picture
from dropdex.readers.formats.office.opendocument.styles import STYLES, Styles, background, properties
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.pictures import NEAR
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word.converted.marks import Effect, effect_of, marked
from dropdex.readers.formats.office.word.looks import judge
from dropdex.readers.items import Picture
from dropdex.readers.symbol_fonts import is_symbol_font
from dropdex.readers.visibility import WHITE, Fill

_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPAN, _PARAGRAPH = (f"{{urn:oasis:names:tc:opendocument:xmlns:text:1.0}}{name}" for name in ("span", "p"))
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text"}
_FAMILIES |= {same: same for same in ("section", "table", "table-row", "table-cell")}
_PLAIN = Look(points=12)  # A size in percent needs one to start from.
_CACHED = 4_096
_Key = tuple[str, str]  # A style's family and name.
# The look, what all of it is, its mark, and its style.
_State = tuple[Look, LeftOut | None, Effect, _Key | None]
_ALWAYS = re.compile(r"(?:\w+:)?(?:1|true)", re.I)


def prepared(package: Package, data: bytes) -> tuple[bytes, list[Picture]]:
    content = package.root(CONTENT)
    marker = _Marker(package, content)
    for body in content.iterfind("{*}body"):
        marker.mark(body, _PLAIN, None, ())
    if not marker.changed:
        return data, []
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        copy.writestr(CONTENT, etree.tostring(content, encoding="utf-8"))
        for name in set(package.zip.namelist()):
            if name == STYLES or name.endswith(f"/{CONTENT}"):  # A formula has a folder of its own.
                copy.writestr(name, package.zip.read(name))
    uses = Counter(each.key for each in marker.pictures)
    return buffer.getvalue(), [each._replace(later=uses[each.key] > 1) for each in marker.pictures]


class _Marker:
    def __init__(self, package: Package, content: Element) -> None:
        self.changed, self.pictures = False, list[Picture]()
        self._package, named = package, package.optional(STYLES)
        self._styles, self._inside = Styles([named, content], "paragraph"), lru_cache(_CACHED)(self._entered)
        self._unseen = judge(lambda: _has_backdrop(named) or _has_backdrop(content))
        self._fill = lru_cache(_CACHED)(lambda key: background(self._styles.get(*key)))
        fields = (field for field in content.iter("{*}hidden-paragraph") if _holds(attributes(field)))
        self._hidden_paragraphs = {next(field.iterancestors("{*}p", "{*}h"), None) for field in fields}
        # Most programs move deleted text out of the body. Some leave it there, between two marks.
        regions = content.iterfind("{*}body/*/{*}tracked-changes/*/{*}deletion/..")
        self._deletions = {attribute(region, "id") for region in regions}
        self._deletions &= {attribute(end, "change-id") for end in content.iter("{*}change-end")}
        self._deleting: set[str | None] = set()

    def mark(self, element: Element, look: Look, within: LeftOut | None, boxes: tuple[_Key, ...]) -> None:
        """`boxes` has the styles around it, innermost first. Their fills are slow to read, and few texts need them."""
        name = tag(element)
        if name in ("annotation", "title", "desc") and ":text:" not in element.tag:
            return self._set_aside(element)
        if name == "change-start" and (change := attribute(element, "change-id")) in self._deletions:
            self._deleting.add(change)
        elif name == "change-end":
            self._deleting.discard(attribute(element, "change-id"))
        if name == "image":  # Only hidden ones get here. anydoc would number them in its own way.
            return self._replace(element, "")
        if name in ("tracked-changes", "object", "binary-data") or not (len(element) or element.text):
            return None
        within = within or (LeftOut.HIDDEN_TEXT if element in self._hidden_paragraphs else None)
        look, within, effect, key = self._inside(element.tag, tuple(element.items()), look, within)
        if name == "frame" and not (within or self._deleting) and self._take_picture(element):
            return None
        if name == "note-body" or (key and key[0] == "graphic"):
            boxes = ()
        boxes = (key, *boxes) if key else boxes
        if look.ink and not within and (paint := next(filter(None, map(self._fill, boxes)), None)):
            effect = effect_of(look.on(paint), self._unseen)
        matters = effect or is_symbol_font(look.font)
        if (matters or self._deleting) and element.text:
            element.text = self._shown(element.text, look, effect)
        for child in element:
            self.mark(child, look, within, boxes)
            if (matters or self._deleting) and child.tail:
                child.tail = self._shown(child.tail, look, effect)
        return None

    def _entered(self, full_tag: str, stated: Any, look: Look, within: LeftOut | None) -> _State:
        name, values = local(full_tag), {local(key): value for key, value in stated}
        is_shape = full_tag.startswith(_DRAWING) and name not in ("a", "text-box")
        if is_shape or name == "note-body":
            within = within or (LeftOut.HIDDEN_TEXT if look.hidden else None)
            look = _PLAIN.on(Fill.UNKNOWN if is_shape else None)
        family = "graphic" if is_shape else _FAMILIES.get(name)
        if key := (family, values.get("style-name", "")) if family else None:
            look = self._styles.look(look, *key)
            is_off = family == "table" and self._styles.get(*key).get("display") == "false"
            if is_off or (look.hidden and family not in ("paragraph", "text")):
                within = within or LeftOut.HIDDEN_TEXT
        if _is_hidden(name, values):
            within = within or (LeftOut.HIDDEN_SHAPE if is_shape else LeftOut.HIDDEN_TEXT)
        return look, within, within or effect_of(look, self._unseen), key

    def _shown(self, text: str, look: Look, effect: Effect) -> str:
        self.changed = True
        return "" if self._deleting else marked(look.characters(text), effect)

    def _take_picture(self, frame: Element) -> bool:
        """Put its number in its place, since anydoc does not say how it is shown."""
        if not (found := picture(self._package, frame, self._styles)):
            return False
        top = [frame, *frame.iterancestors("{*}p", "{*}h")][-1]
        near = (islice(top.itersiblings(preceding=back), NEAR) for back in (True, False))
        is_covered = any(has_cover(each, self._styles) for each in chain([top], *near))
        self._replace(frame, marked(str(len(self.pictures)), "picture"))
        frame.tag = _PARAGRAPH if top is frame else _SPAN
        self.pictures.append(found._replace(data=None) if is_covered else found)
        return True

    def _set_aside(self, element: Element) -> None:
        """anydoc would read a comment, or a shape's description, as part of the sentence."""
        self._replace(element, (text := text_of(element)) and marked(text, LeftOut.COMMENT))

    def _replace(self, element: Element, text: str) -> None:
        tail = element.tail
        element.clear()
        element.tag, element.text, element.tail, self.changed = _SPAN, text, tail, True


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
