"""Finds and ranks the facts that are relevant to a query."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dropdex.config.settings import Settings
from dropdex.errors import Problem, UsageError
from dropdex.facts import expiry, files, relevance
from dropdex.facts.relevance import ChunkScores
from dropdex.ledger import Db, Ledger, facts, indexes, retrieval
from dropdex.ledger.forks import no_fork
from dropdex.model.facts import Fact, Recalled, RecallResult
from dropdex.model.reports import Gap
from dropdex.model.scopes import FACTS_FOLDER, Scopes
from dropdex.model.validation import RecallQuery
from dropdex.search.arrays import Floats, Ids
from dropdex.search.gaps import gaps
from dropdex.search.keywords import Keywords
from dropdex.search.query import Query, parse
from dropdex.search.query_vector import QueryEmbedder, QueryVector

_SECONDS_PER_DAY = 86_400
_MAX_SIMILAR, _MAX_COMPARED = 3, 20


@dataclass(frozen=True)
class _Comparison:
    facts: list[tuple[Fact, bool]]  # (fact, is stale)
    fact_indexes: Ids  # For each chunk, its fact's index in `facts`. Most facts have one chunk.
    scores: list[ChunkScores]
    warnings: list[Gap]

    def by_fact(self, by_chunk: Floats) -> Floats:
        best = np.zeros(len(self.facts), np.float32)
        np.maximum.at(best, self.fact_indexes, by_chunk)
        return best


class Recaller:
    """Thread-safe. It never accesses the knowledge folder, and filters facts before it ranks them."""

    def __init__(self, settings: Settings, ledger: Ledger, embedder: QueryEmbedder) -> None:
        self._settings, self._ledger, self._embedder = settings, ledger, embedder
        self._keywords = Keywords()

    def recall(self, request: RecallQuery) -> RecallResult:
        weights, wanted = request.weights or self._default_weights(), set(request.categories)
        half_life = (request.half_life_days or self._settings.facts.half_life_days) * _SECONDS_PER_DAY
        with no_fork():  # Stemming takes a lock.
            texts, scopes = relevance.parts(request.query), request.scopes
        found = self._compare(texts, scopes, lambda f: not (wanted and wanted.isdisjoint(f.categories)))
        if not found.scores:
            return RecallResult([], found.warnings)
        fact_texts = [found.facts[position][0].text for position in found.fact_indexes.tolist()]
        with no_fork():
            part_scores = [
                relevance.score_chunks(*each, fact_texts, len(texts))
                for each in zip(texts, found.scores, strict=True)
            ]
        relevances, now, scored = found.by_fact(np.max(part_scores, axis=0)), time.time(), []
        for position in np.flatnonzero(relevances).tolist():
            fact = found.facts[position][0]
            recency = 0.5 ** (max(0, now - fact.time.timestamp()) / half_life)
            parts = float(relevances[position]), recency, fact.importance
            score = sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)
            scored.append((score, parts, position))
        best = [
            Recalled(
                **vars(found.facts[position][0]),
                score=round(score, 4),
                relevance=round(parts[0], 4),
                recency=round(parts[1], 4),
                stale=found.facts[position][1],
            )
            for score, parts, position in sorted(scored, reverse=True)[: request.limit]
        ]
        return RecallResult(best, found.warnings)

    def similar(self, fact: Fact) -> list[Fact]:
        """Return the fact's near duplicates in the same scope, most similar first."""
        folder = (f"{fact.scope}/{FACTS_FOLDER}",)
        found = self._compare([fact.text], folder, lambda other: other.id not in (fact.id, fact.replaces))
        if not found.scores:
            return []
        scores = found.scores[0]
        closeness, trust = found.by_fact(scores.closeness), scores.trust
        nearest = np.argsort(-closeness * trust - found.by_fact(scores.word_share()))[:_MAX_COMPARED].tolist()
        others = ((found.facts[position][0], float(closeness[position])) for position in nearest)
        is_duplicate = partial(relevance.is_near_duplicate, scores.query, trust=trust)
        with no_fork():
            return [other for other, close in others if is_duplicate(parse(other.text), close)][:_MAX_SIMILAR]

    def _default_weights(self) -> tuple[float, float, float]:
        defaults = self._settings.facts
        weights = defaults.relevance_weight, defaults.recency_weight, defaults.importance_weight
        if not any(weights):
            raise UsageError("bad_settings", "All three weights under [facts] are 0.", "Raise one of them.")
        return weights

    def _compare(self, texts: list[str], scopes: Scopes, keep: Callable[[Fact], bool]) -> _Comparison:
        with no_fork():
            queries = [parse(text) for text in texts]
        embedded_for: str | None = None
        query_vectors: list[QueryVector] | Problem = []
        while True:
            with self._ledger.snapshot() as db:
                index = indexes.live(db)
                warnings = gaps(db, index.id if index else None, scopes, True)
                if index is None or not len(self._keywords.members(db, index.id, scopes, True)):
                    return _Comparison([], np.empty(0, np.int64), [], warnings)
                if embedded_for == index.collection:
                    kept, records, fact_indexes = self._candidates(db, scopes, keep)
                    usable = [None] * len(texts) if isinstance(query_vectors, Problem) else query_vectors
                    query_pairs = list(zip(queries, usable, strict=True)) if len(records) else []
                    scores = self._score_chunks(db, index.id, records, query_pairs)
                    break
            # Embed outside the snapshot, as a hosted model can be slow. Repeat if the live index changed.
            query_vectors, embedded_for = (
                self._embedder.embed_queries(index, texts, queries),
                index.collection,
            )
        if isinstance(query_vectors, Problem):
            message = f"Only keywords were compared, so some facts may be missed. {query_vectors.message}"
            warnings.insert(0, Gap("embedder_unavailable", message, query_vectors.remedy))
        return _Comparison(kept, fact_indexes, scores, warnings)

    def _candidates(
        self, db: Db, scopes: Scopes, keep: Callable[[Fact], bool]
    ) -> tuple[list[tuple[Fact, bool]], Ids, Ids]:
        is_active = expiry.active_filter(self._settings, time.time())
        all_facts = ((row, files.from_row(row)) for row in facts.live(db, scopes))
        kept = [(row, fact) for row, fact in all_facts if keep(fact) and is_active(fact)]
        positions = {row.id: position for position, (row, _) in enumerate(kept)}
        chunks = [(record, positions[file]) for record, file in facts.records(db, list(positions))]
        records, fact_indexes = np.array(chunks, np.int64).reshape(-1, 2).T
        return [(fact, bool(row.stale)) for row, fact in kept], records, fact_indexes

    def _score_chunks(
        self, db: Db, index_id: int, records: Ids, query_pairs: Sequence[tuple[Query, QueryVector | None]]
    ) -> list[ChunkScores]:
        found, vectors = [], None
        for query, query_vector in query_pairs:
            closeness, trust = np.zeros(len(records), np.float32), 0.0
            if query_vector:
                if vectors is None:
                    packed = retrieval.vectors(db, records.tolist(), query_vector.vector.nbytes)
                    vectors = np.frombuffer(packed, "<f4").reshape(len(records), -1)
                closeness, trust = query_vector.closeness(vectors @ query_vector.vector), query_vector.trust
            matches = self._keywords.matches(db, index_id, query.words, records)
            found.append(ChunkScores(query, matches, closeness, trust))
        return found
