"""Wraps the CrewAI methods that would lose our knowledge or keep a customer's inputs, and that call no hook.

Each wrapper gets the original method first. None changes a crew or an agent that does not use dropdex.
"""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from types import SimpleNamespace
from typing import Any, TypeVar

from crewai import Agent, Crew, Task
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.tools.memory_tools import RecallMemoryTool
from crewai.utilities.agent_utils import is_inside_event_loop

from dropdex.api import contents, searches
from dropdex.crewai import carryover, hooks, kickoffs, members, outcomes
from dropdex.crewai.fact_memory import recalling_for_model
from dropdex.crewai.search_source import log

Method = Callable[..., Any]
Value = TypeVar("Value")

_passages: ContextVar[str] = ContextVar("passages", default="")  # For the request of an `agent.kickoff()`.


def install() -> None:
    executor = Agent.model_fields["executor_class"].default  # Its module differs between CrewAI's versions.
    for owner, name, wrapper in (
        (Crew, "__setattr__", _set_on_crew),
        (Crew, "__init__", _new_crew),
        (Crew, "kickoff", _with_hooks),
        (Crew, "akickoff", _with_hooks),
        (Crew, "replay", _replay),
        (Task, "copy", _copy_task),
        (BaseAgent, "copy", _copy_agent),
        (Agent, "create_agent_executor", _create_executor),
        (Agent, "_get_knowledge_search_query", _ask_for_searches),
        (Agent, "kickoff", _kickoff_agent),
        (Agent, "kickoff_async", _kickoff_agent_async),
        (Agent, "_prepare_kickoff", _add_passages),
        (Agent, "_retrieve_memory_context", _recall_for_model),
        (RecallMemoryTool, "_run", _recall_for_model),
        (executor, "_build_context_for_todo", _step_of_plan),
    ):
        if original := getattr(owner, name, None):
            setattr(owner, name, _wrapped(original, wrapper))
        else:
            log.warning(
                "This CrewAI has no %s.%s. Use a version that dropdex is tested on.", owner.__name__, name
            )


def _wrapped(original: Method, wrapper: Method) -> Method:
    def call(*args: Any, **options: Any) -> Any:
        return wrapper(original, *args, **options)

    async def call_async(*args: Any, **options: Any) -> Any:
        return await wrapper(original, *args, **options)

    return wraps(original)(call_async if inspect.iscoroutinefunction(original) else call)


def _new_crew(original: Method, crew: Crew, /, **fields: Any) -> None:
    """CrewAI replaces `knowledge` while it builds the crew, so no kickoff could tell that it was given."""
    members.check_knowledge_sources(SimpleNamespace(**{"knowledge_sources": None} | fields))
    original(crew, **fields)


def _set_on_crew(original: Method, crew: Crew, name: str, value: Any) -> None:
    """CrewAI reads `memory` only while it builds the crew, so a copy would keep the last customer's."""
    had_ours = name == "memory" and members.memory_of(crew)
    original(crew, name, value)
    if had_ours or (name == "memory" and members.memory_of(crew)):
        crew.create_crew_memory()  # type: ignore[operator]


def _with_hooks(original: Method, *args: Any, **options: Any) -> Any:
    hooks.install()  # The application may have cleared CrewAI's hooks.
    return original(*args, **options)


def _replay(original: Method, crew: Crew, *args: Any, **options: Any) -> Any:
    """A replay fills in inputs too."""
    everyone = members.members_of(crew)
    if not any(members.sources_of(everyone)) and not any(map(carryover.is_tracked, everyone)):
        return original(crew, *args, **options)
    carryover.begin(everyone, has_inputs=True)
    try:
        return original(crew, *args, **options)
    finally:
        carryover.end(everyone)


def _copy_task(original: Method, task: Task, agents: Sequence[BaseAgent], *args: Any, **options: Any) -> Any:
    task = carryover.unused(task)
    # CrewAI finds the copy's agent by its role, which in a copied agent is the template again.
    if task.agent and (agent := carryover.unused(task.agent)).role in [each.role for each in agents]:
        task.agent = agent
    return original(task, agents, *args, **options)


def _copy_agent(original: Method, agent: BaseAgent, *args: Any, **options: Any) -> Any:
    unused = carryover.unused(agent)
    if not members.memory_of(agent):
        return original(unused, *args, **options)
    unused.memory = None  # CrewAI would rebuild it from its fields, which do not hold the view.
    copied = original(unused, *args, **options)
    copied.memory = agent.memory
    return copied


def _create_executor(original: Method, agent: Any, *args: Any, **options: Any) -> None:
    """CrewAI keeps an agent's executor, which would go on saving to the memory of the agent's first crew."""
    _with_hooks(original, agent, *args, **options)
    if agent.agent_executor and carryover.is_tracked(agent):
        agent.agent_executor.crew = agent.crew


def _ask_for_searches(original: Method, agent: Agent, task_prompt: str, task: Task) -> Any:
    """Tell the model that writes the query what the views hold. A hook would miss a model that calls none."""
    sources = filter(None, map(members.knowledge_of, (agent, agent.crew)))
    if views := dict.fromkeys(kickoffs.resolve_view(source.view) for source in sources):
        listed = []
        for view in views:
            with suppress(Exception):  # The search that follows meets the same fault, and applies the policy.
                listed.append(contents.contents(view, task.description, contents.CHARACTERS // len(views)))
        task_prompt += f"\n\n{searches.request(listed)}"
    return original(agent, task_prompt, task)


def _kickoff_agent(original: Method, agent: Agent, messages: Any, *args: Any, **options: Any) -> Any:
    if is_inside_event_loop():  # CrewAI then returns `kickoff_async`.
        return original(agent, messages, *args, **options)
    with kickoffs.of_agent(agent), _setting(_passages, hooks.before_agent_kickoff(agent, messages)):
        return outcomes.of_agent(original(agent, messages, *args, **options))


async def _kickoff_agent_async(
    original: Method, agent: Agent, messages: Any, *args: Any, **options: Any
) -> Any:
    with (
        kickoffs.of_agent(agent),
        _setting(_passages, await asyncio.to_thread(hooks.before_agent_kickoff, agent, messages)),
    ):
        return await asyncio.to_thread(outcomes.of_agent, await original(agent, messages, *args, **options))


def _add_passages(original: Method, *args: Any, **options: Any) -> Any:
    """They are not put in the caller's messages, because CrewAI recalls with those and extracts facts from them."""
    _, inputs, *_ = prepared = _recall_for_model(original, *args, **options)
    if passages := _passages.get():
        inputs["input"] += f"\n\n{passages}"
    return prepared


def _recall_for_model(original: Method, *args: Any, **options: Any) -> Any:
    with _setting(recalling_for_model, True):
        return original(*args, **options)


def _step_of_plan(original: Method, executor: Any, *args: Any, **options: Any) -> Any:
    """A planning agent's steps get only the task's description. Give them the prompt with its passages and facts."""
    step, owners = original(executor, *args, **options), (executor.agent, executor.crew)
    if any(members.knowledge_of(owner) or members.memory_of(owner) for owner in owners):
        executor._kickoff_input += "".join(hooks.search_if_skipped(executor))
        return replace(step, task_description=executor._kickoff_input)
    return step


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
