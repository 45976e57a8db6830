"""A view as CrewAI's `Knowledge`."""

import asyncio
from dataclasses import asdict
from typing import Any

from crewai.knowledge.knowledge import Knowledge
from crewai.knowledge.storage.base_knowledge_storage import BaseKnowledgeStorage
from crewai.rag.types import SearchResult
from pydantic import PrivateAttr

from dropdex import prompt
from dropdex.crewai import hooks
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy
from dropdex.crewai.source import Source, crew_score, log
from dropdex.errors import UsageError


def knowledge(
    view: View, *, policy: Policy = "require", wait: float = 0, budget: int | None = None
) -> Knowledge:
    """The view, for `Agent(knowledge=)` or `Crew(knowledge=)`.

    `view` may be a function from a kickoff's inputs to a view. `policy` says which gaps stop the kickoff,
    `wait` gives pending files that many seconds first, and `budget` caps the passages' characters.
    """
    storage = ViewStorage()
    storage._source = Source(view, policy, wait, budget)
    hooks.install()
    return Knowledge(collection_name="dropdex", sources=[], storage=storage)


class ViewStorage(BaseKnowledgeStorage):
    _source: Source = PrivateAttr()

    def search(
        self,
        query: list[str],
        limit: int = 5,
        metadata_filter: dict[str, Any] | None = None,
        score_threshold: float = 0.6,
    ) -> list[SearchResult]:
        if metadata_filter:
            raise UsageError("usage", "dropdex takes no metadata filter.", "Narrow the view with .scoped(…).")
        text = " ".join(filter(hooks.is_query, [query] if isinstance(query, str) else query))
        if not text or limit < 1:
            return []
        result = self._source.search(text, limit, score_threshold)
        # Only `content` reaches the prompt, and CrewAI joins it to the task with no break.
        pieces = prompt.passages(result.hits, result.warnings)
        pieces[-1] += "\n"
        if not result.hits:
            return [SearchResult(id="none", content=pieces[0], metadata={}, score=0)]
        return [
            SearchResult(id=hit.id, content=piece, metadata=asdict(hit), score=crew_score(hit))
            for hit, piece in zip(result.hits, pieces, strict=True)
        ]

    async def asearch(
        self,
        query: list[str],
        limit: int = 5,
        metadata_filter: dict[str, Any] | None = None,
        score_threshold: float = 0.6,
    ) -> list[SearchResult]:
        return await asyncio.to_thread(self.search, query, limit, metadata_filter, score_threshold)

    def save(self, documents: list[str]) -> None:
        raise UsageError(
            "read_only", "CrewAI's knowledge sources cannot write to dropdex.", "Put the file in knowledge/."
        )

    async def asave(self, documents: list[str]) -> None:
        self.save(documents)

    def reset(self) -> None:
        log.warning("dropdex keeps its index through a reset. To remove a file, delete it from knowledge/.")

    async def areset(self) -> None:
        self.reset()
