"""Whether a crew may run on its knowledge as it stands."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

from dropdex.alerts.wording import BLOCKING, listed
from dropdex.crewai.kickoffs import Refused
from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.knowledge_base import KnowledgeBase
from dropdex.prompt import nothing_in
from dropdex.redaction import describe
from dropdex.reports import FileReport, Gap, Readiness, Status
from dropdex.scopes import is_fact

Policy = Literal["require", "strict", "warn"]

_POLL_SECONDS = 0.1
# Faults that leave every file in the index, though the folder may by now say otherwise.
_OUT_OF_STEP = ("folder_missing", "mass_delete", "watcher_stalled")


def check_policy(policy: object) -> None:
    if policy not in get_args(Policy):
        raise UsageError("usage", f"The policy is {policy!r}.", 'Give "require", "strict" or "warn".')


def enforce(policy: Policy, gaps: Sequence[Gap], cause: Exception | None = None) -> None:
    """Stop the crew, naming every gap that the policy does not allow."""
    barred = [gap for gap in gaps if policy == "strict" or (policy == "require" and _fatal(gap))]
    if not barred:
        return
    if barred[0].code == "no_knowledge":  # The other gaps say why it is empty, and how to mend that.
        barred = list(gaps)
    causes = " ".join(_naming_files(gap) for gap in barred)
    remedies = [gap.remedy for gap in barred if gap.code != "no_knowledge" or len(barred) == 1]
    code = next((gap.code for gap in barred if gap.code in BLOCKING), barred[0].code)
    code = cause.problem.code if isinstance(cause, DropdexError) else code
    raise Refused(
        code, f"The crew lacks its knowledge. {causes}", " ".join(dict.fromkeys(remedies))
    ) from cause


def failure(error: Exception) -> Gap:
    """Any error of a search: whatever it is, CrewAI would swallow it and run on."""
    if isinstance(error, DropdexError):
        return Gap("search_failed", f"The search failed. {error.problem.message}", error.problem.remedy)
    return Gap("search_failed", f"The search failed: {describe(error)}.", "Run `dropdex doctor`.")


def _fatal(gap: Gap) -> bool:
    return gap.code in ("no_knowledge", "search_failed") or (gap.code in BLOCKING and gap.absent > 0)


def _naming_files(gap: Gap) -> str:
    named = all(path in gap.message for path in gap.paths)
    return gap.message if named else f"{gap.message} The files: {listed(gap.paths, gap.count)}."


def merged(*lists: Sequence[Gap]) -> list[Gap]:
    """One gap for each code: the first that is given."""
    found: dict[str, Gap] = {}
    for gaps in lists:
        for gap in gaps:
            found.setdefault(gap.code, gap)
    return list(found.values())


def inspect(view: KnowledgeBase, policy: Policy, wait: float, began: float) -> tuple[list[Gap], list[Gap]]:
    """Give pending files `wait` seconds. Return every gap, and those that a search will not report."""
    deadline = began + wait
    while True:
        started = time.monotonic()
        try:
            readiness, unseen = _look(view, thorough=policy == "strict" or wait > 0)
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
        else:
            empty = [nothing_in(view.scopes)] if readiness.empty else []
            gaps = merged(empty, unseen, readiness.gaps)
            waiting = any(gap.code in ("pending", "changing", "deleted", *BLOCKING) for gap in gaps)
            if not waiting or time.monotonic() >= deadline:
                # A watcher soon learns what the folder showed, and from then on each search has it fresher.
                lasting = [gap for gap in unseen if not readiness.watching or gap.code in _OUT_OF_STEP]
                return gaps, lasting
        now = time.monotonic()
        time.sleep(max(0, min(deadline - now, max(_POLL_SECONDS, 3 * (now - started)))))


def _look(view: KnowledgeBase, thorough: bool) -> tuple[Readiness, list[Gap]]:
    """The ledger knows only what a watcher has noticed. A scan of the folder finds the rest."""
    if not thorough and (readiness := view._readiness()).watching and not readiness.empty:
        return readiness, []
    unseen = _in_folder(view.status())
    return view._readiness(), unseen  # In this order, a file indexed between the two cannot look like none.


def _in_folder(status: Status) -> list[Gap]:
    waiting: dict[str, list[tuple[FileReport, Problem]]] = defaultdict(list)
    for file in status.files:
        if file.state == "pending" and file.problem and not is_fact(file.path):
            waiting[file.problem.code].append((file, file.problem))
    gaps = []
    for code, found in waiting.items():
        paths, problem = tuple(file.path for file, _ in found[:5]), found[0][1]
        what = (
            "Deleted, and still in the index"
            if code == "deleted"
            else "Not yet indexed in the current version"
        )
        cause = f" {problem.message}" if code in BLOCKING else ""
        absent = sum(not file.stale for file, _ in found)
        message = f"{what}: {listed(paths, len(found))}.{cause}"
        gaps.append(Gap(code, message, problem.remedy, len(found), paths, absent))
    faults = [*status.problems, *(Problem(a.kind, a.message, a.remedy) for a in status.alerts)]
    return gaps + [Gap(p.code, p.message, p.remedy) for p in faults if p.code in _OUT_OF_STEP]
