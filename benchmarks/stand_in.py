"""A custom embedder that takes almost no time, so that a row measures the rest of the pipeline.

It is copied into a project. Queries run the real model, so search times are realistic.
"""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dropdex import embedders
from dropdex.config.settings import Settings

# Real vectors vary in few of their 384 dimensions. Plain noise would make Chroma's index much slower.
_BASIS = np.random.default_rng(0).standard_normal((32, 384), np.float32)


class StandIn:
    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        digests = b"".join(hashlib.sha256(text.encode()).digest() for text in texts)
        return np.frombuffer(digests, np.int8).reshape(-1, 32).astype(np.float32) @ _BASIS

    def embed_query(self, texts: list[str]) -> NDArray[np.float32]:
        return _model().embed(texts, "query")


@cache
def _model() -> embedders.Embedder:
    settings = Settings(Path())
    return embedders.load(embedders.describe(settings), settings)
