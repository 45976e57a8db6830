"""Every change to facts. Each is made under one lock, which is not held while the index catches up."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from dropdex.errors import UsageError
from dropdex.facts import expiry, front_matter, proposals, runs, sameness, saved, writing
from dropdex.facts.asking import Draft, no_such_fact
from dropdex.facts.fact import Fact, place
from dropdex.folder import path_of
from dropdex.ledger import Ledger, facts
from dropdex.reports import moment
from dropdex.scopes import Scopes, within
from dropdex.settings import Settings


@dataclass(frozen=True)
class _Change:
    """What saving a fact comes to."""

    fact: Fact
    name: bytes
    outdated: bytes | None  # The file of the fact that it corrects.
    known: Fact | None  # As its file says it already.
    content: str  # Of that file.
    anew: bool  # It corrects that very fact, so all but its text is set anew.
    revives: bool  # It says again what has been corrected since, as the replay of an old task does.

    @property
    def needs_approval(self) -> bool:
        """Whether it adds, removes or corrects a fact, or makes one lasting. A mere repeat does not."""
        if self.known is None or self.outdated:
            return True
        if self.anew:
            return replace(self.fact, time=self.known.time, replaces=self.known.replaces) != self.known
        return bool(self.known.expires or self.known.runs) and not (self.fact.expires or self.fact.runs)


class Outcome(NamedTuple):
    fact: Fact
    new: bool
    name: bytes | None  # Of its file, unless it is proposed.


class Keeper:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        self._lasts = expiry.lasting(settings, time.time())

    def remember(self, draft: Draft, agent: bool) -> Outcome:
        given = {key: value for key, value in vars(draft).items() if key != "run"}
        now, its_runs = time.time(), (draft.run,) if draft.run else ()
        fact = Fact(id="", state="saved", time=moment(now), runs=its_runs, **given)
        if agent:
            self._allows(fact.scope)
        if draft.run and not runs.lasts(self._settings, draft.run, now):
            raise runs.ended(draft.run)
        with writing.turn(self._settings):
            proposal = self._proposal(fact.replaces, (fact.scope,)) if fact.replaces else None
            if proposal:  # Correcting a proposal takes over what that would have corrected.
                fact = replace(
                    fact, replaces=proposal.replaces, categories=fact.categories or proposal.categories
                )
            change = self._plan(fact, strict=not proposal)
            scopes = fact.scope, *map(_scope, filter(None, [change.outdated]))
            if not agent or (self._allows(*scopes) and not change.revives):
                outcome = self._apply(change)
            elif change.known and not change.needs_approval:
                outcome = Outcome(change.known, False, change.name)
            else:
                outcome = self._propose(change)
            if proposal and proposal.id != outcome.fact.id:
                proposals.drop(self._settings, proposal.id)
        return outcome

    def approve(self, id: str, scopes: Scopes) -> Outcome:
        with writing.turn(self._settings):
            if (proposal := self._proposal(id, scopes)) is None:
                raise no_such_fact(id, "proposed fact")
            change = self._plan(replace(proposal, state="saved"), strict=False)
            outcome = self._apply(change)
            proposals.drop(self._settings, id)
        return outcome

    def reject(self, id: str, scopes: Scopes) -> None:
        with writing.turn(self._settings):
            if self._proposal(id, scopes) is None:
                raise no_such_fact(id, "proposed fact")
            proposals.drop(self._settings, id)

    def forget(self, id: str, scopes: Scopes, agent: bool) -> None:
        with writing.turn(self._settings):
            proposal = self._proposal(id, scopes)
            name = None if proposal and agent else self._find(id, scopes)
            if not (name or proposal):
                raise no_such_fact(id)
            if name and agent and not self._allows(_scope(name)):
                raise UsageError(
                    "needs_approval",
                    f"An agent may not delete a saved fact in {_scope(name)}.",
                    f"Propose a correction, or ask a person to run `dropdex forget {id}`.",
                )
            if name:
                saved.remove(self._settings, self._ledger, [name])
            if proposal:
                proposals.drop(self._settings, id)

    def purge(self, scope: str) -> int:
        with writing.turn(self._settings):
            waiting = proposals.waiting(self._settings, (scope,))
            for proposal in waiting:
                proposals.drop(self._settings, proposal.id)
            names = saved.names(self._settings, self._ledger, (scope,))
            saved.remove(self._settings, self._ledger, names)
        return len(waiting) + len(names)

    def every(self, scopes: Scopes, proposed: bool) -> list[Fact]:
        """By scope, and the oldest first."""
        if proposed:
            found = proposals.waiting(self._settings, scopes)
        else:
            with self._ledger.snapshot() as db:
                found = [saved.from_row(row) for row in facts.live(db, scopes)]
        return sorted(
            filter(self._lasts, found), key=lambda fact: (fact.scope.split("/"), fact.time, fact.id)
        )

    def _allows(self, *scopes: str) -> bool:
        """Whether an agent may change the scopes' facts unasked. Raises where it may not even propose."""
        rules = {proposals.rule(self._settings.facts, scope): scope for scope in scopes}
        if "off" in rules:
            raise UsageError(
                "facts_off",
                f"Agents may not change the facts of {rules['off']}.",
                'To let them, set "approve" or "allow" under [facts] in dropdex.toml.',
            )
        return "approve" not in rules

    def _proposal(self, id: str, scopes: Scopes) -> Fact | None:
        found = proposals.get(self._settings, id)
        return found if found and within(found.scope, scopes) and self._lasts(found) else None

    def _find(self, id: str, scopes: Scopes) -> bytes | None:
        found = saved.names(self._settings, self._ledger, scopes, id)
        # After a move that no watcher has seen, the ledger's name is not a second fact.
        there = [name for name in found if saved.exists(self._settings, name)]
        if len(there) > 1:
            raise UsageError(
                "ambiguous_fact",
                f"More than one fact has that id: {path_of(there[0])} and {path_of(there[1])}.",
                "Give the scope too, or rename one of the files.",
            )
        if there and (moved := [name for name in found if name not in there]):
            saved.remove(self._settings, self._ledger, moved)
        return next(iter(there or found), None)

    def _plan(self, fact: Fact, strict: bool) -> _Change:
        """`strict` refuses to correct a fact that is not there, unless this correction was made before."""
        writing.check_watched(self._settings, replace(fact, id="0" * 12).path)
        neighbours = dict(saved.in_scope(self._settings, self._ledger, fact.scope))
        name, before = self._home(fact, neighbours)
        fact = replace(fact, id=_id(name))
        outdated = self._find(fact.replaces, (fact.scope,)) if fact.replaces else None
        known = before.fact if before and before.fact and self._lasts(before.fact) else None
        if fact.replaces and strict and not (outdated or known or self._proposal(fact.id, None)):
            raise no_such_fact(fact.replaces)
        if outdated and outdated != name and not fact.categories:  # Or a recall by category would lose it.
            old = saved.load(self._settings, outdated)
            fact = replace(fact, categories=old.fact.categories if old and old.fact else ())
        if anew := outdated == name:
            fact, outdated = replace(fact, replaces=None), None
        elif known:
            going = tuple(run for run in known.runs if runs.lasts(self._settings, run, time.time()))
            fact = sameness.merged(replace(known, runs=going), fact)
        usual_id = next(sameness.ids(fact.scope, fact.text))
        corrected = any(
            usual_id in (other.id, other.replaces) for other in filter(self._lasts, neighbours.values())
        )
        revives = corrected and not (known or outdated)
        return _Change(fact, name, outdated, known, before.content if before else "", anew, revives)

    def _home(self, fact: Fact, neighbours: dict[bytes, Fact]) -> tuple[bytes, saved.File | None]:
        """The file that already says it, or else a free name."""
        gist = sameness.gist(fact.text)
        for name, other in neighbours.items():
            if sameness.gist(other.text) == gist:
                return name, saved.load(self._settings, name)
        paths = (replace(fact, id=id).path for id in sameness.ids(fact.scope, fact.text))
        names = (writing.spell(self._settings, path) for path in paths)
        return next(name for name in names if saved.load(self._settings, name) is None), None

    def _propose(self, change: _Change) -> Outcome:
        outdated = _id(change.outdated) if change.outdated else change.fact.id if change.anew else None
        fact = replace(change.fact, state="proposed", replaces=outdated)
        if change.content:  # A name that a person chose is not unique among proposals.
            fact = replace(fact, id=next(sameness.ids(fact.scope, fact.text)))
        if earlier := self._proposal(fact.id, None):
            fact = replace(sameness.merged(earlier, fact), replaces=fact.replaces or earlier.replaces)
        if fact != earlier:
            proposals.put(self._settings, fact)
        return Outcome(fact, not earlier, None)

    def _apply(self, change: _Change) -> Outcome:
        if change.fact != change.known:
            saved.check_mounted(self._settings, self._ledger, change.name)
            content = front_matter.render(vars(change.fact), change.content)
            writing.write(self._settings, change.name, content.encode())
        if change.outdated:  # Not left to answer meanwhile: a recall warns of a fact that is pending.
            saved.remove(self._settings, self._ledger, [change.outdated])
        if (proposal := self._proposal(change.fact.id, None)) and not proposal.replaces:
            proposals.drop(self._settings, proposal.id)
        return Outcome(change.fact, not change.known, change.name)


def _scope(name: bytes) -> str:
    return (place(path_of(name)) or ("", ""))[0]


def _id(name: bytes) -> str:
    return (place(path_of(name)) or ("", ""))[1]
