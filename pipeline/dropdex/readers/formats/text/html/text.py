"""Collects the text and the links of one paragraph, list item or cell."""

import re

from dropdex.model.content.blocks import Link
from dropdex.readers.formats.text.html.elements import Element
from dropdex.readers.symbol_fonts import translated
from dropdex.text.cleaning import SUBSCRIPTS, SUPERSCRIPTS, clean, is_address, squeeze, superscript

_BREAK = "\0"  # Marks a <br>, so that it survives when white space is collapsed.
_STRIKE = "\ud800"  # Marks each end of struck-out text. Decoded text has no surrogates.
_MEANING = re.compile(r"[^\W_]|[$€£¥%−✓✔✗✘☑☒★]")  # Other signs alone are icons, such as arrows.
_ICON_WORD = re.compile(r"\s*+[a-z][a-z\d_]*+\s*+")  # An icon font draws a word such as "home" as a picture.
_NEAR = 3  # In parts: the white space that may stand between a text and its copy.
_BETWEEN_STRUCK = re.compile(f"{_STRIKE}(\\s*+){_STRIKE}")


class Text:
    def __init__(self) -> None:
        self.separator = ""  # Put before the next word, where CSS probably parts it from the last.
        self.bold = True  # All of its words are.
        self.parts: list[str] = []
        self.unspoken: list[slice] = []  # The runs of parts that screen readers skip.
        self._links: list[tuple[str, list[int]]] = []  # Each with the numbers of its parts.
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
        look, first = element.look, len(self.parts)
        if element.icon and _ICON_WORD.fullmatch(text):
            return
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
            self._links[-1][1].append(len(self.parts))
            if element.navigation and not element.heading:
                self._navigation += len(text.strip())
        self._in_link = element.href is not None
        if look.struck and not element.preformatted and (words := text.strip()):
            text = text.replace(words, f"{_STRIKE}{words}{_STRIKE}", 1)
        self.parts.append(text)
        if element.unspoken:
            goes_on = self.unspoken and self.unspoken[-1].stop == first
            self.unspoken.append(slice(self.unspoken.pop().start if goes_on else first, len(self.parts)))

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
            self.parts[-1:] = self.parts[-1].rstrip(), separator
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

    def shown(self, before: str) -> str:
        """Empty if the text is mostly links of the page's navigation. `before` is the text above it."""
        for run in self.unspoken:
            self._drop_icon_or_copy(run, before)
        if not (text := "".join(self.parts)).strip(f" \t\n{_BREAK}"):
            return ""
        if _STRIKE in text:
            text = _BETWEEN_STRUCK.sub(r"\1", text).replace(_STRIKE, "~~")
        text = "\n".join(filter(None, map(squeeze, text.split(_BREAK)))) if _BREAK in text else squeeze(text)
        return "" if self._navigation * 2 > len(text) else text

    def _drop_icon_or_copy(self, run: slice, above: str) -> None:
        text, reach = "".join(self.parts[run]), run.stop - run.start + _NEAR
        words = squeeze(text).split()
        before = squeeze("".join(self.parts[max(0, run.start - reach) : run.start])).split()
        after = squeeze("".join(self.parts[run.stop : run.stop + reach])).split()
        is_copy = words in (before[-len(words) :], after[: len(words)]) or (
            not before and not after and words == above.split()
        )
        if is_copy or not _MEANING.search(text):
            self.parts[run] = [" " * (" " in part) for part in self.parts[run]]

    def links(self) -> tuple[Link, ...]:
        if not self._links:
            return ()
        found = (
            Link(squeeze("".join([self.parts[at] for at in own])), squeeze(url)) for url, own in self._links
        )
        return tuple(link for link in found if link.text and is_address(link.url))
