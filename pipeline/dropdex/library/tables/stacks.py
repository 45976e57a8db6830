"""What a name in a query stands for: one table, or several that are stacked by the names of their columns."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dropdex.errors import Unavailable
from dropdex.library.tables.columns import Profile
from dropdex.library.tables.copies import uri
from dropdex.library.tables.loading import Loaded
from dropdex.model.results.tables import Column, ColumnType, Table
from dropdex.text import vocabulary

SOURCE = "_source"
OPTIONS = "all|keep|drop|null|dmy|mdy|point|comma|past|future|fill|blank|each|once|mixed|header|alone"
"""Each settles a doubt. They follow a table's name, as in "t1:dmy"."""


class Unit(NamedTuple):
    name: str  # A currency's sign, "%" or a word. It is "" if none is stated.
    scale: str  # Such as "thousands", or which of CR and DR is negative.


def disagree(units: Iterable[Unit]) -> bool:
    """A figure without a currency may be in any. One without "in thousands" is not in thousands."""
    units = {*units}
    return len({unit.name for unit in units} - {""}) > 1 or len({unit.scale for unit in units}) > 1


@dataclass(frozen=True, eq=False)
class Part:
    source: str
    label: str  # Its `_source`: the path, and which table if the file gives several.
    path: Path
    loaded: Loaded
    siblings: Sequence[Loaded] = ()  # All the tables of its file.

    @property
    def header(self) -> frozenset[str]:
        return self.loaded.header

    @property
    def alike(self) -> list[Table]:
        """Itself and the tables on its file's pages, or on its sheet, that may be parts of the same one."""
        own, tables = self.loaded.table, (each.table for each in self.siblings if each.header == self.header)
        if own.sheet:  # A printed report repeats its title and its header, and may add "continued".
            tables = (t for t in tables if (t.sheet, t.part) == (own.sheet, own.part))
            return [
                t
                for t in tables
                if t.caption == own.caption or _goes_on(max(t, own, key=lambda t: t.position))
            ]
        return [t for t in tables if t.page and len({t.caption, own.caption} - {None}) < 2]

    def select(self, sql: str, *values: object) -> list[Any]:
        """From its copy. The SQL has {} for the table."""
        try:
            with closing(sqlite3.connect(uri(self.path), uri=True)) as copy:
                copy.create_function("fold", 1, lambda cell: cell if cell is None else str(cell).lower())
                return copy.execute(sql.format(self.loaded.table.name), values).fetchall()
        except sqlite3.Error as error:
            raise Unavailable(
                "crashed", f"The copy of {self.source} went missing ({error}).", "Try again."
            ) from error


class Member(NamedTuple):
    part: Part
    at: int
    profile: Profile

    @property
    def unit(self) -> Unit:
        own = self.profile.column.unit or ""
        name, power = vocabulary.currency_and_power(f"{own} {self.part.loaded.table.unit or ''}")
        scale = (
            f"units of {10**power:,}"
            if power and own != "%"
            else "negative DR" * (self.profile.negative == "DR")
        )
        return Unit(own if own == "%" or own.endswith(("CR", "DR")) else name or own, scale)


class Field:
    """A column of a stack. If its files disagree on its type, it is text."""

    def __init__(self, name: str, members: list[Member], rows: int) -> None:
        filled = [member for member in members if member.profile.filled]
        profiles = [member.profile for member in filled]
        types = {profile.column.type for profile in profiles}
        self.name, self.members, self.filled = name, members, filled
        self.type: ColumnType = next(iter(types)) if len(types) == 1 else "text"
        self.is_mixed = len(types) > 1
        self.decimals = max((profile.decimals for profile in profiles), default=0)
        self.has_gaps = sum(profile.filled for profile in profiles) < rows
        self.has_times = any(profile.has_times for profile in profiles)
        self.stands_for_order = self.is_mixed or any(profile.stands_for_order for profile in profiles)
        self.readings = {reading for profile in profiles for reading in profile.readings}

    @cached_property
    def units(self) -> set[Unit]:
        return {member.unit for member in self.filled if member.profile.column.type == "number"}

    @property
    def has_one_unit(self) -> bool:
        """12% is 12, and in another file it may be 0.12."""
        return not disagree(self.units) and not {"", "%"} <= {unit.name for unit in self.units}

    @property
    def column(self) -> Column:
        units = (member.profile.column.unit for member in self.filled if self.has_one_unit)
        return Column(self.name, self.type, next(filter(None, units), None))


class Stack:
    def __init__(self, name: str, parts: list[Part], is_pattern: bool) -> None:
        self.name, self.options, self.parts = name, split_options(name)[1], parts
        self.rows = sum(part.loaded.table.rows for part in parts)
        members: dict[str, list[Member]] = {}
        for part in parts:
            for at, profile in enumerate(part.loaded.profiles):
                members.setdefault(profile.column.name.lower(), []).append(Member(part, at, profile))
        self.fields = {
            key: Field(each[0].profile.column.name, each, self.rows) for key, each in members.items()
        }
        if is_pattern:
            self.fields.setdefault(SOURCE, Field(SOURCE, [], 0))

    def table(self, fields: Iterable[Field]) -> Table:
        """As a result describes it."""
        first, columns = self.parts[0], [field.column for field in fields]
        name = split_options(self.name)[0]
        if len(self.parts) == 1:
            return replace(first.loaded.table, name=name, columns=columns, source=first.source)
        units = {part.loaded.table.unit for part in self.parts}
        unit, files = units.pop() if len(units) == 1 else None, len({part.source for part in self.parts})
        return Table(name, None, None, None, self.rows, columns, unit, files=files)


def _goes_on(table: Table) -> bool:
    return not table.caption or bool(re.search(rf"(?i)\b{vocabulary.words('continued')}\b", table.caption))


def split_options(name: str) -> tuple[str, set[str]]:
    options = set()
    while found := re.search(rf":({OPTIONS})\Z", name[-10:], re.I):
        name = name[: -len(found[0])]
        options.add(found[1].lower())
    return name, options
