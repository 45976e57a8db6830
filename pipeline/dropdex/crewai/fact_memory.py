"""Facts as CrewAI's `Memory`.

A storage backend would not do: CrewAI hands one only the query's vector, where exact names and numbers need
its text, and lets a model rewrite and delete what is stored without anyone's approval.
"""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from crewai.llms.base_llm import BaseLLM
from crewai.memory.types import MemoryMatch, MemoryRecord, ScopeInfo
from crewai.memory.unified_memory import Memory
from pydantic import PrivateAttr

from dropdex import prompt
from dropdex.crewai import hooks
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy
from dropdex.crewai.shelf import Anchor, Approver, Shelf
from dropdex.crewai.source import log
from dropdex.errors import DropdexError, UsageError
from dropdex.facts.asking import Expiry, check_categories, no_such_fact
from dropdex.facts.fact import ORDINARY_IMPORTANCE, Fact, tree
from dropdex.knowledge_base import KnowledgeBase
from dropdex.scopes import narrow, parse_scope, within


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
    """The facts of a scope, for `Crew(memory=)`, `Agent(memory=)` and a Flow. Each save is a proposal.

    With `llm`, that model draws facts from each finished task. Without it, agents save only by their tool.
    """
    writes = not read_only and not (isinstance(view, KnowledgeBase) and view._writes == ())
    hooks.install()
    return _over(Shelf(view, scope, writes, policy, approve, expires, run), llm or "")


def _over(shelf: Shelf, llm: BaseLLM | str) -> Memory:
    anchor = Anchor()
    made = anchor.memory = FactMemory(storage=anchor, llm=llm, read_only=not shelf.writes)  # type: ignore[arg-type]
    made._shelf = shelf
    return made


class FencedMatch(MemoryMatch):
    _shown: str = PrivateAttr()

    def format(self) -> str:
        return self._shown


class FactMemory(Memory):
    """A scope here is a path under knowledge/, inside the memory's own. None and "/" mean all of that."""

    _shelf: Shelf = PrivateAttr()

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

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
        _refuse_unkept(metadata, private)
        weight = ORDINARY_IMPORTANCE if importance is None else importance
        return _record(
            self._shelf.propose(content, _own(scope), source, categories=categories, importance=weight)
        )

    def remember_many(self, contents: list[str], *args: Any, **options: Any) -> list[MemoryRecord]:
        """Not in the background, so that a failure is told. One that fails does not hold back the rest."""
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
        return [text for text in found if text != content]  # Where the model fails, CrewAI gives the whole.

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
        result = self._shelf.recall(query, limit, _own(scope), categories or ())
        matches: list[MemoryMatch] = []
        for fact, shown in zip(result.facts, prompt.facts(result.facts, result.warnings), strict=False):
            parts = [f"{part} {getattr(fact, part):.2f}" for part in ("relevance", "recency", "importance")]
            match = FencedMatch(record=_record(fact), score=fact.score, match_reasons=parts)
            match._shown = shown
            matches.append(match)
        return matches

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
        _refuse_unkept(metadata, False)
        if (old := next((fact for fact in self._facts(None) if fact.id == record_id), None)) is None:
            raise no_such_fact(record_id)
        if self.read_only:
            return _record(old)
        new = self._shelf.propose(
            old.text if content is None else content,
            _own(scope) or old.scope,
            categories=old.categories if categories is None else categories,
            importance=old.importance if importance is None else importance,
            replaces=old.id,
        )
        return _record(new)

    def forget(
        self,
        scope: str | None = None,
        categories: list[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: dict[str, Any] | None = None,
        record_ids: list[str] | None = None,
    ) -> int:
        """Delete at once: only the application can call this, as CrewAI gives agents no tool for it."""
        _refuse_unkept(metadata_filter, False)
        wanted = set(check_categories(categories))
        cutoff = older_than and older_than.replace(tzinfo=older_than.tzinfo or UTC)
        chosen = [
            fact
            for fact in self._facts(self._shelf.home(_own(scope)))
            if (record_ids is None or fact.id in record_ids)
            and (categories is None or wanted.intersection(fact.categories))
            and (cutoff is None or fact.time < cutoff)
        ]
        for fact in chosen:
            self._shelf.kb.forget(fact.id, scope=fact.path)
        return len(chosen)

    def reset(self, scope: str | None = None) -> None:
        log.warning("dropdex keeps its facts through a reset. To delete them, run `dropdex facts purge`.")

    def reset_all(self) -> None:
        self.reset()

    def scope(self, path: str) -> Memory:
        if _own(path) is None:
            return self
        if self._shelf.scope is not None:
            narrow((parse_scope(self._shelf.scope),), path)
        return _over(replace(self._shelf, scope=path), self.llm)

    def list_records(self, scope: str | None = None, limit: int = 200, offset: int = 0) -> list[MemoryRecord]:
        newest = sorted(self._facts(scope), key=lambda fact: fact.time, reverse=True)
        return [_record(fact) for fact in newest[offset : offset + limit]]

    def list_categories(self, path: str | None = None) -> dict[str, int]:
        return dict(Counter(category for fact in self._facts(path) for category in fact.categories))

    def list_scopes(self, path: str | None = None) -> list[str]:
        tops = self._shelf.scopes(_own(path))
        return [
            f"/{branch.scope}"
            for branch in tree(self._facts(path))
            if branch.scope.rpartition("/")[0] in tops
        ]

    def info(self, path: str | None = None) -> ScopeInfo:
        times = [_naive(fact.time) for fact in self._facts(path)]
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
        for top in self._shelf.scopes(_own(path)):
            for branch in tree(self._facts(top)):
                if (
                    within(branch.scope, (top,))
                    and (depth := branch.scope.count("/") - top.count("/")) <= max_depth
                ):
                    lines.append(f"{'  ' * depth}/{branch.scope} ({branch.saved} records)")
        return "\n".join(lines) or f"{path or '/'} (0 records)"

    async def aremember(self, *args: Any, **options: Any) -> MemoryRecord | None:
        return await asyncio.to_thread(self.remember, *args, **options)

    async def aremember_many(self, *args: Any, **options: Any) -> list[MemoryRecord]:
        return await asyncio.to_thread(self.remember_many, *args, **options)

    async def arecall(self, *args: Any, **options: Any) -> list[MemoryMatch]:
        return await asyncio.to_thread(self.recall, *args, **options)

    def _facts(self, scope: str | None) -> list[Fact]:
        return [fact for each in self._shelf.scopes(_own(scope)) for fact in self._shelf.kb.facts(each)]


def _own(scope: str | None) -> str | None:
    return None if scope == "/" else scope


def _refuse_unkept(metadata: object, private: bool) -> None:
    if metadata or private:
        raise UsageError(
            "bad_fact",
            "A fact has no metadata, and cannot be private.",
            "Use categories and source, and a scope of its own for what others must not see.",
        )


def _record(fact: Fact) -> MemoryRecord:
    return MemoryRecord(
        id=fact.id,
        content=fact.text,
        scope=f"/{fact.scope}",
        categories=list(fact.categories),
        metadata={"state": fact.state},
        importance=fact.importance,
        created_at=_naive(fact.time),
        source=fact.source,
    )


def _naive(time: datetime) -> datetime:
    """CrewAI's times are in UTC, with no zone."""
    return time.astimezone(UTC).replace(tzinfo=None)
