"""Adds a string to knowledge/ as a document, which `search` finds."""

import hashlib

from dropdex import readers
from dropdex.errors import UsageError
from dropdex.facts import indexing, saved, writing
from dropdex.ledger import Ledger, indexes, standing
from dropdex.readers import formats
from dropdex.reports import FileReport
from dropdex.scopes import parse_scope
from dropdex.settings import Settings

_WRITTEN_AS_TEXT = ("text", "markdown", "csv", "html", "json")


def path_for(text: str, scope: str, name: str | None) -> str:
    """Without a name the text decides it, so adding the same text again adds nothing."""
    name = name or hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return parse_scope(f"{scope}/{name}" + ("" if formats.implied(name) in _WRITTEN_AS_TEXT else ".md"))


def add(settings: Settings, ledger: Ledger, path: str, text: str, overwrite: bool) -> FileReport:
    data = text.encode(errors="replace")
    writing.check_watched(settings, path)
    if refusal := readers.refusal(path, len(data), settings.reading):
        raise UsageError(refusal.code, refusal.about(path).message, refusal.remedy)
    with writing.turn(settings):
        name = writing.spell(settings, path)
        if (there := writing.read(settings, name, len(data) + 1)) != data:
            if there is not None and not overwrite:
                raise UsageError(
                    "file_exists",
                    f"{path} is there already, with other content.",
                    "Overwrite it, or rename this.",
                )
            saved.check_mounted(settings, ledger, name)
            writing.write(settings, name, data)
    with indexing.awaited(settings, ledger, name, long=True):
        del data  # It may be large, and the wait long.
    with ledger.snapshot() as db:
        index = indexes.live(db)
        reports = dict(standing.reports(db, index.id, (path,))) if index else {}
    return reports.get(name, FileReport(path, "pending"))  # Somebody may have moved it already.
