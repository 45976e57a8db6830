"""How close each candidate is to the query in meaning, seen with its neighbours, its headings and its document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dropdex.ledger import Db
from dropdex.ledger.answers import live_records
from dropdex.ledger.answers.live_records import LiveChunk
from dropdex.search.query.embedding import QueryVector
from dropdex.search.ranking.arrays import Floats, dots

_CONTEXT = np.array([1, 0.4, 0.4, 0.5], np.float32)  # The chunk, its neighbours and its headings.
_NEIGHBOUR = 0.7  # If a neighbour is closer to the query, a chunk gains this share of the difference.


class Meaning(NamedTuple):
    """Each array has a value for each candidate, from 0 for an unrelated text."""

    evidence: Floats  # Its own closeness and half its document's, for the query's wording that suits it best.
    passage: Floats
    document: Floats  # That of the file's opening, which says what the file is about.
    known: NDArray[np.bool_]  # False for a chunk that is not embedded yet.


def meaning(db: Db, index_id: int, candidates: Sequence[LiveChunk], query: QueryVector | None) -> Meaning:
    if query is None or not candidates:
        zeros = np.zeros(len(candidates), np.float32)
        return Meaning(zeros, zeros, zeros, zeros > 0)
    texts = [
        (c.text_id, c.text_before or 0, c.text_after or 0, c.heading_text or 0, c.opening_text)
        for c in candidates
    ]
    ids, places = np.unique(np.array(texts), return_inverse=True)
    places = places.reshape(len(texts), -1)
    stored = live_records.text_vectors(db, index_id, ids.tolist(), query.vector.nbytes)
    vectors = np.frombuffer(stored, "<f4").reshape(len(ids), -1)
    each = query.closeness(dots(vectors[:, None], np.array([query.vector, *query.wordings])))
    closeness = each[places, 0]
    pooled = _CONTEXT @ vectors[places[:, :4]]
    lengths = np.linalg.norm(pooled, axis=1).clip(1e-6)
    own = closeness[:, 0]
    nearby = own + _NEIGHBOUR * (closeness[:, :3].max(axis=1) - own)
    passage = (nearby + query.closeness(dots(pooled, query.vector) / lengths)) / 2
    evidence = (each[places[:, 0]] + 0.5 * each[places[:, 4]]).max(axis=1)
    return Meaning(evidence, passage, closeness[:, 4], np.count_nonzero(vectors, axis=1)[places[:, 0]] > 0)
