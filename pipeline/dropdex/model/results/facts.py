"""Facts, and the results of operations on them. Commands and HTTP routes return these classes as JSON."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from dropdex.model.paths.scopes import FACTS_FOLDER, ancestors
from dropdex.model.results.reports import Gap

DEFAULT_IMPORTANCE = 0.5


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    scope: str
    state: Literal["saved", "proposed", "rejected"]
    time: datetime
    categories: tuple[str, ...] = ()
    importance: float = DEFAULT_IMPORTANCE
    source: str | None = None
    expires: datetime | None = None
    runs: tuple[str, ...] = ()  # The fact expires when the last of these runs ends.
    replaces: str | None = None  # The id of the fact that this one replaced, or will replace once approved.

    @property
    def path(self) -> str:
        """The path of the fact's file under knowledge/, once it is saved."""
        return f"{self.scope}/{FACTS_FOLDER}/{self.id}.md"


@dataclass(frozen=True)
class Remembered(Fact):
    new: bool = True  # False if the scope already had this fact.
    similar: list[Fact] = field(default_factory=list, hash=False)  # Near duplicates. They are not merged.


@dataclass(frozen=True)
class Recalled(Fact):
    """`score` is the weighted mean of relevance, recency and importance, each from 0 to 1."""

    score: float = 0
    relevance: float = 0
    recency: float = 0
    stale: bool = False  # True if the file has changed since it was indexed.


@dataclass(frozen=True)
class RecallResult:
    facts: list[Recalled]
    warnings: list[Gap]


@dataclass(frozen=True)
class ScopeCount:
    """The number of facts in a scope, including its sub-scopes."""

    scope: str
    saved: int
    proposed: int


def tree(facts: Iterable[Fact]) -> list[ScopeCount]:
    """Count the facts of each scope. A scope is listed before its sub-scopes."""
    counts = Counter((scope, fact.state) for fact in facts for scope in ancestors(fact.scope))
    scopes = sorted({scope for scope, _ in counts}, key=lambda scope: scope.split("/"))
    return [ScopeCount(scope, counts[scope, "saved"], counts[scope, "proposed"]) for scope in scopes]


def parse_fact_path(path: str) -> tuple[str, str] | None:
    """Return the (scope, id) of a fact's path, or None if it is not a valid path for a fact."""
    folder, _, name = path.rpartition("/")
    scope, _, last = folder.rpartition("/")
    return (scope, name[:-3]) if scope and last == FACTS_FOLDER and name[-3:].lower() == ".md" else None
