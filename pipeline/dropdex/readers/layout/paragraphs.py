"""Groups lines in reading order into headings, paragraphs and table rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, starmap
from statistics import median_low
from typing import Literal

from dropdex.model.content.blocks import Link
from dropdex.readers.formats.text.plain import LIST_ITEM
from dropdex.readers.layout.headings import SENTENCE_END, with_headings
from dropdex.readers.layout.layouts import Layout
from dropdex.readers.layout.pieces import (
    CELL_GAP,
    FIRST_TABLE_MARK,
    HYPHENS,
    LARGER,
    LIST_MARKS,
    Line,
    Piece,
    TextBlock,
    bounding_box,
    continues_sentence,
    join_lines,
    right_to_left,
    tidy,
)
from dropdex.text.clauses import clause_of
from dropdex.text.cleaning import is_unspaced
from dropdex.text.vocabulary import is_unit

_LABEL = re.compile(r"(?:[^\s:]+ ){0,3}[^\s:]*: .*[\w)]$")
_FIELD = re.compile(r"(?:[^\s:.,]+ ){0,3}[^\s:]*: ")
_SHORT_LINE = 60  # In characters.
_MAX_PITCH = 2.4  # In ems: double spacing.
_OTHER_SIZE = 0.25  # Of the larger size. Lines that differ more are never one paragraph.
_SAME_SIZE = 0.05  # Of a font's size.
_PARAGRAPH_STEP = 1.3  # In the region's line spacing. A longer step begins a paragraph.
_MIN_PARAGRAPH_STEP = 1.5  # The same, in ems.
_INDENT = 0.7  # In ems, of a paragraph's first line.


def body_size(pieces: Iterable[Piece]) -> float:
    sizes: defaultdict[float, int] = defaultdict(int)
    size = rounded = 0.0
    for piece in pieces:
        if piece.size != size:
            size, rounded = piece.size, round(piece.size * 2) / 2
        sizes[rounded] += len(piece.text)
    return max(sizes, key=sizes.__getitem__, default=0.0)


def text_blocks(regions: Sequence[Sequence[Line] | Layout]) -> list[TextBlock]:
    lines = ([line.pieces for line in each.lines] if isinstance(each, Layout) else each for each in regions)
    body = body_size([piece for region in lines for line in region for piece in line])
    blocks: list[TextBlock] = []
    groups: list[tuple[int, list[Piece]]] = []  # The cells of a table's row or else 0, and the lines.
    for region in regions:
        if isinstance(region, Layout):
            blocks += starmap(_text_block, groups)
            blocks.append(_layout_block(region, body))
            groups = []
            continue
        rows = [_row(line) if len(line) > 1 else line[0] for line in region]
        steps = [(b.top - a.top) / (b.size or 1) for a, b in pairwise(rows)]
        pitch = min(median_low(steps), _MAX_PITCH) if steps else 0.0
        edge = max([row.right for row in rows], default=0)
        for index, (line, row) in enumerate(zip(region, rows, strict=True)):
            tabular = len(line) > 1 and _has_cells(line)
            if groups and _continues(groups[-1], row, tabular, pitch if index else None, body, edge):
                groups[-1] = 0, groups[-1][1]
                groups[-1][1].append(row)
            else:
                groups.append((max(len(line), 2) if tabular else 0, [row]))
    blocks += starmap(_text_block, groups)
    return with_headings([text_block for text_block in blocks if text_block.text], body)


def _row(line: Line) -> Piece:
    row = bounding_box(line, " ".join([piece.text for piece in line]))
    row.begins_bold = line[0].begins_bold or line[-1].begins_bold
    return row


def _layout_block(layout: Layout, size: float) -> TextBlock:
    first, bottom = bounding_box(layout.lines[0].pieces), layout.lines[-1].bottom
    top, across = layout.lines[0].top, (first.left, first.right)
    return TextBlock("line", FIRST_TABLE_MARK, size, top=top, across=across, bottom=bottom, layout=layout)


def _text_block(cells: int, rows: list[Piece]) -> TextBlock:
    text = tidy(join_lines([row.text for row in rows]))
    first = rows[0]
    bold = first.bold and all(row.bold for row in rows)
    kind: Literal["line", "paragraph"] = "line" if cells or _is_item(text) else "paragraph"
    return TextBlock(
        kind,
        text,
        first.size,
        bold,
        first.italic,
        cells,
        None,
        "",
        first.begins_bold,
        first.top,
        _links(rows),
        (first.left, first.right),
        rows[-1].bottom,
    )


def _links(rows: list[Piece]) -> tuple[Link, ...]:
    """A link that runs over several lines is one."""
    if not (links := [link for row in rows for link in row.links]):
        return ()
    runs = groupby(links, lambda link: link.url)
    return tuple(Link(tidy(join_lines([link.text for link in run])), url) for url, run in runs)


def _is_item(text: str) -> bool:
    return text.startswith(LIST_MARKS) or LIST_ITEM.match(text) is not None


def _has_cells(line: Line) -> bool:
    """As a title and a date have, on a line that is no part of a layout."""
    cells = line[1:] if len(line[0].text) <= 3 else line  # Ignore the gap after a bullet or a list number.
    return any(max(b.left - a.right, a.left - b.right) > CELL_GAP * a.size for a, b in pairwise(cells))


def _continues(
    group: tuple[int, list[Piece]], row: Piece, tabular: bool, pitch: float | None, body: float, edge: float
) -> bool:
    """Whether the row belongs to the paragraph before it.

    `pitch` is None at the top of a column. `edge` is the right end of the column's longest line.
    """
    was_tabular, rows = group
    last = rows[-1]
    size = row.size if row.size > last.size else last.size
    if abs(row.size - last.size) > _OTHER_SIZE * size or len(rows) > 500:
        return False
    broken = last.text.endswith(HYPHENS) and last.text[-2:-1].isalpha() and row.text[0].isalpha()
    ended = SENTENCE_END.search(last.text[-4:]) is not None
    alike = abs(row.size - last.size) < _SAME_SIZE * row.size
    if pitch is None:
        return not tabular and (
            broken or (not ended and alike and last.looks_like_prose and continues_sentence(row.text))
        )
    if row.top - last.top > max(_PARAGRAPH_STEP * pitch, _MIN_PARAGRAPH_STEP) * size:
        return False
    if broken:
        return True
    if tabular or was_tabular or _is_item(row.text):
        return False
    if row.text.removeprefix("~~")[:1].islower():
        return True
    if (clause := clause_of(row.text)) and clause.rank is not None and (ended or clause.title):
        return not (ended or row.begins_bold) and last.looks_like_prose and last.right > row.right - row.size
    if (row.size > LARGER * body) != (last.size > LARGER * body):
        return False
    if row.bold and not last.bold and row.text.isupper() and not last.text.isupper():
        return False
    is_short = len(rows) == 1 and len(last.text) < _SHORT_LINE and last.size <= LARGER * body
    is_label = is_short and (last.text.endswith(":") or (row.bold and not last.bold))
    if is_label or (_FIELD.match(last.text) and _FIELD.match(row.text)):
        return False
    if ended and ((row.bold and not last.bold) or (row.text.startswith("(") and is_unit(row.text))):
        return False
    may_wrap = last.right > row.right - row.size and (last.size > LARGER * body or len(last.text) > 90)
    if last.bold and not row.bold and len(rows) == 1 and not may_wrap:
        return False
    if last.size > LARGER * body and not ended:
        return alike
    first_word = 1 if is_unspaced(row.text[0]) else len(row.text.partition(" ")[0])
    backwards = right_to_left([last])
    if backwards:
        room = last.left - min(row.left, *(other.left for other in rows[-3:]))
    elif len(last.text) < _SHORT_LINE and not (
        is_unspaced(row.text[0]) or any(each.text[0].islower() for each in rows)
    ):
        room = (
            edge - last.right
        )  # Nothing shows yet that lines wrap sooner. They may be a list without bullets.
    else:
        room = max(row.right, *(other.right for other in rows[-3:])) - last.right
    full = room < (first_word + 2) * (row.right - row.left) / len(row.text)
    indented = (last.right - row.right if backwards else row.left - last.left) > _INDENT * row.size
    # The lines of an address, or of labels with their values, are about equally long too.
    is_listed = is_short and _LABEL.match(last.text)
    return full and last.looks_like_prose and not (ended and indented) and not is_listed
