"""Masks the cells of a row that are secret because of their names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from dropdex.model.content.blocks import Block
from dropdex.text.secrets import MARK
from dropdex.text.secrets.fields import is_secret, test_for

_ACCOUNT = re.compile(r"\b(?:user ?(?:name|id)?|user_name|log ?in|account|e-?mail|benutzer(?:name)?)\b", re.I)
_PAIR_NAME = re.compile(
    r"(?:^|[._ ])(?:name|key|setting|variable|parameter|property)$|[a-z](?:Name|Key)$", re.I
)
_PAIR_VALUE = re.compile(r"(?:value|val|string)$", re.I)
_IDENTIFIER = re.compile(r"\S*(?:[_.]|[a-z][A-Z])\S*")
_PAIR_ELEMENT = re.compile("entry|property|param(?:eter)?|setting|item|string|variable|field|option", re.I)
_PROGRAM_KEY = re.compile(r"key|token|secret", re.I)


def masked(block: Block, is_data: bool) -> tuple[Block, list[str]]:
    """The row, and the values that were masked in it. `is_data`: the row is from JSON or XML."""
    cells, found = block.cells, {}
    for at, name_at in _candidates(tuple([name for name, _ in cells]), is_data):
        name = cells[at][0] if name_at is None else cells[name_at][1]
        is_field = is_data or name_at is None or _IDENTIFIER.fullmatch(name)
        if is_field and is_secret(name, cells[at][1]):
            found[cells[at]] = cells[at][0], MARK
    if not found:
        return block, []
    secret = [value for _, value in found]
    columns = zip(block.table.columns if block.table else (), block.values, strict=False)
    in_grid = block.shown and block.shown.columns  # The row may be found by other names than its columns'.
    values = [
        MARK if (name, value) in found or ((in_grid or not name) and value in secret) else value
        for name, value in columns
    ]
    links = [link for link in block.links if link.text not in secret]
    cells = tuple([found.get(cell, cell) for cell in cells])
    return replace(block, cells=cells, values=tuple(values), links=tuple(links)), secret


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...], is_data: bool) -> list[tuple[int, int | None]]:
    """Each cell that may be secret, with the cell whose value names it, or None if its own name does."""
    # A password beside an account opens that account. One beside a network or a meeting is for the readers.
    has_account = any(_ACCOUNT.search(name) and not test_for(name) for name in names)
    named = [
        (at, None)
        for at, name in enumerate(names)
        if test_for(name)
        and (is_data or has_account or _IDENTIFIER.fullmatch(name) or _PROGRAM_KEY.search(name))
    ]
    return [*named, *_pairs(names, is_data)]


def _pairs(names: Sequence[str], is_data: bool) -> Iterator[tuple[int, int]]:
    """As in `<add key="password" value="…"/>`, and in `<entry key="password">…</entry>`, whose text comes first."""
    for at, name in enumerate(names):
        if not _PAIR_NAME.search(name):
            continue
        parent = name.rpartition(".")[0]
        near = [other for other in (at + 1, at + 2, at - 1, at - 2) if 0 <= other < len(names)]
        values = [i for i in near if _PAIR_VALUE.search(names[i]) and names[i].startswith(parent)]
        texts = [
            i
            for i in near
            if is_data
            and i < at
            and (names[i] == parent or (not parent and i == 0 and _PAIR_ELEMENT.fullmatch(names[i])))
        ]
        yield from ((other, at) for other in (values or texts)[:1])
