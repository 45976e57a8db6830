"""When two statements are one fact, and what saying it again changes."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from dropdex.facts.asking import MAX_CATEGORIES
from dropdex.facts.fact import ORDINARY_IMPORTANCE, Fact

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_FULL_STOP = re.compile(r"(?<![.\s]) ?[.。।]$")


def gist(text: str) -> str:
    """The text without what typing varies: spacing, curly quotes, the opening capital and the full stop.

    Nothing more is ignored, since any other letter, digit or sign may tell two names or numbers apart.
    """
    first, space, rest = _FULL_STOP.sub("", " ".join(text.translate(_QUOTES).split())).partition(" ")
    return (first.lower() if first.isalpha() and first.istitle() else first) + space + rest


def ids(scope: str, text: str) -> Iterator[str]:
    """The ids that a fact may have, so that whoever says it next looks in the same place.

    It needs the second only where a person has edited the file of the first into another fact.
    """
    for number in count():
        yield hashlib.sha256(f"{number}\0{scope}\0{gist(text)}".encode()).hexdigest()[:12]


def merged(known: Fact, again: Fact) -> Fact:
    """The fact keeps its wording and time, gains categories, and takes the longer life.

    An expiry counts as longer than a run, so no run takes with it a fact that was given a date.
    """
    runs = tuple(dict.fromkeys(known.runs + again.runs)) if known.runs and again.runs else ()
    dates = [fact.expires for fact in (known, again) if fact.expires or runs or not fact.runs]
    expires = None if None in dates else max(filter(None, dates))
    return replace(
        known,
        categories=tuple(dict.fromkeys(known.categories + again.categories))[:MAX_CATEGORIES],
        importance=known.importance if again.importance == ORDINARY_IMPORTANCE else again.importance,
        source=known.source or again.source,
        expires=expires,
        runs=runs,
    )
