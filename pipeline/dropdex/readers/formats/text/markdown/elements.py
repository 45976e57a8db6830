"""Follows the HTML elements that are open in Markdown text, and takes out the text that they hide."""

import html
import re

from dropdex.readers.formats.text.html.css import Styles
from dropdex.readers.formats.text.html.elements import Element, child, root
from dropdex.readers.formats.text.html.unseen import Held
from dropdex.readers.formats.text.markdown import spans
from dropdex.readers.symbol_fonts import translated

_TAG = re.compile(
    rf"""(?:{spans.VERBATIM.pattern}|<(?P<closes>/?)(?P<name>[A-Za-z][A-Za-z0-9-]*+)"""
    r"""(?P<attributes>(?:\s(?:"[^"<]*+"|[^<>])*+)?/?)>)""",
    re.S,
)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|\{\{([^{}]*+)\}\}|(\S++)))?""")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)++\s*+")
_CUT = "\x05"  # Marks where text was taken out. Clean text has no control characters.
_GAP = re.compile(f"(?<! ) *+{_CUT}[ {_CUT}]*+")
_VOID = ("br", "hr", "img", "input", "link", "meta", "source", "col", "wbr")
_CONTAINERS = ("div", "section", "details", "article", "aside", "template", "center", "blockquote", "figure")
_MAX_OPEN = 100


class Elements:
    def __init__(self, styles: Styles, held: Held, closed: set[str]) -> None:
        """`closed` has the tags that are closed somewhere in the file."""
        self._styles, self._held, self._closed = styles, held, closed
        self._open = [("", root(styles))]

    @property
    def innermost(self) -> Element:
        return self._open[-1][1]

    def shows_as_typed(self, tag: str) -> bool:
        """Whether the next element does, if it has this tag and no other tags inside."""
        outer = self._open[-1][1]
        look = outer.look
        if self._styles.has_rules:
            look = self._styles.enter(outer.node, look, tag, {})[1]
        return not (look.hidden or look.symbol_font)

    def shown(self, text: str, tag: str, held: Held | None = None) -> str:
        """Of one block of Markdown, which becomes the element `tag`. The rest is added to `held`."""
        if "<" not in text and self.shows_as_typed(tag):
            return text
        held, is_html = held or self._held, text.lstrip().startswith("<")
        # The element that Markdown makes is not in the text, so no closing tag ends it.
        before = list(self._open)
        if not is_html:
            self._open.append(("", self._child(tag, {})))
        parts, done = list[str](), 0
        for found in _TAG.finditer(text):
            if found["name"]:
                parts += self._text(text[done : found.start()], held), found[0] * self._follow(found)
                done = found.end()
        parts.append(self._text(text[done:], held))
        self._end_block(before, is_html, bool(_ONLY_TAGS.fullmatch(text)))
        text = "".join(parts)
        return _GAP.sub(lambda found: " " * (" " in found[0]), text) if _CUT in text else text

    def _text(self, text: str, held: Held) -> str:
        look = self.innermost.look
        if look.hidden:
            held.parts.append(f"{text} ")
            return _CUT + " " * look.parts_words
        if held.parts and text.strip():
            held.end_piece()
        return translated(text, look.symbol_font) if look.symbol_font else text

    def _follow(self, found: re.Match[str]) -> bool:
        """Open or close an element. Returns whether its tag is still needed."""
        name, look = found["name"].lower(), self.innermost.look
        if found["closes"]:
            names = [each for each, _ in self._open]
            if name in names:
                at = len(names) - 1 - names[::-1].index(name)
                look = self._open[at][1].look
                del self._open[at:]
        # Other words in angle brackets are text. A component, such as <Tabs>, decides itself what it shows.
        elif not found["name"].istitle() and (found["name"] in self._closed or found["attributes"]):
            element = self._child(name, _attributes(found["attributes"]))
            look = element.look
            if name not in _VOID and not found["attributes"].endswith("/") and len(self._open) < _MAX_OPEN:
                self._open.append((name, element))
        return not look.hidden

    def _child(self, tag: str, attributes: dict[str, str]) -> Element:
        element = child(self.innermost, tag, attributes, self._styles)
        element.skipped = False  # Markdown has no navigation.
        return element

    def _end_block(self, outer: list[tuple[str, Element]], is_html: bool, only_tags: bool) -> None:
        """Only a block that begins with a tag can leave an element open for the blocks after it."""
        for at, entry in enumerate(self._open):
            is_new = at >= len(outer) or outer[at] is not entry
            if is_new and not (
                is_html and entry[0] in self._closed and (only_tags or entry[0] in _CONTAINERS)
            ):
                del self._open[at:]
                return


def _attributes(text: str) -> dict[str, str]:
    """Also in MDX's forms, such as style={{fontSize: 0}}."""
    attributes = {}
    for name, double, single, style, bare in _ATTRIBUTE.findall(text):
        style = re.sub("[A-Z]", r"-\g<0>", re.sub(r"""["']""", "", style).replace(",", ";"))
        if not bare.startswith("{") or bare == "{true}":
            attributes[name.replace("className", "class").lower()] = html.unescape(
                double or single or style or bare
            )
    return attributes
