"""The facts on the status page: a page of proposals, a page of saved facts, and the routes of their buttons."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

from fastapi import APIRouter

from dropdex.api import schema
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.facts import approvals
from dropdex.folder.scan import path_of
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.facts import Fact, Remembered
from dropdex.web.endpoints import concurrency_limit, endpoint
from dropdex.web.status_cache import CPU_SHARE
from dropdex.web.view_models import Page, PageQuery, folded, paginate

PROPOSALS_SHOWN, SAVED_SHOWN = 10, 5
_MAX_AGE_SECONDS = 20  # Of a listing. One of 10,000 facts takes about 0.7 s.


@dataclass(frozen=True)
class Proposal:
    fact: Fact
    replaced: Fact | None  # The saved fact that approval deletes.
    contested: bool  # Another proposal corrects the same fact.
    conflicts: list[Fact]  # Saved facts that approval keeps, and that may contradict it.


@dataclass(frozen=True)
class FactLists:
    proposals: tuple[Page, list[Proposal]]
    saved: tuple[Page, list[Fact]]
    undoable: dict[str, str]  # The path of each recently approved fact, and the id that it had as a proposal.


@dataclass(frozen=True)
class _Approve:
    id: str
    replaces: str  # The id of the fact that the page showed it to replace, or "".


@dataclass(frozen=True)
class _Undo:
    id: str


@dataclass(frozen=True)
class _Listing:
    waiting: list[Fact]  # The oldest first, so that a new proposal moves no other.
    saved: list[Fact]
    expires_at: float


class FactPages:
    def __init__(self, project: LocalBackend) -> None:
        self._project = project
        self._listings: dict[tuple[Scopes, Filter], _Listing] = {}
        # A comparison embeds the text, which a hosted model charges for. It is repeated only when the
        # second argument, a hash of the scope's saved facts, changes.
        self._conflicts = lru_cache(1_000)(lambda fact, _, filter: project.similar_facts(fact, filter))

    def get(self, kb: KnowledgeBase, query: PageQuery, fresh: bool) -> FactLists:
        listing = self._listings.get(key := (kb.scopes, kb.access.filter))
        if listing is None or fresh or time.monotonic() >= listing.expires_at:
            listing = self._listings[key] = _list(kb)
        corrections = Counter((fact.scope, fact.replaces) for fact in listing.waiting)
        page, shown = paginate(listing.waiting, query.proposals, PROPOSALS_SHOWN)
        proposals = []
        for fact in shown:
            saved = tuple(other for other in listing.saved if within(other.scope, (fact.scope,)))
            replaced = next((other for other in saved if other.id == fact.replaces), None)
            conflicts = self._conflicts(fact, hash(saved), kb.access.filter) if saved else []
            contested = bool(replaced) and corrections[fact.scope, fact.replaces] > 1
            proposals.append(Proposal(fact, replaced, contested, conflicts))
        found = (
            [fact for fact in listing.saved if _matches(fact, words)]
            if (words := folded(query.fact).split())
            else listing.saved
        )
        recent = approvals.recent(self._project.settings.current())
        undoable = {path_of(approval.name): id for id, approval in recent.items()}
        return FactLists((page, proposals), paginate(found, query.facts, SAVED_SHOWN), undoable)


def add_routes(router: APIRouter, project: LocalBackend) -> None:
    @endpoint(router, schema.Route("POST", "/page/approve", _Approve, Remembered), concurrency_limit(2))
    def approve(kb: KnowledgeBase, request: _Approve) -> Remembered:
        proposal = next((fact for fact in kb.facts(proposed=True) if fact.id == request.id), None)
        if proposal and (proposal.replaces or "") != request.replaces:
            message = "It was not approved, because it would now replace another fact than the one shown."
            raise UsageError("bad_request", message, "Read it again.")
        return kb.approve(request.id)

    @endpoint(router, schema.Route("POST", "/page/undo", _Undo, _Undo), concurrency_limit(2))
    def undo(kb: KnowledgeBase, request: _Undo) -> _Undo:
        project.undo_approval(request.id, kb.access.write_scopes(), kb.access.filter)
        return request


def _matches(fact: Fact, words: list[str]) -> bool:
    text = folded(" ".join([fact.text, fact.scope, fact.id, fact.source or "", *fact.categories]))
    return all(word in text for word in words)


def _list(kb: KnowledgeBase) -> _Listing:
    """Listing reads a file for each fact, so the result is reused to stay within `CPU_SHARE`."""
    before = time.process_time()  # The files are checked in other threads.
    waiting = sorted(kb.facts(proposed=True), key=attrgetter("time"))
    saved = sorted(kb.facts(), key=attrgetter("time"), reverse=True)
    lasts = min((time.process_time() - before) / CPU_SHARE, _MAX_AGE_SECONDS)
    return _Listing(waiting, saved, time.monotonic() + lasts)
