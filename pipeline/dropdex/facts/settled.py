"""The facts that were once saved for good, or rejected: an empty file for each, in the state folder.

If such a fact is not in the folder now, somebody took it away, so an agent that says it again needs approval.
"""

from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.facts import dedup
from dropdex.folder import writer
from dropdex.model.results.facts import Fact


def has(settings: Settings, fact: Fact) -> bool:
    with writer.state_errors(settings):
        return _path(settings, fact).exists()


def add(settings: Settings, fact: Fact) -> None:
    if not has(settings, fact):
        with writer.state_errors(settings):
            writer.write_private(_path(settings, fact), b"")


def drop(settings: Settings, fact: Fact) -> None:
    with writer.state_errors(settings):
        writer.delete_private(_path(settings, fact))


def _path(settings: Settings, fact: Fact) -> Path:
    return settings.state / "settled" / next(dedup.ids(fact.scope, fact.text))
