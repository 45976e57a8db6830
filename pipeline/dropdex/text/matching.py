"""Finds phrases in text, whatever the case, accents or line breaks."""

import heapq
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from dropdex.text.cleaning import clean, is_unspaced
from dropdex.text.terms import WORD_CHARACTER, normal, plain

_PUNCTUATION = str.maketrans("‘’‚′ʼ“”„‒–—―", "'''''\"\"\"----")
_RAISED = "²³¹⁰⁴⁵⁶⁷⁸⁹"  # A footnote's mark is no part of its word, and 10⁶ is not 106.
_IN_WORD = rf"(?![{_RAISED}]){WORD_CHARACTER}"
_SPACE = r"(?:\n[> ]*+|\s)"  # The lines of a quoted mail begin with ">".
_EMPHASIS = "[*_`]{0,3}"  # Markdown is read with these marks.
_LINE_END = r"[^\S\n]*+\n[> ]*+"
_BROKEN = re.compile("- *\n")
_IGNORED = b" \n->*_`" + bytes(range(8))  # What a match may have beyond the phrase's own characters.
# The fold of each code point, plus one. It is 0 until it is needed, and `_OTHER` if it is not one character.
_FOLDS, _OTHER = np.zeros(0x110000, np.uint32), 0x200000
_ASCII = bytes(range(128))
_MOSTLY_ASCII = 0.05  # Up to this share of other bytes, the few other characters are replaced one by one.
_SLICE = 1 << 18  # In characters. It bounds the memory that a huge file takes.


def fold(text: str) -> str:
    """The text without differences of case, accents or width. It is folded a character at a time."""
    if text.isascii():
        return text.lower()
    if len(text) > _SLICE:
        return "".join(fold(text[at : at + _SLICE]) for at in range(0, len(text), _SLICE))
    text = _fold_by_table(text)
    # Half-width kana have their voicing marks apart.
    return unicodedata.normalize("NFC", text) if "\u3099" in text or "\u309a" in text else text


def _fold_by_table(text: str) -> str:
    """`str.translate` would do, but takes ten times as long."""
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    folds = _FOLDS.take(codes) - 1
    odd = np.flatnonzero(folds >= _OTHER - 1)
    folds[odd] = codes[odd]
    others = {chr(code): _fold_one(chr(code)) for code in set(codes[odd].tolist())}
    text = folds.tobytes().decode("utf-32-le")
    for character, folded in others.items():
        _FOLDS[ord(character)] = ord(folded) + 1 if len(folded) == 1 else _OTHER
        text = text.replace(character, folded)
    return text


@cache
def _fold_one(character: str) -> str:
    if character.isspace():
        return character if character == "\n" else " "
    folded = plain(normal(character.translate(_PUNCTUATION)))
    is_sign = unicodedata.category(character) in ("So", "No", "Sk") and len(folded) > 1  # Such as ™ and ½.
    return character if is_sign or character in _RAISED else folded


def unfolded_offset(text: str, offset: int) -> int:
    """The place in the text that has this offset in its fold."""
    if len(fold(text[:offset])) == offset:
        return offset
    return bisect_left(range(len(text)), offset, key=lambda length: len(fold(text[:length])))


class Phrase:
    """It matches whole words. A `*` at either end lets the word go on there."""

    def __init__(self, text: str, *, in_words: bool = False) -> None:
        text = " ".join(fold(clean(text)).split())
        self.text = text.strip("* ") or text or "\0"  # An accent alone matches nothing.
        self.essence = self.text.encode().translate(None, _IGNORED)
        starts = _is_in_word(self.text[0]) and not (in_words or text.startswith("*"))
        ends = _is_in_word(self.text[-1]) and not (in_words or text.endswith("*"))
        self._patterns = [_pattern(self.text, starts, ends, hyphenated) for hyphenated in (False, True)]

    def pattern(self, folded: str) -> re.Pattern[str]:
        """The quicker one, unless the text has a word that is broken at the end of a line."""
        return self._patterns[_BROKEN.search(folded) is not None]


def screened(phrases: Collection[Phrase], data: bytes) -> tuple[list[Phrase], str]:
    """The phrases that UTF-8 text may have, and if there are any, the text folded as far as they need.

    Most files have none, and this tells so at a fraction of the cost of `fold` and a pattern.
    """
    others = data.translate(None, _ASCII)
    if len(others) > len(data) * _MOSTLY_ASCII or not all(phrase.text.isascii() for phrase in phrases):
        data = fold(data.decode()).encode()
    else:
        data, needed = data.lower(), set(" \n->").union(*(phrase.text for phrase in phrases))
        for character in set(others.decode()):
            if not (folded := _fold_one(character)) or not needed.isdisjoint(folded):
                data = data.replace(character.encode(), folded.encode())
    essence = data.translate(None, _IGNORED)
    possible = [phrase for phrase in phrases if phrase.essence in essence]
    return possible, data.decode() if possible else ""


def spans(phrases: Sequence[Phrase], folded: str) -> Iterator[tuple[int, int]]:
    """Where any of the phrases is. Matches that overlap, as of "Acme" and "Acme Ltd", are one."""
    found = (map(re.Match.span, phrase.pattern(folded).finditer(folded)) for phrase in phrases)
    reached = 0
    for start, end in heapq.merge(*found, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            yield start, end
        reached = max(reached, end)


def count(phrases: Sequence[Phrase], folded: str) -> int:
    if len(phrases) == 1:
        return len(phrases[0].pattern(folded).findall(folded))
    return sum(1 for _ in spans(phrases, folded))


def _pattern(text: str, starts: bool, ends: bool, hyphenated: bool) -> re.Pattern[str]:
    """It begins with plain characters, which `re` can skip to, and only then looks at what is before them."""
    gaps = ["", *(_between(*pair, hyphenated) for pair in pairwise(text))]
    parts = [gap + re.escape(character.strip()) for gap, character in zip(gaps, text, strict=True)]
    plain = next((at for at, gap in enumerate(gaps) if gap), len(text))
    parts.insert(plain, rf"(?<!{_IN_WORD}.{{{plain}}})" * starts)
    return re.compile("".join(parts) + rf"(?!{_IN_WORD})" * ends)


def _between(before: str, after: str, hyphenated: bool) -> str:
    """What the text may have between two characters of a phrase."""
    if after == " ":
        return _EMPHASIS + _SPACE + ("*+" if is_unspaced(before) else "++")
    if before == " ":
        return _EMPHASIS
    if is_unspaced(before) or is_unspaced(after):
        return f"{_SPACE}*+"
    if hyphenated and before.isalpha() and after.isalpha():
        return f"(?:-{_LINE_END})?+"
    return f"(?:{_LINE_END})?+" if before in "-/" else _EMPHASIS * (after in ":,.")


def _is_in_word(character: str) -> bool:
    return re.match(_IN_WORD, character) is not None
