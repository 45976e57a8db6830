"""What agents may save, and the facts that wait for approval: one file each, in the state folder."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from dropdex.errors import UsageError
from dropdex.facts import writing
from dropdex.facts.fact import Fact
from dropdex.scopes import Scopes, lineage, parse_scope, within
from dropdex.settings import Approval, FactSettings, Settings

MOST = 10_000  # An agent in a loop must not fill the disk.
_CLOCK_TICK_SECONDS = 2  # Of the coarsest file system, within which a second change would not show.

_read: dict[Path, tuple[float | None, list[Fact]]] = {}


def rule(settings: FactSettings, scope: str) -> Approval:
    """That of the narrowest scope that has one."""
    rules = {parse_scope(name): approval for name, approval in settings.scopes.items()}
    return next((rules[name] for name in reversed(lineage(scope)) if name in rules), settings.agents)


def waiting(settings: Settings, scopes: Scopes) -> list[Fact]:
    """The watcher and the status page ask every few seconds, so a folder at rest is read only once."""
    with writing.in_state(settings):
        try:
            changed = _folder(settings).stat().st_ctime
        except FileNotFoundError:
            return []
    stamp, found = _read.get(settings.state, (None, []))
    if stamp != changed:
        at_rest = time.time() - changed > _CLOCK_TICK_SECONDS
        found = [fact for id in _ids(settings) if (fact := get(settings, id))]
        _read[settings.state] = changed if at_rest else None, found
    return [fact for fact in found if within(fact.scope, scopes)]


def _ids(settings: Settings) -> list[str]:
    with writing.in_state(settings), suppress(FileNotFoundError):
        return [name[:-5] for name in os.listdir(_folder(settings)) if name.endswith(".json")]
    return []


def get(settings: Settings, id: str) -> Fact | None:
    if len(id.encode(errors="replace")) > 64:  # No proposal has it, and it may be too long for a file's name.
        return None
    # One that does not decode is not ours: they are written whole or not at all.
    with writing.in_state(settings), suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
        fact = _decoder.decode((_folder(settings) / f"{id}.json").read_bytes())
        return fact if fact.id == id else None
    return None


def put(settings: Settings, fact: Fact) -> None:
    if len(there := _ids(settings)) >= MOST and fact.id not in there:
        raise UsageError(
            "too_many_proposals",
            f"{MOST:,} facts already wait for approval.",
            "Approve or reject some: `dropdex facts list --proposed` shows them.",
        )
    with writing.in_state(settings):
        writing.write_private(_folder(settings) / f"{fact.id}.json", msgspec.json.encode(fact) + b"\n")


def drop(settings: Settings, id: str) -> None:
    with writing.in_state(settings):
        writing.delete_private(_folder(settings) / f"{id}.json")


def _folder(settings: Settings) -> Path:
    return settings.state / "proposals"


_decoder = msgspec.json.Decoder(Fact)
