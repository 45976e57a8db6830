"""Status reports, shared between requests: one costs a pass over the folder, and lists every file."""

import base64
import bisect
import threading
import time
from dataclasses import dataclass, replace
from operator import attrgetter

from dropdex.errors import UsageError
from dropdex.ledger import history, indexes, standing
from dropdex.project import Project
from dropdex.reports import Status
from dropdex.scopes import Scopes
from dropdex.status import build_status

KEEP_SECONDS = 30
_KEEP_REPORTS = 8
_QUIET_SECONDS = 15
_SHARE_OF_CPU = 0.03
_path = attrgetter("path")


@dataclass(frozen=True)
class _Kept:
    status: Status
    begun_at: float


class Listings:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._kept: dict[tuple[Scopes, str | None], _Kept] = {}
        self._building = (
            threading.Lock()
        )  # A crowd then waits for one report, and leaves the watcher its turn.

    def page(self, scopes: Scopes, detail: str | None, cursor: str | None, limit: int) -> Status:
        """A first page is as new as its request. The pages after it come from the same report."""
        after = _decode(cursor) if cursor else ""
        status = self._since(scopes, detail, time.monotonic() - (KEEP_SECONDS if cursor else 0))
        start = bisect.bisect_right(status.files, after, key=_path)
        files = status.files[start : start + limit]
        # Two spellings of a name may share a path, and a cursor could not tell them apart.
        end = bisect.bisect_right(status.files, files[-1].path, key=_path) if files else start
        more = end < len(status.files)
        return replace(status, files=status.files[start:end], next=_encode(files[-1].path) if more else None)

    def _since(self, scopes: Scopes, detail: str | None, moment: float) -> Status:
        with self._building:
            kept = self._kept.pop((scopes, detail), None)
            if kept is None or kept.begun_at < moment:
                begun_at = time.monotonic()
                kept = _Kept(self._project.status(scopes, detail), begun_at)
            self._kept[scopes, detail] = kept
            if len(self._kept) > _KEEP_REPORTS:
                del self._kept[next(iter(self._kept))]
            return kept.status


@dataclass(frozen=True)
class _Glance:
    status: Status
    mark: object
    ended_at: float
    cost: float


class Glances:
    """Reports for open pages, which ask every two seconds. They take the ledger's word for the folder."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._kept: dict[Scopes, _Glance] = {}
        self._building = threading.Lock()

    def status(self, scopes: Scopes, fresh: bool) -> Status:
        with self._building:
            kept, mark = self._kept.pop(scopes, None), self._mark(scopes)
            # Where nothing moves a report lasts a while. Where much does, reports get a share of the CPU.
            lasts = max(kept.cost / _SHARE_OF_CPU, _QUIET_SECONDS if kept.mark == mark else 0) if kept else 0
            if kept is None or fresh or time.monotonic() - kept.ended_at >= lasts:
                before = time.thread_time()
                status = build_status(self._project.settings(), self._project.ledger, scopes, look=False)
                kept = _Glance(status, mark, time.monotonic(), time.thread_time() - before)
            self._kept[scopes] = kept
            if len(self._kept) > _KEEP_REPORTS:
                del self._kept[next(iter(self._kept))]
            return kept.status

    def _mark(self, scopes: Scopes) -> object:
        """Cheap to take, and different after nearly any change."""
        with self._project.ledger.snapshot() as db:
            index = indexes.live(db)
            return (
                index and standing.backlog(db, index.id),
                history.totals(db),
                self._project.alerts(scopes, False),
            )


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
