"""A stream of lines in which a reader can look for the end of a construct before it takes the lines."""

import re
from collections import deque
from collections.abc import Iterator

_MAX_LINES = 2_000


class Lookahead:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._ahead: deque[str] = deque()
        self._taken = 0
        # For each pattern, the line up to which it is absent. No line is then searched twice.
        self._searched: dict[re.Pattern[str], int] = {}

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        self._taken += 1
        return self._ahead.popleft() if self._ahead else next(self._lines)

    def peek(self, offset: int = 0) -> str | None:
        while len(self._ahead) <= offset:
            if (line := next(self._lines, None)) is None:
                return None
            self._ahead.append(line)
        return self._ahead[offset]

    def through(self, end: re.Pattern[str]) -> list[str]:
        """Take the lines up to and including the first that matches, or take none if no near line does."""
        offset = max(0, self._searched.get(end, 0) - self._taken)
        while offset < _MAX_LINES and (line := self.peek(offset)) is not None:
            offset += 1
            if end.search(line):
                return [next(self) for _ in range(offset)]
        self._searched[end] = self._taken + offset
        return []
