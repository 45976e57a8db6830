"""Text scattered over a page, from a PDF or from OCR, put into reading order."""

from collections.abc import Sequence

from dropdex.readers.layout.columns import regions
from dropdex.readers.layout.paragraphs import Passage, passages
from dropdex.readers.layout.pieces import Piece, lines_of

__all__ = ["Passage", "Piece", "arrange"]


def arrange(pieces: Sequence[Piece], drawn: bool) -> list[Passage]:
    """`drawn` says that the pieces come in the order in which a program wrote them, which is evidence."""
    return passages([lines_of(region, drawn) for region in regions(list(pieces), drawn)])
