"""Takes link addresses, template tags and HTML tags out of Markdown text. Code and emphasis stay as typed."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, pairwise

from dropdex.model.content.blocks import Link
from dropdex.readers.formats.text.markdown import spans, templates
from dropdex.text.cleaning import SUBSCRIPTS, clean, is_address, squeeze, superscript

_PLACEHOLDER = re.compile("\x01(\\d+)\x02")  # Clean text has no control characters.
_LINK_MARK = re.compile("\x03(\\d+)\x04")
_SPECIAL = re.compile(r"[\[<{&]")
_LABEL = r"\[((?:[^\[\]]++|\[[^\[\]]*+\])*+)\]"
_TARGET = r"(?:\(((?:[^()]++|\([^()]*+\))*+)\)|\[([^\[\]]*+)\])?"
_IMAGE = re.compile(f"!{_LABEL}{_TARGET}")
_LINK = re.compile(f"{_LABEL}{_TARGET}")
_DESTINATION = re.compile(r"""\s*+(?:<([^<>]*+)>|(\S*+))(?:\s++(?:"[^"]*+"|'[^']*+'|=\d*x\d*))?\s*+""")
_PATH_WITH_SPACES = re.compile(r"(?:https?:|\.{0,2}/).*|.*\.[a-z]{2,4}")
_DEFINITION = re.compile(
    r""" {0,3}\[([^\[\]^][^\[\]]*+)\]: *+<?((?:[a-z]+:|[/#]|[\w.-]*[./]\w|\.+/)[^\s<>]*+)>?(?: +["'(].*["')])?$"""
)
_AUTOLINK = re.compile(r"<(?:mailto:)?((?:https?|ftp)://[^\s<>]++|[\w.+-]++@[\w.-]++)>")
_ATTRIBUTES = r"""((?:\s(?:"[^"<]*+"|\{[^{}]*+\}|[^<>])*+)?/?)"""
_ANCHOR = re.compile(rf"<(?:a|Link){_ATTRIBUTES}>((?:[^<]++|<(?!/?(?:a|Link)[\s>]))*+)</(?:a|Link)>", re.I)
# Raised or lowered digits that would join a figure, before or after them.
_SHIFTED = re.compile(
    r"(?<=\d)<su([bp])\b[^<>]*+>([^<>]*+)</su[bp]>|<su([bp])\b[^<>]*+>(\d++)</su[bp]>(?=\d)"
)
_TAG = re.compile(rf"<(/?)([A-Za-z][\w.]*+){_ATTRIBUTES}>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w.]*+)>")
_INLINE_TAGS = re.compile(r"a|abbr|b|code|em|font|i|ins|kbd|mark|small|span|strong|sub|sup|tt|u")
_BLOCK_TAGS = re.compile(
    r"article|aside|blockquote|center|d[dlt]|details|div|figcaption|figure|h[1-6r]|li|[ou]l|p|section|summary"
)
_ENTITY = re.compile(r"&#?\w+;")
_SPACES = re.compile(r" {2,}")


class Inline:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._references: dict[str, str] = {}
        self.paired: set[str] = set()  # The tags that are closed somewhere in the file.

    def scan(self, lines: Iterable[str]) -> None:
        """Find link definitions and closing tags, which may stand far below the text that needs them."""
        for line, following in pairwise(chain(lines, [""])):
            if "</" in line:
                self.paired.update(_CLOSING_TAG.findall(spans.bare(line)))
            if "]:" in line:
                line = clean(line.expandtabs(4)).rstrip()
                if found := self.definition(f"{line} {clean(following)}" if line.endswith("]:") else line):
                    self._references.setdefault(squeeze(found[1]).casefold(), found[2])

    def definition(self, line: str) -> re.Match[str] | None:
        """Matches a line such as `[name]: address`."""
        return _DEFINITION.match(templates.expand(line.rstrip(), self._variables)) if "]:" in line else None

    def read(self, text: str) -> tuple[str, tuple[Link, ...]]:
        """The text as it is displayed, and its links."""
        if not _SPECIAL.search(text):
            return text, ()
        verbatim: list[str] = []
        links: list[Link] = []

        def hide(found: re.Match[str]) -> str:
            verbatim.append(html.unescape(found["code"] or "") or found["raw"] or found[0])
            return f"\x01{len(verbatim) - 1}\x02"

        def linked(link: Link) -> str:
            links.append(link)
            return f"{link.text}\x03{len(links) - 1}\x04"

        def link(found: re.Match[str]) -> str:
            if (address := self._address(found)) is not None:
                return linked(Link(found[1], address))
            # Plain brackets may hold a link.
            return found[0].replace(found[1], _LINK.sub(link, found[1]), 1)

        def anchor(found: re.Match[str]) -> str:
            return linked(Link(found[2], templates.arguments("", found[1])[1]))

        def finish(text: str) -> str:
            if text.isprintable() and "&" not in text and "  " not in text:
                return clean(text.strip())
            text = _ENTITY.sub(lambda found: html.unescape(found[0]), _LINK_MARK.sub("", text))
            text = _SPACES.sub(" ", text) if "  " in text else text
            text = "\n".join(filter(None, map(str.strip, text.split("\n"))))
            return clean(_PLACEHOLDER.sub(lambda found: verbatim[int(found[1])], text))

        text = templates.expand(spans.VERBATIM.sub(hide, text), self._variables, linked)
        text = _ANCHOR.sub(anchor, _LINK.sub(link, _IMAGE.sub(link, text)))
        text = _without_tags(text, self.paired, linked)
        shown = [
            Link(finish(_without_tags(raw.text, self.paired, linked)), finish(raw.url))
            for raw in [links[int(number)] for number in _LINK_MARK.findall(text)]
        ]
        return finish(text), tuple([link for link in shown if is_address(link.url)])

    def as_html(self, text: str) -> str:
        """Prepare a block of HTML, in which authors also write template tags and Markdown links."""

        def anchor(found: re.Match[str]) -> str:
            address = self._address(found)
            return found[0] if address is None else f'<a href="{html.escape(address)}">{found[1]}</a>'

        parts = re.split(r"(<(?:pre|code)[\s>](?:(?!</?(?:pre|code)[\s>]).)*+)", text, flags=re.S)
        parts[::2] = (
            _LINK.sub(anchor, _IMAGE.sub(anchor, templates.expand(part, self._variables)))
            for part in parts[::2]
        )
        return "".join(parts)

    def _address(self, link: re.Match[str]) -> str | None:
        """None if the brackets are not a link."""
        if link[2] is None:
            return self._references.get(squeeze(link[3] or link[1]).casefold()) if self._references else None
        if found := _DESTINATION.fullmatch(link[2]):
            return found[1] or found[2] or ""
        return link[2] if _PATH_WITH_SPACES.fullmatch(link[2]) else None


def _shifted(found: re.Match[str]) -> str:
    text = found[2] or found[4] or ""
    return superscript(text, "0") if "p" in (found[1], found[3]) else text.translate(SUBSCRIPTS)


def _without_tags(text: str, closed: set[str], linked: Callable[[Link], str]) -> str:
    """Other words in angle brackets stay, such as <your name> and List<String>."""
    if "<" not in text:
        return text
    text = _SHIFTED.sub(_shifted, _AUTOLINK.sub(r"\1", text))

    def replacement(found: re.Match[str]) -> str:
        name, attributes = found[2], found[3]
        if name.lower() == "br":
            return "\n"
        if name in ("del", "s", "strike") and name in closed:
            return "~~"
        plain = not attributes.strip() or "=" in attributes or attributes.strip() in ("/", "open")
        if plain and _INLINE_TAGS.fullmatch(name) and (name in closed or attributes):
            return ""
        if plain and _BLOCK_TAGS.fullmatch(name):
            return "\n"
        if not (name in closed or '="' in attributes or "={" in attributes or attributes[-1:] == "/"):
            return found[0]
        shown, address = templates.arguments("", attributes)
        return f" {linked(Link(shown, address))} " if shown or address else ""

    return _TAG.sub(replacement, text)
