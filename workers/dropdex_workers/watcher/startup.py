"""Makes the ledger ready for a watcher: created, migrated, or set aside where it is damaged."""

import os
import sys
import threading
import time
from contextlib import AbstractContextManager, suppress
from typing import NoReturn

from dropdex import embedders, state
from dropdex.embedders import Pin
from dropdex.errors import Problem, Unavailable
from dropdex.ledger import Ledger, LedgerDamaged, alerts, indexes
from dropdex.logs import log
from dropdex.settings import Settings
from dropdex_workers import disk

_DAMAGE = "DROPDEX_LEDGER_DAMAGE"


def take_lock(settings: Settings, command: str, stopping: threading.Event) -> AbstractContextManager[None]:
    """The lock for a daemon, which lets a `sync` or `doctor` that has it end first."""
    awaited: set[int] = set()

    def wait(first: state.Holder) -> None:
        if first.pid not in awaited:
            awaited.add(first.pid)
            log("waiting", f"Waiting for `dropdex {first.command}`, process {first.pid}, to end.")
        if stopping.wait(0.2):
            sys.exit(0)

    return state.hold_lock(settings.state, command, wait)


def open_ledger(settings: Settings, *, check: bool) -> Ledger:
    """Needs the project's lock. `check` reads the whole file, where else damage shows only when it is met."""
    ledger = Ledger(settings.state)
    if disk.low_disk(settings):
        disk.keep_reserve(settings, False)
    damage = os.environ.pop(_DAMAGE, None)
    try:
        if check and not damage:
            ledger.check()
        if not damage:
            with ledger.snapshot() as db:
                if indexes.live(db):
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


def prepare_embedder(settings: Settings) -> None:
    """Before any work: refuse wrong settings, and download what is missing where a person sees the progress.

    A model that cannot be had now is no reason to stop: workers go on trying, and the watcher alerts.
    """
    pins: list[Pin] = []
    with suppress(Unavailable), Ledger(settings.state).snapshot() as db:
        pins = [i.pin for i in indexes.active(db) if not i.is_live or indexes.has_vectors(db, i.id)]
    with suppress(Unavailable):
        wanted = embedders.describe(settings) if settings.embedder or not pins else pins[0]
        if not pins or wanted.fingerprint in {pin.fingerprint for pin in pins}:
            embedders.prepare(wanted, settings)


def restart(damage: LedgerDamaged | None) -> NoReturn:
    """Run this command again in this process, which is the one sure way to end every thread and connection."""
    sys.stdout.flush()
    env = {**os.environ, **({_DAMAGE: damage.problem.message} if damage else {})}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], env)
