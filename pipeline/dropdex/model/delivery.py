"""What a search asks for, and how much it gives a model when no option is set. `eval` measures the same."""

import re
from dataclasses import dataclass

from dropdex.model.filters import NO_FILTER, Filter
from dropdex.model.scopes import Scopes

MAX_QUERIES = 5
DEFAULT_BUDGET = 4_000  # Characters of passage text.
DEFAULT_LIMIT = 12  # High enough that the budget usually ends the list.
_SPACES = re.compile("  +")
_CHARACTER = re.compile(" +|.", re.S)


@dataclass(frozen=True)
class SearchRequest:
    queries: tuple[str, ...]
    scopes: Scopes = None
    filter: Filter = NO_FILTER
    limit: int = 5  # Passages for each query.
    budget: int | None = None  # Characters in all. Each query has an equal share.
    expand: bool = True


def size(text: str) -> int:
    """The characters that count towards a budget. A run of spaces is one, as it costs a model about one token."""
    return len(_SPACES.sub(" ", text) if "  " in text else text)


def fitting(text: str, budget: int) -> str:
    """The longest start of the text that is within the budget."""
    return "".join(_CHARACTER.findall(text)[:budget])


def bounds(limit: int | None, budget: int | None) -> tuple[int, int | None]:
    """The limit and budget of a search for a model. The default budget never cuts a count that was asked for."""
    if limit is not None:
        return limit, budget
    budget = budget or DEFAULT_BUDGET
    return DEFAULT_LIMIT * max(1, min(budget // DEFAULT_BUDGET, 50)), budget
