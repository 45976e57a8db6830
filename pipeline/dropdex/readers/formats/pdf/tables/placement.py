"""Puts a page's tables in their places in its reading order."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.page import PageTables
from dropdex.readers.layout import Piece, TextBlock, Word, arrange
from dropdex.readers.layout.pieces import FIRST_TABLE_MARK


def in_reading_order(page: PageTables) -> list[TextBlock | FoundTable]:
    """Each table is arranged with the text as one character, and then put in that character's place."""
    tables = [table for table in page.tables if table.lines or not table.tentative]
    taken = {id(page.originals.get(id(piece), piece)) for table in tables for piece in table.pieces}
    turns = [[piece for piece in pieces if id(piece) not in taken] for pieces in page.turns.values()]
    if not tables:
        return [block for pieces in turns for block in arrange(pieces, in_draw_order=True)]
    text = "".join(piece.text for pieces in turns for piece in pieces)
    unused = (mark for mark in map(chr, count(ord(FIRST_TABLE_MARK))) if mark not in text)
    marked = dict(zip(unused, tables, strict=False))
    turns[0] += [_stand_in(mark, table, page) for mark, table in marked.items()]
    turns[0].sort(key=lambda piece: piece.order)
    marks = re.compile(f"([{''.join(marked)}])")
    blocks = [block for pieces in turns if pieces for block in arrange(pieces, in_draw_order=True)]
    ordered = [part for block in blocks for part in _split(block, marks, marked)]
    return [*ordered, *marked.values()]


def _stand_in(mark: str, table: FoundTable, page: PageTables) -> Piece:
    upright = [piece for piece in table.pieces if id(piece) not in page.originals] or table.pieces
    first, (left, right) = min(upright, key=lambda piece: piece.order), table.across
    top = (table.top + table.bottom - first.size) / 2
    return Piece(mark, left, top, right, top + first.size, first.size, first.order, [Word(mark, left, right)])


def _split(
    block: TextBlock, marks: re.Pattern[str], marked: dict[str, FoundTable]
) -> Iterator[TextBlock | FoundTable]:
    for part in marks.split(block.text):
        if part in marked:
            yield marked.pop(part)
        elif part.strip():
            yield replace(block, text=part.strip())
