"""Conditions that narrow a view or a search to some of the documents in its scopes."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import islice

from dropdex.errors import UsageError
from dropdex.model.paths.scopes import parse_scopes
from dropdex.model.validation import check_since

Value = str | int | float | bool | date
Where = Mapping[str, Value | Iterable[Value]]
Conditions = tuple[tuple[str, tuple[str, ...]], ...]
"""A document must have one of the values of each key. A key may come twice."""

MetadataRules = tuple[tuple[str, tuple[tuple[str, str], ...]], ...]
"""The glob of each `[[files]]` rule that has `metadata`, with its keys and values."""

MAX_VALUES = 1_000
UNKNOWN_VIEW_KEY = "unknown_view_key"  # The code of a warning.
_MAX_CHARACTERS = 1_000
_LISTS = frozenset(("tags", "keywords", "categories", "labels", "to", "cc"))  # Often written as "a, b".
_ADDRESS = re.compile(r'"?([^<>]*?)"? ?<([^<>\s]+)>')


@dataclass(frozen=True)
class Filter:
    """A document passes if it meets every condition.

    `exclude` and the view's conditions hide a document altogether, so that not even a warning names it.
    """

    exclude: tuple[str, ...] = ()  # Scopes that it must not be in.
    where: Conditions = ()
    since: date | None = None
    view_where: Conditions = ()
    view_since: date | None = None
    rules: MetadataRules = ()  # The project's own, which give files the metadata that conditions test.

    def __bool__(self) -> bool:
        return bool(self.hides or self.where or self.since)

    @property
    def hides(self) -> bool:
        return bool(self.exclude or self.view_where or self.view_since)

    def narrowed(
        self,
        *,
        exclude: str | Iterable[str] | None = None,
        where: Where | None = None,
        since: date | str | None = None,
    ) -> "Filter":
        """This filter with more conditions, as a caller gave them."""
        more = () if exclude is None or exclude in ([], (), set()) else parse_scopes(exclude)
        return replace(
            self,
            exclude=(more and parse_scopes([*self.exclude, *more])) or self.exclude,
            where=self.where + _parse_where(where),
            since=_latest(self.since, _parse_day(since)),
        )

    def for_view(self) -> "Filter":
        """The same conditions, hiding the documents that fail them."""
        since = _latest(self.view_since, self.since)
        return Filter(self.exclude, view_where=self.view_where + self.where, view_since=since)


NO_FILTER = Filter()


def fold(text: str) -> str:
    """The form in which keys and values are compared."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def spellings(key: str, value: str) -> set[str]:
    """The folded values that match a document's value: itself, the items of a list, and an address's two halves."""
    whole = fold(value)
    found = {whole}
    if "," in whole and key in _LISTS:
        found.update(item.strip() for item in whole.split(","))
    if "<" in whole and len(whole) <= _MAX_CHARACTERS:
        found.update(half.strip(' ,"') for pair in _ADDRESS.findall(whole) for half in pair)
    return found


def from_pairs(pairs: Iterable[str] | None) -> dict[str, list[str]] | None:
    """`where` as a command or a query string gives it: KEY=VALUE, with the key repeated for more values."""
    where: dict[str, list[str]] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            message = f"`where` is {pair[:100]!r}, which has no =."
            raise UsageError("bad_filter", message, "Write KEY=VALUE, such as tags=travel.")
        where.setdefault(key, []).append(value)
    return where or None


def _parse_where(where: Where | None) -> Conditions:
    if where is None:
        return ()
    if not isinstance(where, Mapping):
        raise _bad_where(f"`where` is a {type(where).__name__}, not a mapping")
    conditions: dict[str, tuple[str, ...]] = {}
    room = MAX_VALUES
    for key, given in where.items():
        if not isinstance(key, str) or not key.strip() or "=" in key:
            raise _bad_where(f"`where` has the key {key!r}")
        listing = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        values = list(islice(given, room + 1)) if listing else [given]  # type: ignore[arg-type]
        if (room := room - len(values)) < 0:
            raise _bad_where(f"`where` has over {MAX_VALUES:,} values")
        if not values:
            raise _bad_where(f"`where` has no value for {key!r}")
        name = _text(key, key)
        conditions[name] = (*conditions.get(name, ()), *(_text(key, value) for value in values))
    return tuple(conditions.items())


def _text(key: str, value: object) -> str:
    if not isinstance(value, Value):
        raise _bad_where(f"`where` has a {type(value).__name__} as a value of {key!r}")
    text = fold(value.isoformat() if isinstance(value, date) else str(value))
    if not text or len(text) > _MAX_CHARACTERS:
        raise _bad_where(f"`where` has a key or a value of {len(text):,} characters")
    return text.encode(errors="replace").decode()


def _parse_day(since: date | str | None) -> date | None:
    if isinstance(since, str):
        try:
            since = datetime.fromisoformat(since.strip())
        except ValueError:
            with suppress(UsageError):
                since = check_since(since)
    if isinstance(since, datetime):
        return since.date()
    if since is None or isinstance(since, date):
        return since
    raise UsageError(
        "bad_filter", f"`since` is {since!r:.60}, which is not a day.", "Write it as 2026-03-01, or as 7d."
    )


def _latest(*days: date | None) -> date | None:
    return max(filter(None, days), default=None)


def _bad_where(fault: str) -> UsageError:
    remedy = 'Give keys with a value or a list of values, such as {"tags": ["travel", "expenses"]}.'
    return UsageError("bad_filter", f"{fault}.", remedy)
