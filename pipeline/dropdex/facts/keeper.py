"""Every change to facts. Each is made under one lock, and the wait for the index comes after it."""

import time
from dataclasses import dataclass, replace

from dropdex.errors import UsageError
from dropdex.facts import expiry, front_matter, indexing, proposals, runs, sameness, saved, writing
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
    before: saved.File | None  # The file that already says it.
    outdated: bytes | None  # The file of the fact that it corrects.

    @property
    def writes(self) -> bool:
        return not self.before or self.before.fact != self.fact


class Keeper:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        self._lasts = expiry.lasting(settings, time.time())

    def remember(self, draft: Draft, agent: bool) -> tuple[Fact, bool]:
        """The fact as it is saved or proposed, and whether it is new."""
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
                fact = replace(fact, replaces=proposal.replaces)
            change = self._plan(fact, strict=not proposal)
            touched = [fact.scope, *([_scope(change.outdated)] if change.outdated else [])]
            if agent and not all([self._allows(scope) for scope in touched]) and self._matters(change):
                outcome = self._propose(change)
            elif agent and not self._allows(fact.scope):
                outcome = (change.before and change.before.fact) or change.fact, False
            else:
                outcome = self._apply(change), not change.before
            if proposal and proposal.id != outcome[0].id:
                proposals.drop(self._settings, proposal.id)
        if outcome[0].state == "saved":
            indexing.wait_for(self._settings, self._ledger, change.name)
        return outcome

    def approve(self, id: str, scopes: Scopes) -> tuple[Fact, bool]:
        with writing.turn(self._settings):
            if (proposal := self._proposal(id, scopes)) is None:
                raise no_such_fact(id, "proposed fact")
            change = self._plan(replace(proposal, state="saved"), strict=False)
            fact = self._apply(change)
            proposals.drop(self._settings, id)
        indexing.wait_for(self._settings, self._ledger, change.name)
        return fact, not change.before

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

    def _allows(self, scope: str) -> bool:
        """Whether an agent may change the scope's facts unasked. Raises where it may not even propose."""
        if (rule := proposals.rule(self._settings.facts, scope)) == "off":
            raise UsageError(
                "facts_off",
                f"Agents may not save facts in {scope}.",
                'To let them, set "approve" or "allow" under [facts] in dropdex.toml.',
            )
        return rule == "allow"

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
                f"{len(there)} facts have the id {id!r}, among them {path_of(there[0])} and {path_of(there[1])}.",
                "Give the scope too, or rename one of the files.",
            )
        if there and (moved := [name for name in found if name not in there]):
            saved.remove(self._settings, self._ledger, moved)
        return next(iter(there or found), None)

    def _plan(self, fact: Fact, strict: bool) -> _Change:
        """`strict` refuses to correct a fact that is not there, unless this correction was made before."""
        writing.check_watched(self._settings, replace(fact, id="0" * 12).path)
        name, before = self._home(fact)
        fact = replace(fact, id=_id(name))
        outdated = self._find(fact.replaces, (fact.scope,)) if fact.replaces else None
        if before and not (before.fact and self._lasts(before.fact)):
            before = None
        if fact.replaces and not outdated and strict and not before and not self._proposal(fact.id, None):
            raise no_such_fact(fact.replaces)
        if before and before.fact and outdated != name:
            return _Change(sameness.merged(before.fact, fact), name, before, outdated)
        return _Change(fact, name, before, None if outdated == name else outdated)

    def _home(self, fact: Fact) -> tuple[bytes, saved.File | None]:
        """The file that already says it, or else a free name."""
        gist = sameness.gist(fact.text)
        for name, text in saved.in_scope(self._settings, self._ledger, fact.scope):
            if sameness.gist(text) == gist:
                return name, saved.load(self._settings, name)
        paths = (replace(fact, id=id).path for id in sameness.ids(fact.scope, fact.text))
        names = (writing.spell(self._settings, path) for path in paths)
        return next(name for name in names if saved.load(self._settings, name) is None), None

    def _matters(self, change: _Change) -> bool:
        """Whether a person should be asked. New categories for a fact that is saved are not worth that."""
        known, fact = change.before and change.before.fact, change.fact
        return (
            not known
            or bool(change.outdated)
            or bool(known.expires or known.runs) > bool(fact.expires or fact.runs)
        )

    def _propose(self, change: _Change) -> tuple[Fact, bool]:
        fact = replace(
            change.fact, state="proposed", replaces=(change.outdated and _id(change.outdated)) or None
        )
        if change.before:  # A name that a person chose is not unique among proposals.
            fact = replace(fact, id=next(sameness.ids(fact.scope, fact.text)))
        if earlier := self._proposal(fact.id, None):
            fact = replace(sameness.merged(earlier, fact), replaces=fact.replaces or earlier.replaces)
        if fact != earlier:
            proposals.put(self._settings, fact)
        return fact, not earlier

    def _apply(self, change: _Change) -> Fact:
        if change.writes:
            saved.check_mounted(self._settings, self._ledger, change.name)
            content = front_matter.render(vars(change.fact), change.before.content if change.before else "")
            writing.write(self._settings, change.name, content.encode())
        if change.outdated:  # Not left to answer meanwhile: a recall warns of a fact that is pending.
            saved.remove(self._settings, self._ledger, [change.outdated])
        if (proposal := self._proposal(change.fact.id, None)) and not proposal.replaces:
            proposals.drop(self._settings, proposal.id)
        return change.fact


def _scope(name: bytes) -> str:
    return (place(path_of(name)) or ("", ""))[0]


def _id(name: bytes) -> str:
    return (place(path_of(name)) or ("", ""))[1]
