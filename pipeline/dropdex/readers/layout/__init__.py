"""Puts positioned text, from a PDF or from OCR, into reading order. Tables and forms keep their layout."""

from collections.abc import Iterable, Iterator, Sequence

from dropdex.readers import items
from dropdex.readers.layout.columns import columns
from dropdex.readers.layout.layouts import Layout, with_layouts
from dropdex.readers.layout.paragraphs import text_blocks
from dropdex.readers.layout.pieces import (
    FIRST_TABLE_MARK,
    ORDER,
    Piece,
    TextBlock,
    Word,
    bounding_box,
    group_lines,
)
from dropdex.readers.layout.rows import layout_items
from dropdex.readers.layout.side_by_side import by_block

__all__ = ["Layout", "Piece", "TextBlock", "Word", "arrange", "as_items"]


def arrange(
    pieces: Sequence[Piece], in_draw_order: bool, tables: Sequence[Sequence[Piece]] = ()
) -> list[TextBlock]:
    """`in_draw_order` means that the pieces are in the PDF's drawing order, which is a hint to reading order.

    `tables` are further pieces, in groups that no column of text may divide.
    """
    stand_ins = [_stand_in(table) for table in tables]
    members = {id(stand_in): table for stand_in, table in zip(stand_ins, tables, strict=True)}
    numbers = {id(piece): number for number, table in enumerate(tables) for piece in table}
    parts: list[Layout | list[list[Piece]]] = []
    for block in by_block(sorted([*pieces, *stand_ins], key=ORDER) if tables else pieces):
        for region in columns(block, in_draw_order):
            whole = (
                [each for piece in region for each in members.get(id(piece), [piece])] if tables else region
            )
            for part in with_layouts(whole, numbers):
                parts.append(part if isinstance(part, Layout) else group_lines(part, in_draw_order))
    return text_blocks(parts)


def as_items(blocks: Iterable[TextBlock]) -> Iterator[items.Item]:
    """For text that has no headings and no found tables, as in a picture."""
    for block in blocks:
        if block.layout:
            yield from layout_items(block.layout)
        else:
            yield (items.Line if block.kind == "line" else items.Paragraph)(block.text)


def _stand_in(table: Sequence[Piece]) -> Piece:
    """One character that is as large as the table."""
    box, first = bounding_box(table), min(table, key=lambda piece: (not piece.words, piece.order))
    word = Word(FIRST_TABLE_MARK, box.left, box.right)
    return Piece(word.text, box.left, box.top, box.right, box.bottom, first.size, first.order, [word])
