"""One recall: which facts bear on the query, and in which order."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dropdex.errors import Problem
from dropdex.facts import expiry, relevance, saved
from dropdex.facts.asking import Question, check_weights
from dropdex.facts.fact import Fact, Recalled, RecallResult
from dropdex.ledger import Db, Ledger, facts, indexes, passages
from dropdex.reports import Gap
from dropdex.scopes import Scopes
from dropdex.search.arrays import Floats, Ids
from dropdex.search.keywords import Keywords
from dropdex.search.meaning import Meaning, QueryEmbedder
from dropdex.search.query import parse
from dropdex.settings import Settings
from dropdex.status import gaps

_DAY = 86_400


@dataclass(frozen=True)
class _Candidates:
    """Facts with their chunks. Most have one."""

    facts: list[Fact]
    stale: list[bool]
    records: Ids  # Ascending.
    owners: Ids  # Each record's place in `facts`.

    def best(self, by_record: Floats) -> Floats:
        by_fact = np.zeros(len(self.facts), np.float32)
        np.maximum.at(by_fact, self.owners, by_record)
        return by_fact

    def vectors(self, db: Db, width: int) -> Floats:
        packed = passages.vectors(db, self.records.tolist(), 4 * width)
        return np.frombuffer(packed, "<f4").reshape(-1, width)


class Recaller:
    """Safe to share between threads. It reads the ledger alone, and ranks only facts that may be returned."""

    def __init__(self, settings: Settings, ledger: Ledger, embedder: QueryEmbedder) -> None:
        self._settings, self._ledger, self._embedder = settings, ledger, embedder
        self._keywords = Keywords()

    def recall(self, question: Question) -> RecallResult:
        now, wanted = time.time(), set(question.categories)
        lasts = expiry.lasting(self._settings, now)
        parts = [(text, parse(text)) for text in relevance.parts(question.query)]
        embedded_for: str | None = None
        meanings: list[Meaning | Problem] = []
        while True:
            with self._ledger.snapshot() as db:
                if (index := indexes.live(db)) is None:
                    return RecallResult([], [])
                warnings = gaps(db, index.id, question.scopes, True)
                if embedded_for == index.collection:
                    found = _candidates(
                        db,
                        question.scopes,
                        lambda f: lasts(f) and (not wanted or bool(wanted & {*f.categories})),
                    )
                    scores = self._relevance(db, index, found, [query for _, query in parts], meanings)
                    break
                if not len(self._keywords.members(db, index.id, question.scopes, True)):
                    return RecallResult([], warnings)
            # A hosted embedder may be slow, so no snapshot is held meanwhile, and the index may be switched.
            embedded_for, meanings = index.collection, []
            for text, query in parts:
                failed = meanings and isinstance(meanings[-1], Problem)
                meanings.append(meanings[-1] if failed else self._embedder.meaning(index, text, query))
        if isinstance(problem := meanings[-1], Problem):
            message = f"Only keywords were compared, so facts in other words are missed. {problem.message}"
            warnings.insert(0, Gap("embedder_unavailable", message, problem.remedy))
        return RecallResult(self._ranked(question, found, scores, now), warnings)

    def similar(self, fact: Fact) -> list[Fact]:
        return []

    def _relevance(self, db, index, found, queries, meanings):
        best = np.zeros(len(found.records), np.float32)
        if not len(best):
            return found.best(best)
        vectors = None
        for query, meaning in zip(queries, meanings, strict=True):
            words = np.zeros_like(best)
            for match in self._keywords.matches(db, index.id, query.words, found.records):
                words[match.places] += match.weight
            closeness, trust = np.zeros_like(best), 0.0
            if isinstance(meaning, Meaning):
                vectors = found.vectors(db, len(meaning.vector)) if vectors is None else vectors
                closeness, trust = meaning.closeness(vectors @ meaning.vector), meaning.trust
            best = np.maximum(best, relevance.evidence(words.clip(max=1), closeness, trust))
        return relevance.scaled(found.best(best))

    def _ranked(self, question: Question, found: _Candidates, scores: Floats, now: float) -> list[Recalled]:
        usual = self._settings.facts
        weights = question.weights or check_weights(
            (usual.relevance_weight, usual.recency_weight, usual.importance_weight)
        )
        assert weights
        half_life = (question.half_life_days or usual.half_life_days) * _DAY
        scored = []
        for at in np.flatnonzero(scores).tolist():
            fact = found.facts[at]
            parts = (
                float(scores[at]),
                0.5 ** (max(0, now - fact.time.timestamp()) / half_life),
                fact.importance,
            )
            score = sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)
            scored.append((score, parts, at))
        return [
            Recalled(
                **vars(found.facts[at]),
                score=round(score, 4),
                relevance=round(parts[0], 4),
                recency=round(parts[1], 4),
                stale=found.stale[at],
            )
            for score, parts, at in sorted(scored, reverse=True)[: question.limit]
        ]


def _candidates(db: Db, scopes: Scopes, keep: Callable[[Fact], bool]) -> _Candidates:
    kept = [(row, fact) for row in facts.live(db, scopes) if keep(fact := saved.from_row(row))]
    places = {row.id: at for at, (row, _) in enumerate(kept)}
    pairs = facts.records(db, list(places))
    return _Candidates(
        [fact for _, fact in kept],
        [bool(row.stale) for row, _ in kept],
        np.array([record for record, _ in pairs], np.int64),
        np.array([places[file] for _, file in pairs], np.int64),
    )
