"""Says where a PDF's sections begin and end.

A bookmark's section goes on over pages, until the next bookmark or a heading or clause that has none. Without
bookmarks, sections are guessed page by page, and `citing` says which of them a hit may name.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy

from dropdex.readers.formats.pdf import citing
from dropdex.readers.formats.pdf.bookmarks import Bookmarks, Mark
from dropdex.readers.items import Guessed, Heading, Item, Line, Paragraph, Place, Section
from dropdex.readers.layout import Layout, TextBlock
from dropdex.readers.layout.headings import IN_TEXT, of_unnumbered
from dropdex.text.clauses import clause_of
from dropdex.text.outline import STATED, UNTITLED, Outline

# A job reads back to the last bookmark, so the distance has a limit. What ends further on, ends for its page only.
_MAX_PAGES = 20


class _Open:
    """The open sections, where the file has bookmarks."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.stated: list[Section] = []  # Those of the last bookmark.
        self.unprinted: frozenset[str] = frozenset()  # Those of its titles that may not be cited.
        # The last section's level by its font, its own level, and the highest level that a larger heading ends.
        self.rival: tuple[int, int, int] | None = None

    def begin(self, mark: Mark, path: list[Section], block: TextBlock | None) -> None:
        self.stated, self.rival, following = path, None, mark.following
        own, other = clause_of(mark.text), following and clause_of(following.text)
        # If the next bookmark is inside this one or has the next number, none is missing.
        is_whole = following and (following.level > mark.level or (own and other and other.follows(own, 1)))
        if block and block.kind == "heading" and block.level is not None and not is_whole:
            self.rival = block.level, mark.level, following.level if following else 0

    def printed(self, doubt: float = math.inf) -> tuple[str, ...]:
        """The titles that a page has shown, down to the level that is in `doubt`."""
        return tuple(
            each.title
            for each in self.outline.open
            if each.level < doubt and each.title not in self.unprinted
        )

    def at(self, block: TextBlock) -> list[Section]:
        if self.outline.titles and block.title.endswith(self.outline.titles[-1]):
            return []  # The bookmark points to the foot of the page before, or the heading is repeated.
        if block.kind == "heading" and self.rival and (font := block.level or 0) <= self.rival[0]:
            level = self.rival[1 if font == self.rival[0] else 2]
            self.rival = font, level, self.rival[2]
            return [Section(level, block.title)]
        if section := _next_clause(self.outline, block):
            return [Section(*section)]
        if block.title and (clause := clause_of(block.title)) and clause.rank is not None:
            return [Section(IN_TEXT + clause.rank, block.title)]
        return [Section(IN_TEXT, "")] * (block.level is not None)


class _Guessed:
    """The open sections on a page of a file without bookmarks. `library.sections` carries them on."""

    def __init__(self) -> None:
        self.outline = Outline()
        self._expected: set[object] = set()  # The numbers that would go on with this page's lists.
        self._is_titled = False  # The previous block is a heading.

    def at(self, block: TextBlock) -> list[Section]:
        sections, clause = [], clause_of(block.text)
        if ended := _next_clause(self.outline, block):
            sections.append(Section(ended[0], "" if block.title else ended[1]))
        elif clause and clause.rank is not None and not clause.label.isdecimal():
            is_first = clause.number == (1,)
            if block.kind != "heading" and block.title and is_first and not self._is_titled:
                sections.append(Section(of_unnumbered(block.size), ""))  # As clause 1 ends "Recitals".
            # Only the pages before can tell whether this number ends a section.
            is_new = not is_first and (clause.series, clause.number) not in self._expected
            if not block.title and (is_new if clause.rank else clause.title and not clause.runs_in):
                sections += [Section(UNTITLED, clause.label)] * (not self.outline.is_numbered)
        self._expected.add(clause and clause.next)
        self._is_titled = block.kind == "heading"
        # The text after a last clause is not cited under it, but `read` still gives it.
        if block.level is not None and (block.title or block.level != IN_TEXT):
            sections.append(
                Section(block.level, "" if block.title.startswith("(") and not clause else block.title)
            )
        return sections


class Sections:
    def __init__(self, bookmarks: Bookmarks, blocks_of: Callable[[int], Sequence[TextBlock]]) -> None:
        """`blocks_of` gives the blocks of a page's text layer."""
        self._bookmarks, self._blocks_of = bookmarks, blocks_of
        self._open, self._page = _Open(), 0  # What is open at the end of that page.

    def items(
        self,
        blocks: Sequence[TextBlock],
        page: int,
        header: Sequence[Item],
        is_scan: bool,
        pictures: Mapping[int, Sequence[Item]],
    ) -> Iterator[Item | Layout]:
        """The page's items, with its `header` outside all sections. A layout is passed on in its place.

        `pictures` are by the index of the block that follows them.
        """
        state = self._before(page, is_scan) if self._bookmarks.pages else _Guessed()
        # A first paragraph may end a sentence of the previous page.
        goes_on = page > 1 and blocks and blocks[0].kind == "paragraph" and blocks[0].level is None
        cited = state.printed() if isinstance(state, _Open) else ()
        citations, is_divided = citing.Page(blocks), False
        doubt = self._bookmarks.doubt(blocks, page)
        yield from _under(page, cited)
        for at, (sections, block) in enumerate(self._walk(state, blocks, page, citations)):
            yield from pictures.get(at, ())
            if header and at == bool(goes_on):
                yield from (Place(page), *header, *_under(page, cited))
            title = sections[-1].title if sections and sections[-1].level != UNTITLED else ""
            before = cited
            if block and isinstance(state, _Open):
                cited = citations.bookmarked(at, state.printed(doubt), bool(title))
                path = [STATED, *((each.level, each.title) for each in state.outline.open)]
                yield from [Guessed(path)] * bool(sections or not at)
            elif block:
                cited = citations.guessed(at, state.outline, title)
                yield from [Guessed(sections)] * bool(sections)
            is_divided |= bool(at and cited != before)
            if block and cited[-1:] == (title,) and (block.kind == "heading" or block.text == title):
                yield from _under(page, cited[:-1])
                yield Heading(len(cited), block.text, block.links, title)
                continue
            yield from _under(page, cited) if cited != before else ()
            if block:
                yield block.layout or (Line if block.kind == "line" else Paragraph)(block.text, block.links)
        if is_divided:  # Its form fields and notes follow, and may belong to any of its sections.
            yield Place(page)

    def _walk(
        self, state: _Open | _Guessed, blocks: Sequence[TextBlock], page: int, citations: citing.Page
    ) -> Iterator[tuple[list[Section], TextBlock | None]]:
        """Each block, and then None for the page's end, with the sections that begin or end before it."""
        starts = self._bookmarks.starts(blocks, page)
        for at, block in enumerate([*blocks, None]):
            sections = state.at(block) if block and at not in starts else []
            if isinstance(state, _Open):
                if block and block.title and sections and not citations.is_sure(at):
                    sections = [Section(level, "") for level, _ in sections]
                for mark, is_found in starts.get(at, ()):
                    state.begin(mark, sections := self._bookmarks.path(mark), block if is_found else None)
                    state.unprinted = self._bookmarks.unprinted(mark)
            for level, title in sections:
                state.outline.enter(level, "" if level == UNTITLED else title)
            yield sections, block

    def _before(self, page: int, is_scan: bool) -> _Open:
        """What is open at the top of the page. It is the same wherever a job starts, so OCR has no part in it."""
        pages = self._bookmarks.pages
        first = pages[at - 1] if (at := bisect_left(pages, page)) else page
        if first > self._page or not at:
            self._open, self._page = _Open(), first - 1
        while self._page + 1 < min(page, first + _MAX_PAGES):
            self._page += 1
            blocks = self._blocks_of(self._page)
            deque(self._walk(self._open, blocks, self._page, citing.Page(blocks)), maxlen=0)
        if page >= first + _MAX_PAGES:
            for each in self._open.outline.open:
                if Section(each.level, each.title) not in self._open.stated:
                    self._open.outline.enter(each.level, "")
        elif not is_scan:
            self._page = page
            return self._open
        return deepcopy(self._open)


def _under(page: int, headings: Sequence[str]) -> list[Item]:
    return [Place(page), *(Section(level, title) for level, title in enumerate(headings, 1))]


def _next_clause(outline: Outline, block: TextBlock) -> tuple[int, str] | None:
    """A layout may hold a clause too, and is then cited under neither."""
    if not block.layout:
        return outline.next_clause(block.text)
    lines = block.layout.lines if outline.is_numbered else ()
    return min(((found[0], "") for line in lines if (found := outline.next_clause(line.text))), default=None)
