"""Keeps secrets and control characters out of what people read."""

import re
from urllib.parse import urlsplit

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://[^\s'\"<>]*[^\s'\"<>.,:;)]", re.IGNORECASE)
# C0 and C1 controls, line separators, overrides of writing direction, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def public_url(url: str) -> str:
    """Scheme, host and port. Tokens sit in every other part, and for Apprise's schemes in the host too."""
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
    """Somebody else's message, such as a library's error, with each URL cut down to its public part."""
    return _URL.sub(lambda match: public_url(match[0]), text)


def describe(error: BaseException) -> str:
    return scrub(str(error).strip().rstrip(".") or type(error).__name__)[:300]


def printable(text: str, keep: str = "") -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or end a header."""
    return _CONTROL.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
