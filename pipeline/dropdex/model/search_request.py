"""What a search asks for, and how much it gives a model when no option is set. `eval` measures the same."""

import math
import re
from dataclasses import dataclass, field

from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes

MAX_QUERIES = 5
DEFAULT_BUDGET = 4_000  # Characters of passage text.
_FURTHER_BUDGET = 1_500  # For each query after the first. A prompt for three then has about 8,000.
_LEAST_LIMIT = 4  # For each of several queries: a page in three parts, and one other hit.
DEFAULT_LIMIT = 12  # High enough that the budget usually ends the list.
_SPACES = re.compile("  +")
_CHARACTER = re.compile(" +|.", re.S)


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Each is a keyword of `KnowledgeBase.search` and a field of its route. Other layers pass them on unnamed."""

    limit: int = field(default=5, metadata={"description": "The maximum number of hits for each query."})
    budget: int | None = field(
        default=None, metadata={"description": "The maximum number of characters in all hits together."}
    )
    expand: bool = field(default=True, metadata={"description": "False gives bare chunks, not passages."})
    # A crew gives its task's key, so that a retry counts once and the answer's outcome can follow.
    record: bool | str = field(
        default=True, metadata={"description": "False leaves it out of the questions."}
    )


@dataclass(frozen=True)
class SearchRequest(SearchOptions):
    queries: tuple[str, ...]  # Each has an equal share of the budget.
    scopes: Scopes = None
    filter: Filter = NO_FILTER


def size(text: str) -> int:
    """The characters that count towards a budget. A run of spaces is one, as it costs a model about one token."""
    return len(_SPACES.sub(" ", text) if "  " in text else text)


def fitting(text: str, budget: int) -> str:
    """The longest start of the text that is within the budget."""
    return "".join(_CHARACTER.findall(text)[:budget])


def bounds(limit: int | None, budget: int | None, queries: int = 1) -> tuple[int, int | None]:
    """Each query's limit, and the budget, of a search for a model. The default budget never cuts a count."""
    if limit is not None:
        return math.ceil(limit / queries), budget
    budget = budget or DEFAULT_BUDGET + _FURTHER_BUDGET * (queries - 1)
    limit = DEFAULT_LIMIT * max(1, min(budget // DEFAULT_BUDGET, 50))
    return max(_LEAST_LIMIT, limit // queries), budget
