"""Tells what each expression of a query holds, and from which columns, through aliases, subqueries and CTEs."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sqlglot import exp

from dropdex.library.tables import statement
from dropdex.library.tables.stacks import Field, Stack, Unit
from dropdex.library.tables.statement import Node, Statement, bare, cte_of, function, table_name
from dropdex.text.vocabulary import unit_in_name


class Origin(NamedTuple):
    table: int  # The id of the node that names its table.
    field: Field


class Kind(NamedTuple):
    type: Literal["number", "text", "date", "any"] = "any"
    origins: frozenset[Origin] = frozenset()  # The columns whose cells it passes on, apart from their case.
    is_from_cells: bool = False
    decimals: int | None = None  # The most that a number can have, if that is known.
    units: frozenset[Unit] = frozenset()
    unit: str | None = None  # As the file has it.
    has_times: bool = False
    form: str = ""  # Of text that is part of a date, such as "%m".
    texts: tuple[Node, ...] = ()  # The literals that it passes on.

    @property
    def fields(self) -> list[Field]:
        return [origin.field for origin in self.origins]


Outputs = list[tuple[str, Kind]]


def merged(kinds: Sequence[Kind]) -> Kind:
    """Of a value that may be any of these. A literal takes the type of the cells beside it."""
    known = [kind for kind in kinds if kind.type != "any"]
    if not (main := [kind for kind in known if kind.is_from_cells] or known):
        return Kind()
    decimals = [kind.decimals for kind in kinds]
    return Kind(
        main[0].type if len({kind.type for kind in main}) == 1 else "text",
        frozenset().union(*(kind.origins for kind in main)),
        main[0].is_from_cells,
        None if None in decimals else max(filter(None, decimals), default=0),
        frozenset().union(*(kind.units for kind in main)),
        main[0].unit if len({kind.unit for kind in main}) == 1 else None,
        any(kind.has_times for kind in main),
        main[0].form,
        tuple({id(text): text for kind in kinds for text in kind.texts}.values()),
    )


def branches(node: Node) -> list[Node]:
    """The expressions of which the node gives one."""
    if isinstance(node, exp.Case):
        return [*(each.args["true"] for each in node.args["ifs"]), *filter(None, [node.args.get("default")])]
    name = function(node)
    if name in ("nullif", "lag", "lead"):
        return node.expressions[::2]
    return node.expressions[name == "iif" :] if name in statement.CHOOSING else []


def sources(select: exp.Select) -> Iterator[Node]:
    """What follows FROM and each JOIN."""
    start = select.args.get("from_")
    waiting = [start.this, *select.args.get("joins", ())] if start else []
    while waiting:
        node = waiting.pop(0)
        node = node.this if isinstance(node, exp.Join) else node
        waiting[:0] = node.args.get("joins") or ()
        if isinstance(node, exp.Subquery) and not isinstance(node.unnest(), exp.Query | exp.Values):
            waiting.insert(0, node.this)  # Tables in brackets.
        else:
            yield node


class Kinds:
    def __init__(self, parsed: Statement, stacks: dict[str, Stack]) -> None:
        self._stacks, self._kinds, self._outputs = stacks, dict[int, Kind](), dict[int, Outputs]()
        self._named: dict[int, dict[str, Kind]] = {}
        for node in parsed.nodes:
            self.of(node)

    def of(self, node: Node) -> Kind:
        if id(node) not in self._kinds:
            self._kinds[id(node)] = Kind()  # A recursive CTE, or an alias, may refer to itself.
            self._kinds[id(node)] = self._kind(bare(node))
        return self._kinds[id(node)]

    def _kind(self, node: Node) -> Kind:
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Literal):
            if node.is_string:
                return Kind("text", texts=(node,))
            return Kind(
                "number", decimals=None if "e" in node.name.lower() else len(node.name.partition(".")[2])
            )
        if isinstance(node, exp.Null | exp.Boolean):
            return Kind("any" if isinstance(node, exp.Null) else "number", decimals=0)
        if isinstance(node, exp.Subquery):
            return next((kind for _, kind in self.outputs(node)), Kind())
        if options := branches(node):
            return merged([*map(self.of, options)])
        if isinstance(node, exp.Anonymous):
            return self._call(function(node), node.expressions)
        if not isinstance(
            node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Neg | exp.DPipe | exp.Cast
        ):
            return Kind()
        left, right = self.of(node.this), self.of(node.args.get("expression") or node.this)
        both = merged([left, right])._replace(type="number", origins=frozenset(), texts=())
        if isinstance(node, exp.DPipe) or (
            isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES)
        ):
            return Kind(
                "date" if left.type == "date" else "text", is_from_cells=both.is_from_cells, has_times=True
            )
        if isinstance(node, exp.Add | exp.Sub | exp.Neg | exp.Cast):
            return both
        is_exact = isinstance(node, exp.Mul) and left.decimals is not None and right.decimals is not None
        decimals = (left.decimals or 0) + (right.decimals or 0) if is_exact else None
        return Kind("number", is_from_cells=both.is_from_cells, decimals=decimals, form=left.form)

    def _call(self, name: str, arguments: list[Node]) -> Kind:
        first = self.of(arguments[0]) if arguments else Kind()
        if name in statement.TRIMMING:
            return first._replace(type="text") if first.type == "number" else first
        if name in ("sum", "total", "abs", "avg", "round"):
            decimals = first.decimals if name not in ("avg", "round") else None
            return first._replace(type="number", origins=frozenset(), decimals=decimals)
        if name in statement.OF_NUMBERS or name in ("julianday", "unixepoch"):
            return Kind("number", is_from_cells=first.is_from_cells)
        if name in statement.COUNTING:
            return Kind("number", decimals=0)
        form = ""
        if name == "strftime":
            form = (arguments[0].name if arguments else "") or "%"
        elif name in ("substr", "substring") and first.type == "date":
            form = DATE_PARTS.get(tuple(each.name for each in arguments[1:]), "%")
        if name in ("date", "datetime") or form == "%Y-%m-%d":
            return Kind("date", is_from_cells=True, has_times=name == "datetime")
        if form or name in statement.CUTTING:
            return Kind(
                "text", is_from_cells=any(self.of(each).is_from_cells for each in arguments), form=form
            )
        return Kind()

    def _column(self, column: exp.Column) -> Kind:
        name, node = column.name.lower(), column.parent
        while isinstance(node, Node):
            if isinstance(node, exp.Select | exp.SetOperation):
                tables = [*sources(node)] if isinstance(node, exp.Select) else []
                tables = [each for each in tables if column.table.lower() in ("", each.alias_or_name.lower())]
                found = [named[name] for named in map(self.named, tables) if name in named]
                # An alias comes first in ORDER BY, and last elsewhere.
                if not column.table and (not found or isinstance(column.parent, exp.Ordered)):
                    aliases = (each for each in node.selects if isinstance(each, exp.Alias))
                    found = [self.of(each) for each in aliases if each.alias.lower() == name][:1] or found
                if isinstance(node, exp.SetOperation) and not column.parent_select:
                    found = [self.named(node).get(name, Kind())]
                if found:
                    return merged(found)
            node = node.parent
        return Kind()

    def named(self, source: Node) -> dict[str, Kind]:
        if not self._named.get(id(source)):
            self._named[id(source)] = dict(self.outputs(source)[::-1])
        return self._named[id(source)]

    def outputs(self, source: Node) -> Outputs:
        """The columns of a table or a query, in order."""
        if id(source) not in self._outputs:
            self._outputs[id(source)] = []
            found = self._outputs_of(source)
            names = [name.lower() for name in source.alias_column_names]
            self._outputs[id(source)] = [*zip(names, (kind for _, kind in found), strict=False)] or found
        return self._outputs[id(source)]

    def _outputs_of(self, node: Node) -> Outputs:
        if isinstance(node, exp.Table):
            if cte := cte_of(node):
                # Inside itself, a recursive CTE has the columns of its first SELECT.
                start = self.outputs(cte.this.find(exp.Select, bfs=False) or cte)
                first = [kind._replace(decimals=None) for _, kind in start]
                names = cte.alias_column_names or cte.named_selects
                return self.outputs(cte) or [*zip(map(str.lower, names), first, strict=False)]
            stack = self._stacks.get(table_name(node).lower())
            return [(key, _of_field(node, field)) for key, field in stack.fields.items()] if stack else []
        if isinstance(node, exp.Subquery | exp.CTE):
            return self.outputs(node.this)
        if isinstance(node, exp.SetOperation):
            left, right = self.outputs(node.this), self.outputs(node.expression)
            return [(name, merged([a, b])) for (name, a), (_, b) in zip(left, right, strict=False)] or left
        if isinstance(node, exp.Values):
            columns = enumerate(
                zip(*(map(self.of, row.expressions) for row in node.expressions), strict=False), 1
            )
            return [(f"column{at}", merged(kinds)) for at, kinds in columns]
        if not isinstance(node, exp.Select):
            return []
        found: Outputs = []
        for each in node.expressions:
            if not isinstance(each, exp.Star) and not (isinstance(each, exp.Column) and each.is_star):
                found.append((each.output_name.lower(), self.of(each)))
                continue
            for table in sources(node):
                if (prefix := each.text("table").lower()) in ("", table.alias_or_name.lower()):
                    shared = () if prefix else joined_by(table, {name for name, _ in found})
                    found += [pair for pair in self.outputs(table) if pair[0] not in shared]
        return found


DATE_PARTS: dict[tuple[str, ...], str] = {
    ("1", "4"): "%Y",
    ("1", "7"): "%Y-%m",
    ("1", "10"): "%Y-%m-%d",
    ("6", "2"): "%m",
    ("9", "2"): "%d",
}
"""What substr gives of a date, by its start and length."""


def joined_by(table: Node, earlier: set[str]) -> set[str]:
    """The names in USING, or those that a NATURAL join may share with the earlier tables."""
    if not isinstance(join := table.parent, exp.Join):
        return set()
    return earlier if join.method else {each.name.lower() for each in join.args.get("using") or ()}


def _of_field(table: exp.Table, field: Field) -> Kind:
    is_number = field.type == "number"
    return Kind(
        field.type,
        frozenset([Origin(id(table), field)]),
        True,
        field.decimals if is_number else None,
        frozenset(field.units if is_number and field.has_one_unit else ()),
        (field.column.unit or unit_in_name(field.name) or None) if is_number else None,
        field.has_times,
    )
