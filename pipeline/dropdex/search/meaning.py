"""A query's vector, and how far the embedder's word on it can be taken."""

import re
import threading
import time
from dataclasses import dataclass

import numpy as np

from dropdex import embedders
from dropdex.embedders.pin import DEFAULT
from dropdex.errors import DropdexError, Problem
from dropdex.ledger.indexes import Index
from dropdex.search.arrays import Floats
from dropdex.search.query import Query
from dropdex.settings import Settings

# Models that were trained on English alone. To them any two texts in another script look alike.
_ENGLISH_MODEL = re.compile(
    r"(all|multi-qa|msmarco)-(minilm|mpnet|distil)|[-_]en(\b|_)|english|(?<!multilingual-)e5-(small|base|large)",
    re.IGNORECASE,
)
_OTHER_LANGUAGE, _OTHER_SCRIPT = 0.4, 0.15
_SLOW, _REST = 1.0, 10.0  # Seconds. An embedder that is slow to fail is left alone for a while.


@dataclass(frozen=True)
class Meaning:
    vector: Floats
    trust: float  # From 0 to 1.
    floor: float  # The cosine that this model gives unrelated texts: about 0 for some, 0.7 for others.

    def closeness(self, cosines: Floats) -> Floats:
        return np.clip((cosines - self.floor) / (1 - self.floor), 0, 1)


class QueryEmbedder:
    """Embeds with the embedder of whichever index it is given, whatever the settings name."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._loaded: tuple[embedders.Pin, embedders.Embedder] | None = None
        self._failed: tuple[embedders.Pin, float, Problem] | None = None

    def meaning(self, index: Index, text: str, query: Query) -> Meaning | Problem:
        found = self.meanings(index, [text], [query])
        return found if isinstance(found, Problem) else found[0]

    def meanings(self, index: Index, texts: list[str], queries: list[Query]) -> list[Meaning] | Problem:
        """Several at once, which costs a hosted embedder one request."""
        started = time.monotonic()
        if (failed := self._failed) and failed[0] == index.pin and started < failed[1]:
            return failed[2]
        try:
            vectors = self._embedder(index.pin).embed(texts, "query")
        except DropdexError as error:
            if (now := time.monotonic()) - started > _SLOW:
                self._failed = index.pin, now + _REST, error.problem
            return error.problem
        if index.probes and len(index.probes) != len(embedders.PROBES) * vectors[0].nbytes:
            return Problem(
                "embedder_mismatch",
                f"{index.pin.label} now gives vectors of another size than those of the index.",
                "Restore the model, or run `dropdex reindex`.",
            )
        floor = _floor(index.probes)
        return [Meaning(v, _trust(index.pin, q), floor) for v, q in zip(vectors, queries, strict=True)]

    def _embedder(self, pin: embedders.Pin) -> embedders.Embedder:
        with self._lock:
            if self._loaded is None or self._loaded[0] != pin:
                self._loaded = pin, embedders.load(pin, self._settings)
            return self._loaded[1]


def _trust(pin: embedders.Pin, query: Query) -> float:
    # The default model may come from a folder of any name, and is then known by its vocabulary.
    if query.english or not (pin.tokenizer == DEFAULT.tokenizer or _ENGLISH_MODEL.search(pin.model)):
        return 1.0
    return _OTHER_LANGUAGE if query.latin else _OTHER_SCRIPT


def _floor(probes: bytes | None) -> float:
    """The probe texts have nothing to do with each other, so their cosines show where unrelated lies."""
    if not probes:
        return 0.0
    vectors = np.frombuffer(probes, "<f4").reshape(len(embedders.PROBES), -1)
    cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    return float(np.clip(cosines.mean(), 0, 0.9))
