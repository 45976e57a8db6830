"""How much one search gives a model when no option is set. `eval` measures the same."""

DEFAULT_BUDGET = 4_000  # Characters of passage text.
DEFAULT_LIMIT = 12  # High enough that the budget usually ends the list.


def bounds(limit: int | None, budget: int | None) -> tuple[int, int | None]:
    """The limit and budget of a search for a model. The default budget never cuts a count that was asked for."""
    if limit is not None:
        return limit, budget
    budget = budget or DEFAULT_BUDGET
    return DEFAULT_LIMIT * max(1, min(budget // DEFAULT_BUDGET, 50)), budget
