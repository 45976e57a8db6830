"""Finds the elements that are the last of their siblings, in a pass before the page is read."""

from collections.abc import Mapping

from dropdex.config.settings import ReaderSettings
from dropdex.readers.document import check_nesting
from dropdex.readers.formats.text.html.css.selectors import LAST
from dropdex.readers.formats.text.html.tags import TAGS_PER_LEVEL

_PLACES = ("", "of-type", "child of-type")


class Places:
    """An lxml parser target."""

    def __init__(self, reading: ReaderSettings) -> None:
        self._reading = reading
        self.are_known = False
        self._places = bytearray()  # For each element, an index into `_PLACES`.
        self._open: list[dict[str, int]] = [{}]  # The number of each open element's last child, by tag.
        self._read = -1

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open[-1][tag] = len(self._places)
        self._open.append({})
        check_nesting(len(self._open) // TAGS_PER_LEVEL, self._reading)
        self._places.append(0)

    def end(self, tag: str) -> None:
        for rank, number in enumerate(sorted(self._open.pop().values(), reverse=True)):
            self._places[number] = 1 if rank else 2

    def close(self) -> None:
        self.are_known = True

    def added_to(self, attributes: Mapping[str, str]) -> dict[str, str]:
        """Those of the next element, in the second pass."""
        self._read += 1
        return {**attributes, LAST: _PLACES[self._places[self._read]]}
