"""Gives each piece of text the links that lie over its words."""

from bisect import bisect
from collections.abc import Sequence

from dropdex.readers.formats.pdf.geometry import Box, upright
from dropdex.readers.items import Link
from dropdex.readers.layout import Piece
from dropdex.readers.visibility import REDACTED

_MAX_LINKS = 2_000  # On one page.
_MAX_LINES = 12  # The pieces in one link. A link over more belongs to a picture or a whole page.


def add_links(pieces: list[Piece], links: Sequence[tuple[Box, str]], turn: int) -> None:
    by_height = sorted(pieces, key=lambda piece: piece.middle) if links else []
    heights = [piece.middle for piece in by_height]
    boxes = [(upright(box, turn), url) for box, url in links[:_MAX_LINKS]]
    for (left, top, right, bottom), url in sorted(boxes):
        level = by_height[bisect(heights, top) : bisect(heights, bottom)]
        for piece in [piece for piece in level if piece.left < right and left < piece.right][:_MAX_LINES]:
            text = " ".join(
                word.text
                for word in piece.words
                if left < (word.left + word.right) / 2 < right or word.left < (left + right) / 2 < word.right
            )
            # The address may tell what the box hides.
            if text and REDACTED not in text:
                piece.links += (Link(text.rstrip(".,;:") or text, url),)
