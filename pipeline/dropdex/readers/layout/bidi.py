"""Turns a line with Arabic or Hebrew from the order in which it is seen into the order in which it is read."""

import re
import unicodedata
from collections.abc import Sequence

# These match a line that has one letter for each glyph: L, R or A for a Latin, Hebrew or Arabic letter,
# 1 for a digit, $ for a currency sign, and so on.
_KINDS = {"L": "L", "R": "R", "AL": "A", "EN": "1", "AN": "1", "ET": "$", "CS": ".", "ES": "-", "WS": " "}
_LATIN = r"[1$]*L(?:[^RA]*[L1])?[$%]?"
_LEFT_TO_RIGHT = re.compile(rf"{_LATIN}|1+(?:\.1+)*(?=[^RL]*A)|\$?1+(?:[.-]1+)*[$%]?")
_RIGHT_TO_LEFT = re.compile(r"[RA](?:[^L]*[RA])?")
_OPENING, _CLOSING = "([{«", ")]}»"


def reading_order(glyphs: Sequence[str], mostly_right_to_left: bool) -> list[int]:
    """The indexes of `glyphs`, which run from left to right. The page's direction decides doubtful lines."""
    kinds = "".join(_kind(glyph[0]) for glyph in glyphs)
    letters = re.sub("[^LRA]", "", kinds)
    if letters[:1] == "L" == letters[-1:]:
        backwards = mostly_right_to_left and letters.count("L") * 2 < len(letters)
    else:
        backwards = mostly_right_to_left or letters.count("L") * 2 < len(letters)
    if backwards and (letters or kinds.startswith(".")):  # A figure alone on its line may end a sentence.
        return _reversed(kinds, 0, len(kinds))
    order = list(range(len(kinds)))
    for run in _RIGHT_TO_LEFT.finditer(kinds):
        order[run.start() : run.end()] = _reversed(kinds, *run.span())
    return order


def with_brackets_turned(words: Sequence[str]) -> list[str]:
    """Make each bracket open or close by its place in the word. PDFs differ in whether they mirror them."""
    turned, depth = [], 0
    for word in words:
        characters = list(word)
        for index, character in enumerate(word):
            if (pair := (_OPENING + _CLOSING).find(character)) >= 0:
                before, after = (any(map(str.isalnum, part)) for part in (word[:index], word[index:]))
                opens = after if before != after else not depth
                characters[index] = (_OPENING if opens else _CLOSING)[pair % len(_OPENING)]
                depth = max(0, depth + (1 if opens else -1))
        turned.append("".join(characters))
    return turned


def _kind(character: str) -> str:
    if character in "%٪":
        return "%"
    return "(" if character in _OPENING + _CLOSING else _KINDS.get(unicodedata.bidirectional(character), "?")


def _reversed(kinds: str, start: int, end: int) -> list[int]:
    """Right to left, except within numbers and Latin text."""
    order = list(range(start, end))
    for run in _LEFT_TO_RIGHT.finditer(kinds, start, end):
        closed = run[0].count("(") % 2 and kinds[run.end() : run.end() + 1] == "("
        span = slice(run.start() - start, run.end() + closed - start)
        order[span] = order[span][::-1]
    return order[::-1]
