"""What a sheet says about its rows, columns and ranges. Rows count from 1, and columns from 0."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from dropdex.model.content.blocks import Link
from dropdex.readers.items import Picture
from dropdex.readers.tables import Hidden, Merge, Numbers

MAX_COLUMNS = 16_384
LAST_ROW = 1 << 24  # Far above Excel's limit. LibreOffice can have this many.
WHOLE_SHEET = Merge(1, LAST_ROW, 0, MAX_COLUMNS)
TWIPS = 20  # In a point.
_CORNER = re.compile(r"([A-Z]{0,3})([0-9]{0,9})")


class _Extent(NamedTuple):
    numbers: range
    level: int
    is_hidden: bool


class Axis:
    """The rows or the columns of a sheet that are hidden or are in a group."""

    def __init__(self) -> None:
        self._extents: list[_Extent] = []
        self.collapsed: list[range] = []  # The groups that the file says are collapsed.

    def add(self, start: int, stop: int, level: int, is_hidden: bool) -> None:
        if not (level or is_hidden):
            return
        last = self._extents[-1] if self._extents else None
        if last and (last.numbers.stop, last.level, last.is_hidden) == (start, level, is_hidden):
            start = self._extents.pop().numbers.start
        self._extents.append(_Extent(range(start, stop), level, is_hidden))

    def hidden(self, filtered: Iterable[range] = ()) -> Numbers:
        """Those that are neither filtered nor in a collapsed group.

        A group is collapsed if all of it is hidden. Many programs do not write the mark that says so.
        """
        extents = sorted(self._extents, key=lambda extent: extent.numbers.start)
        with_visible = {*_joined_to_visible(extents), *_joined_to_visible(extents[::-1])}
        hidden = (each for each in extents if each.is_hidden and (not each.level or each in with_visible))
        return _without(Numbers(each.numbers for each in hidden), Numbers([*filtered, *self.collapsed]))


def _joined_to_visible(extents: list[_Extent]) -> Iterator[_Extent]:
    """The extents whose group has a visible one before them."""
    shared = 0  # The deepest level of the open groups that have a visible extent.
    previous = range(0)
    for extent in extents:
        touches = previous.stop == extent.numbers.start or previous.start == extent.numbers.stop
        shared = min(shared * touches, extent.level) if extent.is_hidden else extent.level
        if shared == extent.level:
            yield extent
        previous = extent.numbers


@dataclass
class Layout:
    rows: Axis = field(default_factory=Axis)
    columns: Axis = field(default_factory=Axis)
    merges: list[Merge] = field(default_factory=list)
    filtered: list[Merge] = field(default_factory=list)  # Ranges with a filter that has criteria.
    # Ranges whose cells may have other colours than their own, from a table's style or a background picture.
    recoloured: list[Merge] = field(default_factory=list)
    conditional: list[Merge] = field(default_factory=list)  # Ranges with a conditional format.
    # By row, with their column. A link without text takes its cell's.
    links: defaultdict[int, list[tuple[int, Link]]] = field(default_factory=lambda: defaultdict(list))
    comments: list[tuple[int, str]] = field(default_factory=list)  # With their row.
    pictures: list[tuple[Merge, Picture]] = field(default_factory=list)  # With the cells that they lie on.
    lacks_results: bool = False
    has_scaled: bool = False
    sums: set[int] = field(default_factory=set)  # The rows in which a formula adds up its own column.
    ranks: dict[int, int] = field(default_factory=dict)  # Of the rows that are bold or indented.
    # The columns in which a formula has a result other than 0.
    calculated: set[str] = field(default_factory=set)

    def link(self, cell: Merge, address: str, fragment: str | None = None) -> None:
        """Without an address, it leads to a place in the same workbook."""
        self.links[cell.top].append((cell.start, Link("", f"{address}#{fragment}" if fragment else address)))

    def hidden(self) -> Hidden:
        # A filter never hides its header. Some programs give only the header as its range.
        filtered = (
            range(top + 1, (bottom if bottom > top else LAST_ROW) + 1) for top, bottom, _, _ in self.filtered
        )
        return Hidden(self.rows.hidden(filtered), self.columns.hidden())


def _without(numbers: Numbers, others: Numbers) -> Numbers:
    edges = sorted(edge for each in (*numbers.ranges, *others.ranges) for edge in (each.start, each.stop))
    parts = map(range, edges, edges[1:])
    return Numbers(part for part in parts if part.start in numbers and part.start not in others)


def areas(references: Iterable[str]) -> list[Merge]:
    """As in "A1:C9", "$B$2", "C:C" and "Prices.A1:Prices.C9". Others, such as "#REF!", are skipped."""
    found = []
    for reference in references:
        names = (re.split("[.!]", name)[-1] for name in reference.replace("$", "").upper().split(":"))
        corners = [corner.groups() for name in names if name and (corner := _CORNER.fullmatch(name))]
        if corners:
            (left, top), (right, bottom) = corners[0], corners[-1]
            end = min(column_index(right) + 1, MAX_COLUMNS) if right else MAX_COLUMNS
            found.append(Merge(int(top or 1), int(bottom or LAST_ROW), column_index(left or "A"), end))
    return found


def stored_area(data: bytes, at: int = 0, code: str = "<4I") -> Merge:
    """A range as XLSB stores it. XLS has shorter numbers."""
    top, bottom, left, right = struct.unpack_from(code, data, at)
    return Merge(top + 1, bottom + 1, left, min(right + 1, MAX_COLUMNS))


@cache
def column_index(letters: str) -> int:
    if not (0 < len(letters) <= len("XFD") and letters.isascii() and letters.isalpha()):
        raise ValueError(f"{letters[:20]!r} is not a column")
    return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(letters.upper()[::-1])) - 1
