"""Makes the text that an agent reads of a chunk whose own text serves only to find it."""

from dropdex.chunking.packing import Packed, Piece


def with_shown(packed: Packed) -> Packed:
    pieces = packed.pieces
    if packed.shown or not any(piece.shown for piece in pieces):
        return packed
    first = pieces[0].shown
    lead, (gap, text) = first.lead if first else "", _read(pieces[0])
    rest = "".join(part for piece in pieces[1:] for part in _read(piece))
    shown = lead + text + rest
    return packed._replace(gap=gap, repeated=len(lead), shown=shown if shown != packed.text else "")


def _read(piece: Piece) -> tuple[str, str]:
    """What parts the piece from the one before it, and its text."""
    if not piece.shown or piece.shown.as_found:
        return piece.gap, piece.text
    return piece.gap if piece.shown.text else "", piece.shown.text
