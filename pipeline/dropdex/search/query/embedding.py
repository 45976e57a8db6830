"""Embeds a query, and estimates how reliable the model is for the query's language."""

import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dropdex import embedders
from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, Problem
from dropdex.ledger.pipeline.indexes import Index
from dropdex.search.query.parsing import ParsedQuery
from dropdex.search.ranking.arrays import Floats

_OTHER_LANGUAGE, _OTHER_SCRIPT = 0.4, 0.15
_READ_CHARACTERS = 1_200  # A small model reads no more, so the vector of a longer query counts less.
# After a slow failure, skip the embedder for a while, so that not every search waits for it.
_SLOW_FAILURE_SECONDS, _COOLDOWN_SECONDS = 1.0, 10.0


@dataclass(frozen=True)
class QueryVector:
    vector: Floats
    trust: float  # The weight of vector similarity for this query, from 0 to 1.
    baseline: float  # The model's cosine for unrelated texts: about 0 for some models, 0.7 for others.
    wordings: tuple[Floats, ...] = ()  # The vectors that it is a blend of.

    def closeness(self, cosines: Floats) -> Floats:
        return np.clip((cosines - self.baseline) / (1 - self.baseline), 0, 1)


def blend(wordings: Sequence[QueryVector]) -> QueryVector:
    """One vector for several wordings of a query."""
    total = np.sum(vectors := tuple(each.vector for each in wordings), axis=0)
    return replace(wordings[0], vector=total / np.linalg.norm(total).clip(1e-6), wordings=vectors)


class QueryEmbedder:
    """Embeds queries with the index's own embedder, even if the settings now name another."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # By process id, because a forked child must not share its parent's locks and sockets. The parent's
        # embedder is kept in the child, where freeing it would wait for threads that do not exist.
        self._locks: dict[int, threading.Lock] = {}
        self._loaded: dict[int, tuple[embedders.Pin, embedders.Embedder]] = {}
        self._failed: tuple[embedders.Pin, float, Problem] | None = None

    def embed_queries(
        self, index: Index, texts: list[str], queries: list[ParsedQuery]
    ) -> list[QueryVector] | Problem:
        """Embed several queries in one call, which is one request to a hosted embedder."""
        started = time.monotonic()
        if (failed := self._failed) and failed[0] == index.pin and started < failed[1]:
            return failed[2]
        try:
            vectors = self._embedder(index.pin).embed(texts, "query")
        except DropdexError as error:
            if (now := time.monotonic()) - started > _SLOW_FAILURE_SECONDS:
                self._failed = index.pin, now + _COOLDOWN_SECONDS, error.problem
            return error.problem
        if index.probes and len(index.probes) != len(embedders.PROBES) * vectors[0].nbytes:
            return Problem(
                "embedder_mismatch",
                f"{index.pin.label} now returns vectors of a different dimension from those in the index.",
                "Restore the model, or run `dropdex reindex`.",
            )
        baseline = _baseline(index.probes)
        return [
            QueryVector(
                vector, _trust(index.pin, query) * min(1, _READ_CHARACTERS / max(len(text), 1)), baseline
            )
            for vector, query, text in zip(vectors, queries, texts, strict=True)
        ]

    def _embedder(self, pin: embedders.Pin) -> embedders.Embedder:
        pid = os.getpid()
        with self._locks.setdefault(pid, threading.Lock()):
            if pid not in self._loaded or self._loaded[pid][0] != pin:
                self._loaded[pid] = pin, embedders.load(pin, self._settings)
            return self._loaded[pid][1]


def _trust(pin: embedders.Pin, query: ParsedQuery) -> float:
    if query.english or not pin.is_english_only:
        return 1.0
    return _OTHER_LANGUAGE if query.latin else _OTHER_SCRIPT


def _baseline(probes: bytes | None) -> float:
    """The mean cosine between the probe texts, which are unrelated to each other."""
    if not probes:
        return 0.0
    vectors = np.frombuffer(probes, "<f4").reshape(len(embedders.PROBES), -1)
    cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    return float(np.clip(cosines.mean(), 0, 0.9))
