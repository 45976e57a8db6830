"""Each file as a document: its title, date, format and metadata."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple, cast

import msgspec

from dropdex.errors import Problem
from dropdex.ledger.database import Db, seek_scopes
from dropdex.ledger.pipeline.files import problem_from
from dropdex.ledger.states import Stage
from dropdex.model.content.blocks import Properties
from dropdex.model.content.metadata import is_called_outdated, is_outdated, title_of
from dropdex.model.paths.filters import MetadataRules, fold
from dropdex.model.paths.globs import matches
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.reports import FileState, Hit
from dropdex.readers import formats, metadata

MAIL = ("eml", "msg", "mbox")  # A message about a draft is no draft.
_Pairs = tuple[tuple[str, str], ...]
_properties = msgspec.json.Decoder(Properties)


class Card(NamedTuple):
    """A file's entry in the catalog. Each property is computed when it is asked for."""

    file_id: int
    path: str
    is_fact: int
    version_id: int | None  # The version that answers.
    stored_format: str | None
    stored_properties: str | None
    stamp: str
    seen_at: float  # When that version was indexed, or else when the file was last seen to change.
    stale: int
    digest: str | None
    stage: str
    provisional: int
    stored_problem: str | None
    # These depend on its text and on the view's other files. `search.successors` sets them.
    superseded_by: str | None = None
    is_set_aside: bool = False

    @property
    def properties(self) -> Properties:
        return _properties.decode(self.stored_properties or "{}")

    @property
    def title(self) -> str:
        return title_of(self.properties.title, self.path)

    @property
    def format(self) -> str:
        return self.stored_format or formats.implied(self.path)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return self.properties.metadata

    @property
    def outdated(self) -> bool:
        is_called = self.format not in MAIL and is_called_outdated(self.path)
        return bool(self.superseded_by) or self.is_set_aside or is_called or is_outdated(self.metadata)

    @property
    def state(self) -> FileState:
        return "pending" if self.stage in (Stage.READ, Stage.WRITE) else cast(FileState, self.stage)

    @property
    def problem(self) -> Problem | None:
        problem = problem_from(self.stored_problem)
        return problem and problem.about(self.path)

    @property
    def own_date(self) -> date | None:
        """The date that the document gives itself."""
        with suppress(ValueError):
            return date.fromisoformat(self.properties.date or "")
        return None

    @property
    def day(self) -> date:
        """For `since` and for ordering: its own date, or else the day on which its file was modified."""
        if own := self.own_date:
            return own
        with suppress(IndexError, ValueError, OverflowError, OSError):  # A stamp can be cleared.
            modified = int(self.stamp.split(":")[1]) / 1e9
            # A stale file's stamp is that of a later edit than the version that answers.
            return date.fromtimestamp(min(modified, self.seen_at) if self.stale else modified)
        return date.fromtimestamp(self.seen_at)

    def under(self, rules: MetadataRules) -> "Card":
        """With the metadata that the settings give it, which replaces its own key by key."""
        added = _added(rules, self.path) if rules and not self.is_fact else ()
        return self._replace(stored_properties=_merged(self.stored_properties, added)) if added else self

    def unread(self) -> "Card":
        """The card of the same file with new bytes, of which nothing is known."""
        unknown = dict.fromkeys(
            ("version_id", "stored_format", "stored_properties", "digest", "stored_problem")
        )
        return self._replace(**unknown, stale=0, provisional=0, stage=Stage.READ)  # type: ignore[arg-type]

    def blank_hit(self) -> Hit:
        """A hit with what is known about the file, and no passage yet."""
        return Hit(
            id="",
            text="",
            source=self.path,
            version=(self.digest or "")[:12],
            stale=bool(self.stale),
            page=None,
            sheet=None,
            rows=None,
            heading=None,
            score=0.0,
            weak=False,
            title=self.title,
            date=self.own_date,
            superseded_by=self.superseded_by,
            outdated=self.outdated,
            provisional=bool(self.provisional),
        )


@lru_cache(maxsize=2**17)
def _added(rules: MetadataRules, path: str) -> _Pairs:
    added: _Pairs = ()
    for glob, pairs in rules:
        added = _overridden(added, pairs) if matches(glob, path) else added
    return added


@lru_cache(maxsize=2**15)
def _merged(stored: str | None, added: _Pairs) -> str:
    own, given = _properties.decode(stored or "{}"), metadata.properties(added)
    pairs = tuple(
        pair for pair in _overridden(own.metadata, added) if pair[1] and pair != ("title", given.title)
    )
    return msgspec.json.encode(Properties(given.title or own.title, given.date or own.date, pairs)).decode()


def _overridden(pairs: _Pairs, later: _Pairs) -> _Pairs:
    keys = {fold(key) for key, _ in later}
    return (*(pair for pair in pairs if fold(pair[0]) not in keys), *later)


_CARDS = """SELECT f.id, f.path, f.is_fact, v.id, v.format, v.properties, f.stamp,
                    coalesce(f.indexed_at, f.changed_at), v.id IS NOT NULL AND v.id IS NOT f.wanted,
                    v.digest, f.stage, f.provisional IS NOT NULL, f.problem
             FROM files f LEFT JOIN versions v ON v.id = f.answering"""


def cards(db: Db, index_id: int, paths: Iterable[str]) -> dict[str, Card]:
    """The files at these paths. Where two names on disk give one path, one that answers is preferred."""
    query = f"""{_CARDS} WHERE f.index_id = ? AND f.path IN (SELECT value FROM json_each(?))
                ORDER BY v.id IS NOT NULL, f.id DESC"""
    return {row[1]: Card(*row) for row in db.execute(query, (index_id, json.dumps([*paths])))}


def cards_in(db: Db, index_id: int, scopes: Scopes) -> list[Card]:
    """Every file in the scopes, in no order, with facts and the files that could not be read."""
    condition, values = seek_scopes("f.path", scopes)
    rows = db.execute(f"{_CARDS} WHERE f.index_id = ? AND {condition}", (index_id, *values))
    return [Card(*row) for row in rows]


class Size(NamedTuple):
    chunks: int = 0
    characters: int = 0
    pages: int | None = None


def size(db: Db, version_id: int | None) -> Size:
    query = """SELECT chunks, characters, coalesce(
                   nullif(CAST(json_extract(details, '$.pages') AS INTEGER), 0),
                   (SELECT iif(part IS NULL, page, NULL) FROM chunks WHERE version_id = ?1 ORDER BY position DESC))
               FROM versions WHERE id = ?1"""
    return Size(*db.execute(query, (version_id,)).fetchone() or ())


def left_out(db: Db, version_id: int) -> dict[str, int]:
    """By the name of a `LeftOut`, or of a picture's `Outcome`."""
    (stored,) = db.execute("SELECT left_out FROM versions WHERE id = ?", (version_id,)).fetchone()
    return msgspec.json.decode(stored, type=dict[str, int])


def with_warnings(db: Db) -> set[int]:
    return {id for (id,) in db.execute("SELECT id FROM versions WHERE warnings != '[]'")}


def warnings(db: Db, card: Card) -> list[Problem]:
    """What could not be read of the version that answers."""
    (stored,) = db.execute("SELECT warnings FROM versions WHERE id = ?", (card.version_id,)).fetchone()
    return [warning.about(card.path) for warning in msgspec.json.decode(stored, type=list[Problem])]
