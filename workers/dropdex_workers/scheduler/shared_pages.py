"""Shares the pages of a long file among the workers.

The ledger takes a version's chunks only in order. So the result of a range that is read ahead waits here until
the pages before it are recorded. If it is lost, those pages are read again in their turn.
"""

import math
from collections.abc import Container
from dataclasses import dataclass, field

from dropdex.ledger import Db
from dropdex.ledger.pipeline import versions
from dropdex.ledger.pipeline.versions import Unread
from dropdex_workers.messaging.messages import Part

_MAX_PAGES, _RANGES_AHEAD = 100, 16


@dataclass
class _File:
    step: int  # The pages in a range.
    waiting: dict[int, list[Part]] = field(default_factory=dict)  # By first page.
    in_order: bool = False  # A job that read ahead failed. In order, the failure counts against the file.


class SharedPages:
    def __init__(self) -> None:
        self._files: dict[int, _File] = {}

    def last_page(self, version: Unread) -> int | None:
        """Where a job that starts at the version's next page stops."""
        file = self._file(version)
        return math.ceil(version.next_page / file.step) * file.step if file else None

    def range_ahead(self, version: Unread, leased: Container[tuple[int, int]]) -> int | None:
        """The first page of a later range that is not read or being read. `leased` has (version, first page)."""
        file, last = self._file(version), self.last_page(version)
        if not (file and last) or file.in_order or version.attempts:
            return None
        starts = range(last + 1, (version.pages or 0) + 1, file.step)[:_RANGES_AHEAD]
        return next(
            (page for page in starts if page not in file.waiting and (version.id, page) not in leased), None
        )

    def keep(self, version: Unread, parts: list[Part]) -> None:
        if parts[-1].problem or parts[-1].missed:
            self.stop(version.id)
        elif file := self._files.get(version.id):
            file.waiting[version.next_page] = parts

    def take(self, version_id: int, page: int) -> list[Part] | None:
        return file.waiting.pop(page, None) if (file := self._files.get(version_id)) else None

    def stop(self, version_id: int) -> None:
        if file := self._files.get(version_id):
            file.in_order = True

    def forget_finished(self, db: Db) -> None:
        self._files = {id: file for id, file in self._files.items() if versions.progress(db, id)}

    def _file(self, version: Unread) -> _File | None:
        """The first job shows how many pages there are, and how many fit in a job."""
        if version.id not in self._files and version.next_page > 1 and version.pages:
            self._files[version.id] = _File(min(max((version.next_page - 1) * 2 // 3, 1), _MAX_PAGES))
        return self._files.get(version.id)
