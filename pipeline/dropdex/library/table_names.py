"""Finds the files and the tables that the names in a query stand for. Only the view's files exist here."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.freshness.findings import Finding, Findings
from dropdex.ledger import Db, keyvalue
from dropdex.ledger.answers import chunks, document_cards
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.pipeline import indexes
from dropdex.library import lookup
from dropdex.library.tables.copies import Copy, open_copies
from dropdex.library.tables.loading import Loaded
from dropdex.library.tables.stacks import Part, Stack, split_options
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, is_fact, within
from dropdex.search.warnings.gaps import PENDING
from dropdex.text.phrases import counted, listed

MAX_FILES = 2_000  # In one query.
_WILDCARD = re.compile(r"[*?\[]")
_NUMBERED = re.compile(r"[tT]\d+")
_PARTLY_READ = ("corrupt", "needs_ocr")


@dataclass(frozen=True)
class Named:
    name: str  # As the query has it.
    path: str  # Or a pattern.
    table: str  # What follows "#".
    cards: list[Card]

    @property
    def has_several(self) -> bool:
        """Whether it stacks the tables of a file, as "#*" and "#t1,t2" do."""
        return "*" in self.table or (
            "," in self.table and all(map(_NUMBERED.fullmatch, self.table.split(",")))
        )

    @property
    def is_pattern(self) -> bool:
        return bool(_WILDCARD.search(self.path)) and [card.path for card in self.cards] != [self.path]


def matches(pattern: str, path: str) -> bool:
    """`*` stays inside one folder, so that an archive below it is not added by mistake. `**` is any folders."""
    names, reached = path.lower().split("/"), {0}
    for part in pattern.lower().split("/"):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (
            reached := {at + 1 for at in reached if at < len(names) and fnmatch.fnmatchcase(names[at], part)}
        ):
            return False
    return len(names) in reached


class Names:
    """For one snapshot of the ledger."""

    def __init__(self, db: Db, findings: Findings, scopes: Scopes, filter: Filter) -> None:
        self._db, self._findings, self._scopes, self._filter = db, findings, scopes, filter
        self._index = indexes.live(db)
        self.warnings: list[Problem] = []

    def shown(self, cards: Iterable[Card]) -> list[Card]:
        by_path = sorted(
            self._findings.amend(cards), key=lambda card: (card.path, card.version_id is not None)
        )
        return [
            *{
                card.path: card for card in by_path if lookup.is_shown(card, self._scopes, self._filter)
            }.values()
        ]

    @cached_property
    def everything(self) -> list[Card]:
        return self.shown(
            document_cards.cards_in(self._db, self._index.id, self._scopes) if self._index else ()
        )

    def find(self, name: str, source: str | None) -> Named:
        """With a `source`, t1 is its first table. A path may itself hold "#" or "*"."""
        text = unicodedata.normalize("NFC", split_options(name)[0]).removeprefix("./").removeprefix("/")
        if source and _NUMBERED.fullmatch(text):
            splits = [(source, text)]
        else:
            ends = [at for at, char in enumerate(text[:4096]) if char == "#"][-3:]
            splits = [(text, ""), *((text[:at], text[at + 1 :]) for at in reversed(ends))]
        for path, table in splits:
            if self._index and (
                cards := self.shown(document_cards.cards(self._db, self._index.id, [path]).values())
            ):
                return Named(name, path, table, cards)
        for path, table in (each for each in splits if _WILDCARD.search(each[0])):
            if cards := [card for card in self.everything if matches(path, card.path)]:
                return Named(name, path, table, cards)
        return Named(name, *splits[-1], [])

    def check_read(self, named: Named, on_disk: Callable[[str], list[str]]) -> None:
        """A total must never miss a file. `on_disk` gives the files in a folder that the ledger lacks."""
        if not named.is_pattern:
            for found in (lookup.opened(self._db, self._findings, card) for card in named.cards):
                self.warnings += found.warnings
                if (
                    found.has_unread_lines
                ):  # Its earlier lines are still true, but a sum or a count of them is not.
                    message = f"{named.path} has new lines that are not read yet, so a query could miss rows."
                    raise Unavailable("not_indexed", message, PENDING.remedy)
            return
        if failed := [card for card in named.cards if card.version_id is None and card.problem]:
            causes = " ".join(card.problem.message for card in failed[:3] if card.problem)
            paths = listed([card.path for card in failed], len(failed))
            message = f"{named.path} matches files that could not be read: {paths}."
            raise UsageError("incomplete", f"{message} {causes}", "Correct them, or narrow the pattern.")
        changing = keyvalue.CHANGING.get(self._db) or ()
        waiting = [
            card.path
            for card in named.cards
            if card.version_id is None
            or self._findings.get(card.path) == Finding.GROWN
            or card.path in changing
        ]
        # A view by metadata cannot tell whether a file that was never read is its own.
        if not (self._filter.view_where or self._filter.view_since):
            depth = _WILDCARD.split(named.path)[0].count("/")
            folders = {
                "/".join(path.split("/")[:depth])
                for path in (named.path, *(card.path for card in named.cards))
            }
            new = (path for folder in folders for path in on_disk(folder) if matches(named.path, path))
            waiting += sorted(
                path
                for path in new
                if within(path, self._scopes) and not within(path, self._filter.exclude) and not is_fact(path)
            )
        if waiting:
            message = f"{named.path} matches files that are not read yet: {listed(waiting, len(waiting))}."
            raise Unavailable("not_indexed", message, PENDING.remedy)
        self.warnings += [each for card in named.cards for each in document_cards.warnings(self._db, card)]
        odd = [path for path in self._findings if matches(named.path, path)]  # Deleted, or out of reach.
        cards = document_cards.cards(self._db, self._index.id, odd).values() if self._index else ()
        shown = tuple(card.path for card in cards if lookup.is_shown(card, self._scopes, self._filter))
        self.warnings += [
            Problem(each.code, each.message, each.remedy) for each in self._findings.added_to([], shown)
        ]

    def missing(self, named: Named) -> DropdexError:
        error = lookup.missing(self._db, self._findings, named.path, self._scopes, self._filter)
        message = f"No document matches {named.path}." if named.is_pattern else error.problem.message
        remedy = 'Give a file as the source, or write its path for the table: FROM "sales/2019.csv".'
        return UsageError(
            "no_such_document", message, remedy if _NUMBERED.fullmatch(named.path) else error.problem.remedy
        )

    def stacks(self, state: Path, names: Sequence[Named]) -> list[Stack]:
        copies = open_copies(
            self._db, state, {card.version_id or 0 for named in names for card in named.cards}
        )
        return [self._stack(named, copies) for named in names]

    def tables_of(self, state: Path, named: Named, is_needed: bool) -> list[Stack]:
        """Those of its first file, as t1, t2 and so on."""
        card = named.cards[0]
        path, tables = open_copies(self._db, state, [card.version_id or 0])[card.version_id or 0]
        if not tables and is_needed:
            raise _lacking(named, [card], [])
        return [Stack(each.table.name, [Part(card.path, card.path, path, each)], False) for each in tables]

    def _stack(self, named: Named, copies: dict[int, Copy]) -> Stack:
        parts, lacking = list[Part](), list[Card]()
        headers = {
            _words(c.name for c in each.table.columns) for copy in copies.values() for each in copy.tables
        }
        for card in named.cards:
            path, tables = copies[card.version_id or 0]
            if len(named.cards) > 1 and sum(each.table.rows for each in tables) < 2:
                texts = (chunk.text for chunk in chunks.between(self._db, card.version_id or 0, 0, 2))
                if _words(texts) in headers - {frozenset()}:
                    continue  # Only a header, as for a month in which nothing happened.
            chosen = _chosen(named, card, tables)
            lacking += [card] * (not chosen)
            for each in chosen:
                label = card.path + f"#{each.table.sheet or each.table.name}" * named.has_several
                parts.append(Part(card.path, label, path, each, tables))
            if chosen and "keep" not in split_options(named.name)[1]:
                self._check_whole(card, named.is_pattern or chosen[0].table.page is None)
        if lacking or not parts:
            raise _lacking(
                named, lacking or named.cards, copies[(lacking or named.cards)[0].version_id or 0].tables
            )
        first = {card.digest: card.path for card in reversed(named.cards)}
        if same := [
            f"{card.path} is the same as {first[card.digest]}"
            for card in named.cards
            if first[card.digest] != card.path
        ]:
            remedy = "If it is a copy, its rows count twice: narrow the pattern."
            self.warnings.append(Problem("same_content", f"{listed(same, len(same))}.", remedy))
        return Stack(named.name, parts, named.is_pattern or named.has_several)

    def _check_whole(self, card: Card, may_lack_rows: bool) -> None:
        for problem in document_cards.warnings(self._db, card) if may_lack_rows else ():
            if problem.code in _PARTLY_READ:
                remedy = f"{problem.remedy} To use the rows that were read, add :keep to the table's name."
                raise UsageError("incomplete", f"Rows may be missing: {problem.message}", remedy)


def _words(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(texts).lower()))


def too_many(count: int) -> UsageError:
    message = f"The query names {count:,} files, and at most {MAX_FILES:,} can be read at once."
    return UsageError("too_many_files", message, "Narrow the pattern, and add up the results.")


def _chosen(named: Named, card: Card, tables: list[Loaded]) -> list[Loaded]:
    path, wanted = card.path, named.table.lower()
    chosen = [each for each in tables if each.table.name in wanted.split(",")]
    chosen *= len(chosen) > wanted.count(",")
    for fits in (str.__eq__, fnmatch.fnmatchcase):
        chosen = chosen or [
            each
            for each in tables
            if any(fits((name or "").lower(), wanted or "*") for name in (each.table.sheet, each.table.part))
        ]
    # On a sheet, a header that is repeated after a blank row begins no other table.
    kinds = {
        (t.sheet, t.part, t.page, t.caption, *(c.name for c in t.columns))
        for t in (each.table for each in chosen)
    }
    if (
        len(chosen) > 1
        and not named.has_several
        and (len(kinds) > 1 or not (chosen[0].table.sheet or card.format == "csv"))
    ):
        message = f"{path} has {counted(len(chosen), 'table')}: {_described(chosen)}."
        raise UsageError(
            "ambiguous",
            message,
            f'Name one, as in "{named.path}#{chosen[0].table.name}". "#*" stacks them all.',
        )
    for table in (each.table for each in chosen if each.table.unsure):
        where = f"page {table.page}" if table.page else f"sheet {table.sheet}" if table.sheet else "the file"
        message = f"The rows and columns of {table.name} in {path} could not be told for sure, so SQL does not use it."
        raise UsageError("unclear_table", message, f"Read {where} instead.")
    return chosen


def _lacking(named: Named, cards: list[Card], tables: list[Loaded]) -> UsageError:
    paths = listed([card.path for card in cards], len(cards))
    message = f"There is no table {named.table} in {paths}." if tables else f"There are no tables in {paths}."
    remedy = (
        f"{cards[0].path} has {_described(tables)}." if tables else "Read the page, or search it instead."
    )
    if named.is_pattern:
        return UsageError("incomplete", message, f"Narrow the pattern. {remedy}")
    return UsageError("bad_sql", message, remedy)


def _described(tables: list[Loaded]) -> str:
    names = [
        each.table.name + f" ({', '.join(each.table.place)})" * bool(each.table.place) for each in tables
    ]
    return listed(names, len(names), 10)
