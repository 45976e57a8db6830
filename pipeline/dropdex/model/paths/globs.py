"""Glob matching, for `ignore` and for `[[files]]`."""

import fnmatch
import re
import unicodedata
from functools import cache

from dropdex.model.paths.scopes import ancestors

# A whole segment `**/`, a run of stars, a set in brackets, or one character.
_TOKEN = re.compile(r"(?P<folders>(?<![^/])\*{2,}/)|(?P<stars>\*+)|\[!?+\]?+[^\]]*\]|.", re.DOTALL)
_SEGMENT_START = "(?<![^/])"


def matches(pattern: str, path: str) -> bool:
    """Whether the pattern matches the file or one of its parent folders, ignoring case.

    A pattern with no slash is matched against each name in the path, others against the path from knowledge/.
    """
    anchored, match = _compile(pattern)
    return any(map(match.fullmatch, ancestors(path) if anchored else path.split("/")))


def depends_on(pattern: str, folder: str) -> bool:
    """Whether the folder's path may decide if the pattern matches something inside it."""
    anchored, _ = _compile(pattern)
    if not anchored:
        return matches(pattern, folder)
    fixed = re.split(r"[*?[]", unicodedata.normalize("NFC", pattern).strip("/"))[0]
    return bool(re.match(re.escape(fixed[: len(folder) + 1]), f"{folder}/", re.IGNORECASE))


@cache
def _compile(pattern: str) -> tuple[bool, re.Pattern[str]]:
    pattern = unicodedata.normalize("NFC", pattern).rstrip("/")
    parts = [""]  # What lies between the stars. Each matches a fixed number of characters.
    for token in _TOKEN.finditer(pattern.lstrip("/")):
        if token.lastgroup:
            # `**/` is a star that ends where a segment starts, so it also matches zero folders.
            parts.append(_SEGMENT_START if token["folders"] else "")
        else:
            parts[-1] += fnmatch.translate(token[0]).removesuffix(r"\Z")
    # The earliest match of a middle part is always good enough. Atomic groups keep it, so nothing backtracks.
    middle = "".join(f"(?>.*?{part})" for part in parts[1:-1])
    last = f".*{parts[-1]}" if len(parts) > 1 else ""
    return "/" in pattern, re.compile(parts[0] + middle + last, re.IGNORECASE | re.DOTALL)
