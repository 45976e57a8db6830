"""Finds a PDF's headings. Bookmarks apply across pages.

A heading that is known only by its font labels the rest of its page, so that a wrong guess labels little.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import pypdfium2

from dropdex.readers.items import Heading, Item, Line, Paragraph, Place, Section
from dropdex.readers.layout import Layout, TextBlock
from dropdex.readers.layout.headings import label_of
from dropdex.readers.visibility import REDACTED
from dropdex.text.cleaning import squeeze

_NUMBERING = 12  # The page may have a prefix such as "Chapter 12" that the bookmark's title lacks.
_MAX_TITLE = 200
_MAX_KEY = 400  # The characters of a block that are compared with a title.
_PLACEHOLDER = re.compile(r"untitled|blank page|\S+\.pdf", re.I)
_SENTENCE_END = re.compile(r"(?: [a-z]+){3}\.(?: |$)")


class Headings:
    def __init__(self, pdf: pypdfium2.PdfDocument, redactions: Callable[[int], list[str]]) -> None:
        """`redactions` gives the texts under the black boxes of a page."""
        self._redactions = redactions
        self._marks: defaultdict[int, list[Section]] = defaultdict(list)
        for mark in pdf.get_toc():
            target = mark.get_dest()
            index = target.get_index() if target else None
            if index is not None and (title := squeeze(mark.get_title())) and _is_title(title):
                self._marks[index + 1].append(Section(mark.level, title))
        self._open: list[Section] = []
        self._page = 0

    def items(self, parts: Sequence[TextBlock], page: int) -> Iterator[Item | Layout]:
        """The page's items. A table is passed on in its place."""
        yield Place(page, keeps_headings=bool(self._marks))
        if not self._marks:
            self._open = []
        passed: list[
            tuple[Section, int]
        ] = []  # Of the pages before a job's first, those that are still open.
        for number in range(self._page + 1, page):
            for mark in self._marks.get(number, ()):
                passed = [*(pair for pair in passed if pair[0].level < mark.level), (mark, number)]
        yield from (self._enter(self._redacted(*pair)) for pair in passed)
        self._page = page
        starts = self._starts(
            [part.layout.lines[0].text if part.layout else part.text for part in parts], page
        )
        for index, part in enumerate(parts):
            yield from map(self._enter, starts.pop(index, ()))
            yield part.layout or self._item(part)
        yield from map(self._enter, starts.get(0, ()))  # The page has no text.

    def _item(self, block: TextBlock) -> Item:
        if block.kind == "heading" and not self._marks:
            level, title = self._enter(Section(block.level, label_of(block.text)))
            return Heading(level, block.text, block.links, title, guessed=True)
        if self._open and self._open[-1].title == block.text:
            return Heading(self._open[-1].level, block.text, block.links)
        return (Line if block.kind == "line" else Paragraph)(block.text, block.links)

    def _redacted(self, mark: Section, page: int) -> Section:
        """A bookmark often repeats a heading, with the words that are blacked out on the page."""
        title = mark.title
        for text in self._redactions(page):
            if (key := _key(title)) and key in _key(text):
                title = REDACTED
            elif words := text.strip(".,;:()"):
                title = re.sub(rf"(?<!\w){re.escape(words)}(?!\w)", REDACTED, title, flags=re.I)
        return mark._replace(title=title)

    def _enter(self, section: Section) -> Section:
        self._open = [*(above for above in self._open if above.level < section.level), section]
        return section

    def _starts(self, texts: Sequence[str], page: int) -> dict[int, list[Section]]:
        """Map each bookmark to the text that holds its title, or else to the previous bookmark's text."""
        starts = defaultdict(list)
        marks = [self._redacted(mark, page) for mark in self._marks.get(page, [])]
        keys = [_key(text[:_MAX_KEY]) for text in texts] if marks else []
        at = 0
        for mark in marks:
            key = _key(mark.title)
            near = [i for i in range(at, len(keys)) if 0 <= keys[i].find(key) <= _NUMBERING]
            at = next((i for i in near if keys[i].endswith(key)), near[0] if near else at)
            starts[at].append(mark)
        return starts


def _is_title(text: str) -> bool:
    """Programs make a bookmark of any paragraph that has a heading's style, and of each file that they merge."""
    is_prose = len(text) > _MAX_TITLE or (len(text) > _MAX_TITLE / 2 and _SENTENCE_END.search(text))
    return not (is_prose or _PLACEHOLDER.fullmatch(text))


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()
