"""Sends alerts to the log and to each channel. Each channel has its own thread, so a slow one delays no other."""

import logging
import threading
import time
import uuid
from collections.abc import Callable

from dropdex.alerts import channels, outbox, views
from dropdex.config.logs import log
from dropdex.config.settings import Channel, Settings
from dropdex.errors import Problem
from dropdex.ledger import Ledger
from dropdex.model.backoff import backoff
from dropdex.model.results.reports import Alert, to_datetime
from dropdex.text.redaction import public_url
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.runtime.loop import Loop

_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "critical": logging.ERROR}
_FLUSH_ATTEMPTS = 3
_UNRECORDED_SECONDS = 10  # After this long, an alert that the ledger does not take is sent without it.


class Notifier:
    def __init__(self, context: WatcherContext, add_loop: Callable[[Loop], None]) -> None:
        self._context, self._add_loop = context, add_loop
        self._settings: Settings | None = None
        self._senders: dict[str, _ChannelSender] = {}
        self._logged: dict[str, Alert] = {}
        self._unrecorded_sent_at = LONG_AGO

    def step(self) -> float:
        context = self._context
        self._send_unrecorded()
        if (settings := context.settings) is not self._settings:
            outbox.register(context.ledger, settings, context.clock.now())
            self._settings = settings
        for key in {channels.key(channel) for channel in settings.channels} - self._senders.keys():
            self._senders[key] = _ChannelSender(context, key)
            self._add_loop(Loop(f"alert channel {key[:4]}", self._senders[key].step))
        self._log_changes()
        return context.poll_seconds

    def finish(self) -> None:
        """After the watcher has stopped, wait for deliveries in progress, so that `flush` repeats none."""
        for sender in list(self._senders.values()):
            sender.sending.acquire(timeout=channels.TIMEOUT_SECONDS)
        with self._context.alert_on_error("notifier"):
            self._log_changes()  # The checks end just before the watcher does.

    def _send_unrecorded(self) -> None:
        settings, fault = self._context.settings, self._context.unrecorded
        if not fault or fault.last_at - fault.first_at < _UNRECORDED_SECONDS:
            return
        if fault.last_at - self._unrecorded_sent_at >= settings.alerts.repeat_hours * 3_600:
            self._unrecorded_sent_at = fault.last_at
            send_without_ledger(settings, fault.problem)

    def _log_changes(self) -> None:
        with self._context.ledger.snapshot() as db:
            current = {alert.id: alert for alert in views.current(db, "", None)}
        for id, alert in current.items():
            was = self._logged.get(id)
            if was is None or (alert.severity != "critical" and _has_news(alert, was)):
                text = f"{alert.kind}: {alert.message} {alert.remedy}"
                log("alert_opened", text, _LEVELS[alert.severity], alert=id, kind=alert.kind)
        for id in self._logged.keys() - current.keys():
            kind = self._logged[id].kind
            log("alert_resolved", f"{kind} is resolved.", alert=id, kind=kind)
        self._logged = current


def _has_news(alert: Alert, was: Alert) -> bool:
    """A file has joined it, or the same files have a new message, as after a wrong password."""
    paths, before = set(alert.paths), set(was.paths)
    return not paths <= before or (paths == before and alert.message != was.message)


class _ChannelSender:
    def __init__(self, context: WatcherContext, key: str) -> None:
        self._context, self._key, self._failures = context, key, 0
        self.sending = threading.Lock()

    def step(self) -> float:
        context, settings = self._context, self._context.settings
        channel = next((channel for channel in settings.channels if channels.key(channel) == self._key), None)
        with self.sending:
            delivered = channel is None or outbox.deliver(
                context.ledger, settings, channel, context.clock.now
            )
        self._failures = 0 if delivered else self._failures + 1
        if channel and self._failures == 3:
            message = f"Alerts do not reach {public_url(channel.url)}; dropdex keeps trying."
            log("channel_failing", message, logging.ERROR)
        return max(min(1, context.poll_seconds / 2), backoff(self._failures + 1))


def send_without_ledger(settings: Settings, problem: Problem) -> None:
    """Send one critical alert to every channel, once. It is for a fault that leaves no ledger to record it in."""
    id, now = uuid.uuid4().hex[:8], to_datetime(time.time())
    alert = Alert(
        id, problem.code, "open", "critical", settings.name, [], 0, problem.message, problem.remedy, now, None
    )
    for channel in settings.channels:
        try:
            channels.send(channel, alert, id, settings.alerts.secret)
        except channels.NotDelivered as error:
            log(error.problem.code, error.problem.message, logging.ERROR)


def flush(ledger: Ledger, settings: Settings) -> None:
    """Deliver every pending notification before the process exits. What fails is left for the next run."""

    def deliver(channel: Channel) -> None:
        for failures in range(_FLUSH_ATTEMPTS):
            time.sleep(backoff(failures) if failures else 0)
            if outbox.deliver(ledger, settings, channel, time.time, flush=True):
                return
        message = f"Alerts did not reach {public_url(channel.url)}; the next run tries again."
        log("channel_failing", message, logging.ERROR)

    outbox.register(ledger, settings, time.time())
    distinct = {channels.key(channel): channel for channel in settings.channels}
    threads = [
        threading.Thread(target=deliver, args=(channel,), daemon=True) for channel in distinct.values()
    ]
    deadline = time.monotonic() + _FLUSH_ATTEMPTS * channels.TIMEOUT_SECONDS + 5
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
