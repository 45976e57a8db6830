"""Widens ranked chunks into passages: to their list, paragraph or section, and the best one to its page."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate, groupby

from dropdex.ledger import Db
from dropdex.ledger.answers import chunks
from dropdex.ledger.answers.chunks import StoredChunk
from dropdex.ledger.answers.live_records import LiveChunk
from dropdex.model.content.headings import SEPARATOR
from dropdex.model.search_request import DEFAULT_BUDGET, SearchRequest, size
from dropdex.search.passages.joining import added_text, in_one_procedure, in_section, same_place
from dropdex.search.ranking.scoring import Scored

MAX_CHARACTERS = 3_000
# By rank: the characters that a passage may have, and how many chunks on each side may fill it up.
_ROOM, _REACH = (1_500, 1_000, 600, 400), (3, 2, 1, 0)
_USUAL_CHUNK = 250  # Characters.
_MAX_SPAN = 100  # Chunks that are read on each side of the best one, however large the budget.
# A hit with this share of the best score is no weaker, as in another firm's contract. A page leaves it room.
_CLOSE = 0.9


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

    def around(self, belong: Callable[[int], bool]) -> range:
        """The positions around the best chunk. `belong` says whether a chunk and the next stay together."""
        first = last = self.best.chunk.position
        while first - 1 in self.known and belong(first - 1):
            first -= 1
        while last + 1 in self.known and belong(last):
            last += 1
        return range(first, last + 1)

    def units(self) -> Iterator[tuple[range, bool]]:
        """Its page, sections, procedure and list, the largest first, and whether each is of little use in part."""
        known = self.known
        chunk = known[self.best.chunk.position]
        names = chunk.heading.split(SEPARATOR)
        yield (page := self.around(lambda at: same_place(known[at], known[at + 1]))), False
        for heading in accumulate(names, lambda above, name: above + SEPARATOR + name):
            inside = {at for at in page if in_section(known[at], heading)}
            yield self.around(lambda at: at in inside and at + 1 in inside), False  # noqa: B023 (called at once)
        steps = self.around(lambda at: self.joint(at) <= _Joint.SUBSECTION)
        if any(in_one_procedure(known[at], known[at + 1]) for at in steps[:-1]):
            yield steps, True
        yield self.around(lambda at: self.joint(at) == _Joint.LIST), True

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
    share = request.budget and max(1, request.budget // (sum(map(bool, rankings)) or 1))
    turns = [
        _Room(db, made, query, request.limit, share, request.expand).fill(ranked)
        for query, ranked in enumerate(rankings)
    ]
    while turns := [turn for turn in turns if next(turn, False)]:
        pass
    return made


@dataclass
class _Room:
    """One query's part of the result. Only its first passage may exceed the budget, and is then cut."""

    db: Db
    made: list[Passage]  # Of all the queries.
    query: int
    limit: int
    budget: int | None
    expand: bool
    used: int = 0
    count: int = 0

    @property
    def left(self) -> int:
        return MAX_CHARACTERS if self.budget is None else self.budget - self.used

    def fill(self, ranked: Sequence[Scored]) -> Iterator[bool]:
        """Add passages, and pause for the other queries after each, and after the rest of the best one's page."""
        for scored in ranked:
            if self.count == self.limit:
                return
            chunk, taken, is_best = scored.chunk, self._taken(scored), scored is ranked[0]
            if chunk.position in taken and not is_best:
                continue
            rank = min(self.count, len(_ROOM) - 1)
            known = _near(self.db, chunk, self.expand * (self.left if is_best else 2 * _ROOM[rank]))
            passage = Passage(scored, chunk.position, chunk.position, known, self.query, self.budget)
            if chunk.position not in taken:
                if self.used and passage.length > self.left:
                    return
                if self.expand:
                    _widen(passage, rank, self.left, taken)
                self._add(passage, MAX_CHARACTERS)
                yield True
            if is_best and not scored.weak:
                for other in self.made:  # It may lie in a passage that was weak for another query.
                    if other.best.chunk.path == chunk.path and other.first <= chunk.position <= other.last:
                        other.best = other.best._replace(weak=False)
                for part in self._rest(passage, ranked) if self.expand else ():
                    if self.count < self.limit:
                        self._add(part, self.budget or MAX_CHARACTERS)
                yield True

    def _taken(self, scored: Scored) -> set[int]:
        others = (other for other in self.made if other.best.chunk.path == scored.chunk.path)
        return {position for other in others for position in range(other.first, other.last + 1)}

    def _add(self, passage: Passage, longest: int) -> None:
        """Add the passage, or merge it into those that it touches if they then have at most `longest` characters."""
        touched = [other for other in self.made if self.expand and _touch(other, passage)]
        is_late = self.budget is None and self.used + passage.length > DEFAULT_BUDGET
        if touched and is_late and not passage.chunks[0].has_rows:
            return  # Merged, it would push better hits out of the first characters, which count most.
        before = sum(each.length for each in touched)
        self.made.append(passage)
        if touched:
            _merge(self.made, [*touched, passage], longest, self.left - passage.length)
        self.used += sum(each.length for each in (*touched, passage) if each in self.made) - before
        self.count = sum(each.query == self.query for each in self.made)

    def _rest(self, passage: Passage, ranked: Sequence[Scored]) -> list[Passage]:
        """What is missing of the best hit's page, or else of the largest section or list around it that fits."""
        best, taken = passage.best, self._taken(passage.best)
        chunk = passage.known[best.chunk.position]
        if chunk.first_row and not chunk.laid_out:  # The other rows of a sheet are about something else.
            return []
        room = self.left if self.budget else MAX_CHARACTERS - self.used
        rivals = [each.chunk for each in ranked if each.score >= _CLOSE * best.score and not each.weak]
        for unit, is_indivisible in passage.units():
            if not (self.budget or is_indivisible):  # Without a budget, the caller counts hits.
                continue
            runs = [[*run] for is_taken, run in groupby(unit, taken.__contains__) if not is_taken]
            parts = [replace(passage, first=run[0], last=run[-1]) for run in runs]
            has_rival = any(each.path != best.chunk.path or each.position not in unit for each in rivals)
            kept = _ROOM[1] if has_rival and not is_indivisible else 0
            if sum(part.length for part in parts) <= room - kept:
                return parts
        return []


def _near(db: Db, chunk: LiveChunk, characters: int) -> dict[int, StoredChunk]:
    """The chunk by its position, with more than this many characters on each side where the file has them."""
    at, span = chunk.position, min(characters // _USUAL_CHUNK + 1, _MAX_SPAN)
    while True:
        near = chunks.between(db, chunk.version_id, at - span, at + span + 1)
        sides = [each for each in near if each.position < at], [each for each in near if each.position > at]
        if span >= _MAX_SPAN or all(
            len(side) < span or size("".join(map(added_text, side))) > characters for side in sides
        ):
            return {each.position: each for each in near}
        span *= 3


def _widen(passage: Passage, rank: int, left: int, taken: set[int]) -> None:
    room = min(_ROOM[rank], left)
    for level in (_Joint.LIST, _Joint.PARAGRAPH, _Joint.SECTION, _Joint.SUBSECTION):
        unit = passage.around(lambda at: passage.joint(at) <= level and not {at, at + 1} & taken)  # noqa: B023
        first, last = unit[0], unit[-1]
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
    if one.best.chunk.path != other.best.chunk.path or (one.cut and one.length > one.cut):
        return False
    first, second = sorted((one, other), key=lambda passage: passage.first)
    return (
        first.last + 1 == second.first and min(one.joint(first.last), other.joint(first.last)) < _Joint.NONE
    )


def _merge(made: list[Passage], touching: list[Passage], longest: int, left: int) -> None:
    """Merge two or three passages into the best of them, if the result is not too long."""
    best = touching[0]
    for passage in touching[1:]:
        best.known |= passage.known
    first, last = min(each.first for each in touching), max(each.last for each in touching)
    if best.size(first, last) <= min(longest, left + sum(each.length for each in touching)):
        best.first, best.last, best.cut = first, last, None
        for passage in touching[1:]:
            made.remove(passage)
    elif len(touching) > 2:
        _merge(made, [best, touching[-1]], longest, left)
