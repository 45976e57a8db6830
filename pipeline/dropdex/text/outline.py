"""The open sections of a document. A section ends at a heading of its level, or at the clause that follows it."""

from typing import NamedTuple

from dropdex.text.clauses import Clause, clause_of

UNTITLED = 1_000  # Stands for the level of a numbered paragraph that has no title. Only its number counts.
STATED = (-1_000, "")  # It ends every section. The sections that follow it in a list are a bookmark's path.


class _Open(NamedTuple):
    level: int
    title: str
    clause: Clause | None
    # The number that would go on with each list in the section, and whether its last item had a title.
    lists: dict[tuple[str, tuple[int, ...]], bool]


class Outline:
    def __init__(self) -> None:
        self.open: list[_Open] = []
        self.titles: tuple[str, ...] = ()
        self.is_numbered = False

    def enter(self, level: int, title: str) -> None:
        """Without a title, only end the sections at this level and below."""
        self.open = [section for section in self.open if section.level < level]
        if title:
            self.open.append(_Open(level, title, clause_of(title), {}))
        self.titles = tuple(section.title for section in self.open)
        self.is_numbered = any(section.clause for section in self.open)

    def end_before(self, heading: str) -> None:
        """End the sections whose number this heading follows, whatever its level."""
        if ended := self.next_clause(heading):
            self.enter(ended[0], "")

    def next_clause(self, text: str) -> tuple[int, str] | None:
        """The level and title to enter if the text begins the clause after an open one."""
        if not (self.is_numbered and (clause := clause_of(text))):
            return None
        for level, _, own, _ in self.open[self._kept(clause) :]:
            return level, clause.title if own and clause.rank == own.rank is not None else ""
        return None

    def _kept(self, clause: Clause) -> int:
        """How many sections stay open at this number, which may also be that of an item in a list."""
        kept, inner, has_title = len(self.open), None, bool(clause.title and clause.runs_in)
        for at, (_, _, own, lists) in reversed(list(enumerate(self.open))):
            follows = own and clause.follows(own) and (not inner or inner.is_inside(own))
            had_title = lists.pop((clause.series, clause.number), None)
            # After items 1 and 2 of clause 2, only a title tells clause 3 from item 3.
            if had_title is not None and not (follows and has_title > had_title):
                lists[clause.next] = has_title
                return kept
            # A line such as "Schedule 1" ends the last clause.
            if follows or (own and own.rank and clause.rank == 0 and clause.title and not has_title):
                kept, inner = at, own
            elif own and (own.series, own.number) == (clause.series, clause.number):
                break  # A number that is typed twice.
        if kept:
            self.open[kept - 1].lists[clause.next] = has_title
        return kept
