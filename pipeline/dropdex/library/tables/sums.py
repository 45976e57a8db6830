"""Finds totals by arithmetic, whatever their label: rows that equal the sum of the rows next to them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

MAX_ROWS = 500  # In a longer table, too many rows equal some sum by chance.
_MAX_ADDENDS = 100


class Row(NamedTuple):
    number: int
    figures: Sequence[float | None]
    filled: Sequence[bool]  # For each of its cells.


class Sums(NamedTuple):
    totals: list[Row]
    addends: list[Row]  # Those that are no totals themselves.


def sum_rows(rows: Sequence[Row]) -> Sums:
    """The rows that total those above them, or else those below them."""
    rows = [row for row in rows if any(row.figures)]
    digits = 3 + math.log10(len(rows) or 1)  # So many equal digits are unlikely to be chance.
    return max(_sums(rows, digits), _sums(rows[::-1], digits), key=lambda found: len(found.totals))


def _sums(rows: Sequence[Row], digits: float) -> Sums:
    """A total takes the place of its addends, so that a total of totals is found too."""
    above: list[Row] = []
    totals, repeats, addends = [], [], []
    for row in rows:
        if count := _addends(row, above[: -_MAX_ADDENDS - 1 : -1], digits):
            totals.append(row)
            addends += above[-count:]
            del above[-count:]
        elif above and row.filled != above[-1].filled and _equal_digits(row, above[-1].figures) >= 3:
            repeats.append(row)  # The total of a group of one.
            del above[-1]
        above.append(row)
    totals += repeats * (len(totals) > 2)
    return Sums(sorted(totals), [row for row in addends if row not in totals])


def _addends(row: Row, nearest_first: Sequence[Row], digits: float) -> int:
    """How many of the rows it is the sum of, or 0."""
    sums, seen = [0.0] * len(row.figures), [set[float]() for _ in row.figures]
    for count, other in enumerate(nearest_first, 1):
        for at, figure in enumerate(other.figures):
            if figure:
                sums[at] += figure
                seen[at].add(figure)
        # In a list of payments, one amount often comes twice, and so does its double.
        of_several = [total if len(figures) > 1 else None for total, figures in zip(sums, seen, strict=True)]
        if _equal_digits(row, of_several) >= digits:
            return count
    return 0


def _equal_digits(row: Row, sums: Sequence[float | None]) -> int:
    """The significant digits of the row's figures that equal their sums. A large one may have been rounded."""
    pairs = [(figure, total) for figure, total in zip(row.figures, sums, strict=True) if figure and total]
    equal = {abs(figure) for figure, total in pairs if math.isclose(figure, total, rel_tol=2e-5)}
    digits = [min(len(f"{figure:.12g}".replace(".", "").strip("0")), 6) for figure in equal]
    # Of many columns, a few agree by chance.
    return sum(digits) if 2 * len(equal) >= len(pairs) else max(digits, default=0)
