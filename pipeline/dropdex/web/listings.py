"""Status reports, shared between requests: one costs a pass over the folder, and lists every file."""

import base64
import bisect
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

from dropdex.errors import UsageError
from dropdex.ledger import history, indexes, notes, standing
from dropdex.project import Project
from dropdex.reports import Status
from dropdex.scopes import Scopes
from dropdex.status import build_status
from dropdex.web import board

_KEEP_SECONDS = 30
_KEEP_REPORTS = 8
_SHARE_OF_CPU = 0.03
_path = attrgetter("path")


@dataclass(frozen=True)
class _Kept:
    status: Status
    begun_at: float
    cost: float  # In CPU seconds.
    mark: object


class Listings:
    """With `look`, reports are checked against the folder. Without, they take the ledger's word."""

    def __init__(self, project: Project, *, look: bool) -> None:
        self._project, self._look = project, look
        self._kept: dict[tuple[Scopes, str | None], _Kept] = {}
        self._proposals: dict[Scopes, tuple[float, board.Proposals]] = {}
        self._building = threading.Lock()  # A crowd waits for one report, and leaves the watcher its turn.

    def page(self, scopes: Scopes, detail: str | None, cursor: str | None, limit: int) -> Status:
        """A first page is as new as its request. The pages after it come from the same report."""
        after, since = _decode(cursor) if cursor else "", time.monotonic() - (_KEEP_SECONDS if cursor else 0)
        status = self._report(scopes, detail, lambda kept: kept.begun_at >= since)
        start = bisect.bisect_right(status.files, after, key=_path)
        files = status.files[start : start + limit]
        # Two spellings of a name may share a path, and a cursor could not tell them apart.
        end = bisect.bisect_right(status.files, files[-1].path, key=_path) if files else start
        more = end < len(status.files)
        return replace(status, files=status.files[start:end], next=_encode(files[-1].path) if more else None)

    def glance(self, scopes: Scopes, fresh: bool) -> Status:
        """For a page that keeps asking. A report lasts while nothing moves, and gets a share of the CPU."""
        with self._project.ledger.snapshot() as db:
            index = indexes.live(db)
            backlog = index and standing.backlog(db, index.id)
            mark = backlog, history.totals(db), self._project.alerts(scopes, False), notes.CHANNELS.get(db)

        def will_do(kept: _Kept) -> bool:
            lasts = max(kept.cost / _SHARE_OF_CPU, _KEEP_SECONDS if kept.mark == mark else 0)
            return not fresh and time.monotonic() - kept.begun_at < lasts

        return self._report(scopes, None, will_do, mark)

    def proposals(self, scopes: Scopes, fresh: bool) -> board.Proposals:
        """Each is a file to read, so a long queue too gets only a share of the CPU."""
        good_until, found = self._proposals.get(scopes, (0, None))
        if found is None or fresh or time.monotonic() >= good_until:
            before = time.thread_time()
            waiting = sorted(self._project.facts(scopes, True), key=attrgetter("time"))
            shown = waiting[: board.PROPOSALS_SHOWN]
            homes = tuple(fact.scope for fact in shown if fact.replaces)
            saved = {fact.id: fact.text for fact in self._project.facts(homes, False)} if homes else {}
            found = board.Proposals([(fact, saved.get(fact.replaces or "")) for fact in shown], len(waiting))
            self._proposals[scopes] = time.monotonic() + (time.thread_time() - before) / _SHARE_OF_CPU, found
        return found

    def _report(
        self, scopes: Scopes, detail: str | None, will_do: Callable[[_Kept], bool], mark: object = None
    ) -> Status:
        with self._building:
            kept = self._kept.pop((scopes, detail), None)
            if kept is None or not will_do(kept):
                begun_at, before, project = time.monotonic(), time.thread_time(), self._project
                status = build_status(project.settings(), project.ledger, scopes, detail, look=self._look)
                kept = _Kept(status, begun_at, time.thread_time() - before, mark)
            self._kept[scopes, detail] = kept
            if len(self._kept) > _KEEP_REPORTS:
                del self._kept[next(iter(self._kept))]
            return kept.status


def _encode(path: str) -> str:
    return base64.urlsafe_b64encode(b">" + path.encode()).decode().rstrip("=")


def _decode(cursor: str) -> str:
    try:
        path = base64.urlsafe_b64decode(cursor + "==").decode()[1:]
    except ValueError:
        path = ""
    if not path or _encode(path) != cursor:
        raise UsageError("bad_request", "The cursor is not one of ours.", "Give the `next` of the last page.")
    return path
