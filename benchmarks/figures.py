"""A measured figure, its target, and the arithmetic behind it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    note: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def line(self, judged: bool = True) -> str:
        notes = "; ".join(filter(None, (self._verdict() if judged else "", self.note)))
        return f"{self.what:52}{number(self.value):>8} {self.unit:9}{notes}".rstrip()

    def _verdict(self) -> str:
        if self.at_least is not None:
            return f"{'meets' if self.value >= self.at_least else 'MISSES'} >= {self.at_least:g}"
        if self.at_most is not None:
            return f"{'meets' if self.value <= self.at_most else 'MISSES'} <= {self.at_most:g}"
        return ""


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if isinstance(value, int) or abs(value) >= 99.95 or not value:
        return f"{value:,.0f}"
    return f"{value:.{2 - math.floor(math.log10(abs(value)))}f}"


def percentile(values: Iterable[float], percent: int) -> float:
    """By nearest rank: the smallest value that at least `percent` percent of the values do not exceed."""
    ordered = sorted(values)
    return ordered[max(1, math.ceil(len(ordered) * percent / 100)) - 1]


def share_embedded(token_counts: Iterable[int], window: int) -> float:
    """The percentage of tokens that are embedded when each piece is truncated to the model's window."""
    counts = list(token_counts)
    return 100 * sum(min(count, window) for count in counts) / sum(counts)
