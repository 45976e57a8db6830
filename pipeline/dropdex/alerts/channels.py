"""Sends one notification to one channel: text to a chat or another service of Apprise, and JSON to a webhook."""

import hashlib
import hmac
from dataclasses import replace

import msgspec

from dropdex.alerts import chat_urls
from dropdex.config.proxies import direct_transport
from dropdex.config.settings import Channel
from dropdex.errors import Unavailable
from dropdex.model.results.reports import Alert
from dropdex.text.redaction import describe_error, public_url
from dropdex.version import __version__

TIMEOUT_SECONDS = 8
_JSON = {"content-type": "application/json"}


class NotDelivered(Unavailable):
    def __init__(self, channel: Channel, reason: str) -> None:
        super().__init__(
            "channel_failing",
            f"Alerts do not reach {public_url(channel.url)}: {reason}.",
            "Check its URL, and try it with `dropdex alerts test`. Notifications are kept until it works.",
        )


def key(channel: Channel) -> str:
    """Identifies a channel in the ledger. The URL is not stored, because it may hold a secret."""
    return hashlib.sha256(ascii((channel.url, channel.scopes, channel.severity)).encode()).hexdigest()[:16]


def send(channel: Channel, alert: Alert, event_id: str, secret: str | None) -> None:
    if url := chat_urls.apprise_url(channel):
        from dropdex.alerts import services  # Apprise is slow to import.

        reason = services.send(url, alert)
    elif chat_urls.is_teams_connector(channel.url):
        from dropdex.alerts import services

        reason = call("POST", channel.url, services.teams_card(alert), _JSON)
    else:
        reason = _post_json(channel, alert, event_id, secret)
    if reason:
        raise NotDelivered(channel, reason)


def send_test(channel: Channel, alert: Alert, secret: str | None) -> bool:
    """Send the alert, and close the incident that it opens. False if one stays open."""
    send(channel, alert, alert.id, secret)
    if (url := chat_urls.apprise_url(channel)) is None:
        return True
    from dropdex.alerts import services

    resolved = replace(alert, state="resolved", resolved_at=alert.opened_at)
    if services.closes_incidents(url) and (reason := services.send(url, resolved)):
        raise NotDelivered(channel, f"the test incident was opened but not closed, because {reason}")
    return not services.leaves_incidents_open(url)


def call(
    method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> str | None:
    """Make one request, and return why it failed, without quoting the URL."""
    import httpx

    headers = {"user-agent": f"dropdex/{__version__}", **(headers or {})}
    secure = url.lower().startswith("https")
    try:  # Streamed, so that the reply's body, however long or slow, is never waited for.
        with (
            httpx.Client(verify=secure, transport=direct_transport(url, verify=secure)) as client,
            client.stream(method, url, content=body, headers=headers, timeout=TIMEOUT_SECONDS) as reply,
        ):
            return None if reply.is_success else f"it answered HTTP {reply.status_code}"
    except httpx.TimeoutException:
        return f"it did not answer within {TIMEOUT_SECONDS} s"
    except (httpx.InvalidURL, UnicodeError):
        return "its URL is malformed"
    except httpx.HTTPError as error:
        return describe_error(error)


def _post_json(channel: Channel, alert: Alert, event_id: str, secret: str | None) -> str | None:
    body = msgspec.json.encode({**msgspec.to_builtins(alert), "event_id": event_id})
    headers = dict(_JSON)
    if secret := channel.secret or secret:
        headers["x-dropdex-signature"] = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return call("POST", channel.url, body, headers)
