"""Tracks the running kickoffs, and the views created from their inputs."""

import asyncio
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID, uuid4

from crewai.context import get_current_task_id
from crewai.hooks.dispatch import HookAborted
from crewai.utilities.crew.crew_context import get_crew_context

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.errors import DropdexError, KnowledgeUnavailable, Problem, UsageError
from dropdex.model.results.reports import Gap, Hit
from dropdex.text.redaction import describe_error

ViewFactory = Callable[[Mapping[str, Any]], KnowledgeBase]
View = KnowledgeBase | ViewFactory
"""A view, or a function that makes one from the inputs of each kickoff."""


class KickoffError(DropdexError, HookAborted):
    """Stops a kickoff. It is a HookAborted, because CrewAI swallows other errors of searches and hooks."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        Exception.__init__(self, code, message, remedy)  # The two parents take different arguments.
        self.problem = Problem(code, message, remedy)
        self.reason, self.source = str(self.problem), "dropdex"
        if kickoff := current():
            kickoff.error = kickoff.error or self


class PolicyError(KickoffError, KnowledgeUnavailable):
    """The knowledge has a gap that the policy does not allow."""


class SetupError(KickoffError, UsageError):
    """The crew is set up incorrectly. This is raised under every policy."""


class SharedByCopies:
    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self  # CrewAI deep-copies crews and agents, but a view's connections cannot be copied.


class FactsInput(str):
    """Marks a kickoff input that contains recalled facts."""


def _runner() -> asyncio.Task[Any] | threading.Thread:
    try:
        return asyncio.current_task() or threading.current_thread()
    except RuntimeError:
        return threading.current_thread()


@dataclass
class Kickoff:
    inputs: Mapping[str, Any] | None  # None for `agent.kickoff()`.
    members: Mapping[UUID, Any]  # Its crew, agents and tasks.
    uses_dropdex: bool = False
    # Whether the crew or a task has a view. CrewAI passes it on by changing the agent.
    has_crew_view: bool = False
    filled: list[Any] = field(default_factory=list)  # The members that it writes its inputs into.
    runner: asyncio.Task[Any] | threading.Thread = field(default_factory=_runner)
    started_at: float = field(default_factory=time.monotonic)
    views: dict[int, tuple[View, KnowledgeBase]] = field(default_factory=dict)
    checked: dict[object, list[Gap]] = field(default_factory=dict)
    id: str = field(default_factory=lambda: uuid4().hex)
    # For each unfinished task: the view, the queries and the hits of each search.
    given: dict[str, list[tuple[KnowledgeBase, Sequence[str], Sequence[Hit]]]] = field(default_factory=dict)
    # Tools and delegation swallow even HookAborted, so it is stored and raised before the next model call.
    error: KickoffError | None = None

    @property
    def on_event_loop(self) -> bool:
        return isinstance(self.runner, asyncio.Task)

    def has_conflict(self) -> bool:
        """Whether this kickoff could mix its inputs or scopes with a running one that shares a member."""
        return any(
            ((self.uses_dropdex or other.uses_dropdex) and (self.inputs or other.inputs or self.views))
            or ((self.has_crew_view or other.has_crew_view) and other.members.keys() != self.members.keys())
            for other in list(_running.values())
            if other.runner is not self.runner and other._is_alive() and other.members.keys() & self.members
        )

    def _is_alive(self) -> bool:
        # CrewAI calls no end hook for a cancelled kickoff, so check its task or thread.
        return not self.runner.done() if isinstance(self.runner, asyncio.Task) else self.runner.is_alive()


# Keyed by the id of CrewAI's per-kickoff context, which CrewAI passes to its threads and tasks and always
# clears. A context variable of our own would outlive the kickoff and leak into the next one.
_running: dict[int, Kickoff] = {}
_of_agent: ContextVar[Kickoff | None] = ContextVar("kickoff_of_agent", default=None)


def begin(inputs: Mapping[str, Any], members: list[Any], uses_dropdex: bool, has_crew_view: bool) -> Kickoff:
    kickoff = Kickoff(dict(inputs), {member.id: member for member in members}, uses_dropdex, has_crew_view)
    for key, other in list(_running.items()):
        # A crew cannot run inside itself, so that kickoff was interrupted, which calls no end hook.
        if other.runner is kickoff.runner and members[0].id in other.members:
            _running.pop(key, None)
    if (context := get_crew_context()) is not None:
        _running[id(context)] = kickoff
        weakref.finalize(context, _running.pop, id(context), None)
    return kickoff


@contextmanager
def of_agent(agent: Any) -> Iterator[None]:
    """Track an `agent.kickoff()`. Inside another kickoff, it is a part of that one."""
    if current():
        yield
        return
    token = _of_agent.set(kickoff := Kickoff(None, {agent.id: agent}))
    try:
        yield
    finally:
        _of_agent.reset(token)
    if kickoff.error:
        raise kickoff.error


def current() -> Kickoff | None:
    return _running.get(id(get_crew_context())) or _of_agent.get()


def running_with(member: Any, besides: Kickoff | None = None) -> Kickoff | None:
    """A crew's running kickoff that has this member."""
    others = (each for each in list(_running.values()) if each is not besides)
    return next((each for each in others if member.id in each.members and each._is_alive()), None)


def end() -> None:
    _running.pop(id(get_crew_context()), None)


def check_view(view: object) -> None:
    if not isinstance(view, KnowledgeBase) and not callable(view):
        raise UsageError(
            "usage",
            f"A {type(view).__name__} is not a view.",
            "Pass dropdex.connect(), a .scoped(…) view of it, or a function that returns a view.",
        )


def resolve_view(view: View) -> KnowledgeBase:
    """Return the view for the running kickoff. A view function is called once, and raises if it fails."""
    if isinstance(view, KnowledgeBase):
        return view
    if (kickoff := current()) is None or kickoff.inputs is None:
        raise SetupError(
            "unbound_view",
            "This view is made from the inputs of a crew's kickoff, and no such kickoff is running.",
            "Outside Crew.kickoff and its variants, pass a view instead of a function.",
        )
    if id(view) not in kickoff.views:
        kickoff.views[id(view)] = view, create_view(view, kickoff.inputs)
    return kickoff.views[id(view)][1]


def create_view(factory: ViewFactory, inputs: Mapping[str, Any]) -> KnowledgeBase:
    remedy = "Give the kickoff the inputs that the function needs, and have it return kb.scoped(…)."
    try:
        view = factory(inputs)
    except DropdexError as error:
        raise SetupError(error.problem.code, error.problem.message, error.problem.remedy) from error
    except Exception as error:
        message = f"The function that makes the view raised {type(error).__name__}: {describe_error(error)}."
        raise SetupError("unbound_view", message, remedy) from error
    if not isinstance(view, KnowledgeBase):
        raise SetupError("unbound_view", f"The function that makes the view returned {view!r}.", remedy)
    return view


def current_task_label() -> str:
    """Name the running task, for a fact's `source` field."""
    task = _current_task()
    return f"task: {task.name or task.description}"[:200] if task else "agent"


def tool_names() -> set[str]:
    """The tools that the model has in the running task. A task's own tools replace its agent's."""
    task, kickoff = _current_task(), current()
    agent = getattr(task, "agent", None)
    if kickoff and kickoff.inputs is None:
        (agent,) = kickoff.members.values()
    tools = getattr(task, "tools", None) or getattr(agent, "tools", None)
    return {tool.name for tool in tools or ()}


def _current_task() -> Any:
    members = kickoff.members.values() if (kickoff := current()) else ()
    return next((task for task in members if str(task.id) == get_current_task_id()), None)


def agent_asking(query: object) -> Any:
    """The running kickoff's agent that wrote this knowledge query, or None. CrewAI passes only the query."""
    kickoff = current()
    members = kickoff.members.values() if kickoff else ()
    asking = [member for member in members if getattr(member, "knowledge_search_query", None) is query]
    # Two agents hold the very same string only if a model returns a constant. The task then decides.
    working = (
        getattr(member, "agent", None) for member in members if str(member.id) == get_current_task_id()
    )
    return next(
        (agent for agent in working if any(agent is each for each in asking)), next(iter(asking), None)
    )
