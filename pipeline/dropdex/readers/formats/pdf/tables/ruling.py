"""Joins a page's rules into whole lines, and finds the grids that they form."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from dropdex.readers.formats.pdf.drawings import Rule

_SAME = 1.5  # In points. Rules this close to each other are on one line.
TOUCH = 3.0  # In points. Rules this close to each other meet.
_MAX_STROKES = 600  # In each direction. A page with more is a drawing.
_JOINT = 1.2  # In points. Level rules with a wider gap underline separate columns.


class Stroke(NamedTuple):
    """A horizontal line at the height `at`, or a vertical one at the position `at`."""

    at: float
    start: float
    end: float


class Ruling:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules

    @cached_property
    def horizontal(self) -> list[Stroke]:
        level = [rule for rule in self._rules if rule.kind == "horizontal"]
        return _joined([((rule.top + rule.bottom) / 2, rule.left, rule.right) for rule in level], _JOINT)

    @cached_property
    def vertical(self) -> list[Stroke]:
        plumb = [rule for rule in self._rules if rule.kind == "vertical"]
        return _joined([((rule.left + rule.right) / 2, rule.top, rule.bottom) for rule in plumb], TOUCH)

    @cached_property
    def shading(self) -> list[Rule]:
        return [rule for rule in self._rules if rule.kind == "filled"]

    def between(self, top: float, bottom: float) -> list[Stroke]:
        """The horizontal lines between two heights."""
        strokes = self.horizontal
        return strokes[bisect_left(strokes, (top,)) : bisect_right(strokes, (bottom,))]

    def shade_at(self, x: float, y: float) -> Rule | None:
        """The lowest filled rectangle around a point."""
        around = (
            rule for rule in self.shading if rule.left <= x <= rule.right and rule.top <= y <= rule.bottom
        )
        return min(around, key=lambda rule: rule.bottom - rule.top, default=None)

    def grids(self) -> Iterator[tuple[list[Stroke], list[Stroke]]]:
        """The horizontal and the vertical lines of each group of lines that meet."""
        if not self.vertical or max(len(self.vertical), len(self.horizontal)) > _MAX_STROKES:
            return
        groups: list[tuple[set[Stroke], list[Stroke]]] = []
        for down in self.vertical:
            met = {
                across
                for across in self.between(down.start - TOUCH, down.end + TOUCH)
                if across.start - TOUCH <= down.at <= across.end + TOUCH
            }
            downs = [down]
            for group in [group for group in groups if not met.isdisjoint(group[0])]:
                groups.remove(group)
                met |= group[0]
                downs += group[1]
            if met:
                groups.append((met, downs))
        for met, downs in groups:
            yield sorted(met), sorted(downs)


def _joined(strokes: Iterable[tuple[float, float, float]], gap: float) -> list[Stroke]:
    levelled, level = [], -inf
    for at, start, end in sorted(strokes):
        level = level if at - level <= _SAME else at
        levelled.append((level, start, end))
    joined: list[list[float]] = []
    for at, start, end in sorted(levelled):
        if not (joined and (last := joined[-1])[0] == at and start <= last[2] + gap):
            joined.append([at, start, end])
        elif end > last[2]:
            last[2] = end
    return list(map(Stroke._make, joined))
