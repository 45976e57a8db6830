"""CrewAI's interception hooks, which hold a crew to its policy where a search alone cannot."""

import re
import threading
from collections.abc import Iterable
from typing import Any, TypeVar

from crewai.hooks.contexts import InterceptionContext
from crewai.hooks.dispatch import InterceptionPoint, get_hooks, register
from crewai.hooks.llm_hooks import LLMCallHookContext
from crewai.hooks.tool_hooks import ToolCallHookContext
from crewai.knowledge.utils.knowledge_utils import extract_knowledge_context
from crewai.tools.memory_tools import RememberTool

from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import Misused, Refused
from dropdex.crewai.shelf import Anchor, Shelf
from dropdex.crewai.source import Source, log

Part = TypeVar("Part", Source, Shelf)

_installing = threading.Lock()


def install() -> None:
    """The hooks are global, and do nothing to a crew that has no part of ours."""
    with _installing:
        for point, hook in (
            (InterceptionPoint.INPUT, _before_kickoff),
            (InterceptionPoint.PRE_MODEL_CALL, _before_model_call),
            (InterceptionPoint.POST_TOOL_CALL, _after_tool_call),
            (InterceptionPoint.OUTPUT, _raise_swallowed),
            (InterceptionPoint.EXECUTION_END, _after_kickoff),
        ):
            if hook not in get_hooks(point):
                register(point, hook)


def is_query(text: object) -> bool:
    """Whether it can find anything. A model that has nothing to say may still write `""` or `...`."""
    return isinstance(text, str) and re.search(r"[^\W_]", text) is not None


def never_cache(*call: object) -> bool:
    """CrewAI's cache is keyed by the arguments alone: it would hand one customer's result to the next."""
    return False


def _before_kickoff(context: InterceptionContext) -> None:
    """Check every agent's knowledge before the first call of a model is paid for."""
    if (crew := context.crew) is None:
        return
    agents = list(filter(None, [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]))
    members = [crew, *agents, *crew.tasks]
    kickoff = kickoffs.begin(context.payload or {}, members, lends=any(_held_by([crew, *crew.tasks])))
    if any(map(_lost_its_view, members)):
        raise Refused(
            "unbound_view",
            "The crew comes from a checkpoint, which cannot hold a view.",
            "Give the restored crew, agents and tasks their knowledge and tools again.",
        )
    for agent in agents:
        agent.memory = _true_memory(agent.memory)
        if agent.knowledge_sources and _knowledge_of(agent):
            raise Misused(
                "usage",
                f"The agent {agent.role!r} has knowledge_sources, which CrewAI would put in dropdex's place.",
                "Move those files to knowledge/, and remove knowledge_sources.",
            )
    sources, shelves = _held_by(members)
    for shelf in shelves:
        shelf.check()
    for source in sources:
        kickoffs.bound(source.view)
    if kickoff.collides():
        raise Misused(
            "crew_busy",
            "Another kickoff is running on this crew or its agents, so the two would mix their prompts.",
            "Keep one crew that never runs itself, and kick off a crew.copy() of it each time.",
        )
    for source in sources:
        if not (source.wait and kickoff.on_event_loop):  # There, the first search waits, in a thread.
            source.check()


def _after_kickoff(context: InterceptionContext) -> None:
    if context.crew is not None:
        kickoffs.end()


def _raise_swallowed(context: object) -> None:
    if (kickoff := kickoffs.current()) and kickoff.stopped:
        raise kickoff.stopped


def _before_model_call(context: LLMCallHookContext) -> None:
    _raise_swallowed(context)
    if context.executor is None or context.agent is None:
        return
    if _true_memory(context.agent.memory) is not context.agent.memory:
        raise Misused("usage", "agent.copy() has lost the agent's memory.", "Set copy.memory = agent.memory.")
    for tool in getattr(context.executor, "original_tools", ()):
        if _is_over_facts(tool):
            tool.cache_function = never_cache
    if context.task is not None:
        _search_if_skipped(context)
    elif context.iterations == 0:
        if _knowledge_of(context.agent):
            log.warning("CrewAI ignores knowledge under agent.kickoff(). Give the agent search_tool(view).")
        for source in _parts(Source, _tools_of([context.agent])):
            source.check()


def _search_if_skipped(context: LLMCallHookContext) -> None:
    """CrewAI has a model write the query, and when that fails it runs the task with no search at all."""
    agent = context.agent
    owners = [owner for owner in (agent, context.crew) if _knowledge_of(owner)]
    if not owners or is_query(agent.knowledge_search_query):
        return
    task = context.task
    query = agent.knowledge_search_query = task.description if is_query(task.description) else task.prompt()
    config = agent.knowledge_config.model_dump() if agent.knowledge_config else {}
    for owner in owners:
        search = agent.knowledge.query if owner is agent else owner.query_knowledge
        context.messages.append(
            {"role": "user", "content": extract_knowledge_context(search([query], **config))}
        )


def _after_tool_call(context: ToolCallHookContext) -> str | None:
    """CrewAI's own tool says "Saved" whatever happened, which the agent would then tell its user."""
    tool = getattr(context.tool, "_original_tool", context.tool)
    if isinstance(tool, RememberTool) and _is_over_facts(tool) and str(context.tool_result).startswith("Sav"):
        return "Submitted. It may need a person's approval, and is not recalled until it has that."
    return None


def _true_memory(memory: Any) -> Any:
    anchor = getattr(memory, "storage", None)
    return anchor.memory if isinstance(anchor, Anchor) else memory


def _is_over_facts(tool: object) -> bool:
    """Whether it is one of the tools that CrewAI makes for a memory, and the memory is ours."""
    memory = getattr(tool, "memory", None)
    return bool(_parts(Shelf, [memory, getattr(memory, "_memory", None)]))  # The second is behind a slice.


def _lost_its_view(member: Any) -> bool:
    """Of a knowledge or a tool of ours, a checkpoint keeps an empty shell."""
    knowledge = getattr(member, "knowledge", None)
    tools = [tool for tool in _tools_of([member]) if type(tool).__module__ == "dropdex.crewai.tools"]
    hollow = knowledge is not None and knowledge.storage == {} and not knowledge.sources
    return hollow or len(tools) > len(_parts(Source, tools)) + len(_parts(Shelf, tools))


def _held_by(members: list[Any]) -> tuple[list[Source], list[Shelf]]:
    tools, memories = _tools_of(members), [getattr(member, "memory", None) for member in members]
    sources = [*filter(None, map(_knowledge_of, members)), *_parts(Source, tools)]
    return sources, _parts(Shelf, [*memories, *tools])


def _knowledge_of(owner: Any) -> Source | None:
    storage = getattr(getattr(owner, "knowledge", None), "storage", None)
    return next(iter(_parts(Source, [storage])), None)


def _tools_of(owners: Iterable[Any]) -> list[Any]:
    return [tool for owner in owners for tool in getattr(owner, "tools", None) or ()]


def _parts(kind: type[Part], holders: Iterable[object]) -> list[Part]:
    """The sources or the shelves behind those of the storages, tools and memories that are ours."""
    found = (getattr(holder, "_source" if kind is Source else "_shelf", None) for holder in holders)
    return [part for part in found if isinstance(part, kind)]
