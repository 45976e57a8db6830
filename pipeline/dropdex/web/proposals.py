"""One page of proposed facts for the status page, each with the saved facts that it affects."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.facts import Fact
from dropdex.web.status_cache import CPU_SHARE
from dropdex.web.view_models import Page, paginate

PROPOSALS_SHOWN = 10


@dataclass(frozen=True)
class Proposal:
    fact: Fact
    replaced: Fact | None  # The saved fact that approval deletes.
    contested: bool  # Another proposal corrects the same fact.
    conflicts: list[Fact]  # Saved facts that approval keeps, and that may contradict it.


@dataclass(frozen=True)
class _Listing:
    waiting: list[Fact]  # The oldest first, so that a new proposal moves no other.
    saved: list[Fact]
    expires_at: float


class ProposalPages:
    def __init__(self, project: LocalBackend) -> None:
        self._listings: dict[tuple[Scopes, Filter], _Listing] = {}
        # A comparison embeds the text, which a hosted model charges for. It is repeated only when the
        # second argument, a hash of the scope's saved facts, changes.
        self._conflicts = lru_cache(1_000)(lambda fact, _, filter: project.similar_facts(fact, filter))

    def get(self, kb: KnowledgeBase, number: int, fresh: bool) -> tuple[Page, list[Proposal]]:
        listing = self._listings.get(key := (kb.scopes, kb.access.filter))
        if listing is None or fresh or time.monotonic() >= listing.expires_at:
            listing = self._listings[key] = _list(kb)
        corrections = Counter((fact.scope, fact.replaces) for fact in listing.waiting)
        page, shown = paginate(listing.waiting, number, PROPOSALS_SHOWN)
        proposals = []
        for fact in shown:
            saved = tuple(other for other in listing.saved if within(other.scope, (fact.scope,)))
            replaced = next((other for other in saved if other.id == fact.replaces), None)
            conflicts = self._conflicts(fact, hash(saved), kb.access.filter) if saved else []
            contested = bool(replaced) and corrections[fact.scope, fact.replaces] > 1
            proposals.append(Proposal(fact, replaced, contested, conflicts))
        return page, proposals


def _list(kb: KnowledgeBase) -> _Listing:
    """Listing reads a file for each proposal, so the result is reused to stay within `CPU_SHARE`."""
    before = time.thread_time()
    waiting = sorted(kb.facts(proposed=True), key=attrgetter("time"))
    saved = kb.facts() if waiting else []
    return _Listing(waiting, saved, time.monotonic() + (time.thread_time() - before) / CPU_SHARE)
