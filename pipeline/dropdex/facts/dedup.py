"""Detects that a fact is a repeat, and merges the repeat into the saved fact."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from dropdex.model.results.facts import DEFAULT_IMPORTANCE, Fact
from dropdex.model.validation import MAX_CATEGORIES

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_FULL_STOP = re.compile(r"(?<![.\s]) ?[.。।]$")


def normalize(text: str) -> str:
    """Normalize spacing, curly quotes, the first capital letter and the final full stop.

    Everything else is kept, because any other character may distinguish two names or numbers.
    """
    first, space, rest = _FULL_STOP.sub("", " ".join(text.translate(_QUOTES).split())).partition(" ")
    return (first.lower() if first.isalpha() and first.istitle() else first) + space + rest


def ids(scope: str, text: str) -> Iterator[str]:
    """Yield candidate ids, derived from the scope and text so that a repeat gets the same id.

    A later id is needed only if a person has edited the file with the first id to say something else.
    """
    for number in count():
        yield hashlib.sha256(f"{number}\0{scope}\0{normalize(text)}".encode()).hexdigest()[:12]


def merge(current: Fact, repeat: Fact) -> Fact:
    """Keep the current text and time, add the new categories, and use the longer lifetime.

    An expiry date counts as longer than a run, so the end of a run never deletes a fact that has a date.
    """
    runs = tuple(dict.fromkeys(current.runs + repeat.runs)) if current.runs and repeat.runs else ()
    dates = [fact.expires for fact in (current, repeat) if fact.expires or runs or not fact.runs]
    expires = None if None in dates else max(filter(None, dates))
    return replace(
        current,
        categories=tuple(dict.fromkeys(current.categories + repeat.categories))[:MAX_CATEGORIES],
        importance=current.importance if repeat.importance == DEFAULT_IMPORTANCE else repeat.importance,
        source=current.source or repeat.source,
        expires=expires,
        runs=runs,
    )
