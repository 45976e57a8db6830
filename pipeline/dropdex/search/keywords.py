"""Which records in the scopes hold the query's terms, and what each term is worth there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dropdex.ledger import Db, passages
from dropdex.scopes import Scopes, within
from dropdex.search.arrays import Floats, Ids, Recent, locate, shared
from dropdex.search.terms import Word

# What a term counts for in the chunk before or after: a passage often goes on about what the last one named.
_BEFORE, _AFTER = 0.8, 0.5

_UNSEEN = 20  # Chunks imagined beside the real ones, so that rarity means something in an index of three.
_MOST_WORDS = 12  # No passage holds all of a long query. This many of its rarest words count as all of it.
_MOST_TERMS = 256
_BULK = 200  # Chunks.


@dataclass(frozen=True)
class Match:
    term: str
    weight: float  # Its share of the query.
    places: Ids  # Among the members.


class Keywords:
    """Reads the keyword table. What it keeps is filed under the table's stamp, so is never out of date."""

    def __init__(self) -> None:
        self._recent: Recent[Ids] = Recent(32 << 20)

    def members(self, db: Db, index_id: int, scopes: Scopes, facts: bool) -> Ids:
        """The records in the scopes, less those of large files that cannot answer yet and would bury them."""
        ids = self._under(db, index_id, scopes or [None], facts)
        if arriving := [path for path in passages.arriving(db, index_id, _BULK) if within(path, scopes)]:
            return ids[~locate(ids, self._under(db, index_id, arriving, facts))[0]]
        return ids

    def total(self, db: Db, index_id: int) -> int:
        return sum(len(self._under(db, index_id, [None], facts)) for facts in (False, True))

    def matches(self, db: Db, index_id: int, words: list[Word], members: Ids) -> list[Match]:
        """Rarity is judged among the members alone, so no score depends on files outside the scopes."""
        stamp = passages.stamp(db, index_id)
        terms = dict.fromkeys(term for word in words for term in word)
        holders = [self._holders(db, index_id, stamp, term) for term in terms]
        found = dict(zip(terms, shared(holders, members), strict=True))
        weights: dict[str, float] = {}
        worths = []
        for word in words:
            shares = {t: rarity(len(found[t]), len(members)) / len(word) for t in word if t not in weights}
            worths.append(sum(shares.values()))
            weights |= shares
        whole = sum(sorted(worths)[-_MOST_WORDS:])
        held = sorted((term for term in found if len(found[term])), key=lambda term: -weights[term])
        return [Match(term, weights[term] / whole, found[term]) for term in held[:_MOST_TERMS]]

    def _under(self, db: Db, index_id: int, scopes: Sequence[str | None], facts: bool) -> Ids:
        stamp = passages.stamp(db, index_id)
        each = [self._holders(db, index_id, stamp, passages.scope_term(scope, facts)) for scope in scopes]
        return each[0] if len(each) == 1 else np.sort(np.concatenate(each))

    def _holders(self, db: Db, index_id: int, stamp: str, term: str) -> Ids:
        ids = self._recent.get((stamp, term))
        if ids is None:
            ids = np.sort(
                np.fromstring(passages.holders(db, index_id, term), np.int64, sep=","), kind="stable"
            )
            self._recent.put((stamp, term), ids, ids.nbytes)
        return ids


def rarity(holders: int, among: int) -> float:
    return math.log((among + _UNSEEN) / max(holders, 1))


def coverage(matches: list[Match], members: Ids, around: Ids) -> Floats:
    """The share of the query that each chunk holds. `around` has its id, the one before and the one after."""
    inside, places = locate(around.ravel(), members)
    reach = inside.reshape(around.shape) * np.array([[1], [_BEFORE], [_AFTER]], np.float32)
    shares = np.zeros(around.shape[1], np.float32)
    for match in matches:
        shares += match.weight * (locate(places, match.places)[0].reshape(around.shape) * reach).max(axis=0)
    return shares.clip(max=1)


def prospects(matches: list[Match], members: int) -> Floats:
    """A first score for every member. Records are numbered in reading order, which stands in for it here."""
    scores = np.zeros(members + 2, np.float32)
    for match in matches:
        places = match.places + 1
        credit = np.zeros_like(scores)
        credit[places - 1] = _AFTER * match.weight / 2
        credit[places + 1] = _BEFORE * match.weight / 2
        credit[places] = match.weight
        scores += credit
    return scores[1:-1]
