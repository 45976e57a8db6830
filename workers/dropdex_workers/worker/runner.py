"""Runs one job in a pool process, and reports its start, its results and its end to the watcher."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dropdex.config.loader import LiveSettings
from dropdex.config.logs import log
from dropdex.errors import DropdexError, Problem
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.text.redaction import describe_error
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Done, EmbedJob, Job, Part, Parts, ReadJob, Started
from dropdex_workers.worker import tasks
from dropdex_workers.worker.limits import JobLimits


class JobRunner:
    def __init__(self, worker_id: str, broker: Broker, settings: LiveSettings, limits: JobLimits) -> None:
        self._id, self._broker, self._settings, self._limits = worker_id, broker, settings, limits

    def read(self, job: ReadJob) -> None:
        with self._running(job) as result:
            parts: list[Part] = result.setdefault("parts", [])
            for part in tasks.read(job, self._settings.current(), lambda: self._limits.extend(job)):
                parts.append(part)
                size = sum(chunk.weight for part in parts for chunk in part.chunks)
                if size > tasks.PART_CHARACTERS / 2 or not part.ends:
                    self._broker.report(job.reply_to, Parts(worker=self._id, job=job.id, parts=parts))
                    parts.clear()

    def embed(self, job: EmbedJob) -> None:
        with self._running(job) as result:
            result["vectors"], result["refused"] = tasks.embed(
                job, self._settings.current(), lambda: self._limits.extend(job)
            )

    @contextmanager
    def _running(self, job: Job) -> Iterator[dict[str, Any]]:
        """Yields a dict for the fields of the `Done` report."""
        began = time.monotonic()
        result: dict[str, Any] = {}
        self._broker.report(job.reply_to, Started(worker=self._id, job=job.id, child=os.getpid()))
        self._limits.extend(job)
        try:
            yield result
        except DropdexError as error:
            if error.problem.code == AlertKind.BROKER_UNREACHABLE:
                return  # The lease expires, and the job is sent again.
            result["problem"] = error.problem
        except MemoryError:
            # The same as being killed by the kernel: the job is retried alone, then its file fails.
            os._exit(1)
        except Exception as error:
            log("job_error", "A job failed.", logging.ERROR, trace=True)
            message = f"A job failed: {describe_error(error)}."
            result["problem"] = Problem(AlertKind.EMBEDDER_UNAVAILABLE, message, "See the worker's log.")
        finally:
            self._limits.clear()
        seconds = time.monotonic() - began
        self._broker.report(job.reply_to, Done(worker=self._id, job=job.id, seconds=seconds, **result))
