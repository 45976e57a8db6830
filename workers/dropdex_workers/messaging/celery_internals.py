"""Every use of Celery's and billiard's private state. Check each function before allowing a newer Celery."""

import os
import shutil
from typing import Any, Protocol

from billiard import set_start_method
from billiard.process import current_process
from billiard.util import get_temp_dir
from celery.worker import state


class PoolProcess(Protocol):
    index: int  # Its slot in the pool, from 0.
    pid: int
    exitcode: int | None


def always_fork() -> None:
    """Pool processes inherit the tasks and the shared job limits, which a spawned process would lack.

    billiard spawns by default on macOS, and Celery's `worker_pool_start_method = "fork"` leaves that default.
    """
    set_start_method("fork", force=True)
    # Inherited if another app's Celery task started us. Our pool processes would act as if they were spawned.
    os.environ.pop("FORKED_BY_MULTIPROCESSING", None)


def held_jobs() -> list[str]:
    """The ids of the jobs that this worker has taken from the broker and not finished."""
    return list(state.requests)


def pool_processes(controller: Any) -> list[PoolProcess]:
    return list(controller.pool._pool._pool)


def own_slot() -> int:
    """In a pool process, its `index`."""
    return int(current_process().index)


def remove_temp_dir() -> None:
    """billiard removes its folder only at a normal exit, and our workers never exit normally."""
    shutil.rmtree(get_temp_dir(), ignore_errors=True)


def exit_instead_of_stopping(controller: Any) -> None:
    """When the broker is lost, Celery would wait for running jobs, although they cannot report."""
    controller.stop = controller.terminate = lambda *_, **__: os._exit(1)


def forget_queues(app: Any) -> None:
    """Celery caches the queues at first use, and would ignore a later `task_queues`."""
    for name in ("queues", "router"):
        app.amqp.__dict__.pop(name, None)


def redis_client(connection: Any) -> Any:
    return connection.default_channel.client
