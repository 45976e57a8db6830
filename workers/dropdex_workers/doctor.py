"""Examines each part of a project, and changes none."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from dropdex import embedders, state
from dropdex.audit import audit
from dropdex.errors import DropdexError, Problem, Unavailable
from dropdex.ledger import Ledger, indexes, notes, records
from dropdex.redaction import counted, public_url
from dropdex.settings import Settings
from dropdex.status import build_status
from dropdex.store import Store, store_url
from dropdex_workers import disk
from dropdex_workers.broker import Broker
from dropdex_workers.chroma_server import ChromaServer

_REPAIR = "Run `dropdex doctor --repair`."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    problem: Problem | None = None


def examine(settings: Settings) -> list[Check]:
    ledger = Ledger(settings.state)
    parts: dict[str, Callable[[Settings, Ledger], str]] = {
        "ledger": _ledger,
        "folder": _folder,
        "store": _store,
        "model": _model,
        "broker": _broker,
        "disk": _disk,
    }
    checks = []
    for name, part in parts.items():
        try:
            checks.append(Check(name, True, part(settings, ledger)))
        except DropdexError as error:
            checks.append(Check(name, False, error.problem.message, error.problem))
    return checks


def _ledger(_: Settings, ledger: Ledger) -> str:
    ledger.check()
    return "Every page is sound." if ledger.inode() else "There is none yet."


def _folder(settings: Settings, ledger: Ledger) -> str:
    status = build_status(settings, ledger)
    if not status.healthy:
        remedy = next((problem.remedy for problem in status.problems), "See `dropdex status`.")
        raise Unavailable("unhealthy", status.verdict, remedy)
    return status.verdict


def _store(settings: Settings, ledger: Ledger) -> str:
    with ledger.snapshot() as db:
        index = indexes.live(db)
        stored = records.count_stored(db, index.id) if index else 0
    if not (index and stored) and not settings.chroma_url:
        return "Nothing is stored yet."
    with _served(settings, ledger) as url:
        store = Store(
            url, index.collection if index else "", settings.chroma_timeout, settings.chroma_headers
        )
        store.heartbeat()
        if not (index and stored):
            return "Chroma answers. Nothing is stored yet."
        found = audit(store, ledger, index.id, deep=True)
    if found.damage or found.extra:
        raise _damaged(found.damage or f"it has {counted(len(found.extra), 'chunk')} that no file has")
    return f"Chroma has all {counted(found.stored, 'chunk')} as the ledger has them, and a query finds them."


@contextmanager
def _served(settings: Settings, ledger: Ledger) -> Iterator[str]:
    """Chroma's address. With no watcher, the embedded one runs for just this long."""
    with ExitStack() as stack:
        if not settings.chroma_url:
            with suppress(state.AlreadyWatched):
                stack.enter_context(state.hold_lock(settings.state, "doctor"))
                yield _start(stack, ChromaServer(settings.state))
                return
        if (url := store_url(settings, ledger)) is None:
            raise Unavailable(
                "upsert_failed", "The watcher's Chroma is not running.", "Try again in a moment."
            )
        yield url


def _start(stack: ExitStack, server: ChromaServer) -> str:
    if misfit := server.misfit():
        raise _damaged(misfit)
    stack.callback(server.stop)
    if not server.answers(url := server.start(), time.time() + 60, threading.Event()):
        raise _damaged("the server cannot open it")
    return url


def _damaged(how: str) -> Unavailable:
    return Unavailable("index_damaged", f"The Chroma store is damaged: {how}.", _REPAIR)


def _model(settings: Settings, ledger: Ledger) -> str:
    with ledger.snapshot() as db:
        index = indexes.live(db)
    pin = index.pin if index else embedders.describe(settings)
    probes = embedders.load(pin, settings).embed(embedders.PROBES).astype("<f4").tobytes()
    if not (index and index.probes):
        return f"{pin.label} embeds."
    if not embedders.probes_agree(index.probes, probes):
        message = f"{pin.label} no longer gives the vectors that the index was built with."
        raise Unavailable("embedder_mismatch", message, "Bring back the old model, or run `dropdex reindex`.")
    return f"{pin.label} gives the index's vectors."


def _broker(settings: Settings, ledger: Ledger) -> str:
    Broker(settings).announcements(state.project_id(settings.state) or "-")
    where = f"Redis at {public_url(settings.broker_url)} answers" if settings.broker_url else "It is embedded"
    with ledger.snapshot() as db:
        pulse = notes.PULSE.get(db) if state.holder(settings.state) else None
    return f"{where}; {counted(len(pulse.workers), 'worker')} joined." if pulse else f"{where}."


def _disk(settings: Settings, _: Ledger) -> str:
    if problem := disk.low_disk(settings):
        raise Unavailable(problem.code, problem.message, problem.remedy)
    return f"{shutil.disk_usage(settings.state).free / 1e9:,.1f} GB are free."
