"""A query as the words worth looking for. Nothing in it is an operator."""

import re
from dataclasses import dataclass

from dropdex.search.stopwords import ASKING, STOPWORDS
from dropdex.search.terms import Word, normal, plain, words

_BETWEEN = re.compile(r"[\s'’]+")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^!-~]*")
_PUNCTUATION = '?¿؟!¡;,،.।:"“”„«»()[]'
_FRAGMENT = 5  # Characters: enough to span two words, and few enough to lie inside a compound.
_MOST_FRAGMENTS = 200


@dataclass(frozen=True)
class Query:
    words: list[Word]
    fragments: list[str]  # Of the text as typed, small words and all, so they show wording and word order.
    english: bool  # As far as can be told.
    latin: bool


def parse(text: str) -> Query:
    runs = [run.strip(_PUNCTUATION) for run in _BETWEEN.split(ASKING.sub(" ", text))]
    spellings = [normal(run) for run in runs]
    # Only one language's list applies: "war" and "die" say much in English, and "am" little in German.
    counts = {name: sum(word in listed for word in spellings) for name, listed in STOPWORDS.items()}
    language = max(counts, key=counts.__getitem__)
    if counts[language] < 2 and normal(text).isascii():
        language = "en"
    telling = [
        run
        for at, (run, spelling) in enumerate(zip(runs, spellings, strict=True))
        if spelling not in STOPWORDS[language] or _is_name(run, at)
    ]
    letters = [letter for letter in normal(text) if letter.isalpha()]
    latin = 2 * sum(letter <= "\u024f" or "\u1e00" <= letter <= "\u1eff" for letter in letters) >= len(
        letters
    )
    return Query(
        words=list(dict.fromkeys(words(" ".join(telling)) or words(text))),
        fragments=_fragments(flat(text).strip(_PUNCTUATION + " ")),
        english=latin and language == "en" and (counts["en"] > 0 or "".join(letters).isascii()),
        latin=latin,
    )


def flat(text: str) -> str:
    """The form in which fragments are compared."""
    if not text.isascii():  # Only the runs that need it go the slow way.
        text = _BEYOND_ASCII.sub(lambda run: plain(normal(run[0])), text)
    return " ".join(text.lower().split())


def _is_name(run: str, at: int) -> bool:
    """WHO, IT and the A of "plan A" are no small words."""
    return run.isupper() and (len(run) > 1 or (at > 0 and run != "I"))


def _fragments(text: str) -> list[str]:
    starts = range(max(1, len(text) - _FRAGMENT + 1)) if text else ()
    distinct = list(dict.fromkeys(text[at : at + _FRAGMENT] for at in starts))
    return distinct[:: len(distinct) // _MOST_FRAGMENTS + 1]
