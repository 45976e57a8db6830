"""Applies a filter to the files in some scopes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

import msgspec

from dropdex.ledger.answers.document_cards import Card, cards_in
from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import indexes
from dropdex.model.content.blocks import Properties
from dropdex.model.paths.filters import UNKNOWN_VIEW_KEY, Conditions, Filter, fold, spellings
from dropdex.model.paths.scopes import Scopes, cover, exactly, within
from dropdex.model.results.reports import Gap
from dropdex.readers import formats
from dropdex.text.phrases import listed

_SPELLING = "Check the key's spelling."


@dataclass(frozen=True)
class Selection:
    """The files in some scopes, in three groups. Facts are not documents, so only `exclude` rejects one."""

    within: Scopes
    filter: Filter
    passed: list[Card]
    unmatched: list[Card]  # In the view, and rejected by `where` or `since`.
    hidden: list[Card]  # Outside the view. Nothing may name them.

    @property
    def rejected(self) -> list[Card]:
        return self.unmatched + self.hidden

    @cached_property
    def scopes(self) -> Scopes:
        """The fewest scopes that hold the files that passed and no others. It is () if none passed."""
        return cover(self.within, _paths(self.passed), _paths(self.rejected))

    @cached_property
    def warning_scopes(self) -> Scopes:
        """`scopes`, and the files in the view that might pass if they could be read."""
        by_format = tuple(condition for condition in self.filter.where if condition[0] == "format")
        unread = {card for card in self.unmatched if card.version_id is None and _meets(card, by_format)}
        others = (card for card in self.rejected if card not in unread)
        return cover(self.within, _paths([*self.passed, *unread]), _paths(others))

    @property
    def warnings(self) -> list[Gap]:
        """Names the keys that no document has, or else a format that does not exist.

        A call's keys are looked for only in its view.
        """
        if any(not card.is_fact for card in self.passed):
            return []
        shown = _keys(self.unmatched)
        included = _keys(card for card in self.rejected if not within(card.path, self.filter.exclude))
        remedy = f"Use one of these keys: {listed(shown, len(shown), 20)}." if self.unmatched else _SPELLING
        found = []
        for code, conditions, known in (
            (UNKNOWN_VIEW_KEY, self.filter.view_where, included),
            ("unknown_key", self.filter.where, shown),
        ):
            if names := [repr(key) for key in dict(conditions) if key not in known]:
                found.append(Gap(code, f"No document here has the key {listed(names, len(names))}.", remedy))
        return found + self._unknown_formats()

    def _unknown_formats(self) -> list[Gap]:
        present = sorted({card.format for card in self.unmatched})
        for value in (value for key, values in self.filter.where if key == "format" for value in values):
            is_known = value in formats.FORMATS or formats.implied(f".{value}") != formats.UNKNOWN
            if (
                present
                and not is_known
                and not any(_meets(c, (("format", (value,)),)) for c in self.unmatched)
            ):
                remedy = f"Use a file extension, or one of these: {listed(present, len(present), 30)}."
                return [Gap("unknown_format", f"There is no format {value!r}.", remedy)]
        return []


def select(db: Db, index_id: int, scopes: Scopes, filter: Filter) -> Selection:
    """Without a filter no file is looked at: the groups are empty, and the scopes stay as they are."""
    return select_among(cards_in(db, index_id, scopes) if filter else (), scopes, filter)


def select_among(cards: Iterable[Card], scopes: Scopes, filter: Filter) -> Selection:
    selection = Selection(scopes, filter, [], [], [])
    for card in (card.under(filter.rules) for card in cards):
        if is_hidden(card, filter):
            selection.hidden.append(card)
        elif _passes(card, filter.where, filter.since):
            selection.passed.append(card)
        else:
            selection.unmatched.append(card)
    return selection


def shown_scopes(db: Db, scopes: Scopes, filter: Filter, unrecorded: Iterable[str] = ()) -> Scopes:
    """Scopes that hold what a view shows, for reports. `unrecorded` are files that the ledger may lack."""
    if not filter.hides:
        return scopes
    index = indexes.live(db)
    cards = cards_in(db, index.id, scopes) if index else []
    kept = [card.path for card in cards if not is_hidden(card, filter)]
    if filter.view_where or filter.view_since:  # A folder would also cover the alerts of a file that is gone.
        return exactly(kept)
    kept += [path for path in unrecorded if within(path, scopes) and not within(path, filter.exclude)]
    return cover(scopes, kept, filter.exclude)


def is_hidden(card: Card, filter: Filter) -> bool:
    if filter.exclude and within(card.path, filter.exclude):
        return True
    return not _passes(card.under(filter.rules), filter.view_where, filter.view_since)


def _passes(card: Card, conditions: Conditions, since: date | None) -> bool:
    return bool(card.is_fact) or (_meets(card, conditions) and (not since or card.day >= since))


def _meets(card: Card, conditions: Conditions) -> bool:
    for key, wanted in conditions:
        if key == "format":  # "md" is as good as "markdown".
            _, dot, extension = card.path.rpartition(".")
            found: Iterable[str] = (card.format, dot and extension.lower(), dot + extension.lower())
        elif key == "readable":
            found = ("false", "no") if card.version_id is None else ("true", "yes")
        else:
            found = _values(card.stored_properties).get(key, ())
        if not any(value in found for value in wanted):
            return False
    return True


@lru_cache(maxsize=2**15)
def _values(stored_properties: str | None) -> Mapping[str, tuple[str, ...]]:
    """Each key with the values that match it. It is cached, since each search of a view asks again."""
    properties = msgspec.json.decode(stored_properties or "{}", type=Properties)
    pairs = [*properties.metadata, ("title", properties.title or ""), ("date", properties.date or "")]
    found: dict[str, set[str]] = {}
    for name, value in pairs:
        if value:
            found.setdefault(key := fold(name), set()).update(spellings(key, value))
    return {key: tuple(values) for key, values in found.items()}


def _keys(cards: Iterable[Card]) -> list[str]:
    """The most common first."""
    keys = Counter(key for card in cards for key in _values(card.stored_properties))
    return list(dict.fromkeys(["format", "readable", *(key for key, _ in keys.most_common())]))


def _paths(cards: Iterable[Card]) -> list[str]:
    return [card.path for card in cards]
