"""One recall: which facts bear on the query, and in which order."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dropdex.errors import Problem, UsageError
from dropdex.facts import expiry, relevance, saved
from dropdex.facts.asking import Question
from dropdex.facts.fact import Fact, Recalled, RecallResult
from dropdex.facts.relevance import Evidence
from dropdex.ledger import Db, Ledger, facts, indexes, passages
from dropdex.reports import Gap
from dropdex.scopes import FACTS_FOLDER, Scopes
from dropdex.search.arrays import Floats, Ids
from dropdex.search.keywords import Keywords
from dropdex.search.meaning import Meaning, QueryEmbedder
from dropdex.search.query import Query, parse
from dropdex.settings import Settings
from dropdex.status import gaps

_DAY = 86_400
_MOST_SIMILAR, _COMPARED = 3, 20


@dataclass(frozen=True)
class _Comparison:
    facts: list[tuple[Fact, bool]]  # With whether each is stale.
    owners: Ids  # Each chunk's place in `facts`. Most facts are one chunk.
    evidence: list[Evidence]
    warnings: list[Gap]

    def by_fact(self, by_chunk: Floats) -> Floats:
        best = np.zeros(len(self.facts), np.float32)
        np.maximum.at(best, self.owners, by_chunk)
        return best


class Recaller:
    """Safe to share between threads. It never touches the folder, and ranks only what it may return."""

    def __init__(self, settings: Settings, ledger: Ledger, embedder: QueryEmbedder) -> None:
        self._settings, self._ledger, self._embedder = settings, ledger, embedder
        self._keywords = Keywords()

    def recall(self, question: Question) -> RecallResult:
        weights, wanted = question.weights or self._usual_weights(), set(question.categories)
        half_life = (question.half_life_days or self._settings.facts.half_life_days) * _DAY
        texts = relevance.parts(question.query)
        found = self._compare(
            texts, question.scopes, lambda fact: not wanted or not wanted.isdisjoint(fact.categories)
        )
        if not found.evidence:
            return RecallResult([], found.warnings)
        said = [found.facts[at][0].text for at in found.owners.tolist()]
        judged = [
            relevance.judge(*each, said, len(texts)) for each in zip(texts, found.evidence, strict=True)
        ]
        relevances, now, scored = found.by_fact(np.max(judged, axis=0)), time.time(), []
        for at in np.flatnonzero(relevances).tolist():
            fact = found.facts[at][0]
            recency = 0.5 ** (max(0, now - fact.time.timestamp()) / half_life)
            parts = float(relevances[at]), recency, fact.importance
            score = sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)
            scored.append((score, parts, at))
        best = [
            Recalled(
                **vars(found.facts[at][0]),
                score=round(score, 4),
                relevance=round(parts[0], 4),
                recency=round(parts[1], 4),
                stale=found.facts[at][1],
            )
            for score, parts, at in sorted(scored, reverse=True)[: question.limit]
        ]
        return RecallResult(best, found.warnings)

    def similar(self, fact: Fact) -> list[Fact]:
        """Its near duplicates in its own scope, the nearest first."""
        home = (f"{fact.scope}/{FACTS_FOLDER}",)
        found = self._compare([fact.text], home, lambda other: other.id not in (fact.id, fact.replaces))
        if not found.evidence:
            return []
        evidence = found.evidence[0]
        closeness, trust = found.by_fact(evidence.closeness), evidence.trust
        nearest = np.argsort(-closeness * trust - found.by_fact(evidence.shared()))[:_COMPARED].tolist()
        others = ((found.facts[at][0], float(closeness[at])) for at in nearest)
        return [
            other
            for other, close in others
            if relevance.is_near_duplicate(evidence.query, parse(other.text), close, trust)
        ][:_MOST_SIMILAR]

    def _usual_weights(self) -> tuple[float, float, float]:
        usual = self._settings.facts
        if not any(weights := (usual.relevance_weight, usual.recency_weight, usual.importance_weight)):
            raise UsageError("bad_settings", "All three weights under [facts] are 0.", "Raise one of them.")
        return weights

    def _compare(self, texts: list[str], scopes: Scopes, keep: Callable[[Fact], bool]) -> _Comparison:
        queries = [parse(text) for text in texts]
        embedded_for: str | None = None
        meanings: list[Meaning] | Problem = []
        while True:
            with self._ledger.snapshot() as db:
                index = indexes.live(db)
                warnings = gaps(db, index.id, scopes, True) if index else []
                if index is None or not len(self._keywords.members(db, index.id, scopes, True)):
                    return _Comparison([], np.empty(0, np.int64), [], warnings)
                if embedded_for == index.collection:
                    kept, records, owners = self._candidates(db, scopes, keep)
                    usable = [None] * len(texts) if isinstance(meanings, Problem) else meanings
                    asked = list(zip(queries, usable, strict=True)) if len(records) else []
                    evidence = self._evidence(db, index.id, records, asked)
                    break
            # A hosted embedder may be slow, so no snapshot is held meanwhile, and the index may be switched.
            meanings, embedded_for = self._embedder.meanings(index, texts, queries), index.collection
        if isinstance(meanings, Problem):
            message = f"Only keywords were compared, so facts in other words are missed. {meanings.message}"
            warnings.insert(0, Gap("embedder_unavailable", message, meanings.remedy))
        return _Comparison(kept, owners, evidence, warnings)

    def _candidates(
        self, db: Db, scopes: Scopes, keep: Callable[[Fact], bool]
    ) -> tuple[list[tuple[Fact, bool]], Ids, Ids]:
        lasts = expiry.lasting(self._settings, time.time())
        every = ((row, saved.from_row(row)) for row in facts.live(db, scopes))
        kept = [(row, fact) for row, fact in every if keep(fact) and lasts(fact)]
        places = {row.id: at for at, (row, _) in enumerate(kept)}
        chunks = [(record, places[file]) for record, file in facts.records(db, list(places))]
        records, owners = np.array(chunks, np.int64).reshape(-1, 2).T
        return [(fact, bool(row.stale)) for row, fact in kept], records, owners

    def _evidence(
        self, db: Db, index_id: int, records: Ids, asked: Sequence[tuple[Query, Meaning | None]]
    ) -> list[Evidence]:
        found, vectors = [], None
        for query, meaning in asked:
            closeness, trust = np.zeros(len(records), np.float32), 0.0
            if meaning:
                if vectors is None:
                    packed = passages.vectors(db, records.tolist(), meaning.vector.nbytes)
                    vectors = np.frombuffer(packed, "<f4").reshape(len(records), -1)
                closeness, trust = meaning.closeness(vectors @ meaning.vector), meaning.trust
            matches = self._keywords.matches(db, index_id, query.words, records)
            found.append(Evidence(query, matches, closeness, trust))
        return found
