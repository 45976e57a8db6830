"""Sends one notice to one channel: JSON to an http(s) URL, and text through Apprise to any other."""

import hashlib
import hmac
import re

import msgspec

from dropdex import __version__
from dropdex.errors import Unavailable
from dropdex.redaction import describe, printable, public_url
from dropdex.reports import Alert
from dropdex.settings import Channel

TIMEOUT_SECONDS = 8

# Characters that open markup, a link or a mention in some chat, each with a twin that opens nothing.
_TWINS = str.maketrans({"<": "‹", ">": "›", "[": "［", "]": "］", "*": "∗", "`": "'", "~": "∼", "|": "¦"})
_MENTION = re.compile(r"(?<!\w)@|@(?=everyone|here|channel|all|room)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


class NotDelivered(Unavailable):
    def __init__(self, channel: Channel, reason: str) -> None:
        super().__init__(
            "channel_failing",
            f"Alerts do not reach {public_url(channel.url)}: {reason}.",
            "Check its URL, and try it with `dropdex alerts test`. Notices wait until it works.",
        )


def key(channel: Channel) -> str:
    """Names a channel in the ledger, where its URL must not be."""
    return hashlib.sha256(ascii((channel.url, channel.scopes, channel.severity)).encode()).hexdigest()[:16]


def send(channel: Channel, alert: Alert, event_id: str, secret: str | None) -> None:
    if channel.url.lower().startswith(("http://", "https://")):
        _post(channel, msgspec.json.encode({**msgspec.to_builtins(alert), "event_id": event_id}), secret)
    else:
        _apprise(channel, alert)


def call(
    method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> str | None:
    """Make one request, and return why it failed, in words that hold nothing of the URL."""
    import httpx

    headers = {"user-agent": f"dropdex/{__version__}", **(headers or {})}
    secure = url.lower().startswith("https")
    try:  # Streamed, so that the reply's body, however long or slow, is never waited for.
        with httpx.stream(
            method, url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, verify=secure
        ) as reply:
            return None if reply.is_success else f"it answered HTTP {reply.status_code}"
    except httpx.TimeoutException:
        return f"it did not answer within {TIMEOUT_SECONDS} s"
    except (httpx.InvalidURL, UnicodeError):
        return "its URL is malformed"
    except httpx.HTTPError as error:
        return describe(error)


def plain(text: str) -> str:
    """The text in a form that no chat renders, links or takes as a mention. A zero-width space parts the rest."""
    return _MENTION.sub(lambda match: f"\u200b{match[0]}\u200b", printable(text).translate(_TWINS))


def _post(channel: Channel, body: bytes, secret: str | None) -> None:
    headers = {"content-type": "application/json"}
    if secret := channel.secret or secret:
        headers["x-dropdex-signature"] = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    if reason := call("POST", channel.url, body, headers):
        raise NotDelivered(channel, reason)


def _apprise(channel: Channel, alert: Alert) -> None:
    import apprise

    notifier = apprise.Apprise(asset=apprise.AppriseAsset(app_id="dropdex", async_mode=False))
    if not notifier.add(channel.url):
        raise NotDelivered(channel, "Apprise does not accept its URL")
    resolved = alert.state == "resolved"
    kinds = {"info": "info", "warning": "warning", "critical": "failure"}
    lines = [f"Resolved: {alert.message}"] if resolved else [alert.message, alert.remedy]
    if not notifier.notify(
        title=plain(
            f"dropdex {alert.project}: {alert.kind} {'resolved' if resolved else f'({alert.severity})'}"
        ),
        body="\n".join(map(plain, [*lines, f"Alert {alert.id}"])),
        notify_type=apprise.NotifyType("success" if resolved else kinds[alert.severity]),
        body_format=apprise.NotifyFormat.TEXT,
    ):
        raise NotDelivered(channel, "the service refused the message, or could not be reached")
