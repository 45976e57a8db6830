"""Every setting and its default. docs/settings.md explains them, and `loader` reads them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from dropdex.errors import Severity
from dropdex.model.content import left_out
from dropdex.model.paths.filters import MetadataRules

Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
ChromaName = Annotated[str, Meta(min_length=1)]
Approval = Literal["approve", "allow", "off"]


@dataclass(frozen=True)
class EmbedderChoice:
    """An embedder, in the format of CrewAI's embedder configuration."""

    provider: str = "onnx"
    config: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class EmbedderSettings(EmbedderChoice):
    previous: EmbedderChoice | None = None  # Holds the old provider's API key during a reindex.


@dataclass(frozen=True)
class Limits:
    file_mb: Positive = 200
    pages: Count = 10_000
    rows: Count = 1_000_000
    unpacked_mb: Positive = 1_000
    members: Count = 10_000
    container_depth: Count = 10
    image_megapixels: Positive = 100
    nesting: Count = 100
    job_seconds: Positive = 120  # Time without progress, so a long file alone does not exceed it.
    job_memory_mb: Positive = 2_000
    free_disk_mb: NonNegative = 200
    pictures: Count = 100


@dataclass(frozen=True)
class PdfSettings:
    passwords: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class FileRule:
    """Says how to read the files that match `glob`. None leaves a value to an earlier rule or to the reader."""

    glob: str
    encoding: str | None = None
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    header: bool | None = None
    include: tuple[left_out.Kind, ...] | None = None  # What to read although the file does not show it.
    # It is added when a file answers, so a change reads nothing again. A recipe is made from the repr.
    metadata: dict[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class ReaderSettings:
    """The only settings that a reader may use. They are sent with each read job."""

    limits: Limits = Limits()
    pdf: PdfSettings = PdfSettings()
    files: tuple[FileRule, ...] = ()
    read_as_text: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()  # For the members of an archive.


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)
    severity: Severity = "info"  # The lowest severity that is sent to this channel.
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
class QuestionSettings:
    keep_days: Annotated[float, Meta(ge=0, le=3_650)] = 30


@dataclass(frozen=True)
class Settings:
    root: Path  # The project folder: not a key of the file.
    # Not a key either: the size and ctime of the file that was read, or None if there was none.
    file_stamp: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    project: str | None = None
    knowledge_dir: str = "knowledge"
    state_dir: str = ".dropdex"
    model_dir: str | None = None
    broker_url: str | None = field(default=None, repr=False)
    chroma_url: str | None = field(default=None, repr=False)
    chroma_headers: dict[str, str] = field(default_factory=dict, repr=False)
    chroma_tenant: ChromaName = "default_tenant"
    chroma_database: ChromaName = "default_database"
    chroma_timeout: Positive = 15
    # Chroma Cloud's quotas are 300 records in a request, and 10 writes and 10 reads at once in a collection.
    chroma_batch: Count = 300
    chroma_writes: Annotated[int, Meta(gt=0, le=64)] = 8
    alert_urls: tuple[str, ...] = field(default=(), repr=False)
    heartbeat_url: str | None = field(default=None, repr=False)
    heartbeat_seconds: Positive = 60
    listen: str | None = None
    workers: Count | None = None
    ignore: tuple[str, ...] = ()
    read_as_text: tuple[str, ...] = ()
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
    questions: QuestionSettings = QuestionSettings()

    @property
    def name(self) -> str:
        return self.project or self.root.name

    @cached_property
    def knowledge(self) -> Path:
        # Don't call resolve(): it accesses the folder, which may be a hung network share.
        return self.root / Path(self.knowledge_dir).expanduser()

    @cached_property
    def state(self) -> Path:
        return self.root / Path(self.state_dir).expanduser()

    @cached_property
    def reading(self) -> ReaderSettings:
        rules = (replace(rule, metadata=None) for rule in self.files)
        files = tuple(rule for rule in rules if rule != FileRule(rule.glob))
        return ReaderSettings(self.limits, self.pdf, files, self.read_as_text, self.ignore)

    @cached_property
    def metadata_rules(self) -> MetadataRules:
        def pairs(metadata: dict[str, Any]) -> Iterator[tuple[str, str]]:
            for key, given in metadata.items():
                for value in (given or [""]) if isinstance(given, list) else [given]:
                    yield key, str(value).lower() if isinstance(value, bool) else str(value)

        return tuple((rule.glob, tuple(pairs(rule.metadata))) for rule in self.files if rule.metadata)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (*map(Channel, self.alert_urls), *self.alerts.channels)
