"""Keeps one kickoff's inputs and results out of the next kickoff, and out of copies.

CrewAI writes both into the crew's tasks and agents. We leave them there for the caller to read, and remove them
when the task or agent is copied or runs again. Only a crew that uses dropdex is tracked.
"""

import copy
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

_TEMPLATES = ("description", "expected_output", "output_file", "artifact", "role", "goal", "backstory")
_RESULTS = (
    "_inputs",  # A crew's. Its trigger payload goes into the first task's prompt.
    "_input_description",
    "output",  # If the task is skipped, its old output is still the context of later tasks.
    "prompt_context",
    "knowledge_search_query",
    "agent_knowledge_context",
    "crew_knowledge_context",
)
_KEY = "_dropdex_texts"
_PLACEHOLDER = re.compile(r"\{[A-Za-z_][\w-]*\}")
_LONG_INPUT = 12  # Characters.

_lock = threading.RLock()  # A crew may be copied while another thread starts or ends its kickoff.


@dataclass(frozen=True)
class _Texts:
    templates: dict[str, Any]
    filled: dict[str, Any] | None = None  # As the kickoff left them. None if it is running, or was cancelled.


def begin(members: Iterable[Any], has_inputs: bool) -> None:
    """Undo the last kickoff of a crew, its agents and its tasks, and keep their templates."""
    with _lock:
        for member in members:
            undo(member)
            templates = _current(member)
            if has_inputs:  # CrewAI then fills in the texts that the member had at its very first kickoff.
                templates = {
                    name: getattr(member, f"_original_{name}", None) or templates[name] for name in templates
                }
            member.__pydantic_private__[_KEY] = _Texts(templates)


def end(members: Iterable[Any]) -> None:
    """Note what the kickoff wrote, to tell it from the application's later edits."""
    with _lock:
        for member in filter(is_tracked, members):
            member.__pydantic_private__[_KEY] = replace(
                member.__pydantic_private__[_KEY], filled=_current(member)
            )


def undo(member: Any) -> None:
    """Put back the member's templates, and drop the results of its last kickoff."""
    with _lock:
        if not is_tracked(member):
            return
        _reset_fields(member)
    # The key of a cached tool result does not say which customer it was for.
    for cache in filter(None, (getattr(member, name, None) for name in ("_cache_handler", "cache_handler"))):
        cache._cache.clear()


def unused(member: Any) -> Any:
    """A shallow copy of a task or agent as it was before its last kickoff."""
    with _lock:
        clone = copy.copy(member)
        if is_tracked(clone):
            _reset_fields(clone)
    return clone


def holds_inputs(member: Any) -> bool:
    return _current(unused(member)) != _current(member)


def is_tracked(member: Any) -> bool:
    return _KEY in member.__pydantic_private__


def _reset_fields(member: Any) -> None:
    texts = member.__pydantic_private__[_KEY]
    for name, current in _current(member).items():
        filled = current if texts.filled is None else texts.filled[name]
        setattr(member, name, _unfilled(current, filled, texts.templates[name]))
    for name in _RESULTS:
        if hasattr(member, name):
            setattr(member, name, None)
    # One with `result_as_answer` would be the answer to every later task.
    if hasattr(member, "tools_results"):
        member.tools_results = []


def _unfilled(current: Any, filled: Any, template: Any) -> Any:
    """The template, with the application's edits since the kickoff. No input stays in an edited text."""
    if current == filled:
        return template
    if filled == template or not all(isinstance(text, str) for text in (current, filled, template)):
        return current
    literals = _PLACEHOLDER.split(template)
    inputs = re.fullmatch("(.*?)".join(map(re.escape, literals)), filled, re.DOTALL)
    values = dict(zip(inputs.groups(), _PLACEHOLDER.findall(template), strict=True)) if inputs else {}
    # In a text that was written anew, a short value such as "English" is probably the application's own word.
    is_edit = any(len(literal.strip()) > 3 and literal.strip() in current for literal in literals)
    stand_ins = {
        value: name for value, name in values.items() if len(value) >= (2 if is_edit else _LONG_INPUT)
    }
    stand_ins[filled] = template
    found = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{found})(?!\w)", lambda match: stand_ins[match[0]], current)


def _current(member: Any) -> dict[str, Any]:
    return {name: getattr(member, name) for name in _TEMPLATES if hasattr(member, name)}
