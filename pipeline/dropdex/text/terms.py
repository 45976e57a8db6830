"""Splits text into search terms. Chunks and queries use the same rules, in any language."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from Stemmer import Stemmer

Word = tuple[str, ...]
"""The terms under which one word is found. The first is the most exact."""

_PREFIX_LENGTH = 4  # Prefix terms match inflected forms in languages that have no stemmer here.
_MAX_TERM_LENGTH = 64

# Scripts without spaces between words. Korean is included because it attaches particles to words.
_IDEOGRAPHS = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af\uac00-\ud7a3"
_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc"
_SOUTHEAST = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_UNSPACED = _IDEOGRAPHS + _KANA + _SOUTHEAST
# `\w` does not match Indic vowel signs or combining accents.
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{_ACCENTS}\u0900-\u0963\u0971-\u0d65\u0d81-\u0df3\u0f71-\u0fbc])"
WORD_CHARACTER = rf"(?:{_LETTER}|\d)"

_TOKEN = re.compile(
    rf"([{_IDEOGRAPHS}{_KANA}]+)|([{_SOUTHEAST}]+)"
    rf"|{WORD_CHARACTER}++(?:(?:[-_.]|(?<=\d),(?=\d)){WORD_CHARACTER}++)*+"
    r"(?:(?<=[a-z])(?:\+\+|#)(?!\w))?"
)
_PART = re.compile(rf"\d+(?:\.\d+)*|{_LETTER}+")
_SYLLABLE = re.compile(
    "[เ-ไເ-ໄ]?.[\u0e30-\u0e3a\u0e47-\u0e4e\u0eb0-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3]*"
)
_NUMBER = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?")
_SIMPLE_CODE = re.compile(r"([A-Za-z]{1,30})[-_]?([0-9]{1,30})")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_VERSION_MARK = re.compile(r"^v\.?(?=\d+\.\d)")
_JOINER = re.compile(r"(?<!\d)[-_.]|[-_.](?!\d)")
_ACCENT = re.compile(f"[{_ACCENTS}]")
_CODE = re.compile(r"[\d+#]")
_DIGIT = re.compile(r"(?![0-9])\d")

_CHARACTER_VARIANTS = str.maketrans("ı‐‑−یک", "i---يك", "\u0307\u00ad\u200c\u200d\u2060\ufeff")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "ħ": "h", "ى": "ي"})
# Chosen by a word's first letter. Each script uses the stemmer of its most common language.
_STEMMERS = {
    (first, last): Stemmer(language, 0)
    for first, last, language in [
        ("a", "\u024f", "english"),
        ("\u0370", "\u03ff", "greek"),
        ("\u0400", "\u04ff", "russian"),
        ("\u0600", "\u06ff", "arabic"),
        ("\u0900", "\u097f", "hindi"),
    ]
}
_stemmer_lock = threading.Lock()  # Stemmers are not thread-safe.


def words(text: str) -> list[Word]:
    return [
        *chain.from_iterable(_analyse_cached(run) if len(run) < 32 else _analyse(run) for run in text.split())
    ]


def terms(text: str) -> dict[str, None]:
    """The distinct terms, in their order."""
    found: list[str] = []
    for run in dict.fromkeys(text.split()):
        if _NUMBER.fullmatch(run):  # Most of an export, so kept quick, and out of the cache.
            found.append(run)
        else:
            found += chain.from_iterable(_analyse_cached(run) if len(run) < 32 else _analyse(run))
    return dict.fromkeys(found)


def stem(word: str) -> str:
    """The term of a single `normal` word that its other forms share. It is not cached, unlike `words`."""
    return next((term for term in reversed(_word(word)) if not term.endswith("*")), "")


def normal(text: str) -> str:
    """The text without differences of case, width or ligature, and with ASCII digits."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold().translate(_CHARACTER_VARIANTS)
    return _DIGIT.sub(lambda digit: str(int(digit[0])), text)


def plain(text: str) -> str:
    """Remove the accents from the result of `normal`."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text))).translate(_PLAIN)


def _analyse(run: str) -> tuple[Word, ...]:
    if code := _SIMPLE_CODE.fullmatch(run):  # Like numbers, these are many and seldom repeat.
        letters = code[1].lower()
        return *_analyse_cached(letters), (code[2],), (letters + code[2],)
    found: list[Word] = []
    for token in _TOKEN.finditer(normal(run)):
        if token[1]:
            found += _characters(token[1])
        elif token[2]:
            syllables = _SYLLABLE.findall(token[2])
            found += [(first + second,) for first, second in pairwise(syllables)] or [(token[2],)]
        else:
            found += filter(None, map(_word, _spellings(token[0])))
    return tuple(found)


_analyse_cached = lru_cache(maxsize=1 << 15)(_analyse)


def _characters(run: str) -> Iterator[Word]:
    """Yield each pair of characters and each single character. Single kana have no meaning and are skipped."""
    for at, character in enumerate(run):
        pair = (run[at : at + 2],) if at + 1 < len(run) else ()
        single = (character,) if len(run) == 1 or not "\u3041" <= character <= "\u30ff" else ()
        if pair or single:
            yield pair + single


def _spellings(token: str) -> list[str]:
    """A token whole and in parts, so `A-17` finds `A17`, `2018` finds `FY2018`, and `4.2` is not `4.1`."""
    if token.isalpha() or token.isdecimal():
        return [token]
    token = _THOUSANDS.sub("", _VERSION_MARK.sub("", token)).replace(",", ".")
    parts = _PART.findall(token)
    parts += [number for part in parts if part.count(".") > 1 for number in part.split(".")]
    whole = _JOINER.sub("", token).replace("_", "-")
    return parts if whole in parts else [*parts, whole]


def _word(spelling: str) -> Word:
    spelling = spelling[:_MAX_TERM_LENGTH]
    unaccented = plain(spelling)
    if not unaccented:
        return ()
    if _CODE.search(unaccented):
        return (unaccented,)
    latin = unaccented[0] <= "\u024f"
    stem = _stem(unaccented) if latin else plain(_stem(spelling)) or unaccented
    # In languages such as Vietnamese an accent changes the word, so index the accented spelling too.
    accented = (spelling,) if latin and spelling != unaccented else ()
    prefix = (stem[:_PREFIX_LENGTH] + "*",) if len(stem) >= _PREFIX_LENGTH else ()
    return (*accented, stem, *prefix)


def _stem(word: str) -> str:
    for (first, last), stemmer in _STEMMERS.items():
        if first <= word[0] <= last:
            with _stemmer_lock:
                return str(stemmer.stemWord(word))
    return word
