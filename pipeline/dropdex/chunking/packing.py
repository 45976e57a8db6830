"""Packs pieces of text into passages, with cuts that depend only on the text near them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import NamedTuple, Protocol

from dropdex.chunking.boundaries import Boundary, last_words, split, stable_hash
from dropdex.chunking.links import with_links
from dropdex.model.content.blocks import Block, ChunkKind, Link, Shown

TARGET_LENGTH = 450  # Pieces are merged up to this many characters.
# The same for rows that are not embedded. Indexing an export costs mostly by the chunk.
FIGURES_LENGTH = 1_200
MIN_LENGTH = 120  # A shorter passage is merged with a neighbour, even beyond the target length.
OVERLAP = 56  # Characters repeated after a cut inside a sentence, where the window has room.
# The token window does not limit characters: WordPiece makes one token of a very long word.
MAX_LENGTH = 2_000

# An upper bound on the tokens that joining two pieces adds. Only the words at the join change.
_JOIN_TOKENS = 24
_BATCH = 128
# Characters packed at a time. The last quarter is packed again with what follows.
_BUFFER_LENGTH = 64 * TARGET_LENGTH
_SPLIT_ORDER = (Boundary.SENTENCE, Boundary.STOP, Boundary.CLAUSE, Boundary.WORD, Boundary.LETTER)


class TokenCounter(Protocol):
    @property
    def window(self) -> int: ...

    def count(self, texts: Sequence[str], /) -> list[int]: ...


@dataclass(slots=True)
class Piece:
    """Text that is not split if it fits, with the boundary and the white space before it."""

    text: str
    gap: str
    boundary: Boundary
    row: int | None = None
    cells: tuple[tuple[str, str], ...] = ()
    links: tuple[Link, ...] = ()
    block: Block | None = None  # Set on a table row, and on the first part of one that is split.
    topic: str = ""
    shown: Shown | None = None
    own: str | None = None  # Its text without labels. The first part of one that is split has all of it.
    kind: ChunkKind = ChunkKind.TEXT
    tokens: int = 0  # Figures are not counted, which would take most of the time of a large export.


class Packed(NamedTuple):
    """A chunk's text, and the pieces that it was made of. The other fields are those of `Chunk`."""

    text: str
    pieces: list[Piece]
    gap: str
    repeated: int
    shown: str = ""


class Packer:
    """Makes passages that fit the window. Each starts with `label`, which counts towards the limit."""

    def __init__(self, counter: TokenCounter, label: str = "") -> None:
        self._counter = counter
        self._label = label
        self._tokens = counter.window - (counter.count([label])[0] if label else 0)
        self._characters = MAX_LENGTH - len(label)

    def measure(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        stream = iter(pieces)
        while batch := list(islice(stream, _BATCH)):
            short = [p for p in batch if len(p.text) <= self._characters and p.kind != ChunkKind.FIGURES]
            for piece, tokens in zip(short, self._counter.count([p.text for p in short]), strict=True):
                piece.tokens = tokens
            yield from batch

    def fits(self, piece: Piece) -> bool:
        return piece.tokens <= self._tokens and len(piece.text) <= self._characters

    def pack(self, measured: Iterable[Piece]) -> Iterator[Packed]:
        previous = ""
        for run in self._runs(measured):
            text = _joined(run)
            start = self._label + self._overlap(previous, run[0], text)
            yield Packed(start + text, run, run[0].gap, len(start) if previous else 0)
            previous = text

    def _overlap(self, previous: str, first: Piece, text: str) -> str:
        """After a split inside a sentence, repeat the last words, so that a phrase stays whole in one passage."""
        if first.boundary in (Boundary.WORD, Boundary.CLAUSE):
            for length in (OVERLAP, OVERLAP // 2, OVERLAP // 4):
                overlap = last_words(previous, length) + first.gap
                if len(overlap + text) <= self._characters and self._in_window(overlap + text):
                    return overlap
        return ""

    def _in_window(self, text: str) -> bool:
        return self._counter.count([self._label + text])[0] <= self._counter.window

    def _runs(self, measured: Iterable[Piece]) -> Iterator[list[Piece]]:
        buffer: list[Piece] = []
        size = 0
        for piece in self._split_to_fit(measured, _SPLIT_ORDER):
            buffer.append(piece)
            size += len(piece.gap) + len(piece.text)
            if size > _BUFFER_LENGTH:
                runs = self._merge(buffer)
                final = len(runs) * 3 // 4
                yield from self._verified(runs[:final])
                buffer = [piece for run in runs[final:] for piece in run]
                size = sum(len(piece.gap) + len(piece.text) for piece in buffer)
        yield from self._verified(self._merge(buffer))

    def _split_to_fit(self, measured: Iterable[Piece], boundaries: Sequence[Boundary]) -> Iterator[Piece]:
        for piece in measured:
            if self.fits(piece) or len(piece.text) == 1:
                yield piece
            else:
                yield from self._split_to_fit(
                    self.measure(_parts(piece, boundaries[0])), boundaries[1:] or boundaries
                )

    def _merge(self, pieces: list[Piece]) -> list[list[Piece]]:
        """Merge neighbours across the weakest boundaries first, as long as the result fits.

        A hash of the text orders boundaries of the same kind. Filling from the left instead would let one
        inserted sentence move every cut after it.
        """
        if len(pieces) < 2:
            return [pieces] if pieces else []
        offsets = [0, *accumulate(len(piece.gap) + len(piece.text) for piece in pieces)]
        tokens = [0, *accumulate(piece.tokens for piece in pieces)]
        embedded = [0, *accumulate(piece.kind != ChunkKind.FIGURES for piece in pieces)]
        hashes = [stable_hash(piece.text) for piece in pieces]
        before = list(range(-1, len(pieces)))  # The cuts on either side of each cut.
        after = list(range(1, len(pieces) + 2))

        def length(start: int, end: int) -> int:
            return offsets[end] - offsets[start] - len(pieces[start].gap)

        cuts = sorted(range(1, len(pieces)), key=lambda at: (pieces[at].boundary, hashes[at], hashes[at - 1]))
        for merge_short in (False, True):
            kept = []
            for at in cuts:
                start, end = before[at], after[at]
                wanted = (
                    length(start, end)
                    <= (TARGET_LENGTH if embedded[end] > embedded[start] else FIGURES_LENGTH)
                    or pieces[at].boundary is Boundary.HEADING
                    or (merge_short and min(length(start, at), length(at, end)) < MIN_LENGTH)
                )
                room = tokens[end] - tokens[start] <= self._tokens and length(start, end) <= self._characters
                if wanted and room:
                    after[start], before[end] = end, start
                else:
                    kept.append(at)
            cuts = kept
        return [pieces[start : after[start]] for start in (0, *sorted(cuts))]

    def _verified(self, runs: list[list[Piece]]) -> Iterator[list[Piece]]:
        """Recount passages near the limit, and split if needed: joined text can have more tokens than its parts."""
        for run in runs:
            figures = sum(piece.kind == ChunkKind.FIGURES for piece in run)
            most = sum(piece.tokens + _JOIN_TOKENS + len(piece.gap) for piece in run)
            if figures == len(run) or (most <= self._tokens and not figures) or self._in_window(_joined(run)):
                yield run
            elif len(run) > 1:
                at = max(range(1, len(run)), key=lambda at: (run[at].boundary, min(at, len(run) - at)))
                yield from self._verified([run[:at], run[at:]])
            elif len(run[0].text) > 1:
                parts = next(
                    parts for boundary in _SPLIT_ORDER if len(parts := list(_parts(run[0], boundary))) > 1
                )
                yield from self._verified([list(self.measure(parts))])
            else:
                yield run


def _joined(run: list[Piece]) -> str:
    return run[0].text + "".join(piece.gap + piece.text for piece in run[1:])


def _parts(piece: Piece, boundary: Boundary) -> Iterator[Piece]:
    parts = with_links(piece.text, split(piece.text.strip(), boundary), piece.links)
    for number, (gap, text, links) in enumerate(parts):
        if number:
            shown, own = piece.shown and piece.shown.later_part, piece.own and ""
            yield Piece(text, gap, boundary, piece.row, links=links, shown=shown, own=own, kind=piece.kind)
        else:
            yield replace(piece, text=text, links=links, cells=(), tokens=0)
