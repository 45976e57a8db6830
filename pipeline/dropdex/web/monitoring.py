"""/healthz and /metrics. Both read the ledger alone, and never the folder."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dropdex import __version__
from dropdex.alerts import wording
from dropdex.errors import DropdexError, UsageError
from dropdex.ledger import Db, history, indexes, notes, standing
from dropdex.project import Project
from dropdex.status import STALLED_SECONDS, STATES
from dropdex.web.access import Admitted
from dropdex.web.api import REFUSALS
from dropdex.web.replies import reply

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class Health:
    ok: bool


def pipeline_works(db: Db, now: float) -> bool:
    pulse = notes.PULSE.get(db)
    return pulse is not None and now - pulse.at <= STALLED_SECONDS and wording.pipeline_works(db)


def routes(project: Project) -> APIRouter:
    router = APIRouter()
    registry = CollectorRegistry()
    registry.register(_FromLedger(project))
    ProcessCollector(registry=registry)

    @router.head("/healthz", include_in_schema=False)
    @router.get(
        "/healthz", response_model=Health, responses={503: {"model": Health}}, openapi_extra={"security": []}
    )
    def healthz() -> Response:
        """Whether the pipeline works. A bad file does not turn it off. It needs no token."""
        try:
            with project.ledger.snapshot() as db:
                works = pipeline_works(db, time.time())
        except DropdexError:
            works = False
        return reply(Health(works), 200 if works else 503)

    @router.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **REFUSALS}
    )
    def metrics(caller: Admitted) -> Response:
        """Prometheus metrics. They count every scope, so a bound token is refused."""
        if caller.scopes is not None:
            raise UsageError("scope_denied", "The metrics cover every scope.", "Use a token with no --scope.")
        return Response(generate_latest(registry), media_type=_TEXT_FORMAT)

    return router


class _FromLedger(Collector):
    """The ledger keeps the totals, so they take in every worker and outlast a restart."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def collect(self) -> list[Metric]:
        with self._project.ledger.snapshot() as db:
            return [*_gauges(db, time.time()), *_counters(history.totals(db))]


def _gauges(db: Db, now: float) -> Iterator[Metric]:
    index, pulse = indexes.live(db), notes.PULSE.get(db)
    counts = standing.counts(db, index.id) if index else dict.fromkeys(STATES, 0)
    backlog = standing.backlog(db, index.id) if index else standing.Backlog(0, 0, None)
    alerts = wording.current(db, "", None)
    unsettled = Counter(
        alert.severity for alert in alerts if alert.state == "open" or wording.harms_health(alert)
    )
    workers = Counter(
        "refused" if worker.problem else "joined" for worker in (pulse.workers if pulse else ())
    )
    channels = (notes.CHANNELS.get(db) or {}).values()

    yield _gauge("build_info", "The release.", {__version__: 1}, "version")
    yield _gauge("pipeline_ok", "1 while /healthz answers 200.", pipeline_works(db, now))
    yield _gauge("files", "Files by state.", counts, "state")
    yield _gauge("backlog_files", "Files that wait to be indexed.", backlog.files)
    chunks_left = pulse.progress.chunks_left if pulse and pulse.progress else 0
    yield _gauge("backlog_chunks", "Chunks that wait, estimated for unread files.", chunks_left)
    waited = max(0, now - backlog.oldest) if backlog.oldest else 0
    yield _gauge("oldest_pending_seconds", "How long the oldest pending file has waited.", waited)
    by_severity = {str(severity): unsettled[severity] for severity in wording.SEVERITIES}
    yield _gauge("open_alerts", "Alerts that are neither resolved nor settled.", by_severity, "severity")
    failing = sum(channel.problem is not None for channel in channels)
    yield _gauge("failing_alert_channels", "Alert channels that deliveries do not reach.", failing)
    yield _gauge(
        "workers", "Workers by state.", {key: workers[key] for key in ("joined", "refused")}, "state"
    )


def _counters(totals: dict[str, float]) -> Iterator[Metric]:
    def by(name: str, meaning: str, label: str, values: str, suffix: str = "") -> Metric:
        family = CounterMetricFamily(f"dropdex_{name}", meaning, labels=[label])
        for value in values.split():
            family.add_metric([value], totals.get(value + suffix, 0))
        return family

    yield by("stage_seconds", "Time spent in each stage.", "stage", "read embed upsert", "_seconds")
    yield by("files_processed", "Files by what was done.", "outcome", "parsed indexed failed skipped removed")
    yield by("chunks_processed", "Chunks by what was done.", "outcome", "embedded stored published")
    failures = totals.get("upsert_failures", 0)
    yield CounterMetricFamily("dropdex_upsert_failures", "Writes that Chroma refused or lost.", failures)


def _gauge(name: str, meaning: str, value: float | dict[str, int], label: str = "") -> Metric:
    if not isinstance(value, dict):
        return GaugeMetricFamily(f"dropdex_{name}", meaning, value)
    family = GaugeMetricFamily(f"dropdex_{name}", meaning, labels=[label])
    for key, amount in value.items():
        family.add_metric([key], amount)
    return family
