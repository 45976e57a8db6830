"""Removes the line numbers in the margin of a court filing, a transcript, a bill or a manuscript."""

from itertools import pairwise
from typing import NamedTuple

from dropdex.readers.layout.pieces import Piece, Word, continues_sentence, group_lines

_STEPS = {1: 5, 5: 3, 10: 3}  # Every line or every few lines are numbered: the step, and the fewest numbers.
_PLEADING_PAPER = 20  # It has at least this many numbers, evenly spaced, whatever the text is.
_MAX_CHAINS = 8
_MAX_ROWS = 0.4  # The share of lines with cells or figures. A table has more.
_FULL_LINE = 0.7  # Of the width of the longest line.
_MIN_FILLED = 0.6  # Of the lines that the numbers count.
_EVEN_PITCH = 1.1  # The longest step between numbers, by the shortest.
_MAX_LINES_PER_NUMBER = 1.15  # The numbered items of a list have more.


class _Number(NamedTuple):
    word: Word
    piece: Piece


def without_line_numbers(pieces: list[Piece]) -> list[Piece]:
    numbers = [
        _Number(word, piece)
        for piece in pieces
        if piece.text[:1].isdecimal() or piece.text[-1:].isdecimal()
        for word in piece.words[:: len(piece.words) - 1 or 1]
        if len(word.text) < 5 and word.text.isdecimal()
    ]
    numbers.sort(key=lambda number: number.piece.top)
    chains = [
        (step, chain)
        for step, fewest in _STEPS.items()
        for chain in _chains(numbers, step)
        if len(chain) >= fewest
    ]
    for step, chain in chains[:_MAX_CHAINS]:
        if _are_line_numbers(chain, step, pieces):
            for word, piece in chain:
                if rest := [other for other in piece.words if other is not word]:
                    piece.rewrite(rest)
                else:
                    piece.words = []
            pieces = [piece for piece in pieces if piece.words]
    return pieces


def _chains(numbers: list[_Number], step: int) -> list[list[_Number]]:
    """Runs of numbers, one below the other, that go up by `step`."""
    chains: list[list[_Number]] = []
    waiting: dict[int, list[list[_Number]]] = {}
    for number in numbers:
        word, value = number.word, int(number.word.text)
        if value % step == 0:
            for chain in waiting.get(value, [])[-_MAX_CHAINS:]:
                last = chain[-1].word
                offset = min(abs(last.left - word.left), abs(last.right - word.right))
                if offset < number.piece.size / 3 and int(last.text) < value:
                    break
            else:
                chains.append(chain := [])
            chain.append(number)
            waiting.setdefault(value + step, []).append(chain)
    return chains


def _are_line_numbers(chain: list[_Number], step: int, pieces: list[Piece]) -> bool:
    """Tell them from the numbers of a table's rows, a list's items or verses."""
    left, right = min(word.left for word, _ in chain), max(word.right for word, _ in chain)
    top, bottom = chain[0].piece.top, chain[-1].piece.bottom
    own = {id(word) for word, _ in chain}
    text = []
    for piece in pieces:
        if top < piece.middle < bottom and (words := [word for word in piece.words if id(word) not in own]):
            text.append(rest := Piece("", 0, piece.top, 0, piece.bottom, piece.size))
            rest.rewrite(words)
    if not text or any(piece.left < right and left < piece.right for piece in text):
        return False
    lines = group_lines(text)
    rows = sum(len(line) > 2 or not any(map(str.isalpha, line[-1].text)) for line in lines)
    if rows > _MAX_ROWS * len(lines):
        return False
    outside = all(piece.left > left for piece in text) or all(piece.right < right for piece in text)
    widest = max(piece.right - piece.left for piece in text)
    wraps = sum(
        a[-1].looks_like_prose
        and a[-1].right - a[-1].left > _FULL_LINE * widest
        and a[-1].text[-1] not in ".;"
        and continues_sentence(b[0].text)
        for a, b in pairwise(lines)
    )
    if step > 1:
        return wraps >= 2 and len(lines) >= _MIN_FILLED * step * (len(chain) - 1)
    pitches = [b.piece.top - a.piece.top for a, b in pairwise(chain)]
    if len(chain) >= _PLEADING_PAPER and max(pitches) < _EVEN_PITCH * min(pitches):
        return outside and (wraps >= 2 or len(lines) != len(chain))
    return outside and wraps >= max(2, len(lines) / 5) and len(lines) <= _MAX_LINES_PER_NUMBER * len(chain)
