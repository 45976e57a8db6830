"""The status report: the ledger, compared with a fresh scan of the folder."""

import time
from collections import Counter
from dataclasses import replace
from datetime import datetime

from dropdex import embedders, readers
from dropdex.alerts import views
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.embedders import Pin
from dropdex.errors import Problem, Unavailable
from dropdex.folder.changes import Changes
from dropdex.folder.scan import path_of
from dropdex.ledger import Db, Ledger, history, keyvalue
from dropdex.ledger.answers.filtered_files import shown_scopes
from dropdex.ledger.pipeline import files, indexes
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes, overlaps
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import Alert, Status
from dropdex.status import language
from dropdex.status.changes import SHORT_HISTORY, changes_since
from dropdex.status.listing import START, detailed, file_reports
from dropdex.status.unrecorded import look_at
from dropdex.text.phrases import counted

STATES = ("indexed", "pending", "failed", "skipped")

NO_CHANNEL = Problem(
    "no_channel",
    "No alert channel is set, so nobody will be told when something fails.",
    "Set alert_urls, and try it with `dropdex alerts test`.",
)


def build_status(
    settings: Settings,
    ledger: Ledger,
    scopes: Scopes = None,
    detail: str | None = None,
    *,
    filter: Filter = NO_FILTER,
    look: bool = True,
    now: float | None = None,
    since: datetime | None = None,
) -> Status:
    """The report on the files in the scopes. With `detail`, only that path is scanned, and a file gets its history.

    With `look=False` the folder is not scanned, for callers that ask every second.
    """
    owner = state_dir.lock_owner(settings.state)
    configured, problems = None, []
    try:
        configured = embedders.describe(settings) if settings.embedder else None
    except Unavailable as error:  # A hub model that has yet to be looked up, on a machine that is offline.
        problems.append(error.problem)
    now = now or time.time()
    with ledger.snapshot() as db:
        index = indexes.live(db)
        pin = index.pin if index else configured or embedders.describe(replace(settings, embedder=None))
        watcher = keyvalue.WATCHER_STATUS.get(db) if owner else None
        changes = look_at(settings, db, index, detail, bool(owner)) if look else None
        asked = scopes
        scopes = shown_scopes(db, scopes, filter, map(path_of, changes.changed if changes else ()))
        alerts = views.current(db, settings.name, scopes)
        listing = file_reports(settings, db, index, changes, scopes, bool(owner))
        if index and detail is not None:
            listing = [detailed(db, index, file) if file.path == detail else file for file in listing]
        problems += _folder_problems(settings, changes, scopes) if changes else []
        if index and configured and (problem := mismatch(db, index, configured)):
            problems.append(problem)
        problems = [problem for problem in problems if all(alert.kind != problem.code for alert in alerts)]
        problems += _pipeline_problems(db, settings, owner, watcher, now)
        address = keyvalue.ADDRESS.get(db) if owner else None
        reindexing = indexes.building(db)
        notices = _notices(db, settings, bool(owner))
        lacks_text = any(file.problem or file.warnings or file.left_out for file in listing)
        if lacks_text and not owner and _ocr_is_ready(db):
            notices.append(Problem("ocr_ready", "OCR is installed now, and some files need it.", START))
        if index and scopes is None and not reindexing:
            notices += language.notices(db, index.id, pin)
        past = changes_since(db, settings.name, scopes, since, now) if since else None
        if since and now - since.timestamp() > history.KEPT_SECONDS + 60:
            notices.append(SHORT_HISTORY)
    tally = Counter(file.state for file in listing)
    counts = {name: tally[name] for name in STATES}  # type: ignore[index]
    if counts["pending"] and not owner:
        waiting = f"{counted(counts['pending'], 'change')} waiting, and no watcher runs."
        problems.append(Problem("not_watching", waiting, START))
    healthy = not problems and not any(map(views.harms_health, alerts))
    whole = watcher if scopes is None else None  # Progress and workers would reveal other scopes.
    return Status(
        healthy=healthy,
        watching=bool(owner and owner.is_daemon),
        chunks=sum(file.chunks for file in listing),
        counts=counts,
        files=listing,
        next=None,
        alerts=alerts,
        project=settings.name,
        verdict=_verdict(healthy, counts, alerts, problems),
        problems=problems,
        notices=notices,
        workers=whole.workers if whole else [],
        progress=whole.progress if whole and (counts["pending"] or reindexing or not look) else None,
        embedder=pin.label,
        address=address,
        scopes=list(asked) if asked else None,
        changes=past,
    )


def mismatch(db: Db, index: Index, configured: Pin) -> Problem | None:
    """Whether the settings name an embedder that neither the live index nor a new one has."""
    pins = [other.pin for other in indexes.active(db)]
    if configured.for_indexes(pins).fingerprint in {pin.fingerprint for pin in pins}:
        return None
    return Problem(
        AlertKind.EMBEDDER_MISMATCH,
        f"The index was built with {index.pin.label}, and the settings name {configured.label}. "
        "Nothing is embedded until they agree; search still works.",
        "Run `dropdex reindex` to change the index's embedder, or put the old [embedder] settings back.",
    )


def folder_missing(settings: Settings, unreachable: dict[bytes, str]) -> Problem:
    name, reason = min(unreachable.items())
    where = path_of(bytes(settings.knowledge / path_of(name)))
    others = f" (and {len(unreachable) - 1} more)" if len(unreachable) > 1 else ""
    return Problem(
        AlertKind.FOLDER_MISSING,
        f"{where}{others} cannot be seen: {reason[0].lower()}{reason[1:]}. Nothing in it is removed.",
        "Restore it, mount it or make it readable. If it is gone for good, run `dropdex sync --confirm-deletes`.",
    )


def _folder_problems(settings: Settings, changes: Changes, scopes: Scopes) -> list[Problem]:
    unreachable = {name: why for name, why in changes.unreachable.items() if overlaps(path_of(name), scopes)}
    return [folder_missing(settings, unreachable)] if unreachable else []


def _pipeline_problems(
    db: Db,
    settings: Settings,
    owner: state_dir.LockOwner | None,
    watcher: keyvalue.WatcherStatus | None,
    now: float,
) -> list[Problem]:
    channels = keyvalue.CHANNELS.get(db) if owner or settings.channels else None
    problems = [health.problem for health in (channels or {}).values() if health.problem]
    if owner and watcher and now - watcher.at > keyvalue.STALLED_SECONDS:
        message = f"The watcher, process {owner.pid}, has done nothing for {now - watcher.at:.0f} s."
        problems.append(Problem("watcher_stalled", message, "See its log, and restart it."))
    return problems


def _notices(db: Db, settings: Settings, watched: bool) -> list[Problem]:
    # A watcher may have its channels from variables that this process lacks.
    notices = [] if settings.channels or (watched and keyvalue.CHANNELS.get(db)) else [NO_CHANNEL]
    if building := indexes.building(db):
        remedy = "`dropdex reindex` shows its progress." if watched else "`dropdex reindex` resumes it."
        notices.append(
            Problem("reindexing", f"The index is being rebuilt with {building.pin.label}.", remedy)
        )
    return notices


def _ocr_is_ready(db: Db) -> bool:
    return not keyvalue.OCR_TRIED.get(db) and readers.ocr_installed() and bool(files.needing_ocr(db))


def _verdict(healthy: bool, counts: dict[str, int], alerts: list[Alert], problems: list[Problem]) -> str:
    tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "no files"
    if healthy:
        lead = "Indexing" if counts["pending"] else "Acknowledged" if counts["failed"] else "Up to date"
        return f"{lead}: {tally}."
    causes = [alert.kind for alert in alerts if views.harms_health(alert)] + [p.code for p in problems]
    return f"Needs attention ({', '.join(dict.fromkeys(causes))}): {tally}."
