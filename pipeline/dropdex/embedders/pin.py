"""The pin: an exact description of an index's embedder, from which any host can load it."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

Kind = Literal["document", "query"]

# Models trained only on English. They give similar vectors to any two texts in another script.
_ENGLISH_MODEL = re.compile(
    r"(all|multi-qa|msmarco)-(minilm|mpnet|distil)|[-_]en(\b|_)|english|(?<!multilingual-)e5-(small|base|large)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ModelFile:
    name: str  # In the hub's layout.
    sha256: str


@dataclass(frozen=True)
class Pin:
    """Stored with the index and sent in every job. It must contain no secret, and new fields need defaults."""

    provider: str
    model: str
    revision: str | None = None  # A commit on the hub. None for a local folder and for a service.
    weights: ModelFile | None = None
    tokenizer: ModelFile | None = None
    pooling: str | None = None
    window: int | None = None  # In tokens, including special tokens and the prefix.
    query_prefix: str = ""
    document_prefix: str = ""
    dimension: int | None = None
    graph: str | None = None  # How a graph is built from the weights. None: the file runs as it is.
    endpoint: str | None = None  # None means the provider's default address.
    # Other options that affect the vectors.
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    details: dict[str, Any] = field(default_factory=dict, hash=False)  # Options that do not.
    default_prefixes: bool = False  # The provider chose the prefixes, because the settings give none.

    @property
    def fingerprint(self) -> str:
        """A hash of everything that affects the vectors. The model's location is not part of it.

        The dimension is left out too, so that it can be filled in after a service's first response.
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
    def chunking_key(self) -> str:
        """Two pins have the same key if they produce the same chunks."""
        tokenizer_pin = self.tokenizer_pin
        return _chunking_key(tokenizer_pin.tokenizer, tokenizer_pin.window, tokenizer_pin.document_prefix)

    @property
    def tokenizer_pin(self) -> "Pin":
        """The pin whose tokenizer and window size this pin's chunks. Hosted models use the default's."""
        return self if self.tokenizer else DEFAULT

    @property
    def is_english_only(self) -> bool:
        """The default model is recognised by its tokenizer, because a local copy can have any name."""
        return self.tokenizer == DEFAULT.tokenizer or _ENGLISH_MODEL.search(self.model) is not None

    @property
    def label(self) -> str:
        size = self.options.get("dimensions")
        notes = (self.provider, self.details.get("precision"), size and f"{size} dimensions")
        return f"{self.model} ({', '.join(filter(None, notes))})"

    @property
    def hosted(self) -> bool:
        """Whether there are no weights to hash, so that only probe vectors can detect a changed model."""
        return self.weights is None

    def for_indexes(self, stored: Iterable["Pin"]) -> "Pin":
        """This configured pin, without its default prefixes if the existing index was built without them.

        The same settings then keep matching that index, until `reindex` builds one with the prefixes.
        """
        if not self.default_prefixes:
            return self
        bare = replace(self, query_prefix="", document_prefix="", default_prefixes=False)
        built = {pin.fingerprint for pin in stored}
        return bare if bare.fingerprint in built and self.fingerprint not in built else self

    def prefix(self, kind: Kind) -> str:
        return self.query_prefix if kind == "query" else self.document_prefix


@lru_cache(maxsize=8)  # A scan calls this once for each file.
def _chunking_key(tokenizer: ModelFile | None, window: int | None, prefix: str) -> str:
    return digest(tokenizer=tokenizer and tokenizer.sha256, window=window, prefix=prefix)[:8]


def digest(**fields: object) -> str:
    # Unset fields are left out, so that adding a field changes no stored fingerprint.
    text = json.dumps({key: value for key, value in fields.items() if value}, sort_keys=True, default=str)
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
    # Layers 0 and 2 have the outliers that reduce int8 accuracy. Scaling the others gains little.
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
