"""The Celery app and its broker: Redis where a URL is set, and else the spool in the state folder."""

import os
import socket
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

import msgspec
from celery import Celery
from kombu import Exchange, Queue

from dropdex import state
from dropdex.errors import Unavailable
from dropdex.redaction import describe, public_url
from dropdex.settings import Settings
from dropdex_workers import spool
from dropdex_workers.messages import Announcement, AnyReport, Report

T = TypeVar("T")

TIMEOUT_SECONDS = 4
_ANNOUNCED_SECONDS = 15
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}
_reports: msgspec.json.Decoder[AnyReport] = msgspec.json.Decoder(AnyReport)


def queue_name(project_id: str, *parts: str) -> str:
    return ".".join(("dropdex", project_id, *parts))


def _queue(name: str) -> Any:
    # The nameless exchange needs no binding, which a flush of Redis would lose. Leases stand in for acks.
    return Queue(name, Exchange(""), routing_key=name, no_ack=True)


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker_url
        self._state, self._spool = settings.state, settings.state / "spool"
        self._local = threading.local()
        # Celery would take these over what it is told here, and they may be meant for the user's own app.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self.app = Celery("dropdex", set_as_current=False, fixups=[])
        self.app.conf.update(
            **self._connection_settings(),
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_retry=False,
            broker_connection_retry_on_startup=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,  # The watcher decides how many jobs a worker holds.
            worker_pool_putlocks=False,  # Or jobs would wait in the broker, where no pulse names them.
            worker_disable_rate_limits=True,
        )

    def _connection_settings(self) -> dict[str, Any]:
        if not self._url:
            return {
                "broker_url": "memory://",
                "broker_transport": "dropdex_workers.spool:Transport",
                "broker_transport_options": {"folder": str(self._spool), "max_retries": 0},
            }
        url, parts = self._url, urlsplit(self._url)
        # Left to itself kombu would accept any certificate.
        if parts.scheme == "rediss" and "ssl_cert_reqs" not in parse_qs(parts.query):
            url += f"{'&' if parts.query else '?'}ssl_cert_reqs=required"
        options = {
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
            "socket_keepalive_options": {
                getattr(socket, name): value for name, value in _KEEPALIVE.items() if hasattr(socket, name)
            },
            "max_retries": 0,
        }
        return {"broker_url": url, "broker_transport_options": options}

    def define(self, task: str, shape: type[T], run: Callable[[T], None]) -> None:
        def call(body: object) -> None:
            run(msgspec.convert(body, shape))

        self.app.task(name=task, shared=False)(call)

    def worker(self, queue: str, **options: Any) -> Any:
        """A Celery worker of one queue. It stops when its connection breaks."""
        self.app.set_default()  # Celery looks a task up in the default app, whichever took its message.
        self.app.conf.task_queues = [_queue(queue)]
        self.app.conf.task_default_queue = queue
        for cached in ("queues", "router"):
            self.app.amqp.__dict__.pop(cached, None)
        quiet = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        return self.app.WorkController(queues=[queue], use_eventloop=False, **quiet, **options)

    def send_job(self, queue: str, task: str, job_id: str, job: object) -> None:
        with self._producer() as producer:
            message = self.app.amqp.as_task_v2(
                job_id, task, [msgspec.to_builtins(job)], argsrepr="", ignore_result=True
            )
            producer.publish(
                message.body,
                routing_key=queue,
                serializer="json",
                headers=message.headers,
                **message.properties,
            )

    def report(self, queue: str, report: Report) -> None:
        with self._producer() as producer:
            body = msgspec.json.encode(report)
            producer.publish(
                body, routing_key=queue, content_type="application/json", content_encoding="binary"
            )

    def receive(self, queue: str, take: Callable[[AnyReport], None], go_on: Callable[[], bool]) -> None:
        """Hand over each report in order, while `go_on` says so."""

        def on_message(message: Any) -> None:
            with suppress(msgspec.DecodeError, TypeError):
                take(_reports.decode(message.body))

        with self._translated(), self.app.connection_for_read() as connection:
            connection.Consumer([_queue(queue)], on_message=on_message, no_ack=True).consume()
            while go_on():
                with suppress(TimeoutError):
                    connection.drain_events(timeout=1)

    def announce(self, announcement: Announcement) -> None:
        body = msgspec.json.encode(announcement)
        with self._translated():
            if self._url:
                self._redis.set(f"dropdex.watcher.{announcement.project_id}", body, ex=_ANNOUNCED_SECONDS)
            elif self.announcements(announcement.project_id) != [announcement]:
                self._spool.mkdir(exist_ok=True)
                (self._spool / "watcher.draft").write_bytes(body)
                (self._spool / "watcher.draft").rename(self._spool / "watcher")

    def announcements(self, project_id: str | None = None) -> list[Announcement]:
        """The watchers that run on this broker: all, or the one of a project."""
        bodies = []
        with self._translated():
            if self._url:
                keys = [f"dropdex.watcher.{project_id}"] if project_id else self._keys("dropdex.watcher.*")
                bodies = [body for key in keys if (body := self._redis.get(key))]
            elif state.holder(self._state):
                with suppress(FileNotFoundError):
                    bodies = [(self._spool / "watcher").read_bytes()]
        try:
            return [msgspec.json.decode(body, type=Announcement) for body in bodies]
        except msgspec.DecodeError:
            return []

    def withdraw(self, project_id: str) -> None:
        """Take back the announcement, and drop every message of the project."""
        with self._translated():
            if self._url:
                self._redis.delete(f"dropdex.watcher.{project_id}")
            else:
                (self._spool / "watcher").unlink(missing_ok=True)
        self.tidy(project_id, ())

    def tidy(self, project_id: str, in_use: Collection[str]) -> None:
        """Drop the messages of the project's other queues: users' text that nobody will read."""
        with self._translated():
            if not self._url:
                spool.tidy(self._spool, in_use)
            elif left := [
                key for key in self._keys(queue_name(project_id, "*")) if key.decode() not in in_use
            ]:
                self._redis.delete(*left)

    def _keys(self, pattern: str) -> list[bytes]:
        return list(self._redis.scan_iter(pattern, count=1_000))

    @property
    def _redis(self) -> Any:
        return self._connection().default_channel.client

    def _connection(self) -> Any:
        """One for each thread and process, made anew after any fault."""
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.connection, self._local.pid = self.app.connection_for_write(), os.getpid()
        return self._local.connection

    @contextmanager
    def _producer(self) -> Iterator[Any]:
        with self._translated():
            yield self._connection().Producer(auto_declare=False)

    @cached_property
    def _faults(self) -> tuple[type[BaseException], ...]:
        from kombu.exceptions import KombuError

        if not self._url:
            return (OSError, KombuError)
        from redis import RedisError

        return (OSError, KombuError, RedisError)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._faults as error:
            self._local.pid = None
            raise self.unreachable(describe(error)) from None

    def unreachable(self, reason: str) -> Unavailable:
        if self._url:
            message = f"The broker at {public_url(self._url)} cannot be used: {reason}."
            remedy = (
                "Check that Redis runs and that broker_url is right. Nothing is lost; dropdex keeps trying."
            )
        else:
            message = f"The embedded broker cannot be used: {reason}."
            remedy = "Check that the state folder's disk has room. Nothing is lost; dropdex keeps trying."
        return Unavailable("broker_unreachable", message, remedy)
