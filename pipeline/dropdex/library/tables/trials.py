"""Plans a query: the rows that it sees, what is noted, and one more run for each doubt that it touches.

A doubt that leaves the result as it is cannot matter. Any other is refused, with the cells and SQL that settles it.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Literal, NamedTuple

from sqlglot import exp

from dropdex.library.tables.columns import IN_LIST, Reading
from dropdex.library.tables.filling import PART, Step, filling, unasked
from dropdex.library.tables.kinds import Kinds
from dropdex.library.tables.loading import MAX_COLUMNS
from dropdex.library.tables.rewriting import Rewriting, unit_names
from dropdex.library.tables.stacks import SOURCE, Field, Part, Stack, split_options
from dropdex.library.tables.statement import Statement, literal, refuse, suggestion, table_name
from dropdex.library.tables.uses import Rows, Uses
from dropdex.model.results.tables import Table, Value, quoted
from dropdex.text.cells import UNCALCULATED
from dropdex.text.phrases import counted, listed
from dropdex.text.vocabulary import currency_and_power, words

SCALE = 1024  # A power of two, so that scaling a figure rounds nothing.
_MAX_UNITS, _MAX_SPELLINGS = 6, 200_000
_MAX_NOTED_ROWS = 50_000  # A longer table is not read again only for a note.
_COVERED = 6  # In columns. An index that has them saves a second search for each row.
_TWO_WAYS: dict[Reading, tuple[str, str, str]] = {
    "mdy": ("dmy", "Day and month cannot be told apart in", "if the day comes first, or :mdy"),
    "comma": ("point", "The decimal mark is not clear in", "if it is a point, or :comma"),
    "past": ("future", "The century is not clear in", "for this century, or :past"),
    "once": ("each", "A figure is merged over several rows in", "to count it in each, or :once"),
    "fill": (
        "blank",
        "Empty cells may belong to the label above them in",
        "if they do not, or :fill if they do",
    ),
}


@dataclass
class Trial:
    """The query, or its tables, in another reading."""

    cause: str
    remedy: str
    steps: list[Step] = field(default_factory=list)
    sql: str | None = None
    unknown: list[object] | None = None  # For the sandbox's `vary`.
    is_case_sensitive: bool = False
    typed: dict[tuple[Value, Value], str] = field(default_factory=dict)  # A cell's text, by its two readings.
    # "nulls": a NULL in the result is no wrong figure. "scale": the figures that are not in one unit are scaled,
    # up in one trial and down in the next.
    allows: Literal["", "nulls", "scale"] = ""


class _Cell(NamedTuple):
    part: Part
    row: int
    value: Value
    other: Value  # In the other reading. For a row that is too long, all that it may be.
    text: str


class Plan:
    def __init__(self, parsed: Statement, stacks: dict[str, Stack]) -> None:
        self.kinds = Kinds(parsed, stacks)
        self._parsed, self._uses = parsed, Uses(parsed, self.kinds)
        rewriting = Rewriting(parsed, self.kinds, stacks)
        self.steps: list[Step] = [("CREATE TABLE _readings (name, col, reading, row, value)", [])]
        self.trials, self.notes, self.read = list[Trial](), rewriting.notes, dict[Stack, list[Field]]()
        self.needs_unicode = not all(node.name.isascii() for node in parsed.nodes if node.is_string)
        self._tables: dict[Stack, list[tuple[str, Rows | None]]] = defaultdict(list)
        self._edits, self._spelt = rewriting.edits, dict[str, str]()
        for number, table in enumerate(parsed.tables):
            stack, name = stacks[table_name(table).lower()], table_name(table)
            asked = (
                None
                if self._uses.is_listing or "all" in stack.options
                else self._uses.asked_for(table, stack)
            )
            if asked:  # Only this use of the table has those rows.
                self._edits.append(parsed.renaming(table, name := f"_asked{number}"))
            if name.lower() not in (other.lower() for other, _ in self._tables[stack]):
                self._tables[stack].append((name, asked))
        self.sql = parsed.edited(self._edits)
        month_first = parsed.edited(self._edits + rewriting.month_first) if rewriting.month_first else None
        for stack in self._tables:
            self._add(stack, month_first)
        ordered = {
            each for each in self._uses.ordered if each.stands_for_order
        }  # Their collation comes later.
        # Left to itself, SQLite may index the largest table of a join, which takes twice as long.
        for stack in sorted(self._tables, key=lambda each: each.rows)[:-1]:
            for key in (self._uses.keys - ordered).intersection(self.read[stack]):
                covered = dict.fromkeys(
                    each for each in [key, *self.read[stack][:_COVERED]] if each not in ordered
                )
                target = f"{quoted(self._tables[stack][0][0])} ({', '.join(quoted(each.name) for each in covered)})"
                self.steps.append((f"CREATE INDEX _index{len(self.steps)} ON {target}", []))
        if month_first and not any(trial.sql for trial in self.trials):
            cause = "Day and month cannot be told apart in a date of the query."
            self.trials.append(
                Trial(cause, "Write it as year, month and day: '2014-01-31'.", sql=month_first)
            )
        for each in rewriting.variants:
            sql = parsed.edited(self._edits + each.edits)
            self.trials.append(
                Trial(each.cause, each.remedy, sql=sql, allows="nulls" if each.hides_rows else "")
            )

    def _add(self, stack: Stack, month_first: str | None) -> None:
        named = [each for key, each in stack.fields.items() if key in self._parsed.names]
        fields = self.read[stack] = [*stack.fields.values()] if self._uses.has_star else named
        computed = [each for each in fields if each in self._uses.computed]
        if len(fields) >= MAX_COLUMNS and any(part.loaded.lost_columns for part in stack.parts):
            refuse(
                f"SQL has only the first {MAX_COLUMNS:,} columns of {stack.name}.",
                "Name those that you need.",
            )
        self._check_columns(stack, fields)
        by_column = {each: found for each in computed if (found := self._unit_column(stack, each))}
        for name, asked in self._tables[stack]:
            filled = [*dict.fromkeys([*fields, *by_column.values()])]
            self.steps += filling(name, stack, filled, asked, self._uses)
        self._odd_rows(stack)
        self._guessed_headers(stack)
        self._other_pages(stack)
        for reading in _TWO_WAYS:
            used = {"fill": self._uses.computed, "once": self._uses.aggregated}.get(reading, fields)
            doubtful = [each for each in fields if each in used and reading in each.readings]
            if doubtful and _TWO_WAYS[reading][0] not in stack.options:
                self._two_ways(stack, doubtful, reading, month_first if reading == "mdy" else None)
        self._unknown(stack, [each for each in fields if "null" in each.readings], computed)
        for each in computed:
            self._note(each)
            if each.type == "text":
                self._spellings(each, stack.rows)
        for each in fields if "mixed" not in stack.options else ():
            self._units(stack, each, by_column.get(each))
        if "mixed" not in stack.options:
            self._mixtures(
                stack, [each for each in fields if each.type == "number" and each in self._uses.aggregated]
            )
        if (table := stack.table([])).unit and any(each.type == "number" for each in fields):
            self.notes[f"The unit of {table.name} is stated as: {table.unit}."] = None

    def _check_columns(self, stack: Stack, fields: list[Field]) -> None:
        for each in fields if "null" not in stack.options else ():
            having = {member.part for member in each.members}
            if lacking := [part.label for part in stack.parts if having and part not in having]:
                message = f"There is no column {quoted(each.name)} in {listed(lacking, len(lacking))}"
                if each in self._uses.computed or each.name.lower() in self._parsed.names:
                    others = next(part for part in stack.parts if part not in having).loaded.table.columns
                    columns = listed([quoted(column.name) for column in others], len(others), 20)
                    remedy = "Narrow the pattern and use UNION ALL, or add :null to take it as empty there."
                    refuse(f"{message}. The first has {columns}.", remedy + self._with(stack, "null"))
                self.notes[f"{message}, so it is NULL there."] = None

    def _with(self, stack: Stack, option: str) -> str:
        """The query, with the option after the stack's name."""
        return self._renamed(stack, f"{stack.name}:{option}")

    def _renamed(self, stack: Stack, name: str) -> str:
        tables = (table for table in self._parsed.tables if table_name(table).lower() == stack.name.lower())
        edits = [self._parsed.renaming(table, name) for table in tables]
        if not any(isinstance(node, exp.Column) and node.table for node in self._parsed.nodes):
            edits = [edit._replace(text=quoted(name)) for edit in edits]
        return suggestion(self._parsed, edits) or f" Write {quoted(name)}."

    def _guessed_headers(self, stack: Stack) -> None:
        """A query that names a column confirms the header, as does a second table that has it."""
        headers = Counter(part.header for part in stack.parts)
        guessed = {
            index * PART + 1: listed([repr(each.name) for each in table.columns], len(table.columns))
            + _in(stack, part)
            for index, part in enumerate(stack.parts)
            if (table := part.loaded.table).guessed_header
            and headers[part.header] < 2
            and not part.header & self._parsed.names
        }
        if guessed and "header" not in stack.options:
            cause = f"The first row may be a record, and not the header: {next(iter(guessed.values()))}."
            remedy = "If it is the header, name a column, or add :header to the table's name."
            # If one row less changes nothing, neither does one more.
            self.trials.append(
                Trial(cause, remedy + self._with(stack, "header"), self._deletes(stack, [*guessed]))
            )

    def _deletes(self, stack: Stack, rows: list[int]) -> list[Step]:
        return [
            (f"DELETE FROM {quoted(name)} WHERE _rowid_ {IN_LIST}", [str(rows)])
            for name, _ in self._tables[stack]
        ]

    def _other_pages(self, stack: Stack) -> None:
        """A table with the same columns on the next or the previous page, or on its sheet, may be more of this one."""
        read = {(part.source, part.loaded.table.name) for each in self._tables for part in each.parts}
        others = [(part, t) for part in stack.parts for t in part.alike if (part.source, t.name) not in read]
        if not others:
            return
        places = {
            t.name + f" on page {t.page}" * bool(t.page) + f" of {p.source}" * (len(stack.parts) > 1): None
            for p, t in others
        }
        cause = f"The table may go on, with the same columns, in {listed([*places], len(places), 20)}."
        name = f"{stack.parts[0].source}#{','.join(table.name for table in stack.parts[0].alike)}"
        if len({part.source for part in stack.parts}) > 1:
            name = f"{stack.name.rpartition('#')[0]}#*"
        whole = self._renamed(stack, ":".join([name, *sorted(stack.options)]))
        if any(table.unsure for _, table in others):
            whole = " Some of them are not for SQL, so read those pages."
        adjoins = any(_adjoin(part.loaded.table, table) for part, table in others)
        if adjoins and "alone" not in stack.options and not self._uses.is_listing:
            refuse(cause, f"Add :alone to the table's name if they are other tables.{whole}")
        self.notes[f"{cause} The result lacks those rows.{whole}"] = None

    def _odd_rows(self, stack: Stack) -> None:
        steps: list[Step] = []
        labels: dict[str, dict[tuple[Part, int], str]] = defaultdict(dict)
        for name, asked in self._tables[stack]:
            numbers = []
            for index, part in enumerate(stack.parts):
                for row in part.loaded.odd_rows if asked is None else unasked(part, asked):
                    label = repr(row.label) if row.label else f"row {row.number:,}, which has no label"
                    labels[row.kind if asked is not None else f"shown {row.kind}"][part, row.number] = (
                        label + _in(stack, part)
                    )
                    numbers += [index * PART + row.number] * (row.kind == "doubt")
            steps.append((f"DELETE FROM {quoted(name)} WHERE _rowid_ {IN_LIST}", [str(numbers)]))
        texts = {
            kind: listed([*dict.fromkeys(each.values())], len({*each.values()}))
            for kind, each in labels.items()
        }
        for kind, noun in (
            ("total", "total row"),
            ("note", "note"),
            *[("doubt", "row")] * ("drop" in stack.options),
        ):
            if kind in texts:
                self.notes[f"Left out {counted(len(labels[kind]), noun)}: {texts[kind]}."] = None
        if "shown total" in texts:
            self.notes[f"These rows are totals of others: {texts['shown total']}."] = None
        if "doubt" in texts and stack.options.isdisjoint(("keep", "drop")):
            cause = f"Some rows of {stack.name} may be totals or labels, and not items: {texts['doubt']}."
            remedy = "Add :keep to the table's name to count them, or :drop to leave them out."
            # Other rows of a report may be totals too, so no query is offered that would count them.
            if not any(part.loaded.mixture or part.loaded.largest for part in stack.parts):
                remedy += self._with(stack, "drop")
            self.trials.append(Trial(cause, remedy, steps))

    def _updates(
        self, stack: Stack, fields: list[Field], reading: Reading, value: str = "r.value"
    ) -> list[Step]:
        condition = "r.name = ? AND r.col = ? AND r.reading = ? AND r.row = t._rowid_"
        return [
            (
                f"UPDATE {quoted(name)} AS t SET {quoted(each.name)} = {value} FROM _readings r WHERE {condition}",
                [name, each.name, reading],
            )
            for name, _ in self._tables[stack]
            for each in fields
        ]

    def _two_ways(self, stack: Stack, fields: list[Field], reading: Reading, sql: str | None) -> None:
        if reading in stack.options:
            self.steps += self._updates(stack, fields, reading)
            return
        first, cause, choices = _TWO_WAYS[reading]
        cells = [*_cells(fields, reading)]
        examples = _examples(
            stack,
            cells,
            (f"row {row:,}" if reading in ("fill", "once") else repr(text) for _, row, *_, text in cells),
        )
        names = listed([quoted(each.name) for each in fields], len(fields), 3)
        remedy = f"Add :{first} to the table's name {choices}."
        remedy += self._with(stack, reading if reading in ("fill", "once") else first)
        may_show = (
            reading in ("mdy", "past") or self._uses.has_star
        )  # Text is no answer to a question for a figure.
        typed = {(cell.value, cell.other): cell.text for cell in cells if cell.text and may_show}
        self.trials.append(
            Trial(
                f"{cause} {names}: {examples}.",
                remedy,
                self._updates(stack, fields, reading),
                sql,
                typed=typed,
            )
        )

    def _unknown(self, stack: Stack, fields: list[Field], computed: list[Field]) -> None:
        """Cells that have no sure value. They are shown as typed, and nothing that depends on them is given."""
        if "null" in stack.options:
            self.steps += self._updates(stack, fields, "null", "NULL")
        if not self._uses.has_star:  # What stands in such a cell is not in the file.
            computed = [
                *computed,
                *(e for e in fields if any(c.other or c.value == UNCALCULATED for c in _cells([e], "null"))),
            ]
        fields = [each for each in fields if each in computed]
        odd = {
            (part, row.number) for part in stack.parts for row in part.loaded.odd_rows if row.kind != "doubt"
        }
        cells = sorted(_cells(fields, "null"), key=lambda cell: cell[:2] in odd)
        if not cells:
            return
        names = listed([quoted(each.name) for each in fields], len(fields), 3)
        cells = [cell for cell in cells if cell[:2] not in odd] or cells
        examples = _examples(
            stack, cells, (f"{str(value)[:40]!r} in row {row:,} of the table" for _, row, value, *_ in cells)
        )
        if "null" in stack.options:
            self.notes[f"Cells of {names} were taken as empty: {examples}."] = None
            return
        cause = f"The result depends on cells of {names} that have no sure value: {examples}."
        if any(cell.other for cell in cells):
            cause += " A row is longer than the header, so its values may be in the wrong column."
        remedy = "Correct the file, or add :null to the table's name to take them as empty."
        if any(cell.value == UNCALCULATED for cell in cells):
            cause += " The file has formulas that were saved without their results."
            remedy = "Compute them from the other columns, or open the file in a spreadsheet and save it."
        else:
            remedy += self._with(stack, "null")
        values = [node.name for node in self._parsed.nodes if isinstance(node, exp.Literal)]
        unknown: list[object] = [
            [name for name, _ in self._tables[stack]],
            values,
            [[each.name, each.type] for each in fields],
        ]
        rows = f"SELECT row FROM _readings WHERE name = ? AND reading = 'null' AND col {IN_LIST}"
        columns = json.dumps([each.name for each in fields])
        steps: list[Step] = [
            (f"DELETE FROM {quoted(name)} WHERE _rowid_ IN ({rows})", [name, columns])
            for name, _ in self._tables[stack]
        ]
        self.trials += [Trial(cause, remedy, steps), Trial(cause, remedy, unknown=unknown)]

    def _note(self, each: Field) -> None:
        name = quoted(each.name)
        empty = [member.part.label for member in each.members if member.profile.is_blank]
        if 0 < len(empty) < len(each.members):
            self.notes[f"{name} has no values in {listed(empty, len(empty))}."] = None
        for profile in (member.profile for member in each.filled):
            if profile.negative:
                self.notes[f"In {name}, an amount with {profile.negative} is negative."] = None
            if profile.is_scaled:
                self.notes[
                    f"The figures of {name} are in full, not in the thousands or millions that the file shows."
                ] = None
            if profile.placeholder:
                self.notes[f"In {name}, cells such as {profile.placeholder!r} are empty."] = None

    def _spellings(self, each: Field, rows: int) -> None:
        """Case is ignored, but two codes may differ in nothing else."""
        texts = {node.name for node in self._parsed.nodes if node.is_string}
        cells = set[str]()
        for part, at, profile in each.filled:
            if len(cells) < _MAX_SPELLINGS and (rows <= _MAX_NOTED_ROWS or not profile.is_plain):
                query = f"SELECT DISTINCT substr(c{at}, 1, 100) FROM {{}} WHERE c{at} NOT NULL LIMIT {_MAX_SPELLINGS}"
                cells.update(cell for (cell,) in part.select(query))
        first: dict[str, str] = {}
        pairs = [
            (other, cell)
            for cell in (*sorted(cells), *texts)
            if (other := first.setdefault(cell.lower(), cell)) != cell
        ]
        pairs = [pair for pair in pairs if pair[0] in cells]
        foreign = (cell for cell in cells if not cell.isascii())
        self.needs_unicode |= any(self._spelt.setdefault(cell.lower(), cell) != cell for cell in foreign)
        codes = [pair for pair in pairs if pair[1] in cells and any(map(_is_code, pair))]
        if codes and not self._parsed.root.find(exp.Collate):
            cause = f"{quoted(each.name)} has codes that differ only in case: {codes[0][0]!r} and {codes[0][1]!r}."
            remedy = f"Write {quoted(each.name)} COLLATE BINARY to tell them apart, or COLLATE NOCASE to join them."
            self.trials.append(Trial(cause, remedy, is_case_sensitive=True))
        elif pairs and not self._parsed.root.find(exp.Collate):
            self.notes[f"Case was ignored, so {pairs[0][1]!r} is the same as {pairs[0][0]!r}."] = None

    def _unit_column(self, stack: Stack, each: Field) -> Field | None:
        """The column that has the unit of each figure, unless the query sees to it."""
        is_combined = each in self._uses.aggregated | self._uses.ranked
        if each.type == "number" and is_combined and not currency_and_power(each.name)[0]:
            for figures, units in (("amounts", "currency_columns"), ("quantities", "unit_columns")):
                for key, other in (
                    stack.fields.items() if re.search(rf"(?i)\b{words(figures)}\b", each.name) else ()
                ):
                    if (
                        other.type == "text"
                        and re.fullmatch(words(units), key)
                        and other not in self._uses.computed
                    ):
                        return other
        return None

    def _units(self, stack: Stack, each: Field, column: Field | None) -> None:
        """A result is sound if it rests on one unit, or if each of its figures does."""
        name, groups = quoted(each.name), dict[str, tuple[str, list[object]]]()
        if column:
            query = "SELECT DISTINCT upper(c{0}) FROM {{}} WHERE c{0} NOT NULL LIMIT 50"
            units = sorted(
                {unit for part, at, _ in column.members for (unit,) in part.select(query.format(at))}
            )
            groups = {unit: (f"{quoted(column.name)} <> {literal(unit)}", []) for unit in units}
            cause = f"{quoted(column.name)} gives the unit of {name}: {listed(units, len(units))}."
            remedy = f"Add GROUP BY {quoted(column.name)}, or a condition on it."
        elif each.type == "number" and not each.has_one_unit:
            numbers, files = {part: at for at, part in enumerate(stack.parts)}, defaultdict(list)
            for member in each.filled:
                files[unit_names({member.unit})].append(member.part)
            groups = {
                u: (f"_rowid_ / {PART} NOT {IN_LIST}", [str([*map(numbers.get, parts)])])
                for u, parts in files.items()
            }
            places = (
                f"{unit} in {listed([p.label for p in parts], len(parts), 3)}"
                for unit, parts in files.items()
            )
            cause = f"The files disagree on the unit of {name}: {'; '.join(islice(places, _MAX_UNITS))}."
            remedy = f"Add GROUP BY {SOURCE}, or narrow the pattern."
        if groups:
            self.notes[cause] = None
        if len(groups) > 1:
            remedy += " If the SQL converts them itself, add :mixed to the table's name."
            self._scale(stack, [each], [*groups.values()][:_MAX_UNITS], cause, remedy)

    def _mixtures(self, stack: Stack, fields: list[Field]) -> None:
        """A figure is sound if it rests on one group of a report's rows."""
        sides, causes = defaultdict[int, list[int]](list), []
        for index, part in enumerate(stack.parts if fields else ()):
            name = split_options(stack.name)[0] + _in(stack, part)
            mixture = part.loaded.mixture
            if mixture and not (mixture.rests_on_doubt and "keep" in stack.options):
                causes.append(f"The rows of {name} {mixture.cause}.")
                # Any two groups differ in a bit of their numbers, so few trials part them all.
                for (at, rows), bit in product(
                    enumerate(mixture.groups), range(len(mixture.groups).bit_length())
                ):
                    sides[bit] += (index * PART + row for row in rows if at >> bit & 1)
            elif part.loaded.largest and self._uses.adds and len(stack.parts) == 1:
                note = f"No total in {name} confirms that its rows can be added up. Check that none includes others"
                self.notes[f"{note}, such as {part.loaded.largest!r}."] = None
        if causes:
            remedy = (
                "Keep to one kind with WHERE. If they can be taken together, add :mixed to the table's name."
            )
            groups: list[Step] = [(f"_rowid_ {IN_LIST}", [str(rows)]) for rows in sides.values() if rows]
            self._scale(stack, fields, groups, causes[0], remedy)

    def _scale(self, stack: Stack, fields: list[Field], groups: list[Step], cause: str, remedy: str) -> None:
        """Each group is a condition with its values."""
        for (condition, values), factor in product(groups, (SCALE, 1 / SCALE)):
            updates = [
                f"SET {name} = {name} * {factor} WHERE typeof({name}) <> 'text' AND {condition}"
                for name in (quoted(each.name) for each in fields)
            ]
            steps: list[Step] = [
                (f"UPDATE {quoted(table)} {update}", values)
                for table, _ in self._tables[stack]
                for update in updates
            ]
            self.trials.append(Trial(cause, remedy, steps, allows="scale"))


def _adjoin(one: Table, other: Table) -> bool:
    return any(a.last_page and a.last_page + 1 == b.page for a, b in ((one, other), (other, one)))


def _is_code(text: str) -> bool:
    """Whether its case may be part of its meaning, as in "aB3x" or "mW"."""
    return (
        bool(re.fullmatch(r"(?=.*\d)\S+|\S\S", text)) and text not in (text.lower(), text.upper())
    ) or len(text) == 1


def _cells(fields: list[Field], reading: Reading) -> Iterator[_Cell]:
    for part, at, profile in (member for each in fields for member in each.members):
        if reading in profile.readings:
            query = f"""SELECT row, c{at}, value, typed FROM readings JOIN {{0}} t ON t.rowid = row
                        WHERE name = '{{0}}' AND col = ? AND reading = ? LIMIT {_MAX_SPELLINGS // len(fields)}"""
            yield from (_Cell(part, *cell) for cell in part.select(query, at, reading))


def _examples(stack: Stack, cells: list[_Cell], texts: Iterator[str]) -> str:
    """One from each file first."""
    found = {text + _in(stack, cell.part): cell.part for cell, text in zip(cells, texts, strict=True)}
    firsts = {part: text for text, part in reversed(found.items())}
    return listed([*dict.fromkeys([*reversed(firsts.values()), *found])], len(found))


def _in(stack: Stack, part: Part) -> str:
    return f" ({part.label})" * (len(stack.parts) > 1)
