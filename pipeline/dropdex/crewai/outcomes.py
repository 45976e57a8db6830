"""Ties a kickoff's searches to their task, and records whether the task's answer cited what they gave."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from crewai.context import get_current_task_id

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.crewai import kickoffs
from dropdex.errors import DropdexError
from dropdex.model.results.reports import Hit
from dropdex.questions.citing import cites


def task_key() -> str | None:
    """It is the same when CrewAI retries the task."""
    kickoff = kickoffs.current()
    return f"{kickoff.id}/{get_current_task_id() or 'agent'}" if kickoff else None


def note(view: KnowledgeBase, queries: Sequence[str], hits: Sequence[Hit]) -> None:
    if hits and (kickoff := kickoffs.current()) and (key := task_key()):
        kickoff.given.setdefault(key, []).append((view, queries, hits))


def of_agent(output: object) -> object:
    """Judge the output of an `agent.kickoff()`, unless it is only a step of a crew's kickoff."""
    if (kickoff := kickoffs.current()) and kickoff.inputs is None:
        judge(output)
    return output


def judge(output: object) -> None:
    kickoff, key, answer = kickoffs.current(), task_key(), getattr(output, "raw", None)
    if kickoff and key and isinstance(answer, str) and (given := kickoff.given.pop(key, None)):
        views, queries, hits = zip(*given, strict=True)
        cited = cites(answer, chain(*hits), [*chain(*queries)])
        for view in dict.fromkeys(views):
            with suppress(DropdexError):  # The crew has its answer, whatever has become of the watcher.
                view.record_outcome(key, cited)
