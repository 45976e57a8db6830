"""Picks a document's title and date from its front matter, meta tags, first lines or saved properties."""

import re
from collections.abc import Iterable
from dataclasses import replace

from dropdex.model.content.blocks import Block, Properties
from dropdex.text.cells import DAY, MAX_VALUE, readings
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import is_default_title

# In order of preference, without a prefix such as "og:" or "dc.", and without punctuation.
_DATE_KEYS = (
    "date publishedtime datepublished published publishdate pubdate issued created "
    "lastmod lastmodified lastmodifiedat lastupdated updated modifiedtime datemodified modified"
)
_PREFIX = re.compile(r"^(?:og:|article:|dc\.|dcterms\.)|[\s_-]")
_DAY = re.compile(rf"(?<!\d){DAY}")
_DATE_LABEL = re.compile(
    r"(?:^|[|•·] )[*_ ]*(?:effective(?: date| from| as of)?|valid from|(?:last )?(?:updated|revised)(?: on)?|issued"
    r"|(?:issue|revision) date|date of issue)[*_ ]*:?[*_ ]*",
    re.I | re.M,
)
FIRST_BLOCKS = 12  # A date further down is more likely that of something in the document.
_MAX_TITLE = 300
# What programs save when the author gave no title: the file's name or its path.
_FILE_NAME = re.compile(
    r".*\.(?:pdf|(?:doc|dot|xls|ppt|pot)[xm]?|od[tspg]|rtf|txt|md|csv|html?|xml|tex|dvi|e?ps|indd|qx[dp]|ai|cdr"
    r"|pub|fm|pmd|vsdx?|dwg|pages|jpe?g|png|tiff?|tmp)|(?:[a-z]:\\|\\\\|/|\w+://).*",
    re.I,
)


def properties(pairs: Iterable[tuple[str, str]]) -> Properties:
    """Every pair is kept as metadata, apart from the title."""
    kept = [(squeeze(key), text) for key, value in pairs if (text := squeeze(value))]
    first = {_PREFIX.sub("", key.lower()): value for key, value in reversed(kept)}
    title = first.get("title")
    days = (_day(first[key]) for key in _DATE_KEYS.split() if key in first)
    metadata = (pair for pair in kept if (pair[0].lower(), pair[1]) != ("title", title))
    return Properties(title, next(filter(None, days), None), tuple(dict.fromkeys(metadata)))


def saved(title: str | None, *timestamps: str | None) -> Properties:
    """The properties that a program saved. The timestamps are in order of preference."""
    title = squeeze(title or "")[:_MAX_TITLE]
    days = (_day(timestamp or "") for timestamp in timestamps)
    day = next((day for day in days if day and day > "1981"), None)  # Earlier days stand for "not set".
    is_own = title and not is_default_title(title) and not _FILE_NAME.fullmatch(title)
    return Properties(title if is_own else None, day)


def with_stated_date(found: Properties, first: Iterable[Block]) -> Properties:
    """A line such as "Effective date: 1 March 2025" counts after front matter, and before when it was saved."""
    if found.date and found.metadata:
        return found
    for block in first:
        if block.part or len(block.cells) > 1:  # Another file, or a record.
            continue
        text = ": ".join(block.cells[0]) if block.cells else block.text[:_MAX_TITLE]
        for label in _DATE_LABEL.finditer(text):
            if _DAY.match(text, label.end()) and (day := _day(text[label.end() :])):
                return replace(found, date=day)
    return found


def _day(text: str) -> str | None:
    """Only a sure day: 03/04/2026 may be in March or in April, and 10.11.12 may be a version."""
    found = _DAY.search(text[:MAX_VALUE])
    days = readings(found[0]) if found and re.search(r"\d{4}", found[0]) else set()
    return days.pop() if len(days) == 1 else None
