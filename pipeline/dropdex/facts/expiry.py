"""Short-lived facts. Recall leaves one out from the moment that it ends; `sweep` then removes its file."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from dropdex.errors import DropdexError
from dropdex.facts import proposals, runs, saved, writing
from dropdex.facts.fact import Fact
from dropdex.ledger import Ledger, facts
from dropdex.settings import Settings


def lasting(settings: Settings, now: float) -> Callable[[Fact], bool]:
    """A test of whether a fact still holds, which looks at each run once."""
    run_lasts = cache(lambda run: runs.lasts(settings, run, now))

    def lasts(fact: Fact) -> bool:
        expired = fact.expires is not None and fact.expires.timestamp() <= now
        return not expired and (not fact.runs or any(map(run_lasts, fact.runs)))

    return lasts


def sweep(settings: Settings, ledger: Ledger, now: float) -> int:
    """Remove the facts and proposals that have ended, and count them. Only then is the folder touched."""
    lasts = lasting(settings, now)
    with ledger.snapshot() as db:
        names = [row.name for row in facts.short_lived(db) if not lasts(saved.from_row(row))]
    ids = [fact.id for fact in proposals.waiting(settings, None) if not lasts(fact)]
    if not (names or ids or runs.abandoned(settings, now)):
        return 0
    removed = 0
    with writing.turn(settings):  # Each is judged again: it may have been edited, or said again, meanwhile.
        lasts = lasting(settings, now)
        for name in names:
            # In a folder that is read-only or away it stays, and is not recalled.
            with suppress(DropdexError):
                if (file := saved.load(settings, name)) and file.fact and not lasts(file.fact):
                    saved.remove(settings, ledger, [name])
                    removed += 1
        for id in ids:
            if (fact := proposals.get(settings, id)) and not lasts(fact):
                proposals.drop(settings, id)
                removed += 1
        for run in runs.abandoned(settings, now):
            runs.end(settings, run)
    return removed
