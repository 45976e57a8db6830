"""A scope is a folder or a file under knowledge/, matched by whole segments."""

import unicodedata
from collections.abc import Iterable

from dropdex.errors import UsageError

Scopes = tuple[str, ...] | None
"""Checked scopes, none inside another. None means everything."""

FACTS_FOLDER = "_facts"


def parse_scope(scope: object) -> str:
    """The scope in NFC with no leading slash. What might be a slip is an error, never a wider scope."""
    if not isinstance(scope, str):
        raise _malformed(scope, "is not a string")
    path = unicodedata.normalize("NFC", scope).removeprefix("/")
    if not path.strip():
        raise _malformed(scope, "is empty")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in path):
        raise _malformed(scope, "has a character that no path has")
    for segment in path.split("/"):
        if not segment.strip():
            raise _malformed(scope, "has an empty segment or a trailing slash")
        if segment in (".", ".."):
            raise _malformed(scope, f"has a {segment!r} segment")
    return path


def parse_scopes(scopes: str | Iterable[str] | None) -> Scopes:
    if scopes is None:
        return None
    given = scopes if isinstance(scopes, Iterable) and not isinstance(scopes, str) else [scopes]
    paths = {parse_scope(scope) for scope in given}
    if not paths:
        raise UsageError("bad_scope", "The list of scopes is empty.", "Name a scope, or leave scopes out.")
    return tuple(sorted(path for path in paths if paths.isdisjoint(lineage(path)[:-1])))


def lineage(path: str) -> list[str]:
    """Every scope that holds the path, widest first: a, a/b, a/b/c.txt."""
    segments = path.split("/")
    return ["/".join(segments[:end]) for end in range(1, len(segments) + 1)]


def within(path: str, scopes: Scopes) -> bool:
    return scopes is None or any(path == scope or path.startswith(scope + "/") for scope in scopes)


def narrow(allowed: Scopes, asked: str | Iterable[str] | None) -> Scopes:
    """The scopes that were asked for, provided that each lies inside the allowed ones."""
    scopes = parse_scopes(asked)
    if scopes is None:
        return allowed
    for scope in scopes:
        if not within(scope, allowed):
            raise UsageError(
                "scope_denied",
                f"The scope {scope!r} lies outside this view.",
                f"Use a scope inside {', '.join(allowed or ())}.",
            )
    return scopes


def is_fact(path: str) -> bool:
    """Whether the file is a fact, which `recall` finds and `search` does not."""
    return path.split("/")[-2:-1] == [FACTS_FOLDER]


def _malformed(scope: object, fault: str) -> UsageError:
    return UsageError(
        "bad_scope",
        f"The scope {scope!r} {fault}.",
        "Name a folder or a file under knowledge/, such as customer/asha.",
    )
