"""Orders scored chunks so that the current one of two copies comes first, and leaves out what only repeats."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache

from dropdex.ledger.catalog import Card
from dropdex.search.ranking import Scored, split_sentences
from dropdex.text.cells import YEAR

_NEAR_COPY = 0.6  # The share of their words that two texts have in common.
_SAME_MATCH = 0.05  # A copy that has this much more of the query's words differs in what was asked for.
_REPEAT_PENALTY = 0.5  # The share of its score that a chunk loses if better ones contain all its text.
_OUTDATED_PENALTY = 0.1
_WINDOW = 30  # Near copies have similar scores, so they are no further apart than this.
_OLD_PLACE = re.compile(r"(?<![a-z])(?:archived?|old|superseded|obsolete|deprecated|drafts?)(?![a-z])", re.I)
_YEAR = re.compile(rf"(?<!\d){YEAR}(?!\d)")
_VERSION = re.compile(r"(?<![a-z])(?:v|rev|version)[ ._-]?(\d{1,4})", re.I)

_Currency = tuple[bool, bool, date, int]


def order(scored: Sequence[Scored], cards: Mapping[str, Card]) -> list[Scored]:
    currency = {path: _currency(card) for path, card in cards.items()}
    ranked = _best_first(
        each if currency[each.chunk.path][0] else each._replace(score=each.score * (1 - _OUTDATED_PENALTY))
        for each in scored
    )
    if len(set(currency.values())) > 1:
        _promote_current(ranked, currency)
    return sorted(_without_repeats(ranked), key=lambda each: -each.score)


def _best_first(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda s: (-round(s.score, 6), s.chunk.stale, len(s.chunk.text), s.chunk.path))


def _currency(card: Card) -> _Currency:
    """Greater for the more current file. A year in a name says more than a time that any copying changes."""
    years = [] if card.own_date else _YEAR.findall(card.path)
    day = date(int(years[-1]), 1, 1) if years else card.day
    version = max(map(int, _VERSION.findall(card.path)), default=0)
    return not card.outdated, not _OLD_PLACE.search(card.path), day, version


def _promote_current(ranked: list[Scored], currency: Mapping[str, _Currency]) -> None:
    """Swap each chunk with a lower near copy from a more current file. The scores stay in place."""
    words = lru_cache(maxsize=None)(lambda text: frozenset(text.lower().split()))
    for at in range(len(ranked)):
        for later in range(at + 1, min(at + _WINDOW, len(ranked))):
            old, new = ranked[at], ranked[later]
            age, other_age = currency[old.chunk.path], currency[new.chunk.path]
            replaced = other_age[0] and not age[0]
            if other_age > age and (replaced or new.words >= old.words - _SAME_MATCH):
                one, other = words(old.chunk.text), words(new.chunk.text)
                if (shared := len(one & other)) >= _NEAR_COPY * (len(one) + len(other) - shared):
                    ranked[at] = new._replace(score=old.score, weak=old.weak)
                    ranked[later] = old._replace(score=new.score)


def _without_repeats(ranked: Sequence[Scored]) -> Iterator[Scored]:
    """Drop a chunk if better ones contain all its sentences. Lower its score if they contain some."""
    shown: set[str] = set()
    for scored in ranked:
        units = {" ".join(unit.split()) for unit in split_sentences(scored.chunk.text)}
        if not units <= shown:
            repeated = sum(map(len, units & shown)) / max(1, sum(map(len, units)))
            yield scored._replace(score=scored.score * (1 - _REPEAT_PENALTY * repeated))
            shown |= units
