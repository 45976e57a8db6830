"""Splits blocks into chunks.

No text is lost, no embedded chunk exceeds the embedder's window, the same blocks give the same chunks, and an
edit changes only the chunks beside it. Memory does not grow with the number of blocks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby

from dropdex.chunking.boundaries import Boundary, boundary_after, sentences
from dropdex.chunking.kinds import RowKinds
from dropdex.chunking.links import with_links
from dropdex.chunking.own_text import OwnText, own_text, unwrapped
from dropdex.chunking.packing import Packed, Packer, Piece, TokenCounter
from dropdex.chunking.rows import CellCollector, render, split_row, topic_label
from dropdex.chunking.shown import with_shown
from dropdex.chunking.slices import is_large
from dropdex.model.content.blocks import Block, Chunk, ChunkKind, Shown
from dropdex.model.content.headings import SEPARATOR

__all__ = ["REVISION", "chunk"]

REVISION = 9
"""Raise it when the same blocks would give other chunks, so that files are read again."""

_MAX_HEADING = 200  # Every chunk of a section repeats the section's headings.


def chunk(blocks: Iterable[Block], counter: TokenCounter) -> Iterator[Chunk]:
    packer, cells, own, kinds = Packer(counter), CellCollector(), OwnText(), RowKinds()
    for leading, section in _sections(blocks):
        place = leading[-1]
        opens = tuple(section for block in leading for section in block.opens)
        heading = SEPARATOR.join(title[:_MAX_HEADING] for title in place.headings) or None
        for packed in map(with_shown, _texts(_pieces(section, own, kinds), packer, counter)):
            text, pieces, gap, repeated, shown = packed
            links = tuple(dict.fromkeys(link for piece in pieces for link in piece.links))
            yield Chunk(
                text,
                place.page,
                place.sheet,
                _row_range(pieces),
                heading,
                links,
                cells.of(pieces),
                place.part,
                gap,
                repeated,
                opens,
                shown,
                own_text(packed),
                min(piece.kind for piece in pieces),
                unwrapped(pieces),
            )
            opens = ()


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], Iterator[Block]]]:
    """Group blocks by part, page, sheet and headings. A heading without text joins its first subsection.

    Each group comes with its blocks up to the first that has the group's location.
    """
    number = 0

    def section_of(block: Block) -> tuple[object, ...]:
        nonlocal number
        number += block.kind == "heading" or bool(block.opens)
        return number, block.part, block.page, block.sheet, block.headings

    empty_headings: list[Block] = []
    filled = (block for block in blocks if block.cells or (block.text and not block.text.isspace()))
    for _, section in groupby(filled, section_of):
        rest = iter(section)
        first, second = next(rest), next(rest, None)
        if empty_headings and not _is_under(first, empty_headings[-1]):
            yield empty_headings, iter(empty_headings)
            empty_headings = []
        if second is None and first.kind == "heading":
            empty_headings.append(first)
        else:
            yield [*empty_headings, first], chain(empty_headings, [first], [second] if second else [], rest)
            empty_headings = []
    if empty_headings:
        yield empty_headings, iter(empty_headings)


def _is_under(block: Block, heading: Block) -> bool:
    depth = len(heading.headings)
    return (
        (block.part, block.page, block.sheet) == (heading.part, heading.page, heading.sheet)
        and len(block.headings) > depth
        and block.headings[:depth] == heading.headings
    )


def _texts(section: Iterator[Piece], packer: Packer, counter: TokenCounter) -> Iterator[Packed]:
    @lru_cache(maxsize=1)
    def packer_for(topic: str) -> Packer:
        return Packer(counter, topic_label(topic, counter)) if topic else packer

    def kind(piece: Piece) -> tuple[bool, str]:
        is_long = is_large(piece.shown) or (bool(piece.cells) and not packer_for(piece.topic).fits(piece))
        return is_long, piece.topic

    for (long_rows, topic), pieces in groupby(packer.measure(section), kind):
        if long_rows:
            yield from chain.from_iterable(_split_row(row, counter) for row in pieces)
        else:
            yield from packer_for(topic).pack(pieces)


class _Uncounted:
    window = 1_000_000

    def count(self, texts: Sequence[str], /) -> list[int]:
        return [0] * len(texts)


def _split_row(row: Piece, counter: TokenCounter) -> Iterator[Packed]:
    """The first part gets the row's cells, and each link goes to the first part that has its text."""
    packed = list(split_row(row, _Uncounted() if row.kind == ChunkKind.FIGURES else counter))
    texts = [part.text for part in packed]
    parts = with_links("".join(texts), (("", text) for text in texts), row.links)
    for number, (part, (_, _, links)) in enumerate(zip(packed, parts, strict=True)):
        piece = replace(row, own=row.own or row.text)
        if number:
            piece = replace(row, block=None, shown=row.shown and row.shown.later_part, own="")
        gap = part.gap if is_large(row.shown) else (part.gap or "\n") if number else row.gap
        yield part._replace(pieces=[replace(piece, links=links)], gap=gap)


def _pieces(section: Iterator[Block], own: OwnText, kinds: RowKinds) -> Iterator[Piece]:
    previous, was_sliced = None, False
    for block in section:
        kind, shown = "shown" if block.shown else block.kind, block.shown
        if was_sliced and shown and shown.columns:  # The header above it was only that of a slice.
            shown = Shown(shown.lead + shown.text, "", True, shown.columns)
        was_sliced = is_large(shown)
        listed = kind in ("line", "row") or bool(shown and not shown.begins)
        gap = "\n" if listed and previous == kind else "\n\n"
        boundary = (
            Boundary.HEADING if previous == "heading" else Boundary.LINE if listed else Boundary.PARAGRAPH
        )
        previous = kind
        if block.cells:
            if text := render(block.cells).strip():
                yield Piece(
                    text,
                    gap,
                    boundary,
                    block.row,
                    block.cells,
                    block.links,
                    block,
                    block.topic,
                    shown,
                    own.of(block),
                    kinds.of(block),
                )
        elif kind == "paragraph":
            for space, sentence, links in with_links(block.text, sentences(block.text.strip()), block.links):
                yield Piece(sentence, gap or space, boundary, block.row, links=links)
                gap, boundary = "", boundary_after(sentence)
        else:
            text, typed = block.text.rstrip(), own.of(block)
            yield Piece(text, gap, boundary, block.row, (), block.links, None, block.topic, shown, typed)


def _row_range(pieces: list[Piece]) -> tuple[int, int] | None:
    rows = [piece.row for piece in pieces if piece.row is not None]
    return (rows[0], rows[-1]) if rows else None
