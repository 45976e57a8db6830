"""Finds a query's fragments in texts in one pass. A pass for each fragment was the slowest part of a long query."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dropdex.search.ranking.arrays import Ids, locate

_MIXER = 0x5851F42D4C957F2D  # Any large odd number. Products wrap around at 64 bits.


def containing(fragments: Sequence[str], texts: Sequence[str]) -> NDArray[np.bool_]:
    """For each fragment, whether each text has it. The fragments differ, are of one length, and have no line feed."""
    length = len(fragments[0])
    wanted = _hashes("".join(fragments), length)[::length]
    order, hashes = wanted.argsort(), _hashes("\n".join([*texts, "\n" * length]), length)
    # The low bits rule out most places, and faster than a search does.
    is_possible = np.zeros(1 << 16, np.bool_)
    is_possible[wanted.astype(np.uint16)] = True
    places = np.flatnonzero(is_possible.take(hashes.astype(np.uint16)))
    is_found, which = locate(hashes[places], wanted[order])
    ends = np.cumsum([len(text) + 1 for text in texts])
    contains = np.zeros((len(fragments), len(texts)), np.bool_)
    contains[order[which[is_found]], ends.searchsorted(places[is_found], "right")] = True
    return contains


def _hashes(text: str, length: int) -> Ids:
    """Of the run of so many characters that begins at each place."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    hashes = np.zeros(len(codes) - length + 1, np.int64)
    for offset in range(length):
        hashes += codes[offset : offset + len(hashes)]
        hashes *= _MIXER
    return hashes
