"""Recognises the webhook URLs that Slack, Discord, Teams and Google Chat give their users.

Apprise is not asked: it claims the URLs of many other services, and some by a part of the host name.
"""

import re
from urllib.parse import parse_qsl, urlencode

from dropdex.config.settings import Channel

_SLACK = re.compile(r"https://(hooks\.slack(?:-gov)?\.com)(?::443)?(/[^#]*)", re.IGNORECASE)
_DISCORD = re.compile(
    r"https://(?:(?:canary|ptb|www)\.)?discord(?:app)?\.com(?::443)?/api(?:/v\d+)?/webhooks/"
    r"(\d+/[\w-]+)[^?#]*\??([^#]*)",
    re.IGNORECASE,
)
_GOOGLE_CHAT = re.compile(r"https://(chat\.googleapis\.com)(?::443)?(/v1/spaces/[^#]*)", re.IGNORECASE)
_WORKFLOW = re.compile(
    r"https://[\w.-]+\.(?:logic\.azure\.(?:com|us|cn)|appsplatform\.us"
    r"|powerplatform\.(?:com|microsoft\.us|partner\.microsoftonline\.cn))(?::443)?"
    r"/(?:[\w/]+/)?workflows/[\w-]+/triggers/manual/paths/invoke[^#]*",
    re.IGNORECASE,
)
_TEAMS_CONNECTOR = re.compile(
    r"https://(?:[\w.-]+\.webhook|outlook)\.office(?:365)?\.(?:com|us)(?::443)?/webhook(?:b2)?/",
    re.IGNORECASE,
)


def apprise_url(channel: Channel) -> str | None:
    """The URL to give to Apprise, or None if we post to the channel ourselves."""
    url = channel.url
    if not url.lower().startswith(("http://", "https://")):
        return url
    if match := _SLACK.match(url) or _GOOGLE_CHAT.match(url):
        return f"https://{match[1]}{match[2]}"
    if match := _DISCORD.match(url):
        query = [("thread" if name == "thread_id" else name, value) for name, value in parse_qsl(match[2])]
        return f"discord://{match[1]}/?{urlencode(query)}".removesuffix("?")
    # A user's own flow has the same form of URL as a Teams workflow. Only the former can check a signature.
    if (match := _WORKFLOW.match(url)) and not channel.secret:
        return match[0]
    return None


def is_teams_connector(url: str) -> bool:
    """The older kind of Teams webhook, which Apprise does not support."""
    return bool(_TEAMS_CONNECTOR.match(url))
