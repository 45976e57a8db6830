"""Makes the ledger ready for a watcher: created, migrated, or set aside where it is damaged."""

import os
import sys
import time
from typing import NoReturn

from dropdex import embedders, state
from dropdex.embedders import Pin
from dropdex.errors import Problem, Unavailable
from dropdex.ledger import Ledger, LedgerDamaged, alerts, indexes
from dropdex.settings import Settings
from dropdex_workers import disk

_DAMAGE = "DROPDEX_LEDGER_DAMAGE"


def open_ledger(settings: Settings, *, check: bool) -> Ledger:
    """Needs the project's lock. `check` reads the whole file, where else damage shows only when it is met."""
    ledger = Ledger(settings.state)
    if disk.low_disk(settings):
        disk.keep_reserve(settings, False)
    damage = os.environ.pop(_DAMAGE, None)
    try:
        if check and not damage:
            ledger.check()
        with ledger.snapshot() as db:
            if indexes.live(db) and not damage:
                return ledger
    except LedgerDamaged as error:
        damage = error.problem.message
    if damage is None and (settings.state / "reserve").exists():  # A watcher has run here before.
        damage = "The ledger is damaged: it is gone or empty."
    pin = embedders.describe(settings)
    if damage:
        aside = ledger.set_aside()
        damage += f" It was set aside as {aside.name}." if aside.exists() else ""
    ledger.create()
    with ledger.transaction() as db:
        indexes.add(db, pin, state.project_id(settings.state) or "")
        if damage:
            remedy = "Nothing, unless it happens again: then check the disk. Files answer again as they are indexed."
            problem = Problem(
                "index_damaged", f"{damage} The index is being rebuilt from the folder.", remedy
            )
            alerts.open_fault(db, problem, time.time(), cause="ledger", paths=())
    return ledger


def prepare_embedders(settings: Settings) -> Problem | None:
    """Before any work: refuse wrong settings, and download what is missing where a person sees the progress.

    A model that cannot be had now is returned as a problem. Workers go on trying, and the watcher alerts.
    """
    pins: list[Pin] = []
    try:
        with Ledger(settings.state).snapshot() as db:
            pins = [index.pin for index in indexes.active(db)]
    except Unavailable:
        pass
    try:
        configured = embedders.describe(settings) if settings.embedder or not pins else pins[-1]
        if not pins or pins[-1].fingerprint == configured.fingerprint:
            embedders.prepare(configured, settings)
    except Unavailable as error:
        return error.problem
    return None


def restart(damage: LedgerDamaged | None) -> NoReturn:
    """Run this command again in this process, which is the one sure way to end every thread and connection."""
    sys.stdout.flush()
    env = {**os.environ, **({_DAMAGE: damage.problem.message} if damage else {})}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], env)
