"""What comes before a watcher runs: the lock, the ledger and the embedder's files."""

import sys
import threading
import time
from contextlib import AbstractContextManager, suppress

from dropdex import embedders
from dropdex.config import state_dir
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.embedders import Pin
from dropdex.errors import Problem, Unavailable
from dropdex.ledger import Ledger, LedgerDamaged, alerts, keyvalue
from dropdex.ledger.pipeline import indexes, records, skipped_before
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.readers import formats
from dropdex_workers.runtime import disk
from dropdex_workers.watcher.project_copy import separate_from_original


def take_lock(settings: Settings, command: str, stopping: threading.Event) -> AbstractContextManager[None]:
    """Take the project's lock for a daemon. If a `sync` or `doctor` holds it, wait for that to end."""
    awaited: set[int] = set()

    def wait(first: state_dir.LockOwner) -> None:
        if first.pid not in awaited:
            awaited.add(first.pid)
            log("waiting", f"Waiting for `dropdex {first.command}`, process {first.pid}, to end.")
        if stopping.wait(0.2):
            sys.exit(0)

    return state_dir.hold_lock(settings.state, command, wait)


def open_ledger(settings: Settings, *, check: bool, damage: str | None = None) -> Ledger:
    """Create or migrate the ledger, or replace a damaged one. The caller must hold the project's lock.

    With `check` the whole file is read. Otherwise damage is found only when a query reads that page.
    """
    ledger = Ledger(settings.state)
    reserve = settings.state / disk.RESERVE_FILE
    if disk.low_disk(settings):
        with suppress(OSError):
            reserve.unlink()
    home = separate_from_original(settings.state)
    try:
        if check and not damage:
            ledger.check()
        if not damage and ledger.read(indexes.live):
            _note_readers(ledger)
            with ledger.transaction() as db:
                keyvalue.HOME.set(db, home)
            if settings.chroma_url:
                _follow_project_id(ledger, home.project_id)
            return ledger
    except LedgerDamaged as error:
        damage = error.problem.message
    if damage is None and reserve.exists():  # A watcher has run here before.
        damage = "The ledger is damaged: it is gone or empty."
    pin = embedders.describe(settings)
    if damage:
        aside = ledger.set_aside()
        damage += f" It was set aside as {aside.name}." if aside.exists() else ""
    ledger.create()
    with ledger.transaction() as db:
        indexes.add(db, pin, home.project_id)
        keyvalue.HOME.set(db, home)
        keyvalue.SCANNING.set(db, "")
        skipped_before.restore(db, settings.state)
        keyvalue.READERS.set(db, formats.REVISION)
        if damage:
            remedy = (
                "No action is needed: files return as they are indexed. If it happens again, check the disk."
            )
            problem = Problem(
                AlertKind.INDEX_DAMAGED, f"{damage} The index is being rebuilt from the folder.", remedy
            )
            alerts.open_fault(db, problem, time.time(), cause=AlertCause.LEDGER, paths=())
    return ledger


def _note_readers(ledger: Ledger) -> None:
    """The owner may count on a file being skipped, so new readers must not start to serve it unasked."""
    if ledger.read(keyvalue.READERS.get) != formats.REVISION:
        with ledger.transaction() as db:
            skipped_before.note_all(db)
            keyvalue.READERS.set(db, formats.REVISION)


def _follow_project_id(ledger: Ledger, project_id: str) -> None:
    """A copy of a project that was given a new id fills its own collections, from the vectors in its ledger."""
    for index in ledger.read(indexes.active):
        if not index.collection.startswith(indexes.collection_prefix(project_id)):
            with ledger.transaction() as db:
                indexes.rename_collection(db, index.id, project_id)
                records.write_again(db, index.id)
                keyvalue.REBUILDING.set(db, True)


def prepare_embedder(settings: Settings) -> None:
    """Refuse wrong settings, and download the model in the foreground, where a person sees the progress.

    If the download fails, the command goes on: the workers keep trying, and the watcher opens an alert.
    """
    pins: list[Pin] = []
    with suppress(Unavailable), Ledger(settings.state).snapshot() as db:
        pins = [i.pin for i in indexes.active(db) if not i.is_live or indexes.has_vectors(db, i.id)]
    with suppress(Unavailable):
        wanted = embedders.describe(settings).for_indexes(pins) if settings.embedder or not pins else pins[0]
        if not pins or wanted.fingerprint in {pin.fingerprint for pin in pins}:
            embedders.prepare(wanted, settings)
