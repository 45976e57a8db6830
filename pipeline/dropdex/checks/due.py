"""Whether anything that a check depends on has changed since the checks last ran."""

import hashlib
from pathlib import Path

from dropdex.checks import FILE_NAME
from dropdex.config.settings import Settings
from dropdex.ledger import Db, alerts, history, keyvalue
from dropdex.ledger.pipeline import indexes
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.version import __version__

_HIDE_FILES = (AlertKind.FOLDER_MISSING, AlertKind.MASS_DELETE)  # Their files return with no event.


def checks_file(settings: Settings) -> Path:
    return settings.root / FILE_NAME


def stamp(settings: Settings, db: Db) -> str | None:
    """A digest of the checks and of all that a search depends on. None if the project has no checks."""
    try:
        found = checks_file(settings).stat()
        file: object = found.st_size, found.st_ctime_ns
    except FileNotFoundError:
        return None
    except OSError as error:
        file = error.errno
    hiding = [alerts.is_open(db, kind) for kind in _HIDE_FILES]
    parts = file, __version__, indexes.active(db)[0].id, history.last(db), settings.metadata_rules, hiding
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def is_due(settings: Settings, db: Db) -> bool:
    changed = stamp(settings, db) != keyvalue.CHECKS_STAMP.get(db)
    return changed or alerts.is_open(db, AlertKind.BAD_CHECKS, AlertCause.RUN)
