"""Decides which of a page's paragraphs are headings, and at which level."""

import re
from collections.abc import Sequence
from dataclasses import replace

from dropdex.readers.layout.pieces import FIRST_TABLE_MARK, HYPHENS, LIST_MARKS, TextBlock
from dropdex.text.vocabulary import words

LARGER = 1.15
_MAX_CHARACTERS, _MAX_BOLD_CHARACTERS = 150, 200
_LONG_PARAGRAPH = 300
_MAX_STACKED = 3  # More bold lines in a row are an address or a title page.
_COUNT = r" ?(?:\d+[A-Za-z]?|[IVXL]+|[A-Z])\b(?!\.\d)"
_PARTS = "part|chapter|annex|appendix|schedule|exhibit|attachment|teil|kapitel|anhang|partie|chapitre|annexe"
# Headings of one size rank in this order. Those that match nothing come after them.
_NUMBERING = [
    re.compile(rf"(?i:{_PARTS}) {_COUNT}"),
    re.compile(rf"(?i:item|article|artikel|artículo|clause) {_COUNT}"),
    re.compile(rf"(?i:section |abschnitt |note |§){_COUNT}"),
    re.compile(r"(?:\d\d?\.?|[IVX]+\.) +[^\W\da-z]"),
    re.compile(r"(?i:section |clause )?\d\d?\.\d\d?\.? +[^\W\da-z]"),
    re.compile(r"(?i:section |clause )?\d\d?(?:\.\d\d?){2,}\.? +[^\W\da-z]"),
]
_MAIN, _CAPITALS, _BOLD, _ITALIC = 3, 6, 7, 8
_UNNUMBERED = re.compile(r"abstract|acknowledge?ments?|appendix|bibliography|references|signatures?", re.I)
_CAPTION = re.compile(rf"(?!schedule)(?:{words('tables')}|{words('pictures')}) ?\S*\d", re.I)
_PERIOD = re.compile(r"(?:as of|as at|at) |(?:\w+ ){0,3}(?:year|month|week|quarter)s? end(?:ed|ing)\b", re.I)
_REMARK = re.compile(rf" \([^()]*\b(?:unaudited|continued|{words('scales')})\b[^()]*\)|:$", re.I)
_AMOUNT = re.compile(r"(?!\d{4} )[\d.,]+ [a-z]")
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
    for at, block in enumerate(blocks):
        if not _may_be_heading(block):
            continue
        rank = _rank(block.text)
        if block.size > LARGER * body and _is_large_heading(block, prose):
            rank = _MAIN if rank is None else rank
        elif (
            block.bold
            and block.size > _MIN_BOLD_SIZE * body
            and _is_bold_heading(blocks, at, rank, bold_page, after_capitals)
        ):
            rank = _rank_by_style(block, after_capitals) if rank is None else rank
        else:
            continue
        found[at] = replace(block, kind="heading", level=rank - 10 * round(block.size))
        after_capitals |= rank == _CAPITALS
    return found


def label_of(heading: str) -> str:
    """Without a final colon, or a remark such as "(in millions)"."""
    return _REMARK.sub("", heading)


def _may_be_heading(block: TextBlock) -> bool:
    text = block.text
    return (
        len(text) <= (_MAX_BOLD_CHARACTERS if block.bold else _MAX_CHARACTERS)
        and sum(map(str.isalpha, text)) > max(2, len(text.lstrip("0123456789. ")) / 2)
        and not text.endswith((",", ";", *HYPHENS))
        and not text.startswith(LIST_MARKS)
    )


def _is_large_heading(block: TextBlock, prose: Sequence[TextBlock]) -> bool:
    like_prose = not block.bold and any(
        abs(other.size - block.size) < _SAME_SIZE * block.size for other in prose
    )
    return not (like_prose or block.cells > 1 or block.text.endswith("."))


def _is_bold_heading(
    blocks: Sequence[TextBlock], at: int, rank: int | None, bold_page: bool, after_capitals: bool
) -> bool:
    """Bold also marks captions, labels and warnings. A heading is numbered, or has prose or a table below it."""
    block, text = blocks[at], blocks[at].text
    if (
        not text[0].isalnum()
        or text[0].islower()
        or _AMOUNT.match(text)
        or _CAPTION.match(text)
        or _CONTENTS_LINE.search(text)
    ):
        return False
    if rank is not None and rank < _MAIN:
        return block.cells <= 2
    below = next((other for other in blocks[at + 1 : at + 1 + _MAX_STACKED] if not other.bold), None)
    is_sentence = text.endswith((".", "!")) or _STATEMENT.search(text)
    if rank is not None:  # A clause's number, like its heading's, may stand apart as if it were a cell.
        in_table = block.cells > 2 or (
            below is not None and below.cells > 1 and not _CLAUSE.match(below.text)
        )
        return not (in_table or (is_sentence and text.count(" ") > 6) or (bold_page and below is None))
    if is_sentence or (text.endswith(":") and " " not in text) or _PERIOD.match(text):
        return False
    if below is None or block.cells or (below.cells and not _CLAUSE.match(below.text)):
        return False
    is_prose = len(below.text) > 40 and not below.text[0].islower()
    is_like_earlier = text.isupper() and after_capitals
    return below.text[0] >= FIRST_TABLE_MARK or ((is_prose or is_like_earlier) and not bold_page)


def _rank_by_style(block: TextBlock, after_capitals: bool) -> int:
    """A short word in capitals, such as "AWS", is an abbreviation unless an earlier heading is in capitals."""
    label = label_of(block.text)
    if label.isupper() and (sum(map(str.isalpha, label)) > 4 or after_capitals):
        return _CAPITALS
    return _ITALIC if block.italic else _BOLD


def _rank(text: str) -> int | None:
    if _UNNUMBERED.fullmatch(text):
        return _MAIN
    return next((rank for rank, pattern in enumerate(_NUMBERING) if pattern.match(text)), None)
