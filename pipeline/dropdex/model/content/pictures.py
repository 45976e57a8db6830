"""What became of the pictures inside a file."""

from collections.abc import Mapping
from enum import Enum

MARK = "[picture]"  # Stands for a picture that gave no text.


class Outcome(Enum):
    """The names are stored in the ledger, with those of `LeftOut`. A value says why a picture has the mark."""

    PICTURE_READ = "read"
    PICTURE_NEEDS_OCR = "the ocr extra is not installed"
    PICTURE_NO_TEXT = "no legible text"
    PICTURE_UNREADABLE = "damaged, too large or in another format"
    PICTURE_UNSURE = "may be cropped or covered"
    PICTURE_OVER_LIMIT = "over limits.pictures"
    # It has no mark, and is counted only so that its file is read again when the extra is there.
    DECORATION_NEEDS_OCR = ""


def marked(counts: Mapping[str, int]) -> dict[Outcome, int]:
    kinds = (each for each in Outcome if each.value and each is not Outcome.PICTURE_READ)
    return {each: counts[each.name] for each in kinds if each.name in counts}


def as_details(counts: Mapping[str, int]) -> dict[str, str]:
    read, unread = counts.get(Outcome.PICTURE_READ.name), marked(counts)
    details = {"pictures read": f"{read:,}"} if read else {}
    if unread:
        causes = (
            f"{each.value}: {count:,}" if unread.keys() - {each} else each.value
            for each, count in unread.items()
        )
        details["pictures not read"] = f"{sum(unread.values()):,} ({'; '.join(causes)})"
    return details
