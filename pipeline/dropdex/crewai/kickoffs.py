"""The kickoff that the calling code runs in, and the views that are bound to it."""

import asyncio
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from crewai.context import get_current_task_id
from crewai.hooks.dispatch import HookAborted
from crewai.utilities.crew.crew_context import get_crew_context

from dropdex.errors import DropdexError, KnowledgeUnavailable, Problem, UsageError
from dropdex.knowledge_base import KnowledgeBase
from dropdex.redaction import describe
from dropdex.reports import Gap

View = KnowledgeBase | Callable[[Mapping[str, Any]], KnowledgeBase]
"""A view, or a function that makes one from the inputs of each kickoff."""


class Stop(DropdexError, HookAborted):
    """CrewAI swallows every error of a search or a hook except HookAborted, so ours are that too."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        Exception.__init__(self, code, message, remedy)  # The two parents take different arguments.
        self.problem = Problem(code, message, remedy)
        self.reason, self.source = str(self.problem), "dropdex"
        if kickoff := current():
            kickoff.stopped = kickoff.stopped or self


class Refused(Stop, KnowledgeUnavailable):
    """The policy does not let the crew run on the knowledge as it stands."""


class Misused(Stop, UsageError):
    """The crew is wired wrongly, whatever the policy."""


class Recalled(str):
    """An input that holds one scope's facts."""


def _runner() -> "asyncio.Task[Any] | threading.Thread":
    try:
        return asyncio.current_task() or threading.current_thread()
    except RuntimeError:
        return threading.current_thread()


@dataclass
class Kickoff:
    inputs: Mapping[str, Any]
    members: Mapping[UUID, Any]  # Its crew, agents and tasks.
    lends: bool  # Whether the crew or a task has a view, which CrewAI hands on by rewriting the agent.
    runner: "asyncio.Task[Any] | threading.Thread" = field(default_factory=_runner)
    began: float = field(default_factory=time.monotonic)
    views: dict[int, tuple[View, KnowledgeBase]] = field(default_factory=dict)
    checked: dict[object, list[Gap]] = field(default_factory=dict)
    # Tools and delegation swallow even HookAborted. It is kept here, and raised at the next call of a model.
    stopped: Stop | None = None

    @property
    def on_event_loop(self) -> bool:
        return isinstance(self.runner, asyncio.Task)

    def collides(self) -> bool:
        """Whether it would mix its scopes with a running kickoff's, by objects that CrewAI rewrites."""
        by_inputs = self.views or any(isinstance(value, Recalled) for value in self.inputs.values())
        return any(
            by_inputs or ((self.lends or other.lends) and other.members.keys() != self.members.keys())
            for other in list(_running.values())
            if other.runner is not self.runner and other._alive() and other.members.keys() & self.members
        )

    def _alive(self) -> bool:
        # CrewAI announces no end for a kickoff that was cancelled.
        return not self.runner.done() if isinstance(self.runner, asyncio.Task) else self.runner.is_alive()


# By the identity of the context that CrewAI makes for each kickoff, carries into its threads and tasks, and
# takes down however it ends. A context variable of our own would outlive the kickoff, and serve the next one.
_running: dict[int, Kickoff] = {}


def begin(inputs: Mapping[str, Any], members: list[Any], lends: bool) -> Kickoff:
    kickoff = Kickoff(dict(inputs), {member.id: member for member in members}, lends)
    if (context := get_crew_context()) is not None:
        _running[id(context)] = kickoff
        weakref.finalize(context, _running.pop, id(context), None)
    return kickoff


def current() -> Kickoff | None:
    return _running.get(id(get_crew_context()))


def end() -> None:
    _running.pop(id(get_crew_context()), None)


def check_view(view: object) -> None:
    if not isinstance(view, KnowledgeBase) and not callable(view):
        raise UsageError(
            "usage",
            f"A {type(view).__name__} is not a view.",
            "Pass dropdex.connect(), a .scoped(…) view of it, or a function from a kickoff's inputs to one.",
        )


def bound(view: View) -> KnowledgeBase:
    """The view for the running kickoff. Its function is called once, and a failure never widens it."""
    if isinstance(view, KnowledgeBase):
        return view
    if (kickoff := current()) is None:
        raise Misused(
            "unbound_view",
            "This view is made from the inputs of a crew's kickoff, and no such kickoff is running.",
            "Outside Crew.kickoff and its variants, pass the view itself.",
        )
    if id(view) not in kickoff.views:
        kickoff.views[id(view)] = view, made_from(view, kickoff.inputs)
    return kickoff.views[id(view)][1]


def made_from(make: Callable[[Mapping[str, Any]], KnowledgeBase], inputs: Mapping[str, Any]) -> KnowledgeBase:
    remedy = "Give the kickoff the inputs that the function needs, and have it return kb.scoped(…)."
    try:
        made = make(inputs)
    except DropdexError as error:
        raise Misused(error.problem.code, error.problem.message, error.problem.remedy) from error
    except Exception as error:
        message = f"The function that makes the view raised {type(error).__name__}: {describe(error)}."
        raise Misused("unbound_view", message, remedy) from error
    if not isinstance(made, KnowledgeBase):
        raise Misused("unbound_view", f"The function that makes the view returned {made!r}.", remedy)
    return made


def origin() -> str:
    """The running task, as the source of a fact."""
    kickoff = current()
    for task in kickoff.members.values() if kickoff else ():
        if str(task.id) == get_current_task_id():
            return f"task: {task.name or task.description}"[:200]
    return "agent"
