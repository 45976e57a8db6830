"""The checks of `dropdex doctor`."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from dropdex import embedders
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, Problem, Unavailable
from dropdex.folder.scan import path_of
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.pipeline import files, indexes, records
from dropdex.status import build_status
from dropdex.store.audit import audit
from dropdex.store.client import ChromaClient, store_url
from dropdex.store.errors import shared_id_remedy
from dropdex.text.phrases import counted, listed
from dropdex.text.redaction import public_url
from dropdex_workers.chroma_server import ChromaServer
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.runtime import disk
from dropdex_workers.scanner.hashing import digest_of

_REBUILD_SECONDS = 60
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


def changed_unnoticed(settings: Settings, ledger: Ledger) -> list[bytes]:
    """The files whose size and times are as the ledger has them, and whose content is not. It hashes every file."""
    with ledger.snapshot() as db:
        index = indexes.live(db)
        known = files.digests(db, index.id) if index else []
    return [name for name, stamp, digest in known if digest_of(settings, name, stamp) not in (None, digest)]


def _ledger(_: Settings, ledger: Ledger) -> str:
    ledger.check()
    return "Every page is intact." if ledger.inode() else "There is none yet."


def _folder(settings: Settings, ledger: Ledger) -> str:
    status = build_status(settings, ledger)
    if not status.healthy:
        remedy = next((problem.remedy for problem in status.problems), "See `dropdex status`.")
        raise Unavailable("unhealthy", status.verdict, remedy)
    if names := changed_unnoticed(settings, ledger):
        paths = listed(sorted(map(path_of, names)), len(names))
        raise Unavailable(
            "content_differs", f"The index has other content than the folder for {paths}.", _REPAIR
        )
    return status.verdict


def _store(settings: Settings, ledger: Ledger) -> str:
    """A running watcher may replace the collection during the audit, which would look like damage."""
    deadline = time.monotonic() + _REBUILD_SECONDS
    while True:
        before = _store_state(ledger)
        try:
            return _audit_store(settings, ledger)
        except Unavailable:
            after = _store_state(ledger)
            replaced = after != before or (after.rebuilding and state_dir.lock_owner(settings.state))
            if not replaced or time.monotonic() > deadline:
                raise
        time.sleep(0.5)


class _StoreState(NamedTuple):
    collections: list[tuple[str, bool]]
    server: int | None
    rebuilding: bool | None
    deletes: int | None


def _store_state(ledger: Ledger) -> _StoreState:
    with ledger.snapshot() as db:
        collections = [(index.collection, index.is_live) for index in indexes.every(db)]
        return _StoreState(
            collections,
            keyvalue.CHROMA_PID.get(db),
            keyvalue.REBUILDING.get(db),
            keyvalue.STORE_DELETES.get(db),
        )


def _audit_store(settings: Settings, ledger: Ledger) -> str:
    with ledger.snapshot() as db:
        index = indexes.live(db)
        stored = records.count_stored(db, index.id) if index else 0
    if not (index and stored) and not settings.chroma_url:
        return "Nothing is stored yet."
    with _served(settings, ledger) as url:
        store = ChromaClient(settings, url, index.collection if index else "")
        store.heartbeat()
        if not (index and stored):
            return "Chroma answers. Nothing is stored yet."
        found = audit(store, ledger, index.id, deep=True)
    if found.damage or found.extra:
        shared = (
            f" {shared_id_remedy(state_dir.project_id(settings.state) or '')}" if settings.chroma_url else ""
        )
        raise _damaged(
            found.damage or f"it has {counted(len(found.extra), 'chunk')} that no file has", shared
        )
    return f"Chroma has all {counted(found.stored, 'chunk')} as the ledger has them, and a query finds them."


@contextmanager
def _served(settings: Settings, ledger: Ledger) -> Iterator[str]:
    """Chroma's address. If no watcher runs, the embedded server is started for the block."""
    with ExitStack() as stack:
        if not settings.chroma_url:
            with suppress(state_dir.AlreadyWatched):
                stack.enter_context(state_dir.hold_lock(settings.state, "doctor"))
                yield _start(stack, ChromaServer(settings.state))
                return
        if (url := store_url(settings, ledger)) is None:
            raise Unavailable(
                "upsert_failed", "The watcher's Chroma is not running.", "Try again in a moment."
            )
        yield url


def _start(stack: ExitStack, server: ChromaServer) -> str:
    if reason := server.unusable():
        raise _damaged(reason)
    stack.callback(server.stop)
    server.start()
    deadline = time.monotonic() + 60
    while not server.check_listening():
        if not server.is_running or time.monotonic() > deadline:
            raise _damaged("the server cannot open it")
        time.sleep(0.02)
    return server.url or ""


def _damaged(how: str, more: str = "") -> Unavailable:
    return Unavailable("index_damaged", f"The Chroma store is damaged: {how}.", _REPAIR + more)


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
    Broker(settings).announcements(state_dir.project_id(settings.state) or "-")
    where = (
        f"Redis at {public_url(settings.broker_url)} answers"
        if settings.broker_url
        else "The broker is embedded"
    )
    with ledger.snapshot() as db:
        watcher = keyvalue.WATCHER_STATUS.get(db) if state_dir.lock_owner(settings.state) else None
    return f"{where}; {counted(len(watcher.workers), 'worker')} joined." if watcher else f"{where}."


def _disk(settings: Settings, _: Ledger) -> str:
    if problem := disk.low_disk(settings):
        raise Unavailable(problem.code, problem.message, problem.remedy)
    return f"{shutil.disk_usage(settings.state).free / 1e9:,.1f} GB are free."
