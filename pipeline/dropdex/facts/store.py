"""Saves, approves and deletes facts. Changes take one lock, which is released before indexing."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, UsageError
from dropdex.facts import approvals, dedup, expiry, files, proposals, runs, settled
from dropdex.folder import timeouts, writer
from dropdex.folder.scan import path_of
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Finding, Findings
from dropdex.ledger import Db, Ledger
from dropdex.ledger.answers import facts
from dropdex.model.paths.scopes import Scopes, excluded_error, within
from dropdex.model.results.facts import Fact, parse_fact_path
from dropdex.model.results.reports import to_datetime
from dropdex.model.validation import NewFact, no_such_fact
from dropdex.readers.fact import front_matter, rewritten, without_secrets


@dataclass(frozen=True)
class _Change:
    """The planned effect of saving a fact."""

    fact: Fact
    name: bytes
    replaced_file: bytes | None  # The file of the fact that it corrects.
    current: Fact | None  # The fact that the file contains now, unless it has expired.
    content: str  # The file's current content.
    resets_fields: bool  # It replaces a fact with the same text, so all other fields are overwritten.
    undoes_correction: bool  # It repeats a text that was corrected, forgotten or rejected, as a replay does.

    @property
    def needs_approval(self) -> bool:
        """Whether it adds, removes or corrects a fact, or makes one permanent. A plain repeat does not."""
        if self.current is None or self.replaced_file:
            return True
        if self.resets_fields:
            return replace(self.fact, time=self.current.time, replaces=self.current.replaces) != self.current
        return bool(self.current.expires or self.current.runs) and not (self.fact.expires or self.fact.runs)


class Outcome(NamedTuple):
    fact: Fact
    new: bool
    name: bytes | None  # The file's name, or None for a proposal.


class FactStore:
    def __init__(self, settings: Settings, ledger: Ledger, exclude: tuple[str, ...] = ()) -> None:
        """It neither shows nor changes a fact in the scopes of `exclude`."""
        self._settings, self._ledger, self._exclude = settings, ledger, exclude
        self._is_active = expiry.active_filter(settings, time.time())

    def remember(self, new_fact: NewFact, agent: bool) -> Outcome:
        given = {key: value for key, value in vars(new_fact).items() if key != "run"}
        now, run_ids = time.time(), (new_fact.run,) if new_fact.run else ()
        fact = Fact(id="", state="saved", time=to_datetime(now), runs=run_ids, **given)
        fact = Fact(**without_secrets(vars(fact), fact.path, self._settings.reading)[0])
        if agent:
            self._allows_agent(fact.scope)
        if new_fact.run and not runs.is_active(self._settings, new_fact.run, now):
            raise runs.ended_error(new_fact.run)
        with writer.write_lock(self._settings):
            proposal = self._proposal(fact.replaces, (fact.scope,)) if fact.replaces else None
            # A correction of a proposal replaces the fact that the proposal would have replaced.
            if proposal:
                categories = fact.categories or proposal.categories
                fact = replace(fact, replaces=proposal.replaces, categories=categories)
            change = self._plan(fact, strict=not proposal)
            scopes = fact.scope, *map(_scope, filter(None, [change.replaced_file]))
            if not agent or (self._allows_agent(*scopes) and not change.undoes_correction):
                outcome = self._apply(change)
            elif change.current and not change.needs_approval:
                outcome = Outcome(change.current, False, change.name)
            else:
                outcome = self._propose(change)
            if proposal and proposal.id != outcome.fact.id:
                proposals.drop(self._settings, proposal.id)
        return outcome

    def approve(self, id: str, scopes: Scopes) -> Outcome:
        with writer.write_lock(self._settings):
            if (proposal := self._proposal(id, scopes)) is None:
                raise no_such_fact(id, "proposed fact")
            change = self._plan(replace(proposal, state="saved"), strict=False)
            before = {name: self._read(name) for name in (change.name, change.replaced_file) if name}
            was_settled = settled.has(self._settings, change.fact)
            outcome = self._apply(change)
            proposals.drop(self._settings, id)
            approval = approvals.Approval(proposal, change.name, self._read(change.name), before, was_settled)
            approvals.add(self._settings, approval)
        return outcome

    def undo_approval(self, id: str, scopes: Scopes) -> list[bytes]:
        """The fact is proposed again, and the one that it replaced is back. Returns the files written."""
        with writer.write_lock(self._settings):
            done = approvals.recent(self._settings).get(id)
            if not (done and within(done.proposal.scope, scopes) and self._listed([done.proposal])):
                raise no_such_fact(id, "recently approved fact")
            expected = dict.fromkeys(done.before) | {done.name: done.written}
            if any(self._read(name) != content for name, content in expected.items()):
                message = "The approval cannot be undone, because its facts have changed since."
                raise UsageError("bad_request", message, "Forget the fact, or correct it.")
            proposals.put(self._settings, done.proposal)
            restored = {name: content for name, content in done.before.items() if content is not None}
            for name, content in restored.items():
                writer.write(self._settings, name, content)
            if done.name not in restored:
                for replaced in (fact for name in restored for fact in self._load(name)):
                    self._redirect_proposals(done.name, replaced)
                files.remove(self._settings, self._ledger, [done.name])
            (settled.add if done.was_settled else settled.drop)(self._settings, done.proposal)
            approvals.drop(self._settings, id)
        return list(restored)

    def _read(self, name: bytes) -> bytes | None:
        return writer.read(self._settings, name, front_matter.MAX_BYTES + 1)

    def reject(self, id: str, scopes: Scopes) -> None:
        with writer.write_lock(self._settings):
            if (proposal := self._proposal(id, scopes)) is None:
                raise no_such_fact(id, "proposed fact")
            settled.add(self._settings, proposal)
            proposals.drop(self._settings, id)

    def forget(self, id: str, scopes: Scopes, agent: bool) -> None:
        with writer.write_lock(self._settings):
            proposal = self._proposal(id, scopes)
            name = None if proposal and agent else self._find(id, scopes)
            if not (name or proposal):
                raise no_such_fact(id)
            if name and agent and not self._allows_agent(_scope(name)):
                raise UsageError(
                    "needs_approval",
                    f"An agent may not delete a saved fact in {_scope(name)}.",
                    f"Propose a correction, or ask a person to run `dropdex forget {id}`.",
                )
            if name:
                self._remove([name], agent)
            if proposal:
                proposals.drop(self._settings, id)

    def purge(self, scope: str) -> int:
        with writer.write_lock(self._settings):
            waiting = proposals.waiting(self._settings, (scope,))
            for proposal in waiting:
                proposals.drop(self._settings, proposal.id)
            names = files.names(self._settings, self._ledger, (scope,))
            self._remove(names, agent=False)
        return len(waiting) + len(names)

    def saved(self, scopes: Scopes, freshness: Freshness) -> list[Fact]:
        """A list has no warnings, so a fact that was edited is read from its file."""

        def attempt(db: Db, findings: Findings) -> tuple[list[facts.StoredFact], list[str]]:
            rows = facts.live(db, scopes)
            return rows, [row.path for row in rows]

        def read_edited(progress: Callable[[], None]) -> list[Fact]:
            found = []
            for name in edited:
                progress()
                found += self._load(name)
            return found

        with freshness.checked(scopes, attempt) as (_, rows, findings):
            unchanged = [files.from_row(row) for row in rows if not findings.withholds(row.path)]
            edited = [row.name for row in rows if findings.get(row.path) == Finding.CHANGED]
        read_now = timeouts.run_on_whole(self._settings, read_edited) if edited else None
        return self._listed([*unchanged, *(read_now or ())])

    def _load(self, name: bytes) -> list[Fact]:
        with suppress(DropdexError):  # A symlink, a file that we may not read, or a missing folder.
            return [file.fact] if (file := files.load(self._settings, name)) and file.fact else []
        return []

    def proposed(self, scopes: Scopes) -> list[Fact]:
        return self._listed(proposals.waiting(self._settings, scopes))

    def _listed(self, found: Iterable[Fact]) -> list[Fact]:
        """The active ones, sorted by scope and then oldest first."""
        shown = (fact for fact in found if self._is_active(fact) and not within(fact.path, self._exclude))
        return sorted(shown, key=lambda fact: (fact.scope.split("/"), fact.time, fact.id))

    def _remove(self, names: list[bytes], agent: bool) -> None:
        """An agent may save again what it deleted itself, and not what a person deleted."""
        removed = [fact for name in names for fact in self._load(name)]
        files.remove(self._settings, self._ledger, names)
        for fact in removed:
            (settled.drop if agent else settled.add)(self._settings, fact)

    def _allows_agent(self, *scopes: str) -> bool:
        """Whether an agent may change these scopes without approval. Raises if a scope's rule is "off"."""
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
        return found if found and within(found.scope, scopes) and self._listed([found]) else None

    def _find(self, id: str, scopes: Scopes) -> bytes | None:
        found = files.names(self._settings, self._ledger, scopes, id)
        found = [name for name in found if not within(path_of(name), self._exclude)]
        # If a file was moved and no watcher saw it, the ledger still has the old name. Ignore that name.
        existing = [name for name in found if files.exists(self._settings, name)]
        if len(existing) > 1:
            raise UsageError(
                "ambiguous_fact",
                f"More than one fact has that id: {path_of(existing[0])} and {path_of(existing[1])}.",
                "Give the scope too, or rename one of the files.",
            )
        if existing and (moved := [name for name in found if name not in existing]):
            files.remove(self._settings, self._ledger, moved)
        return next(iter(existing or found), None)

    def _plan(self, fact: Fact, strict: bool) -> _Change:
        """Plan a save. With `strict`, `replaces` must exist, unless this correction was already made."""
        writer.check_watched(self._settings, replace(fact, id="0" * 12).path)
        scope_facts = dict(files.in_scope(self._settings, self._ledger, fact.scope))
        name, before = self._choose_file(fact, scope_facts)
        if within(path_of(name), self._exclude):
            raise excluded_error(fact.scope)
        fact = replace(fact, id=_id(name))
        replaced_file = self._find(fact.replaces, (fact.scope,)) if fact.replaces else None
        current = before.fact if before and before.fact and self._is_active(before.fact) else None
        if fact.replaces and strict and not (replaced_file or current or self._proposal(fact.id, None)):
            raise no_such_fact(fact.replaces)
        if replaced_file and replaced_file != name and not fact.categories:
            # Inherit the categories, so that a recall by category still finds the corrected fact.
            old = files.load(self._settings, replaced_file)
            fact = replace(fact, categories=old.fact.categories if old and old.fact else ())
        if resets_fields := replaced_file == name:
            fact, replaced_file = replace(fact, replaces=None), None
        elif current:
            active = tuple(run for run in current.runs if runs.is_active(self._settings, run, time.time()))
            fact = dedup.merge(replace(current, runs=active), fact)
        default_id = next(dedup.ids(fact.scope, fact.text))
        active_facts = filter(self._is_active, scope_facts.values())
        corrected = any(default_id in (other.id, other.replaces) for other in active_facts)
        undoes_correction = (corrected or settled.has(self._settings, fact)) and not (
            current or replaced_file
        )
        content = before.content if before else ""
        return _Change(fact, name, replaced_file, current, content, resets_fields, undoes_correction)

    def _choose_file(self, fact: Fact, scope_facts: dict[bytes, Fact]) -> tuple[bytes, files.FactFile | None]:
        """Return the file that already has this text, or else an unused file name."""
        normalized = dedup.normalize(fact.text)
        for name, other in scope_facts.items():
            if dedup.normalize(other.text) == normalized:
                return name, files.load(self._settings, name)
        paths = (replace(fact, id=id).path for id in dedup.ids(fact.scope, fact.text))
        names = (writer.resolve_name(self._settings, path) for path in paths)
        return next(name for name in names if files.load(self._settings, name) is None), None

    def _propose(self, change: _Change) -> Outcome:
        own_id = change.fact.id if change.resets_fields else None
        replaces = _id(change.replaced_file) if change.replaced_file else own_id
        fact = replace(change.fact, state="proposed", replaces=replaces)
        if change.content:  # A hand-chosen file name may not be unique across scopes, so use a hashed id.
            fact = replace(fact, id=next(dedup.ids(fact.scope, fact.text)))
        if earlier := self._proposal(fact.id, None):
            fact = replace(dedup.merge(earlier, fact), replaces=fact.replaces or earlier.replaces)
        if fact != earlier:
            proposals.put(self._settings, fact)
        return Outcome(fact, not earlier, None)

    def _apply(self, change: _Change) -> Outcome:
        if change.fact != change.current:
            files.check_mounted(self._settings, self._ledger, change.name)
            content = rewritten(
                vars(change.fact), change.content, path_of(change.name), self._settings.reading
            )
            writer.write(self._settings, change.name, content.encode())
        # Remove the old fact now. Until the new one is indexed, recall warns that it is pending.
        if change.replaced_file:
            self._redirect_proposals(change.replaced_file, change.fact)
            files.remove(self._settings, self._ledger, [change.replaced_file])
        if (proposal := self._proposal(change.fact.id, None)) and not proposal.replaces:
            proposals.drop(self._settings, proposal.id)
        # A short-lived fact goes by itself, and may then be saved again.
        (settled.drop if change.fact.expires or change.fact.runs else settled.add)(
            self._settings, change.fact
        )
        return Outcome(change.fact, not change.current, change.name)

    def _redirect_proposals(self, replaced_file: bytes, correction: Fact) -> None:
        """Other proposals to correct the same fact now correct its correction, so only one can hold."""
        for other in proposals.waiting(self._settings, None):
            scopes = (other.scope,)
            if other.replaces != _id(replaced_file) or not within(_scope(replaced_file), scopes):
                continue
            if other.id == correction.id:
                proposals.drop(self._settings, other.id)
            elif within(correction.scope, scopes):
                proposals.put(self._settings, replace(other, replaces=correction.id))


def _scope(name: bytes) -> str:
    return (parse_fact_path(path_of(name)) or ("", ""))[0]


def _id(name: bytes) -> str:
    return (parse_fact_path(path_of(name)) or ("", ""))[1]
