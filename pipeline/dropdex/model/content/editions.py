"""What a file's path or title says of its edition: `archive/Benefits-2023-v2.pdf` is an old one of "benefits"."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from dropdex.text.cells import YEAR
from dropdex.text.vocabulary import month_number, words

Kind = Literal["standing", "record"]

_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d]{3})(?=\d)")
_PERIOD = re.compile(rf"\b(?:(\w+) )??(?:fy ?)?({YEAR})(?: {YEAR})?(?: ?(\d\d)(?: ?(\d\d))?)?\b")
_VERSION = re.compile(r"\b(?:v|ver|version|rev|revision) ?(\d{1,4}(?: \d{1,3}){0,3})\b")
_DRAFT, _OLD = words("drafts"), words("old")
# At the start of a name, most such words are its subject, as in "archive policy".
_MARK = re.compile(rf"(?:^(?=old |{_DRAFT}\b)|\b(?=\w+$))(?:({_DRAFT})|{_OLD})\b")
_FINAL = re.compile(r"\b(?:final|current|latest|approved|new)$")
_STANDING, _RECORD = re.compile(rf"\b{words('standing')}$"), re.compile(rf"{words('records')}\b")


class Edition(NamedTuple):
    subject: str  # The words that its editions share.
    period: tuple[int, ...]  # A year, and perhaps a month and a day.
    version: tuple[int, ...]
    mark: Literal["draft", "old", ""]
    folders: tuple[str, ...] = ()  # Their subjects, where they have one.


@lru_cache(maxsize=1 << 14)
def of_path(path: str) -> Edition:
    *folders, name = path.split("/")
    own, above = of_name(name.rpartition(".")[0] or name), [*map(of_name, reversed(folders))]
    return own._replace(
        period=own.period or next((each.period for each in above if each.period), ()),
        mark=own.mark or next((each.mark for each in above if each.mark and not each.subject), ""),
        # `api/v1` may be in use beside `api/v2`.
        folders=tuple(f"{f.subject}{f.version or ''}" for f in above if f.subject or f.version),
    )


@lru_cache(maxsize=1 << 14)
def of_name(name: str) -> Edition:
    text, period, version = _BREAK.sub(" ", name).casefold(), list[int](), list[int]()
    if found := _PERIOD.search(text):
        month = month_number(found[1] or "")
        period = [int(part) for part in (found[2], month, found[3], found[4]) if part]
        text = f"{text[: found.start()]} {'' if month else found[1] or ''} {text[found.end() :]}"
    if found := _VERSION.search(text := " ".join(text.split())):
        version, text = [*map(int, found[1].split())], text.replace(found[0], "", 1)
    mark = _MARK.search(text := " ".join(text.split()))
    subject = _FINAL.sub("", _MARK.sub("", text).strip()).strip()
    return Edition(subject, tuple(period), tuple(version), "" if not mark else "draft" if mark[1] else "old")


def is_in_archive(path: str) -> bool:
    return any(each.mark and not each.subject for each in map(of_name, path.split("/")[:-1]))


def kind(name: Edition, title: str) -> Kind | None:
    """A standing document holds until it is replaced. A record stays true of its period.

    The last word decides that an "expense report policy" is a policy. Any word can show a record.
    """
    title, folder = of_name(title).subject, "".join(name.folders[:1])
    if _STANDING.search(name.subject) or (
        title.rpartition(" ")[0] == name.subject and _STANDING.search(title)
    ):
        return "standing"
    if _RECORD.search(" ".join([name.subject, title, *name.folders])):
        return "record"
    is_standing = (
        _STANDING.search(title) or _STANDING.match(folder) or _STANDING.match(name.subject.split(" ")[0])
    )
    return "standing" if is_standing else None
