"""Decides when to notify a channel, by comparing the last notification sent with the alert's current state."""

import hashlib
from dataclasses import dataclass, replace

from dropdex.alerts.views import FILE_KINDS, ScopedAlert
from dropdex.model.backoff import backoff
from dropdex.model.results.reports import Alert

# A digest is sent when no file has been added for the first time, or at the latest after the second.
GATHER_SECONDS, MAX_GATHER_SECONDS = 1.5, 3
CALM_SECONDS = 900  # After this long without a notification, the back-off between digests starts again.
# An alert that has opened this often is reported as resolved only after it has stayed resolved this long.
FLAPS, STEADY_SECONDS = 3, 300


@dataclass(frozen=True)
class DeliveryState:
    """The last notification sent to a channel about one alert. The field names are stored."""

    closed: bool = True
    opening: int = 0
    newest: int = 0  # The id of the newest file that was files.
    at: float = 0
    streak: int = 0  # Notifications in close succession.
    serial: int = 0


@dataclass(frozen=True)
class Notification:
    alert: Alert
    event_id: str  # The same when a delivery is tried again, so that a receiver can drop repeats.
    state_after: DeliveryState  # To be stored once it is delivered.


def next_notification(
    view: ScopedAlert, last: DeliveryState, now: float, repeat_seconds: float, *, flush: bool = False
) -> Notification | None:
    """The next notification, if one is due. With `flush`, digests do not wait: the process is about to exit."""
    alert, row, files = view.alert, view.row, view.files
    is_file_alert = alert.kind in FILE_KINDS
    new_files = is_file_alert and files.newest > last.newest
    streak = last.streak if now - last.at < CALM_SECONDS else 0
    gap = 0 if flush or not streak else backoff(streak, first=5, limit=CALM_SECONDS)
    if alert.resolved_at and not last.closed:
        due = row.openings < FLAPS or now - alert.resolved_at.timestamp() >= STEADY_SECONDS
    elif last.closed:
        # An alert that was resolved before it could be sent is still sent: first as open, then as resolved.
        unsent = new_files if is_file_alert else row.openings > last.opening
        gathered = now - files.added_at >= GATHER_SECONDS or now - row.opened_at >= MAX_GATHER_SECONDS
        due = unsent and alert.state != "acknowledged" and (flush or gathered or not is_file_alert)
        alert = replace(alert, state="open", resolved_at=None)
    else:
        repeats = alert.severity != "info" and now - last.at >= repeat_seconds
        due = alert.state == "open" and (repeats or (new_files and now - last.at >= gap))
    if not due:
        return None
    closed = alert.state == "resolved"
    after = DeliveryState(
        closed, row.openings, max(last.newest, files.newest), now, streak + (not closed), last.serial + 1
    )
    key = f"{alert.id} {after.serial} {alert.state} {after.newest if is_file_alert else 0}"
    return Notification(alert, hashlib.sha256(key.encode()).hexdigest()[:16], after)
