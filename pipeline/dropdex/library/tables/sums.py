"""Finds totals by arithmetic, whatever their label: rows that equal the sum of the rows next to them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

MAX_ROWS = 500  # In a longer table, too many rows equal some sum by chance.
_MAX_ADDENDS = 100
_ROUNDING = 2e-5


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
    import numpy as np  # Only a table's first query needs it.

    above: list[Row] = []
    totals, repeats, addends = [], [], []
    # The sums of the first rows of `above`.
    running = np.zeros((len(rows) + 1, len(rows[0].figures) if rows else 0))
    for row in rows:
        figures, end = np.array([figure or 0 for figure in row.figures]), len(above)
        sums = running[end] - running[max(end - _MAX_ADDENDS, 0) : end][::-1]
        is_equal = (abs(sums - figures) <= _ROUNDING * abs(figures)) & (figures != 0)
        counts = (is_equal.any(axis=1).nonzero()[0] + 1).tolist()
        if count := next((n for n in counts if _equal_digits(row, _added(above[-n:], row)) >= digits), 0):
            totals.append(row)
            addends += above[-count:]
            del above[-count:]
        elif above and row.filled != above[-1].filled and _equal_digits(row, above[-1].figures) >= 3:
            repeats.append(row)  # The total of a group of one.
            del above[-1]
        above.append(row)
        running[len(above)] = running[len(above) - 1] + figures
    totals += repeats * (len(totals) > 2)
    return Sums(sorted(totals), [row for row in addends if row not in totals])


def _added(rows: Sequence[Row], total: Row) -> list[float | None]:
    """The sum of each column of several amounts, none of which `total` repeats.

    In a list of payments, one often comes twice, as does its double.
    """
    columns = (list(filter(None, column)) for column in zip(*(row.figures for row in rows), strict=True))
    return [
        sum(column) if len(set(column)) > 1 and not any(_is_equal(figure or 0, x) for x in column) else None
        for figure, column in zip(total.figures, columns, strict=True)
    ]


def _is_equal(figure: float, other: float) -> bool:
    return math.isclose(figure, other, rel_tol=_ROUNDING)


def _equal_digits(row: Row, sums: Sequence[float | None]) -> int:
    """The significant digits of the row's figures that equal their sums. A large one may have been rounded."""
    pairs = [(figure, total) for figure, total in zip(row.figures, sums, strict=True) if figure and total]
    equal = {abs(figure) for figure, total in pairs if _is_equal(figure, total)}
    digits = [min(len(f"{figure:.12g}".replace(".", "").strip("0")), 6) for figure in equal]
    # Of many columns, a few agree by chance.
    return sum(digits) if 2 * len(equal) >= len(pairs) else max(digits, default=0)
