"""Delivers what one channel is owed. A notice is recorded after it is sent, so it comes at least once."""

import time
from dataclasses import replace

import msgspec

from dropdex.alerts import channels, wording
from dropdex.alerts.policy import Heard, Notice, owed
from dropdex.errors import Problem
from dropdex.ledger import Db, Ledger, alerts, notes
from dropdex.ledger.notes import ChannelHealth
from dropdex.scopes import parse_scopes
from dropdex.settings import Channel, Settings

_FAILURES_TO_SHOW = 3


def register(ledger: Ledger, settings: Settings, now: float) -> None:
    """Note when each channel was first configured, and forget those that no longer are."""
    with ledger.transaction() as db:
        known = notes.CHANNELS.get(db) or {}
        keys = map(channels.key, settings.channels)
        notes.CHANNELS.set(db, {key: known.get(key, ChannelHealth(now)) for key in keys})


def deliver(ledger: Ledger, settings: Settings, channel: Channel, *, flush: bool = False) -> bool:
    """Send all that is due, oldest first. False if the channel failed."""
    key = channels.key(channel)
    while True:
        with ledger.snapshot() as db:
            notices = _due(
                db, settings, channel, key, flush or time.time() < (notes.FLUSH_UNTIL.get(db) or 0)
            )
            failing = (notes.CHANNELS.get(db) or {}).get(key, ChannelHealth(0)).failures
        if not notices:
            if failing:  # What it failed on is no longer owed, so nothing else would ever clear it.
                with ledger.transaction() as db:
                    _set_health(db, key, None)
            return True
        # One notice that a service rejects must not keep the others from it.
        failures = [_send(ledger, settings, channel, key, notice) for notice in notices]
        problem = next(filter(None, failures), None)
        with ledger.transaction() as db:
            _set_health(db, key, problem)
        if problem:
            return False


def owes(ledger: Ledger, settings: Settings) -> bool:
    """Whether a channel that the watcher serves, and that works, has yet to hear something."""
    with ledger.snapshot() as db:
        known = notes.CHANNELS.get(db) or {}
        keyed = [(channel, channels.key(channel)) for channel in settings.channels]
        return any(
            key in known and not known[key].failures and _due(db, settings, c, key, True) for c, key in keyed
        )


def _due(db: Db, settings: Settings, channel: Channel, key: str, flush: bool) -> list[Notice]:
    now = time.time()
    health = (notes.CHANNELS.get(db) or {}).get(key, ChannelHealth(now))
    rows = alerts.unsettled(db, key, health.since)
    wanted = wording.SEVERITIES[wording.SEVERITIES.index(channel.severity) :]
    rows = [row for row in rows if wording.severity(row.kind) in wanted]
    notices = []
    heard = {row.id: msgspec.json.decode(alerts.heard(db, row.id, key) or "{}", type=Heard) for row in rows}
    told = {id for id, last in heard.items() if not last.closed}
    for view in wording.views(db, rows, settings.name, parse_scopes(channel.scopes), told):
        notices.append(owed(view, heard[view.row.id], now, settings.alerts.repeat_hours * 3600, flush=flush))
    return [notice for notice in notices if notice]


def _send(ledger: Ledger, settings: Settings, channel: Channel, key: str, notice: Notice) -> Problem | None:
    try:
        channels.send(channel, notice.alert, notice.event_id, settings.alerts.secret)
    except channels.NotDelivered as error:
        return error.problem
    with ledger.transaction() as db:
        alerts.set_heard(db, notice.alert.id, key, notice.heard)
    return None


def _set_health(db: Db, key: str, problem: Problem | None) -> None:
    known = notes.CHANNELS.get(db) or {}
    if health := known.get(key):
        failures = health.failures + 1 if problem else 0
        known[key] = replace(
            health, failures=failures, problem=problem if failures >= _FAILURES_TO_SHOW else None
        )
        notes.CHANNELS.set(db, known)
