"""CrewAI hooks that enforce the policy when no search runs, or when CrewAI swallows a search's error."""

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
from dropdex.crewai.fact_source import FactSource, MemoryRef
from dropdex.crewai.kickoffs import PolicyError, SetupError
from dropdex.crewai.search_source import SearchSource, log

Source = TypeVar("Source", SearchSource, FactSource)

_install_lock = threading.Lock()


def install() -> None:
    """Register the hooks once. They are global, but do not affect a crew that does not use dropdex."""
    with _install_lock:
        for point, hook in (
            (InterceptionPoint.INPUT, _before_kickoff),
            (InterceptionPoint.PRE_MODEL_CALL, _before_model_call),
            (InterceptionPoint.POST_TOOL_CALL, _after_tool_call),
            (InterceptionPoint.OUTPUT, _raise_stored_error),
            (InterceptionPoint.EXECUTION_END, _after_kickoff),
        ):
            if hook not in get_hooks(point):
                register(point, hook)


def is_query(text: object) -> bool:
    """Whether the text has a letter or digit. Models sometimes write `""` or `...` as a query."""
    return isinstance(text, str) and re.search(r"[^\W_]", text) is not None


def never_cache(*call: object) -> bool:
    """Disable CrewAI's tool cache. Its key has no scope, so customers would get each other's results."""
    return False


def _before_kickoff(context: InterceptionContext) -> None:
    """Check every agent's knowledge before the first model call, which costs money."""
    if (crew := context.crew) is None:
        return
    agents = list(filter(None, [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]))
    members = [crew, *agents, *crew.tasks]
    kickoff = kickoffs.begin(context.payload or {}, members, any(_sources_of([crew, *crew.tasks])))
    if any(map(_restored_without_view, members)):
        raise PolicyError(
            "unbound_view",
            "The crew was restored from a checkpoint, and checkpoints do not store dropdex views.",
            "Give the restored crew, agents and tasks their knowledge and tools again.",
        )
    for agent in agents:
        agent.memory = _original_memory(agent.memory)
        if agent.knowledge_sources and _knowledge_of(agent):
            raise SetupError(
                "usage",
                f"The agent {agent.role!r} has knowledge_sources, which would replace its dropdex knowledge.",
                "Move those files to knowledge/, and remove knowledge_sources.",
            )
    sources, fact_sources = _sources_of(members)
    for fact_source in fact_sources:
        fact_source.check()
    for source in sources:
        kickoffs.resolve_view(source.view)
    if kickoff.has_conflict():
        raise SetupError(
            "crew_busy",
            "Another kickoff is running on this crew or its agents, so the two would mix their prompts.",
            "Keep one crew as a template that you never run, and kick off a crew.copy() each time.",
        )
    for source in sources:
        # Do not block an event loop: in async code, the first search waits in a thread instead.
        if not (source.wait and kickoff.on_event_loop):
            source.check()


def _after_kickoff(context: InterceptionContext) -> None:
    if context.crew is not None:
        kickoffs.end()


def _raise_stored_error(context: object) -> None:
    if (kickoff := kickoffs.current()) and kickoff.error:
        raise kickoff.error


def _before_model_call(context: LLMCallHookContext) -> None:
    _raise_stored_error(context)
    if context.executor is None or context.agent is None:
        return
    if _original_memory(context.agent.memory) is not context.agent.memory:
        raise SetupError("usage", "agent.copy() lost the memory.", "Set copy.memory = agent.memory.")
    for tool in getattr(context.executor, "original_tools", ()):
        if _is_fact_memory_tool(tool):
            tool.cache_function = never_cache
    if context.task is not None:
        _search_if_skipped(context)
    elif context.iterations == 0:
        if _knowledge_of(context.agent):
            log.warning("CrewAI ignores knowledge under agent.kickoff(). Give the agent search_tool(view).")
        for source in _sources_in(SearchSource, _tools_of([context.agent])):
            source.check()


def _search_if_skipped(context: LLMCallHookContext) -> None:
    """Search with the task's text if the model wrote no usable query, since CrewAI then finds nothing."""
    agent = context.agent
    owners = [owner for owner in (agent, context.crew) if _knowledge_of(owner)]
    if not owners or is_query(agent.knowledge_search_query):
        return
    task = context.task
    query = agent.knowledge_search_query = task.description if is_query(task.description) else task.prompt()
    config = agent.knowledge_config.model_dump() if agent.knowledge_config else {}
    for owner in owners:
        search = agent.knowledge.query if owner is agent else owner.query_knowledge
        passages = extract_knowledge_context(search([query], **config))
        context.messages.append({"role": "user", "content": passages})


def _after_tool_call(context: ToolCallHookContext) -> str | None:
    """Replace the "Saved" reply of CrewAI's memory tool, because the fact may still need approval."""
    tool = getattr(context.tool, "_original_tool", context.tool)
    says_saved = isinstance(tool, RememberTool) and str(context.tool_result).startswith("Sav")
    if says_saved and _is_fact_memory_tool(tool):
        return "Submitted. It may need a person's approval, and cannot be recalled until it is approved."
    return None


def _original_memory(memory: Any) -> Any:
    ref = getattr(memory, "storage", None)
    return ref.memory if isinstance(ref, MemoryRef) else memory


def _is_fact_memory_tool(tool: object) -> bool:
    """Whether CrewAI created this tool for a dropdex memory."""
    memory = getattr(tool, "memory", None)
    # A memory slice keeps the real memory in `_memory`.
    return bool(_sources_in(FactSource, [memory, getattr(memory, "_memory", None)]))


def _restored_without_view(member: Any) -> bool:
    """Whether the member has dropdex knowledge or tools from a checkpoint, which does not store views."""
    knowledge = getattr(member, "knowledge", None)
    tools = [tool for tool in _tools_of([member]) if type(tool).__module__ == "dropdex.crewai.tools"]
    empty_knowledge = knowledge is not None and knowledge.storage == {} and not knowledge.sources
    return empty_knowledge or not all(hasattr(tool, "_source") for tool in tools)


def _sources_of(members: list[Any]) -> tuple[list[SearchSource], list[FactSource]]:
    tools, memories = _tools_of(members), [getattr(member, "memory", None) for member in members]
    sources = [*filter(None, map(_knowledge_of, members)), *_sources_in(SearchSource, tools)]
    return sources, _sources_in(FactSource, [*memories, *tools])


def _knowledge_of(owner: Any) -> SearchSource | None:
    storage = getattr(getattr(owner, "knowledge", None), "storage", None)
    return next(iter(_sources_in(SearchSource, [storage])), None)


def _tools_of(owners: Iterable[Any]) -> list[Any]:
    return [tool for owner in owners for tool in getattr(owner, "tools", None) or ()]


def _sources_in(kind: type[Source], owners: Iterable[object]) -> list[Source]:
    """Return the sources of this kind that the given storages, tools or memories use."""
    found = (getattr(owner, "_source", None) for owner in owners)
    return [source for source in found if isinstance(source, kind)]
