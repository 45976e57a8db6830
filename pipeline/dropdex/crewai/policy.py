"""Decides whether a crew may run, given the gaps in its knowledge."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, get_args

from dropdex.alerts.views import BLOCKING
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.crewai.kickoffs import PolicyError
from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.model.paths.scopes import is_fact
from dropdex.model.results.reports import UNKNOWN_NAME, FileReport, Gap, Readiness, Status, explain_empty
from dropdex.text.phrases import listed
from dropdex.text.redaction import describe_error

Policy = Literal["require", "strict", "warn"]

_POLL_SECONDS = 0.1
# With these problems the index may no longer match the folder, and no single file shows it.
_OUT_OF_SYNC_CODES = ("folder_missing", "mass_delete", "watcher_stalled")
_WAITING_CODES = ("pending", "scanning", "changing", "changed", "deleted", *BLOCKING)


@dataclass(frozen=True)
class Findings:
    gaps: list[Gap]
    unreported: list[Gap]  # Those that a search will not report.
    empty: bool  # No file in the view is searchable.


def check_policy(policy: object) -> None:
    if policy not in get_args(Policy):
        raise UsageError("usage", f"The policy is {policy!r}.", 'Give "require", "strict" or "warn".')


def enforce(policy: Policy, gaps: Sequence[Gap], cause: Exception | None = None, empty: bool = False) -> None:
    """Raise an error that lists every gap that the policy does not allow, if there is one.

    For an `empty` view that is every gap, since they say why it is empty and how to fix it.
    """
    # A file type that dropdex does not read, or a name that no file has, is no fault. The model is only told.
    harmless = ("unsupported", UNKNOWN_NAME)
    disallowed = [
        gap for gap in gaps if (policy == "strict" and gap.code not in harmless) or empty or _is_fatal(gap)
    ]
    if policy == "warn" or not disallowed:
        return
    causes = " ".join(_message_with_paths(gap) for gap in disallowed)
    remedies = [
        gap.remedy for gap in disallowed if not empty or gap.code != "no_knowledge" or len(disallowed) == 1
    ]
    code = next((gap.code for gap in disallowed if gap.code in BLOCKING), disallowed[0].code)
    code = cause.problem.code if isinstance(cause, DropdexError) else code
    raise PolicyError(
        code, f"The crew's knowledge is missing or incomplete. {causes}", " ".join(dict.fromkeys(remedies))
    ) from cause


def gap_from_error(error: Exception) -> Gap:
    """Convert any search error to a gap. If it were raised as it is, CrewAI would swallow it."""
    if isinstance(error, DropdexError):
        return Gap("search_failed", f"The search failed. {error.problem.message}", error.problem.remedy)
    return Gap("search_failed", f"The search failed: {describe_error(error)}.", "Run `dropdex doctor`.")


def _is_fatal(gap: Gap) -> bool:
    return gap.code in ("search_failed", "mass_delete") or (gap.code in BLOCKING and gap.absent > 0)


def _message_with_paths(gap: Gap) -> str:
    named = all(path in gap.message for path in gap.paths)
    return gap.message if named else f"{gap.message} The files: {listed(gap.paths, gap.count)}."


def merge_gaps(*lists: Sequence[Gap]) -> list[Gap]:
    """Keep the first gap for each code."""
    found: dict[str, Gap] = {}
    for gap in chain(*lists):
        found.setdefault(gap.code, gap)
    return list(found.values())


def collect_gaps(view: KnowledgeBase, policy: Policy, wait: float, started_at: float) -> Findings:
    """Wait up to `wait` seconds for pending files, and return what is still missing."""
    deadline = started_at + wait
    while True:
        poll_started = time.monotonic()
        try:
            readiness, folder_gaps = _check_readiness(view, always_scan=policy == "strict" or wait > 0)
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
        else:
            gaps = merge_gaps(folder_gaps, readiness.gaps)
            if readiness.empty:
                gaps = explain_empty(gaps, view.scopes)
            waiting = any(gap.code in _WAITING_CODES for gap in gaps)
            if not waiting or time.monotonic() >= deadline:
                # A running watcher soon sees these changes too, and searches then report their latest state.
                scan_only = not readiness.watching
                unreported = [gap for gap in folder_gaps if scan_only or gap.code in _OUT_OF_SYNC_CODES]
                return Findings(gaps, unreported, readiness.empty)
        now = time.monotonic()  # Sleep longer after a slow scan, so that polling uses little CPU.
        time.sleep(max(0, min(deadline - now, max(_POLL_SECONDS, 3 * (now - poll_started)))))


def _check_readiness(view: KnowledgeBase, always_scan: bool) -> tuple[Readiness, list[Gap]]:
    """Check the ledger, and if needed scan the folder for changes that no watcher has recorded."""
    if not always_scan and (readiness := view.readiness()).watching and not readiness.empty:
        return readiness, []
    folder_gaps = _folder_gaps(view.status())
    # Read the ledger after the scan, so that a file indexed in between cannot make the view look empty.
    return view.readiness(), folder_gaps


def _folder_gaps(status: Status) -> list[Gap]:
    waiting: dict[str, list[tuple[FileReport, Problem]]] = defaultdict(list)
    for file in status.files:
        if file.state == "pending" and file.problem and not is_fact(file.path):
            waiting[file.problem.code].append((file, file.problem))
    waiting.pop("ignored", None)  # They no longer answer, and a prompt may not name them.
    gaps = []
    for code, found in waiting.items():
        paths, problem = tuple(file.path for file, _ in found[:5]), found[0][1]
        summary = "Not yet indexed in the current version"
        if code == "deleted":
            summary = "Deleted or moved, so left out"
        cause = f" {problem.message}" if code in BLOCKING else ""
        absent = sum(not (file.indexed_at and (file.stale or file.provisional)) for file, _ in found)
        message = f"{summary}: {listed(paths, len(found))}.{cause}"
        gaps.append(Gap(code, message, problem.remedy, len(found), paths, absent))
    problems = [*status.problems, *(Problem(a.kind, a.message, a.remedy) for a in status.alerts)]
    return gaps + [Gap(p.code, p.message, p.remedy) for p in problems if p.code in _OUT_OF_SYNC_CODES]
