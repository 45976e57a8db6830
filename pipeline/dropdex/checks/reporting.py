"""Words the alert for a check that does not hold, and brings the checks' alerts up to date."""

from dataclasses import dataclass

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.ledger import Db, alerts, history
from dropdex.ledger.answers import file_states
from dropdex.ledger.keyvalue import CheckState
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.ignores import ignores
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.model.results.reports import Hit
from dropdex.search.evaluation import Question
from dropdex.text.secrets import mask
from dropdex.version import __version__

_MOST_NEW_ALERTS = 10  # In one run. A deleted folder must not send 200 notifications.
_FILES_SHOWN = 3
_QUESTION_CHARACTERS = 300
_EVENTS = {
    "changed": "was edited",
    "found": "was added",
    "moved": "was moved here",
    "reread": "was read again",
}
_MORE = Problem(
    AlertKind.ANSWER_LOST,
    "Further checks do not hold, and have no alert of their own.",
    "`dropdex eval` lists them. Restore their answers, or correct checks.jsonl.",
)


@dataclass(frozen=True)
class Loss:
    check: Question
    reason: str
    hits: list[Hit]


def engine(db: Db) -> str:
    return f"dropdex {__version__} with {indexes.active(db)[0].pin.label}"


def report(
    settings: Settings, db: Db, states: dict[str, CheckState], verdicts: dict[str, Loss | None], now: float
) -> None:
    """`states` has every check, and is updated. A check that has no verdict keeps its alert, or its lack of one."""
    named = {row.cause for row in alerts.select(db) if row.kind == AlertKind.ANSWER_LOST} - {AlertCause.MORE}
    for key in named:
        if key not in states or (key in verdicts and not verdicts[key]):
            alerts.resolve(db, AlertKind.ANSWER_LOST, now, key)
    room = _MOST_NEW_ALERTS
    for key, loss in verdicts.items():
        if loss is None:
            continue
        files = [source.file for source in loss.check.sources]
        if key in named or (room and states[key].grouped is None):
            room -= key not in named
            problem, notes = _words(settings, db, loss, states[key])
            alerts.open_fault(db, problem, now, cause=key, paths=files, notes=notes)
        else:
            states[key].grouped = files
    if grouped := [state.grouped for state in states.values() if state.grouped is not None]:
        paths = (path for files in grouped for path in files)
        alerts.open_fault(db, _MORE, now, cause=AlertCause.MORE, paths=paths)
    else:
        alerts.resolve(db, AlertKind.ANSWER_LOST, now, AlertCause.MORE)


def _words(settings: Settings, db: Db, loss: Loss, last: CheckState) -> tuple[Problem, list[alerts.Note]]:
    """No passage is quoted: an alert outlives its files' text, and is sent to other services."""
    check, files = loss.check, [source.file for source in loss.check.sources]
    question = " ".join(mask(check.question).split())
    question = question[:_QUESTION_CHARACTERS] + "…" * (len(question) > _QUESTION_CHARACTERS)
    lead = f"is not answered from {' and '.join(files)}: {loss.reason}" if files else "should find nothing"
    notes = [note for path in files for note in _changes(settings, db, path, last.held_at)]
    if last.held_at is None:
        notes.append(("", "The check has not held in any earlier run."))
    elif last.held_with != engine(db):
        notes.append(("", f"The check last held under {last.held_with}, and this is {engine(db)}."))
    elif not notes:
        notes += [(path, f"{path} has not changed since the check held.") for path in files]
    returned = [*dict.fromkeys(hit.source for hit in loss.hits)][:_FILES_SHOWN]
    for path in returned:
        hit = next(hit for hit in loss.hits if hit.source == path)
        page = f", page {hit.page}" if hit.page else ""
        notes.append((path, f"Returned now: {path}{page}{', as a weak match' * hit.weak}."))
        notes += [] if path in files else _changes(settings, db, path, last.held_at)
    if not returned:
        notes.append(("", "Nothing is returned now."))
    remedy = f"Restore the answer, or correct or delete line {check.line} of checks.jsonl."
    return Problem(AlertKind.ANSWER_LOST, f"“{question}” {lead}.", remedy), notes


def _changes(settings: Settings, db: Db, path: str, since: float | None) -> list[alerts.Note]:
    """Why the file does not answer, or else what has happened to it since the check held."""
    reports = file_states.reports(db, indexes.active(db)[0].id, (path,))
    file = next((file for _, file in reports if file.path == path), None)
    if ignores(settings.ignore, path):
        return [(path, f"{path} is left out by `ignore`.")]
    if file is None:
        _, event, target = [(path, "", None), *history.since(db, (path,), 0)][-1]
        if event != "removed":
            return [(path, f"There is no file {path}.")]
        return [(path, f"{path} is gone."), *([(target, f"It was moved to {target}.")] if target else [])]
    if file.problem:
        return [(path, file.problem.message)]
    events = {event for _, event, _ in history.since(db, (path,), since)} if since else set()
    verb = next((verb for event, verb in _EVENTS.items() if event in events), None)
    return [(path, f"{path} {verb} since the check held.")] if verb else []
