"""Finds totals by arithmetic: rows that equal the sum of the rows next to them."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

MAX_ROWS = 500  # In a longer table, too many rows equal some sum by chance.
_MAX_ADDENDS, _MAX_SECTIONS = 100, 50
_MIN_SECTION = 6  # In rows. Hardly any item is as large as so many others together.
_LABELLED_SHARE = 1 / 8  # Of a total's figures, so many must add up. The others may be rates.
_EXACT, _ROUNDING, _MEAN_ROUNDING = 1e-9, 2e-5, 5e-3  # As shares of the figure.


class FigureRow(NamedTuple):
    number: int
    figures: Sequence[float | None]
    filled: Sequence[bool]  # For each of its cells.


class Sheet:
    """The figures of a table. Its rows are numbered from 1."""

    def __init__(self, rows: Iterable[Sequence[float]], count: int, breaks: Collection[int]) -> None:
        """`breaks` are the rows that are known to be no items, at which a section may begin."""
        import numpy as np  # Only a table's first query needs it.

        self._figures, self._breaks = np.fromiter(chain.from_iterable(rows), float).reshape(count, -1), breaks

    def confirm(self, suspects: dict[int, bool], presumed: set[int]) -> dict[int, range]:
        """The rows that each suspect adds up, above it or else below it. A suspect is true if it has a label.

        Those that are `presumed` to be totals are in no sum, even if they are not confirmed themselves.
        """
        above, below = (dict(self._confirm(suspects, presumed, step)) for step in (1, -1))
        first, second = sorted(
            (above, below), key=lambda found: -sum(len(rows) > 1 for rows in found.values())
        )
        return {number: rows for number, rows in second.items() if number in presumed} | first

    def _confirm(
        self, suspects: dict[int, bool], presumed: set[int], step: int
    ) -> Iterator[tuple[int, range]]:
        import numpy as np

        figures, count = self._figures[::step], len(self._figures)
        running = np.zeros((count + 1, figures.shape[1]))  # The sums of the first rows, without the totals.
        starts, done = [0], 0
        for number in sorted({*suspects, *self._breaks})[::step]:
            at = number - 1 if step > 0 else count - number
            running[done + 1 : at + 1] = running[done] + figures[done:at].cumsum(axis=0)
            running[at + 1], done, own = running[at], at + 1, figures[at]
            # Without a label, only a whole section counts, and half of the columns: some run would match by chance.
            tried = [
                0,
                *starts[-_MAX_SECTIONS:],
                *range(max(at - _MAX_ADDENDS, 0), at if suspects.get(number) else 0),
            ]
            equal = ((abs(running[at] - running[tried] - own) <= _ROUNDING * abs(own)) & (own != 0)).sum(
                axis=1
            )
            best = int(equal.argmax())
            needed = np.count_nonzero(own) * (_LABELLED_SHARE if suspects.get(number) else 1 / 2)
            if is_total := equal[best] and equal[best] >= needed:
                yield number, range(number - step * (at - tried[best]), number, step)
            if is_total or number in presumed or number not in suspects:
                starts.append(done)
            else:
                running[done] += own

    def section_sums(self, without: Collection[int]) -> set[int]:
        """The rows that add up all those since the previous such row, or all those until the next, in any length."""
        import numpy as np

        numbers, found = np.setdiff1d(np.arange(1, len(self._figures) + 1), [*without]), set[int]()
        for figures, step in product(self._figures[numbers - 1].T, (1, -1)):
            rows, figures = numbers[figures != 0][::step], figures[figures != 0][::step]
            if np.isclose(figures.cumsum(), 2 * figures, rtol=_EXACT)[2:].any():
                tries = (
                    _section_sums(figures.tolist(), least) for least in (2, 3, _MIN_SECTION)
                )  # 1, 2, 3 is chance.
                found.update(rows[next(filter(None, tries), [])].tolist())
        return found

    def has_sum(self, without: Collection[int]) -> bool:
        """Whether a row with more than one digit equals some rows beside it. That is quick to tell, and seldom so."""
        import numpy as np

        figures = np.delete(self._figures, [number - 1 for number in without], axis=0)
        running = np.vstack([figures[:1] * 0, figures.cumsum(axis=0)])
        at, counts = np.arange(len(figures))[:, None], np.arange(2, _MAX_ADDENDS + 1)
        own = np.where((abs(figures) < 10) & (figures % 1 == 0), np.nan, figures)[:, None]
        above, below = (
            running[at] - running[(at - counts).clip(0)],
            running[(at + 1 + counts).clip(0, len(figures))] - running[at + 1],
        )
        return any((abs(sums - own) <= _ROUNDING * abs(own)).any() for sums in (above, below))

    def has_figures(self, number: int) -> bool:
        return bool(self._figures[number - 1].any())

    def towers(self, number: int) -> bool:
        """Whether the row is as large as the two above it or the two below it together, in half of its figures."""
        own, sides = self._figures[number - 1], (self._figures[: number - 1][-2:], self._figures[number:][:2])
        return any(
            len(two) and 2 * (own >= two.sum(axis=0))[own != 0].sum() >= (own != 0).sum() for two in sides
        )

    def is_mean(self, number: int, end: int) -> bool:
        own = self._figures[number - 1]
        return bool(end and (abs(self._figures[:end].mean(axis=0) - own) < _MEAN_ROUNDING * abs(own)).any())

    def end_of_items(self, suspects: Collection[int]) -> int:
        """The last row that has figures and is no suspect."""
        numbers = range(len(self._figures), 0, -1)
        return next((number for number in numbers if number not in suspects and self.has_figures(number)), 0)


def _section_sums(figures: list[float], least: int) -> list[int]:
    """A sum of few rows may be chance, unless such sums divide the whole table."""
    counts, section, whole, largest, start = dict[int, int](), 0.0, 0.0, 0.0, 0
    for at, figure in enumerate(figures):
        is_sum = at - start >= least and math.isclose(figure, section, rel_tol=_EXACT)
        if abs(figure) > largest and (
            is_sum or (len(counts) > 1 and math.isclose(figure, whole, rel_tol=_EXACT))
        ):
            counts[at], section, largest, start = at - start, 0, 0, at + 1
        else:
            section, whole, largest = section + figure, whole + figure, max(largest, abs(figure))
    is_divided = start == len(figures) > 3
    return [*counts] if is_divided or max(counts.values(), default=0) >= _MIN_SECTION else []


def sum_rows(rows: Sequence[FigureRow]) -> list[int]:
    """The rows that total those above them, or else those below them, whatever their label."""
    rows = [row for row in rows if any(row.figures)]
    digits = 3 + math.log10(len(rows) or 1)  # So many equal digits are unlikely to be chance.
    return max(_sums(rows, digits), _sums(rows[::-1], digits), key=len)


def _sums(rows: Sequence[FigureRow], digits: float) -> list[int]:
    """A total takes the place of its addends, so that a total of totals is found too."""
    import numpy as np

    above: list[FigureRow] = []
    totals, repeats = [], []
    # The sums of the first rows of `above`.
    running = np.zeros((len(rows) + 1, len(rows[0].figures) if rows else 0))
    for row in rows:
        figures, end = np.array([figure or 0 for figure in row.figures]), len(above)
        sums = running[end] - running[max(end - _MAX_ADDENDS, 0) : end][::-1]
        is_equal = (abs(sums - figures) <= _ROUNDING * abs(figures)) & (figures != 0)
        counts = (is_equal.any(axis=1).nonzero()[0] + 1).tolist()
        if count := next((n for n in counts if _equal_digits(row, _added(above[-n:], row)) >= digits), 0):
            totals.append(row.number)
            del above[-count:]
        elif above and row.filled != above[-1].filled and _equal_digits(row, above[-1].figures) >= 3:
            repeats.append(row.number)  # The total of a group of one.
            del above[-1]
        above.append(row)
        running[len(above)] = running[len(above) - 1] + figures
    return totals + repeats * (len(totals) > 2)


def _added(rows: Sequence[FigureRow], total: FigureRow) -> list[float | None]:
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


def _equal_digits(row: FigureRow, sums: Sequence[float | None]) -> int:
    """The significant digits of the row's figures that equal their sums. A large one may have been rounded."""
    pairs = [(figure, total) for figure, total in zip(row.figures, sums, strict=True) if figure and total]
    equal = {abs(figure) for figure, total in pairs if _is_equal(figure, total)}
    digits = [min(len(f"{figure:.12g}".replace(".", "").strip("0")), 6) for figure in equal]
    # Of many columns, a few agree by chance.
    return sum(digits) if 2 * len(equal) >= len(pairs) else max(digits, default=0)
