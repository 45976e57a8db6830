"""Sends an alert through Apprise, in the form that each service shows literally and can close."""

import html
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apprise
import requests
from apprise import NotifyFormat
from apprise.plugins import jira, opsgenie, url_to_dict
from apprise.utils.parse import parse_urls
from apprise.utils.templates import TemplateType, apply_template

from dropdex.alerts import wording
from dropdex.model.results.reports import Alert

# For each incident service: Apprise's argument that identifies an incident, and its action that closes one.
_INCIDENTS = {
    "firehydrant": ("dedup", "resolve"),
    "goalert": ("dedup", "close"),
    "ilert": ("dedup", "resolve"),
    "incidentio": ("dedup", "resolve"),
    "jira": ("alias", "close"),
    "opsgenie": ("alias", "close"),
    "opsimate": ("dedup", "resolve"),
    "pagerduty": ("dedup", "resolve"),
    "pagertree": ("thirdparty", "resolve"),
    "signl4": ("external_id", "resolve"),
    "splunk": ("entity_id", "recovery"),
    "squadcast": ("dedup", "resolve"),
}
_ALIAS_APIS = {"jira": jira.JIRA_API_LOOKUP, "opsgenie": opsgenie.OPSGENIE_API_LOOKUP}
_SYNONYMS = {
    "fluxers": "fluxer",
    "goalerts": "goalert",
    "mailtos": "mailto",
    "mmosts": "mmost",
    "opsimates": "opsimate",
    "revolts": "revolt",
    "rockets": "rocket",
    "stoat": "revolt",
    "stoats": "revolt",
    "telegram": "tgram",
    "victorops": "splunk",
    "workflows": "workflow",
}
# These render Markdown, whichever format Apprise is told that the text has.
_CODE_BLOCK = {"discord", "fluxer", "gchat", "guilded", "mmost", "revolt", "rocket", "ryver"}
_CODE_BLOCK |= {"twist", "webex", "wxteams", "zulip"}
# Apprise's own card has a TextBlock, which renders Markdown. Ours has TextRuns, which do not.
_TEAMS_CARD = Path(__file__).with_name("teams_card.json")
_BAD_URL = "Apprise does not accept its URL"
_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}


def send(url: str, alert: Alert) -> str | None:
    """Returns why the alert was not delivered."""
    parsed = _parse(url)
    reasons = [_send(options, alert) for options in parsed] if parsed else [_BAD_URL]
    return next(filter(None, reasons), None)


def closes_incidents(url: str) -> bool:
    return any(_name(options) in _INCIDENTS for options in _parse(url))


def leaves_incidents_open(url: str) -> bool:
    """Whether the service opens incidents that Apprise has no way to close."""
    return any(
        _name(options) in ("spike", "xmatters") or (_name(options) == "betterstack" and not options["host"])
        for options in _parse(url)
    )


def teams_card(alert: Alert) -> bytes:
    card: str = apply_template(_TEAMS_CARD.read_text(), app_mode=TemplateType.JSON, **_card_tokens(alert))
    return card.encode()


def _parse(url: str) -> list[dict[str, Any]]:
    """Apprise takes several URLs in one string."""
    parsed = [url_to_dict(each) for each in parse_urls(url)]  # type: ignore[no-untyped-call]
    return parsed if all(parsed) else []


def _name(options: dict[str, Any]) -> str:
    scheme: str = options["schema"]
    return _SYNONYMS.get(scheme, scheme)


def _send(options: dict[str, Any], alert: Alert) -> str | None:
    name, resolved = _name(options), alert.state == "resolved"
    options = options | _overrides(name, options, alert)
    asset = apprise.AppriseAsset(app_id="dropdex", async_mode=False)
    service: Any = apprise.Apprise.instantiate(options, asset=asset)
    if service is None:
        return _BAD_URL
    if resolved and name in _ALIAS_APIS:
        delivered = _close_by_alias(service, _ALIAS_APIS[name][service.region_name])
    else:
        literal = name in (*_INCIDENTS, "mailto", "slack") and not options.get("template")
        title, body, body_format = _content(name, wording.text(alert), service, literal=literal)
        kind = apprise.NotifyType("success" if resolved else _TYPES[alert.severity])
        notifier = apprise.Apprise(service, asset=asset)
        delivered = bool(notifier.notify(body, title, kind, body_format))
    return None if delivered else "the service refused the message, or could not be reached"


def _overrides(name: str, options: dict[str, Any], alert: Alert) -> dict[str, Any]:
    if name in _INCIDENTS:
        argument, close = _INCIDENTS[name]
        # A key in the URL is only a prefix. If alerts shared it, the first to be resolved would close them all.
        prefix = (options.get(argument) or "").strip("/") or "dropdex"
        overrides: dict[str, Any] = {argument: f"{prefix}-{alert.id}"}
        if name in _ALIAS_APIS:
            # By default Apprise drops an info alert, and sends a request for each responder, which the
            # service would discard as duplicates.
            overrides |= {"action": "new", "batch": True}
        if alert.state == "resolved":
            overrides |= {"action": close} | ({"status": None} if name == "signl4" else {})
        return overrides
    if name == "workflow" and not options.get("template"):
        return {"template": str(_TEAMS_CARD), "tokens": _card_tokens(alert)}
    if name == "slack":  # Only in blocks does Slack have a type of text in which it looks for no markup.
        return {"use_blocks": True, "format": "text"}
    # For an embed, Apprise turns "@word" into a ping.
    if name in ("discord", "fluxer", "fluxers", "guilded"):
        return {"format": "text"}
    return {"format": "html"} if name == "tgram" else {}


def _content(
    name: str, text: wording.Text, service: Any, *, literal: bool
) -> tuple[str, str, NotifyFormat | None]:
    """The title, the body and their format. Apprise escapes plain text for a Markdown service."""
    room = service.body_maxlen - len(text.title) - 2
    if name in _CODE_BLOCK:
        return "", wording.code_block(text, service.body_maxlen), None
    if name == "tgram":  # Outside <pre>, Telegram links names, domains and commands.
        escaped = html.escape(f"{text.title}\n{text.body(room)}", quote=False)
        return "", f"<pre>{escaped}</pre>", None
    if name == "slack":  # Its limit applies after Apprise has escaped &, < and >.
        room -= 4 * len(re.findall("[&<>]", text.body(room)))
    title, body = text.title, text.body(max(room, 500) if literal else None)
    if not literal:
        title, body = wording.plain(title), wording.plain(body)
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.HTML:
        # Apprise would make every space a no-break space, and a pasted command would fail.
        return title, html.escape(body).replace("\n", "<br/>"), NotifyFormat.HTML
    return title, body, NotifyFormat.TEXT


def _card_tokens(alert: Alert) -> dict[str, str]:
    """Teams would evaluate {{DATE(…)}} and {{TIME(…)}}, even in a TextRun."""
    parts = asdict(wording.text(alert))
    return {part: re.sub(r"\{\{(?=DATE|TIME)", "{\u200b{", line) for part, line in parts.items()}


def _close_by_alias(service: Any, api: str) -> bool:
    """Apprise's own "close" needs a request id from its cache, and without one reports success and sends nothing."""
    url = f"{api}/{quote(service.alias, safe='')}/close"
    delivered, _ = service._fetch(requests.post, url, {"source": "dropdex"}, {"identifierType": "alias"})
    return bool(delivered)
