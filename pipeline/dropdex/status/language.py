"""Tells when most of the text is not English, and the embedder knows only English."""

import re
from collections import Counter

from dropdex.embedders import Pin
from dropdex.errors import Problem
from dropdex.ledger import Db
from dropdex.ledger.answers import chunks
from dropdex.text.stopwords import STOPWORDS
from dropdex.text.terms import normal

_SAMPLE = 100  # In chunks.
# Of a chunk's words, the share that shows its language. Prose has a third, and code and tables have almost none.
_EVIDENT = 0.1
_MIN_SHARE = 0.2  # Of the sample. One letter among English exports is not most of the text.
_WORD = re.compile(r"[^\W\d_]{2,}")

NOT_ENGLISH = Problem(
    "not_english",
    "Most of the text is not English, and the embedder knows only English, so search misses other wordings.",
    "Run `dropdex reindex --multilingual`, which downloads a model of 471 MB. Search keeps working meanwhile.",
)


def notices(db: Db, index_id: int, pin: Pin) -> list[Problem]:
    if not pin.is_english_only:
        return []
    lengths = Counter[bool | None]()
    for text in chunks.sample(db, index_id, _SAMPLE):
        lengths[is_english(text)] += len(text)
    return [NOT_ENGLISH] * (lengths[False] > max(lengths[True], _MIN_SHARE * lengths.total()))


def is_english(text: str) -> bool | None:
    """By its function words, and its words with letters beyond A to Z. None if it has too few of either."""
    words = _WORD.findall(normal(text))
    counts = {language: sum(map(listed.__contains__, words)) for language, listed in STOPWORDS.items()}
    english, other = counts.pop("en"), max(*counts.values(), sum(not word.isascii() for word in words))
    return english >= other if max(english, other) > _EVIDENT * len(words) else None
