"""Finds the dropdex knowledge, tools and memory of a crew's members: the crew itself, its agents and its tasks."""

from collections.abc import Iterable
from typing import Any, TypeVar

from dropdex.crewai.fact_source import MEMORY_STORAGE, FactSource
from dropdex.crewai.kickoffs import PolicyError, SetupError
from dropdex.crewai.search_source import SearchSource

Source = TypeVar("Source", SearchSource, FactSource)


def agents_of(crew: Any) -> list[Any]:
    return list(filter(None, [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]))


def members_of(crew: Any) -> list[Any]:
    return list({member.id: member for member in [crew, *agents_of(crew), *crew.tasks]}.values())


def sources_of(members: list[Any]) -> tuple[list[SearchSource], list[FactSource]]:
    tools = _tools_of(members)
    sources = [*filter(None, map(knowledge_of, members)), *_sources_in(SearchSource, tools)]
    return sources, [*filter(None, map(memory_of, members)), *_sources_in(FactSource, tools)]


def knowledge_of(owner: Any) -> SearchSource | None:
    storage = getattr(getattr(owner, "knowledge", None), "storage", None)
    return next(iter(_sources_in(SearchSource, [storage])), None)


def memory_of(owner: Any) -> FactSource | None:
    """`owner` may also be one of CrewAI's memory tools."""
    memory = getattr(owner, "memory", None)
    # CrewAI's own MemorySlice and MemoryScope keep the real memory in `_memory`.
    return next(iter(_sources_in(FactSource, [memory, getattr(memory, "_memory", None)])), None)


def is_our_tool(tool: Any) -> bool:
    return type(tool).__module__ == "dropdex.crewai.tools"


def check_setup(member: Any) -> None:
    """Raise if the member would run without the knowledge that it was given."""
    if _restored_without_view(member):
        raise PolicyError(
            "unbound_view",
            "The crew was restored from a checkpoint, and checkpoints do not store dropdex views.",
            "Give the restored crew, agents and tasks their knowledge, tools and memory again.",
        )
    check_knowledge_sources(member)


def check_knowledge_sources(owner: Any) -> None:
    if knowledge_of(owner) and owner.knowledge_sources:
        name = f"The agent {owner.role!r}" if hasattr(owner, "role") else "The crew"
        raise SetupError(
            "usage",
            f"{name} has both knowledge_sources and dropdex knowledge, and CrewAI would use only one of them.",
            "Move those files to knowledge/, and remove knowledge_sources.",
        )


def _restored_without_view(member: Any) -> bool:
    knowledge, memory = getattr(member, "knowledge", None), getattr(member, "memory", None)
    tools = filter(is_our_tool, _tools_of([member]))
    return (
        (knowledge is not None and knowledge.storage == {} and not knowledge.sources)
        or (getattr(memory, "storage", None) == MEMORY_STORAGE and not memory_of(member))
        or not all(hasattr(tool, "_source") for tool in tools)
    )


def _tools_of(owners: Iterable[Any]) -> list[Any]:
    return [tool for owner in owners for tool in getattr(owner, "tools", None) or ()]


def _sources_in(kind: type[Source], owners: Iterable[object]) -> list[Source]:
    """Return the sources of this kind that the given storages, tools or memories use."""
    found = (getattr(owner, "_source", None) for owner in owners)
    return [source for source in found if isinstance(source, kind)]
