"""Scores the relevance of facts to a query. All scores are between 0 and 1."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dropdex.chunking.boundaries import sentences
from dropdex.facts import subjects
from dropdex.search.query.parsing import ParsedQuery
from dropdex.search.ranking.arrays import Floats
from dropdex.search.ranking.keywords import Match
from dropdex.text.terms import normal, words

_MAX_PARTS = 48
_ACRONYM = re.compile(r"(?<![\w-])[A-Z]{2,}(?![\w-])")
_TOKEN = re.compile(r"\w+")
_PRONOUN = re.compile(r"(?<![\w-])(?:s?he|hers?|hi[ms]|them|(?<!\w )(?:She|Her?|His))(?![\w-])")

# A fact is relevant if it shares enough words with the query (fewer if one is a name), if its embedding is
# close enough, or if it reaches both low thresholds.
_MIN_WORD_SHARE, _MIN_WORD_SHARE_WITH_NAME, _MIN_CLOSENESS = 0.55, 0.34, 0.24
_LOW_WORD_SHARE, _LOW_CLOSENESS = 0.12, 0.18
_MIN_NORMALIZER = 0.3  # Scores are divided by at least this, so a weak best match does not score 1.
_MIN_SHARE_OF_BEST = 1 / 3  # A chunk that scores less than this share of the best score is dropped.


@dataclass(frozen=True)
class ChunkScores:
    """The keyword matches and the embedding similarity of each chunk, for one query text."""

    query: ParsedQuery
    matches: list[Match]
    closeness: Floats  # Embedding similarity.
    trust: float  # The weight of `closeness`. It is 0 if the text could not be embedded.

    def word_share(self) -> Floats:
        """For each chunk, the weighted share of the query's words that it contains."""
        shares = np.zeros_like(self.closeness)
        for match in self.matches:
            shares[match.places] += match.weight
        return shares.clip(max=1)

    def count(self, terms: set[str]) -> Floats:
        """For each chunk, how many of the terms it contains."""
        counts = np.zeros_like(self.closeness)
        for match in self.matches:
            counts[match.places] += match.term in terms
        return counts


def parts(query: str) -> list[str]:
    """Return the query and its sentences. A fact may match one step of a task, but not the whole task."""
    # Ignore pronouns: most facts in a scope are about one person, so matching "her" means nothing.
    query = _PRONOUN.sub("they", query)
    lines = filter(None, map(str.strip, query.splitlines()))
    unique = list(dict.fromkeys(sentence for line in lines for _, sentence in sentences(line)))
    size = math.ceil(len(unique) / _MAX_PARTS) or 1
    groups = (" ".join(unique[position : position + size]) for position in range(0, len(unique), size))
    return list(dict.fromkeys([query, *(groups if len(unique) > 1 else ())]))


def _exact_terms(text: str, query: ParsedQuery) -> set[str]:
    """Return the terms that must match exactly: versions, ids and acronyms."""
    numbered = {word[0] for word in query.words if len(word[0]) > 1 and any(map(str.isdigit, word[0]))}
    return numbered | {word[0] for word in words(" ".join(_ACRONYM.findall(text))) if not text.isupper()}


def score_chunks(texts: Sequence[str], found: Sequence[ChunkScores], facts: Sequence[str]) -> Floats:
    """Return each chunk's best relevance to the `parts` of a query. `facts` has each chunk's fact text."""
    scores: Floats = np.max(
        [_score_part(*each, facts, len(texts)) for each in zip(texts, found, strict=True)], axis=0
    )
    # This comes last, so that a chance match does not take the place of a fact that is ruled out. It uses the
    # whole query: in "Ticket 9999 came in. Was it refunded?", the matching part has no number.
    for chunk in np.flatnonzero(scores).tolist():
        if subjects.is_about_another(texts[0], facts[chunk], found[0].query.english):
            scores[chunk] = 0
    return scores


def _score_part(text: str, found: ChunkScores, facts: Sequence[str], part_count: int) -> Floats:
    """Return each chunk's relevance, or 0 if it is unrelated.

    The closeness threshold rises with the number of chunks and query parts, because more comparisons give
    more chance matches.
    """
    word_share, closeness, trust = found.word_share(), found.closeness, found.trust
    names = {normal(word) for word in _TOKEN.findall(text) if word[0].isupper() or word[0].isdigit()}
    exact = found.count(_exact_terms(text, found.query))
    named = found.count({word[0] for word in words(" ".join(names))})
    chance_margin = 0.02 * math.log(max(1, part_count * len(word_share) / 10))
    related = word_share >= np.where(named, _MIN_WORD_SHARE_WITH_NAME, _MIN_WORD_SHARE)
    related |= closeness * trust >= _MIN_CLOSENESS + chance_margin
    related |= ((word_share >= _LOW_WORD_SHARE) | (exact > 0)) & (closeness >= _LOW_CLOSENESS * bool(trust))
    scores = np.where(related, (word_share + trust * closeness) / (1 + trust), 0)
    if max_exact := exact[related].max(initial=0):  # Embeddings cannot distinguish 4.1 from 4.2.
        scores *= 0.5 + 0.5 * exact / max_exact
    best = float(scores.max())
    scores[scores < best * _MIN_SHARE_OF_BEST] = 0
    scores[_name_mismatches(names, found, scores, facts)] /= 2
    # Squared, so that a partial match must be much newer or more important to outrank the best match.
    return np.square(scores / max(best, _MIN_NORMALIZER), dtype=np.float32)


def _name_mismatches(names: set[str], found: ChunkScores, scores: Floats, facts: Sequence[str]) -> list[int]:
    """Find chunks that match like the best chunk, except for a name ("Anne" when the query has "Anna").

    Names are compared without stemming, because the stemmer treats Danielle as Daniel. A chunk is not
    included if it shares no query word with the best chunk, or has one that the best chunk lacks: "Prefers
    email" does not have to name the customer.
    """
    best = int(scores.argmax())
    names_in_best = [spaced for name in names if (spaced := f" {name} ") in _padded_tokens(facts[best])]
    has_best_word, has_other_word = np.zeros((2, len(scores)), bool)
    for match in found.matches if names_in_best else ():
        (has_best_word if best in match.places else has_other_word)[match.places] = True
    candidates = np.flatnonzero(has_best_word & ~has_other_word & (scores > 0)).tolist()
    return [i for i in candidates if not all(name in _padded_tokens(facts[i]) for name in names_in_best)]


@lru_cache(maxsize=5_000)  # Cached, because each sentence of a long query is compared with the same facts.
def _padded_tokens(text: str) -> str:
    return " ".join(["", *_TOKEN.findall(normal(text)), ""])


def is_near_duplicate(one: ParsedQuery, other: ParsedQuery, closeness: float, trust: float) -> bool:
    """Whether two facts may mean the same thing, or contradict each other."""
    first, second = set(one.words), set(other.words)
    overlap = 2 * len(first & second) / max(1, len(first) + len(second))
    return closeness * trust >= 0.72 or overlap >= 0.65 or (overlap >= 0.5 and closeness >= 0.45)
