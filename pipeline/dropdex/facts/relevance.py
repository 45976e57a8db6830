"""How far facts bear on a query, and whether they do at all. Every measure here runs from 0 to 1."""

import math
import re

import numpy as np

from dropdex.chunking.boundaries import sentences
from dropdex.search.arrays import Floats
from dropdex.search.query import Query
from dropdex.search.terms import words

_MOST_PARTS = 48
_ACRONYM = re.compile(r"(?<![\w-])[A-Z]{2,}(?![\w-])")

# A fact is related by words alone, by meaning alone, or by a little of each.
_BY_WORDS, _BY_MEANING, _SOME_WORDS, _SOME_MEANING = 0.34, 0.24, 0.12, 0.18
_FAIR_EVIDENCE = 0.3  # The best of a poor lot is not called fully relevant.
_FAR_BEHIND = 1 / 3


def parts(query: str) -> list[str]:
    """The query, and then its sentences: a fact bears on one step of a task, and is lost in the whole."""
    lines = filter(None, map(str.strip, query.splitlines()))
    each = list(dict.fromkeys(sentence for line in lines for _, sentence in sentences(line)))
    size = math.ceil(len(each) / _MOST_PARTS) or 1
    groups = (" ".join(each[at : at + size]) for at in range(0, len(each), size))
    return list(dict.fromkeys([query, *(groups if len(each) > 1 else ())]))


def codes(text: str, query: Query) -> set[str]:
    """The terms for which no near miss will do: versions, ids and acronyms."""
    numbered = {word[0] for word in query.words if len(word[0]) > 1 and any(map(str.isdigit, word[0]))}
    return numbered | {word[0] for word in words(" ".join(_ACRONYM.findall(text))) if not text.isupper()}


def judge(shared: Floats, exact: Floats, closeness: Floats, trust: float, tries: int) -> Floats:
    """Each chunk's relevance, which is 0 where it is unrelated.

    `shared` is its share of the query's words, and `exact` how many of the query's codes it holds. The
    more facts there are, and `tries` with other parts of the query, the closer one comes by chance.
    """
    by_luck = 0.02 * math.log(max(1, tries * len(shared) / 10))
    related = (shared >= _BY_WORDS) | (closeness * trust >= _BY_MEANING + by_luck)
    related |= ((shared >= _SOME_WORDS) | (exact > 0)) & (closeness >= _SOME_MEANING * bool(trust))
    evidence = np.where(related, (shared + trust * closeness) / (1 + trust), 0)
    if most := exact[related].max(initial=0):  # To an embedder, 4.1 is as good as 4.2.
        evidence *= 0.5 + 0.5 * exact / most
    best = float(evidence.max())
    evidence[evidence < best * _FAR_BEHIND] = 0
    # Squared, so that a near miss must be much newer or more important to pass the answer.
    return np.square(evidence / max(best, _FAIR_EVIDENCE), dtype=np.float32)


def is_near_duplicate(one: Query, other: Query, closeness: float) -> bool:
    """Whether two facts may say the same, or contradict each other."""
    first, second = set(one.words), set(other.words)
    overlap = 2 * len(first & second) / max(1, len(first) + len(second))
    return closeness >= 0.72 or overlap >= 0.65 or (overlap >= 0.5 and closeness >= 0.6)
