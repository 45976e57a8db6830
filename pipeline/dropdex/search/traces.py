"""What each query of a search found. The result itself mixes their hits."""

from collections.abc import Sequence
from typing import NamedTuple

from dropdex.model.results.reports import Hit
from dropdex.search.query.embedding import QueryVector
from dropdex.search.ranking.ranker import Ranking


class Trace(NamedTuple):
    query: str
    # A hit of each, this query's score, and whether it is weak.
    files: Sequence[tuple[Hit, float, bool]] = ()
    unknown: Sequence[str] = ()  # A sentence for each name that no file has.
    vector: QueryVector | None = None
    embedder: str = ""


def trace(
    query: str, ranking: Ranking, hits: Sequence[Hit], vector: QueryVector | None, embedder: str
) -> Trace:
    returned = {hit.source: hit for hit in hits}
    files: dict[str, tuple[Hit, float, bool]] = {}
    for each in ranking.scored:
        if hit := returned.get(each.chunk.path):
            _, score, weak = files.get(hit.source, (hit, each.score, True))
            files[hit.source] = hit, score, weak and each.weak
    return Trace(query, [*files.values()], ranking.unknown, vector, embedder)
