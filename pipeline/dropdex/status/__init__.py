"""The ingestion report: the ledger, checked against the folder itself."""

import threading
import time
from collections import Counter
from dataclasses import replace

from dropdex import embedders, folder, readers, state
from dropdex.alerts import wording
from dropdex.changes import Changes, compare
from dropdex.embedders import Pin
from dropdex.errors import Problem, Unavailable
from dropdex.folder import Survey, path_of
from dropdex.ledger import Db, Ledger, files, history, indexes, notes, standing
from dropdex.ledger.indexes import Index
from dropdex.redaction import counted
from dropdex.reports import Alert, FileReport, Gap, Status
from dropdex.scopes import Scopes, is_fact, within
from dropdex.settings import Settings
from dropdex.settings_file import FILE_NAME

STATES = ("indexed", "pending", "failed", "skipped")
STALLED_SECONDS = 60
_HUNG_SECONDS = 3
_START = "Run `dropdex sync`, or start `dropdex up`."
_WAIT = "Wait for the watcher."

NO_CHANNEL = Problem(
    "no_channel",
    "No alert channel is set, so nobody will be told when something fails.",
    "Set alert_urls, and try it with `dropdex alerts test`.",
)

_hung: dict[str, threading.Thread] = {}  # By folder, so that a dead share costs one thread, not one a call.


def build_status(
    settings: Settings, ledger: Ledger, scopes: Scopes = None, detail: str | None = None, *, look: bool = True
) -> Status:
    """The report on the files in the scopes. The file at `detail` gets its history too.

    Without `look` it trusts the ledger, as a page that asks every second must.
    """
    holder = state.holder(settings.state)
    found = survey_or_give_up(settings) if look else Survey()
    configured, problems = None, []
    try:
        configured = embedders.describe(settings) if settings.embedder else None
    except Unavailable as error:  # A hub model that has yet to be looked up, on a machine that is offline.
        problems.append(error.problem)
    now = time.time()
    with ledger.snapshot() as db:
        index = indexes.live(db)
        pin = index.pin if index else configured or embedders.describe(replace(settings, embedder=None))
        pulse = notes.PULSE.get(db) if holder else None
        # A watcher may have other variables, or another release, than this process. It knows best how to read.
        by_recipe = None if pulse and pulse.scanned_at > _settings_changed_at(settings) else pin
        known = files.known(db, index.id) if index and look else {}
        changes = compare(found, known, by_recipe, settings.reading)
        alerts = wording.current(db, settings.name, scopes)
        listing = _listing(db, index, changes, scopes, bool(holder), alerts)
        if index and detail is not None:
            listing = [_detailed(db, index, file) if file.path == detail else file for file in listing]
        problems += _folder_problems(settings, changes, scopes)
        if index and configured and (problem := mismatch(db, index, configured)):
            problems.append(problem)
        problems = [problem for problem in problems if all(alert.kind != problem.code for alert in alerts)]
        problems += _pipeline_problems(db, settings, holder, pulse, now)
        address = notes.ADDRESS.get(db) if holder else None
        moving = indexes.building(db)
        notices = _notices(db, settings, bool(holder))
    tally = Counter(file.state for file in listing)
    counts = {name: tally[name] for name in STATES}  # type: ignore[index]
    if counts["pending"] and not holder:
        waiting = f"{counted(counts['pending'], 'change')} waiting, and no watcher runs."
        problems.append(Problem("not_watching", waiting, _START))
    healthy = not problems and not any(map(wording.harms_health, alerts))
    whole = pulse if scopes is None else None  # Progress and workers tell of other scopes too.
    return Status(
        healthy=healthy,
        watching=bool(holder and holder.stays),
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
        progress=whole.progress if whole and (counts["pending"] or moving or not look) else None,
        embedder=pin.label,
        address=address,
    )


def survey_or_give_up(settings: Settings) -> Survey:
    """Survey the folder in a thread, and leave that behind if a hung share stops it."""
    hung = Survey(blind={b"": f"It has not answered for {_HUNG_SECONDS} s"})
    if (earlier := _hung.get(str(settings.knowledge))) and earlier.is_alive():
        return hung
    result: list[Survey] = []
    moved = threading.Event()

    def progress() -> None:
        if not moved.is_set():
            moved.set()

    thread = threading.Thread(
        target=lambda: result.append(folder.survey(settings, b"", progress)), daemon=True
    )
    thread.start()
    while thread.is_alive():
        moved.clear()
        thread.join(_HUNG_SECONDS)
        if thread.is_alive() and not moved.is_set():
            _hung[str(settings.knowledge)] = thread
            return hung
    return result[0]


def mismatch(db: Db, index: Index, configured: Pin) -> Problem | None:
    """Whether the settings name an embedder that the index neither has nor is moving to."""
    if any(other.pin.fingerprint == configured.fingerprint for other in indexes.active(db)):
        return None
    return Problem(
        "embedder_mismatch",
        f"The index was built with {index.pin.label}, and the settings name {configured.label}. "
        "Nothing is embedded until they agree; search goes on.",
        "Run `dropdex reindex` to move the index, or put the old [embedder] settings back.",
    )


def folder_missing(settings: Settings, blind: dict[bytes, str]) -> Problem:
    name, reason = min(blind.items())
    where = path_of(bytes(settings.knowledge / path_of(name)))
    others = f" (and {len(blind) - 1} more)" if len(blind) > 1 else ""
    return Problem(
        "folder_missing",
        f"{where}{others} cannot be seen: {reason[0].lower()}{reason[1:]}. Nothing in it is removed.",
        "Restore it, mount it or make it readable. If it is gone for good, run `dropdex sync --confirm-deletes`.",
    )


def gaps(db: Db, index_id: int, scopes: Scopes, facts: bool = False) -> list[Gap]:
    """What a search in the scopes cannot see in its current version: one gap for each code."""
    groups = standing.unanswered(db, index_id, scopes, facts)
    found = []
    for group in groups:
        if group.problem:
            problem = group.problem.about(group.paths[0])
            more = f" The same goes for {counted(group.count - 1, 'more file')}." if group.count > 1 else ""
            stale = " An older version answers." if group.absent < group.count else ""
            found.append(
                Gap(
                    problem.code,
                    problem.message + more + stale,
                    problem.remedy,
                    group.count,
                    group.paths,
                    group.absent,
                )
            )
    if waiting := [group for group in groups if not group.problem]:
        count, absent = sum(group.count for group in waiting), sum(group.absent for group in waiting)
        paths = tuple(path for group in waiting for path in group.paths)[:5]
        message = f"Not yet indexed in the current version: {wording.listed(paths, count)}."
        cause = wording.blocking_fault(db) or Problem(
            "pending", "", "Wait for the watcher, or run `dropdex sync`."
        )
        found.append(
            Gap(cause.code, f"{message} {cause.message}".strip(), cause.remedy, count, paths, absent)
        )
    named = {path for gap in found for path in gap.paths}
    changing = [
        path
        for path in notes.UNSETTLED.get(db) or ()
        if within(path, scopes) and is_fact(path) == facts and path not in named
    ]
    if changing:
        message = f"Still being written: {wording.listed(changing, len(changing))}."
        found.append(
            Gap(
                "changing",
                message,
                "Wait, or close the program that writes.",
                len(changing),
                tuple(changing[:5]),
            )
        )
    return found


def _settings_changed_at(settings: Settings) -> float:
    try:
        return (settings.root / FILE_NAME).stat().st_ctime
    except OSError:
        return 0


def _listing(
    db: Db, index: Index | None, changes: Changes, scopes: Scopes, watched: bool, alerts: list[Alert]
) -> list[FileReport]:
    reports = dict(standing.reports(db, index.id, scopes)) if index else {}
    remedy = _WAIT if watched else _START
    removal = next((alert.remedy for alert in alerts if alert.kind == "mass_delete"), remedy)
    for name in (*changes.changed, *changes.gone):
        if within(path := path_of(name), scopes):
            was = reports.get(name) or FileReport(path, "pending")
            gone = Problem("deleted", f"{path} is gone from the folder, and not yet from the index.", removal)
            reports[name] = replace(
                was, state="pending", stale=bool(was.chunks), problem=gone if name in changes.gone else None
            )
    fault, changing = wording.blocking_fault(db), set(notes.UNSETTLED.get(db) or ()) if watched else set()
    for name, file in reports.items():
        if file.state == "pending" and not file.problem:
            if file.path in changing:
                message = f"{file.path} is still being written."
                problem = Problem("changing", message, "Wait, or close the program that writes it.")
            else:
                problem = fault or Problem("pending", f"{file.path} waits to be indexed.", remedy)
            reports[name] = replace(file, problem=problem)
    return sorted(reports.values(), key=lambda file: file.path)


def _detailed(db: Db, index: Index, file: FileReport) -> FileReport:
    return replace(
        file, details=standing.details(db, index.id, file.path), history=history.of_file(db, file.path)
    )


def _folder_problems(settings: Settings, changes: Changes, scopes: Scopes) -> list[Problem]:
    blind = {
        name: reason
        for name, reason in changes.blind.items()
        if not name or within(path := path_of(name), scopes) or any(within(s, (path,)) for s in scopes or ())
    }
    return [folder_missing(settings, blind)] if blind else []


def _pipeline_problems(
    db: Db, settings: Settings, holder: state.Holder | None, pulse: notes.Pulse | None, now: float
) -> list[Problem]:
    channels = notes.CHANNELS.get(db) if holder or settings.channels else None
    problems = [health.problem for health in (channels or {}).values() if health.problem]
    if holder and pulse and now - pulse.at > STALLED_SECONDS:
        message = f"The watcher, process {holder.pid}, has done nothing for {now - pulse.at:.0f} s."
        problems.append(Problem("watcher_stalled", message, "See its log, and restart it."))
    return problems


def _notices(db: Db, settings: Settings, watched: bool) -> list[Problem]:
    # A watcher may have its channels from variables that this process lacks.
    notices = [] if settings.channels or (watched and notes.CHANNELS.get(db)) else [NO_CHANNEL]
    if building := indexes.building(db):
        remedy = "`dropdex reindex` shows its progress." if watched else "`dropdex reindex` resumes it."
        notices.append(Problem("reindexing", f"The index is moving to {building.pin.label}.", remedy))
    if not watched and not notes.OCR_TRIED.get(db) and readers.ocr_installed() and files.needing_ocr(db):
        notices.append(Problem("ocr_ready", "OCR is installed now, and some files need it.", _START))
    return notices


def _verdict(healthy: bool, counts: dict[str, int], alerts: list[Alert], problems: list[Problem]) -> str:
    tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "no files"
    if healthy:
        lead = "Indexing" if counts["pending"] else "Acknowledged" if counts["failed"] else "Up to date"
        return f"{lead}: {tally}."
    causes = [alert.kind for alert in alerts if wording.harms_health(alert)] + [p.code for p in problems]
    return f"Needs attention ({', '.join(dict.fromkeys(causes))}): {tally}."
