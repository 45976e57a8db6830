"""Recall, kick off, and save what the caller confirms. No agent touches the facts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from crewai import Crew

from dropdex import prompt
from dropdex.crewai.kickoffs import Recalled, View, made_from
from dropdex.crewai.policy import Policy
from dropdex.crewai.shelf import Shelf
from dropdex.errors import UsageError
from dropdex.knowledge_base import KnowledgeBase, check_query


def kickoff_with_facts(
    crew: Crew,
    view: View,
    query: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    scope: str | None = None,
    confirm: Callable[[Any], str | Iterable[str] | None] | None = None,
    limit: int = 5,
    policy: Policy = "require",
) -> Any:
    """Kick off with the facts that bear on `query` as the input `{facts}`, and return the crew's output.

    `confirm` gets that output, and returns the facts to save, if any. They need no further approval.
    """
    check_query(query, limit)
    inputs = dict(inputs or {})
    if "facts" in inputs:
        raise UsageError(
            "usage", 'The input "facts" is where the recalled facts go.', "Give yours another name."
        )
    if not any("{facts}" in text for text in _templates(crew)):
        raise UsageError(
            "usage",
            "No task or agent of the crew has {facts} in its text, so it would run without them.",
            "Put {facts} in a task. A copy of a crew that has run keeps that run's facts: copy one that has not.",
        )
    kb = view if isinstance(view, KnowledgeBase) or not callable(view) else made_from(view, inputs)
    shelf = Shelf(kb, scope, writes=confirm is not None, policy=policy)
    result = shelf.recall(query, limit)
    shown = "\n".join(prompt.facts(result.facts, result.warnings))
    for name in (*inputs, "facts"):  # CrewAI fills in one input after another, also inside those before.
        shown = shown.replace(f"{{{name}}}", f"{{ {name} }}")
    output = crew.kickoff({**inputs, "facts": Recalled(shown)})
    confirmed = confirm(output) if confirm else None
    texts = confirmed if isinstance(confirmed, Iterable) and not isinstance(confirmed, str) else [confirmed]
    for text in filter(None, texts):
        kb.remember(text, scope=shelf.home(), source=f"crew {crew.name}"[:200])
    return output


def _templates(crew: Crew) -> list[str]:
    """The texts that take inputs, as they were before any kickoff filled them in."""
    return [
        getattr(member, f"_original_{name}", None) or getattr(member, name, "")
        for member in (*crew.tasks, *crew.agents)
        for name in ("description", "expected_output", "role", "goal", "backstory")
    ]
