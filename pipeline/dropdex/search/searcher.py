"""One search, from the query to its hits and warnings."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from dropdex.errors import Problem
from dropdex.ledger import Db, Ledger, indexes, passages
from dropdex.ledger.indexes import Index
from dropdex.reports import Gap, Hit, SearchResult
from dropdex.scopes import Scopes, within
from dropdex.search import ranking
from dropdex.search.arrays import Ids, best
from dropdex.search.keywords import Keywords, prospects
from dropdex.search.meaning import Meaning, QueryEmbedder
from dropdex.search.query import Query, parse
from dropdex.search.vectors import Vectors, similarities
from dropdex.settings import Settings
from dropdex.status import gaps

_BY_KEYWORDS, _BY_VECTOR = 60, 40  # Candidates from each side.

_NO_INDEX = Gap("not_indexed", "Nothing has been indexed yet.", "Run `dropdex sync`, or start `dropdex up`.")


class Searcher:
    """Safe to share between threads and to keep: each search reads the ledger as it then is."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._ledger = ledger
        self.embedder = QueryEmbedder(settings)
        self._keywords = Keywords()
        self._vectors = Vectors(settings, ledger)

    def search(self, query: str, *, scopes: Scopes, limit: int, budget: int | None = None) -> SearchResult:
        parsed = parse(query)
        embedded_for: str | None = None
        meaning: Meaning | Problem | None = None
        while True:
            with self._ledger.snapshot() as db:
                if (index := indexes.live(db)) is None:
                    return SearchResult([], [_NO_INDEX])
                members = self._keywords.members(db, index.id, scopes, facts=False)
                if not len(members) or not parsed.words:
                    return SearchResult([], gaps(db, index.id, scopes))
                if embedded_for == index.collection:
                    usable = meaning if isinstance(meaning, Meaning) else None
                    ranked = self._rank(db, index, scopes, members, parsed, usable, limit)
                    warnings = gaps(db, index.id, scopes)
                    break
            # A hosted embedder may be slow, so no snapshot is held meanwhile, and the index may be switched.
            meaning, embedded_for = self.embedder.meaning(index, query, parsed), index.collection
        if isinstance(meaning, Problem):
            message = f"Only keywords were searched, so passages in other words are missed. {meaning.message}"
            warnings.insert(0, Gap("embedder_unavailable", message, meaning.remedy))
        if budget is not None:
            ranked = ranking.within_budget(ranked, budget)
        return SearchResult([_hit(scored) for scored in ranked], warnings)

    def _rank(
        self,
        db: Db,
        index: Index,
        scopes: Scopes,
        members: Ids,
        query: Query,
        meaning: Meaning | None,
        limit: int,
    ) -> list[ranking.Scored]:
        matches = self._keywords.matches(db, index.id, query.words, members)
        scores = prospects(matches, len(members))
        count, matched = max(limit, _BY_KEYWORDS), int(np.count_nonzero(scores))
        lists = (members[best(scores, size)] for size in (min(2 * count, matched), matched) if size)
        chosen = _distinct(db, lists, count, enough=count)
        if meaning:
            count = max(limit, _BY_VECTOR)
            total = partial(self._keywords.total, db, index.id)
            nearest = self._vectors.nearest(db, index, scopes, members, total, meaning.vector, count)
            chosen = _distinct(db, nearest, count, enough=max(limit, count // 4)) | chosen

        # The keyword table has applied the scopes by their hashes. This check does not rest on those.
        candidates = [c for c in passages.live_passages(db, [*chosen.values()]) if within(c.path, scopes)]
        ids = ranking.surroundings(candidates)
        closeness = np.zeros(ids.shape, np.float32)
        if meaning:
            closeness[ids > 0] = meaning.closeness(similarities(db, ids[ids > 0], meaning.vector))
        trust = meaning.trust if meaning else 0.0
        return ranking.rank(candidates, matches, query.fragments, closeness, trust, members, limit)


def _distinct(db: Db, lists: Iterable[Ids], count: int, enough: int) -> dict[int, int]:
    """The first live record of each text, by text id, from the first of the lists that has enough."""
    chosen: dict[int, int] = {}
    for ids in lists:
        for start in range(0, len(ids), 2 * count):
            batch = ids[start : start + 2 * count].tolist()
            texts = passages.live_texts(db, batch)
            for id in filter(texts.__contains__, batch):
                chosen.setdefault(texts[id], id)
                if len(chosen) == count:
                    return chosen
        if len(chosen) >= enough:
            break
    return chosen


def _hit(scored: ranking.Scored) -> Hit:
    passage = scored.passage
    return Hit(
        id=str(passage.id),
        text=passage.text,
        source=passage.path,
        version=passage.version[:12],
        stale=bool(passage.stale),
        page=passage.page,
        sheet=passage.sheet,
        rows=(passage.first_row, passage.last_row) if passage.first_row and passage.last_row else None,
        heading=passage.heading or None,
        score=round(scored.score, 4),
        weak=scored.weak,
    )
