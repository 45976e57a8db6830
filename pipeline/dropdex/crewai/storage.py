"""A view as CrewAI's `Knowledge`."""

import asyncio
from dataclasses import asdict
from typing import Any

from crewai.knowledge.knowledge import Knowledge
from crewai.knowledge.storage.base_knowledge_storage import BaseKnowledgeStorage
from crewai.rag.types import SearchResult
from pydantic import PrivateAttr

from dropdex import connect
from dropdex.api import prompt, searches
from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy
from dropdex.crewai.search_source import SearchSource, crew_score, log
from dropdex.errors import UsageError

_CREW_DEFAULTS = 3, 0.35  # The limit and threshold that `Crew.query_knowledge` passes when it is given none.


def knowledge(
    view: View | None = None,
    *,
    policy: Policy = "require",
    wait: float = 0,
    budget: int | None = None,
    urls: bool = False,
) -> Knowledge:
    """The view, for `Agent(knowledge=)` or `Crew(knowledge=)`. By default, all of the nearest project.

    `view` may be a function from a kickoff's inputs to a view. `policy` says which gaps stop the kickoff,
    `wait` gives pending files that many seconds first, and `budget` caps the passages' characters (by default 4,000).
    With `urls`, each passage has its link to the status page, and the model is asked to cite it.
    """
    storage = ViewStorage()
    storage._source = SearchSource(connect() if view is None else view, policy, wait, budget, urls)
    return ViewKnowledge(collection_name="dropdex", sources=[], storage=storage)


class ViewKnowledge(Knowledge):
    """Tells the storage when nobody chose a limit, which CrewAI's own defaults would hide."""

    def query(
        self, query: list[str], results_limit: int | None = None, score_threshold: float = 0
    ) -> list[SearchResult]:
        if (results_limit, score_threshold) == _CREW_DEFAULTS:
            agent = kickoffs.agent_asking(query[0]) if query else None
            if agent is None or agent.knowledge_config is None:
                results_limit = None
        return super().query(query, results_limit, score_threshold)  # type: ignore[arg-type]

    async def aquery(self, *args: Any, **options: Any) -> list[SearchResult]:
        return await asyncio.to_thread(self.query, *args, **options)


class ViewStorage(BaseKnowledgeStorage):
    _source: SearchSource = PrivateAttr()

    def search(
        self,
        query: list[str],
        limit: int | None = None,
        metadata_filter: dict[str, Any] | None = None,
        score_threshold: float = 0.6,
    ) -> list[SearchResult]:
        if not (queries := searches.parse(query)) or (limit is not None and limit < 1):
            return []
        result = self._source.search(queries, limit, score_threshold, where=metadata_filter or None)
        # Only `content` reaches the prompt, and CrewAI adds no line break after it.
        pieces = prompt.passages(result, kickoffs.tool_names(), self._source.urls).pieces
        pieces[-1] += "\n"
        if not result.hits:
            return [SearchResult(id="none", content=pieces[0], metadata={}, score=0)]
        return [
            SearchResult(id=hit.id, content=piece, metadata=asdict(hit), score=crew_score(hit))
            for hit, piece in zip(result.hits, pieces, strict=True)
        ]

    async def asearch(self, *args: Any, **options: Any) -> list[SearchResult]:
        return await asyncio.to_thread(self.search, *args, **options)

    def save(self, documents: list[str]) -> None:
        raise UsageError("read_only", "CrewAI cannot add files to dropdex.", "Put the file in knowledge/.")

    async def asave(self, documents: list[str]) -> None:
        self.save(documents)

    def reset(self) -> None:
        log.warning("A reset does not clear the dropdex index. To remove a file, delete it from knowledge/.")

    async def areset(self) -> None:
        self.reset()
