"""Recalls facts, runs a crew, and saves what the caller confirms. Agents cannot change the facts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from crewai import Crew

from dropdex.api import prompt
from dropdex.api.arguments import check_query
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.crewai.fact_source import FactSource
from dropdex.crewai.kickoffs import FactsInput, View, create_view
from dropdex.crewai.policy import Policy
from dropdex.errors import UsageError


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
    """Kick off with the facts relevant to `query` as the input `{facts}`, and return the crew's output.

    `confirm` gets that output, and returns the facts to save, if any. They need no further approval.
    """
    check_query(query, limit)
    inputs = dict(inputs or {})
    if "facts" in inputs:
        raise UsageError("usage", 'The input "facts" is reserved for recalled facts.', "Rename your input.")
    if not any("{facts}" in text for text in _templates(crew)):
        raise UsageError(
            "usage",
            "No task or agent of the crew has {facts} in its text, so it would run without them.",
            "Put {facts} in a task.",
        )
    kb = view if isinstance(view, KnowledgeBase) or not callable(view) else create_view(view, inputs)
    fact_source = FactSource(kb, scope, writes=confirm is not None, policy=policy)
    result = fact_source.recall(query, limit)
    formatted = prompt.facts(result.facts, result.warnings).text
    # CrewAI substitutes inputs one at a time, so it would also fill in placeholders inside the facts.
    for name in (*inputs, "facts"):
        formatted = formatted.replace(f"{{{name}}}", f"{{ {name} }}")
    output = crew.kickoff({**inputs, "facts": FactsInput(formatted)})
    confirmed = confirm(output) if confirm else None
    texts = confirmed if isinstance(confirmed, Iterable) and not isinstance(confirmed, str) else [confirmed]
    for text in filter(None, texts):
        kb.remember(text, scope=fact_source.write_scope(), source=f"crew {crew.name}"[:200])
    return output


def _templates(crew: Crew) -> list[str]:
    """Return the crew's texts that can have placeholders, as they were before any kickoff."""
    return [
        getattr(member, f"_original_{name}", None) or getattr(member, name, "")
        for member in (*crew.tasks, *crew.agents)
        for name in ("description", "expected_output", "role", "goal", "backstory")
    ]
