"""Every setting and its default. docs/settings.md says what each means; `settings_file` reads them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
Severity = Literal["info", "warning", "critical"]
Approval = Literal["approve", "allow", "off"]


@dataclass(frozen=True)
class EmbedderChoice:
    """An embedder in CrewAI's shape."""

    provider: str = "onnx"
    config: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class EmbedderSettings(EmbedderChoice):
    previous: EmbedderChoice | None = None  # Holds the old provider's key for the length of a move.


@dataclass(frozen=True)
class Limits:
    file_mb: Positive = 200
    pages: Count = 10_000
    rows: Count = 1_000_000
    unpacked_mb: Positive = 1_000
    image_megapixels: Positive = 100
    nesting: Count = 100
    job_seconds: Positive = 120  # Without progress, so a file's length alone never runs into it.
    job_memory_mb: Positive = 2_000
    free_disk_mb: NonNegative = 200


@dataclass(frozen=True)
class PdfSettings:
    passwords: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class FileRule:
    """Fixes what would otherwise be guessed, for the files that match."""

    glob: str
    encoding: str | None = None
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Reading:
    """All that a reader may know of the settings. It travels with a read job."""

    limits: Limits = Limits()
    pdf: PdfSettings = PdfSettings()
    files: tuple[FileRule, ...] = ()


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)
    severity: Severity = "info"  # The least that this channel hears.
    scopes: tuple[str, ...] | None = None
    secret: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class AlertSettings:
    channels: tuple[Channel, ...] = ()
    secret: str | None = field(default=None, repr=False)
    repeat_hours: Positive = 6


@dataclass(frozen=True)
class FactSettings:
    agents: Approval = "approve"
    scopes: dict[str, Approval] = field(default_factory=dict)
    relevance_weight: NonNegative = 0.5
    recency_weight: NonNegative = 0.3
    importance_weight: NonNegative = 0.2
    half_life_days: Positive = 30


@dataclass(frozen=True)
class Settings:
    root: Path  # The project folder: not a key of the file.
    project: str | None = None
    knowledge_dir: str = "knowledge"
    state_dir: str = ".dropdex"
    model_dir: str | None = None
    broker_url: str | None = field(default=None, repr=False)
    chroma_url: str | None = field(default=None, repr=False)
    chroma_headers: dict[str, str] = field(default_factory=dict, repr=False)
    chroma_timeout: Positive = 15
    alert_urls: tuple[str, ...] = field(default=(), repr=False)
    heartbeat_url: str | None = field(default=None, repr=False)
    heartbeat_seconds: Positive = 60
    listen: str | None = None
    workers: Count | None = None
    ignore: tuple[str, ...] = ()
    follow_symlinks: bool = False
    scan_seconds: Positive = 30
    settle_seconds: NonNegative = 0.25
    grace_seconds: NonNegative = 6
    log_format: Literal["text", "json"] = "text"
    embedder: EmbedderSettings | None = None
    limits: Limits = Limits()
    pdf: PdfSettings = PdfSettings()
    files: tuple[FileRule, ...] = ()
    alerts: AlertSettings = AlertSettings()
    facts: FactSettings = field(default_factory=FactSettings)

    @property
    def name(self) -> str:
        return self.project or self.root.name

    @property
    def knowledge(self) -> Path:
        # Joined, never resolved: that would touch a share that may be hung.
        return self.root / Path(self.knowledge_dir).expanduser()

    @property
    def state(self) -> Path:
        return self.root / Path(self.state_dir).expanduser()

    @property
    def reading(self) -> Reading:
        return Reading(self.limits, self.pdf, self.files)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (*map(Channel, self.alert_urls), *self.alerts.channels)
