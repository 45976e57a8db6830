"""The one meaning of a pattern, for `ignore` and for `[[files]]`."""

import fnmatch
import re
import unicodedata
from functools import cache

from dropdex.scopes import lineage


def matches(pattern: str, path: str) -> bool:
    """Whether the pattern names the file or a folder above it, in any letter case.

    With no slash it is tried against each name in the path; with one, against the path from knowledge/.
    """
    anchored, match = _compile(pattern)
    return any(map(match.match, lineage(path) if anchored else path.split("/")))


@cache
def _compile(pattern: str) -> tuple[bool, re.Pattern[str]]:
    pattern = unicodedata.normalize("NFC", pattern).rstrip("/")
    # `**/` may stand for no folder at all.
    forms = {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}
    return "/" in pattern, re.compile("|".join(map(fnmatch.translate, forms)), re.IGNORECASE)
