"""Joins the letters of words that are set with wide spacing, as in "S A F E T Y"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from dropdex.readers.layout.pieces import Piece, Word
from dropdex.text.cleaning import is_unspaced

# Two single letters and a single character. It begins with the first space, which is quick to search for.
_SPACED = re.compile(r" [^\W\d_] (?<=(?<!\S)[^\W\d_] . )\S(?!\S)")
_VOWEL = re.compile("[aeiouy\xe0-\u024f\u0400-\u04ff]")
_FORMULA = re.compile("[=+<>−×∈≤≥]")
_WORD_GAP = 0.13  # In ems: how much wider the gap between words is than the gap between letters.
_IN_PROSE = 6  # The fewest single letters that count as a word among ordinary words.
_MOSTLY_SINGLE = 0.65  # The share of a spaced word's parts that are one letter.


def close_up(pieces: list[Piece]) -> list[Piece]:
    if not _SPACED.search("\n".join([piece.text for piece in pieces])):
        return pieces
    lines: list[list[Piece]] = []
    for piece in pieces:  # The space between such words may be wide enough to have split the line.
        last = lines[-1][-1] if lines else None
        near = last and last.overlaps_y(piece) and 0 < piece.left - last.right < 2 * piece.size
        if last and near and _is_loose(last.words) and _is_loose(piece.words):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [piece for line in lines for piece in _closed(line)]


def _closed(line: list[Piece]) -> list[Piece]:
    first = line[0]
    if not any(_SPACED.search(piece.text) for piece in line) or _FORMULA.search(first.text):
        return line
    words = [word for piece in line for word in piece.words]
    if _is_loose(words) and len(words) >= 4 and _spells(words):
        first.rewrite(_joined(words, first.size))
        return [first]
    lengths = "".join("1" if len(word.text.rstrip(".,:;")) == 1 else "n" for word in first.words)
    for run in reversed(list(re.finditer("1" * _IN_PROSE + "+", lengths))):
        start, end = run.span()
        if _spells(letters := first.words[start:end]):
            first.rewrite([*first.words[:start], *_joined(letters, first.size), *first.words[end:]])
    return line


def _is_loose(words: Sequence[Word]) -> bool:
    """Kerning may leave a pair of letters together."""
    lengths = [len(word.text) for word in words]
    return max(lengths) <= 3 and lengths.count(1) >= _MOSTLY_SINGLE * len(lengths)


def _spells(words: Sequence[Word]) -> bool:
    """Whether the letters may be words, and not a row of marks, variables or the alphabet."""
    letters = "".join(filter(str.isalpha, "".join(word.text for word in words))).lower()
    in_order = sum(ord(b) - ord(a) == 1 for a, b in pairwise(letters))
    return (
        len(letters) * 2 > len(words)
        and len(set(letters)) >= max(3, min(6, len(letters) / 2))
        and in_order * 2 < len(letters)
        and not is_unspaced(letters[0])
        and (_VOWEL.search(letters) is not None or not any(map(str.isascii, letters)))
    )


def _joined(letters: Sequence[Word], size: float) -> list[Word]:
    gaps = [b.left - a.right for a, b in pairwise(letters)]
    widest = median_low(gaps) + _WORD_GAP * size
    words = [letters[0]]
    for gap, letter in zip(gaps, letters[1:], strict=True):
        if gap > widest:
            words.append(letter)
        else:
            words[-1] = Word(words[-1].text + letter.text, words[-1].left, letter.right)
    return words
