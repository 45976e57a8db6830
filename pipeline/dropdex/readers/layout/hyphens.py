"""Tells a hyphen that only breaks a word at a line's end from one that belongs to it, as in "re-sign".

The evidence is how the pages nearby spell their words, and then an English dictionary. Without any,
the hyphen stays, as the page has it. Search finds "gas-fired" by "gasfired" too, but not the reverse.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from dropdex.readers.layout.pieces import CONJUNCTIONS, HYPHENS, SOFT_HYPHEN, Piece
from dropdex.text import english

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# On one page. Each broken word is looked for in the text of the pages nearby.
_MAX_BREAKS, _MAX_TEXT = 100, 30_000
_VARIANTS = {"\u2010": "-", **{ligature: normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄ"}}
_MAX_HALF = 40  # In characters.
_MAX_CELLS = 12  # The pieces that may be drawn between a line and the line below it.
_MAX_LEADING = 2.5  # In ems, from one line to the next.
_STEM = 6  # In letters. Words that begin with as many equal letters are forms of one word.
_PAST_BREAK = 3  # In letters: how far such a beginning must also reach past the break.
_MIN_WORD = 3  # In letters. A shorter half, such as "in" or "be", is a word by chance.
# In the dictionary's counts. A rarer word, such as "statewide", is as often written with a hyphen.
_COMMON = 1_000
_FIRST_HALVES = frozenset(
    ["self", "well", "non", "half", "long", "short", "high", "low", "full", "third", "e"]
)
_SECOND_HALVES = frozenset(
    ["based", "term", "time", "up", "specific", "related", "free", "scale", "of", "to"]
)
_PREFIXES = ("re", "co")  # "Re-sign" is not "resign", and "co-op" is not "coop".
# The dictionary has these without their hyphen, with another meaning.
_HOMOGRAPH = re.compile(
    r"re-(?:sign|cover|form|creat|sort|sent|count|collect|leas|treat|press|serv)|co-ops?$"
)
# Endings that are not words, in English, German, French and Spanish.
_ENDING = re.compile(
    r"(?!(?:[fl]ive|drive|[cs]ure|city)$)"
    r"(?:[a-z]{0,2}(?:[ts]ion|ment|ity|ities|ive|ous|ance|ence|ure|ical)|[a-z]?ies|ing|ed|ly|ness|[ai]?ble|[ct]ial"
    r"|[a-z]?ung|[a-z]?ungen|lich|keit|heit|schaft|ción|ciones|mente|miento|dad)(?:s|al|ly)?"
)


class _Break(NamedTuple):
    piece: Piece
    head: str  # The letters before the hyphen.
    tail: str  # The letters that begin the next line.
    in_compound: bool  # The word has another hyphen. Typesetters break such a word only at its own.


class Spelling:
    """A page's words, and its lines that end in a hyphen. The pieces are in drawing order."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._texts = [piece.text for piece in pieces]
        self._known: dict[tuple[str, bool], bool] = {}
        self._broken = [at for at, text in enumerate(self._texts) if text.endswith(HYPHENS)][:_MAX_BREAKS]
        found = (_break(pieces[at], pieces[at + 1 : at + 1 + _MAX_CELLS]) for at in self._broken)
        self.breaks = list(filter(None, found))

    @cached_property
    def _text(self) -> str:
        """In lower case, and without the halves of broken words."""
        lines = list(self._texts)
        for at in self._broken:
            lines[at] = lines[at].rpartition(" ")[0]
            lines[at + 1 : at + 2] = [line.partition(" ")[2] for line in lines[at + 1 : at + 2]]
        return _plain(f" {' '.join(lines)} "[:_MAX_TEXT])

    def has(self, word: str, whole: bool = True) -> bool:
        """Whether the page has the word, or else a word that begins so."""
        if (word, whole) not in self._known:
            self._known[word, whole] = self._find(word, whole)
        return self._known[word, whole]

    def _find(self, word: str, whole: bool) -> bool:
        text, at = self._text, 0
        while (at := text.find(word, at + 1)) > 0:
            if not text[at - 1].isalpha() and not (
                whole and text[at + len(word) : at + len(word) + 1].isalpha()
            ):
                return True
        return False


def mark_hyphenation(page: Spelling, nearby: Callable[[], Sequence[Spelling]]) -> None:
    """Make a soft hyphen of each hyphen that only breaks a word. `nearby` includes the page itself."""
    pages = nearby() if page.breaks else ()
    verdicts = [_is_hyphenation(each, pages) for each in page.breaks]
    hyphenates = None in verdicts and _hyphenates(pages)
    for each, verdict in zip(page.breaks, verdicts, strict=True):
        verdict = _by_dictionary(each, pages) if verdict is None else verdict
        if verdict or (verdict is None and hyphenates and not _has_two_words(each, pages)):
            piece = each.piece
            piece.text = piece.text[:-1] + SOFT_HYPHEN
            last = [replace(word, text=word.text[:-1] + SOFT_HYPHEN) for word in piece.words[-1:]]
            piece.words = [*piece.words[:-1], *last]


def _break(piece: Piece, later: Sequence[Piece]) -> _Break | None:
    below = (
        other
        for other in later
        if piece.overlaps_x(other) and piece.size / 2 < other.top - piece.top < _MAX_LEADING * piece.size
    )
    after = next(below, later[0] if later else None)
    if not after or after.text.startswith(CONJUNCTIONS):
        return None
    backwards = _WORD.match(piece.text[-2:-_MAX_HALF:-1].replace("\u2010", "-"))
    forwards = _WORD.match(after.text[:_MAX_HALF].replace("\u2010", "-"))
    if not backwards or not forwards:
        return None
    (head, *before), (tail, *rest) = backwards[0].split("-"), forwards[0].split("-")
    return _Break(piece, head[::-1], tail, bool(before or rest))


def _is_hyphenation(broken: _Break, pages: Sequence[Spelling]) -> bool | None:
    """None if nothing tells."""
    head, tail = _plain(broken.head), _plain(broken.tail)
    if any(page.has(f"{head}-{tail}", whole=False) for page in pages):
        return False
    if head in _PREFIXES and _is_word(tail, pages) and not _is_word(head + tail, pages):
        return False
    stem = (head + tail)[: max(_STEM, len(head) + _PAST_BREAK)]
    if _is_word(head + tail, pages) or (
        len(stem) >= _STEM and any(page.has(stem, whole=False) for page in pages)
    ):
        return True
    if broken.head.isupper() != broken.tail[0].isupper() and len(head) > 1:
        return False
    if _ENDING.fullmatch(tail):
        return True
    return False if head in _FIRST_HALVES or (tail in _SECOND_HALVES and len(head) > _MIN_WORD) else None


def _by_dictionary(broken: _Break, pages: Sequence[Spelling]) -> bool | None:
    head, tail = _plain(broken.head), _plain(broken.tail)
    are_words = all(len(half) >= _MIN_WORD and _is_english(half) for half in (head, tail))
    if _is_english(head + tail, only_common=are_words):
        return not _HOMOGRAPH.match(f"{head}-{tail}")
    # In another language, short halves are English words by chance.
    return False if are_words and not _is_english(head + tail) and _is_word("the", pages) else None


def _is_english(word: str, only_common: bool = False) -> bool:
    return english.frequency(word) >= (_COMMON if only_common else 1)


def _hyphenates(pages: Sequence[Spelling]) -> bool:
    """Whether the program that set these pages breaks words."""
    verdicts = [_is_hyphenation(each, pages) for page in pages for each in page.breaks]
    return verdicts.count(True) > verdicts.count(False) / 2


def _has_two_words(broken: _Break, pages: Sequence[Spelling]) -> bool:
    halves = _plain(broken.head), _plain(broken.tail)
    is_word = [len(half) >= _MIN_WORD and _is_word(half, pages) for half in halves]
    return any(is_word) if broken.in_compound else all(is_word)


def _is_word(word: str, pages: Sequence[Spelling]) -> bool:
    return any(page.has(word) for page in pages)


def _plain(text: str) -> str:
    for variant, usual in () if text.isascii() else _VARIANTS.items():
        text = text.replace(variant, usual)
    return text.lower()
