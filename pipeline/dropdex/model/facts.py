"""A fact, and the reports about facts. Each class is also the JSON of a command and of a route."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from dropdex.reports import Gap
from dropdex.scopes import FACTS_FOLDER, lineage

ORDINARY_IMPORTANCE = 0.5


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    scope: str
    state: Literal["saved", "proposed", "rejected"]
    time: datetime
    categories: tuple[str, ...] = ()
    importance: float = ORDINARY_IMPORTANCE
    source: str | None = None
    expires: datetime | None = None
    runs: tuple[str, ...] = ()  # It goes when the last of them ends.
    replaces: str | None = None  # The fact that it corrected, or will once it is approved.

    @property
    def path(self) -> str:
        """Its file under knowledge/, once it is saved."""
        return f"{self.scope}/{FACTS_FOLDER}/{self.id}.md"


@dataclass(frozen=True)
class Remembered(Fact):
    new: bool = True  # False where the scope had it already.
    similar: list[Fact] = field(default_factory=list, hash=False)  # Near duplicates, which were left alone.


@dataclass(frozen=True)
class Recalled(Fact):
    """`score` is the weighted mean of relevance, recency and importance, each from 0 to 1."""

    score: float = 0
    relevance: float = 0
    recency: float = 0
    stale: bool = False  # Its file has changed since.


@dataclass(frozen=True)
class RecallResult:
    facts: list[Recalled]
    warnings: list[Gap]


@dataclass(frozen=True)
class Branch:
    """A scope, with the facts in it and below it."""

    scope: str
    saved: int
    proposed: int


def tree(facts: Iterable[Fact]) -> list[Branch]:
    """Each scope comes before those inside it."""
    counts = Counter((scope, fact.state) for fact in facts for scope in lineage(fact.scope))
    scopes = sorted({scope for scope, _ in counts}, key=lambda scope: scope.split("/"))
    return [Branch(scope, counts[scope, "saved"], counts[scope, "proposed"]) for scope in scopes]


def place(path: str) -> tuple[str, str] | None:
    """The scope and the id of the fact at a path, or None if no fact can be there."""
    folder, _, name = path.rpartition("/")
    scope, _, last = folder.rpartition("/")
    return (scope, name[:-3]) if scope and last == FACTS_FOLDER and name[-3:].lower() == ".md" else None
