"""Finds a PDF's headings. Bookmarks apply across pages.

A heading that is known only by its font labels the rest of its page, so that a wrong guess labels little.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pypdfium2

from dropdex.model.blocks import Block
from dropdex.readers.layout import TextBlock
from dropdex.readers.layout.headings import label_of
from dropdex.readers.outline import Outline
from dropdex.text.cleaning import squeeze

_NUMBERING = 12  # The page may have a prefix such as "Chapter 12" that the bookmark's title lacks.
_MAX_TITLE = 200
_PLACEHOLDER = re.compile(r"untitled|blank page|\S+\.pdf", re.I)
_SENTENCE_END = re.compile(r"(?: [a-z]+){3}\.(?: |$)")


class Headings:
    def __init__(self, pdf: pypdfium2.PdfDocument, first_page: int) -> None:
        self._marks: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        for mark in pdf.get_toc():
            target = mark.get_dest()
            index = target.get_index() if target else None
            if index is not None and (title := squeeze(mark.get_title())) and _is_title(title):
                self._marks[index + 1].append((mark.level, title))
        self._outline = Outline()
        self._entered = 0
        self._advance_to(first_page - 1)

    @property
    def headings(self) -> tuple[str, ...]:
        return self._outline.headings

    def blocks(self, text_blocks: Sequence[TextBlock], page: int) -> Iterator[Block]:
        self._advance_to(page - 1)
        self._entered = page
        if not self._marks:
            self._outline = Outline()
        starts = self._starts(text_blocks, page)
        for index, text_block in enumerate(text_blocks):
            for level, title in starts.pop(index, ()):
                self._outline.enter(level, title)
            if text_block.kind == "heading" and not self._marks:
                heading = self._outline.enter(text_block.level, label_of(text_block.text), page)
                yield replace(heading, text=text_block.text, level=text_block.level)
            elif self.headings[-1:] == (text_block.text,):
                yield Block("heading", text_block.text, headings=self.headings, page=page)
            else:
                kind = "paragraph" if text_block.kind == "heading" else text_block.kind
                yield Block(kind, text_block.text, headings=self.headings, page=page)
        for level, title in starts.get(0, ()):  # The page has no text.
            self._outline.enter(level, title)

    def _advance_to(self, page: int) -> None:
        for passed in range(self._entered + 1, page + 1):
            for level, title in self._marks.get(passed, ()):
                self._outline.enter(level, title)
        self._entered = page

    def _starts(self, text_blocks: Sequence[TextBlock], page: int) -> dict[int, list[tuple[int, str]]]:
        """Map each bookmark to the block that holds its title, or else to the previous bookmark's block."""
        starts = defaultdict(list)
        marks = self._marks.get(page, [])
        keys = [_key(text_block.text[:400]) for text_block in text_blocks] if marks else []
        at = 0
        for level, title in marks:
            key = _key(title)
            near = [i for i in range(at, len(keys)) if 0 <= keys[i].find(key) <= _NUMBERING]
            at = next((i for i in near if keys[i].endswith(key)), near[0] if near else at)
            starts[at].append((level, title))
        return starts


def _is_title(text: str) -> bool:
    """Programs make a bookmark of any paragraph that has a heading's style, and of each file that they merge."""
    is_prose = len(text) > _MAX_TITLE or (len(text) > _MAX_TITLE / 2 and _SENTENCE_END.search(text))
    return not (is_prose or _PLACEHOLDER.fullmatch(text))


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()
