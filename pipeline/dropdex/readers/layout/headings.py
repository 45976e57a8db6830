"""Decides which of a page's paragraphs are headings, begin with one or may be one, and at which level."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from dropdex.readers.layout.pieces import FIRST_TABLE_MARK, HYPHENS, LARGER, LIST_MARKS, TextBlock
from dropdex.text.clauses import MAIN, Clause, clause_of
from dropdex.text.vocabulary import is_unit, words

_MAX_CHARACTERS, _MAX_BOLD_CHARACTERS = 150, 200
_MAX_TITLE = 120  # In characters, of a heading that is cited.
_LONG_PARAGRAPH = 300
MAX_GAP = 3.5  # In ems, between two blocks of one section.
SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_MAX_STACKED = 3  # More bold lines in a row are an address or a title page.
_MAX_DOUBTFUL = 80  # In characters.
_MAX_LEAD_IN = 8  # In words. A longer line that ends with a colon is a sentence.
_PROSE = 40  # In characters. A shorter text below a line may be its value.
_CAPITALS, _BOLD, _ITALIC = 6, 7, 8  # Ranks of headings of one size, after those of `Clause`.
# Added to the rank of a clause whose title has the font of the text. Every other heading is above it.
IN_TEXT = 100
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_UNNUMBERED = re.compile(r"abstract|acknowledge?ments?|appendix|bibliography|references|signatures?", re.I)
CAPTION = re.compile(rf"(?!schedule)(?:{words('tables')}|{words('pictures')}) ?\S*\d", re.I)
_PERIOD = re.compile(r"(?:as of|as at|at) |(?:\w+ ){0,3}(?:year|month|week|quarter)s? end(?:ed|ing)\b", re.I)
_REMARK = re.compile(rf" \([^()]*\b(?:unaudited|continued|{words('scales')})\b[^()]*\)|:$", re.I)
_AMOUNT = re.compile(r"(?!\d{4} )[\d.,]+ [a-z]")
# An address, or the label of an empty field.
_FIELD = re.compile(r"^(?!(?:19|20)\d\d )\d{3,5} |(?:#|\b(?:id|no\.?|number|date|name)) ?:$", re.I)
_MAX_SUBCLAUSE = 25
_CLAUSE = re.compile(r"\d[\d.]* (?:[^\W\d]+\W+){4}")
# Contracts set such terms in capitals.
_STATEMENT = re.compile(r"\b(?:IS|ARE|SHALL|WILL|MUST|DO|DOES) NOT\b")
_CONTENTS_LINE = re.compile(r"(?:… ?|\D{12} )\d{1,3}$")
_MIN_BOLD_SIZE = 0.95  # Of the body's size. Smaller bold text is a label or a note.
_SAME_SIZE = 0.03  # Of a font's size.


def with_headings(blocks: Sequence[TextBlock], body: float) -> list[TextBlock]:
    """`body` is the page's most common size, which on a page of footnotes is less than that of its prose."""
    prose = [block for block in blocks if len(block.text) > _LONG_PARAGRAPH and not block.bold]
    bold_page = 2 * sum(len(b.text) for b in blocks if b.bold) > sum(len(b.text) for b in blocks)
    found, after_capitals = list(blocks), False
    clauses = [clause_of(block.text) for block in blocks]
    for at, (block, clause) in enumerate(zip(blocks, clauses, strict=True)):
        rank = MAIN if _UNNUMBERED.fullmatch(block.text) else clause.rank if clause else None
        if clause and (
            _is_measure(clause, clauses) or (not clause.runs_in and _is_listed(blocks, clauses, at))
        ):
            continue
        if _may_be_heading(block):
            is_large = block.size > LARGER * body and not _is_like_prose(block, prose)
            is_bold = block.bold and block.size > _MIN_BOLD_SIZE * body
            own = rank if rank is not None else MAIN if is_large else _rank_by_style(block, after_capitals)
            level = own - 10 * round(block.size)
            if (is_large and block.cells < 2 and not block.text.endswith(".")) or (
                is_bold and _is_bold_heading(blocks, at, rank, bold_page, after_capitals)
            ):
                is_like_earlier = any(each.title and each.level == level for each in found[:at])
                is_sure = rank is not None or is_like_earlier or _heads_text(blocks, at)
                title = label_of(block.text) if is_sure and not _FIELD.search(block.text) else ""
                found[at] = replace(block, kind="heading", level=level, title=title)
                after_capitals |= own == _CAPITALS
                continue
            if not (clause or (at and found[at - 1].title)) and _is_doubtful(blocks, at, is_large or is_bold):
                found[at] = replace(block, level=level)
        is_note = block.size < _MIN_BOLD_SIZE * body and not block.begins_bold
        if clause and rank is not None and clause.title and not is_note and _is_clause(blocks, clauses, at):
            found[at] = replace(block, level=IN_TEXT + rank, title=clause.title)
    return _with_last_ends(found, clauses)


def _with_last_ends(blocks: list[TextBlock], clauses: Sequence[Clause | None]) -> list[TextBlock]:
    """A paragraph after the last of some clauses may be no part of it, as when they were only a list."""
    starts = [at for at, block in enumerate(blocks) if block.level is not None]
    for at, stop in pairwise([*starts, len(blocks)]):
        own = clauses[at] if blocks[at].kind != "heading" else None
        if own and own.runs_in and not any(other and other.follows(own) for other in clauses[at : stop + 1]):
            for n in range(at + 1, stop):
                if blocks[n].kind == "paragraph" and not clauses[n] and blocks[n - 1].text[-1] == ".":
                    blocks[n] = replace(blocks[n], level=IN_TEXT)
                    break
    return blocks


def label_of(heading: str) -> str:
    """Without a final colon, or a remark such as "(in millions)"."""
    return _REMARK.sub("", heading)


def of_unnumbered(size: float) -> int:
    """The highest level of an unnumbered heading of this size."""
    return _CAPITALS - 10 * round(size)


def _is_measure(clause: Clause, clauses: Sequence[Clause | None]) -> bool:
    """As "12.85" in a drawing is. A clause with so high a number has a neighbour."""
    is_high = clause.label[0].isdecimal() and max(clause.number[1:], default=0) > _MAX_SUBCLAUSE
    return is_high and not any(
        other and other.number[:-1] == clause.number[:-1] and (other.follows(clause) or clause.follows(other))
        for other in clauses
    )


def _is_listed(blocks: Sequence[TextBlock], clauses: Sequence[Clause | None], at: int) -> bool:
    """Whether three numbered titles follow each other with no text between them, as on a contents page."""

    def goes_on(index: int) -> bool:
        pair = clauses[max(index, 0) : index + 2]
        return (
            len(pair) == 2
            and bool(pair[0] and pair[1] and pair[1].follows(pair[0]))
            and _may_be_heading(blocks[index])
        )

    return any(goes_on(first) and goes_on(first + 1) for first in range(at - 2, at + 1))


def _is_clause(blocks: Sequence[TextBlock], clauses: Sequence[Clause | None], at: int) -> bool:
    """Whether a number and a title begin a clause, and not an item of a list, a contents page or a bibliography."""
    block, clause = blocks[at], clauses[at]
    assert clause
    if clause.runs_in:
        has_text = len(block.text) > len(clause.title) + _PROSE / 2
    else:
        below = next((other for other in blocks[at + 1 : at + 3] if len(other.text) > _PROSE), None)
        following = next(iter(clauses[at + 1 : at + 2]), None)
        has_text = bool(below and below.text[-1] in ".:;") and not (following and following.follows(clause))
    if not has_text or block.cells > 2 or _CONTENTS_LINE.search(block.text):
        return False
    if block.begins_bold or clause.title.isupper():
        return True
    if clause.label.isdecimal() and not clause.runs_in and block.text.endswith("."):  # As a footnote does.
        return False
    return not _YEAR.search(block.text) and any(
        other
        and other.title
        and other.rank == clause.rank
        and (other.follows(clause) or clause.follows(other))
        for other in clauses
    )


def _is_doubtful(blocks: Sequence[TextBlock], at: int, stands_out: bool) -> bool:
    """Whether a short line may be a heading. In the font of the text, it must stand between two paragraphs."""
    text = blocks[at].text
    if len(text) > _MAX_DOUBTFUL or blocks[at].cells or _is_label(text) or _PERIOD.match(text):
        return False
    if stands_out:
        return not text.endswith("!") and not (text.endswith(".") and text.count(" ") > 3)
    below = blocks[at + 1].text if blocks[at + 1 :] else ""
    is_apart = not at or blocks[at - 1].text[-1] in (".", FIRST_TABLE_MARK)
    is_title = text[-1] != "." if text.isupper() else text[-1].isalpha() and ": " not in text
    return is_apart and is_title and len(below) > _PROSE and not below[0].islower()


def _heads_text(blocks: Sequence[TextBlock], at: int) -> bool:
    """Whether a sentence, a list or a table follows. None follows a bold value, or a name above its address."""
    own = blocks[at]
    if len(own.text) > _MAX_TITLE:
        return False
    for previous, block in pairwise(blocks[at : at + 2 + _MAX_STACKED]):
        text = block.text
        is_below = abs(block.top - previous.bottom) < MAX_GAP * max(previous.size, block.size)
        is_prose = len(text) > (_PROSE / 2 if SENTENCE_END.search(text[-4:]) else 2 * _PROSE)
        if not is_below or (
            has_style(block, own) and not (block.layout or is_unit(text) or len(text) > _MAX_TITLE)
        ):
            return False
        is_item = text.startswith(LIST_MARKS) or (
            (clause := clause_of(text)) and not clause.label.isdecimal()
        )
        if block.layout or is_prose or is_item:
            return True
    return False


def has_style(one: TextBlock, other: TextBlock) -> bool:
    same_size = abs(one.size - other.size) < _SAME_SIZE * other.size
    return same_size and (one.bold, one.italic, one.text.isupper()) == (
        other.bold,
        other.italic,
        other.text.isupper(),
    )


def _is_label(text: str) -> bool:
    """As a caption, an amount or a line of a contents page is."""
    patterns = _AMOUNT.match, CAPTION.match, _CONTENTS_LINE.search
    return not text[0].isalnum() or text[0].islower() or any(matches(text) for matches in patterns)


def _may_be_heading(block: TextBlock) -> bool:
    text = block.text
    return (
        len(text) <= (_MAX_BOLD_CHARACTERS if block.bold else _MAX_CHARACTERS)
        and sum(map(str.isalpha, text)) > max(2, len(text.lstrip("0123456789. ")) / 2)
        and not text.endswith((",", ";", *HYPHENS))
        and not text.startswith((*LIST_MARKS, "* ", "- "))
    )


def _is_like_prose(block: TextBlock, prose: Sequence[TextBlock]) -> bool:
    return not block.bold and any(abs(other.size - block.size) < _SAME_SIZE * block.size for other in prose)


def _is_bold_heading(
    blocks: Sequence[TextBlock], at: int, rank: int | None, bold_page: bool, after_capitals: bool
) -> bool:
    """Bold also marks captions, labels and warnings. A heading is numbered, or has prose or a table below it."""
    block, text = blocks[at], blocks[at].text
    if _is_label(text):
        return False
    if rank is not None and rank < MAIN:
        return block.cells <= 2
    below = next((other for other in blocks[at + 1 : at + 1 + _MAX_STACKED] if not other.bold), None)
    is_sentence = text.endswith((".", "!")) or _STATEMENT.search(text)
    if rank is not None:  # A clause's number, like its heading's, may stand apart as if it were a cell.
        in_table = block.cells > 2 or (
            below is not None and below.cells > 1 and not _CLAUSE.match(below.text)
        )
        return not (in_table or (is_sentence and text.count(" ") > 6) or (bold_page and below is None))
    if is_sentence or (text.endswith(":") and not 0 < text.count(" ") < _MAX_LEAD_IN) or _PERIOD.match(text):
        return False
    if below is None or block.cells or (below.cells and not _CLAUSE.match(below.text)):
        return False
    is_prose = len(below.text) > _PROSE and not below.text[0].islower()
    is_like_earlier = text.isupper() and after_capitals
    return below.text[0] >= FIRST_TABLE_MARK or ((is_prose or is_like_earlier) and not bold_page)


def _rank_by_style(block: TextBlock, after_capitals: bool) -> int:
    """A short word in capitals, such as "AWS", is an abbreviation unless an earlier heading is in capitals."""
    label = label_of(block.text)
    if label.isupper() and (sum(map(str.isalpha, label)) > 4 or after_capitals):
        return _CAPITALS
    return _ITALIC if block.italic else _BOLD
