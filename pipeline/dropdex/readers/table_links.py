"""Gives the blocks of a table the links that were in their rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from dropdex.model.blocks import Block, Link
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import squeeze

_SKIPPED_ROWS = 20  # The most rows in a run that give no block of their own, such as a header's.


def with_links(
    blocks: Iterable[Block], rows: Sequence[Sequence[Cell | str]], links: Mapping[int, Sequence[Link]]
) -> Iterator[Block]:
    """`links` is keyed by row. A row that gives no block passes its links on to the next that does."""
    if not links:
        yield from blocks
        return
    texts = {number: cells for number, row in enumerate(rows) if (cells := cell_texts(row))}
    numbers, done = list(texts), 0
    made = list(blocks)
    for block in made:
        near = range(done, min(done + _SKIPPED_ROWS, len(numbers)))
        matches = (at + 1 for at in near if _shows(block, texts[numbers[at]]))
        end = len(numbers) if block is made[-1] else next(matches, done)
        yield replace(block, links=tuple(link for row in numbers[done:end] for link in links.get(row, ())))
        done = end


def cell_texts(row: Sequence[Cell | str]) -> list[str]:
    return [text for cell in row if (text := cell if isinstance(cell, str) else cell.text)]


def _shows(block: Block, cells: list[str]) -> bool:
    values = squeeze(" ".join([block.text, *(value for _, value in block.cells)]))
    shown = " ".join([values, *(name for name, _ in block.cells)])
    *others, last = (squeeze(cell).rstrip(": ") for cell in cells)
    return last in values and all(cell in shown for cell in others)
