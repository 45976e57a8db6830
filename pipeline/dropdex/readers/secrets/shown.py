"""Masks laid-out lines and grids. A secret may wrap there, or stand apart from the label that gives it away."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dropdex.model.blocks import Block
from dropdex.text.secrets import MARK

_WORD = re.compile(r"[^\s|]+")  # A pipe parts the cells of a grid.
_MAX_WORDS = (
    10_000  # To bound memory in a sheet of keys. Only the first rows come again, as the lines that head it.
)


class ShownMasker:
    """Masks the words that a block's own text or cells have lost. It is true once it has met one."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._secret: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._secret)

    def masked(self, before: Sequence[Block], after: Sequence[Block]) -> list[Block]:
        old, new = list(map(_found_by, before)), list(map(_found_by, after))
        lost = "\n".join(one for one, other in zip(old, new, strict=True) if one != other)
        kept = "\n".join(new) if lost else ""
        blocks = []
        for block, own_old, own_new in zip(after, old, new, strict=True):
            if shown := block.shown:
                words = _WORD.findall(shown.text) if lost else ()
                # A hyphen at the end of a line is not in the joined text.
                secret = {
                    word
                    for word in words
                    if ((part := word.rstrip("-")) in own_old and part not in own_new)
                    or (part in lost and part not in kept)
                }
                if len(self._secret) < _MAX_WORDS:
                    self._secret |= secret
                text, lead = self._without(shown.text, secret), self._without(shown.lead, self._secret)
                block = replace(block, shown=replace(shown, text=text, lead=lead))
            blocks.append(block)
        return blocks

    def _without(self, text: str, words: set[str]) -> str:
        text = self._mask(text)
        return _WORD.sub(lambda word: MARK.ljust(len(word[0])) if word[0] in words else word[0], text)


def _found_by(block: Block) -> str:
    return block.text or "\n".join(value for _, value in block.cells)
