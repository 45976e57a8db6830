"""Chooses the headings under which each block of a page is cited.

A page does not mark its headings, and a bill or a form sets labels and values as other pages set headings. So a
guessed heading is cited only over text that plainly follows it, and only numbers put one heading inside another.
Any other stays in the text, where an agent sees it, and in the outline, where `read` finds it.
"""

import re
from collections import Counter
from collections.abc import Sequence

from dropdex.readers.layout import Layout, TextBlock
from dropdex.readers.layout.headings import MAX_GAP, SENTENCE_END, has_style
from dropdex.readers.layout.pieces import LARGER, LIST_MARKS, RIGHT_TO_LEFT
from dropdex.text.clauses import MAIN, Clause, clause_of
from dropdex.text.outline import Outline
from dropdex.text.vocabulary import CURRENCY_SIGN, is_unit

# In characters.
_PARAGRAPH = 150  # Longer text is prose, however it ends.
_SENTENCE = 40  # Shorter text may be a value, although it ends with a full stop.
_MAX_TITLE = 80
_MAX_LABEL_WORDS = 4  # Before a colon. More words are a sentence.
# In ems.
_MAX_INDENT = 5  # From a heading's left end to that of its text.
_FOOTER_GAP = 2
_SMALL_PRINT = 0.92  # Of the size of the page's text.
# A value, a field, an address, an author with a footnote, or a part of a sentence.
_NO_TITLE = re.compile(
    r"^\W|[:.] |[@©¹²³]|\d{5}|www\.|[.,!]$|\([^)]*$| (?i:and|or|of|the|to|for|with|in|by)$"
)
_PRICE = re.compile(rf"\d[.,]\d\d$|{CURRENCY_SIGN} ?\d")


class Page:
    def __init__(self, blocks: Sequence[TextBlock]) -> None:
        self._blocks, self._clauses = blocks, [clause_of(block.text) for block in blocks]
        prose = sum(len(block.text) for block in blocks if _is_prose(block))
        laid_out = sum(len(line.text) for block in blocks if block.layout for line in block.layout.lines)
        self._is_mostly_prose = 2 * prose > laid_out + sum(len(block.text) for block in blocks)
        # Sideways text has other coordinates, which may be negative.
        edges = [x for block in blocks for x in block.across if x * blocks[0].across[1] > 0] or [0]
        self._middle = (min(edges) + max(edges)) / 2
        self._foot = _foot(blocks)
        self._heading: TextBlock | None = None  # Where the last section began.
        self._numbered: list[tuple[str, Clause]] = []  # The open sections that are sure, with their numbers.
        self._cited: tuple[str, ...] = ()
        self._is_in_figure = False

    def is_sure(self, at: int) -> bool:
        """Whether the block's guessed title may be cited."""
        block, clause = self._blocks[at], self._clauses[at]
        if _PRICE.search(block.title, len(clause.label) if clause else 0):
            return False
        words = block.title[len(clause.label) if clause else 0 :].split()
        if block.text.startswith(":", len(block.title)) and len(words) > _MAX_LABEL_WORDS:
            return False  # It leads into what follows.
        if not (clause and clause.rank is not None):
            return self._heads_prose(at) and not _NO_TITLE.search(block.title)
        if len(block.title) > max(len(clause.title) + 1, _SENTENCE):  # It is a sentence, or takes one in.
            return False
        stands_out, others = block.kind == "heading" or block.begins_bold, [*filter(None, self._clauses)]
        if not clause.label.isdecimal():
            return stands_out or not self._may_be_item(at, clause, others)
        # A number without a full stop may be a count, or a footnote's.
        has_company = any(_are_next(clause, other) or other.is_inside(clause) for other in others)
        return stands_out and (has_company or self._heads_prose(at))

    def guessed(self, at: int, outline: Outline, title: str) -> tuple[str, ...]:
        """`title` is that of the section which the block begins. `outline` has that section already."""
        block, clause = self._blocks[at], self._clauses[at]
        numbered = [each for each in self._numbered if each[0] in outline.titles]
        if title and clause and clause.rank is not None:
            numbered = [each for each in numbered if _encloses(each[1], clause)] + [(title, clause)]
            self._numbered = numbered if self.is_sure(at) else []
            self._heading, self._cited = block, tuple(title for title, _ in self._numbered)
            return self._cited
        self._numbered, above = numbered, self._clauses[at - 1]
        if at and self._blocks[at - 1] is self._heading and above and above.label == self._heading.text:
            return self._cited  # "ARTICLE I" has its title on the next line.
        if title:
            self._heading, self._cited = block, (title,) * self.is_sure(at)
        elif not (self._cited and self._cited[-1] in outline.titles and self._goes_on(at)):
            # A paragraph's number shows which section it is in.
            enclosing = (title for title, other in numbered if clause and clause.is_inside(other))
            self._cited = tuple(enclosing) if clause and clause.number[1:] else ()
        return self._cited

    def bookmarked(self, at: int, titles: tuple[str, ...], begins: bool) -> tuple[str, ...]:
        """`titles` are those of the open bookmarks. `begins`: the last of them begins at the block."""
        block = self._blocks[at]
        self._heading = block if begins else self._heading
        # Short texts after a gap are a figure, which may belong to any section of its page.
        is_short = len(block.text) < _MAX_TITLE and not block.layout
        self._is_in_figure |= bool(self._heading) and is_short and not _is_below(self._blocks[at - 1], block)
        self._is_in_figure &= not (begins or _is_prose(block))
        return () if self._is_in_figure or self._is_outside(at) else titles

    def _is_outside(self, at: int) -> bool:
        """Whether it follows the page's last heading only in the order of drawing, or is at the page's foot."""
        block, heading = self._blocks[at], self._heading
        if heading is None or heading is block:
            return False
        (left, right), (start, end) = block.across, heading.across
        return at >= self._foot or (block.bottom < heading.top and left < end and start < right)

    def _may_be_item(self, at: int, clause: Clause, others: Sequence[Clause]) -> bool:
        """Whether a title in the font of the text may be only the first words of an item in a list."""
        is_term = self._blocks[at].text.startswith(":", len(clause.title)) and not clause.title.isupper()
        is_alone = {bool(other.title) for other in others if _are_next(clause, other)} == {False}
        if is_term or is_alone or (clause.label.endswith(")") and not clause.runs_in):
            return True
        while at and (earlier := self._clauses[at - 1]) and clause.follows(earlier, 1):
            at, clause = at - 1, earlier
        return at > 0 and clause.number == (1,) and self._blocks[at - 1].text.endswith(":")

    def _heads_prose(self, at: int) -> bool:
        """Whether the line stands alone above the start of some prose.

        Unless the page is mostly prose, the line must be its title, since that prose may be small print.
        """
        own, above, below = self._blocks[at], self._blocks[:at][-1:], self._blocks[at + 1 :]
        is_title = not above and all(LARGER * block.size < own.size for block in below)
        if not (below and len(own.title) <= _MAX_TITLE and (self._is_mostly_prose or is_title)):
            return False
        if any(_is_below(each, own) and _is_unfinished(each, own) for each in above):
            return False
        (left, right), first = own.across, below[0]
        is_aligned = first.across[0] < min(right, left + _MAX_INDENT * own.size) and left < first.across[1]
        is_under = _is_below(own, first) and (is_aligned or RIGHT_TO_LEFT.search(own.text) is not None)
        return is_under and _is_prose(first) and not first.text[0].islower()

    def _goes_on(self, at: int) -> bool:
        """Whether nothing in the block or in its place suggests that it belongs to another section."""
        block, previous, heading = self._blocks[at], self._blocks[at - 1], self._heading
        assert heading
        is_at_right = heading.across[0] > self._middle and not RIGHT_TO_LEFT.search(heading.text)
        if self._is_outside(at) or (is_at_right and block.across[0] < self._middle):
            return False
        if (
            (clause := self._clauses[at])
            and clause.number[1:] == (1,)
            and previous is not heading
            and not self._numbered
        ):
            return False  # As 2.1 does, it begins another clause.
        if clause and clause.rank is not None and clause.rank < MAIN and clause.title:
            return False  # An article or a part begins, whatever its font is.
        if block.layout:
            return _is_below(previous, block) and _is_one_table(block.layout)
        if block.level is not None or _may_be_title(block, previous):
            return False
        # Prose goes on in the next column, and below a picture.
        return _is_below(previous, block) or (len(previous.text) > _PARAGRAPH and _is_prose(block))


def _is_prose(block: TextBlock) -> bool:
    """As sentences and the items of a list are."""
    text = block.text
    if block.kind == "heading" or block.cells:
        return False
    is_sentence = len(text) > _SENTENCE and SENTENCE_END.search(text[-4:]) is not None
    return is_sentence or len(text) > _PARAGRAPH or text.startswith(LIST_MARKS[0])


def _is_below(previous: TextBlock, block: TextBlock) -> bool:
    return -previous.size < block.top - previous.bottom < MAX_GAP * max(previous.size, block.size)


def _is_unfinished(above: TextBlock, line: TextBlock) -> bool:
    """Whether the line may be the rest of the text above it."""
    return has_style(above, line) and not above.layout and not SENTENCE_END.search(above.text[-4:])


def _may_be_title(block: TextBlock, previous: TextBlock) -> bool:
    text = block.text
    if len(text) > _MAX_TITLE or text.startswith(LIST_MARKS) or is_unit(text):
        return False
    if block.bold or block.size > LARGER * previous.size:
        return True
    is_introduced = previous.text[-1] == ":" or block.kind == "line"
    return text[0].isupper() and text[-1].isalpha() and ": " not in text and not is_introduced


def _is_one_table(layout: Layout) -> bool:
    """Whether it begins with names, and has no panels and no line that may be the title of another table."""
    if layout.lines[0].has_figures or ":" in layout.lines[0].text:
        return False
    alone = (line for line in layout.lines if len(line.cells) == 1 and not is_unit(line.text))
    size = min(line.size for line in layout.lines[:2])
    return layout.is_one and not any(line.is_bold or line.size > LARGER * size for line in alone)


def _encloses(outer: Clause, inner: Clause) -> bool:
    """As 5 does 5.1, and a schedule its clauses."""
    assert outer.rank is not None and inner.rank is not None
    if inner.number[1:] and outer.rank:
        return inner.number[:-1][: len(outer.number)] == outer.number
    return outer.rank < inner.rank


def _are_next(one: Clause, other: Clause) -> bool:
    return one.follows(other, 1) or other.follows(one, 1)


def _foot(blocks: Sequence[TextBlock]) -> int:
    """Where footnotes and a footer begin. They belong to no one section of their page."""
    sizes: Counter[float] = Counter()
    for block in blocks:
        sizes[block.size] += len(block.text)
    body, foot = max(sizes, key=sizes.__getitem__, default=0), len(blocks)
    for at in reversed(range(1, len(blocks))):
        block, above = blocks[at], blocks[at - 1]
        is_small = block.size < _SMALL_PRINT * body
        if block.layout or (_is_prose(block) and not is_small):
            break
        if is_small or (block.top - above.bottom > _FOOTER_GAP * block.size and above.kind != "heading"):
            foot = at
    return foot
