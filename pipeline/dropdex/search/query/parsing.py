"""Parses a query into keywords and character fragments. There are no search operators."""

import re
from dataclasses import dataclass

from dropdex.text.stopwords import STOPWORDS, UNSPACED_QUESTION_WORDS
from dropdex.text.terms import Word, normal, plain, words

_SEPARATORS = re.compile(r"[\s'’]+")
_NON_ASCII = re.compile(r"[^\x00-\x7f][^!-~]*")
_PUNCTUATION = '?¿؟!¡;,،.।:"“”„«»()[]'
_FRAGMENT_CHARS = 5  # Long enough to span two words, and short enough to fit inside a compound word.
_MAX_FRAGMENTS = 200


@dataclass(frozen=True)
class ParsedQuery:
    words: list[Word]
    fragments: list[str]  # Character n-grams, stopwords included. They capture phrasing and word order.
    english: bool  # A guess, from the stopwords and the script.
    latin: bool
    language: str  # Whose stopwords it has.
    light: frozenset[Word] = frozenset()  # Those of its words that name a document, and so count less.


def parse(text: str) -> ParsedQuery:
    spaced = UNSPACED_QUESTION_WORDS.sub(" ", text)
    tokens = [token.strip(_PUNCTUATION) for token in _SEPARATORS.split(spaced)]
    normalized = [normal(token) for token in tokens]
    # Use one language's stopwords only: "war" and "die" are stopwords in German but not in English.
    counts = {name: sum(word in listed for word in normalized) for name, listed in STOPWORDS.items()}
    language = max(counts, key=counts.__getitem__)
    if counts[language] < 2 and normal(text).isascii():
        language = "en"
    keywords = [
        token
        for i, (token, form) in enumerate(zip(tokens, normalized, strict=True))
        if form not in STOPWORDS[language] or _is_name(token, i)
    ]
    letters = [letter for letter in normal(text) if letter.isalpha()]
    latin = 2 * sum(c <= "\u024f" or "\u1e00" <= c <= "\u1eff" for c in letters) >= len(letters)
    return ParsedQuery(
        words=list(dict.fromkeys(words(" ".join(keywords)) or words(text))),
        fragments=_fragments(flat(text).strip(_PUNCTUATION + " ")),
        english=latin and language == "en" and (counts["en"] > 0 or "".join(letters).isascii()),
        latin=latin,
        language=language,
    )


def flat(text: str) -> str:
    """Normalise case, accents and white space, for comparing fragments."""
    if not text.isascii():  # Normalising is slow, so apply it only to the non-ASCII parts.
        text = _NON_ASCII.sub(lambda token: plain(normal(token[0])), text)
    return " ".join(text.lower().split())


def _is_name(token: str, i: int) -> bool:
    """Whether capitals mark the token as a name and not a stopword: WHO, IT, or the A of "plan A"."""
    return token.isupper() and (len(token) > 1 or (i > 0 and token != "I"))


def _fragments(text: str) -> list[str]:
    starts = range(max(1, len(text) - _FRAGMENT_CHARS + 1)) if text else ()
    distinct = list(dict.fromkeys(text[i : i + _FRAGMENT_CHARS] for i in starts))
    return distinct[:: len(distinct) // _MAX_FRAGMENTS + 1]
