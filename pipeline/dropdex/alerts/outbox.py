"""Delivers a channel's notifications. Each is recorded after it is sent, so it arrives at least once."""

import time
from collections.abc import Callable
from dataclasses import replace

import msgspec

from dropdex.alerts import channels, views
from dropdex.alerts.policy import DeliveryState, Notification, next_notification
from dropdex.config.settings import Channel, Settings
from dropdex.errors import Problem
from dropdex.ledger import Db, Ledger, alerts, keyvalue
from dropdex.ledger.keyvalue import ChannelHealth
from dropdex.model.paths.scopes import parse_scopes

_FAILURES_TO_SHOW = 3


def register(ledger: Ledger, settings: Settings, now: float) -> None:
    """Note when each channel was first configured, and forget those that no longer are."""
    with ledger.transaction() as db:
        known = keyvalue.CHANNELS.get(db) or {}
        keys = map(channels.key, settings.channels)
        keyvalue.CHANNELS.set(db, {key: known.get(key, ChannelHealth(now)) for key in keys})


def deliver(
    ledger: Ledger, settings: Settings, channel: Channel, now: Callable[[], float], *, flush: bool = False
) -> bool:
    """Send all that is due, oldest first. False if the channel failed."""
    key = channels.key(channel)
    while True:
        with ledger.snapshot() as db:
            notifications = _due(
                db, settings, channel, key, now(), flush or now() < (keyvalue.FLUSH_UNTIL.get(db) or 0)
            )
            failing = (keyvalue.CHANNELS.get(db) or {}).get(key, ChannelHealth(0)).failures
        if not notifications:
            if failing:  # The failed notification is no longer due, so nothing else would clear this.
                with ledger.transaction() as db:
                    _set_health(db, key, None)
            return True
        # One notification that a service rejects must not block the others.
        failures = [_send(ledger, settings, channel, key, notification) for notification in notifications]
        problem = next(filter(None, failures), None)
        with ledger.transaction() as db:
            _set_health(db, key, problem)
        if problem:
            return False


def has_undelivered(ledger: Ledger, settings: Settings) -> bool:
    """Whether a channel that the watcher serves, and that works, has a notification due."""
    with ledger.snapshot() as db:
        known = keyvalue.CHANNELS.get(db) or {}
        keyed = [(channel, channels.key(channel)) for channel in settings.channels]
        return any(
            key in known and not known[key].failures and _due(db, settings, c, key, time.time(), True)
            for c, key in keyed
        )


def _due(
    db: Db, settings: Settings, channel: Channel, key: str, now: float, flush: bool
) -> list[Notification]:
    health = (keyvalue.CHANNELS.get(db) or {}).get(key, ChannelHealth(now))
    rows = alerts.undelivered(db, key, health.since)
    wanted = views.SEVERITIES[views.SEVERITIES.index(channel.severity) :]
    rows = [row for row in rows if views.severity(row.kind) in wanted]
    notifications = []
    states = {
        row.id: msgspec.json.decode(alerts.delivery_state(db, row.id, key) or "{}", type=DeliveryState)
        for row in rows
    }
    told = {id for id, last in states.items() if not last.closed}
    for view in views.views(db, rows, settings.name, parse_scopes(channel.scopes), told):
        notifications.append(
            next_notification(
                view, states[view.row.id], now, settings.alerts.repeat_hours * 3600, flush=flush
            )
        )
    return [notification for notification in notifications if notification]


def _send(
    ledger: Ledger, settings: Settings, channel: Channel, key: str, notification: Notification
) -> Problem | None:
    try:
        channels.send(channel, notification.alert, notification.event_id, settings.alerts.secret)
    except channels.NotDelivered as error:
        return error.problem
    with ledger.transaction() as db:
        alerts.set_delivery_state(db, notification.alert.id, key, notification.state_after)
    return None


def _set_health(db: Db, key: str, problem: Problem | None) -> None:
    known = keyvalue.CHANNELS.get(db) or {}
    if health := known.get(key):
        failures = health.failures + 1 if problem else 0
        known[key] = replace(
            health, failures=failures, problem=problem if failures >= _FAILURES_TO_SHOW else None
        )
        keyvalue.CHANNELS.set(db, known)
