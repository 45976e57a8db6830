"""How far facts bear on a query, and whether they do at all. Every measure here runs from 0 to 1."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dropdex.chunking.boundaries import sentences
from dropdex.search.arrays import Floats
from dropdex.search.keywords import Match
from dropdex.search.query import Query
from dropdex.search.terms import normal, words

_MOST_PARTS = 48
_ACRONYM = re.compile(r"(?<![\w-])[A-Z]{2,}(?![\w-])")
_TOKEN = re.compile(r"\w+")
_PRONOUN = re.compile(r"(?<![\w-])(?:s?he|hers?|hi[ms]|them|(?<!\w )(?:She|Her?|His))(?![\w-])")

# A fact is related by words alone (fewer will do with a name), by meaning alone, or by a little of each.
_BY_WORDS, _BY_NAME, _BY_MEANING, _SOME_WORDS, _SOME_MEANING = 0.55, 0.34, 0.24, 0.12, 0.18
_FAIR_EVIDENCE = 0.3  # The best of a poor lot is not called fully relevant.
_FAR_BEHIND = 1 / 3


@dataclass(frozen=True)
class Evidence:
    """How each chunk compares with one text."""

    query: Query
    matches: list[Match]
    closeness: Floats
    trust: float

    def shared(self) -> Floats:
        """Each chunk's share of the text's words."""
        shares = np.zeros_like(self.closeness)
        for match in self.matches:
            shares[match.places] += match.weight
        return shares.clip(max=1)

    def count(self, terms: set[str]) -> Floats:
        """How many of them each chunk holds."""
        counts = np.zeros_like(self.closeness)
        for match in self.matches:
            counts[match.places] += match.term in terms
        return counts


def parts(query: str) -> list[str]:
    """The query, and then its sentences: a fact bears on one step of a task, and is lost in the whole."""
    # A scope's facts are mostly about one person, so "her" in one of them is no sign that it is the answer.
    query = _PRONOUN.sub("they", query)
    lines = filter(None, map(str.strip, query.splitlines()))
    each = list(dict.fromkeys(sentence for line in lines for _, sentence in sentences(line)))
    size = math.ceil(len(each) / _MOST_PARTS) or 1
    groups = (" ".join(each[at : at + size]) for at in range(0, len(each), size))
    return list(dict.fromkeys([query, *(groups if len(each) > 1 else ())]))


def _codes(text: str, query: Query) -> set[str]:
    """The terms for which no near miss will do: versions, ids and acronyms."""
    numbered = {word[0] for word in query.words if len(word[0]) > 1 and any(map(str.isdigit, word[0]))}
    return numbered | {word[0] for word in words(" ".join(_ACRONYM.findall(text))) if not text.isupper()}


def judge(text: str, found: Evidence, facts: Sequence[str], tries: int) -> Floats:
    """Each chunk's relevance, which is 0 where it is unrelated. `facts` has the text of each one's fact.

    The more facts there are, and `tries` with other parts of the query, the closer one comes by chance.
    """
    shared, closeness, trust = found.shared(), found.closeness, found.trust
    names = {normal(word) for word in _TOKEN.findall(text) if word[0].isupper() or word[0].isdigit()}
    exact, named = (
        found.count(_codes(text, found.query)),
        found.count({word[0] for word in words(" ".join(names))}),
    )
    by_luck = 0.02 * math.log(max(1, tries * len(shared) / 10))
    related = shared >= np.where(named, _BY_NAME, _BY_WORDS)
    related |= closeness * trust >= _BY_MEANING + by_luck
    related |= ((shared >= _SOME_WORDS) | (exact > 0)) & (closeness >= _SOME_MEANING * bool(trust))
    evidence = np.where(related, (shared + trust * closeness) / (1 + trust), 0)
    if most := exact[related].max(initial=0):  # To an embedder, 4.1 is as good as 4.2.
        evidence *= 0.5 + 0.5 * exact / most
    best = float(evidence.max())
    evidence[evidence < best * _FAR_BEHIND] = 0
    evidence[_about_another(names, found, evidence, facts)] /= 2
    # Squared, so that a near miss must be much newer or more important to pass the answer.
    return np.square(evidence / max(best, _FAIR_EVIDENCE), dtype=np.float32)


def _about_another(names: set[str], found: Evidence, evidence: Floats, facts: Sequence[str]) -> list[int]:
    """The chunks that match as the best one does, but for a name: Anne's account, when Anna's was asked for.

    Names are compared as spelt, since a stemmer takes Danielle for Daniel. A chunk that shares no word, or
    one that the best lacks, is none of these: "Prefers email" need not name the customer.
    """
    best = int(evidence.argmax())
    held = [spaced for name in names if (spaced := f" {name} ") in _spelt(facts[best])]
    alike, other = np.zeros((2, len(evidence)), bool)
    for match in found.matches if held else ():
        (alike if best in match.places else other)[match.places] = True
    rivals = np.flatnonzero(alike & ~other & (evidence > 0)).tolist()
    return [at for at in rivals if not all(name in _spelt(facts[at]) for name in held)]


@lru_cache(maxsize=5_000)  # Each sentence of a long query meets the same facts.
def _spelt(text: str) -> str:
    return " ".join(["", *_TOKEN.findall(normal(text)), ""])


def is_near_duplicate(one: Query, other: Query, closeness: float, trust: float) -> bool:
    """Whether two facts may say the same, or contradict each other."""
    first, second = set(one.words), set(other.words)
    overlap = 2 * len(first & second) / max(1, len(first) + len(second))
    return closeness * trust >= 0.72 or overlap >= 0.65 or (overlap >= 0.5 and closeness >= 0.45)
