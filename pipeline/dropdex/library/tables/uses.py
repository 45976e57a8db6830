"""Finds how a query uses its tables: which columns it computes with or orders by, and which totals it asks for."""

import json
from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from dropdex.library.tables.columns import IN_LIST
from dropdex.library.tables.comparisons import Comparison, comparisons
from dropdex.library.tables.kinds import Kind, Kinds, joined_by, sources
from dropdex.library.tables.stacks import Field, Part, Stack
from dropdex.library.tables.statement import (
    Node,
    Statement,
    above,
    bare,
    cte_of,
    function,
    is_aggregate,
    refuse,
)

Rows = dict[Part, set[int]]


class Uses:
    def __init__(self, parsed: Statement, kinds: Kinds) -> None:
        self._parsed, self._kinds = parsed, kinds
        self._aggregates = [node for node in parsed.nodes if is_aggregate(node)]
        self._comparisons = list(comparisons(parsed))
        self.computed, self.ordered = set[Field](), set[Field]()  # A column that is only shown is in neither.
        self.aggregated = {
            field for node in self._aggregates for field in self._fields_in(node) if function(node) != "count"
        }
        self.adds = any(function(node) in ("sum", "total") for node in self._aggregates)
        self.has_star = any(isinstance(node, exp.Star) and not function(node.parent) for node in parsed.nodes)
        self.has_star |= any(isinstance(node, exp.Join) and node.method for node in parsed.nodes)
        self.keys = set[Field]()  # Those by which tables are joined.
        # A word is looked for among figures, as in "Year" = 'Total'.
        looked_up = {
            id(each.subject)
            for each in self._comparisons
            if isinstance(each.other, exp.Null)
            or (
                kinds.of(each.subject).type != "text"
                and each.other.is_string
                and not any(map(str.isdigit, each.other.name))
            )
        }
        for node in parsed.nodes:
            if id(node) not in looked_up:
                self.computed.update(field for kind in self._computed(node) for field in kind.fields)
            if isinstance(node, exp.Ordered) and not isinstance(node.this, exp.Collate):
                self.ordered.update(self._by_position(node.this).fields)
            elif function(node) in ("min", "max"):
                self.ordered.update(kinds.of(node).fields)
        self.ranked = {*self.ordered}  # Their cells are compared with each other.
        for each in self._comparisons:
            if each.operator in ("<", "<=", ">", ">="):
                self.ordered.update(kinds.of(each.subject).fields)
            elif kinds.of(each.other).origins:
                self.keys.update(kinds.of(each.subject).fields)

    def _fields_in(self, node: Node) -> Iterator[Field]:
        return (field for column in node.find_all(exp.Column) for field in self._kinds.of(column).fields)

    def _computed(self, node: Node) -> Iterator[Kind]:
        parent = above(node)
        if isinstance(node, exp.Column):
            if not isinstance(parent, exp.Select | exp.Alias) and function(parent) not in ("count", "typeof"):
                yield self._kinds.of(node)
        elif isinstance(node, exp.Literal) and isinstance(parent, exp.Ordered | exp.Group | exp.Collate):
            yield self._by_position(node)
        elif isinstance(node, exp.Select | exp.SetOperation):
            is_value = isinstance(parent, exp.Subquery) and not isinstance(parent.parent, exp.From | exp.Join)
            if is_value or node.args.get("distinct") or isinstance(node, exp.Except | exp.Intersect):
                yield from (kind for _, kind in self._kinds.outputs(node))
            tables = [*sources(node)] if isinstance(node, exp.Select) else []
            named = [self._kinds.named(table) for table in tables]
            for at, table in enumerate(tables):
                for name in (
                    joined_by(table, {name for each in named[:at] for name in each}) & named[at].keys()
                ):
                    yield from (keys := [each[name] for each in named if name in each])
                    self.keys.update(field for kind in keys for field in kind.fields)

    def _by_position(self, node: Node) -> Kind:
        query = node.find_ancestor(exp.Select, exp.SetOperation)
        if not (isinstance(node, exp.Literal) and node.is_int and isinstance(query, Node)):
            return self._kinds.of(node)
        return next((kind for _, kind in self._kinds.outputs(query)[int(node.name) - 1 :]), Kind())

    @property
    def is_listing(self) -> bool:
        """Whether it only shows a table's rows with their labels, so that a total is seen to be one."""
        root = self._parsed.root
        is_plain = not any(root.args.get(key) for key in ("where", "group", "order", "joins", "distinct"))
        has_label = any(kind.origins and kind.type != "number" for _, kind in self._kinds.outputs(root))
        is_single = sum(isinstance(node, exp.Select | exp.Window) for node in self._parsed.nodes) == 1
        return is_plain and is_single and (has_label or self.has_star) and not self._aggregates

    def asked_for(self, table: exp.Table, stack: Stack) -> Rows:
        """The totals and notes that a condition on this use of the table picks by their label."""
        found, asking = defaultdict[Part, set[int]](set), []
        for each in self._comparisons if any(part.loaded.odd_rows for part in stack.parts) else ():
            is_null = isinstance(each.other, exp.Null) and not each.node.find_ancestor(
                exp.Or, exp.Case, exp.Anonymous
            )
            if (
                (each.other.is_string or is_null)
                and each.operator in ("=", "is", "like", "glob")
                and not each.is_negative
            ):
                for origin in self._kinds.of(_unpadded(each.subject)).origins:
                    if origin.table == id(table) and (rows := self._picked(origin.field, each)):
                        asking.append(each.node)
                        for part, numbers in rows.items():
                            found[part] |= numbers
        for aggregate in self._aggregates if asking else ():
            selects, tables = _inputs(aggregate.parent_select)
            call = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
            conditions = [
                each
                for select in selects
                for each in (select.args.get("where"), *select.args.get("joins", ()))
            ]
            is_governed = any(
                node is each
                for root in (call, *conditions)
                if root
                for node in root.walk()
                for each in asking
            )
            if any(each is table for each in tables) and not is_governed:
                name = self._parsed.text(aggregate)[:80]
                message = f"The query asks for a total row of {stack.name}, and {name} would count it too."
                refuse(message, "Look the total up in a SELECT of its own, which names the table again.")
        return found

    def _picked(self, field: Field, each: Comparison) -> Rows:
        """A condition that ordinary rows meet too picks none, as with a region and its subtotal."""
        operator, value = (
            each.operator.replace("=", "is"),
            each.other.name.lower() if each.other.is_string else None,
        )
        test = f"fold(c{{}}) {operator} ?" if value != "" else "ifnull(c{}, '') = ?"

        def rows(part: Part, at: int, among: str) -> set[int]:
            odd = json.dumps([row.number for row in part.loaded.odd_rows])
            query = f"SELECT rowid FROM {{}} WHERE {test.format(at)} AND rowid {among}"
            return {number for (number,) in part.select(query, value, odd)}

        found = {
            part: some
            for part, at, _ in field.members
            if part.loaded.odd_rows and (some := rows(part, at, IN_LIST))
        }
        is_search = operator != "is" and not self._aggregates and not self.ordered
        if (
            found
            and not is_search
            and any(rows(part, at, f"NOT {IN_LIST} LIMIT 1") for part, at, _ in field.members)
        ):
            return {}
        return found


def _unpadded(node: Node) -> Node:
    return bare(node.this) if isinstance(node, exp.Cast) else node


def _inputs(select: exp.Select | None) -> tuple[list[exp.Select], list[Node]]:
    """The SELECTs and the tables from which its rows come."""
    selects, tables = [select] if select else [], list[Node]()
    for each in selects:
        for source in sources(each):
            inner = cte_of(source) if isinstance(source, exp.Table) else source
            tables.append(source)
            selects += (
                [s for s in inner.find_all(exp.Select) if not any(s is old for old in selects)]
                if inner
                else []
            )
    return selects, tables
