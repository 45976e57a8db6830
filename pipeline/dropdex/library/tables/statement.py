"""A parsed SELECT, and edits to its text.

SQL is never written from the tree, which could change its meaning. Only the characters of an edit change.
"""

import re
import sqlite3
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

import sqlglot
from sqlglot import TokenType, exp

from dropdex.errors import UsageError
from dropdex.model.results.tables import quoted

Node = exp.Expression

AGGREGATES = {"sum", "total", "avg", "min", "max", "count", "group_concat", "string_agg", "json_group_array"}
OF_NUMBERS = {"sum", "total", "avg", "round", "abs", "ceil", "ceiling", "floor", "trunc", "sign", "mod"}
OF_NUMBERS |= {"sqrt", "pow", "power", "exp", "ln", "log", "log10", "log2"}
OF_DATES = {"date", "datetime", "time", "julianday", "unixepoch", "strftime"}
COUNTING = {"count", "length", "instr", "row_number", "rank", "dense_rank", "ntile"}
TRIMMING = {"lower", "upper", "trim", "ltrim", "rtrim"}
CUTTING = {
    "substr",
    "substring",
    "replace",
    "printf",
    "format",
    "concat",
    "group_concat",
    "string_agg",
    "typeof",
}
CHOOSING = {"coalesce", "ifnull", "nullif", "iif", "min", "max", "lag", "lead", "first_value", "last_value"}
_FUNCTIONS = AGGREGATES | OF_NUMBERS | OF_DATES | COUNTING | TRIMMING | CUTTING | CHOOSING
# Those of a SELECT in SQLite. sqlglot knows more, which here are names of columns, such as Out and Lock.
_KEYWORD = re.compile(
    "all|and|as|asc|between|by|case|collate|cross|current_(?:date|time|timestamp)|desc|distinct|else|end|escape|except"
    "|exists|false|filter|first|from|full|glob|having|in|inner|intersect|is|isnull|join|left|like|limit|natural|not"
    "|notnull|null|offset|on|or|outer|over|range|recursive|right|rows?|select|then|true|union|using|values|when|where"
    "|window|with",
    re.I,
)
# sqlglot turns a function that it knows into a form for all dialects. With this prefix it keeps the call as written.
_PREFIX = "\0"
# The parser goes back and tries again, which for 30 joins without ON would take hours. This ends it.
_MAX_NODES, _NODES_PER_TOKEN = 10_000, 4
_MAX_QUOTED_SQL = 600  # In characters.


class Edit(NamedTuple):
    first: int  # The indexes of its tokens.
    last: int
    before: str = ""
    after: str = ""
    text: str | None = None  # It replaces the tokens.


class Statement:
    """Raises `sqlite3.Error` for what is not one SELECT."""

    def __init__(self, sql: str) -> None:
        dialect = sqlglot.Dialect.get_or_raise("sqlite")
        try:
            self.sql, self._tokens = sql, dialect.tokenize(sql)
            if self.word(0) not in ("SELECT", "WITH", "VALUES"):
                raise sqlite3.Error("it is not a SELECT")
            self._closing, opened = dict[int, int](), list[int]()
            for at, token in enumerate(self._tokens):
                if token.token_type == TokenType.R_PAREN and opened:
                    self._closing[opened.pop()] = at
                elif sql[token.start : token.end + 1].isidentifier():
                    if not _KEYWORD.fullmatch(token.text) and self.word(at - 1) != "AS":
                        token.token_type = TokenType.VAR
                elif token.token_type == TokenType.L_PAREN:
                    opened.append(at)
                    if (name := self._tokens[at - 1]).text.lower() in _FUNCTIONS:
                        name.text, name.token_type = _PREFIX + name.text, TokenType.VAR
            roots = dialect.parser(max_nodes=_MAX_NODES + _NODES_PER_TOKEN * len(self._tokens)).parse(
                self._tokens, sql
            )
        except sqlglot.ParseError as error:
            raise sqlite3.Error(f"it cannot be parsed near {error.errors[0]['highlight']!r}") from None
        except (sqlglot.TokenError, RecursionError):
            raise sqlite3.Error(
                "a quotation mark or a /* is not closed, or it is nested too deeply"
            ) from None
        found = [root for root in roots if isinstance(root, Node) and not isinstance(root, exp.Semicolon)]
        if len(found) != 1 or not isinstance(found[0], exp.Query | exp.Values):
            raise sqlite3.Error("it is not one SELECT")
        self.root: Node = found[0]
        # Each comes after its parts, so that a long chain of operators needs no deep recursion.
        self.nodes = [node for node in self.root.bfs() if isinstance(node, Node)][::-1]
        self._starts = [token.start for token in self._tokens]
        self.spans: dict[int, tuple[int, int]] = {}  # By the id of the node.
        for node in self.nodes:
            if isinstance(node, exp.Identifier | exp.Anonymous):
                node.set("this", node.name.removeprefix(_PREFIX))
            if span := self._span(node):
                self.spans[id(node)] = span
        self.names = {node.name.lower() for node in self.nodes if isinstance(node, exp.Identifier)}
        self.tables = [
            node
            for node in self.nodes[::-1]
            if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and not cte_of(node)
        ]

    def _span(self, node: Node) -> tuple[int, int] | None:
        if isinstance(node, exp.Identifier | exp.Literal | exp.Anonymous):
            if (start := node.meta.get("start")) is None:
                return None
            at = bisect_left(self._starts, start)
            return at, self._closing.get(at + 1, at) if isinstance(node, exp.Anonymous) else at
        inner = self.spans.get(id(node.this))
        if inner and isinstance(node, exp.Column):
            return self.spans.get(id(node.parts[0]), inner)[0], inner[1]
        if inner and isinstance(node, exp.Neg):
            return inner[0] - 1, inner[1]
        if inner and isinstance(node, exp.Paren):
            return (inner[0] - 1, inner[1] + 1) if self._closing.get(inner[0] - 1) == inner[1] + 1 else inner
        if inner and isinstance(node, exp.Cast) and self.word(inner[0] - 2) == "CAST":
            return inner[0] - 2, self._closing[inner[0] - 1]
        if inner and isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.DPipe):
            return (inner[0], right[1]) if (right := self.spans.get(id(node.expression))) else None
        return None

    def word(self, at: int) -> str:
        return self._tokens[at].text.upper() if at < len(self._tokens) else ""

    def slashes(self) -> list[int]:
        return [at for at, token in enumerate(self._tokens) if token.token_type == TokenType.SLASH]

    def renaming(self, table: exp.Table, name: str) -> Edit:
        alias = "" if table.alias else f" AS {self.text(table.this)}"
        first, last = self.spans[id(table.this)]
        return Edit(first - 2 * bool(table.db), last, text=quoted(name) + alias)

    def text(self, node: Node) -> str:
        if span := self.spans.get(id(node)):
            return self.sql[self._starts[span[0]] : self._tokens[span[1]].end + 1]
        return node.sql("sqlite")

    def edited(self, edits: Iterable[Edit]) -> str:
        """Of two edits of the same tokens, the later one is the outer one, and its text counts."""
        ends = [*self._starts[1:], len(self.sql)]
        texts = [self.sql[token.start : token.end + 1] for token in self._tokens]
        gaps = [self.sql[token.end + 1 : end] for token, end in zip(self._tokens, ends, strict=True)]
        edits = sorted(dict.fromkeys(edits), key=lambda edit: edit.last - edit.first)
        for first, last, _, _, text in edits:
            if text is not None:
                texts[first : last + 1] = [text, *[""] * (last - first)]
        for first, last, before, after, _ in edits:
            texts[first] = before + texts[first]
            texts[last] += after
        # An edit must not run into the word beside it, as in WHERE"a"=1.
        for first, last, *_ in edits:
            if first and not gaps[first - 1] and texts[first - 1][-1:].isalnum():
                gaps[first - 1] = " "
            if not gaps[last] and "".join(texts[last + 1 : last + 2])[:1].isalnum():
                gaps[last] = " "
        return "".join(text + gap for text, gap in zip(texts, gaps, strict=True))


def function(node: object) -> str:
    """The name of the function that the node calls, or ""."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def is_aggregate(node: Node) -> bool:
    name = function(node)
    return name in AGGREGATES and (name not in CHOOSING or len(node.expressions) == 1)


def bare(node: Node) -> Node:
    while isinstance(
        node, exp.Paren | exp.Alias | exp.Collate | exp.Escape | exp.Filter | exp.Window | exp.Ordered
    ):
        node = node.this
    return bare(node.expressions[0]) if isinstance(node, exp.Distinct) and node.expressions else node


def above(node: Node) -> Node | None:
    """Its parent, apart from brackets."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent if isinstance(parent, Node) else None


def cte_of(table: exp.Table) -> exp.CTE | None:
    node = table.parent
    while node and not table.db:
        for cte in getattr(node, "ctes", ()):
            if isinstance(cte, exp.CTE) and cte.alias.lower() == table.name.lower():
                return cte
        node = node.parent
    return None


def table_name(table: exp.Table) -> str:
    """Without its quotes, sales.csv is the table csv in the database sales."""
    return table.name if table.db.lower() in ("", "main") else f"{table.db}.{table.name}"


def refuse(message: str, remedy: str) -> NoReturn:
    raise UsageError("ambiguous", message, remedy)


def suggestion(parsed: Statement, edits: list[Edit]) -> str:
    sql = parsed.edited(edits).strip()
    return f" This works: {sql}" * (len(sql) <= _MAX_QUOTED_SQL)


def literal(value: object) -> str:
    return "'{}'".format(value.replace("'", "''")) if isinstance(value, str) else f"({value!r})"
