"""CrewAI's interception hooks, which hold a crew to its policy where a search alone cannot."""

import threading
from collections.abc import Iterable
from typing import Any

from crewai.hooks.contexts import InterceptionContext
from crewai.hooks.dispatch import InterceptionPoint, get_hooks, register
from crewai.hooks.llm_hooks import LLMCallHookContext
from crewai.knowledge.utils.knowledge_utils import extract_knowledge_context

from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import Misused
from dropdex.crewai.source import Source, log

_installing = threading.Lock()


def install() -> None:
    """The hooks are global, and do nothing to a crew that has no part of ours."""
    with _installing:
        for point, hook in (
            (InterceptionPoint.INPUT, _before_kickoff),
            (InterceptionPoint.PRE_MODEL_CALL, _before_model_call),
            (InterceptionPoint.OUTPUT, _raise_swallowed),
            (InterceptionPoint.EXECUTION_END, _after_kickoff),
        ):
            if hook not in get_hooks(point):
                register(point, hook)


def is_query(text: object) -> bool:
    return isinstance(text, str) and bool(text.strip())


def _before_kickoff(context: InterceptionContext) -> None:
    """Check every agent's knowledge before the first call of a model is paid for."""
    if (crew := context.crew) is None:
        return
    agents = list(filter(None, [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]))
    members = [crew, *agents, *crew.tasks]
    kickoff = kickoffs.begin(context.payload or {}, frozenset(member.id for member in members))
    for agent in agents:
        if agent.knowledge_sources and _knowledge_of(agent):
            raise Misused(
                "usage",
                f"The agent {agent.role!r} has knowledge_sources, which CrewAI would put in dropdex's place.",
                "Move those files to knowledge/, and remove knowledge_sources.",
            )
    sources = dict.fromkeys(filter(None, [*map(_knowledge_of, members), *_tools_of(members)]))
    for source in sources:
        kickoffs.bound(source.view)
    if kickoff.views and kickoff.collides():
        raise Misused(
            "crew_busy",
            "Another kickoff is running on this crew or its agents, so the two would mix their prompts.",
            "Kick off crew.copy(), or use kickoff_for_each_async.",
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
    if context.task is not None:
        _search_if_skipped(context)
    elif context.iterations == 0:
        if _knowledge_of(context.agent):
            log.warning("CrewAI ignores knowledge under agent.kickoff(). Give the agent search_tool(view).")
        for source in _tools_of([context.agent]):
            source.check()


def _search_if_skipped(context: LLMCallHookContext) -> None:
    """CrewAI has a model write the query, and when that fails it runs the task with no search at all."""
    agent = context.agent
    owners = [owner for owner in (agent, context.crew) if _knowledge_of(owner)]
    if not owners or is_query(agent.knowledge_search_query):
        return
    query = agent.knowledge_search_query = context.task.description or context.task.expected_output
    config = agent.knowledge_config.model_dump() if agent.knowledge_config else {}
    for owner in owners:
        search = agent.knowledge.query if owner is agent else owner.query_knowledge
        context.messages.append(
            {"role": "user", "content": extract_knowledge_context(search([query], **config))}
        )


def _knowledge_of(owner: Any) -> Source | None:
    return _source_of(getattr(getattr(owner, "knowledge", None), "storage", None))


def _tools_of(owners: Iterable[Any]) -> list[Source]:
    tools = [tool for owner in owners for tool in getattr(owner, "tools", None) or ()]
    return list(filter(None, map(_source_of, tools)))


def _source_of(part: object) -> Source | None:
    source = getattr(part, "_source", None)
    return source if isinstance(source, Source) else None
