"""Makes a query mean what its author expects, where SQLite would take it to mean something else.

What has no clear meaning is refused, or becomes a `Variant`: the query in its other meaning.
"""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from sqlglot import exp

from dropdex.library.tables import dates, numbers, statement
from dropdex.library.tables.columns import IN_LIST
from dropdex.library.tables.comparisons import Comparison, comparisons
from dropdex.library.tables.kinds import Kind, Kinds, branches
from dropdex.library.tables.stacks import Stack, Unit, disagree
from dropdex.library.tables.statement import (
    Edit,
    Node,
    Statement,
    above,
    bare,
    function,
    literal,
    refuse,
    suggestion,
)
from dropdex.model.results.tables import quoted
from dropdex.text import vocabulary
from dropdex.text.cells import Order, day_of

MAX_DECIMALS = 8  # A figure with more is itself the result of a division, and is not rounded.
_ISO_START = re.compile(r"\d{4}(?:-\d\d)?")
_DATE_PATTERN = re.compile(r"[%*][\d_?%*: -]*|[\d_?]{1,4}(?:[%*-][\d_?%*: -]*)?|\D*")
_DATE_CUTS = {
    (1, 4),
    (1, 7),
    (1, 8),
    (1, 10),
    (1, 13),
    (1, 16),
    (1, 19),
    (3, 2),
    (6, 2),
    (6, 5),
    (9, 2),
    (0, 5),
    (0, 8),
}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg)


class Variant(NamedTuple):
    edits: list[Edit]
    cause: str
    remedy: str
    hides_rows: bool = False  # Only a difference that a NULL in the result does not show counts.


class Rewriting:
    def __init__(self, parsed: Statement, kinds: Kinds, stacks: dict[str, Stack]) -> None:
        self._parsed, self._kind = parsed, kinds.of
        self._options = {option for stack in stacks.values() for option in stack.options}
        days = Counter(filter(None, (day_of(node.name) for node in parsed.nodes if node.is_string)))
        if len(shown := dates.orders(days, 0) or ()) == 1 and self._options.isdisjoint(("dmy", "mdy")):
            self._options.update(shown)  # '28/02/2014' tells how to read '01/02/2014' beside it.
        self._columns = {key: field.name for stack in stacks.values() for key, field in stack.fields.items()}
        self.edits, self.variants, self.notes = list[Edit](), list[Variant](), dict[str, None]()
        self.month_first: list[Edit] = []  # Its dates, as they are if the month comes first.
        self._has_gaps = any(field.has_gaps for stack in stacks.values() for field in stack.fields.values())
        self._zeros: dict[Edit, str] = {}
        for node in parsed.nodes:
            self._visit(node)
        for each in comparisons(parsed):
            kind, other = self._kind(each.subject), self._kind(each.other)
            for value in other.texts if kind.type in ("date", "number") and other.texts else [each.other]:
                self._compare(
                    each._replace(other=value, is_direct=value is each.other), kind, self._kind(value)
                )
        self._divide()
        if self._zeros:
            names = ", ".join(dict.fromkeys(self._zeros.values()))
            cause = f"{names} has empty cells, which may stand for 0, or for a figure that is not known."
            remedy = "Leave them out with IS NOT NULL, or count them as 0 with coalesce()."
            self.variants.append(
                Variant([*self._zeros], cause, remedy + suggestion(parsed, [*self._zeros]), True)
            )

    def _edit(self, node: Node, before: str = "", after: str = "", text: str | None = None) -> Edit:
        if not (span := self._parsed.spans.get(id(node))):
            refuse(
                f"{self._parsed.text(node)[:80]} cannot be checked.",
                "Give it a name in a WITH clause, and use that.",
            )
        return Edit(*span, before, after, text)

    def _visit(self, node: Node) -> None:
        name, parent = function(node), above(node)
        if isinstance(node, _ARITHMETIC) or name in statement.OF_NUMBERS:
            for operand in node.expressions or filter(None, [node.this, node.args.get("expression")]):
                if isinstance(operand, Node):
                    self._as_number(operand)
            if isinstance(node, exp.Add | exp.Sub):
                self._add(node)
            if disagree(units := self._kind(node).units) and "mixed" not in self._options:
                message = (
                    f"{self._parsed.text(node)[:80]} adds figures in different units: {unit_names(units)}."
                )
                refuse(
                    message, 'Convert them in the SQL, and add :mixed to a table\'s name, as in "t1:mixed".'
                )
        elif isinstance(node, exp.Cast) and not node.to.is_type(*exp.DataType.TEXT_TYPES):
            if node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
                refuse(
                    "SQLite has no type for dates, so this CAST gives only the year.",
                    "Write date(…) instead.",
                )
            if self._kind(node.this).type != "date":
                self._as_number(node.this)
        elif name in statement.OF_DATES:
            self._date_function(name, node.expressions)
        elif (
            name == "instr"
            and node.expressions[1].is_string
            and any(map(str.isalpha, node.expressions[1].name))
        ):
            self.edits += [self._edit(each, "lower(", ")") for each in node.expressions]
        elif name in ("substr", "substring", "replace"):
            self._cut(name, node)
        elif isinstance(node, exp.Ordered) and self._has_gaps and id(node.this) in self._parsed.spans:
            last = self._edit(node.this).last  # An empty cell is not the smallest.
            last += self._parsed.word(last + 1) == "ASC"
            if self._parsed.word(last + 1) not in ("DESC", "NULLS"):
                self.edits.append(Edit(0, last, after=" NULLS LAST"))
        elif isinstance(node, exp.Literal):
            self._unquoted(node, parent)
        elif isinstance(node, exp.Column) and self._kind(node).type == "text":
            is_condition = (
                node.arg_key == "this"
                and isinstance(parent, exp.If)
                and not getattr(parent.parent, "this", 0)
            )
            is_condition |= function(parent) == "iif" and node.index == 0
            if is_condition or isinstance(parent, exp.Where | exp.Connector | exp.Not):
                self._as_number(node)
            elif function(parent) or isinstance(parent, exp.DPipe | exp.If | exp.Case):
                # A column's collation is lost in a function, unless it is written out.
                predicate = node.find_ancestor(exp.Predicate)
                is_plain = any(not field.stands_for_order for field in self._kind(node).fields)
                if is_plain and not (predicate and predicate.find(exp.Collate)):
                    self.edits.append(self._edit(node, after=" COLLATE NOCASE"))

    def _as_number(self, node: Node) -> None:
        node, kind = bare(node), self._kind(node)
        if kind.type == "date":
            message = f"{self._parsed.text(node)[:80]} is a date, and as a number it would be only its year."
            refuse(
                message,
                "Use julianday(a) - julianday(b) for days between, and date(a, '+30 days') to add some.",
            )
        if kind.type != "text" or not kind.is_from_cells or kind.form:
            return
        if id(node) in self._parsed.spans:
            self.edits.append(self._edit(node, "_number(", f", {self._parsed.spans[id(node)][0]})"))
        else:
            inner = node.unnest().expressions[:1] if isinstance(node, exp.Subquery) else branches(node)
            for each in inner:
                self._as_number(each)
            if not inner:
                self._edit(node)

    def _add(self, node: exp.Add | exp.Sub) -> None:
        """With + and -, one empty cell makes the whole row NULL."""
        operands = [bare(node.this), bare(node.expression)]
        for operand in operands:
            if function(operand) == "sum" and not isinstance(operand.parent, exp.Filter | exp.Window):
                self.edits.append(self._edit(operand, "coalesce(", ", 0)"))
            elif isinstance(operand, exp.Column) and any(f.has_gaps for f in self._kind(operand).fields):
                zero = self._edit(operand, "coalesce(", ", 0)")
                if _never_both(*map(self._kind, operands)):
                    self.edits.append(zero)
                    self.notes[f"An empty cell of {self._parsed.text(operand)} counts as 0."] = None
                else:
                    self._zeros[zero] = self._parsed.text(operand)
            elif isinstance(operand, exp.Mul | exp.Div):
                columns = (
                    each
                    for each in map(bare, (operand.this, operand.expression))
                    if isinstance(each, exp.Column)
                )
                for each in (each for each in columns if any(f.has_gaps for f in self._kind(each).fields)):
                    self._zeros[self._edit(each, "coalesce(", ", 0)")] = self._parsed.text(each)

    def _divide(self) -> None:
        """A division keeps its remainder, apart from the idioms that rely on dropping it."""
        whole, unclear = set[int](), set[int]()
        remainders = {
            self._parsed.text(node.this) for node in self._parsed.nodes if isinstance(node, exp.Mod)
        }
        for node in self._parsed.nodes:
            if (
                isinstance(node, exp.Div)
                and node.expression.is_int
                and id(node.expression) in self._parsed.spans
            ):
                slash, parent, kind = (
                    self._edit(node.expression).first - 1,
                    above(node),
                    self._kind(node.this),
                )
                is_band = isinstance(parent, exp.Mul) and node.expression in (parent.this, parent.expression)
                is_equated = isinstance(parent, exp.EQ | exp.In)
                is_position = node.find_ancestor(exp.Limit, exp.Offset) or (
                    is_equated and not kind.is_from_cells
                )
                if is_band or is_position or kind.form:  # Age / 10 * 10, a median, or a month's quarter.
                    whole.add(slash)
                elif is_equated or _is_grouped(node) or self._parsed.text(node.this) in remainders:
                    unclear.add(slash)
        self.edits += [Edit(at, at, text="* 1.0 /") for at in self._parsed.slashes() if at not in whole]
        if unclear:
            cause = "It is not clear whether a division of whole numbers should drop its remainder."
            remedy = "Write CAST(a / b AS INTEGER) to drop it, or 1.0 * a / b to keep it."
            self.variants.append(Variant([Edit(at, at, text="/") for at in unclear], cause, remedy))

    def _date_function(self, name: str, arguments: list[Node]) -> None:
        if name == "strftime" and arguments and arguments[0].is_string:
            with closing(sqlite3.connect(":memory:")) as db:
                if db.execute("SELECT strftime(?, 0) IS NULL", (arguments[0].name or "%Y",)).fetchone()[0]:
                    refuse(
                        f"SQLite's strftime() has no {arguments[0].name[:40]!r}.",
                        "Use %Y, %m, %d, %w, %W or %H.",
                    )
        value, *modifiers = [*map(bare, arguments[name == "strftime" :])] or [exp.Null()]
        kind = self._kind(value)
        if value.is_string and not value.name[:4].isdecimal() and dates.convert(value.name, "dmy"):
            self._date_literal(value, "")
        elif kind.type == "text" and kind.is_from_cells and id(value) in self._parsed.spans:
            self.edits.append(self._edit(value, "_day(", ")"))
        elif kind.type == "number" and kind.origins and not modifiers:
            refuse(f"{self._parsed.text(value)} holds numbers, not dates.", "Compare it with a number.")

    def _cut(self, name: str, node: Node) -> None:
        """SQL that was written for the text in the file would spoil the value that it has become."""
        first, *others = node.expressions
        while name == "replace" == function(first):
            first = first.expressions[0]
        kind, given = self._kind(first), [each.name for each in others if isinstance(each, exp.Literal)]
        if kind.type == "date" and name != "replace":
            place = tuple(int(each) for each in given if each.isdecimal())
            if isinstance(others[0], exp.Neg) or (
                len(place) == 2 and place not in _DATE_CUTS and place[0] < 11
            ):
                refuse(
                    f"{self._parsed.text(first)} already holds dates like '2014-01-31'.",
                    "Use strftime('%Y', …).",
                )
        elif (
            kind.type == "number"
            and kind.origins
            and (given[:1] == ["."] if name == "replace" else kind.unit)
        ):
            refuse(
                f"{self._parsed.text(first)} already holds plain numbers, like 1250.5.",
                f"Leave {name}() out.",
            )

    def _unquoted(self, node: exp.Literal, parent: Node | None) -> None:
        """SQLite takes a column's name for a value: 2025 without quotes, or 'Amount' in single ones."""
        if not (column := self._columns.get(node.name.lower())) or not parent:
            return
        is_alone = isinstance(parent, exp.Predicate) and not parent.find(exp.Column, exp.Anonymous)
        is_argument = function(parent) in statement.AGGREGATES and len(parent.expressions) == 1
        is_year = len(column) == 4 and column not in self._parsed.names
        is_value = isinstance(parent, (*_ARITHMETIC, exp.Select, exp.Ordered)) and (is_year or node.is_string)
        is_label = (
            node.is_string
            and isinstance(parent, exp.Select)
            and not all(e.is_string for e in parent.expressions)
        )
        if (node.is_string or len(column) == 4) and (is_alone or is_argument or is_value) and not is_label:
            fixed = suggestion(self._parsed, [self._edit(node, text=quoted(column))])
            refuse(
                f"{self._parsed.text(node)} is a value here, not the column.",
                f"Write {quoted(column)}.{fixed}",
            )

    def _compare(self, each: Comparison, kind: Kind, other: Kind) -> None:
        if isinstance(each.subject, exp.Literal) or isinstance(each.other, exp.Null):
            return
        if kind.type == "date":
            self._compare_date(each, kind, other)
        elif kind.type == "number":
            self._compare_number(each, kind)
        elif kind.type == "text":
            self._compare_text(each, kind, other)
        if any(field.has_gaps for field in kind.fields):
            self._compare_gaps(each, kind)

    def _compare_gaps(self, each: Comparison, kind: Kind) -> None:
        """An empty cell is not 'Allen', though SQL says that this is not known."""
        is_empty = each.other.is_string and not each.other.name
        if isinstance(each.subject, exp.Subquery):
            # One NULL in the list would make NOT IN false for every row.
            inner = each.subject.selects[0].unalias()
            if isinstance(each.node, exp.In) and each.is_negative and isinstance(inner, exp.Column):
                self.edits += [self._edit(inner, "coalesce(", " COLLATE NOCASE, x'')")] * (not inner.is_star)
        elif each.operator in ("=", "<>", "like", "glob") and (each.is_negative or is_empty):
            if id(each.subject) not in self._parsed.spans:
                return
            if each.other.is_string and (kind.type != "number" or is_empty):
                self.edits.append(self._edit(each.subject, "coalesce(", " COLLATE NOCASE, '')"))
            elif kind.type == "number" and each.other.is_number:
                self._zeros[self._edit(each.subject, "coalesce(", ", 0)")] = self._parsed.text(each.subject)

    def _compare_date(self, each: Comparison, kind: Kind, other: Kind) -> None:
        value, text, name = each.other, each.other.name, self._parsed.text(each.subject)[:80]
        problem = (
            f"{name} holds dates like '2014-01-31', and is compared with {self._parsed.text(value)[:40]}."
        )
        remedy = "Write a day in quotes as '2014-01-31', a month as '2014-01' and a year as '2014'."
        if not isinstance(value, exp.Literal):
            if other.type == "number":
                refuse(problem, remedy)
            if other.type == "text" and not other.is_from_cells and each.is_order:
                self.edits.append(self._edit(value, "_day(", ")"))
            if kind.has_times and other.type == "date" and not other.has_times:
                self.edits.append(self._edit(each.subject, "substr(", ", 1, 10)"))
        elif each.operator in ("like", "glob"):
            if not _DATE_PATTERN.fullmatch(text):
                refuse(problem, remedy)
        elif ":" in text and dates.convert(text, "dmy"):  # 09:30 is 09:30:00.
            self._date_literal(value, "")
            self.edits += [self._edit(node, "datetime(", ")") for node in (each.subject, value)]
        elif _ISO_START.fullmatch(text) or dates.convert(text, "dmy"):
            length = len(text) if _ISO_START.fullmatch(text) else 10
            # A day, a month or a year lasts to its end. "~" sorts after all that can follow it.
            is_period = length < 10 or kind.has_times
            is_padded = each.is_direct and each.is_order
            self._date_literal(value, "~" * (is_period and is_padded and each.operator in ("<=", ">")))
            if is_period and not is_padded:
                self.edits.append(self._edit(each.subject, "substr(", f", 1, {length})"))
        elif any(map(str.isdigit, text)) or (text and (each.is_order or vocabulary.month_number(text))):
            refuse(problem, remedy)

    def _date_literal(self, node: Node, end: str) -> None:
        orders: tuple[Order, Order] = ("mdy", "dmy") if "mdy" in self._options else ("dmy", "mdy")
        first, second = (dates.convert(node.name, order) or node.name for order in orders)
        self.edits.append(self._edit(node, text=literal(first + end)))
        if first != second and self._options.isdisjoint(orders):
            self.month_first.append(self._edit(node, text=literal(second + end)))
        elif first != node.name:
            self.notes[f"{node.name!r} was taken as {first}."] = None

    def _compare_number(self, each: Comparison, kind: Kind) -> None:
        value, text, name = each.other, each.other.name, self._parsed.text(each.subject)[:80]
        is_whole = id(each.subject) in self._parsed.spans and not isinstance(
            each.subject.parent, exp.Filter | exp.Window
        )
        if is_whole and 0 < (kind.decimals or 0) <= MAX_DECIMALS and kind.is_from_cells and not kind.origins:
            self.edits.append(self._edit(each.subject, "round(", f", {kind.decimals})"))  # 0.1 + 0.2 is 0.3.
        if value.is_string and text:
            is_pattern = each.operator in ("like", "glob")
            found = None if is_pattern else numbers.amount(text, ".")
            if found and not disagree([*kind.units, *(u._replace(name=_sign(found[1])) for u in kind.units)]):
                self.edits.append(self._edit(value, text=literal(found[0])))
            elif (
                not re.fullmatch(r"[-\d.%_*?]*" if is_pattern else "", text)
                and (any(map(str.isdigit, text)) or each.is_order)
                and not any("null" in field.readings for field in kind.fields if not each.is_order)
            ):
                unit = f" in {kind.unit}" * bool(kind.unit)
                refuse(
                    f"{name} holds numbers{unit}, and is compared with {text[:40]!r}.",
                    "Write a number as 1250.5.",
                )
        elif (
            kind.unit == "%"
            and isinstance(value, exp.Literal)
            and not value.is_string
            and 0 < float(text) < 1
        ):
            percent = f"{float(text) * 100:.10g}"
            cause = f"{name} holds percentages, in which 12% is 12. {text} may mean {text}% or {percent}%."
            self.variants.append(
                Variant([self._edit(value, text=percent)], cause, f"Write '{percent}%' or '{text}%'.")
            )

    def _compare_text(self, each: Comparison, kind: Kind, other: Kind) -> None:
        value, is_order = each.other, each.is_order
        if each.operator in ("like", "glob") or not kind.is_from_cells:
            return
        if is_order and "%Y" in kind.form[1:]:
            refuse(f"Text in the form {kind.form!r} is not in the order of time.", "Compare the date itself.")
        elif kind.form and isinstance(value, exp.Literal):
            number = value.name if value.name.isdecimal() else str(vocabulary.month_number(value.name) or "")
            if number:
                width = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%W": 2, "%j": 3}.get(kind.form, 0)
                self.edits.append(self._edit(value, text=literal(number.zfill(width))))
        elif other.type == "number":
            if is_order and not kind.form:
                self._as_number(each.subject)
            elif id(each.subject) in self._parsed.spans and (kind.form or not other.origins):
                self.edits.append(
                    self._edit(each.subject, "_number(", ", 0)")
                )  # '007' is 7, and 'TRUE' is 1.
        elif is_order and (other.type == "date" or (value.is_string and dates.convert(value.name, "dmy"))):
            self.edits.append(self._edit(each.subject, "_day(", ")"))
            if value.is_string:
                self._date_literal(value, "")
        elif (
            isinstance(each.subject, exp.Column)
            and function(value) in ("lower", "upper")
            and kind.origins == other.origins
        ):
            self.edits.append(self._edit(value, after=" COLLATE BINARY"))  # It asks for the case of the cell.


def unit_names(units: frozenset[Unit] | set[Unit]) -> str:
    return ", ".join(sorted({" in ".join(filter(None, unit)) or "no unit" for unit in units}))


def _sign(unit: str) -> str:
    return vocabulary.currency_and_power(unit)[0] or unit


def _never_both(first: Kind, second: Kind) -> bool:
    """Whether no row fills both columns, as with debits and credits."""
    if (
        len(first.origins) != 1
        or len(second.origins) != 1
        or len({each.table for each in first.origins | second.origins}) > 1
    ):
        return False
    places = {member.part: member.at for member in second.fields[0].members}
    return not any(
        part.select(
            f"SELECT 1 FROM {{}} WHERE c{at} AND c{places[part]} AND rowid NOT {IN_LIST} LIMIT 1",
            str([row.number for row in part.loaded.odd_rows]),
        )
        for part, at, _ in first.fields[0].members
        if part in places
    )


def _is_grouped(node: Node) -> bool:
    """Whether the division is a key of GROUP BY: there, by its alias or by its position."""
    select, top = node.parent_select, node
    while isinstance(top.parent, exp.Paren | exp.Alias | exp.Add | exp.Sub):
        top = top.parent
    if isinstance(top.parent, exp.Group):
        return True
    keys = (
        select.args["group"].expressions
        if select and select.args.get("group") and top.parent is select
        else []
    )
    return any(key.name.lower() in (top.alias.lower() or None, str((top.index or 0) + 1)) for key in keys)
