"""What a document's properties say: whether its title is a real one, and whether it is outdated."""

import re
from collections.abc import Iterable
from functools import lru_cache

from dropdex.text.vocabulary import is_default_title, words

_OUTDATED = r"draft|super[sc]eded|deprecated|archived|obsolete"
_STATUS_KEYS = re.compile(r"(?:doc|document|content|page|publication)?(?:status|state)|lifecycle")
_STATUS = re.compile(rf"(?<!not )(?<!non-)(?<!no longer )\b(?:{_OUTDATED})\b")
_FLAG_KEYS = re.compile(rf"(?:is)?(?:{_OUTDATED})(?:by|on|at|in|since)?|replacedby|obsoletedby")
_TAG = re.compile(rf"(?:^|,) ?(?:{_OUTDATED}) ?(?:,|$)")
_SUCCESSOR_KEY = re.compile(r"(?:super[sc]eded|replaced|obsoleted)[\W_]?by", re.I)
_CALLED_OUTDATED = (
    rf"(?i:(?:^|/){words('drafts')}(?:/|:| [-–])|[(\[]{words('drafts')}[ v\d.]*[)\]]| [-–] draft(?:\.\w+)?$)"
    r"|(?<![A-Z])(?<![A-Z]{2}[ _-])DRAFT(?![A-Z]|[ _-][A-Z]{2})|(?i:(?:^|/)(?:super[sc]eded|obsolete|outdated)/)"
)
_NO = frozenset(("false", "no", "off", "0", "none", "null", "nil", "n/a", "never", "~", "-", "[]", ""))


def title_of(own: str | None, path: str) -> str:
    """The document's own title, unless a program wrote it as a default. Otherwise the file's name."""
    return own if own and not is_default_title(own) else path.rpartition("/")[2]


def is_outdated(metadata: Iterable[tuple[str, str]]) -> bool:
    return any(_says_outdated(re.sub(r"[\W_]", "", key.lower()), value.lower()) for key, value in metadata)


@lru_cache(maxsize=1 << 14)
def is_called_outdated(name: str) -> bool:
    """Whether a title or a path says so beyond doubt, as "Leave (draft)" does and "bank draft" does not."""
    return re.search(_CALLED_OUTDATED, name) is not None


def stated_successor(metadata: Iterable[tuple[str, str]]) -> str | None:
    return next((value for key, value in metadata if _SUCCESSOR_KEY.fullmatch(key)), None)


def _says_outdated(key: str, value: str) -> bool:
    if _STATUS_KEYS.fullmatch(key):
        return bool(_STATUS.search(value))
    if key in ("tags", "labels"):
        return bool(_TAG.search(value))
    return bool(_FLAG_KEYS.fullmatch(key)) and value not in _NO
