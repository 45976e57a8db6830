"""Removes secrets and control characters from messages and logs."""

import re
from urllib.parse import urlsplit

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://[^\s'\"<>]*[^\s'\"<>.,:;)]", re.IGNORECASE)
DIRECTION_MARKS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# C0 and C1 controls, line separators, overrides of writing direction, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def public_url(url: str) -> str:
    """Keep only scheme, host and port. Other parts may hold tokens, and so may the host of an Apprise URL."""
    scheme = url.partition("://")[0].lower()
    try:
        parts = urlsplit(url)
        # An unescaped slash in a password puts the password where the host should be.
        if scheme in ("http", "https", "redis", "rediss") and url.count("@") == parts.netloc.count("@"):
            return f"{scheme}://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    return f"{scheme}://…"


def scrub(text: str) -> str:
    """Redact every URL in an external message, such as a library's error."""
    return _URL.sub(lambda match: public_url(match[0]), text)


def describe_error(error: BaseException) -> str:
    return scrub(str(error).strip().rstrip(".") or type(error).__name__)[:300]


def printable(text: str, keep: str = "") -> str:
    """Escape control characters, so that the text cannot control a terminal or end an HTTP header."""
    return _CONTROL.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)
