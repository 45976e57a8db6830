"""Gives the blocks of a Markdown text one by one. A long text is parsed in pieces, so memory stays bounded."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import NamedTuple

from markdown_it.token import Token

from dropdex.readers.formats.text.markdown import rules

_PIECE = 1 << 20  # In characters.
_AHEAD = 1 << 18  # In characters: how far beyond its piece the end of a block or a comment is looked for.
_LINE_COST = 20  # In characters: what the parser keeps for each line.
_QUOTES = re.compile(r"(?: *+> ?)*+")
_KINDS = {
    "paragraph": "paragraph",
    "inline": "heading",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
    "table": "table",
}


class Leaf(NamedTuple):
    kind: str  # "paragraph", "heading", "code", "html" or "table".
    text: str
    quotes: int = 0  # How many quotations it is inside.
    depth: int = 0  # How many list items it is inside.
    marker: str = ""  # The bullet or number of the item that it begins.
    level: int = 0  # Of a heading.
    continues: bool = False  # It has more rows of the table that ended the previous piece.


def pieces(source: Iterable[str]) -> Iterator[list[Leaf]]:
    stream, context, lines, continues = iter(source), rules.Context(), list[str](), False
    while True:
        size = sum(map(len, lines))
        _take(stream, lines, max(_PIECE, size))
        context.stop = len(lines)
        is_last = not _take(stream, lines, _AHEAD)
        context.last_stop = (context.stop + len(lines)) // 2
        if is_last:
            context.stop = sys.maxsize
        tokens, wrapped = list[Token](), (context.wrappers, context.in_admonition)
        try:
            rules.parse("\n".join(lines) + "\n", context, tokens)
        except rules.LeftOpen as left:
            ahead, stream = tee(stream)
            if count := next((at for at, line in enumerate(ahead, 1) if left.end.search(line)), 0):
                lines += islice(stream, count)
            else:
                context.endless.add(left.end)
            context.wrappers, context.in_admonition = wrapped
            del ahead  # It would keep every later line in memory.
            continue
        except rules.Stop as stop:
            rest, is_cut = lines[stop.line :], False
        else:
            rest, is_cut = [] if is_last else _reopening(tokens, lines), True
        leaves = list(_leaves(tokens, lines))
        if continues and leaves:
            leaves[0] = leaves[0]._replace(continues=True)
        yield leaves
        if is_last:
            return
        lines, continues = rest, is_cut and bool(rest and leaves) and leaves[-1].kind == "table"


def _take(stream: Iterator[str], lines: list[str], size: int) -> bool:
    """Whether the stream had that much."""
    for line in stream:
        lines.append(line)
        if (size := size - len(line) - _LINE_COST) <= 0:
            return True
    return False


def _reopening(tokens: list[Token], lines: list[str]) -> list[str]:
    """The lines with which the next piece goes on with a block that is too long for this one."""
    last = next((token for token in reversed(tokens) if not token.nesting), None)
    if not last or not last.map or last.map[1] < len(lines):
        return []
    start = last.map[0]
    if last.type == "html_block":  # It is read whole, from a larger piece.
        tokens.remove(last)
        return lines[start:]
    if last.type == "fence" and last.content.count("\n") == len(lines) - start - 1:
        return lines[start : start + 1]
    return lines[start : start + 2] if last.type == "table" else []


def _leaves(tokens: list[Token], lines: list[str]) -> Iterator[Leaf]:
    quotes, marker = 0, ""
    depths = [0]  # Of the open list items.
    columns: list[int] = []  # Of the markers that the last item stands under, and of its own.
    for token in tokens:
        kind = token.type
        if kind in _KINDS:
            kind = _KINDS[kind]
            yield Leaf(
                kind, token.content, quotes, depths[-1], marker, int(token.tag[1]) if kind == "heading" else 0
            )
            marker = ""
            if not depths[-1] and kind in ("heading", "paragraph"):
                columns.clear()
        elif kind == "list_item_open" and token.map:
            # Authors nest a list by two spaces, where CommonMark asks for the width of the marker above.
            line = _QUOTES.sub("", lines[token.map[0]], 1) if quotes else lines[token.map[0]]
            column = len(line) - len(line.lstrip())
            while columns and column < columns[-1] + 2:
                columns.pop()
            columns.append(column)
            depths.append(len(columns))
            marker += f"{token.info}{token.markup} "
        elif kind == "list_item_close":
            # An item with no text may be a figure that ends a sentence, such as "2024.".
            if marker[:1].isdecimal():
                yield Leaf("paragraph", "", quotes, depths[-1], marker)
            depths.pop()
            marker = ""
        elif kind.startswith("blockquote"):
            quotes += token.nesting
