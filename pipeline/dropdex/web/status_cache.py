"""Caches status reports between requests, because a report lists every file and may scan the folder."""

import base64
import bisect
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.ledger import history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex.model.results.reports import Status
from dropdex.status import build_status

_MAX_AGE_SECONDS = 30
_MAX_REPORTS = 8
CPU_SHARE = 0.03  # The fraction of one core that refreshing a page may use.
_path = attrgetter("path")


@dataclass(frozen=True)
class _Entry:
    status: Status
    started_at: float
    cpu_seconds: float
    fingerprint: object


class _Cache:
    def __init__(self) -> None:
        self._entries: dict[object, _Entry] = {}
        self._lock = threading.Lock()  # Build one report at a time, to leave CPU for the watcher.

    def _get(
        self, key: object, build: Callable[[], Status], valid: Callable[[_Entry], bool], fingerprint: object
    ) -> Status:
        with self._lock:
            entry = self._entries.pop(key, None)
            if entry is None or not valid(entry):
                started_at, before = time.monotonic(), time.thread_time()
                entry = _Entry(build(), started_at, time.thread_time() - before, fingerprint)
            self._entries[key] = entry
            if len(self._entries) > _MAX_REPORTS:
                del self._entries[next(iter(self._entries))]
            return entry.status


class StatusPages(_Cache):
    """Pagination for /v1/status."""

    def get(
        self, kb: KnowledgeBase, path: str | None, cursor: str | None, limit: int, period: str | None
    ) -> Status:
        """The first page is always current. Later pages come from the same report."""
        after = _decode_cursor(cursor) if cursor else ""
        since = time.monotonic() - (_MAX_AGE_SECONDS if cursor else 0)
        status = self._get(
            (kb.scopes, kb.access.filter, path),
            lambda: kb.status(path, since=period),
            lambda old: old.started_at >= since,
            None,
        )
        start = bisect.bisect_right(status.files, after, key=_path)
        files = status.files[start : start + limit]
        # Two Unicode spellings of a name can have the same path. Keep them on one page, as a cursor is a path.
        end = bisect.bisect_right(status.files, files[-1].path, key=_path) if files else start
        following = _encode_cursor(files[-1].path) if end < len(status.files) else None
        page = replace(status, files=status.files[start:end], next=following)
        return replace(page, changes=None, questions=None) if cursor else page


class DashboardCache(_Cache):
    """Data for the status page, which polls. Its reports come from the ledger, with no scan of the folder."""

    def __init__(self, project: LocalBackend) -> None:
        super().__init__()
        self._project = project

    def status(self, kb: KnowledgeBase, fresh: bool) -> Status:
        """Reuse a report while the ledger is unchanged, or while rebuilding it would exceed `CPU_SHARE`."""
        ledger, filter, alerts = self._project.ledger, self._project.resolved(kb.access.filter), kb.alerts()
        with ledger.snapshot() as db:
            index = indexes.live(db)
            backlog = index and file_states.backlog(db, index.id)
            fingerprint = (
                backlog,
                history.totals(db),
                alerts,
                keyvalue.CHANNELS.get(db),
                keyvalue.CHANGING.get(db),
            )

        def build() -> Status:
            return build_status(
                self._project.settings.current(), ledger, kb.scopes, filter=filter, look=False
            )

        def valid(entry: _Entry) -> bool:
            unchanged = entry.fingerprint == fingerprint
            max_age = max(entry.cpu_seconds / CPU_SHARE, _MAX_AGE_SECONDS if unchanged else 0)
            return not fresh and time.monotonic() - entry.started_at < max_age

        return self._get((kb.scopes, filter), build, valid, fingerprint)


def _encode_cursor(path: str) -> str:
    return base64.urlsafe_b64encode(b">" + path.encode()).decode().rstrip("=")


def _decode_cursor(cursor: str) -> str:
    try:
        path = base64.urlsafe_b64decode(cursor + "==").decode()[1:]
    except ValueError:
        path = ""
    if not path or _encode_cursor(path) != cursor:
        raise UsageError("bad_request", "The cursor is not valid.", "Use the `next` of the previous page.")
    return path
