"""Collects the text and the links of one paragraph, list item or cell."""

import re

from dropdex.model.blocks import Link
from dropdex.readers.formats.text.html.elements import Element
from dropdex.readers.symbol_fonts import translated
from dropdex.text.cleaning import SUBSCRIPTS, SUPERSCRIPTS, clean, is_address, squeeze, superscript

_BREAK = "\0"  # Marks a <br>, so that it survives when white space is collapsed.
_STRIKE = "\ud800"  # Marks each end of struck-out text. Decoded text has no surrogates.
_BETWEEN_STRUCK = re.compile(f"{_STRIKE}(\\s*+){_STRIKE}")


class Text:
    def __init__(self) -> None:
        self.separator = ""  # Put before the next word, where CSS probably parts it from the last.
        self.bold = True  # All of its words are.
        self.parts: list[str] = []
        self._links: list[tuple[str, list[str]]] = []
        self._last_box = ""  # The separator of a box that has just ended.
        self._shift = 0  # That of the last part.
        self._in_link = False
        self._navigation = 0  # Characters that are links inside possible navigation.

    def ending(self) -> str:
        return "".join(self.parts[-3:])

    def add_mark(self, text: str) -> None:
        """Something that the page draws, such as a tick box."""
        self.parts.append(text)
        self.separator, self._last_box, self._in_link = "", "", False

    def add(self, text: str, element: Element) -> None:
        look = element.look
        if look.symbol_font:
            text = translated(text.replace("\xa0", " "), look.symbol_font)
        if self.separator and self.parts and (text[:1].isalnum() or text[:1] in "$€£¥"):
            self.parts.append("" if self.parts[-1][-1:] in '(["“/-$€£¥' else self.separator)
        elif look.shift != self._shift or look.shift:
            text = self._apart(text, look.shift)
        self._shift = look.shift
        self.separator = ""
        if text.strip():
            self._last_box, self.bold = "", self.bold and look.bold
        if element.href is not None:
            if not self._in_link or self._links[-1][0] != element.href:
                self._links.append((element.href, []))
            self._links[-1][1].append(text)
            if element.navigation and not element.heading:
                self._navigation += len(text.strip())
        self._in_link = element.href is not None
        if look.struck and not element.preformatted and (words := text.strip()):
            text = text.replace(words, f"{_STRIKE}{words}{_STRIKE}", 1)
        self.parts.append(text)

    def _apart(self, text: str, shift: int) -> str:
        """Keep raised or lowered digits from joining a figure on either side, as in 240¹ and ¹240."""
        before = self.parts[-1][-1:] if self.parts else ""
        if shift > 0 and before.isdigit():
            return superscript(text, "0")
        if shift < 0 and before.isdigit():
            return text.translate(SUBSCRIPTS)
        if not shift and before.isdecimal() and text[:1].isdecimal():
            self.parts[-1] = self.parts[-1].translate(SUPERSCRIPTS if self._shift > 0 else SUBSCRIPTS)
        return text

    def begin_box(self, separator: str) -> None:
        """Two labels in a row get a comma between them, because each may have several words."""
        if separator == self._last_box and self.parts:
            self.parts[-1] = self.parts[-1].rstrip() + separator
        self.separator, self._last_box = " ", ""

    def end_box(self, separator: str) -> None:
        self.separator, self._last_box = " ", separator if self.ending().strip() else ""

    def add_break(self) -> None:
        self._last_box = ""
        self.parts.append(_BREAK)
        self._in_link = False

    def lines(self) -> list[str]:
        """As preformatted text."""
        text = "".join(self.parts).replace(_BREAK, "\n")
        return [line.rstrip() for line in clean(text.expandtabs(4)).split("\n")]

    def shown(self) -> str:
        """Empty if the text is mostly links of the page's navigation."""
        if not (text := "".join(self.parts)).strip(f" \t\n{_BREAK}"):
            return ""
        if _STRIKE in text:
            text = _BETWEEN_STRUCK.sub(r"\1", text).replace(_STRIKE, "~~")
        text = "\n".join(filter(None, map(squeeze, text.split(_BREAK)))) if _BREAK in text else squeeze(text)
        return "" if self._navigation * 2 > len(text) else text

    def links(self) -> tuple[Link, ...]:
        if not self._links:
            return ()
        found = (Link(squeeze("".join(parts)), squeeze(url)) for url, parts in self._links)
        return tuple(link for link in found if link.text and is_address(link.url))
