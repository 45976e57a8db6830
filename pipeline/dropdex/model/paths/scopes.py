"""A scope is a folder or a file under knowledge/, matched by whole segments."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from dropdex.errors import UsageError
from dropdex.text.phrases import listed

Scopes = tuple[str, ...] | None
"""Checked scopes, none inside another. None means everything."""

FACTS_FOLDER = "_facts"
MAX_SCOPES = 100_000


class _ScopeSet(tuple[str, ...]):
    """A tuple whose `in` takes constant time."""

    @cached_property
    def _members(self) -> frozenset[str]:
        return frozenset(self)

    def __contains__(self, scope: object) -> bool:
        return scope in self._members


def parse_scope(scope: object) -> str:
    """The scope in NFC with no leading slash. A possible typo is an error, never a wider scope."""
    if not isinstance(scope, str):
        raise _malformed(scope, "is not a string")
    path = unicodedata.normalize("NFC", scope).removeprefix("/")
    if not path.strip():
        raise _malformed(scope, "is empty")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in path):
        raise _malformed(scope, "has a character that no path has")
    for segment in path.split("/"):
        if not segment.strip():
            fault = "ends in a slash" if path.endswith("/") else "has an empty segment"
            raise _malformed(scope, fault)
        if segment in (".", ".."):
            raise _malformed(scope, f"has a {segment!r} segment")
    return path


def parse_scopes(scopes: str | Iterable[str] | None) -> Scopes:
    if scopes is None:
        return None
    given = scopes if isinstance(scopes, Iterable) and not isinstance(scopes, str) else [scopes]
    given = list(islice(given, MAX_SCOPES + 1))
    if len(given) > MAX_SCOPES:
        message = f"There are over {MAX_SCOPES:,} scopes."
        raise UsageError("bad_scope", message, "Name the folders that hold them instead.")
    if not given:
        raise UsageError("bad_scope", "The list of scopes is empty.", "Name a scope, or leave scopes out.")
    widest: list[str] = []
    for folder in sorted(f"{parse_scope(scope)}/" for scope in given):  # Each comes just before its content.
        if not widest or not folder.startswith(widest[-1]):
            widest.append(folder)
    return _ScopeSet(sorted(folder[:-1] for folder in widest))


def ancestors(path: str) -> list[str]:
    """Every scope that holds the path, widest first: a, a/b, a/b/c.txt."""
    segments = path.split("/")
    return ["/".join(segments[:end]) for end in range(1, len(segments) + 1)]


def within(path: str, scopes: Scopes) -> bool:
    if scopes is None:
        return True
    # Go through the scopes or the path's ancestors, whichever are fewer.
    if len(scopes) <= path.count("/") + 1:
        return any(path == scope or path.startswith(scope + "/") for scope in scopes)
    return any(scope in scopes for scope in ancestors(path))


def overlaps(folder: str, scopes: Scopes) -> bool:
    """Whether a file can be both in the folder ("" for all) and in the scopes."""
    return not folder or within(folder, scopes) or any(within(scope, (folder,)) for scope in scopes or ())


def narrow(allowed: Scopes, asked: str | Iterable[str] | None) -> Scopes:
    """The scopes that were asked for, provided that each lies inside the allowed ones."""
    if allowed and not isinstance(allowed, _ScopeSet):  # A token's scopes are read from JSON.
        allowed = _ScopeSet(allowed)
    scopes = parse_scopes(asked)
    if scopes is None:
        return allowed
    for scope in scopes:
        if not within(scope, allowed):
            raise UsageError(
                "scope_denied",
                f"The scope {scope!r} lies outside this view.",
                f"Use a scope inside {listed(allowed or (), len(allowed or ()), 20)}.",
            )
    return scopes


def cover(scopes: Scopes, kept: Iterable[str], dropped: Iterable[str]) -> Scopes:
    """The fewest scopes inside `scopes` that hold all of the kept paths and none of the dropped ones."""
    mixed: set[str] = set()
    for path in dropped:
        while path and path not in mixed:
            mixed.add(path)
            path = path.rpartition("/")[0]
    if not mixed:
        return scopes
    found = set()
    for path in kept:
        while path not in found and (folder := path.rpartition("/")[0]) and folder not in mixed:
            if not within(folder, scopes):
                break
            path = folder
        found.add(path)
    return _ScopeSet(sorted(found - mixed))


def exactly(paths: Iterable[str]) -> tuple[str, ...]:
    """The scopes of these files alone."""
    return _ScopeSet(sorted(set(paths)))


def is_fact(path: str) -> bool:
    """Whether the file is a fact, which `recall` finds and `search` does not."""
    return path.split("/")[-2:-1] == [FACTS_FOLDER]


def respelt(scope: str) -> str:
    """The scope that a path such as ./knowledge/handbook/ stands for, or "" if there is none."""
    segments = [segment for segment in scope.split("/") if segment.strip() not in ("", ".")]
    if "knowledge" in segments:
        segments = segments[segments.index("knowledge") + 1 :]
    return "" if ".." in segments else "/".join(segments)


def excluded_error(scope: str) -> UsageError:
    return UsageError("scope_denied", f"This view excludes {scope!r}, or a part of it.", "Use another scope.")


def unknown_exclude(scope: str) -> UsageError:
    return UsageError(
        "unknown_exclude",
        f"The excluded scope {scope!r} names no folder or file, so it would hide nothing.",
        "Correct its spelling and letter case, or give its new name. If it is still to come, create the folder.",
    )


def _malformed(scope: object, fault: str) -> UsageError:
    remedy = "Name a folder or a file under knowledge/, such as customer/asha."
    if isinstance(scope, str) and scope.isprintable() and (meant := respelt(scope)):
        remedy = f"If you mean all of {meant}, write {meant!r}."
    return UsageError("bad_scope", f"The scope {scope!r} {fault}.", remedy)
