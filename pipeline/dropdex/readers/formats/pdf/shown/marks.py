"""Blanks out hidden characters, and puts "[redacted]" in the place of those under a black box."""

import re
from collections.abc import Iterator
from itertools import groupby

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.pdf.geometry import Box
from dropdex.readers.formats.pdf.glyphs import WORD, Glyphs
from dropdex.readers.formats.pdf.shown.suspects import Screen
from dropdex.readers.items import Unseen
from dropdex.readers.layout import Piece, Word
from dropdex.readers.layout.pieces import RIGHT_TO_LEFT
from dropdex.readers.visibility import REDACTED

# A non-character. It stands for each redacted character until the words are measured.
_BLACK = "\ufdd0"
_BLACKS = re.compile(f"{_BLACK}+(?: {_BLACK}+)*")
_PROSE_SPACES = 4  # In one line.
_LINE = re.compile("[^\r\n]+")

Hidden = dict[int, Box | None]
"""By a character's index, the black box that it is under, if any."""


def taken_out(glyphs: Glyphs, hidden: Hidden, screen: Screen) -> tuple[str, list[Unseen]]:
    """The page's text, of the same length, and what was taken out of it."""
    text, characters = glyphs.text, list(glyphs.text)
    hidden = _without_cut_words(glyphs, hidden, screen)
    unseen = []
    for start, end, box in _runs(text, hidden):
        characters[start:end] = _blacked(text[start:end]) if box else "\n" * (end - start)
        words = " ".join(text[start:end].replace("\x02", "-").replace("\ufffe", "-").split())
        if box or any(map(str.isalnum, words)):
            unseen.append(Unseen(LeftOut.REDACTED if box else LeftOut.HIDDEN_TEXT, words))
    return "".join(characters), unseen


def _without_cut_words(glyphs: Glyphs, hidden: Hidden, screen: Screen) -> Hidden:
    """A word that the edge of its cell or of the page cuts stays whole. Half a figure would be a wrong one."""
    kept = dict(hidden)
    for word in WORD.finditer(glyphs.text) if hidden else ():
        indexes = range(*word.span())
        # A character at the edge of a black box belongs to it.
        if box := next(filter(None, map(hidden.get, indexes)), None):
            kept |= {index: box for index in indexes if not hidden.get(index, True)}
        elif 0 < sum(index in hidden for index in indexes) < len(indexes):
            owners = dict(zip(indexes, glyphs.owners(indexes), strict=True))
            seen = {owner for index, owner in owners.items() if index not in hidden}
            for index, owner in owners.items():
                is_cut = owner in seen and not hidden.get(index, True)
                if is_cut and not screen.later(owner, glyphs.ink(index)):
                    del kept[index]
    return kept


def _runs(text: str, hidden: Hidden) -> Iterator[tuple[int, int, Box | None]]:
    """The stretches of characters that are hidden in the same way, with the white space inside them."""
    for box, group in groupby(sorted(hidden), hidden.__getitem__):
        start = end = -1
        for index in group:
            if start >= 0 and text[end:index].strip():
                yield start, end, box
                start = -1
            start, end = index if start < 0 else start, index + 1
        yield start, end, box


def _blacked(text: str) -> str:
    """Lines of prose under one box give one mark. Shorter lines may be cells, and each keeps its own."""
    marked = re.sub(r"\S", _BLACK, text)
    lines = list(_LINE.finditer(marked))
    if max(line[0].count(" ") for line in lines) >= _PROSE_SPACES:
        return marked[: lines[0].end()].ljust(len(marked), "\n")
    return marked


def with_marks(text: str) -> str:
    return _BLACKS.sub(REDACTED, text)


def mend(piece: Piece) -> None:
    """Write one mark for each stretch of redacted words, and put words that lie on a patch in their place."""
    words: list[Word] = []
    in_order = piece.words if RIGHT_TO_LEFT.search(piece.text) else sorted(piece.words, key=lambda w: w.left)
    for word in in_order:
        if words and words[-1].text.endswith(_BLACK) and word.text.startswith(_BLACK):
            end = words.pop()
            word = Word(end.text + word.text, min(end.left, word.left), max(end.right, word.right))
        words.append(word)
    if _BLACK in piece.text or words != list(piece.words):
        piece.rewrite([Word(with_marks(word.text), word.left, word.right) for word in words])
