"""The Celery app and its broker: Redis if broker_url is set, or else the spool in the state folder."""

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
from celery.signals import setup_logging
from kombu import Exchange, Queue

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import Unavailable
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.text.redaction import describe_error, public_url
from dropdex_workers.messaging import celery_internals, spool
from dropdex_workers.messaging.messages import Announcement, AnyReport, Report, Task

T = TypeVar("T")

TIMEOUT_SECONDS = 4
_ANNOUNCED_SECONDS = 15
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}
_reports: msgspec.json.Decoder[AnyReport] = msgspec.json.Decoder(AnyReport)
_announcements = msgspec.json.Decoder(Announcement)
_CLUSTER = "it runs in cluster mode"


@setup_logging.connect  # type: ignore[untyped-decorator]
def _keep_our_logging(**_: object) -> None:
    """Unless this signal has a receiver, Celery replaces the log's handlers in each pool process."""


def queue_name(project_id: str, *parts: str) -> str:
    return ".".join(("dropdex", project_id, *parts))


def _queue(name: str) -> Any:
    # The default exchange needs no binding, which a flush of Redis would lose. Leases replace acks.
    # Celery gives the queue an exchange anyway, and declaring that would leave a `_kombu.binding` key in Redis.
    return Queue(name, Exchange(""), routing_key=name, no_ack=True, no_declare=True)


def _decode_each(bodies: list[bytes], decoder: msgspec.json.Decoder[T], what: str) -> list[T]:
    decoded = []
    for body in bodies:
        try:
            decoded.append(decoder.decode(body))
        except spool.MALFORMED as error:
            spool.log_undecodable(what, error)
    return decoded


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker_url
        self._state, self._spool = settings.state, settings.state / "spool"
        self._local = threading.local()
        # These would override the settings below, and may be meant for the user's own Celery app.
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
            worker_pool_putlocks=False,  # Otherwise jobs wait in the broker, and no heartbeat lists them.
            worker_disable_rate_limits=True,
        )

    def _connection_settings(self) -> dict[str, Any]:
        if not self._url:
            return {
                "broker_url": "memory://localhost",
                "broker_transport": "dropdex_workers.messaging.spool:Transport",
                "broker_transport_options": {"folder": str(self._spool), "max_retries": 0},
            }
        url, parts = self._url, urlsplit(self._url)
        # By default kombu accepts any certificate.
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
            # It uses keys that every Celery app on the database shares, and would redeliver their long tasks.
            "ack_emulation": False,
            "priority_steps": [0],  # One key for each queue.
        }
        return {"broker_url": url, "broker_transport_options": options}

    def define(self, task: Task, shape: type[T], run: Callable[[T], None]) -> None:
        def call(body: object) -> None:
            run(msgspec.convert(body, shape))

        self.app.task(name=task.value, shared=False, lazy=False)(call)

    def worker(self, queue: str, **options: Any) -> Any:
        """A Celery worker of one queue. It stops when its connection breaks."""
        self.app.set_default()  # Celery looks tasks up in the default app.
        self.app.conf.task_queues = [_queue(queue)]
        self.app.conf.task_default_queue = queue
        celery_internals.forget_queues(self.app)
        quiet = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        return self.app.WorkController(queues=[queue], use_eventloop=False, **quiet, **options)

    def send_job(self, queue: str, task: Task, job_id: str, job: object) -> None:
        with self._producer() as producer:
            message = self.app.amqp.as_task_v2(
                job_id, task.value, [msgspec.to_builtins(job)], argsrepr="", ignore_result=True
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
        """Pass each report to `take`, in order, until `go_on` returns False."""

        bodies: list[bytes] = []
        with self._as_unavailable(), self.app.connection_for_read() as connection:
            self._refuse_cluster(connection)
            consumer = connection.Consumer(
                [_queue(queue)], on_message=lambda message: bodies.append(message.body), no_ack=True
            )
            consumer.consume()
            while go_on():
                try:
                    connection.drain_events(timeout=1)
                except TimeoutError:
                    pass
                except spool.MALFORMED as error:
                    spool.log_undecodable("a message", error)
                for report in _decode_each(bodies, _reports, "a report"):
                    take(report)
                bodies.clear()

    def probe(self, project_id: str) -> None:
        """Raise `Unavailable` if a queue cannot be used, as on a full disk or with too narrow an ACL."""
        queue = queue_name(project_id, "probe")
        with self._as_unavailable():
            if self._url:
                self._redis.lpush(queue, b"")
                self._redis.brpop([queue], timeout=1)
            else:
                spool.make_queue(self._spool / queue)

    def announce(self, announcement: Announcement) -> None:
        body = msgspec.json.encode(announcement)
        with self._as_unavailable():
            if self._url:
                self._redis.set(f"dropdex.watcher.{announcement.project_id}", body, ex=_ANNOUNCED_SECONDS)
            elif self.announcements(announcement.project_id) != [announcement]:
                self._spool.mkdir(exist_ok=True)
                (self._spool / "watcher.tmp").write_bytes(body)
                (self._spool / "watcher.tmp").rename(self._spool / "watcher")

    def announcements(self, project_id: str | None = None) -> list[Announcement]:
        """The watchers that run on this broker: all, or the one of a project."""
        bodies = []
        with self._as_unavailable():
            if self._url:
                keys = [f"dropdex.watcher.{project_id}"] if project_id else self._keys("dropdex.watcher.*")
                bodies = [body for key in keys if (body := self._redis.get(key))]
            elif state_dir.lock_owner(self._state):
                with suppress(FileNotFoundError):
                    bodies = [(self._spool / "watcher").read_bytes()]
        return _decode_each(bodies, _announcements, "a watcher's announcement")

    def withdraw(self, project_id: str) -> None:
        """Remove the announcement, and drop every message of the project."""
        with self._as_unavailable():
            if self._url:
                self._redis.delete(f"dropdex.watcher.{project_id}")
            else:
                (self._spool / "watcher").unlink(missing_ok=True)
        self.purge_stale_queues(project_id, ())

    def purge_stale_queues(self, project_id: str, in_use: Collection[str]) -> None:
        """Empty the project's queues that are not in use. They hold users' text, and nobody will read them."""
        with self._as_unavailable():
            if not self._url:
                spool.purge_stale_queues(self._spool, in_use)
            elif left := [
                key for key in self._keys(queue_name(project_id, "*")) if key.decode() not in in_use
            ]:
                self._redis.delete(*left)

    def _keys(self, pattern: str) -> list[bytes]:
        return list(self._redis.scan_iter(pattern, count=1_000))

    @property
    def _redis(self) -> Any:
        return celery_internals.redis_client(self._connection())

    def _connection(self) -> Any:
        """One for each thread and process, opened again after any error."""
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.connection = self.app.connection_for_write()
            self._refuse_cluster(self._local.connection)
            self._local.pid = os.getpid()
        return self._local.connection

    def _refuse_cluster(self, connection: Any) -> None:
        """A cluster would serve some of our keys and refuse others. Unlike INFO, HELLO needs no permission."""
        if self._url:
            hello = celery_internals.redis_client(connection).execute_command("HELLO")
            if b"cluster" in (hello.values() if isinstance(hello, dict) else hello):  # RESP3 or RESP2.
                raise self.unreachable(_CLUSTER)

    @contextmanager
    def _producer(self) -> Iterator[Any]:
        with self._as_unavailable():
            yield self._connection().Producer(auto_declare=False)

    @cached_property
    def _errors(self) -> tuple[type[BaseException], ...]:
        from kombu.exceptions import KombuError

        if not self._url:
            return (OSError, KombuError)
        from redis import RedisError

        return (OSError, KombuError, RedisError)

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            self._local.pid = None
            raise self.unreachable(describe_error(error)) from None

    def unreachable(self, reason: str) -> Unavailable:
        if not self._url:
            remedy = "Check that the state folder's disk has room."
            if not os.path.isdir(self._state):
                reason = f"the state folder {self._state} is gone"
                remedy = "Put it back, or restart dropdex where the project is now."
        elif "cluster mode" in reason:  # Redis's own refusal of a database number also says this.
            reason = _CLUSTER
            remedy = "dropdex does not support Redis Cluster. Set broker_url to a Redis without cluster mode."
        elif "no permissions" in reason.lower():
            remedy = (
                "Allow this Redis user the keys dropdex.* and the commands that docs/operations.md lists."
            )
        else:
            remedy = "Check that Redis runs and that broker_url is right."
        name = f"The broker at {public_url(self._url)}" if self._url else "The embedded broker"
        return Unavailable(
            AlertKind.BROKER_UNREACHABLE,
            f"{name} cannot be used: {reason}.",
            f"{remedy} Nothing is lost; dropdex keeps trying.",
        )
