"""What a document's properties say: whether its title is a real one, and whether it is outdated."""

import re
from collections.abc import Iterable

from dropdex.text.vocabulary import is_default_title

_OUTDATED = r"draft|super[sc]eded|deprecated|archived|obsolete"
_STATUS_KEYS = re.compile(r"(?:doc|document|content|page|publication)?(?:status|state)|lifecycle")
_STATUS = re.compile(rf"(?<!not )(?<!non-)(?<!no longer )\b(?:{_OUTDATED})\b")
_FLAG_KEYS = re.compile(rf"(?:is)?(?:{_OUTDATED})(?:by|on|at|in|since)?|replacedby|obsoletedby")
_TAG = re.compile(rf"(?:^|,) ?(?:{_OUTDATED}) ?(?:,|$)")
_NO = frozenset(("false", "no", "off", "0", "none", "null", "nil", "n/a", "never", "~", "-", "[]", ""))


def title_of(own: str | None, path: str) -> str:
    """The document's own title, unless a program wrote it as a default. Otherwise the file's name."""
    return own if own and not is_default_title(own) else path.rpartition("/")[2]


def is_outdated(metadata: Iterable[tuple[str, str]]) -> bool:
    return any(_says_outdated(re.sub(r"[\W_]", "", key.lower()), value.lower()) for key, value in metadata)


def _says_outdated(key: str, value: str) -> bool:
    if _STATUS_KEYS.fullmatch(key):
        return bool(_STATUS.search(value))
    if key in ("tags", "labels"):
        return bool(_TAG.search(value))
    return bool(_FLAG_KEYS.fullmatch(key)) and value not in _NO
