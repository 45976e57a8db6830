"""Validates the arguments of operations that write. The same checks apply to the fields of a fact file."""

import math
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from dropdex.errors import UsageError
from dropdex.model.paths.scopes import FACTS_FOLDER, parse_scope
from dropdex.text.cleaning import clean, squeeze

MAX_CHARACTERS = 10_000
MAX_CATEGORIES, MAX_CATEGORY_CHARACTERS, MAX_SOURCE_CHARACTERS = 32, 100, 1_000

T = TypeVar("T")
Expiry = datetime | timedelta | str

_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_RUN = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class NewFact:
    """A validated fact that has not been saved or proposed yet."""

    text: str
    scope: str
    categories: tuple[str, ...]
    importance: float
    source: str | None
    replaces: str | None
    expires: datetime | None
    run: str | None


@dataclass(frozen=True)
class RecallQuery:
    query: str
    scopes: tuple[str, ...]
    limit: int
    categories: tuple[str, ...]
    weights: tuple[float, float, float] | None  # For this field and the next, None means: use the settings.
    half_life_days: float | None


def new_fact(
    text: object,
    scope: str,
    categories: object,
    importance: object,
    source: object,
    replaces: object,
    expires: object,
    run: object,
) -> NewFact:
    return NewFact(
        check_text(text),
        scope,
        check_categories(categories),
        check_importance(importance),
        check_source(source),
        None if replaces is None else check_id(replaces),
        check_expiry(expires),
        None if run is None else check_run(run),
    )


def require_scope(scope: T | None) -> T:
    """Reject None. It would mean every scope, and could expose one customer's facts to another."""
    if scope is None:
        raise UsageError("bad_scope", "A scope is required.", "Name a folder, such as customer/asha.")
    return scope


def check_document(text: object, name: object) -> None:
    if not isinstance(text, str) or not text or text.isspace():
        raise UsageError("bad_document", "The document is empty, or not a string.", "Give some text.")
    if name is not None and (not isinstance(name, str) or "/" in name or not name.strip(". ")):
        remedy = "Give a name such as notes.md, and pass its folder as the scope."
        raise UsageError("bad_document", f"{_quoted(name)} is not a valid file name.", remedy)


def check_upload(data: Any) -> tuple[Iterable[bytes], int | None]:
    """The data in pieces, and its size if that is known."""
    if isinstance(data, bytes | bytearray | memoryview):
        return [whole := bytes(data)], len(whole)
    if not (hasattr(data, "read") and isinstance(data.read(0), bytes)):
        message = f"The data is a {type(data).__name__}."
        raise UsageError("bad_document", message, 'Give bytes, or a file opened with "rb".')
    return iter(lambda: data.read(1 << 20), b""), None


def check_file_path(given: object) -> str:
    """Parse the path of a file that is to be written, and is not a fact."""
    remedy = "Give a folder and a file name under knowledge/, such as hr/policy.pdf."
    if not isinstance(given, str) or given.startswith("/") or "\\" in given or _CONTROL.search(given):
        raise UsageError("bad_scope", f"{_quoted(given)} is not a valid path for a file.", remedy)
    return check_document_path(given)


def check_document_path(given: object) -> str:
    """Parse the path of a file that is not a fact. One that exists already may have any name."""
    path = parse_scope(given)
    if FACTS_FOLDER in path.casefold().split("/"):
        message = f"{path} is in a {FACTS_FOLDER} folder, which holds facts."
        raise UsageError(
            "bad_scope", message, "Choose another folder. For a fact, use `remember` or `forget`."
        )
    return path


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise _bad_fact(f"The text is a {type(text).__name__}.", "Give a string.")
    if len(text) > 2 * MAX_CHARACTERS or len(text := _clean_text(text)) > MAX_CHARACTERS:
        raise _bad_fact(
            f"The text has over {MAX_CHARACTERS:,} characters.",
            "Shorten it, or add it as a document: kb.add(…), or `dropdex remember --document`.",
        )
    if not text:
        raise _bad_fact("The text is empty.", "Give the text to remember.")
    return text


def check_scope(scope: object) -> str:
    """Parse a scope, and check that facts can be written to it."""
    path = parse_scope(scope)
    if FACTS_FOLDER in path.split("/"):
        raise UsageError(
            "bad_scope", f"The scope {path!r} has a {FACTS_FOLDER} segment.", "Name the folder above it."
        )
    return path


def check_id(id: object) -> str:
    if not isinstance(id, str) or not id.strip() or len(id) > 255 or re.search("[/\0\ud800-\udfff]", id):
        raise no_such_fact(id)
    return id


def check_categories(given: object) -> tuple[str, ...]:
    """Return the categories in lower case, so that "Billing" and "billing" are the same category."""
    if given is None:
        return ()
    names: list[Any]
    names = [given] if isinstance(given, str | dict) or not isinstance(given, Iterable) else [*given]
    if not all(isinstance(name, str) and 0 < len(squeeze(name)) <= MAX_CATEGORY_CHARACTERS for name in names):
        raise _bad_fact(
            f"A category is not a name of 1 to {MAX_CATEGORY_CHARACTERS} characters.",
            "Give a list such as [billing, contact].",
        )
    if len(categories := tuple(dict.fromkeys(squeeze(name).lower() for name in names))) > MAX_CATEGORIES:
        raise _bad_fact(f"There are over {MAX_CATEGORIES} categories.", "Give fewer.")
    return categories


def check_importance(importance: object) -> float:
    if (number := _number(importance)) is None or not 0 <= number <= 1:
        raise _bad_fact(f"The importance is {_quoted(importance)}.", "Give a number from 0 to 1.")
    return number


def check_source(source: object) -> str | None:
    if source is not None and (not isinstance(source, str) or len(source) > MAX_SOURCE_CHARACTERS):
        raise _bad_fact(
            f"The source is not a string of up to {MAX_SOURCE_CHARACTERS:,} characters.",
            "Name the run, the task or the document that the fact came from.",
        )
    return squeeze(source or "") or None


def check_run(run: object) -> str:
    if not isinstance(run, str) or not _RUN.fullmatch(run):
        raise _bad_fact(
            f"{_quoted(run)} is not the id of a run.",
            "Use the id from `with kb.run() as run`. To say only where a fact came from, use `source`.",
        )
    return run


def check_time(given: object, name: str) -> datetime:
    """Parse an ISO 8601 time. A time with no zone is taken as UTC."""
    try:
        found = datetime.fromisoformat(given.strip() if isinstance(given, str) else "")
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise _bad_fact(
            f"`{name}` is {_quoted(given)}.", "Give a time such as 2031-05-17 or 2031-05-17T09:30:00Z."
        ) from None


def check_expiry(expires: object) -> datetime | None:
    if expires is None:
        return None
    now = datetime.fromtimestamp(time.time(), UTC)
    try:
        if isinstance(expires, str) and (duration := _DURATION.fullmatch(expires.strip())):
            at = now + timedelta(seconds=float(duration[1]) * _SECONDS[duration[2]])
        elif isinstance(expires, timedelta):
            at = now + expires
        else:  # A naive datetime is local time, as everywhere in Python.
            at = expires.astimezone(UTC) if isinstance(expires, datetime) else check_time(expires, "expires")
    except (UsageError, ValueError, OverflowError):
        at = None
    if at is None or at <= now:
        raise _bad_fact(
            f"The expiry {_quoted(expires)} is not a valid time in the future.",
            'Give a duration such as "90m", "12h" or "30d", a timedelta, or a date such as 2031-05-17.',
        )
    return at


def check_since(since: object) -> datetime | None:
    """A duration counts back from now. A date or a time without a zone is local."""
    if since is None:
        return None
    now = datetime.fromtimestamp(time.time(), UTC)
    try:
        if isinstance(since, str) and (duration := _DURATION.fullmatch(since.strip().lower())):
            since = timedelta(seconds=float(duration[1]) * _SECONDS[duration[2]])
        at = (
            now - since
            if isinstance(since, timedelta)
            else datetime.fromisoformat(str(since).strip()).astimezone(UTC)
        )
    except (ValueError, OverflowError):
        at = None
    if at is None or at > now:
        remedy = "Give a duration such as 12h, 7d or 2w, or a past date such as 2026-03-01."
        raise UsageError("usage", f"`since` is {_quoted(since)}.", remedy)
    return at


def check_weights(weights: object) -> tuple[float, float, float] | None:
    if weights is None:
        return None
    given = [_number(weight) for weight in weights] if isinstance(weights, Sequence) else []
    numbers = [number for number in given if number is not None and number >= 0]
    if not len(given) == len(numbers) == 3 or not 0 < sum(numbers) < math.inf:
        raise UsageError(
            "bad_query",
            f"The weights are {_quoted(weights)}.",
            "Give three numbers, for relevance, recency and importance: none below 0, and not all 0.",
        )
    return numbers[0], numbers[1], numbers[2]


def check_half_life(days: object) -> float | None:
    if days is not None and (_number(days) or 0) <= 0:
        raise UsageError("bad_query", f"The half-life is {_quoted(days)}.", "Give a number of days above 0.")
    return _number(days)


def no_such_fact(id: object, what: str = "fact") -> UsageError:
    return UsageError(
        "no_such_fact", f"There is no {what} {_quoted(id)} here.", "`dropdex facts` lists them."
    )


def _clean_text(text: str) -> str:
    return "\n".join(line.rstrip() for line in clean(text).strip().split("\n"))


def _number(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
    return float(value) if is_number else None  # type: ignore[arg-type]


def _quoted(value: object) -> str:
    from dropdex.text.secrets import mask

    text = str(value) if isinstance(value, datetime | timedelta) else mask(repr(value))
    return text if len(text) <= 80 else f"{text[:79]}…"


def _bad_fact(message: str, remedy: str) -> UsageError:
    return UsageError("bad_fact", message, remedy)
