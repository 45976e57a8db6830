"""How far a fact bears on a query, and whether it does at all."""

import numpy as np

from dropdex.search.arrays import Floats


def parts(query: str) -> list[str]:
    return [query]


def evidence(words: Floats, closeness: Floats, trust: float) -> Floats:
    related = (words > 0.3) | (closeness * trust > 0.25)
    return np.where(related, (words + trust * closeness) / (1 + trust), 0).astype(np.float32)


def scaled(evidence: Floats) -> Floats:
    return evidence / max(0.01, float(evidence.max(initial=0)))
