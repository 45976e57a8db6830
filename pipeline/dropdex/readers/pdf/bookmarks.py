"""A PDF's headings. Only its bookmarks carry a trail from page to page; large type heads its own page."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pypdfium2

from dropdex.blocks import Block
from dropdex.readers.cleaning import squeeze
from dropdex.readers.layout import Passage
from dropdex.readers.outline import Outline

_NUMBERING = 12  # "Chapter 12" or "3.4.1" may stand before the title on the page, and not in the bookmark.


class Headings:
    def __init__(self, pdf: pypdfium2.PdfDocument, first_page: int) -> None:
        self._marks: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        for mark in pdf.get_toc():
            target = mark.get_dest()
            index = target.get_index() if target else None
            if index is not None and (title := squeeze(mark.get_title())):
                self._marks[index + 1].append((mark.level, title))
        self._outline = Outline()
        self._entered = 0
        self._reach(first_page - 1)

    @property
    def trail(self) -> tuple[str, ...]:
        return self._outline.trail

    def blocks(self, passages: Sequence[Passage], page: int) -> Iterator[Block]:
        self._reach(page - 1)
        self._entered = page
        if not self._marks:
            self._outline = Outline()
        starts = self._starts(passages, page)
        for index, passage in enumerate(passages):
            for level, title in starts.pop(index, ()):
                self._outline.enter(level, title)
            if passage.kind == "heading" and not self._marks:
                yield self._outline.enter(-round(passage.size), passage.text, page)
            elif self.trail[-1:] == (passage.text,):
                yield Block("heading", passage.text, headings=self.trail, page=page)
            else:
                kind = "paragraph" if passage.kind == "heading" else passage.kind
                yield Block(kind, passage.text, headings=self.trail, page=page)
        for level, title in starts.get(0, ()):  # The page has no text.
            self._outline.enter(level, title)

    def _reach(self, page: int) -> None:
        for passed in range(self._entered + 1, page + 1):
            for level, title in self._marks.get(passed, ()):
                self._outline.enter(level, title)
        self._entered = page

    def _starts(self, passages: Sequence[Passage], page: int) -> dict[int, list[tuple[int, str]]]:
        """The passage at which each bookmark begins: at its title, or else with the one before."""
        starts = defaultdict(list)
        marks = self._marks.get(page, [])
        keys = [_key(passage.text[:400]) for passage in passages] if marks else []
        at = 0
        for level, title in marks:
            key = _key(title)
            near = [i for i in range(at, len(keys)) if 0 <= keys[i].find(key) <= _NUMBERING]
            at = next((i for i in near if keys[i].endswith(key)), near[0] if near else at)
            starts[at].append((level, title))
        return starts


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()
