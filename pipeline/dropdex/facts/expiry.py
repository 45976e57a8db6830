"""Expiry of short-lived facts. Recall skips an expired fact immediately; `sweep` deletes its file later."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from dropdex.config.settings import Settings
from dropdex.errors import DropdexError
from dropdex.facts import files, proposals, runs
from dropdex.folder import writer
from dropdex.ledger import Ledger
from dropdex.ledger.answers import facts
from dropdex.model.results.facts import Fact


def active_filter(settings: Settings, now: float) -> Callable[[Fact], bool]:
    """Return a predicate that is true for facts that have not expired. It checks each run only once."""
    run_is_active = cache(lambda run: runs.is_active(settings, run, now))

    def is_active(fact: Fact) -> bool:
        expired = fact.expires is not None and fact.expires.timestamp() <= now
        return not expired and (not fact.runs or any(map(run_is_active, fact.runs)))

    return is_active


def sweep(settings: Settings, ledger: Ledger, now: float) -> int:
    """Delete expired facts and proposals, and count them. The folder is accessed only if there are any."""
    is_active = active_filter(settings, now)
    with ledger.snapshot() as db:
        names = [row.name for row in facts.short_lived(db) if not is_active(files.from_row(row))]
    ids = [fact.id for fact in proposals.waiting(settings, None) if not is_active(fact)]
    if not (names or ids or runs.abandoned(settings, now)):
        return 0
    removed = 0
    with writer.write_lock(settings):
        # Check each fact again: it may have been edited or saved again before we got the lock.
        is_active = active_filter(settings, now)
        for name in names:
            # If the folder is read-only or missing, the file stays. Recall still skips it.
            with suppress(DropdexError):
                if (file := files.load(settings, name)) and file.fact and not is_active(file.fact):
                    files.remove(settings, ledger, [name])
                    removed += 1
        for id in ids:
            if (fact := proposals.get(settings, id)) and not is_active(fact):
                proposals.drop(settings, id)
                removed += 1
        for run in runs.abandoned(settings, now):
            runs.end(settings, run)
    return removed
