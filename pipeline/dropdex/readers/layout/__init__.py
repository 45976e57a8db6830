"""Puts positioned text, from a PDF or from OCR, into reading order."""

from collections.abc import Sequence

from dropdex.readers.layout.columns import regions
from dropdex.readers.layout.paragraphs import text_blocks
from dropdex.readers.layout.pieces import Piece, TextBlock, Word, group_lines
from dropdex.readers.layout.side_by_side import by_block

__all__ = ["Piece", "TextBlock", "Word", "arrange"]


def arrange(pieces: Sequence[Piece], in_draw_order: bool) -> list[TextBlock]:
    """`in_draw_order` means that the pieces are in the PDF's drawing order, which is a hint to reading order."""
    parts = (region for part in by_block(pieces) for region in regions(part, in_draw_order))
    return text_blocks([group_lines(region, in_draw_order) for region in parts])
