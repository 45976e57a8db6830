"""Scores candidates, and chooses among them. docs/search.md gives the reason for each kind of evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dropdex.chunking.boundaries import sentences
from dropdex.ledger.passages import Passage
from dropdex.search.arrays import Floats, Ids
from dropdex.search.keywords import Match, coverage, rarity
from dropdex.search.query import flat
from dropdex.search.terms import terms

# The weights of the evidence, each of which runs from 0 to 1.
_WORDS, _SENTENCE, _WORDING, _MEANING = 5.0, 2.0, 5.0, 7.0
_MEANING_BESIDE = 0.4  # How much of a neighbour's lead in closeness a chunk takes on.

_REPEAT_COST = 0.5  # The share of its score that a passage would lose if all of it had been shown.


@dataclass(frozen=True)
class Scored:
    passage: Passage
    score: float
    weak: bool


def surroundings(candidates: Sequence[Passage]) -> Ids:
    """Three rows of record ids: the candidates, those before and those after. 0 stands for none."""
    return np.array([(c.id, c.before or 0, c.after or 0) for c in candidates], np.int64).reshape(-1, 3).T


def rank(
    candidates: Sequence[Passage],
    matches: list[Match],
    fragments: Sequence[str],
    closeness: Floats,
    trust: float,
    members: Ids,
    count: int,
) -> list[Scored]:
    """The best candidates, best first. `closeness` has the shape of `surroundings`."""
    words = coverage(matches, members, surroundings(candidates))
    meaning = closeness[0] + _MEANING_BESIDE * (closeness.max(axis=0) - closeness[0])
    points = _WORDS * words + _WORDING * _wording(candidates, fragments)
    points += _MEANING * trust * meaning

    weights = {match.term: match.weight for match in matches}
    scored, statements = [], {}
    # Sentences are costly to look at, and seldom lift a candidate from far down.
    for at in np.argsort(-points, kind="stable")[: max(2 * count, 30)]:
        passage = candidates[at]
        statements[passage.id] = _statements(passage.text)
        total = points[at] + _SENTENCE * _best_sentence(statements[passage.id], weights)
        score = float(total / (_WORDS + _SENTENCE + _WORDING + _MEANING * trust))
        weak = _is_weak(score, float(closeness[0, at]), trust, len(members))
        scored.append(Scored(passage, score, weak))
    return sorted(_without_repeats(sorted(scored, key=_order), statements), key=_order)[:count]


def within_budget(ranked: Sequence[Scored], budget: int) -> list[Scored]:
    """The leading passages that fit whole, or the start of the first where even that does not."""
    kept: list[Scored] = []
    for scored in ranked:
        text = scored.passage.text
        if len(text) > budget:
            return kept or [replace(scored, passage=replace(scored.passage, text=text[: budget - 1] + "…"))]
        kept.append(scored)
        budget -= len(text)
    return kept


def _is_weak(score: float, closeness: float, trust: float, among: int) -> bool:
    """Whether chance could explain the hit.

    Any text is somewhat close in meaning to any other, so the bar for a score rises with the part that
    meaning has in it. Meaning alone can clear a hit too, but the more chunks, the closer one comes by luck.
    """
    return score < 0.26 + 0.1 * trust and closeness * trust < min(0.6, 0.22 + 0.04 * math.log(among))


def _wording(candidates: Sequence[Passage], fragments: Sequence[str]) -> Floats:
    """The share of the query's fragments in each candidate. Those that tell candidates apart count more."""
    if not fragments:
        return np.zeros(len(candidates), np.float32)
    texts = [flat(candidate.text) for candidate in candidates]
    held = np.array([[fragment in text for text in texts] for fragment in fragments], np.float32)
    weights = np.array([rarity(holders, len(texts)) for holders in held.sum(axis=1).tolist()], np.float32)
    return weights @ held / float(weights.sum())


def _best_sentence(statements: list[str], weights: dict[str, float]) -> float:
    shares = (sum(weights[term] for term in weights.keys() & terms(unit)) for unit in statements)
    return min(1.0, max(shares, default=0.0))


def _statements(text: str) -> list[str]:
    """Sentences, and rows or other lines."""
    return [sentence for line in text.splitlines() for _, sentence in sentences(line)]


def _without_repeats(ranked: Sequence[Scored], by_id: dict[int, list[str]]) -> list[Scored]:
    """Leave out a passage that says nothing new, and mark one down by how much of it has been said."""
    shown: set[str] = set()
    kept = []
    for scored in ranked:
        statements = {" ".join(statement.split()) for statement in by_id[scored.passage.id]}
        if not statements <= shown:
            repeated = sum(map(len, statements & shown)) / max(1, sum(map(len, statements)))
            kept.append(replace(scored, score=scored.score * (1 - _REPEAT_COST * repeated)))
            shown |= statements
    return kept


def _order(scored: Scored) -> tuple[float, int, int, str]:
    passage = scored.passage
    return -round(scored.score, 6), passage.stale, len(passage.text), passage.path
