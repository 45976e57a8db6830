"""Runs a project's checks once, for the watcher. The model and the caches go when this process ends."""

import logging
import sys
import time

from dropdex.checks import running
from dropdex.config import logs
from dropdex.config.loader import load_settings
from dropdex.errors import DropdexError
from dropdex.ledger import Ledger
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex_workers.runtime.processes import die_with_parent

_PAUSE_SECONDS = 0.1
_MOST_PAUSES = 100  # In one run, so that a file that keeps changing does not stop it.


def main(root: str) -> None:
    settings = load_settings(root)
    logs.start(settings.log_format)
    ledger, pauses = Ledger(settings.state), iter(range(_MOST_PAUSES))

    def yield_to_new_work() -> None:
        """A low priority is not enough where Linux shares the CPU equally between sessions."""
        while ledger.read(lambda db: file_states.waits(db, indexes.active(db)[0].id, time.time())):
            if next(pauses, None) is None:
                return
            time.sleep(_PAUSE_SECONDS)

    running.run(settings, ledger, time.time, yield_to_new_work)


if __name__ == "__main__":
    die_with_parent()
    try:
        main(sys.argv[1])
    except DropdexError as error:
        logs.log(error.problem.code, f"The checks could not run. {error}", logging.WARNING)
        sys.exit(1)
