"""The questions for the status page, which polls."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.model.results.questions import Questions
from dropdex.web.status_cache import CPU_SHARE

_WAIT_SECONDS = 1  # If a report takes longer, the page shows the one before.
_MAX_AGE_SECONDS = 60


@dataclass
class _Slot:
    report: Questions | None = None
    expires_at: float = 0
    building: Future[None] | None = None


class QuestionReports:
    def __init__(self) -> None:
        self._slots = lru_cache(8)(lambda _: _Slot())
        self._builder = ThreadPoolExecutor(1, "questions")

    def get(self, kb: KnowledgeBase, fresh: bool) -> Questions | None:
        slot = self._slots((kb.scopes, kb.access.filter))
        if time.monotonic() > slot.expires_at + _MAX_AGE_SECONDS:
            slot.report = None  # Its questions may have been deleted long ago.
        if fresh or ((not slot.building or slot.building.done()) and time.monotonic() >= slot.expires_at):
            if slot.building:
                slot.building.cancel()
            slot.building = self._builder.submit(_build, slot, kb)
            if wait([building := slot.building], _WAIT_SECONDS).done and not building.cancelled():
                building.result()
        return slot.report


def _build(slot: _Slot, kb: KnowledgeBase) -> None:
    began = time.monotonic()
    slot.report = kb.questions(unanswered=True)
    slot.expires_at = began + min((time.monotonic() - began) / CPU_SHARE, _MAX_AGE_SECONDS)
