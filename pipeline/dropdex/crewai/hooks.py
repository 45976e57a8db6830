"""CrewAI hooks that enforce the policy when no search runs, or when CrewAI swallows a search's error."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crewai.hooks.contexts import InterceptionContext
from crewai.hooks.dispatch import InterceptionPoint, get_hooks, register
from crewai.hooks.llm_hooks import LLMCallHookContext
from crewai.hooks.tool_hooks import ToolCallHookContext
from crewai.knowledge.utils.knowledge_utils import extract_knowledge_context
from crewai.tools.memory_tools import RememberTool

from dropdex.api.searches import Verbatim, is_query
from dropdex.api.tools import unknown_arguments
from dropdex.crewai import carryover, kickoffs, members, outcomes, pictures
from dropdex.crewai.kickoffs import FactsInput, SetupError
from dropdex.errors import Problem

_install_lock = threading.Lock()


def install() -> None:
    """Register the hooks once. They are global, but do not affect a crew that does not use dropdex."""
    with _install_lock:
        for point, hook in (
            (InterceptionPoint.INPUT, _before_kickoff),
            (InterceptionPoint.PRE_MODEL_CALL, _before_model_call),
            (InterceptionPoint.PRE_TOOL_CALL, _before_tool_call),
            (InterceptionPoint.POST_TOOL_CALL, _after_tool_call),
            (InterceptionPoint.POST_STEP, _after_task),
            (InterceptionPoint.OUTPUT, _raise_stored_error),
            (InterceptionPoint.EXECUTION_END, _after_kickoff),
        ):
            if hook not in get_hooks(point):
                register(point, hook)


def never_cache(*call: object) -> bool:
    """Disable CrewAI's tool cache. Its key has no scope, so customers would get each other's results."""
    return False


def before_agent_kickoff(agent: Any, messages: str | Sequence[Mapping[str, Any]]) -> str:
    """Check the knowledge of an agent that runs without a task, and return the passages for its request."""
    install()
    members.check_setup(agent)
    if (running := kickoffs.running_with(agent)) is None:
        carryover.undo(agent)
    elif running is not kickoffs.current() and carryover.holds_inputs(agent):
        raise _busy()
    sources, fact_sources = members.sources_of([agent])
    for fact_source in fact_sources:
        fact_source.check()
    for source in sources:
        source.check()
    request = Verbatim(_request(messages))
    return _passages(agent.knowledge.query, agent, request) if members.knowledge_of(agent) else ""


def _request(messages: str | Sequence[Mapping[str, Any]]) -> str:
    """The user's last two messages, because a follow-up such as "And for fathers?" does not name its subject."""
    if isinstance(messages, str):
        return messages
    asked = [message for message in messages if message.get("role") == "user"] or messages
    contents = (message.get("content") or "" for message in reversed(asked[-2:]))
    return "\n".join(
        content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
        for content in contents
    )


def _before_kickoff(context: InterceptionContext) -> None:
    """Check every agent's knowledge before the first model call, which costs money."""
    if (crew := context.crew) is None:
        return
    everyone, inputs = members.members_of(crew), context.payload or {}
    sources, fact_sources = members.sources_of(everyone)
    has_facts = any(isinstance(value, FactsInput) for value in inputs.values())
    tracked = bool(sources or fact_sources or has_facts or any(map(carryover.is_tracked, everyone)))
    kickoff = kickoffs.begin(inputs, everyone, tracked, any(members.sources_of([crew, *crew.tasks])))
    for member in everyone:
        members.check_setup(member)
    for fact_source in fact_sources:
        fact_source.check()
    for source in sources:
        kickoffs.resolve_view(source.view)
    if kickoff.has_conflict():
        raise _busy()
    if tracked:
        kickoff.filled = [member for member in everyone if not kickoffs.running_with(member, besides=kickoff)]
        carryover.begin(kickoff.filled, has_inputs=bool(inputs or crew.checkpoint_kickoff_event_id))
    for source in sources:
        # Do not block an event loop: in async code, the first search waits in a thread instead.
        if not (source.wait and kickoff.on_event_loop):
            source.check()


def _busy() -> SetupError:
    return SetupError(
        "crew_busy",
        "Another kickoff is running on this crew or its agents, so the two would mix their prompts.",
        "Kick off a crew.copy() or agent.copy() each time.",
    )


def _after_task(context: InterceptionContext) -> None:
    if context.task is not None:
        outcomes.judge(context.payload)


def _after_kickoff(context: InterceptionContext) -> None:
    if context.crew is not None and (kickoff := kickoffs.current()):
        carryover.end(kickoff.filled)
        kickoffs.end()


def _raise_stored_error(context: object) -> None:
    if (kickoff := kickoffs.current()) and kickoff.error:
        raise kickoff.error


def _before_model_call(context: LLMCallHookContext) -> None:
    _raise_stored_error(context)
    if context.executor is None or context.agent is None:
        return
    pictures.attach(context.messages)
    for tool in getattr(context.executor, "original_tools", ()):
        if members.memory_of(tool) or members.knowledge_of(tool):  # Tools that CrewAI itself adds.
            tool.cache_function = never_cache
    for passages in search_if_skipped(context.executor):
        context.messages.append({"role": "user", "content": passages})


def search_if_skipped(executor: Any) -> list[str]:
    """Search with the task's text if the model wrote no usable query, since CrewAI then finds nothing."""
    if (task := getattr(executor, "task", None)) is None:
        return []
    agent = executor.agent
    owners = [owner for owner in (agent, executor.crew) if members.knowledge_of(owner)]
    if not owners or is_query(agent.knowledge_search_query):
        return []
    query = Verbatim(task.description if is_query(task.description) else task.prompt())
    agent.knowledge_search_query = query
    searches = (agent.knowledge.query if owner is agent else owner.query_knowledge for owner in owners)
    return [_passages(search, agent, query) for search in searches]


def _passages(search: Callable[..., Any], agent: Any, query: str) -> str:
    config = agent.knowledge_config.model_dump() if agent.knowledge_config else {}
    return extract_knowledge_context(search([query], **config))


def _before_tool_call(context: ToolCallHookContext) -> bool:
    """False blocks the call. For a model without function calling, CrewAI would drop the unknown arguments."""
    return _unknown_arguments(context) is None


def _unknown_arguments(context: ToolCallHookContext) -> Problem | None:
    tool: Any = getattr(context.tool, "_original_tool", context.tool)
    if not members.is_our_tool(tool):
        return None
    given = (name for name, value in context.tool_input.items() if value is not None)
    return unknown_arguments(given, tool.args_schema.model_fields)


def _after_tool_call(context: ToolCallHookContext) -> str | None:
    """Say why a call was blocked. Replace the memory tool's "Saved", because the fact may still need approval."""
    if problem := _unknown_arguments(context):
        return str(problem)
    tool = getattr(context.tool, "_original_tool", context.tool)
    says_saved = isinstance(tool, RememberTool) and str(context.tool_result).startswith("Sav")
    if says_saved and members.memory_of(tool):
        return "Submitted. It may need a person's approval, and cannot be recalled until it is approved."
    return None
