"""Finds the later version of a file. That is told as a fact, so a file is left unmarked where there is doubt."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, catalog, retrieval
from dropdex.ledger.catalog import Card
from dropdex.ledger.selection import is_hidden
from dropdex.model import editions
from dropdex.model.filters import Filter
from dropdex.model.metadata import stated_successor
from dropdex.model.scopes import Scopes, within
from dropdex.search import names
from dropdex.search.query import flat
from dropdex.text.vocabulary import words

_OPENING_CHUNKS = 20
_SAME_TEXT = (
    0.25  # The share of its pairs of words that a rewritten page keeps. Unrelated pages share under 0.1.
)
_MAX_RELATIVES = 20
_DATA = ("csv", "xlsx", "xls", "xlsb", "ods", "json", "xml", "eml", "msg", "mbox")
# "Draft a reply" and "how old" ask for no edition.
_ASKS_FOR_DRAFT = re.compile(rf"\b{words('drafts')}\b(?! (?:an?|the|me|my|our|up|some|two|three)\b)")
_ASKS_FOR_OLD = re.compile(
    rf"(?<!how )(?<!years )\b(?:{words('old')}|older|former|earlier|prior|original|last year'?s?) (?:\w+ ){{0,2}}?"
)


@dataclass(frozen=True)
class Successors:
    """For one snapshot. It looks only inside the view, so a file outside it changes no mark."""

    db: Db
    index_id: int
    scopes: Scopes
    filter: Filter
    findings: Findings

    def marked(self, card: Card) -> Card:
        """The card with the settings' metadata, and with its later version if it has one."""
        card, own = card.under(self.filter.rules), editions.of_path(card.path)
        if stated := stated_successor(card.metadata):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(card.path), stated))
            if found := self._cards({beside, stated.lstrip("/")} - {card.path}):
                return card._replace(superseded_by=found[0].path)
        is_dated = own.period and (_kind(card) or "standing" * (len(own.period) == 1)) == "standing"
        if not (own.mark or own.version or is_dated or card.outdated):
            return card
        relatives = self._relatives(card)
        # Several dated files of an unknown kind are a series, such as one for each year's outing.
        is_series = len({editions.of_path(each.path).period for each in relatives} - {(), own.period}) > 0
        current = [each for each in relatives if self._replaces(each, card, is_series)]
        beside_it = [each for each in current if editions.of_path(each.path).folders == own.folders]
        if not (current := beside_it or current * (len(current) == 1)):
            return card
        latest = max(current, key=lambda each: (_order(each), each.format == card.format, each.path))
        if not _is_earlier(latest, card):
            return card._replace(superseded_by=latest.path)
        return card._replace(is_draft=own.mark == "draft")  # It proposes a change to the current one.

    def _relatives(self, card: Card) -> list[Card]:
        """The files with its subject in their names. For one that is known to be outdated, also in their titles."""
        subject, title = editions.of_path(card.path).subject, _title(card) * card.outdated
        paths = set()
        for wanted in filter(None, (subject, title)):
            lines = names.holding(self.db, self.index_id, self.scopes, flat(max(wanted.split(), key=len)))
            for path, line in lines.items():
                if wanted in (editions.of_path(path).subject, editions.of_name(line[len(path) :]).subject):
                    paths.add(path)
        home = editions.of_path(card.path).folders
        near = [path for path in paths - {card.path} if {*home} <= {*editions.of_path(path).folders}]
        return sorted(self._cards(near), key=_order)[-_MAX_RELATIVES:]

    def _cards(self, paths: Iterable[str]) -> list[Card]:
        stored = catalog.cards(self.db, self.index_id, (p for p in paths if within(p, self.scopes))).values()
        cards = (card.under(self.filter.rules) for card in self.findings.amend(stored))
        return [card for card in cards if not card.is_fact and not is_hidden(card, self.filter)]

    def _replaces(self, card: Card, old_card: Card, is_series: bool) -> bool:
        new, old, kind = editions.of_path(card.path), editions.of_path(old_card.path), _kind(old_card)
        is_set_aside, year = bool(old.mark) or old_card.outdated, date.today().year
        if new.mark or card.outdated or new.period[:1] > (year,):
            return False
        if (new.folders != old.folders and not is_set_aside) or (
            new.subject != old.subject and not old_card.outdated
        ):
            return False
        if new.period == old.period:
            # Beside a plain name, v2 may be the older or the newer.
            is_numbered = () < old.version < (new.version or (2,))
            is_later = (
                is_numbered or old.mark == "draft" or old_card.outdated or (old.mark and kind != "record")
            )
        elif new.period and old.period:
            is_later = kind == "standing" and old.period < new.period and self._same_text(card, old_card)
        else:
            is_edition = kind == "standing" or (kind is None and not is_series)
            is_later = is_edition and (is_set_aside or () < old.period < (year,))
        titles = {_title(card), _title(old_card)}
        by_name = new.subject == old.subject and new.folders == old.folders and len(titles - {""}) < 2
        is_same = by_name and (kind == "standing" or ("" not in titles and new.period == old.period))
        return bool(is_later) and (is_same or self._same_text(card, old_card))

    def _same_text(self, *cards: Card) -> bool:
        texts = (retrieval.opening(self.db, self.index_id, card.path, _OPENING_CHUNKS) for card in cards)
        one, other = ({*pairwise(re.findall(r"[a-z]+|[^\W\da-z_]", text.casefold()))} for text in texts)
        return len(one & other) > _SAME_TEXT * min(len(one), len(other))


def is_asked_for(card: Card, query: str) -> bool:
    """Whether the query asks for this outdated file: by its year or version, or as the draft or the old one."""
    own, later, query = editions.of_path(card.path), editions.of_path(card.superseded_by or ""), flat(query)
    year = own.period[:1] or (card.own_date.timetuple()[:1] if card.own_date else ())
    if year and year != later.period[:1] and re.search(rf"(?<!\d){year[0]}(?!\d)", query):
        return True
    if own.version and own.version == editions.of_name(query).version:
        return True
    if own.mark == "draft" or "draft" in f"{card.metadata} {card.title}".lower():
        return bool(_ASKS_FOR_DRAFT.search(query))
    nouns = "|".join(map(re.escape, [*f"{own.subject} {_title(card)}".split(), "version", "edition", "one"]))
    return bool(re.search(rf"{_ASKS_FOR_OLD.pattern}(?:{nouns}|{words('standing')})\b|\bused to\b", query))


def _title(card: Card) -> str:
    return editions.of_name(card.title).subject if card.title == card.properties.title else ""


def _kind(card: Card) -> editions.Kind | None:
    own = editions.of_path(card.path)
    if card.format in _DATA:  # `benefits-2023.csv` lists what was paid.
        return "standing" if re.search("price|preis|tarif|rate card", own.subject) else "record"
    return editions.kind(own.subject, _title(card), *own.folders)


def _order(card: Card) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """A name without a date is that of the current edition."""
    own = editions.of_path(card.path)
    return own.period or (9999,), own.version or (1, 9999)


def _is_earlier(card: Card, other: Card) -> bool:
    """Whether what the two state themselves shows that the first is the earlier."""
    own, theirs = editions.of_path(card.path), editions.of_path(other.path)
    if own.version and theirs.version and own.period == theirs.period:
        return own.version < theirs.version
    if card.own_date and other.own_date:
        return card.own_date < other.own_date
    stated = editions.of_name(card.title).period[:1] or (card.own_date and card.own_date.timetuple()[:1])
    return bool(stated and stated < theirs.period[:1])
