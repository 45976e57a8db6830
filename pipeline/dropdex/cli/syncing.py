"""Runs a sync for a command, with its progress on standard error."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dropdex.cli import output
from dropdex.cli.status_text import describe_progress
from dropdex.config import logs
from dropdex.config.settings import Settings
from dropdex.model.results.reports import Progress, SyncReport
from dropdex_workers.sync import sync
from dropdex_workers.sync_wait import SyncRequest

_LINE_SECONDS = 5


def run(settings: Settings, request: SyncRequest) -> SyncReport:
    logs.start(settings.log_format, logs.NOTICE)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _progress() as show:
        return sync(settings, request, show)


@contextmanager
def _progress() -> Iterator[Callable[[Progress | None], None]]:
    """A bar on a terminal, and elsewhere a line every few seconds. A run with nothing to do shows neither."""
    bar, most, printed_at = None, 1, time.monotonic() - _LINE_SECONDS + 2

    def show(progress: Progress | None) -> None:
        nonlocal bar, most, printed_at
        if progress is None:
            return
        if sys.stderr.isatty() or bar:
            if bar is None:
                from rich.progress import BarColumn, TextColumn
                from rich.progress import Progress as Bar

                columns = BarColumn(20), TextColumn("{task.description}", markup=False)
                bar = Bar(*columns, console=output.console(stderr=True), transient=True, refresh_per_second=4)
                bar.add_task("")
                bar.start()
            most = max(most, progress.chunks_left)
            bar.update(
                bar.task_ids[0],
                description=describe_progress(progress),
                total=most,
                completed=most - progress.chunks_left,
            )
        elif time.monotonic() - printed_at >= _LINE_SECONDS:
            printed_at = time.monotonic()
            logs.log("progress", describe_progress(progress), logs.NOTICE)

    try:
        yield show
    finally:
        if bar:
            bar.stop()
