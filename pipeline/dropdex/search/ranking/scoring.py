"""Scores the candidates by the weighted mean of four signals.

- Words: the share of the query's words in the chunk, its heading or its path. Rare words count more. Those of the
  chunks beside it count too, since a passage often continues the subject of the one before.
- Wording: the share of the query's fragments, which finds phrases, compounds and inflections in any language.
- Meaning: the similarity of the vectors, which finds other words for the same thing.
- Subject: the similarity to the file's first chunk, since a document's opening says what it is about.

The more of the query's words one sentence has, the more the first two count. So an exact term is ranked by words,
and a paraphrase by meaning. The weights were chosen on the sets in docs/quality.md.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dropdex.chunking.boundaries import sentences
from dropdex.ledger.answers.live_records import LiveChunk
from dropdex.search.query.parsing import flat
from dropdex.search.ranking.arrays import Floats, Ids
from dropdex.search.ranking.fragments import containing
from dropdex.search.ranking.keywords import Match, coverage, idf
from dropdex.search.ranking.meaning import Meaning
from dropdex.text.terms import terms

# The weights of words, wording, meaning and the document's subject. Each signal is from 0 to 1.
_FOR_PARAPHRASE = np.array([3, 4.5, 20, 4.5])  # No sentence has any of the query's words.
_FOR_QUOTATION = np.array([7, 8.5, 10, 4.5])  # One sentence has all of them.
_SENTENCES_CHECKED = 5
_MIN_EVIDENCE = 0.55  # For a hit that is not weak.
# The evidence and the share of the words below which a chunk is far off. The least for a question of the handbook
# that has an answer is 0.40. Across languages, a right passage can have 0.3.
_FAR, _FAR_IN_DOUBT = (0.38, 0.5), (0.28, 0.1)


class Scored(NamedTuple):
    chunk: LiveChunk
    score: float
    words: float  # The share of the query's words that it has.
    weak: bool
    far: bool  # It has nothing to do with the query.
    copies: tuple[str, ...] = ()  # The current files whose equal chunk it stands for.


def score(
    candidates: Sequence[LiveChunk],
    matches: list[Match],
    fragments: Sequence[str],
    meaning: Meaning,
    trust: float,
    is_calibrated: bool,
    members: Ids,
    breadth: float,
) -> list[Scored]:
    """The candidates with their scores, in the same order.

    `is_calibrated` says that the files are English and the model is the default, for which `_FAR` was measured.
    """
    if not candidates:
        return []
    neighbours = np.array([(c.id, c.before or 0, c.after or 0) for c in candidates], np.int64).T
    words, wording = coverage(matches, members, neighbours), _wording(candidates, fragments)
    likeliest = np.argsort(-(words + wording), kind="stable")[: round(_SENTENCES_CHECKED * breadth)]
    quoted = max(_best_sentence(candidates[i].text, matches) for i in likeliest)
    trust = trust if meaning.known.any() else 0.0
    weights = (_FOR_PARAPHRASE + quoted * (_FOR_QUOTATION - _FOR_PARAPHRASE)) * (1, 1, trust, trust)
    # A chunk that is not embedded yet gets the meaning that is usual for its words.
    usual = 0.25 + 0.25 * (words + wording)
    passage = np.where(meaning.known, meaning.passage, usual)
    document = np.where(meaning.known, meaning.document, 0.7 * usual)
    scores = weights @ np.array([words, wording, passage, document]) / weights.sum()
    # The score's weights depend on the query, so these fixed ones tell chance matches apart better.
    evidence = meaning.evidence + 0.25 * (words + wording)
    weak = np.where(
        meaning.known & (trust == 1), (evidence < _MIN_EVIDENCE) & (words < 0.9), scores < 0.26 + 0.1 * trust
    )
    is_sure = meaning.known & (is_calibrated and trust == 1)
    far = np.where(
        is_sure,
        (evidence < _FAR[0]) & (words < _FAR[1]),
        (evidence * trust < _FAR_IN_DOUBT[0]) & (words < _FAR_IN_DOUBT[1]),
    )
    return list(map(Scored, candidates, scores.tolist(), words.tolist(), weak.tolist(), far.tolist()))


def split_sentences(text: str) -> list[str]:
    """Sentences, and rows or other lines."""
    return [sentence for line in text.splitlines() for _, sentence in sentences(line)]


def _wording(candidates: Sequence[LiveChunk], fragments: Sequence[str]) -> Floats:
    """The share of the query's fragments in each candidate, weighted by their IDF among the candidates."""
    if not fragments:
        return np.zeros(len(candidates), np.float32)
    texts = [flat(candidate.text) for candidate in candidates]
    contains = containing(fragments, texts).astype(np.float32)
    weights = np.array([idf(count, len(texts)) for count in contains.sum(axis=1).tolist()], np.float32)
    return weights @ contains / float(weights.sum())


def _best_sentence(text: str, matches: list[Match]) -> float:
    """The largest share of the query's words in one sentence."""
    held = map(terms, split_sentences(text))
    return min(1.0, max((sum(m.weight for m in matches if m.term in each) for each in held), default=0.0))
