"""/healthz and /metrics. Both read only the ledger, so a hung folder cannot block them."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dropdex.alerts import views
from dropdex.api.local import LocalBackend
from dropdex.errors import DropdexError, UsageError
from dropdex.ledger import Db, history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.status import STATES
from dropdex.version import __version__
from dropdex.web.auth import CurrentCaller
from dropdex.web.endpoints import ERROR_RESPONSES
from dropdex.web.responses import reply

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class Health:
    ok: bool


def pipeline_works(db: Db, now: float) -> bool:
    heartbeat = keyvalue.WATCHER_STATUS.get(db)
    return (
        heartbeat is not None and now - heartbeat.at <= keyvalue.STALLED_SECONDS and views.pipeline_works(db)
    )


def routes(project: LocalBackend) -> APIRouter:
    router = APIRouter()
    registry = CollectorRegistry()
    registry.register(_LedgerCollector(project))
    ProcessCollector(registry=registry)

    @router.head("/healthz", include_in_schema=False)
    @router.get(
        "/healthz", response_model=Health, responses={503: {"model": Health}}, openapi_extra={"security": []}
    )
    def healthz() -> Response:
        """Whether the pipeline works. A failed file does not affect the result. Needs no token."""
        try:
            with project.ledger.snapshot() as db:
                works = pipeline_works(db, time.time())
        except DropdexError:
            works = False
        return reply(Health(works), 200 if works else 503)

    @router.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **ERROR_RESPONSES},
    )
    def metrics(caller: CurrentCaller) -> Response:
        """Prometheus metrics. They count every scope, so a token with --scope or --exclude is refused."""
        if not caller.view.access.sees_everything:
            raise UsageError(
                "scope_denied", "The metrics cover every scope.", "Use a token with no --scope or --exclude."
            )
        return Response(generate_latest(registry), media_type=_TEXT_FORMAT)

    return router


class _LedgerCollector(Collector):
    """The ledger keeps the totals, so they include every worker and survive a restart."""

    def __init__(self, project: LocalBackend) -> None:
        self._project = project

    def collect(self) -> list[Metric]:
        with self._project.ledger.snapshot() as db:
            return [*_gauges(db, time.time()), *_counters(history.totals(db))]


def _gauges(db: Db, now: float) -> Iterator[Metric]:
    index, heartbeat = indexes.live(db), keyvalue.WATCHER_STATUS.get(db)
    counts = file_states.counts(db, index.id) if index else dict.fromkeys(STATES, 0)
    backlog = file_states.backlog(db, index.id) if index else file_states.Backlog(0, 0, None, 0)
    alerts = views.current(db, "", None)
    alerts = [alert for alert in alerts if alert.state == "open" or views.harms_health(alert)]
    unresolved, kinds = Counter(alert.severity for alert in alerts), Counter(alert.kind for alert in alerts)
    workers = Counter(
        "refused" if worker.problem else "joined" for worker in (heartbeat.workers if heartbeat else ())
    )
    channels = (keyvalue.CHANNELS.get(db) or {}).values()

    yield _gauge("build_info", "The dropdex version.", {__version__: 1}, "version")
    yield _gauge("pipeline_ok", "1 while /healthz returns 200.", pipeline_works(db, now))
    yield _gauge("files", "Files by state.", counts, "state")
    yield _gauge("backlog_files", "Files waiting to be indexed.", backlog.files)
    chunks_left = heartbeat.progress.chunks_left if heartbeat and heartbeat.progress else 0
    yield _gauge("backlog_chunks", "Chunks waiting to be indexed. Estimated for unread files.", chunks_left)
    waited = max(0, now - backlog.oldest) if backlog.oldest else 0
    yield _gauge("oldest_pending_seconds", "How long the oldest pending file has waited.", waited)
    by_severity = {str(severity): unresolved[severity] for severity in views.SEVERITIES}
    yield _gauge("open_alerts", "Open alerts, including acknowledged critical ones.", by_severity, "severity")
    by_kind = {kind.value: kinds[kind] for kind in AlertKind}
    yield _gauge("open_alerts_by_kind", "The same alerts, by kind.", by_kind, "kind")
    failing = sum(channel.problem is not None for channel in channels)
    yield _gauge("failing_alert_channels", "Alert channels whose deliveries are failing.", failing)
    yield _gauge(
        "workers", "Workers by state.", {key: workers[key] for key in ("joined", "refused")}, "state"
    )


def _counters(totals: dict[str, float]) -> Iterator[Metric]:
    def counter(name: str, help_text: str, label: str, values: str, suffix: str = "") -> Metric:
        family = CounterMetricFamily(f"dropdex_{name}", help_text, labels=[label])
        for value in values.split():
            family.add_metric([value], totals.get(value + suffix, 0))
        return family

    yield counter("stage_seconds", "Time spent in each stage.", "stage", "read embed upsert", "_seconds")
    yield counter("files_processed", "Files by outcome.", "outcome", "parsed indexed failed skipped removed")
    yield counter("chunks_processed", "Chunks by outcome.", "outcome", "embedded stored published")
    failures = totals.get("upsert_failures", 0)
    yield CounterMetricFamily("dropdex_upsert_failures", "Writes that Chroma refused or lost.", failures)


def _gauge(name: str, help_text: str, value: float | dict[str, int], label: str = "") -> Metric:
    if not isinstance(value, dict):
        return GaugeMetricFamily(f"dropdex_{name}", help_text, value)
    family = GaugeMetricFamily(f"dropdex_{name}", help_text, labels=[label])
    for key, amount in value.items():
        family.add_metric([key], amount)
    return family
