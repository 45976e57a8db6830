"""Blocks in, chunks out.

No text is lost, no chunk is beyond the embedder's window, the same blocks give the same chunks, and an
edit changes only the chunks beside it. Memory does not grow with the number of blocks.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from dropdex.blocks import Block, Chunk
from dropdex.chunking.boundaries import Seam, seam_after, sentences
from dropdex.chunking.packing import Packer, Piece, Ruler
from dropdex.chunking.rows import render, split_row

__all__ = ["REVISION", "chunk"]

REVISION = 3
"""Raise it when the same blocks would give other chunks, so that files are read again."""

_LONGEST_HEADING = 200  # Every chunk of a section repeats its trail.


def chunk(blocks: Iterable[Block], ruler: Ruler) -> Iterator[Chunk]:
    packer = Packer(ruler)
    for place, section in _sections(blocks):
        heading = " > ".join(title[:_LONGEST_HEADING] for title in place.headings) or None
        for text, rows in _passages(section, packer, ruler):
            yield Chunk(text, place.page, place.sheet, rows, heading)


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[Block, Iterator[Block]]]:
    """Runs of blocks that share a place. A heading with no text of its own opens its first subsection."""
    number = 0

    def section_of(block: Block) -> tuple[object, ...]:
        nonlocal number
        number += block.kind == "heading"
        return number, block.page, block.sheet, block.headings

    bare: list[Block] = []
    filled = (block for block in blocks if block.cells or (block.text and not block.text.isspace()))
    for _, section in groupby(filled, section_of):
        rest = iter(section)
        first, second = next(rest), next(rest, None)
        if bare and not _is_under(first, bare[-1]):
            yield bare[-1], iter(bare)
            bare = []
        if second is None and first.kind == "heading":
            bare.append(first)
        else:
            yield first, chain(bare, [first], [second] if second else [], rest)
            bare = []
    if bare:
        yield bare[-1], iter(bare)


def _is_under(block: Block, heading: Block) -> bool:
    depth = len(heading.headings)
    return (
        (block.page, block.sheet) == (heading.page, heading.sheet)
        and len(block.headings) > depth
        and block.headings[:depth] == heading.headings
    )


def _passages(
    section: Iterator[Block], packer: Packer, ruler: Ruler
) -> Iterator[tuple[str, tuple[int, int] | None]]:
    def is_long_row(piece: Piece) -> bool:
        return bool(piece.cells) and not packer.fits(piece)

    for long_rows, pieces in groupby(packer.measure(_pieces(section)), is_long_row):
        if long_rows:
            for row in pieces:
                yield from ((text, _span([row])) for text in split_row(row.cells, ruler))
        else:
            yield from ((text, _span(run)) for text, run in packer.pack(pieces))


def _pieces(section: Iterator[Block]) -> Iterator[Piece]:
    previous = None
    for block in section:
        listed = block.kind in ("line", "row")
        gap = "\n" if listed and previous == block.kind else "\n\n"
        seam = Seam.HEADING if previous == "heading" else Seam.LINE if listed else Seam.PARAGRAPH
        previous = block.kind
        if block.cells:
            if text := render(block.cells).strip():
                yield Piece(text, gap, seam, block.row, block.cells)
        elif block.kind == "paragraph":
            for space, sentence in sentences(block.text.strip()):
                yield Piece(sentence, gap or space, seam, block.row)
                gap, seam = "", seam_after(sentence)
        else:
            yield Piece(block.text.rstrip(), gap, seam, block.row)


def _span(pieces: list[Piece]) -> tuple[int, int] | None:
    rows = [piece.row for piece in pieces if piece.row is not None]
    return (rows[0], rows[-1]) if rows else None
