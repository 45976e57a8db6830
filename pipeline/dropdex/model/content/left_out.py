"""What a file holds and does not show. It is not indexed, unless `include` names its kind."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import Literal

from dropdex.model.content import pictures

Kind = Literal["hidden", "notes", "comments", "secrets"]


class LeftOut(Enum):
    """The names are stored in the ledger. `label` stands before such content when it is included."""

    HIDDEN_TEXT = "hidden", "Hidden text", "piece of hidden text", "pieces of hidden text"
    REDACTED = "hidden", "Redacted text", "redaction", "redactions"
    HIDDEN_SHEET = "hidden", "Hidden sheet", "hidden sheet", "hidden sheets"
    HIDDEN_ROW = "hidden", "Hidden row", "hidden row", "hidden rows"
    HIDDEN_COLUMN = "hidden", "Hidden column", "hidden column", "hidden columns"
    HIDDEN_SLIDE = "hidden", "Hidden slide", "hidden slide", "hidden slides"
    HIDDEN_SHAPE = "hidden", "Hidden shape", "hidden shape", "hidden shapes"
    UNUSED_HEADER = (
        "hidden",
        "Unused header or footer",
        "unused header or footer",
        "unused headers or footers",
    )
    UNPUBLISHED = "hidden", "Unpublished page", "unpublished page", "unpublished pages"
    BCC = "hidden", "Bcc", "Bcc line", "Bcc lines"
    DELETED_MAIL = "hidden", "Deleted message", "deleted message", "deleted messages"
    SPAM = "hidden", "Spam", "spam message", "spam messages"
    NOTES = "notes", "Speaker notes", "speaker note", "speaker notes"
    COMMENT = "comments", "Comment", "comment", "comments"
    SECRET = "secrets", "Secret", "masked secret", "masked secrets"

    def __init__(self, kind: Kind, label: str, singular: str, plural: str) -> None:
        self.kind, self.label, self._nouns = kind, label, (singular, plural)

    def counted(self, count: int) -> str:
        return f"{count:,} {self._nouns[count != 1]}"


Counts = Mapping[str, int]
"""By the name of a `LeftOut`, or of a picture's `Outcome`."""


def by_kind(counts: Counts) -> dict[str, int]:
    totals = Counter[str]()
    for name in counts.keys() & LeftOut.__members__:
        totals[LeftOut[name].kind] += counts[name]
    return dict(sorted(totals.items()))


def described(counts: Counts) -> str:
    """As in "2 hidden sheets, 1 comment"."""
    return ", ".join(each.counted(counts[each.name]) for each in LeftOut if each.name in counts)


def setting(counts: Counts) -> str:
    """The line of dropdex.toml that has these read."""
    return "include = [{}]".format(", ".join(f'"{kind}"' for kind in by_kind(counts)))


def as_details(counts: Counts) -> dict[str, str]:
    unseen = {"left out": f"{described(counts)} (read with {setting(counts)})"} if by_kind(counts) else {}
    return unseen | pictures.as_details(counts)
