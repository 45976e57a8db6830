"""Tells people: the console, each channel from a thread of its own, and the heartbeat."""

import logging
import threading
import time

from dropdex.alerts import channels, outbox, wording
from dropdex.ledger import Ledger
from dropdex.logs import log
from dropdex.redaction import public_url
from dropdex.reports import Alert
from dropdex.settings import Channel, Settings
from dropdex_workers.roster import backoff
from dropdex_workers.run import Run

_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "critical": logging.ERROR}
_FLUSH_TRIES = 3


class Courier:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._settings: Settings | None = None
        self._threads: dict[str, threading.Thread] = {}
        self._shown: dict[str, Alert] = {}
        self._beat_at = 0.0

    def step(self) -> None:
        if (settings := self._run.settings()) is not self._settings:
            outbox.register(self._run.ledger, settings, time.time())
            self._settings = settings
        for key in {channels.key(channel) for channel in settings.channels} - self._threads.keys():
            self._threads[key] = self._run.loop(f"courier {key[:4]}", _Route(self._run, key).step)
        self.show()
        self._run.stopping.wait(1)

    def show(self) -> None:
        with self._run.ledger.snapshot() as db:
            current = {alert.id: alert for alert in wording.current(db, "", None)}
        for id, alert in current.items():
            was = self._shown.get(id)
            if was is None or (alert.severity != "critical" and not set(alert.paths) <= set(was.paths)):
                text = f"{alert.kind}: {alert.message} {alert.remedy}"
                log("alert_opened", text, _LEVELS[alert.severity], alert=id, kind=alert.kind)
        for id in self._shown.keys() - current.keys():
            log("alert_resolved", f"{self._shown[id].kind} is resolved.", alert=id, kind=self._shown[id].kind)
        self._shown = current

    def finish(self) -> None:
        """Once the run has stopped: let deliveries under way end, so that a flush repeats none."""
        for thread in self._threads.values():
            thread.join(channels.TIMEOUT_SECONDS)

    def beat(self, works: bool) -> None:
        """The step of the heartbeat's thread."""
        settings = self._run.settings()
        if settings.heartbeat_url and works and time.time() >= self._beat_at:
            called = heartbeat(settings.heartbeat_url)
            self._beat_at = time.time() + (
                settings.heartbeat_seconds if called else min(10, settings.heartbeat_seconds)
            )


class _Route:
    def __init__(self, run: Run, key: str) -> None:
        self._run, self._key, self._failures = run, key, 0

    def step(self) -> None:
        settings = self._run.settings()
        channel = next((channel for channel in settings.channels if channels.key(channel) == self._key), None)
        delivered = channel is None or outbox.deliver(self._run.ledger, settings, channel)
        self._failures = 0 if delivered else self._failures + 1
        if channel and self._failures == 3:
            log(
                "channel_failing", f"Alerts do not reach {public_url(channel.url)}; trying on.", logging.ERROR
            )
        self._run.stopping.wait(max(0.5, backoff(self._failures + 1)))


def heartbeat(url: str) -> bool:
    if reason := channels.call("GET", url):
        log("heartbeat_failed", f"The heartbeat did not reach {public_url(url)}: {reason}.", logging.WARNING)
    return not reason


def flush(ledger: Ledger, settings: Settings) -> None:
    """Deliver all that is owed before the process exits. What cannot be waits for the next run."""

    def deliver(channel: Channel) -> None:
        for tries in range(1, _FLUSH_TRIES + 1):
            if outbox.deliver(ledger, settings, channel, flush=True):
                return
            time.sleep(backoff(tries) if tries < _FLUSH_TRIES else 0)
        log(
            "channel_failing",
            f"Alerts did not reach {public_url(channel.url)}; the next run tries again.",
            logging.ERROR,
        )

    outbox.register(ledger, settings, time.time())
    distinct = {channels.key(channel): channel for channel in settings.channels}
    threads = [
        threading.Thread(target=deliver, args=(channel,), daemon=True) for channel in distinct.values()
    ]
    deadline = time.monotonic() + _FLUSH_TRIES * channels.TIMEOUT_SECONDS + 5
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
