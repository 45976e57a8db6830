"""Brings column names that are turned on their side into the text of the page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dropdex.readers.formats.pdf.geometry import on_page, upright
from dropdex.readers.layout import Piece

_MAX_NAME = 60  # In characters. Longer text is a note in the margin.
_MAX_NAMES = 100
_REACH = 4  # In ems, from a name down to its first value, and between the feet of two names.


def upright_copies(turns: Mapping[int, Sequence[Piece]]) -> list[tuple[Piece, Piece]]:
    """Each piece that is turned on its side, after a copy that has its box in the main text's coordinates."""
    main = next(iter(turns), 0)
    copies = []
    for turn, pieces in turns.items():
        for piece in pieces if (turn - main) % 2 else ():
            left, top, right, bottom = upright(on_page(piece, turn), main)
            copies.append((replace(piece, left=left, top=top, right=right, bottom=bottom, words=[]), piece))
    return copies


def names_among(copies: Sequence[Piece], main: Sequence[Piece]) -> list[Piece]:
    """Those that stand side by side above short texts. The title of a chart's axis stands alone."""
    above = [
        copy
        for copy in copies[:_MAX_NAMES]
        if len(copy.text) <= _MAX_NAME
        and any(
            0 < piece.middle - copy.bottom < _REACH * copy.size
            and piece.left - copy.size < copy.right
            and copy.left < piece.right + copy.size
            and not piece.looks_like_prose
            for piece in main
        )
    ]
    names = [
        copy
        for copy in above
        if any(other is not copy and abs(other.bottom - copy.bottom) < _REACH * copy.size for other in above)
    ]
    for name in names:
        name.top = name.bottom - name.size
    return names
