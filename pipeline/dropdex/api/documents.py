"""Adds a document to knowledge/, from a string or an upload."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import replace

from dropdex import readers
from dropdex.api import index_wait
from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex.facts import files
from dropdex.folder import uploads, writer
from dropdex.ledger import Ledger
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.scopes import parse_scope
from dropdex.model.results.reports import FileReport
from dropdex.readers import formats
from dropdex.status.listing import current_reports

_WRITTEN_AS_TEXT = ("text", "markdown", "csv", "html", "json")
_UPLOAD_WAIT_SECONDS = 600


def path_for(text: str, scope: str, name: str | None) -> str:
    """Without a name the text decides it, so adding the same text again adds nothing."""
    name = name or hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return parse_scope(f"{scope}/{name}" + ("" if formats.implied(name) in _WRITTEN_AS_TEXT else ".md"))


def add(settings: Settings, ledger: Ledger, path: str, text: str, overwrite: bool) -> FileReport:
    data = text.encode(errors="replace")
    writer.check_watched(settings, path)
    if refusal := readers.refusal(path, len(data), settings.reading):
        raise UsageError(refusal.code, refusal.about(path).message, refusal.remedy)
    with writer.write_lock(settings):
        name = writer.resolve_name(settings, path)
        if (there := writer.read(settings, name, len(data) + 1)) != data:
            if there is not None and not overwrite:
                raise uploads.exists(path)
            files.check_mounted(settings, ledger, name)
            writer.write(settings, name, data)
    with index_wait.wait_until_indexed(settings, ledger, name, timeout=math.inf):
        del data  # It may be large, and the wait long.
    with ledger.snapshot() as db:
        index = indexes.live(db)
        reports = dict(file_states.reports(db, index.id, (path,))) if index else {}
    return reports.get(name, FileReport(path, "pending"))  # Somebody may have moved it already.


def upload(
    settings: Settings,
    ledger: Ledger,
    pieces: Iterable[bytes],
    size: int | None,
    path: str,
    overwrite: bool,
    wait: bool,
) -> FileReport:
    """Raises only if the file was not saved. The report says why a saved file cannot be searched."""
    writer.check_watched(settings, path)
    name = writer.resolve_name(settings, path)
    files.check_mounted(settings, ledger, name)
    uploads.save(settings, name, pieces, size, overwrite)
    cause = None
    try:
        if wait:
            with index_wait.wait_until_indexed(settings, ledger, name, timeout=_UPLOAD_WAIT_SECONDS):
                pass
        else:
            index_wait.notify_watcher(settings, ledger, name)
    except UsageError:
        pass  # It failed or was skipped, and the ledger has the cause.
    except Unavailable as error:
        cause = error.problem
    report = next(iter(current_reports(settings, ledger, [path])), FileReport(path, "pending"))
    unexplained = report.problem and report.problem.code == "pending"
    return replace(report, problem=cause) if cause and unexplained else report
