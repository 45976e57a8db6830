"""Finds phrases in text, whatever the case, accents or line breaks."""

import heapq
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from dropdex.text.cleaning import clean, is_unspaced
from dropdex.text.terms import WORD_CHARACTER, normal, plain

_PUNCTUATION = str.maketrans("‘’‚′ʼ“”„‒–—―", "'''''\"\"\"----")
_RAISED = "²³¹⁰⁴⁵⁶⁷⁸⁹"  # A footnote's mark is no part of its word, and 10⁶ is not 106.
_IN_WORD = rf"(?![{_RAISED}]){WORD_CHARACTER}"
_SPACE = r"(?:\n[> ]*+|\s)"  # The lines of a quoted mail begin with ">".
_LINE_END = r"[^\S\n]*+\n[> ]*+"
_IGNORED = b" \n->\0"  # What a match may have beyond the phrase's own characters. A NUL ends a chunk.
# The fold of each code point, plus one. It is 0 until it is needed, and `_OTHER` if it is not one character.
_FOLDS, _OTHER = np.zeros(0x110000, np.uint32), 0x200000
_SLICE = 1 << 18  # In characters. It bounds the memory that a huge file takes.


def fold(text: str) -> str:
    """The text without differences of case, accents or width. It is folded a character at a time.

    `str.translate` would do, but takes ten times as long.
    """
    if text.isascii():
        return text.lower()
    if len(text) > _SLICE:
        return "".join(fold(text[at : at + _SLICE]) for at in range(0, len(text), _SLICE))
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    folds = _FOLDS.take(codes) - 1
    odd = np.flatnonzero(folds >= _OTHER - 1)
    folds[odd] = codes[odd]
    others = {chr(code): _fold_one(chr(code)) for code in set(codes[odd].tolist())}
    text = folds.tobytes().decode("utf-32-le")
    for character, folded in others.items():
        _FOLDS[ord(character)] = ord(folded) + 1 if len(folded) == 1 else _OTHER
        text = text.replace(character, folded)
    # Half-width kana have their voicing marks apart.
    return unicodedata.normalize("NFC", text) if "\u3099" in text or "\u309a" in text else text


@cache
def _fold_one(character: str) -> str:
    if character.isspace():
        return character if character == "\n" else " "
    folded = plain(normal(character.translate(_PUNCTUATION)))
    is_sign = unicodedata.category(character) in ("So", "No", "Sk") and len(folded) > 1  # Such as ™ and ½.
    return character if is_sign or character in _RAISED else folded


class Phrase:
    """It matches whole words. A `*` at either end lets the word go on there."""

    def __init__(self, text: str, *, in_words: bool = False) -> None:
        text = " ".join(fold(clean(text)).split())
        self.text = text.strip("* ") or text
        self.essence = essence(self.text)
        first = self.text[:1] or "\0"  # An accent alone matches nothing.
        # It begins with a plain character, which `re` can skip to.
        pattern = re.escape(first)
        if _is_in_word(first) and not (in_words or text.startswith("*")):
            pattern += rf"(?<!{_IN_WORD}.)"
        for before, character in pairwise(self.text):
            pattern += _between(before, character) + (character != " ") * re.escape(character)
        if _is_in_word(self.text[-1:]) and not (in_words or text.endswith("*")):
            pattern += rf"(?!{_IN_WORD})"
        self.pattern = re.compile(pattern)


def essence(folded: str) -> bytes:
    """Text can have a phrase only if its essence has the phrase's. That is far quicker to check."""
    return folded.encode().translate(None, _IGNORED)


def spans(phrases: Sequence[Phrase], folded: str) -> Iterator[tuple[int, int]]:
    """Where any of the phrases is. Matches that overlap, as of "Acme" and "Acme Ltd", are one."""
    found = (map(re.Match.span, phrase.pattern.finditer(folded)) for phrase in phrases)
    reached = 0
    for start, end in heapq.merge(*found, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            yield start, end
        reached = max(reached, end)


def count(phrases: Sequence[Phrase], folded: str) -> int:
    return (
        len(phrases[0].pattern.findall(folded))
        if len(phrases) == 1
        else sum(1 for _ in spans(phrases, folded))
    )


def _between(before: str, after: str) -> str:
    """What the text may have between two characters of a phrase."""
    if after == " ":
        return _SPACE + ("*+" if is_unspaced(before) else "++")
    if before == " ":
        return ""
    if is_unspaced(before) or is_unspaced(after):
        return f"{_SPACE}*+"
    if before.isalpha() and after.isalpha():
        return f"(?:-{_LINE_END})?+"
    return f"(?:{_LINE_END})?+" if before in "-/" else ""


def _is_in_word(character: str) -> bool:
    return re.match(_IN_WORD, character) is not None
