"""Finds and ranks the facts that are relevant to a query."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from dropdex.config.settings import Settings
from dropdex.errors import Problem, UsageError
from dropdex.facts import expiry, files, relevance
from dropdex.facts.relevance import ChunkScores
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger
from dropdex.ledger.answers import facts, live_records
from dropdex.ledger.forks import no_fork
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.scopes import FACTS_FOLDER, Scopes
from dropdex.model.results.facts import Fact, Recalled, RecallResult
from dropdex.model.results.reports import Gap
from dropdex.model.validation import RecallQuery
from dropdex.search.query.embedding import QueryEmbedder, QueryVector
from dropdex.search.query.parsing import ParsedQuery, parse
from dropdex.search.ranking.arrays import Floats, Ids
from dropdex.search.ranking.keywords import Keywords
from dropdex.search.warnings.gaps import gaps

F = TypeVar("F", bound=Fact)

_SECONDS_PER_DAY = 86_400
_MAX_SIMILAR, _MAX_COMPARED = 3, 20


@dataclass(frozen=True)
class _Comparison:
    facts: list[tuple[Fact, bool]]  # (fact, is stale)
    fact_indexes: Ids  # For each chunk, its fact's index in `facts`. Most facts have one chunk.
    scores: list[ChunkScores]

    def by_fact(self, by_chunk: Floats) -> Floats:
        best = np.zeros(len(self.facts), np.float32)
        np.maximum.at(best, self.fact_indexes, by_chunk)
        return best


class Recaller:
    """Thread-safe. It filters facts before it ranks them."""

    def __init__(
        self, settings: Settings, ledger: Ledger, embedder: QueryEmbedder, freshness: Freshness
    ) -> None:
        self._settings, self._ledger, self._embedder, self._freshness = settings, ledger, embedder, freshness
        self._keywords = Keywords()

    def recall(self, request: RecallQuery) -> RecallResult:
        weights, wanted = request.weights or self._default_weights(), set(request.categories)
        half_life = (request.half_life_days or self._settings.facts.half_life_days) * _SECONDS_PER_DAY
        with no_fork():  # Stemming takes a lock.
            texts = relevance.parts(request.query)

        def keep(fact: Fact) -> bool:
            return not (wanted and wanted.isdisjoint(fact.categories))

        choose = partial(_best, texts, weights, half_life, request.limit)
        return RecallResult(*self._choose(texts, request.scopes, keep, choose))

    def similar(self, fact: Fact) -> list[Fact]:
        """Return the fact's near duplicates in the same scope, most similar first."""
        folder = (f"{fact.scope}/{FACTS_FOLDER}",)
        own_ids = fact.id, fact.replaces
        duplicates, _ = self._choose([fact.text], folder, lambda other: other.id not in own_ids, _duplicates)
        return duplicates

    def _default_weights(self) -> tuple[float, float, float]:
        defaults = self._settings.facts
        weights = defaults.relevance_weight, defaults.recency_weight, defaults.importance_weight
        if not any(weights):
            raise UsageError("bad_settings", "All three weights under [facts] are 0.", "Raise one of them.")
        return weights

    def _choose(
        self,
        texts: list[str],
        scopes: Scopes,
        keep: Callable[[Fact], bool],
        choose: Callable[[_Comparison], list[F]],
    ) -> tuple[list[F], list[Gap]]:
        """Compare the texts with the facts in the scopes, and choose among those whose files are unchanged."""
        with no_fork():
            queries = [parse(text) for text in texts]

        def attempt(
            collection: str, vectors: Sequence[QueryVector | None], db: Db, findings: Findings
        ) -> tuple[list[F] | None, list[str]]:
            if (index := indexes.active(db)[0]).collection != collection:  # A reindex has just finished.
                return None, []
            kept, records, fact_indexes = self._candidates(db, scopes, keep, findings)
            if not len(records):
                return [], []
            scores = self._score_chunks(db, index.id, records, list(zip(queries, vectors, strict=True)))
            chosen = choose(_Comparison(kept, fact_indexes, scores))
            return chosen, [fact.path for fact in chosen]

        while True:
            with self._ledger.snapshot() as db:
                index = indexes.live(db)
                if index is None or not len(self._keywords.members(db, index.id, scopes, True)):
                    return [], gaps(db, index.id if index else None, scopes, True)
            embedded = self._embedder.embed_queries(index, texts, queries)  # A hosted model can be slow.
            vectors = [None] * len(texts) if isinstance(embedded, Problem) else embedded
            with self._freshness.checked(scopes, partial(attempt, index.collection, vectors)) as checked:
                db, chosen, findings = checked
                if chosen is not None:
                    warnings = findings.added_to(gaps(db, index.id, scopes, True), scopes, facts=True)
                    break
        if isinstance(embedded, Problem):
            message = f"Only keywords were compared, so some facts may be missed. {embedded.message}"
            warnings.insert(0, Gap("embedder_unavailable", message, embedded.remedy))
        return chosen, warnings

    def _candidates(
        self, db: Db, scopes: Scopes, keep: Callable[[Fact], bool], findings: Findings
    ) -> tuple[list[tuple[Fact, bool]], Ids, Ids]:
        is_active = expiry.active_filter(self._settings, time.time())
        rows = (row for row in facts.live(db, scopes) if not findings.withholds(row.path))
        kept = [(row, fact) for row in rows if keep(fact := files.from_row(row)) and is_active(fact)]
        positions = {row.id: position for position, (row, _) in enumerate(kept)}
        chunks = [(record, positions[file]) for record, file in facts.records(db, list(positions))]
        records, fact_indexes = np.array(chunks, np.int64).reshape(-1, 2).T
        return [(fact, bool(row.stale)) for row, fact in kept], records, fact_indexes

    def _score_chunks(
        self,
        db: Db,
        index_id: int,
        records: Ids,
        query_pairs: Sequence[tuple[ParsedQuery, QueryVector | None]],
    ) -> list[ChunkScores]:
        found, vectors = [], None
        for query, query_vector in query_pairs:
            closeness, trust = np.zeros(len(records), np.float32), 0.0
            if query_vector:
                if vectors is None:
                    packed = live_records.vectors(db, records.tolist(), query_vector.vector.nbytes)
                    vectors = np.frombuffer(packed, "<f4").reshape(len(records), -1)
                closeness, trust = query_vector.closeness(vectors @ query_vector.vector), query_vector.trust
            matches = self._keywords.matches(db, index_id, query.words, records)
            found.append(ChunkScores(query, matches, closeness, trust))
        return found


def _best(
    texts: list[str], weights: Sequence[float], half_life: float, limit: int, found: _Comparison
) -> list[Recalled]:
    fact_texts = [found.facts[position][0].text for position in found.fact_indexes.tolist()]
    relevances = found.by_fact(relevance.score_chunks(texts, found.scores, fact_texts))
    now, scored = time.time(), []
    for position in np.flatnonzero(relevances).tolist():
        fact = found.facts[position][0]
        recency = 0.5 ** (max(0, now - fact.time.timestamp()) / half_life)
        parts = float(relevances[position]), recency, fact.importance
        score = sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)
        scored.append((score, parts, position))
    return [
        Recalled(
            **vars(found.facts[position][0]),
            score=round(score, 4),
            relevance=round(parts[0], 4),
            recency=round(parts[1], 4),
            stale=found.facts[position][1],
        )
        for score, parts, position in sorted(scored, reverse=True)[:limit]
    ]


def _duplicates(found: _Comparison) -> list[Fact]:
    scores = found.scores[0]
    closeness, trust = found.by_fact(scores.closeness), scores.trust
    nearest = np.argsort(-closeness * trust - found.by_fact(scores.word_share()))[:_MAX_COMPARED].tolist()
    others = ((found.facts[position][0], float(closeness[position])) for position in nearest)
    is_duplicate = partial(relevance.is_near_duplicate, scores.query, trust=trust)
    return [other for other, close in others if is_duplicate(parse(other.text), close)][:_MAX_SIMILAR]
