"""Picks a document's title and date from its front matter, meta tags, first lines or saved properties."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from dropdex.model.blocks import Block, Properties
from dropdex.text.cleaning import squeeze

# In order of preference, without a prefix such as "og:" or "dc.", and without punctuation.
_DATE_KEYS = (
    "date publishedtime datepublished published publishdate pubdate issued created "
    "lastmod lastmodified lastmodifiedat lastupdated updated modifiedtime datemodified modified"
)
_PREFIX = re.compile(r"^(?:og:|article:|dc\.|dcterms\.)|[\s_-]")
_DAY = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|[A-Za-z]+\.? \d\d?,? \d{4}|\d\d? [A-Za-z]+,? \d{4}")
_DAY_FORMATS = ("%Y %m %d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_DATE_LABEL = re.compile(
    r"(?:^|[|•·] )[*_ ]*(?:effective(?: date| from| as of)?|valid from|(?:last )?(?:updated|revised)(?: on)?|issued"
    r"|(?:issue|revision) date|date of issue)[*_ ]*:?[*_ ]*",
    re.I | re.M,
)
FIRST_BLOCKS = 12  # A date further down is more likely that of something in the document.
_MAX_TITLE = 300
# What programs and templates put there when the author gave no title.
_PLACEHOLDER_TITLE = re.compile(
    r"microsoft (?:office )?(?:word|excel|powerpoint)\b ?-.*|.*\.(?:doc|dot|xls|ppt|pot|rtf|od[tsp]|pdf|tmp)[xm]?"
    r"|(?:(?:powerpoint|word|excel|untitled|new|blank|de|do|di|no|[ -])*"
    r"(?:pr[eéä]sentati(?:on|e)|presentaci[oó]n|presentazione|apresentação|презентация|演示文稿|プレゼンテーション"
    r"|do[ck]umento?|(?:work)?book|(?:spread)?sheet|mappe|classeur|slide|folie|diapositiv[ea]|untitled|title)"
    r"(?:powerpoint|standard|de|do|di|[ -])*\d{0,3})",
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
    """The properties that an office program saved. The timestamps are in order of preference."""
    title = squeeze(title or "")[:_MAX_TITLE]
    days = (_day(timestamp or "") for timestamp in timestamps)
    day = next((day for day in days if day and day > "1981"), None)  # Earlier days stand for "not set".
    return Properties(title if title and not _PLACEHOLDER_TITLE.fullmatch(title) else None, day)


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
    """A date such as 03/04/2026 gives None, because its order is unknown."""
    if found := _DAY.search(text[:60]):
        for format in _DAY_FORMATS:
            with suppress(ValueError):
                return datetime.strptime(re.sub(r"\W+", " ", found[0]), format).date().isoformat()
    return None
