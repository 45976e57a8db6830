"""Lists what a query compares with what."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dropdex.library.tables.statement import Node, Statement, bare

_OPERATORS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.NullSafeEQ: "is",
    exp.NullSafeNEQ: "is",
    exp.Is: "is",
}
_OPERATORS |= {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.Like: "like", exp.Glob: "glob"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Comparison(NamedTuple):
    node: Node
    subject: Node
    operator: str
    other: Node
    is_direct: bool = True  # Otherwise `other` is a literal that reaches it from elsewhere, as from a CTE.

    @property
    def is_order(self) -> bool:
        return self.operator in _MIRRORED

    @property
    def is_negative(self) -> bool:
        count, node = (self.operator == "<>") + bool(self.node.args.get("negate")), self.node.parent
        while isinstance(node, exp.Paren | exp.Not | exp.Connector | exp.Escape):
            count, node = count + isinstance(node, exp.Not), node.parent
        return count % 2 == 1


def comparisons(parsed: Statement) -> Iterator[Comparison]:
    """Each of them from both sides."""
    for node in parsed.nodes:
        if operator := _OPERATORS.get(type(node)):
            pairs = [(operator, node.expression)]
        elif isinstance(node, exp.Between):
            pairs = [(">=", node.args["low"]), ("<=", node.args["high"])]
        elif isinstance(node, exp.In):
            pairs = [("=", each) for each in node.expressions or filter(None, [node.args.get("query")])]
        elif isinstance(node, exp.Case) and node.this:
            pairs = [("=", each.this) for each in node.args["ifs"]]
        else:
            continue
        for operator, other in pairs:
            yield Comparison(node, bare(node.this), operator, bare(other))
            if operator not in ("like", "glob"):
                yield Comparison(node, bare(other), _MIRRORED.get(operator, operator), bare(node.this))
