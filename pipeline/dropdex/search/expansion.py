"""Widens ranked chunks into passages: first to their list, paragraph or section, then to their neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from dropdex.ledger import Db, chunks
from dropdex.ledger.chunks import StoredChunk
from dropdex.model.delivery import DEFAULT_BUDGET, SearchRequest, size
from dropdex.search.passages import added_text, in_one_procedure, in_section, same_place
from dropdex.search.ranking import Scored

MAX_CHARACTERS = 3_000
# By rank: the characters that a passage may have, and how many chunks on each side may fill it up.
_ROOM, _REACH = (1_500, 1_000, 600, 400), (3, 2, 1, 0)
_SHORT_CHUNK = 120


class _Joint(IntEnum):
    """The smallest unit that holds two adjacent chunks."""

    LIST = 0  # Or a table, with the sentence that introduces it.
    PARAGRAPH = 1
    SECTION = 2
    SUBSECTION = 3
    NONE = 4


@dataclass(eq=False)
class Passage:
    """The chunks from position `first` to `last` of one file."""

    best: Scored
    first: int
    last: int
    known: dict[int, StoredChunk] = field(repr=False)  # Its chunks and those around it.
    query: int  # The number of the query that found it.
    cut: int | None = None  # The characters that it is cut to, if it is one chunk and too long.

    @property
    def chunks(self) -> list[StoredChunk]:
        return [self.known[position] for position in range(self.first, self.last + 1)]

    @property
    def length(self) -> int:
        return self.size(self.first, self.last)

    def size(self, first: int, last: int) -> int:
        return size(self.known[first].text) + sum(
            size(added_text(self.known[at + 1])) for at in range(first, last)
        )

    def joint(self, position: int) -> _Joint:
        """Between this chunk and the next."""
        one, other = self.known.get(position), self.known.get(position + 1)
        if one is None or other is None or not same_place(one, other):
            return _Joint.NONE
        if one.heading != other.heading:
            section = self.best.chunk.heading
            inside = section and in_section(one, section) and in_section(other, section)
            return _Joint.SUBSECTION if inside or in_one_procedure(one, other) else _Joint.NONE
        if (
            other.gap == "\n"
            or (other.laid_out and one.laid_out and not other.gap)
            or one.text.endswith((":", "："))
        ):
            return _Joint.LIST
        return _Joint.SECTION if other.gap == "\n\n" else _Joint.PARAGRAPH


def passages(db: Db, rankings: Sequence[Sequence[Scored]], request: SearchRequest) -> list[Passage]:
    """The queries take turns, each within its share of the budget. No text is given twice."""
    made: list[Passage] = []
    share = request.budget and max(1, request.budget // len(rankings))
    turns = [_add(db, made, query, ranked, share, request) for query, ranked in enumerate(rankings)]
    while turns := [turn for turn in turns if next(turn, False)]:
        pass
    return made


def _add(
    db: Db,
    made: list[Passage],
    query: int,
    ranked: Sequence[Scored],
    budget: int | None,
    request: SearchRequest,
) -> Iterator[bool]:
    """Add one query's passages, and pause after each. Only its first may exceed the budget, and is then cut."""
    expand = request.expand
    for scored in ranked:
        chunk = scored.chunk
        others = [passage for passage in made if passage.best.chunk.path == chunk.path]
        if any(other.first <= chunk.position <= other.last for other in others):
            continue
        own = [passage for passage in made if passage.query == query]
        used = sum(passage.length for passage in own)
        left = MAX_CHARACTERS if budget is None else budget - used
        if len(own) == request.limit:
            break
        rank = min(len(own), len(_ROOM) - 1)
        span = expand * 2 * _ROOM[rank] // _SHORT_CHUNK
        near = chunks.between(db, chunk.version_id, chunk.position - span, chunk.position + span + 2)
        known = {each.position: each for each in near}
        passage = Passage(scored, chunk.position, chunk.position, known, query, budget)
        if own and passage.length > left:
            break
        if expand:
            taken = {position for other in others for position in range(other.first, other.last + 1)}
            _widen(passage, rank, left, taken)
        made.append(passage)
        touched = [other for other in others if expand and other.query == query and _touch(other, passage)]
        if (
            touched
            and budget is None
            and used + passage.length > DEFAULT_BUDGET
            and not passage.chunks[0].has_rows
        ):
            made.pop()  # Merged, it would push better hits out of the first characters, which count most.
        elif touched:
            _merge(made, [*touched, passage], left - passage.length)
        yield True


def _widen(passage: Passage, rank: int, left: int, taken: set[int]) -> None:
    room = min(_ROOM[rank], left)
    for level in (_Joint.LIST, _Joint.PARAGRAPH, _Joint.SECTION, _Joint.SUBSECTION):
        first, last = passage.first, passage.last
        while passage.joint(first - 1) <= level and first - 1 not in taken:
            first -= 1
        while passage.joint(last) <= level and last + 1 not in taken:
            last += 1
        # A list is of little use in part, so it gets twice the room.
        if passage.size(first, last) > (
            min(2 * _ROOM[rank], left, MAX_CHARACTERS) if level == _Joint.LIST else room
        ):
            break
        passage.first, passage.last = first, last
    position = passage.best.chunk.position
    if passage.known[position].first_row:  # The rows next to a row of a sheet are about something else.
        return
    while True:
        sides = [
            (abs(new - position), passage.joint(joint), new < position, new)
            for new, joint in ((passage.first - 1, passage.first - 1), (passage.last + 1, passage.last))
            if passage.joint(joint) < _Joint.NONE and abs(new - position) <= _REACH[rank] and new not in taken
            if passage.size(min(new, passage.first), max(new, passage.last)) <= room
        ]
        if not sides:
            return
        new = min(sides)[-1]
        passage.first, passage.last = min(new, passage.first), max(new, passage.last)


def _touch(one: Passage, other: Passage) -> bool:
    first, second = sorted((one, other), key=lambda passage: passage.first)
    return (
        first.last + 1 == second.first and min(one.joint(first.last), other.joint(first.last)) < _Joint.NONE
    )


def _merge(made: list[Passage], touching: list[Passage], left: int) -> None:
    """Merge two or three passages into the best of them, if the result is not too long."""
    best = touching[0]
    for passage in touching[1:]:
        best.known |= passage.known
    first, last = min(each.first for each in touching), max(each.last for each in touching)
    if best.size(first, last) <= min(MAX_CHARACTERS, left + sum(each.length for each in touching)):
        best.first, best.last = first, last
        for passage in touching[1:]:
            made.remove(passage)
    elif len(touching) > 2:
        _merge(made, [best, touching[-1]], left)
