"""When a channel is owed a notice: the difference between an alert and what the channel last heard of it."""

import hashlib
from dataclasses import dataclass, replace

from dropdex.alerts.wording import FILE_KINDS, View
from dropdex.reports import Alert

GATHER_SECONDS = 1.5  # A digest waits until no file has joined it for this long,
GATHER_AT_MOST = 3  # but no longer than this after it opened.
CALM_SECONDS = 900  # After this long without a notice, the next is prompt again.
FLAPS = 3  # From this opening on, an alert is called resolved only once it has stayed so
STEADY_SECONDS = 300  # for this long. Until then the channel rightly takes it as open.


@dataclass(frozen=True)
class Heard:
    """What a channel last heard of one alert."""

    closed: bool = True
    opening: int = 0
    newest: int = 0  # The last file that it heard of.
    at: float = 0
    streak: int = 0  # Notices in close succession.
    serial: int = 0


@dataclass(frozen=True)
class Notice:
    alert: Alert
    event_id: str  # The same when a delivery is tried again, so that a receiver can drop repeats.
    heard: Heard  # What the channel will have heard.


def owed(
    view: View, heard: Heard, now: float, repeat_seconds: float, *, flush: bool = False
) -> Notice | None:
    """The next notice, if one is due. `flush` waits for nothing more to gather: the process is about to exit."""
    alert, row, named = view.alert, view.row, view.named
    of_files = alert.kind in FILE_KINDS
    new_files = of_files and named.newest > heard.newest
    streak = heard.streak if now - heard.at < CALM_SECONDS else 0
    gap = 0 if flush or not streak else min(2.5 * 2**streak, CALM_SECONDS)
    if alert.resolved_at and not heard.closed:
        due = row.openings < FLAPS or now - alert.resolved_at.timestamp() >= STEADY_SECONDS
    elif heard.closed:
        # Even what has ended meanwhile is told: first as open, then as resolved.
        unheard = new_files if of_files else row.openings > heard.opening
        gathered = now - named.added_at >= GATHER_SECONDS or now - row.opened_at >= GATHER_AT_MOST
        due = unheard and alert.state != "acknowledged" and (flush or gathered or not of_files)
        alert = replace(alert, state="open", resolved_at=None)
    else:
        repeats = alert.severity != "info" and now - heard.at >= repeat_seconds
        due = alert.state == "open" and (repeats or (new_files and now - heard.at >= gap))
    if not due:
        return None
    closed = alert.state == "resolved"
    after = Heard(
        closed, row.openings, max(heard.newest, named.newest), now, streak + (not closed), heard.serial + 1
    )
    key = f"{alert.id} {after.serial} {alert.state} {after.newest if of_files else 0}"
    return Notice(alert, hashlib.sha256(key.encode()).hexdigest()[:16], after)
