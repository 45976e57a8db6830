"""Reads a PDF's bookmarks, and finds where on its page each begins."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import pypdfium2
import pypdfium2.raw as pdfium

from dropdex.readers.items import Section
from dropdex.readers.layout import TextBlock
from dropdex.readers.layout.headings import CAPTION
from dropdex.readers.visibility import REDACTED
from dropdex.text.clauses import clause_of
from dropdex.text.cleaning import squeeze

_NUMBERING = 12  # The page may have a prefix such as "Chapter 12" that the bookmark's title lacks.
_FIRST_LINES = 2  # In ems. A bookmark may point this far below the top of its text.
_MAX_TITLE = 200
_MAX_KEY = 400  # The characters of a block that are compared with a title.
_PLACEHOLDER = re.compile(r"untitled|blank page|page \d+|0\d+|\S+\.pdf|[:,;] .*", re.I)
_SENTENCE_END = re.compile(r"(?: [a-z]+){3}\.(?: |$)|_{5}")
_CONTACT = re.compile(r"@|www\.|\d{6}")  # A letterhead may have the style of a heading.
_HEIGHT_AT = {pdfium.PDFDEST_VIEW_XYZ: 1, pdfium.PDFDEST_VIEW_FITH: 0}  # Among a destination's numbers.


@dataclass
class Mark:
    level: int
    text: str
    page: int
    height: float  # On its page. 0 if it has none.
    parent: "Mark | None"
    following: "Mark | None" = None
    path: list[Section] | None = None
    unprinted: frozenset[str] | None = None


class Bookmarks:
    def __init__(
        self,
        pdf: pypdfium2.PdfDocument,
        text_of: Callable[[int], str],
        redactions: Callable[[int], list[str]],
    ) -> None:
        """`text_of` gives a page's text, and `redactions` the texts under its black boxes."""
        self._key_of = lru_cache(2)(lambda page: _key(text_of(page)))
        self._redactions = redactions
        self._marks: defaultdict[int, list[Mark]] = defaultdict(list)
        last = None
        for entry in pdf.get_toc():
            target, text = entry.get_dest(), squeeze(entry.get_title())
            if (
                target
                and (index := target.get_index()) is not None
                and (_title(text) or _PLACEHOLDER.fullmatch(text))
                and not CAPTION.match(text)  # It names one table or figure, and not what follows that.
            ):
                parent, (mode, numbers) = last, target.get_view()
                while parent and parent.level >= entry.level:
                    parent = parent.parent
                height = sum(numbers[_HEIGHT_AT.get(mode, len(numbers)) :][:1])
                self._marks[index + 1].append(mark := Mark(entry.level, text, index + 1, height, parent))
                if last:
                    last.following = mark
                last = mark
        marks = [mark for on_page in self._marks.values() for mark in on_page]
        # As "Slide 1", "Slide 2" and so on do, in any language.
        count_pages = len(marks) == len(pdf) and all(re.fullmatch(rf"\w+ {m.page}", m.text) for m in marks)
        self.pages = sorted(self._marks) if any(_title(m.text) for m in marks) and not count_pages else []

    def path(self, mark: Mark) -> list[Section]:
        """Its section, after those that enclose it. A placeholder only ends the section before it."""
        if mark.path is None:
            above = self.path(mark.parent) if mark.parent else [Section(0, "")]
            mark.path = [*above, Section(mark.level, _title(self._redacted(mark)))]
        return mark.path

    def unprinted(self, mark: Mark) -> frozenset[str]:
        """The titles in its path that their pages do not show. Such a one may be a file's name, or point astray."""
        if mark.unprinted is None:
            title = self.path(mark)[-1].title
            words = title[len(clause.label) :] if (clause := clause_of(title)) else title
            key = _key(words.replace(REDACTED, "")) or _key(title)
            above = self.unprinted(mark.parent) if mark.parent else frozenset()
            is_title = key in self._key_of(mark.page) and not _CONTACT.search(title)
            mark.unprinted = above if is_title else above | {title}
        return mark.unprinted

    def _redacted(self, mark: Mark) -> str:
        """A bookmark often repeats a heading, with the words that are blacked out on the page."""
        title = mark.text
        for text in self._redactions(mark.page):
            if (key := _key(title)) and key in _key(text):
                title = REDACTED
            elif words := text.strip(".,;:()"):
                title = re.sub(rf"(?<!\w){re.escape(words)}(?!\w)", REDACTED, title, flags=re.I)
        return title

    def starts(self, blocks: Sequence[TextBlock], page: int) -> dict[int, list[tuple[Mark, bool]]]:
        """The bookmarks that begin at each block, and whether it holds their title or is only at their height."""
        starts = defaultdict(list)
        marks = self._marks.get(page, []) if self.pages else []
        texts = (block.layout.lines[0].text if block.layout else block.text for block in blocks)
        keys = [_key(text[:_MAX_KEY]) for text in texts] if marks else []
        at = 0
        for mark in marks:
            key, rest = _key(self._redacted(mark)[:_MAX_TITLE]), range(at, len(blocks))
            near = [i for i in rest if key and 0 <= keys[i].find(key) <= _NUMBERING]
            below = (i for i in rest if not mark.height or -blocks[i].top - blocks[i].size < mark.height + 1)
            at = next((i for i in near if keys[i].endswith(key)), near[0] if near else next(below, len(keys)))
            starts[at].append((mark, bool(near)))
        return starts

    def doubt(self, blocks: Sequence[TextBlock], page: int) -> float:
        """The highest level of a bookmark that has no sure place on the page.

        Without its title, only its height places it. That is enough in one column of prose, or above all text.
        """
        if not any(block.layout for block in blocks) and all(a.top < b.top for a, b in pairwise(blocks)):
            return math.inf
        top = min(block.top + _FIRST_LINES * block.size for block in blocks)
        levels = (
            mark.level
            for at, marks in self.starts(blocks, page).items()
            for mark, is_found in marks
            if not is_found and (at or (mark.height and -mark.height > top))
        )
        return min(levels, default=math.inf)


def _title(text: str) -> str:
    """Programs make a bookmark of any paragraph that has a heading's style, and of each file that they merge."""
    clause = clause_of(text)
    is_long = len(text) > _MAX_TITLE or (len(text) > _MAX_TITLE / 2 and _SENTENCE_END.search(text))
    if is_long or (clause and clause.runs_in and text.endswith((".", ";", ",", " and", " or"))):
        return clause.title if clause else ""
    return "" if _PLACEHOLDER.fullmatch(text) else text


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()
