"""Finds the later version of a file. That is told as a fact, so a file is left unmarked where there is doubt."""

import posixpath
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from cachetools import LRUCache, cached

from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import document_cards, live_records
from dropdex.ledger.answers.document_cards import MAIL, Card
from dropdex.ledger.answers.filtered_files import is_hidden
from dropdex.model.content import editions
from dropdex.model.content.editions import Edition
from dropdex.model.content.metadata import is_called_outdated, stated_successor
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.tables import TABLE_FORMATS
from dropdex.search.query import named_documents
from dropdex.search.query.parsing import flat
from dropdex.text.vocabulary import words

_OPENING_CHUNKS = 20
_MAX_TITLE = 100  # In characters. A longer first line is no title.
# The share of its pairs of words that a page keeps when it is revised.
_SAME_TEXT = 0.25
_MAX_RELATIVES = 20
_DATA = (*TABLE_FORMATS, "json", "xml", *MAIL)
# "Draft a reply" and "how old" ask for no edition.
_ASKS_FOR_DRAFT = rf"\b{words('drafts')}\b(?! (?:an?|the|me|my|our|up|some|two|three)\b)"
_ASKS_FOR_OLD = rf"(?<!how )(?<!years )\b(?:{words('old')}|older|former|earlier|prior|last year'?s?) "


class _File(NamedTuple):
    card: Card
    name: Edition
    title: str  # Its own, or else its first line.

    @property
    def is_declared(self) -> bool:
        """Whether it says itself that it is outdated."""
        return self.card.outdated or (self.card.format not in _DATA and is_called_outdated(self.title))

    @property
    def kind(self) -> editions.Kind | None:
        if self.card.format in _DATA:  # `benefits-2023.csv` lists what was paid.
            return "standing" if re.search("price|preis|tarif|rate card", self.name.subject) else "record"
        return editions.kind(self.name, self.title)

    @property
    def order(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A name without a date is that of the current edition, and one without a number follows v1."""
        return self.name.period or (9999,), self.name.version or (1, 9999)

    def is_before(self, other: "_File") -> bool:
        """By what the two state themselves."""
        if self.name.version and other.name.version and self.name.period == other.name.period:
            return self.name.version < other.name.version
        if (day := self.card.own_date) and other.card.own_date:
            return day < other.card.own_date
        year = editions.of_name(self.title).period[:1] or ((day.year,) if day else ())
        return () < year < other.name.period[:1]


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
        old = self._file(card := card.under(self.filter.rules))
        if stated := stated_successor(card.metadata):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(card.path), stated))
            if found := self._files({beside, stated.lstrip("/")} - {card.path}):
                return card._replace(superseded_by=found[0].card.path)
        name = old.name
        is_dated = name.period and (old.kind == "standing" or (not old.kind and len(name.period) == 1))
        if not (name.mark or name.version or is_dated or old.is_declared):
            return card
        relatives = self._relatives(old)
        # Several dated files of an unknown kind are a series, such as one for each year's outing.
        is_series = any(each.name.period not in ((), name.period) for each in relatives)
        later = [each for each in relatives if self._replaces(each, old, is_series)]
        later = [each for each in later if each.name.folders == name.folders] or later * (len(later) == 1)
        latest = max(later, key=lambda each: (each.order, each.card.format == card.format), default=None)
        if latest and not latest.is_before(old):
            return card._replace(superseded_by=latest.card.path)
        is_proposal = bool(latest) and name.mark == "draft"
        is_archived = old.kind == "standing" and editions.is_in_archive(card.path)
        return card._replace(is_set_aside=old.is_declared or is_proposal or is_archived)

    def _relatives(self, old: _File) -> list[_File]:
        """The files with its subject as their name or title. If it is declared outdated, its title counts too."""
        paths = set()
        for subject in {old.name.subject, editions.of_name(old.title).subject * old.is_declared} - {""}:
            lines = named_documents.holding(
                self.db, self.index_id, self.scopes, flat(max(subject.split(), key=len))
            )
            for path, line in lines.items():
                name, title = editions.of_path(path), editions.of_name(line[len(path) :])
                if subject in (name.subject, title.subject) and {*old.name.folders} <= {*name.folders}:
                    paths.add(path)
        recent = sorted(paths - {old.card.path}, key=lambda p: (editions.of_path(p).period or (9999,), p))
        return self._files(recent[-_MAX_RELATIVES:])

    def _files(self, paths: Iterable[str]) -> list[_File]:
        stored = document_cards.cards(
            self.db, self.index_id, (p for p in paths if within(p, self.scopes))
        ).values()
        cards = (
            card.under(self.filter.rules)
            for card in sorted(self.findings.amend(stored), key=lambda c: c.path)
        )
        return [self._file(card) for card in cards if not card.is_fact and not is_hidden(card, self.filter)]

    # A search asks this for each candidate's file. A card names its version, so an entry is never stale.
    @cached(LRUCache(1 << 13), key=lambda self, card: card, lock=threading.Lock())
    def _file(self, card: Card) -> _File:
        title = card.properties.title or self._opening(card, 1).partition("\n")[0]
        is_title = len(title) <= _MAX_TITLE and not title.endswith(".")
        return _File(card, editions.of_path(card.path), title if is_title else "")

    def _opening(self, card: Card, chunks: int) -> str:
        return live_records.opening(self.db, self.index_id, card.path, chunks) if card.version_id else ""

    def _replaces(self, later: _File, earlier: _File, is_series: bool) -> bool:
        new, old, kind, year = later.name, earlier.name, earlier.kind, date.today().year
        is_set_aside, same_name = bool(old.mark) or earlier.is_declared, new.subject == old.subject
        if new.mark or later.is_declared or new.period[:1] > (year,):
            return False
        if not (new.folders == old.folders or is_set_aside) or not (same_name or earlier.is_declared):
            return False
        if new.period == old.period:
            # Beside a plain name, v2 may be the older or the newer.
            is_numbered = () < old.version < (new.version or (2,))
            is_later = (
                is_numbered
                or earlier.is_declared
                or old.mark == "draft"
                or (is_set_aside and kind != "record")
            )
        elif new.period and old.period:
            is_later = kind == "standing" and old.period < new.period and self._same_text(later, earlier)
        else:
            is_edition = kind == "standing" or not (kind or is_series)
            is_later = is_edition and (is_set_aside or () < old.period < (year,))
        is_same = kind == "standing" or flat(later.title) == flat(earlier.title) != ""
        return is_later and (
            (same_name and new.folders == old.folders and is_same) or self._same_text(later, earlier)
        )

    def _same_text(self, *files: _File) -> bool:
        texts = (self._opening(file.card, _OPENING_CHUNKS).casefold() for file in files)
        one, other = ({*pairwise(re.findall(r"[a-z]+|[^\W\da-z_]", text))} for text in texts)
        return len(one & other) > _SAME_TEXT * min(len(one), len(other))


def is_asked_for(card: Card, query: str) -> bool:
    """Whether the query asks for this outdated file: by its year or version, or as the draft or the old one."""
    own, later, query = editions.of_path(card.path), editions.of_path(card.superseded_by or ""), flat(query)
    year = own.period[0] if own.period else card.own_date.year if card.own_date else 0
    is_its_year = (year,) != later.period[:1] and (own.period or 0 < year < date.today().year)
    if is_its_year and re.search(rf"(?<!\d){year}(?!\d)", query):
        return True
    if own.version and own.version == editions.of_name(query).version:
        return True
    if re.search(_ASKS_FOR_DRAFT, query) and (own.mark == "draft" or not (own.mark or own.period)):
        return True
    nouns = "|".join(map(re.escape, [*own.subject.split(), "version", "edition", "one"]))
    asks = rf"{_ASKS_FOR_OLD}(?:\w+ ){{0,2}}(?:{nouns}|{words('standing')})\b"
    return own.mark != "draft" and re.search(asks, query) is not None
