"""Finds a page's bold text. The weights that PDF fonts declare are unreliable, so they are not used."""

import re
import struct
from bisect import bisect
from collections.abc import Iterable, Sequence
from contextlib import suppress

from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.layout import Piece

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?:ital)?$|-bd|cmbx|sfbx", re.I)
_ITALIC = re.compile(r"ital|oblique|it$|cmbxti", re.I)
# Print drivers write names such as CIDFont+F2.
_NUMBERED = re.compile(r"(?:\w+\+)?[A-Z]{1,2}\w{0,8}\d\w{0,4}")
_TRUETYPE = (b"\0\1\0\0", b"true", b"OTTO")


def mark_bold(pieces: Iterable[Piece], glyphs: Glyphs, starts: Sequence[int]) -> None:
    """By each piece's first, middle and last word. `starts` has the index of every word of the page."""
    known: dict[str, tuple[bool, bool]] = {}

    def style(index: int) -> tuple[bool, bool]:
        if (name := glyphs.font(index)) not in known:
            named = _BOLD.search(name) is not None, _ITALIC.search(name) is not None
            by_file = not named[0] and _NUMBERED.fullmatch(name)
            known[name] = _style_of(glyphs.font_file(index)) if by_file else named
        return known[name]

    for piece in pieces:
        bold, italic = style(piece.order)
        if bold:
            ends = (piece.order + (len(piece.text) - 1) // share for share in (1, 2))
            piece.bold = all(style(max(starts[bisect(starts, end) - 1], piece.order))[0] for end in ends)
            piece.begins_bold, piece.italic = True, italic


def _style_of(font: bytes) -> tuple[bool, bool]:
    """Bold and italic, from `macStyle` in the `head` table of a TrueType or OpenType font."""
    if font.startswith(_TRUETYPE) and (entry := font.find(b"head", 12, 1_000)) > 0:
        with suppress(struct.error):
            (table,) = struct.unpack_from(">I", font, entry + 8)
            (bits,) = struct.unpack_from(">H", font, table + 44)
            return bool(bits & 1), bool(bits & 2)
    return False, False
