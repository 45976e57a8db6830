"""Says where a PDF's sections begin and end.

A bookmark's section goes on over pages, until the next bookmark or a heading or clause that has none. Without
bookmarks, a heading labels only the rest of its page, so that a wrong guess labels little.
"""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import takewhile

from dropdex.readers.formats.pdf.bookmarks import Bookmarks, Mark
from dropdex.readers.items import Heading, Item, Line, Paragraph, Place, Section
from dropdex.readers.layout import Layout, TextBlock
from dropdex.readers.layout.headings import IN_TEXT, MAX_GAP, has_size, of_unnumbered
from dropdex.readers.layout.pieces import RIGHT_TO_LEFT
from dropdex.text.clauses import clause_of
from dropdex.text.outline import UNTITLED, Outline
from dropdex.text.vocabulary import is_unit

# A job reads back to the last bookmark, so the distance has a limit. What ends further on, ends for its page only.
_MAX_PAGES = 20
_PROSE = 150  # In characters.
_MAX_TITLE = 50  # In characters, of a line in the font of the text.
_NO_TITLE = re.compile(r"^\W|: |\.$")  # On a bill, such a line is a value, a field or a remark.
_PANEL = 12  # In ems. Text that ends sooner below the top of the next column is a panel, and not a column.


class _Open:
    """The open sections, where the file has bookmarks."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.stated: list[Section] = []  # Those of the last bookmark.
        # The last section's level by its font, its own level, and the highest level that a larger heading ends.
        self.rival: tuple[int, int, int] | None = None

    def begin(self, mark: Mark, path: list[Section], block: TextBlock | None) -> None:
        self.stated, self.rival, following = path, None, mark.following
        own, other = clause_of(mark.text), following and clause_of(following.text)
        # If the next bookmark is inside this one or has the next number, none is missing.
        is_whole = following and (following.level > mark.level or (own and other and other.follows(own, 1)))
        if block and block.kind == "heading" and block.level is not None and not is_whole:
            self.rival = block.level, mark.level, following.level if following else 0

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

    def __init__(self, blocks: Sequence[TextBlock]) -> None:
        self.outline = Outline()
        # Sideways text has other coordinates, which may be negative.
        edges = [x for block in blocks for x in block.across if x * blocks[0].across[1] > 0] or [0]
        self._middle = (min(edges) + max(edges)) / 2
        self._right: list[int] = []  # The levels of the headings in the right half of the text.
        self._expected: set[object] = set()  # The numbers that would go on with this page's lists.
        self._previous: TextBlock | None = None
        self._title: TextBlock | None = None  # The last heading.
        prose = sum(len(block.text) for block in blocks if len(block.text) > _PROSE)
        laid_out = sum(len(line.text) for block in blocks if block.layout for line in block.layout.lines)
        self._is_prose = 2 * prose > laid_out + sum(len(block.text) for block in blocks)

    @property
    def _is_titled(self) -> bool:
        return self._previous is not None and self._previous.kind == "heading"

    def at(self, block: TextBlock) -> list[Section]:
        sections, clause = [], clause_of(block.text)
        if ended := _next_clause(self.outline, block):
            sections.append(Section(ended[0], "" if block.title else ended[1], True))
        elif clause and clause.rank is not None and not clause.label.isdecimal():
            is_first = clause.number == (1,)
            if block.kind != "heading" and block.title and is_first and not self._is_titled:
                sections.append(Section(of_unnumbered(block.size), "", True))  # As clause 1 ends "Recitals".
            # Only the pages before can tell whether this number ends a section.
            is_new = not is_first and (clause.series, clause.number) not in self._expected
            if not block.title and (is_new if clause.rank else clause.title and not clause.runs_in):
                sections += [Section(UNTITLED, clause.label, True)] * (not self.outline.is_numbered)
        self._expected.add(clause and clause.next)
        sections += [Section(level, "") for level in self._in_doubt(block, clause is not None)]
        self._previous, self._title = block, block if block.kind == "heading" else self._title
        is_remark = block.title.startswith("(") or (not self._is_prose and _NO_TITLE.search(block.title))
        if is_remark and not clause:
            sections.append(Section(block.level or 0, "", True))
        elif block.level is not None:
            # The text after a last clause is not cited under it, but `read` still gives it.
            sections.append(Section(block.level, block.title, block.level != IN_TEXT or bool(block.title)))
        return sections

    def _in_doubt(self, block: TextBlock, is_numbered: bool) -> Iterator[int]:
        """The levels of sections that may not reach the block. They are not cited, but `read` goes on."""
        unnumbered = [each.level for each in takewhile(lambda e: not e.clause, reversed(self.outline.open))]
        # On a bill or a form, the sizes of two headings do not tell whether one is part of the other.
        is_panel = block.kind == "heading" and not self._is_prose and (block.title or not self._is_titled)
        if self._previous and (is_panel or not _flows(self._previous, block)):
            yield from unnumbered[-1:]
        elif self._previous and not self._is_titled and _may_be_title(block, self._previous):
            yield from unnumbered[:1]
        if block.across[0] < self._middle:  # A panel's heading does not label what stands to its left.
            yield from self._right
            self._right = []
        elif block.title and block.level is not None and not RIGHT_TO_LEFT.search(block.title):
            self._right.append(block.level)
        if block.title and not (
            is_numbered or block.italic
        ):  # It may be as high as a numbered one of its size.
            yield from (
                each.level for each in self.outline.open if each.clause and has_size(block, each.level)
            )
        if self._title and self._title.level is not None and _is_like(block, self._title):
            yield self._title.level
        title = self._previous if self._previous and self._previous.level is not None else self._title
        if block.layout and title and title.level is not None and _has_sibling(block.layout, title):
            yield title.level
        if block.layout and not self._is_titled and (line := block.layout.lines[0]).pieces[0].bold:
            # A bold title, alone or beside the names of columns.
            yield from [of_unnumbered(line.size)] * (not (line.is_bold and line.pieces[1:]))


class Sections:
    def __init__(self, bookmarks: Bookmarks, blocks_of: Callable[[int], Sequence[TextBlock]]) -> None:
        """`blocks_of` gives the blocks of a page's text layer."""
        self._bookmarks, self._blocks_of = bookmarks, blocks_of
        self._open, self._page = _Open(), 0  # What is open at the end of that page.

    def items(
        self,
        blocks: Sequence[TextBlock],
        page: int,
        header: Sequence[Line],
        is_scan: bool,
        pictures: Mapping[int, Sequence[Item]],
    ) -> Iterator[Item | Layout]:
        """The page's items, with its `header` outside all sections. A layout is passed on in its place.

        `pictures` are by the index of the block that follows them.
        """
        state = self._before(page, is_scan) if self._bookmarks.pages else _Guessed(blocks)
        # A first paragraph may end a sentence of the previous page.
        goes_on = page > 1 and blocks and blocks[0].kind == "paragraph" and blocks[0].level is None
        above = [Section(each.level, each.title) for each in state.outline.open]
        is_divided = False
        yield Place(page)
        yield from above
        for at, (sections, block) in enumerate(self._walk(state, blocks, page)):
            yield from pictures.get(at, ())
            if header and at == bool(goes_on):
                yield Place(page)
                yield from header
                yield from above
            is_divided |= bool(at and sections)
            above += [section._replace(guessed=False) for section in sections if section.level != UNTITLED]
            last = sections[-1] if sections else Section(0, "")
            if block and last.title and (block.kind == "heading" or block.text == last.title):
                yield from sections[:-1]
                yield Heading(last.level, block.text, block.links, last.title, last.guessed)
                continue
            yield from sections
            if block:
                yield block.layout or (Line if block.kind == "line" else Paragraph)(block.text, block.links)
        if is_divided:  # Its form fields and notes follow, and may belong to any of its sections.
            yield Place(page)

    def _walk(
        self, state: _Open | _Guessed, blocks: Sequence[TextBlock], page: int
    ) -> Iterator[tuple[list[Section], TextBlock | None]]:
        """Each block, and then None for the page's end, with the sections that begin or end before it."""
        starts = self._bookmarks.starts(blocks, page)
        for at, block in enumerate([*blocks, None]):
            sections = state.at(block) if block and at not in starts else []
            for mark, is_found in starts.get(at, ()):
                assert isinstance(state, _Open)
                state.begin(mark, sections := self._bookmarks.path(mark), block if is_found else None)
            if block and (levels := [mark.level for mark in self._bookmarks.inside(block, page)]):
                sections = [*sections, Section(min(levels), "")]
            for level, title, _ in sections:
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
            deque(self._walk(self._open, self._blocks_of(self._page), self._page), maxlen=0)
        if page >= first + _MAX_PAGES:
            for each in self._open.outline.open:
                if Section(each.level, each.title) not in self._open.stated:
                    self._open.outline.enter(each.level, "")
        elif not is_scan:
            self._page = page
            return self._open
        return deepcopy(self._open)


def _flows(previous: TextBlock, block: TextBlock) -> bool:
    """Whether the block goes on from the previous one. On a form or a bill, the next panel does not."""
    if block.layout and not block.layout.is_one:
        return False
    if (
        block.kind == "heading"
        and block.top < previous.top
        and previous.bottom - block.top < _PANEL * block.size
    ):
        return False
    if len(previous.text) > _PROSE and block.kind != "line":
        return True  # Prose goes on in the next column, and below a picture.
    gap = block.top - previous.bottom
    if gap < -previous.size or gap > MAX_GAP * max(previous.size, block.size):
        return False
    return not (previous.layout and block.layout)


def _may_be_title(block: TextBlock, previous: TextBlock) -> bool:
    """Whether a few words on a line of their own may begin another section, although no font sets them apart."""
    text = block.text
    if (
        block.kind != "paragraph"
        or block.level is not None
        or len(text) > _MAX_TITLE
        or previous.text[-1] == ":"
    ):
        return False
    return text[0].isupper() and text[-1].isalpha() and ": " not in text and not is_unit(text)


def _is_like(block: TextBlock, heading: TextBlock) -> bool:
    """Whether it is set as the heading is, whatever its words are."""
    stands_out = (block.bold and heading.bold and block.italic == heading.italic) and len(
        block.text
    ) < _MAX_TITLE
    return stands_out and block.kind != "heading" and round(block.size) == round(heading.size)


def _has_sibling(layout: Layout, title: TextBlock) -> bool:
    """Whether the layout has a line that is set like its title, or larger, and so may begin another section."""
    lines = (line for line in layout.lines if len(line.cells) == 1 and not is_unit(line.text))
    return (title.bold or title.kind == "heading") and any(
        round(line.size) > round(title.size)
        or (round(line.size) == round(title.size) and line.is_bold == title.bold)
        for line in lines
    )


def _next_clause(outline: Outline, block: TextBlock) -> tuple[int, str] | None:
    """A layout may hold a clause too, and is then cited under neither."""
    if not block.layout:
        return outline.next_clause(block.text)
    lines = block.layout.lines if outline.is_numbered else ()
    return min(((found[0], "") for line in lines if (found := outline.next_clause(line.text))), default=None)
