"""The pin: which embedder an index was made with, in a form that any host can build again."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

Kind = Literal["document", "query"]


@dataclass(frozen=True)
class ModelFile:
    name: str  # In the hub's layout.
    sha256: str


@dataclass(frozen=True)
class Pin:
    """Stored with the index and sent in every job, so it holds no secret and a new field needs a default."""

    provider: str
    model: str
    revision: str | None = None  # A commit on the hub. None for a local folder and for a service.
    weights: ModelFile | None = None
    tokenizer: ModelFile | None = None
    pooling: str | None = None
    window: int | None = None  # The model's, so with its special tokens and prefix.
    query_prefix: str = ""
    document_prefix: str = ""
    dimension: int | None = None
    graph: str | None = None  # How a graph is built from the weights. None: the file runs as it is.
    endpoint: str | None = None  # None: the provider's own.
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # Others that decide the vectors.
    details: dict[str, Any] = field(default_factory=dict, hash=False)  # Those that do not.

    @property
    def fingerprint(self) -> str:
        """Changes with what decides the vectors, and not with where the model is found.

        The dimension follows from the rest, so a service's may be filled in once it is known.
        """
        return digest(
            provider=self.provider,
            model=self.weights.sha256 if self.weights else self.model,
            tokenizer=self.tokenizer and self.tokenizer.sha256,
            pooling=self.pooling,
            window=self.window,
            query_prefix=self.query_prefix,
            document_prefix=self.document_prefix,
            graph=self.graph,
            options=self.options,
        )

    @property
    def cutting(self) -> str:
        """Equal for two pins when the chunker cuts the same for both."""
        cutter = self.cutter
        return _cutting(cutter.tokenizer, cutter.window, cutter.document_prefix)

    @property
    def cutter(self) -> "Pin":
        """The pin whose tokenizer and window measure this one's chunks."""
        return self if self.tokenizer else DEFAULT

    @property
    def label(self) -> str:
        size = self.options.get("dimensions")
        notes = (self.provider, self.details.get("precision"), size and f"{size} dimensions")
        return f"{self.model} ({', '.join(filter(None, notes))})"

    @property
    def hosted(self) -> bool:
        """No file hash holds the model still, so only probe vectors can tell that it changed."""
        return self.weights is None

    def prefix(self, kind: Kind) -> str:
        return self.query_prefix if kind == "query" else self.document_prefix


@lru_cache(maxsize=8)  # It is asked for once for each file of a scan.
def _cutting(tokenizer: ModelFile | None, window: int | None, prefix: str) -> str:
    return digest(tokenizer=tokenizer and tokenizer.sha256, window=window, prefix=prefix)[:8]


def digest(**facts: object) -> str:
    # Unset facts are left out, so that a field added later changes no stored fingerprint.
    text = json.dumps({key: fact for key, fact in facts.items() if fact}, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


DEFAULT = Pin(
    provider="onnx",
    model="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    weights=ModelFile(
        "onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
    ),
    tokenizer=ModelFile("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    pooling="mean",
    window=256,
    dimension=384,
    graph="bert-int8-1",
    # These two layers hold the outliers that cost accuracy. Scaling the other four gains little.
    options={"heads": 12, "epsilon": 1e-12, "token_scaled_layers": [0, 2]},
    details={"precision": "int8"},
)
DEFAULT_FP32 = replace(
    DEFAULT,
    weights=ModelFile("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
    graph=None,
    options={},
    details={"precision": "fp32"},
)
