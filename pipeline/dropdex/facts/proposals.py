"""Approval rules, and the proposed facts that wait for approval (one file each, in the state folder)."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from dropdex.config.settings import Approval, FactSettings, Settings
from dropdex.errors import UsageError
from dropdex.folder import writer
from dropdex.model.paths.scopes import Scopes, ancestors, parse_scope, within
from dropdex.model.results.facts import Fact

MAX_PROPOSALS = 10_000  # An agent in a loop must not fill the disk.
_CLOCK_TICK_SECONDS = 2  # The coarsest file system timestamp. Two changes within it can have the same ctime.
_STRICTNESS = ("allow", "approve", "off")

_cache: dict[Path, tuple[float | None, list[Fact]]] = {}


def rule(settings: FactSettings, scope: str) -> Approval:
    """Return the approval rule of the narrowest enclosing scope that has one.

    A rule whose scope differs only in case applies too if it is stricter: "HR" = "off" must not leave hr open.
    """
    rules = {parse_scope(name): approval for name, approval in settings.scopes.items()}
    found: list[Approval] = []
    for folder in reversed(ancestors(scope)):
        if folder in rules:
            return max([*found, rules[folder]], key=_STRICTNESS.index)
        found += [approval for name, approval in rules.items() if name.casefold() == folder.casefold()]
    return max([*found, settings.agents], key=_STRICTNESS.index)


def waiting(settings: Settings, scopes: Scopes) -> list[Fact]:
    """List the proposals. The result is cached until the folder changes, because callers poll often."""
    with writer.state_errors(settings):
        try:
            ctime = _folder(settings).stat().st_ctime
        except FileNotFoundError:
            return []
    cached_ctime, found = _cache.get(settings.state, (None, []))
    if cached_ctime != ctime:
        settled = time.time() - ctime > _CLOCK_TICK_SECONDS
        found = [fact for id in _ids(settings) if (fact := get(settings, id))]
        _cache[settings.state] = ctime if settled else None, found
    return [fact for fact in found if within(fact.scope, scopes)]


def _ids(settings: Settings) -> list[str]:
    with writer.state_errors(settings), suppress(FileNotFoundError):
        return [
            name.removesuffix(".json") for name in os.listdir(_folder(settings)) if name.endswith(".json")
        ]
    return []


def get(settings: Settings, id: str) -> Fact | None:
    # No proposal has such a long id, and it may be too long for a file name.
    if len(id.encode(errors="replace")) > 64:
        return None
    # Proposals are written atomically, so a file that does not decode is not a proposal.
    with writer.state_errors(settings), suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
        fact = msgspec.json.decode((_folder(settings) / f"{id}.json").read_bytes(), type=Fact)
        return fact if fact.id == id else None
    return None


def put(settings: Settings, fact: Fact) -> None:
    if len(existing := _ids(settings)) >= MAX_PROPOSALS and fact.id not in existing:
        raise UsageError(
            "too_many_proposals",
            f"{MAX_PROPOSALS:,} facts already wait for approval.",
            "Approve or reject some: `dropdex facts list --proposed` shows them.",
        )
    with writer.state_errors(settings):
        writer.write_private(_folder(settings) / f"{fact.id}.json", msgspec.json.encode(fact) + b"\n")


def drop(settings: Settings, id: str) -> None:
    with writer.state_errors(settings):
        writer.delete_private(_folder(settings) / f"{id}.json")


def _folder(settings: Settings) -> Path:
    return settings.state / "proposals"
