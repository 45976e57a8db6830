"""The daemons' log, on standard error: plain text or JSON. Each record has a stable `event`."""

import json
import logging
import os
import re
import sys
import time
from collections.abc import Hashable
from typing import Any

from dropdex.text.redaction import describe_error, printable, scrub

NOTICE = 25  # The level of commands such as `sync`, which hide the daemons' INFO records.
logging.addLevelName(NOTICE, "NOTICE")
_logger = logging.getLogger("dropdex")
_COLOURS = {logging.WARNING: "33", logging.ERROR: "1;31"}
_REPEAT_SECONDS = 300
_repeats: dict[Hashable, tuple[float, int]] = {}  # When each was last logged, and how often it came since.
_PLACEHOLDER = re.compile(r"%[-#.\d]*[a-z]")


def log(event: str, message: str, level: int = logging.INFO, *, trace: bool = False, **fields: Any) -> None:
    _logger.log(level, "%s", message, exc_info=trace, extra={"event": event, "fields": fields})


def log_recurring(event: str, message: str, level: int = logging.WARNING, *, key: Hashable = None) -> None:
    """Log a fault that may come many times a second: at once, and then at most every five minutes.

    Faults with the same event and `key` count as one. Keys are kept for ever, so there must be few of them.
    """
    now = time.monotonic()
    logged_at, skipped = _repeats.get((event, key), (now - 2 * _REPEAT_SECONDS, 0))
    if now - logged_at < _REPEAT_SECONDS:
        _repeats[event, key] = logged_at, skipped + 1
        return
    _repeats[event, key] = now, 0
    log(event, f"{message} ({skipped} more since the last such line.)" if skipped else message, level)


def start(log_format: str, level: int = logging.INFO) -> None:
    handler = _Handler()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.raiseExceptions = False
    _logger.setLevel(level)
    _repeats.clear()
    # Silence these libraries: their errors may contain secret URLs, and alerts report the same faults.
    for name in ("apprise", "pypdf"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    for name in ("billiard", "celery", "kombu", "multiprocessing"):
        library = logging.getLogger(name)
        library.handlers, library.propagate = [_CeleryHandler()], False
        library.setLevel(logging.WARNING)


class _CeleryHandler(logging.Handler):
    """Logs Celery's records without their arguments, which quote whole jobs, with text and PDF passwords."""

    def emit(self, record: logging.LogRecord) -> None:
        template = str(record.msg).strip().partition("\n")[0]
        # Celery logs a lost connection without its cause, but while it handles that exception.
        error = (record.exc_info and record.exc_info[1]) or sys.exception()
        if isinstance(record.args, dict) and {"name", "description"} <= record.args.keys():
            summary = f"Task {record.args['name']} {record.args['description']}"
        elif "broker_connection_retry" in template:  # It says "Shutting down", but dropdex reconnects.
            summary = "The connection to the broker failed"
        else:
            summary = _PLACEHOLDER.sub("…", template)
        message = f"Celery: {scrub(summary)[:300].rstrip(':.… ')}."
        if error:
            message += f" Cause: {type(error).__name__}: {describe_error(error)}."
        log_recurring(
            "celery_error",
            f"{message} Lost jobs are sent again. If this goes on, run `dropdex doctor`.",
            min(record.levelno, logging.ERROR),
            key=(record.pathname, record.lineno, type(error).__name__),
        )


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:  # Look up sys.stderr each time, because a progress bar replaces it temporarily.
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
