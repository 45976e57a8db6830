"""Masks laid-out lines and grids. A secret may wrap there, or stand apart from the label that gives it away."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from dropdex.model.content.blocks import Block, Shown
from dropdex.model.content.grids import escaped
from dropdex.text.secrets import MARK

_WORD = re.compile(r"[^\s|]+")  # A pipe parts the cells of a grid.
_MAX_WORDS = 10_000  # To bound memory in a sheet of keys. A word that has left the lead does not come again.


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
        for original, block, own_old, own_new in zip(before, after, old, new, strict=True):
            if block.shown and len(self._secret) > _MAX_WORDS:
                self._secret &= {*_WORD.findall(block.shown.lead)}
            if (shown := block.shown) and shown.columns and own_old != own_new:
                shown = self._in_grid(shown, [value for _, value in original.cells], block)
            if shown:
                words = _WORD.findall(shown.text) if lost and not shown.columns else ()
                # A password may be the same word as its user's name.
                dropped = Counter(_WORD.findall(own_old)) - Counter(_WORD.findall(own_new)) if words else {}
                # A hyphen at the end of a line is not in the joined text.
                secret = {
                    word
                    for word in words
                    if ((part := word.rstrip("-")) in own_old and part not in own_new)
                    or word in dropped
                    or (part in lost and part not in kept)
                }
                self._secret |= secret
                text, lead = self._without(shown.text, secret), self._without(shown.lead, self._secret)
                topic = self._without(block.topic, self._secret) if self._secret else block.topic
                block = replace(block, shown=replace(shown, text=text, lead=lead), topic=topic)
            blocks.append(block)
        return blocks

    def _in_grid(self, shown: Shown, values: Sequence[str], masked: Block) -> Shown:
        """A grid's cells are known, so each is replaced as a whole."""
        text = shown.text
        for value, (_, new) in zip(values, masked.cells, strict=True):
            if value != new:
                text = text.replace(f" {escaped(value)} |", f" {escaped(new)} |")
                self._secret |= {*_WORD.findall(f"{value} {escaped(value)}")} - {*_WORD.findall(escaped(new))}
        return replace(shown, text=text)

    def _without(self, text: str, words: set[str]) -> str:
        text = self._mask(text)
        if not words:
            return text
        return _WORD.sub(lambda word: MARK.ljust(len(word[0])) if word[0] in words else word[0], text)


def _found_by(block: Block) -> str:
    return block.text or "\n".join(value for _, value in block.cells)
