"""Calls `heartbeat_url` while the pipeline works, so that an outside monitor notices when it stops."""

import logging

from dropdex.alerts import channels, views
from dropdex.config.logs import log
from dropdex.ledger import keyvalue
from dropdex.text.redaction import public_url
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext

_RETRY_SECONDS = 10
_STALE_SECONDS = 15


class HeartbeatSender:
    def __init__(self, context: WatcherContext) -> None:
        self._context, self._due_at = context, LONG_AGO

    def step(self) -> float:
        settings, clock = self._context.settings, self._context.clock
        if settings.heartbeat_url and clock.monotonic() >= self._due_at and self._pipeline_works():
            sent, interval = send_heartbeat(settings.heartbeat_url), settings.heartbeat_seconds
            self._due_at = clock.monotonic() + (interval if sent else min(interval, _RETRY_SECONDS))
        return 1 if settings.heartbeat_url else self._context.poll_seconds

    def _pipeline_works(self) -> bool:
        with self._context.ledger.snapshot() as db:
            status = keyvalue.WATCHER_STATUS.get(db)
            alive = status and status.workers and self._context.clock.now() - status.at < _STALE_SECONDS
            return bool(alive and views.pipeline_works(db))


def send_heartbeat(url: str) -> bool:
    if reason := channels.call("GET", url):
        log("heartbeat_failed", f"The heartbeat did not reach {public_url(url)}: {reason}.", logging.WARNING)
    return not reason
