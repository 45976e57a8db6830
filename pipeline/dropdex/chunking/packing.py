"""Packs pieces of text into passages, with cuts that depend only on the text near them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Protocol

from dropdex.chunking.boundaries import Seam, ending, scatter, split

TARGET = 450  # Characters that merging aims to stay within.
RUNT = 120  # A passage this short says little alone, and joins a neighbour past the target.
LEAD_IN = 56  # Characters repeated after a cut inside a sentence, where the window has room.
LONGEST = 2_000  # The window is no bound on characters: WordPiece makes one token of a very long word.

_SEAM_TOKENS = 24  # Far more than joining two pieces adds, since only the words at the seam are read anew.
_BATCH = 128
_HORIZON = 64 * TARGET  # Characters packed at a time. The last quarter is packed again with what follows.
_FINER = (Seam.SENTENCE, Seam.STOP, Seam.CLAUSE, Seam.WORD, Seam.LETTER)


class Ruler(Protocol):
    @property
    def window(self) -> int: ...

    def count(self, texts: Sequence[str], /) -> list[int]: ...


@dataclass(slots=True)
class Piece:
    """Text that stays whole if it fits, with the seam and the white space before it."""

    text: str
    gap: str
    seam: Seam
    row: int | None = None
    cells: tuple[tuple[str, str], ...] = ()
    tokens: int = 0


class Packer:
    """Makes passages that fit the window. Each begins with `label`, which takes from its room."""

    def __init__(self, ruler: Ruler, label: str = "") -> None:
        self._ruler = ruler
        self._label = label
        self._tokens = ruler.window - (ruler.count([label])[0] if label else 0)
        self._characters = LONGEST - len(label)

    def measure(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        stream = iter(pieces)
        while batch := list(islice(stream, _BATCH)):
            short = [piece for piece in batch if len(piece.text) <= self._characters]
            for piece, tokens in zip(short, self._ruler.count([p.text for p in short]), strict=True):
                piece.tokens = tokens
            yield from batch

    def fits(self, piece: Piece) -> bool:
        return piece.tokens <= self._tokens and len(piece.text) <= self._characters

    def pack(self, measured: Iterable[Piece]) -> Iterator[tuple[str, list[Piece]]]:
        """Each passage, with the pieces that it was made of."""
        previous = ""
        for run in self._runs(measured):
            text = _joined(run)
            yield self._label + self._lead_in(previous, run[0], text) + text, run
            previous = text

    def _lead_in(self, previous: str, first: Piece, text: str) -> str:
        """The last words before a cut inside a sentence, so a phrase across it is whole in one passage."""
        if first.seam in (Seam.WORD, Seam.CLAUSE):
            for length in (LEAD_IN, LEAD_IN // 2, LEAD_IN // 4):
                lead = ending(previous, length) + first.gap
                if len(lead + text) <= self._characters and self._in_window(lead + text):
                    return lead
        return ""

    def _in_window(self, text: str) -> bool:
        return self._ruler.count([self._label + text])[0] <= self._ruler.window

    def _runs(self, measured: Iterable[Piece]) -> Iterator[list[Piece]]:
        held: list[Piece] = []
        size = 0
        for piece in self._fitted(measured, _FINER):
            held.append(piece)
            size += len(piece.gap) + len(piece.text)
            if size > _HORIZON:
                runs = self._merge(held)
                settled = len(runs) * 3 // 4
                yield from self._verified(runs[:settled])
                held = [piece for run in runs[settled:] for piece in run]
                size = sum(len(piece.gap) + len(piece.text) for piece in held)
        yield from self._verified(self._merge(held))

    def _fitted(self, measured: Iterable[Piece], seams: Sequence[Seam]) -> Iterator[Piece]:
        for piece in measured:
            if self.fits(piece) or len(piece.text) == 1:
                yield piece
            else:
                yield from self._fitted(self.measure(_parts(piece, seams[0])), seams[1:] or seams)

    def _merge(self, pieces: list[Piece]) -> list[list[Piece]]:
        """Close the weakest seams first, while both sides fit together.

        A hash of the text orders seams of one kind. Filling from the left instead would let one
        inserted sentence move every cut after it.
        """
        if len(pieces) < 2:
            return [pieces] if pieces else []
        offsets = [0, *accumulate(len(piece.gap) + len(piece.text) for piece in pieces)]
        tokens = [0, *accumulate(piece.tokens for piece in pieces)]
        hashes = [scatter(piece.text) for piece in pieces]
        before = list(range(-1, len(pieces)))  # The cuts on either side of each cut.
        after = list(range(1, len(pieces) + 2))

        def length(start: int, end: int) -> int:
            return offsets[end] - offsets[start] - len(pieces[start].gap)

        cuts = sorted(range(1, len(pieces)), key=lambda at: (pieces[at].seam, hashes[at], hashes[at - 1]))
        for runts_too in (False, True):
            kept = []
            for at in cuts:
                start, end = before[at], after[at]
                wanted = (
                    length(start, end) <= TARGET
                    or pieces[at].seam is Seam.HEADING
                    or (runts_too and min(length(start, at), length(at, end)) < RUNT)
                )
                room = tokens[end] - tokens[start] <= self._tokens and length(start, end) <= self._characters
                if wanted and room:
                    after[start], before[end] = end, start
                else:
                    kept.append(at)
            cuts = kept
        return [pieces[start : after[start]] for start in (0, *sorted(cuts))]

    def _verified(self, runs: list[list[Piece]]) -> Iterator[list[Piece]]:
        """Count each passage near the window: in most tokenizers a whole is not the sum of its parts."""
        for run in runs:
            most = sum(piece.tokens + _SEAM_TOKENS + len(piece.gap) for piece in run)
            if most <= self._tokens or self._in_window(_joined(run)):
                yield run
            elif len(run) > 1:
                at = max(range(1, len(run)), key=lambda at: (run[at].seam, min(at, len(run) - at)))
                yield from self._verified([run[:at], run[at:]])
            elif len(run[0].text) > 1:
                parts = next(parts for seam in _FINER if len(parts := list(_parts(run[0], seam))) > 1)
                yield from self._verified([list(self.measure(parts))])
            else:
                yield run


def _joined(run: list[Piece]) -> str:
    return run[0].text + "".join(piece.gap + piece.text for piece in run[1:])


def _parts(piece: Piece, seam: Seam) -> Iterator[Piece]:
    for number, (gap, text) in enumerate(split(piece.text.strip(), seam)):
        yield Piece(text, gap, seam, piece.row) if number else Piece(text, piece.gap, piece.seam, piece.row)
