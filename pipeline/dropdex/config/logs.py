"""The daemons' log, on standard error: lines for people, or JSON. Each record has a stable `event`."""

import json
import logging
import os
import sys
import time
from typing import Any

from dropdex.redaction import printable, scrub

NOTICE = 25  # Shown by commands that leave out the daemons' running commentary.
logging.addLevelName(NOTICE, "NOTICE")
_logger = logging.getLogger("dropdex")
_COLOURS = {logging.WARNING: "33", logging.ERROR: "1;31"}


def log(event: str, message: str, level: int = logging.INFO, *, trace: bool = False, **fields: Any) -> None:
    _logger.log(level, "%s", message, exc_info=trace, extra={"event": event, "fields": fields})


def start(log_format: str, level: int = logging.INFO) -> None:
    handler = _Handler()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.raiseExceptions = False
    _logger.setLevel(level)
    # What these would say of a fault, with its URL, an alert says better.
    for name in ("apprise", "billiard", "celery", "kombu", "multiprocessing", "pypdf"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:  # sys.stderr is looked up each time, since a progress bar takes its place for a while.
            print(self.format(record), file=sys.stderr, flush=True)
        except (OSError, ValueError):
            self.handleError(record)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = printable(record.getMessage() if hasattr(record, "event") else scrub(record.getMessage()))
        if (colour := _COLOURS.get(record.levelno)) and os.isatty(2) and not os.environ.get("NO_COLOR"):
            line = f"\x1b[{colour}m{line}\x1b[0m"
        if record.exc_info:
            line += "\n" + printable(scrub(self.formatException(record.exc_info)), keep="\n")
        return f"{time.strftime('%H:%M:%S', time.localtime(record.created))} {line}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(record.created))}.{int(record.msecs):03}Z",
            "level": record.levelname.lower(),
            "event": getattr(record, "event", record.name),
            "message": record.getMessage() if hasattr(record, "event") else scrub(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["trace"] = scrub(self.formatException(record.exc_info))
        return json.dumps(entry)
