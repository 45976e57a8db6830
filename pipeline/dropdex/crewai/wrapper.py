"""Recall, kick off, and save what the caller confirms. No agent touches the facts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from crewai import Crew

from dropdex import prompt
from dropdex.crewai.kickoffs import View, made_from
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
    kb = view if isinstance(view, KnowledgeBase) or not callable(view) else made_from(view, inputs)
    shelf = Shelf(kb, scope, writes=confirm is not None, policy=policy)
    result = shelf.recall(query, limit)
    output = crew.kickoff({**inputs, "facts": "\n".join(prompt.facts(result.facts, result.warnings))})
    confirmed = confirm(output) if confirm else None
    texts = confirmed if isinstance(confirmed, Iterable) and not isinstance(confirmed, str) else [confirmed]
    for text in filter(None, texts):
        kb.remember(text, scope=shelf.home(), source=f"crew {crew.name}"[:200])
    return output
