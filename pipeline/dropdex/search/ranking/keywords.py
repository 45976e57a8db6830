"""Keyword search: finds the records in the scopes that contain the query's terms, and weights the terms."""

import math
import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached

from dropdex.ledger import Db
from dropdex.ledger.answers import live_records
from dropdex.ledger.answers.coverage import scopes_without
from dropdex.ledger.pipeline import keywords, postings
from dropdex.model.paths.scopes import Scopes, within
from dropdex.search.ranking.arrays import CACHE_ENTRY_BYTES, Floats, Ids, common_positions, locate
from dropdex.text.stopwords import REQUEST_WORDS
from dropdex.text.terms import Word, words

# The weight of a term found in a neighbouring chunk. A passage often continues the previous one's subject.
_PREVIOUS_CHUNK_WEIGHT, _NEXT_CHUNK_WEIGHT = 0.8, 0.5
# When candidates are picked, a neighbour's term counts half of that.
_OWN_CREDIT, _AFTER_CREDIT, _BEFORE_CREDIT = 20, 8, 5
_MAX_SCORE = 2**16 - 1
_SPARSE = 100  # A term is sparse if fewer than one in so many members hold it.

_IDF_SMOOTHING = 20  # Added to the number of chunks, so that IDF is useful in a very small index.
_MAX_WORDS = 12  # No passage contains all of a long query, so its 12 rarest words count as a full match.
_MAX_TERMS = 256
_REQUESTS = frozenset(words(REQUEST_WORDS))
_LIGHT = 0.3  # The weight of a word of request, or of a document's name.
_SAMPLE = 20  # In records.
# A file with more chunks is left out of searches until its first version is complete.
_LARGE_FILE_CHUNKS = 200


@dataclass(frozen=True)
class Match:
    term: str
    weight: float  # The term's share of the query's total weight.
    places: Ids  # Positions in `members` of the records that contain the term.


class Keywords:
    """Reads the keyword table. Cache keys include the table's change stamp, so entries are never stale."""

    def __init__(self) -> None:
        self._postings = cached(
            LRUCache(64 << 20, getsizeof=lambda ids: ids.nbytes + CACHE_ENTRY_BYTES),
            key=lambda db, index_id, stamp, term: (stamp, term),
            lock=threading.Lock(),
        )(_read_postings)

    def members(self, db: Db, index_id: int, scopes: Scopes, facts: bool) -> Ids:
        """The sorted ids of the records in the scopes, called "members" throughout this package.

        Large files that are still being indexed are left out. Their records cannot be returned yet, and would
        crowd out the other candidates.
        """
        if scopes == ():  # A filter left no file.
            return np.empty(0, np.int64)
        wanted: Sequence[str | None] = scopes or [None]
        # Ruling out an empty scope is far cheaper than a keyword query for it.
        if scopes and len(scopes) > 1:
            empty = set(scopes_without(db, index_id, scopes, skipped=True, facts=True))
            wanted = [scope for scope in scopes if scope not in empty] or scopes[:1]
        ids = self._ids_in_scopes(db, index_id, wanted, facts)
        large_files = keywords.arriving(db, index_id, _LARGE_FILE_CHUNKS)
        if arriving := [path for path in large_files if within(path, scopes)]:
            return ids[~locate(ids, self._ids_in_scopes(db, index_id, arriving, facts))[0]]
        return ids

    def total(self, db: Db, index_id: int) -> int:
        """How many records have a vector, or will."""
        every = sum(len(self._ids_in_scopes(db, index_id, [None], facts)) for facts in (False, True))
        return every - len(self._postings(db, index_id, keywords.stamp(db, index_id), keywords.FIGURES))

    def by_kind(self, db: Db, index_id: int, members: Ids, scores: Floats) -> list[tuple[Ids, Floats, Ids]]:
        """Text, and then the later rows of tables: each with its scores, and those of its members that get vectors."""
        stamp = keywords.stamp(db, index_id)
        rows, figures = (
            self._postings(db, index_id, stamp, term) for term in (keywords.ROWS, keywords.FIGURES)
        )
        if not len(rows):
            return [(members, scores, members)]
        is_row = np.isin(members, rows, assume_unique=True)
        text, rows = members[~is_row], members[is_row]
        embedded = np.setdiff1d(rows, figures, assume_unique=True)
        return [(text, scores[~is_row], text), (rows, scores[is_row], embedded)]

    def matches(
        self,
        db: Db,
        index_id: int,
        words: list[Word],
        members: Ids,
        named: Ids | None = None,
        light: Collection[Word] = (),
    ) -> list[Match]:
        """Weight each term by its IDF among the members, so that files outside the scopes affect no score.

        If the query names documents, `named` has their records, and the IDF is that among them.
        `light` are the words that name them.
        """
        stamp = keywords.stamp(db, index_id)
        terms = dict.fromkeys(term for word in words for term in word)
        holders = [self._postings(db, index_id, stamp, term) for term in terms]
        found = dict(zip(terms, common_positions(holders, members), strict=True))
        counted = found if named is None else dict(zip(terms, common_positions(holders, named), strict=True))
        total = len(members if named is None else named)
        weights: dict[str, float] = {}
        word_weights = []
        for word in words:
            part = (_LIGHT if word in _REQUESTS or word in light else 1) / len(word)
            shares = {t: idf(len(counted[t]), total) * part for t in word if t not in weights}
            word_weights.append(sum(shares.values()))
            weights |= shares
        query_weight = sum(sorted(word_weights)[-_MAX_WORDS:])
        matched = sorted((term for term in found if len(found[term])), key=lambda term: -weights[term])
        return [Match(term, weights[term] / query_weight, found[term]) for term in matched[:_MAX_TERMS]]

    def holding(
        self, db: Db, index_id: int, terms: Iterable[str], members: Ids, count: int = _SAMPLE
    ) -> list[int]:
        """A sample of the members that hold all the terms, and that answer."""
        stamp = keywords.stamp(db, index_id)
        rarest, *others = sorted([members, *(self._postings(db, index_id, stamp, t) for t in terms)], key=len)
        found: list[int] = []
        start, step = 0, count
        while start < len(rarest) and not found:  # A common word is found in the first step.
            ids = rarest[start : start + step]
            for other in others:
                ids = ids[locate(ids, other)[0]]
            found += live_records.live_texts(db, ids.tolist())
            start, step = start + step, 4 * step
        return found[:count]

    def _ids_in_scopes(self, db: Db, index_id: int, scopes: Sequence[str | None], facts: bool) -> Ids:
        stamp = keywords.stamp(db, index_id)
        each = [self._postings(db, index_id, stamp, keywords.scope_term(scope, facts)) for scope in scopes]
        return each[0] if len(each) == 1 else np.sort(np.concatenate(each))


def _read_postings(db: Db, index_id: int, stamp: str, term: str) -> Ids:
    """The sorted ids of the records that contain the term. `stamp` serves only as part of the cache key."""

    def unpacked(*bounds: int) -> Ids:
        ids = np.fromstring(keywords.holders(db, index_id, term, *bounds), np.int64, sep=",")
        return np.sort(ids, kind="stable")

    parts, done = [], 0
    for start, offsets in postings.get(db, index_id, term).items():
        if done < start:
            parts.append(unpacked(done, start))
        parts.append(np.add(np.frombuffer(offsets, "<u2"), start, dtype=np.int64))
        done = start + postings.RANGE
    return np.concatenate([*parts, unpacked(done)])


def idf(holders: int, total: int) -> float:
    return math.log((total + _IDF_SMOOTHING) / max(holders, 1))


def coverage(matches: list[Match], members: Ids, neighbours: Ids) -> Floats:
    """The share of the query that each chunk contains. `neighbours` has rows of chunks, previous and next ones."""
    inside, places = locate(neighbours.ravel(), members)
    weights = np.array([[1], [_PREVIOUS_CHUNK_WEIGHT], [_NEXT_CHUNK_WEIGHT]], np.float32)
    weights = inside.reshape(neighbours.shape) * weights
    shares = np.zeros(neighbours.shape[1], np.float32)
    for match in matches:
        contains = locate(places, match.places)[0].reshape(neighbours.shape)
        shares += match.weight * (contains * weights).max(axis=0)
    return shares.clip(max=1)


def initial_scores(matches: list[Match], members: int) -> Floats:
    """A cheap score for every member, to pick candidates. It assumes that adjacent ids are adjacent chunks."""
    # Whole numbers of two bytes make a pass over a million members several times as fast as floats do.
    scale = (_MAX_SCORE // _OWN_CREDIT - len(matches)) / (sum(match.weight for match in matches) or 1)
    scores, credit, spread = np.zeros((3, members + 2), np.uint16)
    for match in matches:
        places, unit = match.places, math.ceil(match.weight * scale)
        if _SPARSE * len(places) < members:  # Then a pass over all the members would be most of the work.
            touched = np.concatenate([places, places + 1, places + 2])
            credit[places], credit[places + 2] = unit * _BEFORE_CREDIT, unit * _AFTER_CREDIT
            credit[places + 1] = unit * _OWN_CREDIT
            scores[touched] += credit[touched]
            credit[touched] = 0
        else:
            credit[1:][places] = unit
            np.maximum(credit[2:] * _BEFORE_CREDIT, credit[:-2] * _AFTER_CREDIT, out=spread[1:-1])
            credit *= _OWN_CREDIT
            scores += np.maximum(credit, spread, out=spread)
            credit[:] = 0
    return scores[1:-1].astype(np.float32)
