"""One run of all checks, for `sync` and for the watcher's child process."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from dropdex.checks import reporting
from dropdex.checks.asking import ask
from dropdex.checks.due import checks_file, stamp
from dropdex.checks.reporting import Loss
from dropdex.config.settings import Settings
from dropdex.errors import Problem, Unavailable, UsageError
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Finding
from dropdex.ledger import Db, Ledger, LedgerDamaged, alerts, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.keyvalue import CheckState, dump
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.ignores import ignores
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.search.evaluation import FORMAT_HELP, Question, Source, lack, parse_questions, pieces_found
from dropdex.search.searcher import Searcher
from dropdex.text.redaction import describe_error
from dropdex.text.secrets import mask

MAX_CHECKS = 1_000  # A run then takes well under a minute.
_FAULTS_SHOWN = 5
_PROBE = Question(0, "working hours", "", None, ())  # Any embedder that works takes it.


class _Undecided(Exception):
    """The index is behind the check's file. Catching up makes the checks due again."""


def run(settings: Settings, ledger: Ledger, now: Callable[[], float], pause: Callable[[], None]) -> None:
    """Call `pause` before each check, and record all verdicts at the end. If the embedder is down, raise."""
    with ledger.snapshot() as db:
        began, previous, current = now(), keyvalue.CHECKS_STAMP.get(db), stamp(settings, db)
        held = CheckState(began, reporting.engine(db))
    try:
        lines, faults = parse_questions(checks_file(settings)) if current else ([], [])
    except UsageError as error:  # The checks are not known, so their alerts stay as they are.
        with ledger.transaction() as db:
            _finish(db, current, replace(error.problem, code=AlertKind.BAD_CHECKS), now())
        return
    if lines[MAX_CHECKS:]:
        faults.append((lines[MAX_CHECKS].line, f"and later ones are past the limit of {MAX_CHECKS:,} checks"))
    checks = {_key(check): check for check in lines[:MAX_CHECKS]}
    judge, verdicts = _Judge(settings, ledger), {}
    for key, check in checks.items():
        pause()
        try:
            verdicts[key] = judge.loss(check)
        except _Undecided:
            continue
        except LedgerDamaged:
            raise
        except Exception as error:
            if isinstance(error, Unavailable):
                judge.loss(_PROBE)  # It raises in an outage. Otherwise only this question was refused.
            faults.append((check.line, f"could not be run: {mask(describe_error(error))}"))
    with ledger.transaction() as db:
        if keyvalue.CHECKS_STAMP.get(db) != previous and stamp(settings, db) != current:
            return  # Another run has ended meanwhile, and may have seen newer files.
        known = keyvalue.CHECKS.get(db) or {}
        states = {key: known.get(key, CheckState()) for key in checks}
        states |= {key: held for key, loss in verdicts.items() if loss is None}
        reporting.report(settings, db, states, verdicts, now())
        keyvalue.CHECKS.set(db, states or None)
        _finish(db, current, _bad_lines(faults) if faults else None, now())


def _key(check: Question) -> str:
    """It stays the same when lines are added above the check."""
    return hashlib.sha256(dump(replace(check, line=0)).encode()).hexdigest()[:16]


def _bad_lines(faults: list[tuple[int, str]]) -> Problem:
    shown = [f"Line {line} of checks.jsonl {fault}." for line, fault in sorted(faults)[:_FAULTS_SHOWN]]
    more = [f"{len(faults) - len(shown):,} more lines have a fault."] * (len(faults) > len(shown))
    return Problem(AlertKind.BAD_CHECKS, " ".join([*shown, *more, "Any other checks run."]), FORMAT_HELP)


def _finish(db: Db, current: str | None, problem: Problem | None, now: float) -> None:
    keyvalue.CHECKS_STAMP.set(db, current)
    alerts.resolve(db, AlertKind.BAD_CHECKS, now, AlertCause.RUN)
    if all(row.problem != problem for row in alerts.select(db)):  # An acknowledgement covers no new fault.
        alerts.resolve(db, AlertKind.BAD_CHECKS, now)
    if problem:
        alerts.open_fault(db, problem, now, paths=())


class _Judge:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings, self._freshness = settings, Freshness(settings, ledger)
        self._searcher = Searcher(settings, ledger, self._freshness)

    def loss(self, check: Question) -> Loss | None:
        """None if the check holds."""
        result = ask(self._settings, self._searcher, check)
        if lack(check, result.hits, result.warnings):
            if any(map(self._is_behind, check.sources)):
                raise _Undecided
            # Ask again, since the index may have caught up between the search and that look.
            result = ask(self._settings, self._searcher, check)
        if not (reason := lack(check, result.hits, result.warnings)):
            return None
        withheld = {
            path for gap in result.warnings if gap.code in ("changed", "deleted") for path in gap.paths
        }
        if any(source.file in withheld for source in check.sources):
            raise _Undecided
        return Loss(check, reason, result.hits)

    def _is_behind(self, source: Source) -> bool:
        path = source.file
        if ignores(self._settings.ignore, path):
            return False
        with self._freshness.checked_files(None, [path]) as (db, findings):
            index = indexes.active(db)[0].id
            reports = file_states.reports(db, index, (path,))
            file = next((file for _, file in reports if file.path == path), None)
            if file is None:
                return path in self._freshness.unrecorded(db, path)
            if findings.get(path) in (Finding.CHANGED, Finding.DELETED, Finding.HELD):
                return True
            if file.state != "pending":
                return False
            # A file that keeps changing is always pending. Its missing vectors cannot explain missing text.
            texts = [chunk.shown or chunk.text for chunk in file_states.chunks(db, index, path, 0, -1)]
            return not texts or all(pieces_found(source, ["".join(texts)]))
