"""Facts as CrewAI's `Memory`.

This is a subclass, not a storage backend. CrewAI gives a backend only the query's vector, but matching exact
names and numbers needs the text. It also lets a model rewrite or delete a backend's records without approval.
"""

import asyncio
from collections import Counter
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from crewai.llms.base_llm import BaseLLM
from crewai.memory.types import MemoryMatch, MemoryRecord, ScopeInfo
from crewai.memory.unified_memory import Memory
from pydantic import PrivateAttr

from dropdex.api import prompt
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.crewai.fact_source import MEMORY_STORAGE, Approver, FactSource
from dropdex.crewai.kickoffs import SharedByCopies, View
from dropdex.crewai.policy import Policy
from dropdex.crewai.search_source import log
from dropdex.errors import DropdexError, UsageError
from dropdex.model.paths.scopes import Scopes, narrow, parse_scopes, within
from dropdex.model.results.facts import Fact, tree
from dropdex.model.validation import Expiry, check_categories, no_such_fact

recalling_for_model: ContextVar[bool] = ContextVar("recalling_for_model", default=False)
"""True while CrewAI recalls for a prompt, and False when the application recalls."""


def memory(
    view: View,
    *,
    scope: str | None = None,
    approve: Approver | None = None,
    llm: BaseLLM | str | None = None,
    read_only: bool = False,
    policy: Policy = "require",
    expires: Expiry | None = None,
    run: str | None = None,
) -> Memory:
    """A scope's facts, for `Crew(memory=)`, `Agent(memory=)` or a Flow. Saves follow the approval rule.

    If `llm` is given, it extracts facts from each finished task. Otherwise agents save only with their tool.
    """
    writes = not read_only and not (isinstance(view, KnowledgeBase) and view.access.read_only)
    return _build_memory(FactSource(view, scope, writes, policy, approve, expires, run), llm or "")


def _build_memory(fact_source: FactSource, llm: BaseLLM | str) -> Memory:
    instance = FactMemory(storage=MEMORY_STORAGE, llm=llm, read_only=not fact_source.writes)  # type: ignore[arg-type]
    instance._source = fact_source
    return instance


class FencedMatch(MemoryMatch):
    _formatted: str = PrivateAttr()

    def format(self) -> str:
        return self._formatted


class FactMemory(SharedByCopies, Memory):
    """A scope is a path under knowledge/, inside the memory's scope. None and "/" mean the whole memory."""

    _source: FactSource = PrivateAttr()

    def remember(
        self,
        content: str,
        scope: str | None = None,
        categories: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        importance: float | None = None,
        source: str | None = None,
        private: bool = False,
        agent_role: str | None = None,
        root_scope: str | None = None,
    ) -> MemoryRecord | None:
        if self.read_only:
            return None
        _reject_unsupported(metadata, private)
        fact = self._source.propose(content, scope, source, categories=categories, importance=importance)
        return _to_record(fact)

    def remember_many(self, contents: list[str], *args: Any, **options: Any) -> list[MemoryRecord]:
        """Save synchronously, so that errors reach the caller. Try every item, then raise the first error."""
        records, errors = [], []
        for content in contents:
            try:
                records.append(self.remember(content, *args, **options))
            except DropdexError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return [record for record in records if record]

    def extract_memories(self, content: str) -> list[str]:
        found = super().extract_memories(content) if self.llm and not self.read_only else []
        # If the model call fails, CrewAI returns the whole content as one fact.
        return [text for text in found if text != content]

    def recall(
        self,
        query: str,
        scope: str | None = None,
        categories: list[str] | None = None,
        limit: int = 5,
        depth: str = "deep",
        source: str | None = None,
        include_private: bool = False,
    ) -> list[MemoryMatch]:
        result = self._source.recall(query, limit, scope, categories or ())
        matches = [
            FencedMatch(record=_to_record(fact), score=fact.score, match_reasons=_reasons(fact))
            for fact in result.facts
        ]
        if not matches and result.warnings and recalling_for_model.get():
            # CrewAI shows the model nothing but matches.
            matches.append(FencedMatch(record=MemoryRecord(id="none", content=""), score=0))
        for match, formatted in zip(
            matches, prompt.facts(result.facts, result.warnings).pieces, strict=False
        ):
            match._formatted = formatted
        return [*matches]

    def update(
        self,
        record_id: str,
        content: str | None = None,
        scope: str | None = None,
        categories: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        importance: float | None = None,
    ) -> MemoryRecord:
        """Propose a correction."""
        _reject_unsupported(metadata, False)
        if (old := next((fact for fact in self._source.facts(None) if fact.id == record_id), None)) is None:
            raise no_such_fact(record_id)
        if self.read_only:
            return _to_record(old)
        new = self._source.propose(
            old.text if content is None else content,
            scope if scope and scope != "/" else old.scope,
            categories=old.categories if categories is None else categories,
            importance=old.importance if importance is None else importance,
            replaces=old.id,
        )
        return _to_record(new)

    def forget(
        self,
        scope: str | None = None,
        categories: list[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: dict[str, Any] | None = None,
        record_ids: list[str] | None = None,
    ) -> int:
        """Delete without approval. Only the application can call this: agents have no tool for it."""
        _reject_unsupported(metadata_filter, False)
        wanted = set(check_categories(categories))
        cutoff = older_than and older_than.replace(tzinfo=older_than.tzinfo or UTC)
        matching = [
            fact
            for fact in self._source.facts(self._source.write_scope(scope))
            if (record_ids is None or fact.id in record_ids)
            and (categories is None or wanted.intersection(fact.categories))
            and (cutoff is None or fact.time < cutoff)
        ]
        for fact in matching:
            self._source.kb.forget(fact.id, scope=fact.path)
        return len(matching)

    def reset(self, scope: str | None = None) -> None:
        log.warning("A reset does not delete dropdex facts. To delete them, run `dropdex facts purge`.")

    def reset_all(self) -> None:
        self.reset()

    def scope(self, path: str) -> Memory:
        if path in (None, "/"):
            return self
        self._inside(path)
        return _build_memory(replace(self._source, scope=path), self.llm)

    def slice(self, scopes: list[str], categories: list[str] | None = None, read_only: bool = True) -> Memory:
        """Not CrewAI's MemorySlice, which a checkpoint would restore as a slice of an empty memory."""
        paths = [scope.rstrip("/") for scope in scopes]
        source = replace(
            self._source,
            scope=self._source.scope if "" in paths else tuple(self._inside(paths) or ()),
            categories=check_categories(categories),
            writes=self._source.writes and not read_only,
        )
        return _build_memory(source, self.llm)

    def _inside(self, paths: str | list[str]) -> Scopes:
        """Raise if a path is outside our scope. The source cannot: a view function has no view before a kickoff."""
        return narrow(parse_scopes(self._source.scope), paths)

    def list_records(self, scope: str | None = None, limit: int = 200, offset: int = 0) -> list[MemoryRecord]:
        newest = sorted(self._source.facts(scope), key=lambda fact: fact.time, reverse=True)
        return [_to_record(fact) for fact in newest[offset : offset + limit]]

    def list_categories(self, path: str | None = None) -> dict[str, int]:
        return dict(Counter(category for fact in self._source.facts(path) for category in fact.categories))

    def list_scopes(self, path: str | None = None) -> list[str]:
        roots = self._source.scopes(path)
        nodes = tree(self._source.facts(path))
        return [f"/{node.scope}" for node in nodes if node.scope.rpartition("/")[0] in roots]

    def info(self, path: str | None = None) -> ScopeInfo:
        times = [_naive_utc(fact.time) for fact in self._source.facts(path)]
        return ScopeInfo(
            path=path or "/",
            record_count=len(times),
            categories=sorted(self.list_categories(path)),
            oldest_record=min(times, default=None),
            newest_record=max(times, default=None),
            child_scopes=self.list_scopes(path),
        )

    def tree(self, path: str | None = None, max_depth: int = 3) -> str:
        lines = []
        for root in self._source.scopes(path):
            for node in tree(self._source.facts(root)):
                depth = node.scope.count("/") - root.count("/")
                if within(node.scope, (root,)) and depth <= max_depth:
                    lines.append(f"{'  ' * depth}/{node.scope} ({node.saved} records)")
        return "\n".join(lines) or f"{path or '/'} (0 records)"

    async def aremember(self, *args: Any, **options: Any) -> MemoryRecord | None:
        return await asyncio.to_thread(self.remember, *args, **options)

    async def aremember_many(self, *args: Any, **options: Any) -> list[MemoryRecord]:
        return await asyncio.to_thread(self.remember_many, *args, **options)

    async def arecall(self, *args: Any, **options: Any) -> list[MemoryMatch]:
        return await asyncio.to_thread(self.recall, *args, **options)


def _reject_unsupported(metadata: object, private: bool) -> None:
    if metadata or private:
        raise UsageError(
            "bad_fact",
            "A fact has no metadata, and cannot be private.",
            "Use categories and source instead. Put private facts in a separate scope.",
        )


def _reasons(fact: Fact) -> list[str]:
    return [f"{part} {getattr(fact, part):.2f}" for part in ("relevance", "recency", "importance")]


def _to_record(fact: Fact) -> MemoryRecord:
    return MemoryRecord(
        id=fact.id,
        content=fact.text,
        scope=f"/{fact.scope}",
        categories=list(fact.categories),
        metadata={"state": fact.state},
        importance=fact.importance,
        created_at=_naive_utc(fact.time),
        source=fact.source,
    )


def _naive_utc(time: datetime) -> datetime:
    """CrewAI uses naive datetimes in UTC."""
    return time.astimezone(UTC).replace(tzinfo=None)
